package audit

import (
	"bytes"
	"path"
	"strings"

	"belljar/internal/vet/audit/facts"
	"belljar/internal/vet/audit/flow"
	"belljar/internal/vet/audit/lang/tokens"
)

// What a file is read as, where that is not a programming language. Every one is searched for secrets.
const (
	markdown  = "markdown"
	plainText = "text"
	binary    = "binary"
	// compiled is machine code, byte code or an archive: it may run, and we cannot read it.
	compiled = "compiled"
)

func languageOf(name string, data []byte) string {
	for _, magic := range []string{"\x7fELF", "\x00asm", "MZ\x90", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe"} {
		if bytes.HasPrefix(data, []byte(magic)) {
			return compiled
		}
	}
	lower := strings.ToLower(name)
	switch path.Ext(lower) {
	case ".js", ".mjs", ".cjs", ".jsx":
		return flow.JavaScript
	case ".ts", ".mts", ".cts", ".tsx":
		// Declarations hold no code. One that is loaded all the same is read as what loads it.
		if strings.HasSuffix(strings.TrimSuffix(lower, path.Ext(lower)), ".d") || bytes.HasPrefix(data, []byte("<?xml")) {
			return plainText
		}
		return flow.TypeScript
	case ".py", ".pyw":
		return flow.Python
	case ".go":
		return flow.Go
	case ".sh", ".bash", ".zsh":
		return flow.Shell
	case ".md", ".mdx", ".mdc", ".markdown":
		return markdown
	case ".pyc", ".pyo", ".jsc", ".zip", ".tgz", ".tar", ".whl", ".egg", ".jar", ".xz", ".7z", ".mcpb", ".dxt":
		return compiled
	}
	if line, ok := bytes.CutPrefix(data[:min(len(data), 200)], []byte("#!")); ok {
		line, _, _ = bytes.Cut(line, []byte("\n"))
		for _, word := range strings.Fields(string(line)) {
			if language := flow.LanguageRunBy(word); language != "" {
				return language
			}
		}
	}
	if bytes.IndexByte(data[:min(len(data), 8<<10)], 0) >= 0 {
		return binary
	}
	if language := tokens.Language(name); language != "" {
		return language
	}
	return plainText
}

func isCode(language string) bool {
	return language != markdown && language != plainText && language != binary && language != compiled && language != facts.Pickle
}
