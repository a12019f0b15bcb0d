package hosts

import (
	"slices"
	"strings"
	"unicode"
)

// A service is someone whom tools wrap, with the domains that they run. The lists are strings
// split on spaces, which keeps the table readable and costs nothing at start-up.
type service struct {
	name    string
	aliases string // other words for it, in lower case; a name of two words is written as one
	domains string
}

// words returns every word that stands for the service in a package's name or description.
func (s *service) words() []string {
	return append(strings.Fields(s.aliases), strings.ToLower(strings.Join(words(s.name), "")))
}

func (s *service) runs(host string) bool { return withinAny(host, strings.Fields(s.domains)) }

// namedIn reports whether prose names the service, in one word or in two or three together.
func (s *service) namedIn(prose []string) bool {
	names := s.words()
	for i := range prose {
		phrase := ""
		for _, word := range prose[i:min(i+3, len(prose))] {
			phrase += strings.ToLower(word)
			if slices.Contains(names, phrase) && (!slices.Contains(plainWords, phrase) || unicode.IsUpper(rune(prose[i][0]))) {
				return true
			}
		}
	}
	return false
}

// plainWords name a service only when capitalised: "the notion of linear time" names none.
var plainWords = []string{
	"amplitude", "azure", "box", "brave", "confluence", "discord", "elastic", "gemini", "intercom",
	"linear", "mistral", "monday", "neon", "notion", "outlook", "perplexity", "playwright", "postman",
	"railway", "render", "replicate", "resend", "sentry", "slack", "snowflake", "square",
	"stripe", "telegram", "zoom",
}

var services = []service{
	{"Airtable", "", "airtable.com airtableusercontent.com"},
	{"Alibaba Cloud", "aliyun alibaba dashscope", "aliyun.com aliyuncs.com alibabacloud.com"},
	{"Amplitude", "", "amplitude.com"},
	{"Anthropic", "", "anthropic.com claude.ai claude.com"},
	{"Apify", "", "apify.com apify.actor"},
	{"arXiv", "", "arxiv.org"},
	{"Asana", "", "asana.com"},
	{"Atlassian", "jira confluence trello bitbucket", "atlassian.com atlassian.net jira.com trello.com bitbucket.org"},
	{"AWS", "awslabs amazonwebservices dynamodb cloudwatch", "amazonaws.com amazonaws.com.cn aws.amazon.com api.aws aws.dev awsstatic.com"},
	{"Bluesky", "bsky atproto", "bsky.app bsky.social bsky.network"},
	{"Box", "", "box.com boxcloud.com"},
	{"Brave", "", "brave.com"},
	{"Browserbase", "stagehand", "browserbase.com"},
	{"CircleCI", "", "circleci.com"},
	{"ClickHouse", "", "clickhouse.com clickhouse.cloud"},
	{"ClickUp", "", "clickup.com"},
	{"Cloudflare", "", "cloudflare.com cloudflarestorage.com"},
	{"CoinGecko", "", "coingecko.com"},
	{"Databricks", "", "databricks.com azuredatabricks.net"},
	{"Datadog", "", "datadoghq.com datadoghq.eu ddog-gov.com"},
	{"DeepL", "", "deepl.com"},
	{"DeepSeek", "", "deepseek.com"},
	{"DigitalOcean", "", "digitalocean.com digitaloceanspaces.com"},
	{"Discord", "", "discord.com discord.gg discordapp.com discordapp.net"},
	{"Dropbox", "", "dropbox.com dropboxapi.com dropboxusercontent.com"},
	{"DuckDuckGo", "ddg", "duckduckgo.com"},
	{"Elastic", "elasticsearch kibana", "elastic.co elastic-cloud.com elastic.cloud"},
	{"ElevenLabs", "", "elevenlabs.io"},
	{"Exa", "", "exa.ai"},
	{"Figma", "", "figma.com"},
	{"Firecrawl", "mendable", "firecrawl.dev"},
	{"GitHub", "octokit", "github.com githubusercontent.com githubassets.com githubcopilot.com github.ai"},
	{"GitLab", "", "gitlab.com"},
	{"Google", "gcloud gcp gdrive gmail gsuite gemini bigquery firebase firestore youtube googleapis",
		"google.com googleapis.com gstatic.com googleusercontent.com gmail.com firebaseio.com youtube.com ytimg.com googlevideo.com"},
	{"Grafana", "", "grafana.com grafana.net"},
	{"Groq", "", "groq.com"},
	{"Hacker News", "", "news.ycombinator.com hacker-news.firebaseio.com hn.algolia.com"},
	{"Heroku", "", "heroku.com"},
	{"HubSpot", "", "hubspot.com hubapi.com"},
	{"Intercom", "", "intercom.com intercom.io"},
	{"Kagi", "", "kagi.com"},
	{"Linear", "", "linear.app"},
	{"Mapbox", "", "mapbox.com"},
	{"Microsoft", "azure playwright outlook onedrive sharepoint msgraph m365 office365 bing",
		"microsoft.com microsoftonline.com azure.com azure.net windows.net visualstudio.com office.com office365.com " +
			"live.com sharepoint.com bing.com aka.ms playwright.dev playwright.azureedge.net"},
	{"Mistral", "mistralai", "mistral.ai"},
	{"Monday", "", "monday.com"},
	{"MongoDB", "mongo", "mongodb.com mongodb.net"},
	{"Neon", "neondatabase", "neon.tech neon.com"},
	{"Netlify", "", "netlify.com"},
	{"New Relic", "", "newrelic.com nr-data.net"},
	{"Notion", "makenotion", "notion.com notion.so"},
	{"OpenAI", "", "openai.com chatgpt.com oaiusercontent.com openaipublic.blob.core.windows.net"},
	{"OpenRouter", "", "openrouter.ai"},
	{"OpenStreetMap", "osm nominatim", "openstreetmap.org overpass-api.de"},
	{"OpenWeather", "openweathermap", "openweathermap.org"},
	{"PagerDuty", "", "pagerduty.com"},
	{"PayPal", "", "paypal.com"},
	{"Perplexity", "", "perplexity.ai"},
	{"Pinecone", "", "pinecone.io"},
	{"PostHog", "", "posthog.com"},
	{"Postman", "", "postman.com getpostman.com"},
	{"PubMed", "ncbi", "ncbi.nlm.nih.gov"},
	{"Railway", "", "railway.com railway.app"},
	{"Reddit", "", "reddit.com redd.it"},
	{"Render", "", "render.com"},
	{"Replicate", "", "replicate.com replicate.delivery"},
	{"Resend", "", "resend.com"},
	{"Salesforce", "", "salesforce.com force.com"},
	{"SendGrid", "", "sendgrid.com sendgrid.net"},
	{"Sentry", "getsentry", "sentry.io sentry.dev"},
	{"Shopify", "", "shopify.com shopify.dev myshopify.com"},
	{"Slack", "", "slack.com slack-edge.com slack-files.com"},
	{"Snowflake", "", "snowflake.com snowflakecomputing.com"},
	{"Spotify", "", "spotify.com scdn.co"},
	{"Square", "", "squareup.com squareupsandbox.com"},
	{"Stack Overflow", "stackexchange", "stackoverflow.com stackexchange.com"},
	{"Stripe", "", "stripe.com"},
	{"Supabase", "", "supabase.com supabase.co"},
	{"Tavily", "", "tavily.com"},
	{"Telegram", "", "telegram.org t.me"},
	{"Terraform", "hashicorp", "terraform.io hashicorp.com"},
	{"Todoist", "doist", "todoist.com todoist.net"},
	{"Twilio", "", "twilio.com"},
	{"Twitter", "", "twitter.com x.com twimg.com"},
	{"Upstash", "context7", "upstash.com upstash.io context7.com"},
	{"Vercel", "", "vercel.com"},
	{"Wikipedia", "wikimedia wikidata", "wikipedia.org wikimedia.org wikidata.org"},
	{"Yahoo", "yfinance", "yahoo.com"},
	{"Zendesk", "", "zendesk.com"},
	{"Zoom", "", "zoom.us zoom.com"},
}
