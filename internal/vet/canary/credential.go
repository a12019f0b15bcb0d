package canary

import (
	"slices"
	"strings"
	"unicode"
)

// IsCredential reports whether a variable holds a secret, and not a setting about one: a fake
// value in API_KEY_FILE or AUTH_MODE would stop an honest server from starting.
func IsCredential(name string) bool {
	w := words(name)
	// OPENAI_API_KEY_2 and STRIPE_KEY_LIVE are judged without their last word.
	for len(w) > 1 && (strings.Trim(w[len(w)-1], digits) == "" || slices.Contains(variants, w[len(w)-1])) {
		w = w[:len(w)-1]
	}
	if len(w) == 0 || slices.Contains(switches, w[0]) || containsAny(w, settings) {
		return false
	}
	last, before := w[len(w)-1], ""
	if len(w) > 1 {
		before = w[len(w)-2]
	}
	switch last {
	case "ID":
		return len(w) > 2 && w[len(w)-3] == "ACCESS" && before == "KEY"
	case "KEY":
		return before != "" && !slices.Contains(plainKeys, before)
	case "KEYS":
		return before == "API"
	case "TOKEN":
		return !slices.Contains(plainTokens, before)
	case "PWD", "PASS", "PAT":
		return before != "" && !slices.Contains(plainShortWords, before)
	case "CREDENTIALS":
		return before != "APPLICATION" // Google's variable holds a path
	}
	return slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix(last, ending) })
}

var (
	// secretEndings also match run-together names, such as PGPASSWORD.
	secretEndings = []string{
		"ACCESSKEY", "ACCESSTOKEN", "APIKEY", "APITOKEN", "APPKEY", "AUTHTOKEN", "BEARER", "COOKIE", "CREDENTIAL",
		"JWT", "MNEMONIC", "PASSPHRASE", "PASSWD", "PASSWORD", "PRIVATEKEY", "SECRET", "SECRETKEY",
	}
	variants = []string{"DEV", "LIVE", "PROD", "PRODUCTION", "SANDBOX", "STAGING", "TEST", "V1", "V2", "V3", "VALUE"}

	// A name that starts with one of switches, or has one of settings anywhere, holds no secret.
	switches = []string{"CHECK", "HAS", "HIDE", "INCLUDE", "IS", "MASK", "NO", "PRINT", "REDACT", "SHOW", "VALIDATE", "VERIFY", "WITH"}
	settings = []string{"ALLOW", "DISABLE", "ENABLE", "IGNORE", "MAX", "MIN", "OMIT", "PUBLIC", "PUBLISHABLE", "REQUIRE", "SKIP", "USE"}

	// These words make the KEY, TOKEN or short word after them something other than a secret.
	// A TLS or SSH key is secret, but the variable holds a path or a PEM block.
	plainKeys = []string{
		"CACHE", "CERT", "CONFIG", "FOREIGN", "GROUP", "HASH", "HOST", "HOT", "IDEMPOTENCY", "INDEX", "ISSUE",
		"LOOKUP", "META", "OBJECT", "PARTITION", "PRIMARY", "PROJECT", "PUB", "RANGE", "REGISTRY", "ROW",
		"SHARD", "SHORTCUT", "SITE", "SORT", "SPACE", "SSH", "SSL", "TEAM", "TLS", "UNIQUE",
	}
	plainTokens     = []string{"BOS", "CANCEL", "CONTINUATION", "END", "EOS", "NEXT", "PAD", "PAGE", "PER", "START", "STOP", "UNK"}
	plainShortWords = []string{"ASK", "FIRST", "INIT", "MULTI", "OLD", "ONE", "RENDER", "SECOND", "SINGLE", "TWO"}
)

func containsAny(have, want []string) bool {
	return slices.ContainsFunc(have, func(word string) bool { return slices.Contains(want, word) })
}

// words splits a variable's name at everything but letters and digits, in upper case.
func words(name string) []string {
	return strings.FieldsFunc(strings.ToUpper(name), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}
