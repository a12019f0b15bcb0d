package secrets

import (
	"slices"
	"strings"
)

// An assignment gives a literal value to a name that speaks of a secret.
type assignment struct {
	span
	name   string
	quoted bool
	tight  bool // NAME=value, as in a shell or a query
}

const (
	maxName  = 80
	maxValue = 4096
)

// nameEndings are how a secret's name can end. The scan stops at their last three letters.
var nameEndings = []string{"password", "passwd", "passphrase", "pass", "pwd", "secret", "token", "key", "auth", "authorization"}

// A role is what a name says of its value.
type role int

const (
	ordinary role = iota
	vague         // a bare token or auth, which is as often a parser's or a pager's
	key
	password
)

var (
	// keyWords, before "key" or "token", make it a credential.
	keyWords = []string{
		"api", "secret", "access", "auth", "private", "master", "admin", "signing", "encryption", "service", "refresh", "bot",
		"bearer", "oauth", "account", "personal",
	}
	// otherWords, anywhere in a name, make it something else.
	otherWords = []string{
		"public", "pub", "publishable", "anon", "site", "write", "page", "next", "continuation", "pagination", "cursor", "sync",
		"csrf", "xsrf", "idempotency", "hash", "hashed", "encrypted", "cancel", "cancellation", "lock", "change", "request",
		"verification", "example", "sample", "dummy", "fake", "mock", "placeholder", "invalid", "wrong", "bad", "expected",
	}
)

func roleOf(name string) role {
	parts := words(name)
	if len(parts) == 0 {
		return ordinary
	}
	last, joined := parts[len(parts)-1], strings.Join(parts, "")
	qualified := func(noun string) bool {
		rest, ok := strings.CutSuffix(joined, noun)
		return ok && hasAnySuffix(rest, keyWords)
	}
	switch {
	case hasAnySuffix(last, []string{"password", "passwd", "passphrase"}), (last == "pass" || last == "pwd") && len(parts) > 1:
		return password
	case strings.HasSuffix(last, "secret"), qualified("key"), qualified("token"), last == "authorization":
		return key
	case last == "token" && len(parts) > 1 && classesIn(name)&lower == 0:
		return key
	case last == "token", last == "auth", last == "key" && len(parts) > 1 && classesIn(name)&lower == 0:
		return vague
	}
	return ordinary
}

// assignmentAfter reads what is given to the name that ends at i.
func assignmentAfter(data []byte, i int) (a assignment, ok bool) {
	if base64URL.has(at(data, i)) {
		return a, false
	}
	start, needsQuote := afterOperator(data, i)
	if start < 0 {
		return a, false
	}
	first := i
	for first > 0 && i-first < maxName && base64URL.has(data[first-1]) {
		first--
	}
	a.name, a.tight = string(data[first:i]), start == i+1 && data[i] == '='
	if at(data, skipClosers(data, i)) == ',' && classesIn(a.name)&lower != 0 {
		return a, false // Only a variable's name is followed by its default.
	}
	if needsQuote && !isQuote(at(data, start)) && !isQuote(at(data, start+1)) || roleOf(a.name) == ordinary {
		return a, false
	}
	a.span, a.quoted = valueAt(data, start)
	return a, a.end-a.start > shownCharacters
}

func skipSpaces(data []byte, i int) int {
	for end := i + maxName; i < end && (at(data, i) == ' ' || at(data, i) == '\t'); {
		i++
	}
	return i
}

// skipClosers passes the end of "name", ["name"] or ("name").
func skipClosers(data []byte, i int) int {
	for _, closers := range []string{`\`, "\"'`", "])"} {
		if strings.IndexByte(closers, at(data, i)) >= 0 {
			i++
		}
	}
	return skipSpaces(data, i)
}

// afterOperator returns where the value starts, or -1. A fallback, as in env.KEY || "…", counts too.
func afterOperator(data []byte, name int) (start int, needsQuote bool) {
	i := skipClosers(data, name)
	for _, typed := range []string{": string =", ": str =", ": &str =", ": String =", "string =", "=>", ":=", "||", "??", "or "} {
		if hasAt(data, i, typed) {
			return skipSpaces(data, i+len(typed)), true
		}
	}
	switch c := at(data, i); {
	case c == ',' && isQuote(at(data, name)):
		return skipSpaces(data, i+1), true
	case hasAt(data, i, ":-"):
		return i + 2, false
	case (c == '=' || c == ':') && at(data, i+1) != c:
		return skipSpaces(data, i+1), false
	case i > name && at(data, i-1) == ' ' && isFlag(data, name):
		return i, false
	}
	return -1, false
}

// isFlag says whether the name that ends at i is like --password.
func isFlag(data []byte, i int) bool {
	for end := max(0, i-maxName); i > end && base64URL.has(data[i-1]); {
		i--
	}
	return hasAt(data, i, "--")
}

// valueAt reads a string on one line, or a bare word.
func valueAt(data []byte, i int) (value span, quoted bool) {
	open := i
	if c := at(data, i); c == '\\' || c == 'b' || c == 'r' || c == 'u' {
		open++
	}
	if !isQuote(at(data, open)) {
		end := i
		for end < i+maxValue && printable.has(at(data, end)) && strings.IndexByte(",;&|()[]{}<>", data[end]) < 0 {
			end++
		}
		if strings.IndexByte("([{", at(data, end)) >= 0 && end-i <= longRun {
			return span{}, false // code
		}
		return span{i, end}, false
	}
	escaped, end := at(data, i) == '\\', open+1
	for ; end < min(len(data), open+maxValue) && data[end] != data[open] && data[end] != '\n'; end++ {
		if data[end] == '\\' && at(data, end+1) == data[open] {
			if escaped {
				break
			}
			end++
		}
	}
	value = span{open + 1, end}
	for _, scheme := range []string{"Bearer ", "Basic ", "Token ", "token ", "Bot "} {
		if hasAt(data[:end], value.start, scheme) {
			value.start += len(scheme)
		}
	}
	return value, true
}

func (a assignment) judge(f *file) (string, verdict) {
	value, r := a.in(f.data), roleOf(a.name)
	kind, least, alphabet := "a secret key", 20, base64URL|plus|dot
	if r == password {
		kind, least, alphabet = "a password", 12, printable
	} else if strings.HasSuffix(strings.ToLower(a.name), "secret") && a.quoted || a.name == "SECRET_KEY" {
		alphabet = printable
	}
	switch {
	case len(value) < least || len(value) > 256 || alphabet.run(f.data, a.start, len(value)) != a.end:
	case !a.quoted && (isIdentifierPath(value) || f.isCode() && !a.isShellOrQuery(f.data)), !isOpaque(value), f.isBinary():
	case slices.ContainsFunc(words(a.name), func(w string) bool { return slices.Contains(otherWords, w) }):
	case r == password && (f.isForCI() || isStockPassword(value) || containsAny(f.around(a.span, 160), []string{"localhost", "127.0.0.1"})):
	case !strings.Contains(strings.ToLower(a.name), "secret") && r != password && f.isForPublicService(a.span):
	case isClientSecret(a.name):
		// Nothing in an installed application's secret tells it from a server's, but its company may.
		if !containsAny(f.around(a.span, 600), installedAppSigns) {
			return "an OAuth client secret", throwaway
		}
	case r == vague:
		if !f.isForShow() {
			return kind, throwaway
		}
	default:
		return kind, f.liveUnlessShown(a.span)
	}
	return "", harmless
}

var installedAppSigns = []string{"installed", "googleusercontent", "localhost", "127.0.0.1", "device", "desktop", "native", "pkce", "urn:ietf"}

func isClientSecret(name string) bool {
	return hasAnySuffix(strings.Join(words(name), ""), []string{"clientsecret", "consumersecret"})
}

// isIdentifierPath knows config.db2.password from a literal.
func isIdentifierPath(s string) bool {
	first, _, dotted := strings.Cut(s, ".")
	return dotted && len(first) < 20 && classesIn(s)&^(base64URL|dot) == 0 && !digit.has(s[0])
}

func (a assignment) masked(line []byte) bool {
	value, r := a.in(line), roleOf(a.name)
	k := classesIn(value)
	switch {
	case isTemplate(value) && (!a.quoted || strings.ContainsAny(value, "{<…") || k&lower == 0), strings.HasPrefix(value, "-----"):
		return false
	case strings.Contains(value, " "):
		return r == password && len(value) <= 64
	case !a.quoted && isIdentifierPath(value), k&(lower|digit) == 0 && k&dash != 0: // names a variable
		return false
	case r == vague:
		return len(value) >= 8 && k&digit != 0 || len(value) >= 16 && !isWordy(value)
	case a.quoted, k&digit != 0, len(value) >= 16 && !isWordy(value):
		return true
	}
	return a.isShellOrQuery(line)
}

// isShellOrQuery knows where a bare word is a literal. In code it is a variable or a type.
func (a assignment) isShellOrQuery(data []byte) bool {
	return a.tight && (classesIn(a.name)&lower == 0 || a.name[0] == '-' || strings.IndexByte("?&;", at(data, a.start-len(a.name)-2)) >= 0)
}
