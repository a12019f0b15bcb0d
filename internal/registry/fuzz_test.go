package registry

import (
	"encoding/json/v2"
	"net/url"
	"path"
	"strings"
	"testing"
)

func FuzzSettings(f *testing.F) {
	f.Add("registry=\"${A}\" ; c\nca[]='x'\n//h/:_auth=\\${B?}")
	f.Add("[global]\nextra-index-url =\n  http://a\n  http://b")
	f.Add("[[index]]\nname='a'\nurl='http://a'\ndefault=true")
	f.Add("machine h login a password b\nmacdef x\ny\n\ndefault")
	f.Add("https://me:pw@h/a%2f?q#f")
	f.Fuzz(func(t *testing.T, text string) {
		env := environment{vars: []string{"A=${A}", "UV_INDEX_A_USERNAME=me", text}}
		parseNpmrc(text, env).authorization("//h/:")
		npmEnv(env)
		parsePipConf(text, map[string]string{}, map[string]string{})
		parseUVToml(text, env)
		netrcLogin(text, "h")
		if ix, err := new(config).parseIndex(text, ""); err == nil {
			if u, err := url.Parse(ix.url); err != nil || u.User != nil || !strings.HasSuffix(ix.url, "/") {
				t.Errorf("index %q", ix.url)
			}
		}
	})
}

func FuzzRoute(f *testing.F) {
	f.Add("/npm/@s/a/-/a-1.0.0.tgz")
	f.Add("/pypi/simple/a/")
	f.Add("/pypi/files/a/a-1-py3-none-any.whl.metadata")
	f.Fuzz(func(t *testing.T, p string) {
		r, ok := parseRoute(p)
		if !ok {
			return
		}
		u, err := url.Parse("https://index.test/" + r.name)
		if err != nil || path.Clean(u.Path) != "/"+r.name || strings.Count(r.name, "/") > 1 || strings.Contains(r.file, "/") {
			t.Errorf("%q passed as %+v", p, r)
		}
	})
}

func FuzzPackument(f *testing.F) {
	f.Add(`{"dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{"os":"!a","engines":{"node":">=1"},"scripts":{"install":"x"},"dist":{"tarball":"/a","shasum":"00"}},"2":null}}`, "^1 || 2.x")
	f.Fuzz(func(t *testing.T, doc, spec string) {
		p, err := parsePackument(strings.NewReader(doc), "a", testBase())
		if err != nil {
			return
		}
		if m := p.pick(spec, engines{"20.0.0", "10.0.0"}); m != nil {
			p.release(m)
			m.runsOnLinux("amd64")
		}
		must(json.Marshal(p.forGuest("http://proxy.test", new(Proxy).offers), tolerant()))
	})
}

func FuzzSimple(f *testing.F) {
	f.Add(`<base href="/"><a href="a-1.tar.gz#md5=00" data-yanked data-core-metadata=true>`)
	f.Add(`{"files":[{"filename":"a-1-py3-none-any.whl","url":"x","yanked":"why","core-metadata":{"sha256":"00"}}]}`)
	f.Fuzz(func(t *testing.T, page string) {
		fromHTML, _ := parseSimpleHTML(strings.NewReader(page), "a", testBase())
		fromJSON, _ := parseSimpleJSON(strings.NewReader(page), "a", testBase())
		for _, p := range []*project{fromHTML, fromJSON} {
			if p == nil {
				continue
			}
			p.pick("", Python{Version: "3.11.7"})
			for _, file := range p.forGuest("", "3.11", new(Proxy).offers).Files {
				if r, ok := parseRoute(file.URL); !ok || r.file != file.Filename {
					t.Errorf("the proxy would not serve %q", file.URL)
				}
			}
		}
	})
}

func FuzzPythonRelease(f *testing.F) {
	f.Add("demo-1!2.0rc1.post2+cpu-1-cp311-abi3-manylinux_2_17_x86_64.whl", "~=1!2.0a1, !=1.*", "3.11.7")
	f.Fuzz(func(t *testing.T, filename, spec, python string) {
		p := &project{Name: "demo"}
		p.add(pypiFile{Filename: filename, URL: "x", RequiresPython: spec}, testBase())
		p.pick(spec, Python{Version: python})
	})
}

func FuzzSRI(f *testing.F) {
	f.Add("sha1-AAAA " + sri("a") + "?option")
	f.Fuzz(func(t *testing.T, s string) {
		once := parseSRI(s).sri()
		equal(t, "parsed twice", parseSRI(once).sri(), once)
	})
}
