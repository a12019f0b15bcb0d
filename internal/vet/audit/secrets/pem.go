package secrets

import (
	"bytes"
	"encoding/base64"
	"strings"
)

// A privateKey runs from its BEGIN line to the end of its body.
type privateKey struct {
	span
	body      int    // where its base64 starts
	text      string // that base64, without what lies between its lines
	encrypted bool
}

const (
	maxKeyBytes = 32 << 10
	minKeyText  = 60 // an Ed25519 key has 64 characters
	minKeyLine  = 16
	maxKeyGap   = 200 // between lines: indentation, quotes, and headers
)

// privateKeyAt reads the key whose BEGIN is at i, be it in a file of its own, a string, or a sum of strings.
func privateKeyAt(data []byte, i int, partial bool) candidate {
	if !hasAt(data, i-5, "-----BEGIN ") {
		return nil
	}
	label, _, closed := bytes.Cut(data[i:min(len(data), i+60)], []byte("-----"))
	if !closed || !bytes.Contains(label, []byte("PRIVATE KEY")) {
		return nil
	}
	key := privateKey{span: span{start: i - 5}}
	var text strings.Builder
	j := i + len(label) + 5
	for key.end = j; j < min(len(data), i+maxKeyBytes, key.end+maxKeyGap) && !hasAt(data, j, "-----"); {
		end := base64Std.run(data, j, maxKeyBytes)
		switch {
		case data[j] == '\\':
			end = j + 2
		case hasAt(data, j, "DEK-Info:"):
			end = printable.run(data, skipSpaces(data, j+len("DEK-Info:")), maxName)
		case !partial && (hasAt(data, j, "...") || hasAt(data, j, "…")):
			return nil
		// Only the last line is short, and it follows a long one closely.
		case end-j >= minKeyLine, end-j >= 2 && text.Len() > 0 && j-key.end <= 4:
			if text.Len() == 0 {
				key.body = j
			}
			text.Write(data[j:end])
			key.end = end
		}
		j = max(end, j+1)
	}
	if key.text = text.String(); key.text == "" || !partial && !hasAt(data, j, "-----END") {
		return nil
	}
	key.encrypted = bytes.Contains(data[i:key.body], []byte("ENCRYPTED"))
	return key
}

func (k privateKey) judge(f *file) (string, verdict) {
	if len(k.text) < minKeyText || isMonotonous(k.text[len(k.text)/2:]) || isWordy(k.text) {
		return "", harmless
	}
	head, _ := base64.StdEncoding.DecodeString(k.text[:minKeyText])
	isDER := len(head) > 4 && head[0] == 0x30
	isSSH := bytes.HasPrefix(head, []byte("openssh-key-v1"))
	switch {
	case isDER && head[1] == 0x82 && len(k.text) < 200, isSSH && len(k.text) < 200: // cut short
		return "", harmless
	case !isDER && !isSSH && len(k.text) < 200 && isPlaceholder(k.text), containsAny(k.text, []string{"EXAMPLE", "XXXXXX", "xxxxxx"}):
		return "", harmless
	case k.encrypted, isSSH && bytes.Contains(head, []byte("bcrypt")):
		return "an encrypted private key", throwaway
	case !isSSH && f.pathHas("ca", "cert", "certs", "proxy", "mitm", "dev") && !f.pathHas("prod", "production", "live"):
		return "a private key", throwaway // shipped on purpose, for a local server to speak TLS
	}
	return "a private key", f.liveUnlessShown(k.span)
}

func (privateKey) masked([]byte) bool { return true }
