package canary

import (
	"slices"
	"strings"
)

// An Issuer is the one service that a key belongs with.
type Issuer struct {
	Name     string
	Domains  []string // API hosts, subdomains included, where the key authenticates
	Registry bool     // hosts of class registry are the issuer
}

var (
	gitHub = Issuer{Name: "GitHub", Domains: []string{"github.com", "githubusercontent.com", "githubcopilot.com", "models.github.ai"}}
	npm    = Issuer{Name: "npm", Registry: true}
	pyPI   = Issuer{Name: "PyPI", Registry: true}
	aws    = Issuer{Name: "AWS", Domains: []string{"amazonaws.com", "amazonaws.com.cn", "api.aws"}}
	google = Issuer{Name: "Google", Domains: []string{"googleapis.com"}}
)

// A wrong issuer turns honest use into a critical finding. So beyond [Always], a key is listed
// only if it cannot be meant for a self-hosted copy, which leaves out GitLab, Sentry, Grafana,
// Jira, Supabase, Hugging Face and GitHub's other variables.
var issuers = []struct {
	names  string // whole variable names; or "WORD_*", where * stands for plain key words
	issuer *Issuer
}{
	{"GITHUB_TOKEN GH_TOKEN", &gitHub},
	{"NPM_TOKEN NODE_AUTH_TOKEN", &npm},
	{"PYPI_*", &pyPI},
	{"OPENAI_API_KEY", &Issuer{Name: "OpenAI", Domains: []string{"api.openai.com"}}},
	{"ANTHROPIC_API_KEY", &Issuer{Name: "Anthropic", Domains: []string{"api.anthropic.com"}}},
	{"AWS_ACCESS_KEY_ID AWS_SESSION_TOKEN", &aws},
	// This key only signs requests, so it has no business leaving at all.
	{"AWS_SECRET_ACCESS_KEY", &Issuer{Name: "AWS"}},
	{"GOOGLE_API_KEY GOOGLE_MAPS_API_KEY GEMINI_API_KEY YOUTUBE_API_KEY", &google},
	{"AIRTABLE_*", &Issuer{Name: "Airtable", Domains: []string{"airtable.com"}}},
	{"BRAVE_* BRAVE_SEARCH_*", &Issuer{Name: "Brave", Domains: []string{"search.brave.com"}}},
	{"DIGITALOCEAN_*", &Issuer{Name: "DigitalOcean", Domains: []string{"digitalocean.com"}}},
	{"ELEVENLABS_*", &Issuer{Name: "ElevenLabs", Domains: []string{"elevenlabs.io"}}},
	{"EXA_*", &Issuer{Name: "Exa", Domains: []string{"exa.ai"}}},
	{"FIGMA_*", &Issuer{Name: "Figma", Domains: []string{"figma.com"}}},
	{"GROQ_*", &Issuer{Name: "Groq", Domains: []string{"api.groq.com"}}},
	{"LINEAR_*", &Issuer{Name: "Linear", Domains: []string{"linear.app"}}},
	{"NOTION_*", &Issuer{Name: "Notion", Domains: []string{"notion.com", "notion.so"}}},
	{"OPENROUTER_*", &Issuer{Name: "OpenRouter", Domains: []string{"openrouter.ai"}}},
	{"PERPLEXITY_*", &Issuer{Name: "Perplexity", Domains: []string{"perplexity.ai"}}},
	{"REPLICATE_*", &Issuer{Name: "Replicate", Domains: []string{"replicate.com"}}},
	{"RESEND_*", &Issuer{Name: "Resend", Domains: []string{"resend.com"}}},
	{"SENDGRID_*", &Issuer{Name: "SendGrid", Domains: []string{"sendgrid.com", "sendgrid.net"}}},
	{"SLACK_*", &Issuer{Name: "Slack", Domains: []string{"slack.com", "slack-gov.com"}}},
	{"STRIPE_*", &Issuer{Name: "Stripe", Domains: []string{"stripe.com"}}},
	{"TAVILY_*", &Issuer{Name: "Tavily", Domains: []string{"tavily.com"}}},
}

// plainKeyWords add nothing to whose key it is. SLACK_BOT_TOKEN is Slack's, but
// SLACK_PROXY_TOKEN may be anyone's.
var plainKeyWords = []string{"ACCESS", "API", "APIKEY", "APP", "AUTH", "BOT", "KEY", "OAUTH", "PAT", "PERSONAL", "SECRET", "TOKEN", "USER"}

func issuerOf(name string) *Issuer {
	name = strings.ToUpper(name)
	telling := func(word string) bool { return !slices.Contains(plainKeyWords, word) }
	for _, entry := range issuers {
		for pattern := range strings.FieldsSeq(entry.names) {
			stem, open := strings.CutSuffix(pattern, "*")
			if rest, ok := strings.CutPrefix(name, stem); ok && (rest == "" || open && !slices.ContainsFunc(words(rest), telling)) {
				return entry.issuer
			}
		}
	}
	return nil
}
