package registry

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
)

func (f *fake) logins() (headers []string) {
	for _, r := range f.asked("/") {
		headers = append(headers, r.Header.Get("Authorization"))
	}
	return headers
}

func TestNPMLoginsGoToTheirScope(t *testing.T) {
	for lines, want := range map[string]string{
		"HOST/:_authToken=${TOKEN}":                "Bearer s3cret",
		"HOST:_auth=bWU6cHc=":                      basicAuth("me", "pw"),
		"HOST/:username=me\nHOST/:_password=cHc=":  basicAuth("me", "pw"),
		"HOST/elsewhere/:_authToken=not-for-these": "",
	} {
		public, private, dir := newFake(t), newFake(t), t.TempDir()
		public.publish("a")
		private.publish("@acme/b")
		lines = strings.ReplaceAll(lines, "HOST", strings.TrimPrefix(private.URL, "http:"))
		writeFile(t, dir, ".npmrc", "registry="+public.URL+"\n@acme:registry="+private.URL+"\n"+lines)
		c := newClient(t, dir, "TOKEN=s3cret")
		must(fetch(t, c, NPM, "a"))
		must(fetch(t, c, NPM, "@acme/b"))
		equal(t, "public", public.logins(), []string{"", ""})
		equal(t, lines, private.logins(), []string{want, want})
		equal(t, "path", private.asked("/")[0].RequestURI, "/@acme%2fb")
	}
}

func TestPyPILogins(t *testing.T) {
	netrc := writeFile(t, t.TempDir(), "netrc", "machine other.test login a password b\nmachine 127.0.0.1\n login me\n password p@w\ndefault login c password d")
	for _, env := range []func(*fake) []string{
		func(f *fake) []string { return []string{"PIP_INDEX_URL=" + f.withLogin("me:p%40w") + "/simple"} },
		func(*fake) []string { return []string{"NETRC=" + netrc} },
		func(f *fake) []string {
			return []string{"UV_INDEX=my-corp=" + f.URL + "/simple", "UV_INDEX_MY_CORP_USERNAME=me", "UV_INDEX_MY_CORP_PASSWORD=p@w"}
		},
	} {
		f := newFake(t)
		f.list("a", "a-1.tar.gz")
		must(fetch(t, f.client(t, env(f)...), PyPI, "a"))
		equal(t, "logins", f.logins(), []string{basicAuth("me", "p@w"), basicAuth("me", "p@w")})
	}
}

func TestLoginStaysWithItsRegistry(t *testing.T) {
	f, other := newFake(t), newFake(t)
	f.publishAt("linked", other.URL+"/linked")
	f.publish("redirected")
	f.handle("/tarballs/redirected", http.RedirectHandler(other.URL+"/redirected", http.StatusFound).ServeHTTP)
	c := f.client(t, "npm_config_registry="+f.withLogin("me:s3cret"))
	for _, name := range []string{"linked", "redirected"} {
		other.serve("/"+name, "", name)
		must(fetch(t, c, NPM, name))
	}
	equal(t, "logins", other.logins(), []string{"", ""})
	equal(t, "referer", other.asked("/redirected")[0].Referer(), "")
}

func TestCredentialScope(t *testing.T) {
	var cs credentials
	cs.add("//a.test/npm/", "outer")
	cs.add("//a.test/npm/team/", "inner")
	cs.add("//b.test/files", "files")
	home := must(url.Parse("https://a.test/npm/"))
	for address, want := range map[string]string{
		"https://A.test:443/npm/x":    "outer",
		"https://a.test/npm/team/x":   "inner",
		"https://a.test/npm/teams/x":  "outer",
		"https://a.test/storage/x":    "outer",
		"http://a.test/npm/x":         "",
		"https://a.test:8443/npm/x":   "",
		"https://sub.a.test/npm/x":    "",
		"https://b.test/files/x":      "files",
		"https://b.test/files/../x":   "",
		"https://b.test/files-more/x": "",
	} {
		equal(t, address, cs.header(must(url.Parse(address)), home), want)
	}
}
