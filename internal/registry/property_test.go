package registry

import (
	"encoding/json/v2"
	"fmt"
	"html"
	"maps"
	"net/url"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestNpmrcRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.String().Filter(func(s string) bool { return !strings.Contains(s, "${") })
		want := rapid.MapOf(rapid.StringMatching(`[@/a-z][a-z/:_.-]*`), value).Draw(t, "settings")
		text := ""
		for key, value := range want {
			text += fmt.Sprintf("%s = %s%s", key, must(json.Marshal(value)), rapid.SampledFrom([]string{"\n", "\r\n", "\n; a=b\n"}).Draw(t, "end"))
		}
		equal(t, "settings", parseNpmrc(text, environment{}), want)
	})
}

func TestPythonSettingsRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		urls := rapid.SliceOfN(rapid.StringMatching(`https://[a-z]+:[a-z0-9%;#=]+@[a-z]+\.test/`), 1, 4).Draw(t, "urls")
		global := map[string]string{}
		parsePipConf("[global]\nextra-index-url = "+strings.Join(urls, "\n\t"), global, map[string]string{})
		equal(t, "pip", strings.Fields(global["extra-index-url"]), urls)
		uv, _ := parseUVToml("extra-index-url = "+string(must(json.Marshal(urls))), environment{})
		equal(t, "uv", uv.extra, urls)
	})
}

func TestNetrcFindsOnlyItsHost(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		word := rapid.OneOf(rapid.StringMatching(`[a-z]{1,4}`), rapid.SampledFrom([]string{"machine", "login", "default"}))
		passwords := rapid.MapOf(word, word).Draw(t, "passwords")
		text := ""
		for host, password := range passwords {
			text += "machine " + host + " login me password " + password + "\n"
		}
		host := word.Draw(t, "host")
		_, password := netrcLogin(text+"default login any password any", host)
		equal(t, "password", password, passwords[host])
	})
}

func TestDigestAcceptsOnlyItsContent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		algo := algorithms[rapid.IntRange(0, len(algorithms)-1).Draw(t, "algorithm")]
		content, other := rapid.String().Draw(t, "content"), rapid.String().Draw(t, "other")
		h := algo.new()
		h.Write([]byte(content))
		want := parseSRI(parseHexes(digest{algo, h.Sum(nil)}.hexes()).sri())
		for _, s := range []string{content, other} {
			check := newChecker(want)
			check.Write([]byte(s))
			_, err := check.finish()
			equal(t, "accepted", err == nil, s == content)
		}
	})
}

func TestGuestTarballLinksLeadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.StringMatching(`(@[a-z-]{1,3}/)?[a-z-][a-z0-9._-]{0,5}`).Draw(t, "name")
		version := rapid.StringMatching(`\d\.\d\.\d(-[a-z.-]{1,5})?(\+[a-z]{1,3})?`).Draw(t, "version")
		p := must(parsePackument(strings.NewReader(`{"versions":{"`+version+`":{}}}`), name, testBase()))
		link := must(url.Parse(string(p.forGuest("http://proxy.test", new(Proxy).offers).Versions[version].Dist.Tarball)))
		if got, ok := parseRoute(link.Path); !ok || got != (route{eco: NPM, name: name, file: version}) {
			t.Errorf("%s leads to %+v, %v", link, got, ok)
		}
	})
}

func TestSimpleFormatsAgree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		file := rapid.StringMatching(`[dD]emo-\d(\.\d)?(\+cpu)?(\.tar\.gz|-py3-none-any\.whl)`).Draw(t, "file")
		requires := rapid.StringMatching(`[<>=!&", .0-9]*`).Draw(t, "requires")
		link := "../" + url.QueryEscape(file)
		page := fmt.Sprintf(`<a href="%s#sha256=%s" data-requires-python="%s">`, link, sha256Hex(file), html.EscapeString(requires))
		doc := fmt.Sprintf(`{"files":[{"filename":%q,"url":%q,"hashes":{"sha256":%q},"requires-python":%q}]}`, file, link, sha256Hex(file), requires)
		fromHTML := must(parseSimpleHTML(strings.NewReader(page), "demo", testBase()))
		fromJSON := must(parseSimpleJSON(strings.NewReader(doc), "demo", testBase()))
		if len(fromJSON.Files) != 1 || !slices.Equal(fromHTML.Files, fromJSON.Files) {
			t.Errorf("HTML gives %+v, and JSON %+v", fromHTML, fromJSON)
		}
	})
}

func TestPickIgnoresOrderAndHonoursTheSpecifier(t *testing.T) {
	const version = `[0-2]\.[0-2](rc1|\.post1|\.dev1)?`
	rapid.Check(t, func(t *rapid.T) {
		files := rapid.SliceOf(rapid.StringMatching(version+`(\.zip|\.tar\.gz|-py3-none-(any|win32)\.whl)`)).Draw(t, "files")
		want := rapid.StringMatching(`(==|!=|<|<=|>|>=|~=)`+version).Draw(t, "specifier")
		a, err := demo(strings.Join(files, " ")).pick(want, Python{})
		b, _ := demo(strings.Join(rapid.Permutation(files).Draw(t, "shuffled"), " ")).pick(want, Python{})
		equal(t, "pick", a.Filename, b.Filename)
		if spec, _ := parseSpecifier(want); err == nil {
			v, _ := parsePyVersion(a.Version)
			equal(t, "allowed", spec.allows(v), true)
		}
	})
}

func TestOnlyUnconditionalRequirementsAreRead(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.MapOf(rapid.StringMatching(`[a-z]{1,5}`), rapid.StringMatching(`((>=|<|==)[0-9]\.[0-9])?`)).Draw(t, "needs")
		metadata := "Requires-Dist: extra1; extra == 'a'\n"
		for _, name := range slices.Sorted(maps.Keys(want)) {
			metadata += fmt.Sprintf("Requires-Dist: "+rapid.SampledFrom([]string{"%s%s\n", "%s (%s)\r\n", "%s[a,b] %s\n"}).Draw(t, "layout"), name, want[name])
		}
		if got := parseRequiresDist(metadata + "\nRequires-Dist: readme1\n"); !maps.Equal(got, want) {
			t.Fatalf("got %v", got)
		}
	})
}
