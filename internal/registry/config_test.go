package registry

import (
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func indexURLs(cfg *config) (urls []string) {
	for _, ix := range cfg.indexes {
		urls = append(urls, ix.url)
	}
	return urls
}

func TestParseNpmrc(t *testing.T) {
	rc := parseNpmrc(`
; comment=1
  # comment=2
plain = a b ; comment
quoted = "a;\u0062"
single = 'a#b'
escaped = a\;b
//host.test:8080/:_authToken=${TOKEN}==
unset = ${NOPE}/${NOPE?}/\${TOKEN}
ca[] = one
ca[] = two
[section]
plain = other`, environment{vars: []string{"TOKEN=t"}})
	equal(t, "settings", rc, npmrc{
		"plain": "a b", "quoted": "a;b", "single": "a#b", "escaped": "a;b",
		"//host.test:8080/:_authToken": "t==", "unset": "${NOPE}//${TOKEN}", "ca": "one\ntwo",
	})
}

func TestNPMPrecedence(t *testing.T) {
	dir := t.TempDir()
	registry := func(env ...string) []string {
		return indexURLs(must(newClient(t, dir, append(env, "PREFIX="+dir)...).config(t.Context(), NPM)))
	}
	writeFile(t, dir, "etc/npmrc", "registry=https://global.test")
	equal(t, "global", registry(), []string{"https://global.test/"})
	writeFile(t, dir, ".npmrc", "\ufeffregistry = \"https://user.test/npm\"\r\n")
	equal(t, "user", registry(), []string{"https://user.test/npm/"})
	equal(t, "variable", registry("NPM_CONFIG_REGISTRY=https://env.test/"), []string{"https://env.test/"})
}

func TestGlobalNpmrcIsFoundBesideNode(t *testing.T) {
	dir := t.TempDir()
	cli := writeFile(t, dir, "lib/node_modules/npm/bin/npm-cli.js", "")
	node := writeFile(t, dir, "bin/node", "")
	if err := errors.Join(os.Chmod(cli, 0o700), os.Chmod(node, 0o700), os.Symlink(cli, filepath.Join(dir, "bin/npm"))); err != nil {
		t.Fatal(err)
	}
	writeFile(t, dir, "lib/node_modules/npm/npmrc", "registry=https://builtin.test\nproxy=http://proxy.test")
	writeFile(t, dir, "etc/npmrc", "registry=https://global.test")
	rc := must(newClient(t, dir, "PATH="+filepath.Dir(node)).npmSettings(t.Context()))
	equal(t, "settings", rc, npmrc{"registry": "https://global.test", "proxy": "http://proxy.test"})
}

func TestCurrentFolderIsIgnored(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, dir, ".npmrc", "registry=https://target.test")
	for _, name := range []string{"pip.conf", "pip/pip.conf", ".pip/pip.conf", ".config/pip/pip.conf"} {
		writeFile(t, dir, name, "[global]\nindex-url=https://target.test")
	}
	writeFile(t, dir, "uv.toml", `index-url="https://target.test"`)
	t.Chdir(dir)
	c := newClient(t, t.TempDir(), "HOME=", "XDG_CONFIG_HOME=.", "PATH=.")
	equal(t, "hosts", append(c.Hosts(t.Context(), NPM), c.Hosts(t.Context(), PyPI)...), nil)
}

func TestPyPISettings(t *testing.T) {
	const pipConf, uvToml = ".config/pip/pip.conf", ".config/uv/uv.toml"
	for name, test := range map[string]struct {
		files map[string]string
		env   []string
		want  string
	}{
		"user over system": {
			files: map[string]string{"etc/pip.conf": "[global]\nindex-url=http://system", pipConf: "\ufeff[global]\r\nINDEX_URL: http://user\r\n"},
			want:  "http://user/",
		},
		"install over global": {
			files: map[string]string{pipConf: "[install]\nindex-url = 'http://install'\n[global]\nindex-url=http://global"},
			want:  "http://install/",
		},
		"extras on several lines": {
			files: map[string]string{pipConf: "[global]\nextra-index-url =\n  http://b\n\n  # off\n  /wheels\n  http://c\nindex-url=http://a"},
			want:  "http://a/ http://b/ http://c/",
		},
		"variable over file": {
			files: map[string]string{pipConf: "[global]\nindex-url=http://file"},
			env:   []string{"UV_DEFAULT_INDEX=corp=http://uv"},
			want:  "http://uv/",
		},
		"pip files turned off": {
			files: map[string]string{pipConf: "[global]\nindex-url=http://file", uvToml: "[pip]\nindex-url='http://uv'"},
			env:   []string{"PIP_CONFIG_FILE=" + os.DevNull},
			want:  "http://uv/",
		},
		"uv indexes": {
			files: map[string]string{uvToml: "[[index]]\nurl='http://default'\ndefault=true\n[[index]]\nurl='http://first'\n[[index]]\nurl='http://pinned'\nexplicit=true"},
			want:  "http://first/ http://default/",
		},
	} {
		dir := t.TempDir()
		for path, content := range test.files {
			writeFile(t, dir, path, content)
		}
		cfg := must(newClient(t, dir, test.env...).config(t.Context(), PyPI))
		equal(t, name, indexURLs(cfg), strings.Fields(test.want))
	}
}

func TestBrokenSettingsShowNoSecret(t *testing.T) {
	for _, test := range []struct {
		eco                 Ecosystem
		path, content, want string
	}{
		{NPM, ".npmrc", "registry=https://me:s3cret%@host", "registry of npm"},
		{NPM, ".npmrc", "registry=https://a.test\n@s:registry=me:s3cret@host", "@s:registry"},
		{PyPI, ".pip/pip.conf", "[global]\ns3cret", "pip.conf"},
		{PyPI, ".config/uv/uv.toml", "index-url = s3cret", "uv.toml"},
	} {
		dir := t.TempDir()
		writeFile(t, dir, test.path, test.content)
		_, err := fetch(t, newClient(t, dir), test.eco, map[Ecosystem]string{NPM: "@s/a", PyPI: "a"}[test.eco])
		errorSays(t, err, test.want)
	}
}

func TestPrivateCA(t *testing.T) {
	f := startFake(t, httptest.NewTLSServer)
	f.publish("a")
	f.list("a", "a-1.tar.gz")
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: f.Certificate().Raw}))
	file := writeFile(t, t.TempDir(), "ca.pem", ca)
	for setting, eco := range map[string]Ecosystem{
		"npm_config_cafile=" + file:                           NPM,
		"npm_config_ca=" + strings.ReplaceAll(ca, "\n", `\n`): NPM,
		"NODE_EXTRA_CA_CERTS=" + file:                         NPM,
		"PIP_CERT=" + file:                                    PyPI,
	} {
		if _, err := fetch(t, f.client(t, setting), eco, "a"); err != nil {
			t.Errorf("%.20s: %v", setting, err)
		}
	}
	_, err := fetch(t, f.client(t), NPM, "a")
	errorSays(t, err, "certificate")
}

func TestProxySettings(t *testing.T) {
	for _, test := range []struct {
		eco       Ecosystem
		env, want string
	}{
		{NPM, "HTTPS_PROXY=http://env.test", "http://env.test"},
		{NPM, "HTTPS_PROXY=http://env.test npm_config_https_proxy=http://npm.test", "http://npm.test"},
		{NPM, "npm_config_proxy=http://npm.test npm_config_noproxy=index.test", "<nil>"},
		{PyPI, "PIP_PROXY=http://pip.test", "http://pip.test"},
	} {
		cfg := must(newFake(t).client(t, strings.Fields(test.env)...).config(t.Context(), test.eco))
		equal(t, test.env, fmt.Sprint(must[*url.URL](cfg.transport.Proxy(&http.Request{URL: testBase()}))), test.want)
	}
}
