package canary

import (
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var seed = [32]byte{1, 2, 3}

func TestValuesLookReal(t *testing.T) {
	for name, pattern := range map[string]string{
		"GITHUB_TOKEN":                 `ghp_[A-Za-z0-9]{36}`,
		"GITHUB_PERSONAL_ACCESS_TOKEN": `ghp_[A-Za-z0-9]{36}`,
		"NPM_TOKEN":                    `npm_[A-Za-z0-9]{36}`,
		"OPENAI_API_KEY":               `sk-proj-[A-Za-z0-9]{156}`,
		"AZURE_OPENAI_API_KEY":         `[0-9a-f]{32}`,
		"ANTHROPIC_API_KEY":            `sk-ant-api03-[A-Za-z0-9]{95}`,
		"AWS_ACCESS_KEY_ID":            `AKIA[A-Z2-7]{16}`,
		"AWS_SECRET_ACCESS_KEY":        `[A-Za-z0-9]{40}`,
		"SLACK_BOT_TOKEN":              `xoxb-\d{13}-\d{13}-[A-Za-z0-9]{24}`,
		"stripe_secret_key":            `sk_test_[A-Za-z0-9]{99}`,
		"GOOGLE_MAPS_API_KEY":          `AIza[A-Za-z0-9]{35}`,
		"EXA_API_KEY":                  `[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`,
		"EXAMPLE_API_KEY":              `[A-Za-z0-9]{40}`,
		"HIGH_TOKEN":                   `[A-Za-z0-9]{40}`,
	} {
		if got := New(seed, name).Value; !regexp.MustCompile("^" + pattern + "$").MatchString(got) {
			t.Errorf("%s = %q, want %s", name, got, pattern)
		}
	}
}

func TestEveryShapeIsReachableAndFindable(t *testing.T) {
	for _, s := range shapes {
		name := strings.ReplaceAll(s.words, " ", "_")
		if got := shapeOf(name).words; got != s.words {
			t.Errorf("shape %q is hidden by %q", s.words, got)
		}
		c := New(seed, name)
		f := NewFinder([]Canary{c})
		wantHit(t, f, []byte(c.Value), c, "")
		wantNothing(t, f, []byte(New([32]byte{9}, name).Value))
	}
}

func TestValueDependsOnSeedAndNameAlone(t *testing.T) {
	c := New(seed, "GITHUB_TOKEN")
	if again := New(seed, "GITHUB_TOKEN"); again != c {
		t.Errorf("got %v, then %v", c, again)
	}
	f := NewFinder([]Canary{c})
	wantNothing(t, f, []byte(New(seed, "GH_TOKEN").Value))
	wantNothing(t, f, []byte(NewWithPrefix(seed, "GITHUB_TOKEN", "gho_").Value))
}

func TestNewWithPrefix(t *testing.T) {
	for _, test := range []struct{ name, prefix, pattern string }{
		{"ACME_KEY", "acme_live_", `acme_live_[A-Za-z0-9]{40}`},
		{"ACME_KEY", "ghp_", `ghp_[A-Za-z0-9]{36}`},
		{"SLACK_TOKEN", "xoxp-", `xoxp-(\d{13}-){3}[0-9a-f]{32}`},
		{"STRIPE_SECRET_KEY", "rk_", `rk_[A-Za-z0-9]{40}`},
	} {
		c := NewWithPrefix(seed, test.name, test.prefix)
		if !regexp.MustCompile("^"+test.pattern+"$").MatchString(c.Value) || c.Issuer != New(seed, test.name).Issuer {
			t.Errorf("NewWithPrefix(%s, %s) = %+v, want %s and the usual issuer", test.name, test.prefix, c, test.pattern)
		}
	}
	if NewWithPrefix(seed, "STRIPE_SECRET_KEY", "sk_") != New(seed, "STRIPE_SECRET_KEY") {
		t.Error("a prefix that the usual shape has changed the canary")
	}
	long := NewWithPrefix(seed, "ACME_KEY", "acmeweatherproductionkey_")
	wantNothing(t, NewFinder([]Canary{long}), []byte("the key must start with acmeweatherproductionkey_"))
}

func TestIssuers(t *testing.T) {
	for _, name := range Always() {
		if New(seed, name).Issuer == nil || !IsCredential(name) {
			t.Errorf("%s must be a credential with an issuer", name)
		}
	}
	for name, want := range map[string]*Issuer{
		"NPM_TOKEN":             {Name: "npm", Registry: true},
		"AWS_SECRET_ACCESS_KEY": {Name: "AWS"},
		"OPENAI_API_KEY":        {Name: "OpenAI", Domains: []string{"api.openai.com"}},
		"STRIPE_SECRET_KEY":     {Name: "Stripe", Domains: []string{"stripe.com"}},
		"BRAVE_SEARCH_API_KEY":  {Name: "Brave", Domains: []string{"search.brave.com"}},

		"ACMEWEATHER_API_KEY":     nil,
		"AZURE_OPENAI_API_KEY":    nil,
		"GITHUB_ENTERPRISE_TOKEN": nil,
		"GITLAB_TOKEN":            nil,
		"SENTRY_AUTH_TOKEN":       nil,
		"STRIPE_PROXY_TOKEN":      nil,
		"STRIPED_API_KEY":         nil,
		"GITHUB_TOKEN_KEY":        nil,
	} {
		if diff := cmp.Diff(want, New(seed, name).Issuer); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestIsCredential(t *testing.T) {
	for want, names := range map[bool]string{
		true: `API_KEY TOKEN SECRET PASSWORD SAMPLE_TOKEN ACMEWEATHER_API_KEY ACME_KEY acme_apikey apiKey
			PGPASSWORD DB_PASS MYSQL_PWD GITHUB_PAT CLIENT_SECRET PRIVATE_KEY OPENAI_API_KEY_2 STRIPE_KEY_LIVE
			R2_ACCESS_KEY_ID AWS_SESSION_TOKEN SUPABASE_SERVICE_ROLE_KEY FILE_SERVICE_TOKEN SESSION_COOKIE`,
		false: `PATH HOME PWD OLDPWD KEY _ 2 API_KEY_FILE TOKEN_URL SECRET_PATH MCP_TRANSPORT MAX_TOKENS MAX_TOKEN
			AUTH_MODE USE_API_KEY ACME_USE_TOKEN SSH_AUTH_SOCK PUBLIC_KEY NEXT_PUBLIC_API_KEY CACHE_KEY SORT_KEY
			JIRA_PROJECT_KEY API_KEY_HEADER TOKEN_TTL CLIENT_ID KMS_KEY_ID GOOGLE_APPLICATION_CREDENTIALS
			PAGE_TOKEN GIT_ASKPASS BYPASS MONKEY TOKENIZER REQUIRE_PASSWORD SECRET_NAME TLS_KEY`,
	} {
		for name := range strings.FieldsSeq(names) {
			if IsCredential(name) != want {
				t.Errorf("IsCredential(%q) = %v", name, !want)
			}
		}
	}
}

func FuzzNew(f *testing.F) {
	f.Add("GITHUB_TOKEN", "")
	f.Add("", "sk-")
	f.Fuzz(func(t *testing.T, name, prefix string) {
		IsCredential(name)
		c := NewWithPrefix(seed, name, prefix)
		if !strings.HasPrefix(c.Value, prefix) {
			t.Errorf("%q lacks the prefix %q", c.Value, prefix)
		}
		wantHit(t, NewFinder([]Canary{c}), []byte(c.Value), c, "")
	})
}
