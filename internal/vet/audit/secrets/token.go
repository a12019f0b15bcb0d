package secrets

import (
	"encoding/base64"
	"hash/crc32"
	"strings"
)

// A token is a key in an issuer's shape.
type token struct {
	span
	shape *shape
	body  string // what follows the prefix
}

// minPartial is how much of a key's body is worth hiding.
const minPartial = 12

func (s *shape) match(data []byte, i int, partial bool) (token, bool) {
	if !hasAt(data, i, s.prefix) {
		return token{}, false
	}
	start, least, most := i+len(s.prefix), s.min, s.max
	if partial {
		least, most = minPartial, maxValue
	}
	end := s.alphabet.run(data, start, most+1)
	if n := end - start; n < least || !partial && (n > most || at(data, end) == '_') {
		return token{span: span{i, end}}, false
	}
	t := token{span{i, end}, s, string(data[start:end])}
	if s.labelled {
		t.start = start
	}
	if partial {
		// Another alternative may take in more, as tvly- would stop short of tvly-dev-….
		t.end = (s.alphabet | dash).run(data, end, maxValue)
		return t, true
	}
	return t, s.form == "" || s.compiled().MatchString(t.body)
}

func (t token) judge(f *file) (string, verdict) {
	switch {
	case containsAny(t.body, documented), !hasChecksum(t.body) && !isRandom(t.body):
		return "", harmless
	case t.shape.check != nil:
		return t.shape.kind, t.shape.check(f, t)
	}
	return t.shape.kind, live
}

func (t token) masked([]byte) bool { return !isWordy(t.body) || hasChecksum(t.body) }

// hasChecksum knows GitHub's and npm's: the last six characters are the rest's CRC-32, in base 62.
// It vouches for a key that happens to look made up. A wrong sum proves nothing, as formats change.
func hasChecksum(body string) bool {
	const alphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	if len(body) != 36 || isMonotonous(body[:30]) {
		return false
	}
	sum := crc32.ChecksumIEEE([]byte(body[:30]))
	for i := 35; i >= 30; i, sum = i-1, sum/62 {
		if body[i] != alphabet[sum%62] {
			return false
		}
	}
	return true
}

func always(v verdict) func(*file, token) verdict { return func(*file, token) verdict { return v } }

// selfMade is for keys that anyone can generate, and that tests therefore do.
func selfMade(f *file, t token) verdict { return f.liveUnlessShown(t.span) }

// awsKey passes over the key's id in a signed request, where it is meant to be seen.
func awsKey(f *file, t token) verdict {
	if containsAny(f.before(t.span, 24), []string{"credential=", "credential%3d", "awsaccesskeyid="}) {
		return harmless
	}
	return live
}

// googleKey counts only Gemini's keys: the same shape serves Firebase and Maps, in every visitor's browser.
func googleKey(f *file, t token) verdict {
	near := f.around(t.span, 120)
	if containsAny(near, []string{"gemini", "generativelanguage", "genai", "generativeai"}) && !strings.Contains(near, "firebase") {
		return live
	}
	return harmless
}

// googleClient counts only a web application's secret. An installed application has to ship its own.
func googleClient(f *file, t token) verdict {
	if before := f.before(t.span, 800); strings.Contains(before, `"web"`) && strings.Contains(before, "auth_uri") {
		return live
	}
	return harmless
}

// serviceRole counts the one kind of JWT that is both all-powerful and long-lived.
func serviceRole(_ *file, t token) verdict {
	payload, _ := base64.RawURLEncoding.DecodeString(strings.Split(t.body, ".")[1])
	if claims := string(payload); strings.Contains(claims, `"service_role"`) && strings.Contains(claims, `"ref"`) {
		return live
	}
	return harmless
}

func bearer(f *file, t token) verdict {
	if !isOpaque(t.body) || f.isForPublicService(t.span) {
		return harmless
	}
	return f.liveUnlessShown(t.span)
}
