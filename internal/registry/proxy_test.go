package registry

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
)

func guestGet(p *Proxy, path string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	p.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "http://proxy.test"+path, nil))
	return w
}

func equalJSON(t *testing.T, got, want string) {
	t.Helper()
	var a, b any
	if err := errors.Join(json.Unmarshal([]byte(got), &a), json.Unmarshal([]byte(want), &b)); err != nil {
		t.Fatalf("%v in %s", err, got)
	}
	equal(t, "reply", a, b)
}

func TestProxyTrimsPackuments(t *testing.T) {
	const kept = `"os":["linux"],"cpu":"x64","libc":["glibc"],"bin":{"a":"a.js"},"engines":{"node":">=8"},"deprecated":"old",
		"dependencies":{"b":"1"},"optionalDependencies":{"c":"1"},"peerDependencies":{"d":"1"},
		"peerDependenciesMeta":{"d":{"optional":true}},"bundleDependencies":["b"],"_hasShrinkwrap":true`
	f := newFake(t)
	f.publish("@s/a", kept, `"name":"impostor","readme":"long","devDependencies":{"e":"1"},"scripts":{"postinstall":"make"}`)
	p := f.client(t).Proxy()
	for _, path := range []string{"/npm/@s%2fa", "/npm/@s/a"} {
		w := guestGet(p, path)
		equal(t, "caching", w.Header().Get("Cache-Control"), "no-store")
		equalJSON(t, w.Body.String(), `{"name":"@s/a","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{
			"name":"@s/a","version":"1.0.0","hasInstallScript":true,`+kept+`,
			"dist":{"tarball":"http://proxy.test/npm/@s/a/-/a-1.0.0.tgz","integrity":"`+sri("@s/a")+`"}}}}`)
	}
	equal(t, "tarball", guestGet(p, "/npm/@s/a/-/a-1.0.0.tgz").Body.String(), "@s/a")
	equal(t, "form", f.asked("/")[0].Header.Get("Accept"), abbreviated)
}

func TestProxyAnswersJSONForEitherFormat(t *testing.T) {
	wheel := "a-1+cpu-cp311-abi3-manylinux1_" + machine(runtime.GOARCH) + ".whl"
	fill := strings.NewReplacer("WHEEL", wheel, "FILE", sha256Hex("file"), "META", sha256Hex("meta")).Replace
	for contentType, page := range map[string]string{
		"text/html": `<base href="/f/"><a href="WHEEL?k=1#sha256=FILE" data-requires-python="&gt;=3.8" data-dist-info-metadata="sha256=META">
			<a href="a-1-py3-none-win_amd64.whl"><A HREF=a-0.tar.gz data-yanked><a href="../">`,
		simpleJSON: `{"files":[
			{"filename":"WHEEL","url":"/f/WHEEL?k=1","hashes":{"sha256":"FILE"},"requires-python":">=3.8","core-metadata":{"sha256":"META"},"yanked":false},
			{"filename":"a-1-py3-none-win_amd64.whl","url":"x"},
			{"filename":"a-0.tar.gz","url":"y","yanked":true,"requires-python":null,"core-metadata":false}]}`,
	} {
		f := newFake(t)
		f.serve("/simple/a/", contentType, fill(page))
		f.serve("/f/"+wheel, "", "file")
		f.serve("/f/"+wheel+".metadata", "", "meta")
		p := f.client(t).Proxy()
		w := guestGet(p, "/pypi/simple/A/")
		equal(t, "type", w.Header().Get("Content-Type"), simpleJSON)
		equalJSON(t, w.Body.String(), fill(`{"meta":{"api-version":"1.0"},"name":"a","files":[
			{"filename":"WHEEL","url":"http://proxy.test/pypi/files/a/WHEEL","hashes":{"sha256":"FILE"},"requires-python":">=3.8","core-metadata":{"sha256":"META"}},
			{"filename":"a-0.tar.gz","url":"http://proxy.test/pypi/files/a/a-0.tar.gz","hashes":{},"yanked":"yanked"}]}`))
		equal(t, "file", guestGet(p, "/pypi/files/a/"+wheel).Body.String(), "file")
		equal(t, "metadata", guestGet(p, "/pypi/files/a/"+wheel+".metadata").Body.String(), "meta")
		equal(t, "no metadata", guestGet(p, "/pypi/files/a/a-0.tar.gz.metadata").Code, 404)
	}
}

func TestProxyLeavesOutWheelsForOtherPythons(t *testing.T) {
	f, page := newFake(t), ""
	listed := map[string]bool{
		"cp311-cp311": true, "cp311-cp311d": true, "cp38-abi3": true, "py3-none": true, "pp311-pypy311_pp73": true, "cp310.cp311-cp310.cp311": true,
		"cp310-cp310": false, "cp31-cp31m": false, "cp313-cp313t": false,
	}
	for tags := range listed {
		page += `<a href="a-1-` + tags + `-any.whl">`
	}
	f.serve("/simple/a/", "text/html", page)
	for _, python := range []string{"3.11.7", "3.11", ""} {
		p := f.client(t).Proxy()
		p.Python = python
		body := guestGet(p, "/pypi/simple/a/").Body.String()
		for tags, want := range listed {
			equal(t, tags+" for "+python, strings.Contains(body, "a-1-"+tags+"-any"), want || python == "")
		}
	}
}

func TestProxyPassesNothingAlong(t *testing.T) {
	f := newFake(t)
	f.handle("/a", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Set-Cookie", "upstream")
		fmt.Fprint(w, `{"upstream":1,"versions":{"1.0.0":{"dist":{"tarball":"https://upstream.test/a"}}}}`)
	})
	r := httptest.NewRequest(http.MethodGet, "http://guest.test/npm/a?guest", strings.NewReader("guest"))
	r.Header = http.Header{"Authorization": {"guest"}, "Accept": {"guest"}, "User-Agent": {"guest"}}
	w := httptest.NewRecorder()
	f.client(t).Proxy().ServeHTTP(w, r)
	sent := f.asked("/")[0]
	if text := fmt.Sprint(sent.Host, sent.RequestURI, sent.Header); strings.Contains(text, "guest") || sent.ContentLength != 0 {
		t.Errorf("upstream got %s", text)
	}
	if text := fmt.Sprint(w.Header(), w.Body); w.Code != 200 || strings.Contains(text, "upstream") {
		t.Errorf("the guest got %s", text)
	}
}

func TestProxyRefusesOtherRequests(t *testing.T) {
	f := newFake(t)
	p := f.client(t).Proxy()
	for path := range strings.FieldsSeq(`/ /npm/ /npm/.. /npm/a/b /npm/a%3fb /npm/a%252fb /npm/@s/.. /npm/@s/a/b /npm/-/whoami
		/npm/a/-/b-1.0.0.tgz /npm/a/-/a-.tgz /npm/a/-/../b /npm//a /pypi/simple/ /pypi/simple/../ /pypi/simple/a/b
		/pypi/files/a /pypi/files/a/../b /pypi/files/a/.metadata`) {
		equal(t, path, guestGet(p, path).Code, 404)
	}
	w := httptest.NewRecorder()
	p.ServeHTTP(w, httptest.NewRequest(http.MethodPut, "/npm/a", nil))
	equal(t, "PUT", w.Code, 405)
	equal(t, "requests upstream", len(f.asked("/")), 0)
	equal(t, "Err", p.Err(), nil)
}

func TestProxyErr(t *testing.T) {
	f := newFake(t)
	f.status("/down", 503)
	f.status("/locked", 401)
	p := f.client(t).Proxy()
	equal(t, "missing", guestGet(p, "/npm/missing").Code, 404)
	equal(t, "Err", p.Err(), nil)
	equal(t, "down", guestGet(p, "/npm/down").Body.String(), "Failed Dependency\n")
	guestGet(p, "/npm/locked")
	errorSays(t, p.Err(), "npm:down")
}

func TestProxyWithholdsBadFiles(t *testing.T) {
	f := newFake(t)
	f.list("a", "a-1.zip")
	f.serve("/files/a-1.zip", "", "other")
	p := f.client(t).Proxy()
	equal(t, "status", guestGet(p, "/pypi/files/a/a-1.zip").Code, 424)
	_, mismatch := errors.AsType[*IntegrityError](p.Err())
	equal(t, "mismatch", mismatch, true)
}

func TestProxyBoundsItsFiles(t *testing.T) {
	f := newFake(t)
	f.list("a", "a-1.zip", "a-2.zip")
	c := f.client(t)
	c.limits.proxyBytes = 5
	p := c.Proxy()
	equal(t, "statuses", []int{guestGet(p, "/pypi/files/a/a-1.zip").Code, guestGet(p, "/pypi/files/a/a-2.zip").Code}, []int{200, 424})
	errorSays(t, p.Err(), "more than 5 bytes")
}
