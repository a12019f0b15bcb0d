package secrets

import (
	"math"
	"slices"
	"strings"
	"sync"
)

// isRandom says whether a machine could have drawn s, rather than a person typed it.
func isRandom(s string) bool {
	return !isPlaceholder(s) && !isMonotonous(s) && !isWordy(s)
}

// isOpaque is isRandom for a value with no issuer's prefix, which must also not be some other kind of thing.
func isOpaque(s string) bool {
	k := classesIn(s)
	switch {
	case k&digit == 0 || k&letter == 0, isTemplate(s), containsAny(s, documented):
	case hasAnyPrefix(s, publicPrefixes), hasAnyPrefix(s, digestPrefixes):
	case strings.Contains(s, "://"), s[0] == '/', s[0] == '.':
	case strings.HasPrefix(s, "0x") && len(s) == 42: // an address on a blockchain
	default:
		return isRandom(s)
	}
	return false
}

var digestPrefixes = []string{"sha1", "sha256", "sha384", "sha512", "md5", "pbkdf2", "scrypt", "argon2", "bcrypt", "h1:", "ENC[", "arn:", "urn:"}

// isTemplate knows a reference to a value that is kept elsewhere, and a blank to be filled in.
func isTemplate(s string) bool {
	return s == "" || strings.IndexByte("$%<{[(*", s[0]) >= 0 || containsAny(s, []string{"${", "{{", "#{", "$(", "...", "…", "***"})
}

var placeholderWords = []string{
	"exampl", "sample", "dummy", "fake", "test", "mock", "demo", "your", "here", "placeholder", "redacted", "changeme",
	"replace", "insert", "invalid", "secret", "token", "passw", "apikey", "foobar", "qwerty", "deadbeef", "notreal", "xxxx",
}

// isPlaceholder looks for a telling word, as a person would write it, and for counting: 1234, abcdef, a1b2c3d4e5.
func isPlaceholder(s string) bool {
	folded := strings.ToLower(s)
	for _, word := range placeholderWords {
		if !strings.Contains(folded, word) {
			continue
		}
		if len(word) > 5 ||
			containsAny(s, []string{word, strings.ToUpper(word), strings.ToUpper(word[:1]) + word[1:]}) {
			return true
		}
	}
	return hasAnyPrefix(folded, []string{"1234", "01234", "abcd", "abc123"}) ||
		longestRun(folded, 1, 0) >= 7 || longestRun(folded, 1, 1) >= 6 || longestRun(folded, 1, -1) >= 7 ||
		longestRun(folded, 2, 1) >= 8 || longestRun(folded, 3, 1) >= 10
}

// longestRun measures the longest stretch in which each byte is the one stride before it, plus step.
func longestRun(s string, stride, step int) int {
	longest, run := 0, stride
	for i := stride; i < len(s); i++ {
		if run++; int(s[i])-int(s[i-stride]) != step {
			run = stride
		}
		longest = max(longest, run)
	}
	return longest
}

// isMonotonous is true of too few different characters, and of a short pattern said over.
func isMonotonous(s string) bool {
	var counts [256]int
	for i := range len(s) {
		counts[s[i]]++
	}
	bits, n := 0.0, float64(len(s))
	for _, count := range counts {
		if count > 0 {
			bits -= float64(count) / n * math.Log2(float64(count)/n)
		}
	}
	const pattern = 10
	return bits < min(2.8, 0.62*math.Log2(n)) || len(s) >= 2*pattern && strings.Contains(s[1:], s[:pattern])
}

// commonPairs are about a sixth of all pairs of letters, and most of those in English and in names.
const commonPairs = "th he in er an re on at en nd ti es or te of ed is it al ar st to nt ng se ha as ou io le ve co me de hi ri ro " +
	"ic ne ea ra ce li ch ll be ma si om ur ca el ta la ns di fo ho pe ec pr no ct us ac ot il tr ly nc et ut ss so rs un lo wa " +
	"ge ie wh ee wi em ad ol rt po we na ul ni ts mo ow pa im mi ai sh ir su id os am ke ey ap pi ig fi ck ex"

var isCommonPair = sync.OnceValue(func() (common *[26][26]bool) {
	common = new([26][26]bool)
	for pair := range strings.FieldsSeq(commonPairs) {
		common[pair[0]-'a'][pair[1]-'a'] = true
	}
	return common
})

// isWordy says whether s reads as words, like an identifier or a slug.
func isWordy(s string) bool {
	common, pairs, hits := isCommonPair(), 0, 0
	for i := 1; i < len(s); i++ {
		a, b := s[i-1], s[i]
		if !alnum.has(a) || !alnum.has(b) || lower.has(a) && upper.has(b) && i+1 < len(s) && lower.has(s[i+1]) && i > 1 && lower.has(s[i-2]) {
			continue // between words
		}
		if pairs++; letter.has(a) && letter.has(b) && common[(a|0x20)-'a'][(b|0x20)-'a'] {
			hits++
		}
	}
	return 100*hits >= 48*pairs
}

func containsAny(s string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}

func hasAnyPrefix(s string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}

func hasAnySuffix(s string, suffixes []string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(s, suffix) })
}
