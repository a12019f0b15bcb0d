package hosts

import (
	"iter"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/publicsuffix"
)

// mentions yields the hosts that a text names, in URLs or bare.
func mentions(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := text; ; {
			start := strings.IndexFunc(rest, inName)
			if start < 0 {
				return
			}
			before := rest[:start]
			var host string
			if strings.Contains(before, "://") {
				var authority string
				authority, rest = cutWhile(rest[strings.Index(before, "://")+len("://"):], inAuthority)
				host = hostOf(strings.TrimRight(authority, "]*_"))
				if !strings.Contains(host, ":") && strings.ContainsFunc(host, notInName) {
					// A template, such as {region}.acme.test, names what follows its last placeholder.
					host = strings.TrimLeft(host[strings.LastIndexFunc(host, notInName)+1:], ".")
				}
			} else {
				var token string
				token, rest = cutWhile(rest[start:], inName)
				host = bareHost(before, token, rest)
			}
			if host != "" && !yield(host) {
				return
			}
		}
	}
}

// bareHost returns the host that a token outside a URL names, or "" if it is something else.
func bareHost(before, token, after string) string {
	token = strings.Trim(token, "._-")
	switch {
	case !strings.Contains(token, "."),
		strings.HasSuffix(before, "/") || strings.HasSuffix(before, `\`), // part of a path
		strings.HasSuffix(before, "@") || strings.HasPrefix(after, "@"),  // a mail address
		strings.HasPrefix(after, "("):                                    // a method call
		return ""
	}
	host := normalise(token)
	if isAddress(host) {
		return host
	}
	ending := host[strings.LastIndexByte(host, '.')+1:]
	if slices.Contains(fileEndings, ending) {
		// These are top-level domains too, so it takes a host's usual first label to tell.
		if strings.Count(host, ".") >= 2 && (brand(host) == "api" || brand(host) == "www") {
			return host
		}
		return ""
	}
	if _, icann := publicsuffix.PublicSuffix("a." + ending); icann || slices.Contains(privateEndings, ending) {
		return host
	}
	return ""
}

// fileEndings are top-level domains that, outside a URL, far more often end a file's name.
var fileEndings = []string{
	"ac", "am", "cc", "java", "md", "mk", "ml", "mm", "mo", "mov", "pl", "pm", "properties", "ps",
	"pub", "py", "rs", "sh", "so", "tf", "zip",
}

// privateEndings are reserved, and so missing from the public suffix list.
var privateEndings = []string{"example", "internal", "invalid", "local", "localhost", "test"}

// inName leaves out the scripts that put no spaces around a name.
func inName(r rune) bool {
	return r == '.' || r == '-' || r == '_' || unicode.IsDigit(r) || unicode.In(r, unicode.Latin, unicode.Cyrillic, unicode.Greek)
}

func notInName(r rune) bool { return !inName(r) }

// inAuthority allows a user, a port, brackets and placeholders.
func inAuthority(r rune) bool { return inName(r) || strings.ContainsRune(":@[]%*${}", r) }

func cutWhile(s string, keep func(rune) bool) (head, rest string) {
	rest = strings.TrimLeftFunc(s, keep)
	return s[:len(s)-len(rest)], rest
}

// proseWords returns a text's words, without its links: a link to a repository on GitHub does
// not say that the tool works with GitHub.
func proseWords(text string) []string {
	var prose []string
	for field := range strings.FieldsSeq(text) {
		isLink := false
		for range mentions(field) {
			isLink = true
		}
		if !isLink {
			prose = append(prose, words(field)...)
		}
	}
	return prose
}
