package secrets

import "regexp"

// A shape is a kind of key that its issuer marks with a prefix.
type shape struct {
	kind string
	// prefix lists the alternatives, each of three bytes or more. "␣" is a space within one.
	prefix string
	// What follows the prefix is min to max bytes of the alphabet.
	alphabet class
	min, max int
	// form, if set, is a regular expression for those bytes.
	form     string
	compiled func() *regexp.Regexp
	// labelled means that the prefix only announces the secret, and is no part of it.
	labelled bool
	// check, if set, has the last word on a well-formed key that is no placeholder.
	check func(f *file, t token) verdict
}

const (
	hexForm  = `[0-9a-f]+`
	uuidForm = `[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`
)

// Of two shapes that fit, the first wins.
func shapes() []shape {
	return []shape{
		{kind: "a GitHub token", prefix: "ghp_ gho_ ghu_ ghs_ ghr_", alphabet: alnum, min: 36, max: 251},
		{kind: "a GitHub token", prefix: "github_pat_", alphabet: base64URL, min: 70, max: 244},
		{kind: "a GitLab token", prefix: "glpat- gldt- glrt- glptt-", alphabet: base64URL, min: 20, max: 300},
		{kind: "an npm token", prefix: "npm_", alphabet: alnum, min: 36, max: 36},
		{kind: "a PyPI token", prefix: "pypi-AgE", alphabet: base64URL, min: 70, max: 1000},
		{kind: "a RubyGems key", prefix: "rubygems_", alphabet: alnum, min: 48, max: 48, form: hexForm},
		{kind: "a Docker Hub token", prefix: "dckr_pat_ dckr_oat_", alphabet: base64URL, min: 27, max: 32},

		{kind: "an AWS access key", prefix: "AKIA", alphabet: alnum, min: 16, max: 16, form: `[A-Z0-9]+`, check: awsKey},
		{kind: "an Azure storage key", prefix: "AccountKey=", labelled: true, alphabet: base64Std, min: 86, max: 88},
		{kind: "a Google API key", prefix: "AIza", alphabet: base64URL, min: 35, max: 35, check: googleKey},
		{kind: "a Google OAuth client secret", prefix: "GOCSPX-", alphabet: base64URL, min: 28, max: 28, check: googleClient},
		{kind: "a Google access token", prefix: "ya29.", alphabet: base64URL, min: 60, max: 2000, check: always(throwaway)}, // lasts an hour
		{kind: "a DigitalOcean token", prefix: "dop_v1_ doo_v1_ dor_v1_", alphabet: alnum, min: 64, max: 64, form: hexForm},
		{kind: "a Databricks token", prefix: "dapi", alphabet: alnum, min: 32, max: 32, form: hexForm},
		{kind: "a Vault token", prefix: "hvs. hvb.", alphabet: base64URL, min: 90, max: 500},
		{kind: "a Doppler token", prefix: "dp.pt. dp.sa. dp.ct.", alphabet: alnum, min: 40, max: 44},
		{kind: "a Pulumi token", prefix: "pul-", alphabet: alnum, min: 40, max: 40, form: hexForm},
		{kind: "a Netlify token", prefix: "nfp_", alphabet: alnum, min: 36, max: 36},
		{kind: "a Tailscale key", prefix: "tskey-auth- tskey-api- tskey-client-", alphabet: base64URL, min: 36, max: 90},
		{kind: "a PlanetScale credential", prefix: "pscale_tkn_ pscale_pw_", alphabet: base64URL, min: 32, max: 64},
		{kind: "a Supabase token", prefix: "sbp_", alphabet: alnum, min: 40, max: 40, form: hexForm},
		{kind: "a Supabase secret key", prefix: "sb_secret_", alphabet: base64URL, min: 31, max: 40},
		{kind: "a Supabase service key", prefix: "eyJ", alphabet: base64URL | dot, min: 40, max: 4000, form: `[\w-]+\.ey[\w-]+\.[\w.-]+`, check: serviceRole},
		{kind: "an age secret key", prefix: "AGE-SECRET-KEY-1", alphabet: alnum, min: 58, max: 58, check: selfMade},

		{kind: "an Anthropic key", prefix: "sk-ant-", alphabet: base64URL, min: 80, max: 200},
		{kind: "an OpenRouter key", prefix: "sk-or-v1-", alphabet: alnum, min: 64, max: 64, form: hexForm},
		{kind: "an OpenAI key", prefix: "sk-proj- sk-svcacct- sk-admin-", alphabet: base64URL, min: 48, max: 250},
		{kind: "an OpenAI key", prefix: "sk-", alphabet: alnum, min: 48, max: 48},
		{kind: "a model provider's key", prefix: "sk-", alphabet: alnum, min: 32, max: 32, form: hexForm},
		{kind: "a Hugging Face token", prefix: "hf_", alphabet: alnum, min: 34, max: 34},
		{kind: "a Groq key", prefix: "gsk_", alphabet: alnum, min: 52, max: 52},
		{kind: "an xAI key", prefix: "xai-", alphabet: alnum, min: 80, max: 80},
		{kind: "a Perplexity key", prefix: "pplx-", alphabet: alnum, min: 48, max: 48},
		{kind: "a Replicate token", prefix: "r8_", alphabet: alnum, min: 37, max: 37},
		{kind: "a Pinecone key", prefix: "pcsk_", alphabet: base64URL, min: 60, max: 80},
		{kind: "a LangSmith key", prefix: "lsv2_pt_ lsv2_sk_", alphabet: base64URL, min: 43, max: 43, form: `[0-9a-f]{32}_[0-9a-f]{10}`},
		{kind: "a Tavily key", prefix: "tvly-dev- tvly-prod- tvly-", alphabet: alnum, min: 32, max: 64},
		{kind: "an Apify token", prefix: "apify_api_", alphabet: alnum, min: 36, max: 36},

		{kind: "a Slack token", prefix: "xoxb- xoxp- xoxa- xoxr- xoxs- xoxc-", alphabet: base64URL, min: 30, max: 200, form: `(\d+-)+[A-Za-z0-9]{20,}`},
		{kind: "a Slack token", prefix: "xapp-", alphabet: base64URL, min: 60, max: 200, form: `\d-[A-Z0-9]+-\d+-[0-9a-f]+`},
		{kind: "a Slack webhook", prefix: "hooks.slack.com/services/", labelled: true, alphabet: base64Std, min: 42, max: 56, form: `T\w+/B\w+/\w{24}`},
		{kind: "a Discord webhook", prefix: "discord.com/api/webhooks/ discordapp.com/api/webhooks/", labelled: true, alphabet: base64URL | plus, min: 78, max: 100, form: `\d{17,20}/[\w-]{60,}`},
		{kind: "a SendGrid key", prefix: "SG.", alphabet: base64URL | dot, min: 66, max: 67, form: `[\w-]{22}\.[\w-]{43}\.?`},
		{kind: "a Stripe key", prefix: "sk_live_ rk_live_", alphabet: alnum, min: 24, max: 247},
		{kind: "a Stripe test key", prefix: "sk_test_ rk_test_", alphabet: alnum, min: 24, max: 247, check: always(throwaway)},
		{kind: "a webhook's signing secret", prefix: "whsec_", alphabet: base64Std, min: 32, max: 100, check: selfMade},
		{kind: "a Shopify token", prefix: "shpat_ shpca_ shppa_ shpss_", alphabet: alnum, min: 32, max: 32, form: hexForm},
		{kind: "a Square token", prefix: "sq0atp- sq0csp-", alphabet: base64URL, min: 22, max: 43},
		{kind: "a HubSpot token", prefix: "pat-na1- pat-na2- pat-eu1-", alphabet: base64URL, min: 36, max: 36, form: uuidForm},
		{kind: "an Atlassian token", prefix: "ATATT3", alphabet: base64URL | plus, min: 150, max: 250},
		{kind: "a Linear key", prefix: "lin_api_", alphabet: alnum, min: 40, max: 40},
		{kind: "a Notion token", prefix: "ntn_", alphabet: alnum, min: 46, max: 46},
		{kind: "a Figma token", prefix: "figd_", alphabet: base64URL, min: 40, max: 40},
		{kind: "a Postman key", prefix: "PMAK-", alphabet: base64URL, min: 59, max: 59, form: `[0-9a-f]{24}-[0-9a-f]{34}`},
		{kind: "a Grafana token", prefix: "glsa_", alphabet: base64URL, min: 41, max: 41},
		{kind: "a New Relic key", prefix: "NRAK-", alphabet: alnum, min: 27, max: 27},
		{kind: "a Sentry token", prefix: "sntryu_", alphabet: alnum, min: 64, max: 64, form: hexForm},
		{kind: "a Sentry token", prefix: "sntrys_", alphabet: base64URL | plus, min: 100, max: 500},

		{kind: "a bearer token", prefix: "Bearer␣", labelled: true, alphabet: base64URL | plus | dot, min: 20, max: 2000, check: bearer},
	}
}

// publicPrefixes start keys that are made to be shipped to everyone.
var publicPrefixes = []string{
	"pk_", "pk-", "pk.", "phc_", "sb_publishable_", "pub", "client-", "sdk-", "AIza", "GOCSPX-", "eyJ", "ASIA", "AKIA", "6L", "NRJS-",
}

// documented are parts of the keys that issuers print in their manuals, or build into their emulators.
var documented = []string{
	"16C7e42F292c", "1B4a2e778383", // GitHub
	"4eC39HqLyjWD", "BQokikJOvBiI", "26PHem9AhJZv", // Stripe
	"wJalrXUtnFEM", "je7MtGbClwBF", // AWS
	"Eby8vdM02xNO", "C2y6yDjf5/R+", // Azure's emulators
	"N7UND0UgjKTV", "MfKQ9r8GKYqr", // Supabase's local stack, and Standard Webhooks
	"2YotnFZFEjr1", "tGzv3JOkF0XG", "7Fjfp0ZBr1Kt", "mF_9.B5f-4.1", "QWxhZGRpbjpv", // the RFCs on OAuth and HTTP
}
