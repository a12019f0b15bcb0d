package canary

import (
	"slices"
	"strings"
)

// Alphabets hold letters and digits only, even where real keys have a few other characters, so
// that the finder can take every other character for a separator.
const (
	digits      = "0123456789"
	lowerHex    = digits + "abcdef"
	upperBase32 = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
	lowerAlnum  = digits + "abcdefghijklmnopqrstuvwxyz"
	alnum       = lowerAlnum + "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

// A shape is a kind of key: a prefix, then random fields joined by dashes.
type shape struct {
	words  string // all of these are in the variable's name
	prefix string
	fields []field
}

type field struct {
	alphabet string
	length   int
}

var (
	generic = shape{fields: []field{{alnum, 40}}}
	uuid    = []field{{lowerHex, 8}, {lowerHex, 4}, {lowerHex, 4}, {lowerHex, 4}, {lowerHex, 12}}
)

// The first shape that fits wins, so the narrower ones come first.
var shapes = []shape{
	{"AWS SECRET", "", []field{{alnum, 40}}},
	{"AWS SESSION", "IQoJb3JpZ2luX2Vj", []field{{alnum, 120}}},
	{"AWS ACCESS KEY", "AKIA", []field{{upperBase32, 16}}},
	{"STRIPE WEBHOOK", "whsec_", []field{{alnum, 32}}},
	{"STRIPE", "sk_test_", []field{{alnum, 99}}},
	{"GOOGLE SECRET", "GOCSPX-", []field{{alnum, 28}}},
	{"GOOGLE REFRESH", "1//0", []field{{alnum, 99}}},
	{"GOOGLE TOKEN", "ya29.", []field{{alnum, 120}}},
	{"GOOGLE", "AIzaSy", []field{{alnum, 33}}},
	{"GEMINI", "AIzaSy", []field{{alnum, 33}}},
	{"YOUTUBE", "AIzaSy", []field{{alnum, 33}}},
	{"GITHUB SECRET", "", []field{{lowerHex, 40}}},
	{"GITHUB", "ghp_", []field{{alnum, 36}}},
	{"GH", "ghp_", []field{{alnum, 36}}},
	{"GITLAB", "glpat-", []field{{alnum, 20}}},
	{"NPM", "npm_", []field{{alnum, 36}}},
	{"NODE AUTH", "npm_", []field{{alnum, 36}}},
	{"PYPI", "pypi-AgEI", []field{{alnum, 120}}},
	{"AZURE", "", []field{{lowerHex, 32}}},
	{"OPENAI", "sk-proj-", []field{{alnum, 156}}},
	{"ANTHROPIC", "sk-ant-api03-", []field{{alnum, 95}}},
	{"CLAUDE", "sk-ant-api03-", []field{{alnum, 95}}},
	{"SLACK SECRET", "", []field{{lowerHex, 32}}},
	{"SLACK APP", "xapp-1-", []field{{upperBase32, 11}, {digits, 13}, {lowerHex, 64}}},
	{"SLACK USER", "xoxp-", []field{{digits, 13}, {digits, 13}, {digits, 13}, {lowerHex, 32}}},
	{"SLACK XOXP", "xoxp-", []field{{digits, 13}, {digits, 13}, {digits, 13}, {lowerHex, 32}}},
	{"SLACK", "xoxb-", []field{{digits, 13}, {digits, 13}, {alnum, 24}}},
	{"AIRTABLE", "pat", []field{{alnum, 78}}},
	{"APIFY", "apify_api_", []field{{alnum, 36}}},
	{"ATLASSIAN", "ATATT3xFfGF0", []field{{alnum, 180}}},
	{"JIRA", "ATATT3xFfGF0", []field{{alnum, 180}}},
	{"CONFLUENCE", "ATATT3xFfGF0", []field{{alnum, 180}}},
	{"BRAVE", "BSA", []field{{alnum, 28}}},
	{"CONTEXT7", "ctx7sk-", uuid},
	{"DEEPSEEK", "sk-", []field{{lowerHex, 32}}},
	{"DIGITALOCEAN", "dop_v1_", []field{{lowerHex, 64}}},
	{"ELEVENLABS", "sk_", []field{{lowerHex, 48}}},
	{"EXA", "", uuid},
	{"FIGMA", "figd_", []field{{alnum, 40}}},
	{"FIRECRAWL", "fc-", []field{{lowerHex, 32}}},
	{"GRAFANA", "glsa_", []field{{alnum, 41}}},
	{"GROQ", "gsk_", []field{{alnum, 52}}},
	{"HF", "hf_", []field{{alnum, 34}}},
	{"HUGGINGFACE", "hf_", []field{{alnum, 34}}},
	{"HUGGING FACE", "hf_", []field{{alnum, 34}}},
	{"HUBSPOT", "pat-na1-", uuid},
	{"LINEAR", "lin_api_", []field{{alnum, 40}}},
	{"NOTION", "ntn_", []field{{alnum, 46}}},
	{"OPENROUTER", "sk-or-v1-", []field{{lowerHex, 64}}},
	{"PERPLEXITY", "pplx-", []field{{alnum, 48}}},
	{"POSTMAN", "PMAK-", []field{{lowerHex, 24}, {lowerHex, 34}}},
	{"REPLICATE", "r8_", []field{{alnum, 37}}},
	{"RESEND", "re_", []field{{alnum, 33}}},
	{"SENDGRID", "SG.", []field{{alnum, 66}}},
	{"SENTRY", "sntryu_", []field{{lowerHex, 64}}},
	{"SHOPIFY", "shpat_", []field{{lowerHex, 32}}},
	{"SUPABASE", "sbp_", []field{{lowerHex, 40}}},
	{"TAVILY", "tvly-", []field{{alnum, 32}}},
	{"TWILIO", "", []field{{lowerHex, 32}}},
	{"XAI", "xai-", []field{{alnum, 80}}},
}

func shapeOf(name string) shape {
	have := words(name)
	missing := func(word string) bool { return !slices.Contains(have, word) }
	for _, s := range shapes {
		if !slices.ContainsFunc(strings.Fields(s.words), missing) {
			return s
		}
	}
	return generic
}

// shapeWithPrefix prefers a known shape, since a server that checks the prefix may check the length too.
func shapeWithPrefix(prefix string) shape {
	if i := slices.IndexFunc(shapes, func(s shape) bool { return s.prefix == prefix }); i >= 0 {
		return shapes[i]
	}
	return shape{prefix: prefix, fields: generic.fields}
}
