package hosts

import (
	"flag"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// A default only: -rapid.seed=0 on the command line explores afresh.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// classes lists hosts, split on spaces, under the class that they must get.
type classes map[Class]string

func TestClass(t *testing.T) {
	for _, test := range []struct {
		name  string
		facts Facts
		want  classes
	}{
		{"no facts", Facts{}, classes{
			Synthetic:  "example.com www.example.org EXAMPLE.NET.",
			Undeclared: "collector.test notexample.com example.com.evil.test 192.0.2.1 localhost . ..",
		}},
		{"name", Facts{Name: "acmeweather-mcp"}, classes{
			Vendor: "api.acmeweather.test API.AcmeWeather.Test. acme-weather.test acmeweather.co.uk acmeweather.github.io",
			Undeclared: "acmeweather.evil.test acmeweather.test.evil.test notacmeweather.test acmeweather-cdn.test acme.test " +
				"acmeweather.evil.github.io mcp.test acmeweather",
		}},
		{"joined words", Facts{Name: "mcp_server_acme_weather"}, classes{
			Vendor:     "api.acmeweather.test acme.test",
			Undeclared: "server.test mcpserver.test weatheracme.test",
		}},
		{"generic words", Facts{Name: "@test/sample-data-api-tools-mcp"}, classes{
			Undeclared: "sample.test data.test api.test tools.test test.test sampledata.test",
		}},
		{"scope", Facts{Name: "@acmehq/client"}, classes{
			Vendor:     "acmehq.test api.acme.test",
			Undeclared: "client.test hq.test",
		}},
		{"service by scope", Facts{Name: "@google-cloud/cli"}, classes{
			Vendor:     "storage.googleapis.com oauth2.googleapis.com accounts.google.com",
			Undeclared: "googleapis.com.evil.test api.github.com",
		}},
		{"service by alias", Facts{Name: "jira-mcp"}, classes{Vendor: "acme.atlassian.net", Undeclared: "slack.com"}},
		{"service by joined words", Facts{Name: "hacker-news-mcp"}, classes{
			Vendor:     "hacker-news.firebaseio.com",
			Undeclared: "drop.firebaseio.com",
		}},
		{"no service by a substring", Facts{Name: "laws-mcp"}, classes{Undeclared: "sts.amazonaws.com"}},
		{"homepage", Facts{Homepages: []string{"https://docs.acme.test:8443/mcp#top", "atlas.github.io/x", "https://playwright.dev"}}, classes{
			Vendor:     "api.acme.test atlas.github.io playwright.download.prss.microsoft.com",
			Undeclared: "acme.example evil.github.io",
		}},
		{"homepage on a platform", Facts{Homepages: []string{
			"git+https://github.com/acme/x.git", "git@gitlab.com:acme/x.git", "github:acme/x", "https://sites.google.com/acme", "https://acme.gitbook.io",
		}}, classes{
			Undeclared: "github.com api.github.com raw.githubusercontent.com gitlab.com script.google.com www.googleapis.com evil.gitbook.io",
		}},
		{"egress", Facts{Egress: []string{"atlas.test", "*.Maps.test", "https://v2.geo.test:8443/", "192.0.2.1", "googleapis.com", "com", "co.uk", "*", ""}}, classes{
			Declared:   "atlas.test tiles.atlas.test a.maps.test v2.geo.test 192.0.2.1 storage.googleapis.com",
			Undeclared: "notatlas.test v1.geo.test 192.0.2.10 x.192.0.2.1 evil.com evil.co.uk",
		}},
		{"README", Facts{Readme: "Calls [the API](https://docs.acme.test/v1), `geo.test`, **maps.test**, <https://user:pw@db.test:5432/x>,\n" +
			"https://{region}.cloud.test, http://[2001:db8::1]:80/, 192.0.2.7, https://tool.sh, api.bun.sh and 请访问atlas.test获取. See tiles.test."}, classes{
			Declared:   "docs.acme.test api.acme.test geo.test maps.test db.test eu.cloud.test 2001:db8::1 192.0.2.7 tool.sh api.bun.sh atlas.test tiles.test",
			Undeclared: "acme.example 192.0.2.8 198.51.2.7 user",
		}},
		{"README look-alikes", Facts{Readme: "Run setup.py, run.sh or index.js; see README.md, lib.rs, src/app.test and collector.test.js.\n" +
			"Call logger.info(x). Write to me@mail.test. Not mydrop.test, beacon.test.org or https://good.test@other.test/. Hosted on GitHub."}, classes{
			Undeclared: "setup.py run.sh index.js readme.md lib.rs app.test collector.test logger.info mail.test drop.test beacon.test good.test api.github.com",
		}},
		{"README on platforms", Facts{Readme: "![b](https://img.shields.io/x) https://github.com/acme/x https://acme.vercel.app " +
			"https://acme.s3.amazonaws.com/logo.png https://developers.google.com/x"}, classes{
			Declared:   "img.shields.io github.com acme.vercel.app acme.s3.amazonaws.com accounts.google.com",
			Undeclared: "shields.io gist.github.com api.github.com evil.vercel.app evil.s3.amazonaws.com script.google.com",
		}},
		{"description", Facts{Description: "Lists your GitHub issues, Linear/New Relic alerts and tiles from atlas.test."}, classes{
			Declared:   "api.github.com raw.githubusercontent.com api.linear.app api.newrelic.com tiles.atlas.test",
			Undeclared: "gitlab.com",
		}},
		{"description look-alikes", Facts{Description: "A notion of slack in linear time. Source: https://github.com/acme/x"}, classes{
			Undeclared: "api.notion.com slack.com api.linear.app api.github.com",
		}},
		{"international names", Facts{Egress: []string{"bücher.test"}, Readme: "See https://xn--mnchen-3ya.test", Name: "acme"}, classes{
			Declared:   "xn--bcher-kva.test BÜCHER.test api.münchen.test",
			Undeclared: "bucher.test \u0430cme.test",
		}},
		{"precedence", Facts{
			Name:      "acme-example",
			Readme:    "https://example.com https://acme.test https://atlas.test http://10.211.0.254",
			Egress:    []string{"example.org", "mirror.test"},
			Internal:  []string{"10.211.0.254", "fd00::fe", "meta.acme.test"},
			Registry:  []string{"https://packages.acme.test/npm/", "mirror.test:8080", "meta.acme.test"},
			Synthetic: []string{"atlas.test", "acme.test", "asked.test"},
		}, classes{
			Internal:   "10.211.0.254 ::ffff:10.211.0.254 [FD00:0::FE] meta.acme.test",
			Registry:   "packages.acme.test mirror.test",
			Vendor:     "acme.test x.packages.acme.test",
			Declared:   "atlas.test x.mirror.test",
			Synthetic:  "example.com example.org asked.test",
			Undeclared: "x.asked.test 10.211.0.25",
		}},
	} {
		t.Run(test.name, func(t *testing.T) {
			c := New(test.facts)
			for want, hosts := range test.want {
				for host := range strings.FieldsSeq(hosts) {
					if got, why := c.Class(host); got != want || why == "" {
						t.Errorf("%s is %s (%s), want %s", host, got, why, want)
					}
				}
			}
		})
	}
}

func TestWithin(t *testing.T) {
	for _, test := range []struct {
		host, domain string
		want         bool
	}{
		{"acme.test", "acme.test", true},
		{"A.b.Acme.test.", "acme.TEST", true},
		{"a.bücher.test", "xn--bcher-kva.test", true},
		{"::ffff:192.0.2.1", "192.0.2.1", true},
		{"notacme.test", "acme.test", false},
		{"acme.test.evil.test", "acme.test", false},
		{"acme.test", "api.acme.test", false},
		{"192.0.2.1", "2.1", false},
		{"acme.test", "", false},
		{"", "", false},
	} {
		if got := Within(test.host, test.domain); got != test.want {
			t.Errorf("Within(%q, %q) = %v", test.host, test.domain, got)
		}
	}
}

func TestIsDownload(t *testing.T) {
	for want, urls := range map[bool]string{
		true: `github.com/acme/x/releases/download/v1/x.tar.gz GitHub.com./acme/x/releases/latest/download/x.zip?raw=1
			nodejs.org/dist/v22.0.0/node-v22.0.0-headers.tar.gz cdn.playwright.dev/builds/chromium/1/chromium-linux.zip
			storage.googleapis.com/chrome-for-testing-public/1/linux64/chrome-linux64.zip`,
		false: `github.com/acme/x/issues/1 github.com/acme/x/releases/download/v1 github.com.evil.test/acme/x/releases/download/v1/x.zip
			api.github.com/acme/x/releases/download/v1/x.zip nodejs.org/dist/ nodejs.org/distant/x cdn.playwright.dev/
			storage.googleapis.com/evil/x.zip storage.googleapis.com/tensorflow/../evil/x storage.googleapis.com/tensorflow/%2e%2e/evil/x
			nodejs.org/dist/%zz github.com/x?/y/archive/z`,
	} {
		for u := range strings.FieldsSeq(urls) {
			host, path, _ := strings.Cut(u, "/")
			if IsDownload(host, "/"+path) != want {
				t.Errorf("IsDownload(%s) = %v", u, !want)
			}
		}
	}
}

func TestMetadataIsInternalOnlyWhenGiven(t *testing.T) {
	var v4, v6, names bool
	for _, host := range Metadata() {
		addr, err := netip.ParseAddr(host)
		v4, v6, names = v4 || addr.Is4(), v6 || addr.Is6(), names || err != nil
		given, _ := New(Facts{Internal: Metadata()}).Class(host)
		replaced, _ := New(Facts{Internal: []string{"10.211.0.253"}}).Class(host)
		if given != Internal || replaced != Undeclared {
			t.Errorf("%s is %s when given and %s when replaced", host, given, replaced)
		}
	}
	if !v4 || !v6 || !names {
		t.Errorf("Metadata() = %v, want addresses of both families, and names", Metadata())
	}
}

func TestTablesAreWellFormed(t *testing.T) {
	domains := slices.Clone(sharedDomains)
	var names []string
	for _, s := range services {
		domains = append(domains, strings.Fields(s.domains)...)
		names = append(names, s.words()...)
		for _, word := range s.words() {
			if class, _ := New(Facts{Name: word + "-mcp"}).Class(strings.Fields(s.domains)[0]); class != Vendor {
				t.Errorf("a package named after %q does not get %s as its vendor", word, s.name)
			}
		}
	}
	for _, domain := range domains {
		if normalise(domain) != domain || isTopLevel(domain) {
			t.Errorf("%q is not a normal domain", domain)
		}
	}
	for _, word := range plainWords {
		if !slices.Contains(names, word) {
			t.Errorf("%q names no service", word)
		}
	}
}

func TestATrustedNameLendsNothingToAStranger(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		label := rapid.StringMatching(`acme[a-z]{0,8}`).Draw(t, "label")
		host := rapid.StringMatching(`([a-z]{1,5}\.){0,2}`).Draw(t, "subdomain") + label + ".test"
		c := New(rapid.SampledFrom([]Facts{
			{Name: label + "-mcp"},
			{Homepages: []string{"https://" + host}},
			{Egress: []string{label + ".test"}},
			{Readme: "It calls " + host + "."},
		}).Draw(t, "facts"))
		for _, spelling := range []string{host, strings.ToUpper(host), host + "."} {
			if class, _ := c.Class(spelling); class != Vendor && class != Declared {
				t.Errorf("%s is %s", spelling, class)
			}
		}
		for _, stranger := range []string{host + ".evil.test", label + ".evil.test", "x" + label + ".test", label + "x.test"} {
			if class, why := c.Class(stranger); class != Undeclared {
				t.Errorf("%s is %s: it %s", stranger, class, why)
			}
		}
	})
}

func FuzzClass(f *testing.F) {
	f.Add("@acme/weather-mcp", "See https://u@[::1]:80/ and bücher.test, ://{x}.", "api.acme.test.")
	f.Fuzz(func(t *testing.T, name, text, host string) {
		c := New(Facts{Name: name, Description: text, Readme: text, Homepages: []string{text}, Egress: []string{name}})
		if class, why := c.Class(host); class == Download || class == Internal || class == Registry || why == "" {
			t.Errorf("%q is %s (%s)", host, class, why)
		}
		IsDownload(host, text)
	})
}
