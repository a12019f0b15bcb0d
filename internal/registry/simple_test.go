package registry

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestFinePointsOfAPage(t *testing.T) {
	p := must(parseSimpleHTML(strings.NewReader(`<base target="_top"><base href="https://first.test/"><base href="https://second.test/">
		<a href="a-1.tar.gz" data-core-metadata="sha256=`+sha256Hex("m")+`" data-dist-info-metadata="true">`), "a", testBase()))
	if f := p.Files[0]; f.URL != "https://first.test/a-1.tar.gz" || f.MetadataIntegrity == "" {
		t.Errorf("got %+v", f)
	}
	p = must(parseSimpleJSON(strings.NewReader(`{"files":[{"url":"a-1.tar.gz","yanked":""}]}`), "a", testBase()))
	if f := p.Files[0]; f.Yanked != "" {
		t.Errorf("got %+v", f)
	}
}

func TestASHA224IsChecked(t *testing.T) {
	for content, sound := range map[string]bool{"sound": true, "forged": false} {
		index := newFake(t)
		index.serve("/simple/a/", "text/html", fmt.Sprintf(`<a href="/a-1.tar.gz#SHA224=%x">`, sha256.Sum224([]byte("sound"))))
		index.serve("/a-1.tar.gz", "application/octet-stream", content)
		c := index.client(t)
		_, err := c.Download(t.Context(), must(c.resolvePyPI(t.Context(), "a", "", Python{})))
		if _, mismatch := errors.AsType[*IntegrityError](err); mismatch == sound || sound && err != nil {
			t.Errorf("%s: %v", content, err)
		}
	}
}

func TestAProjectsStatus(t *testing.T) {
	for _, c := range []struct{ kind, page, want string }{
		{simpleJSON, `{"project-status":{"status":"quarantined"},"files":[]}`, "is quarantined"},
		{"text/html", `<meta name="pypi:project-status" content="quarantined">`, "is quarantined"},
		{simpleJSON, `{"project-status":{"state":"deprecated"},"files":[{"url":"a-1.tar.gz"}]}`, "[deprecated] <nil>"},
		{"text/html", `<meta name="pypi:project-status" content="deprecated"><meta name="pypi:project-status-reason" content="use b"><a href="a-1.tar.gz">`, "[use b] <nil>"},
		{simpleJSON, `{"project-status":{"status":"active","reason":"fine"},"files":[{"url":"a-1.tar.gz"}]}`, "[] <nil>"},
	} {
		index := newFake(t)
		index.serve("/simple/a/", c.kind, c.page)
		release, err := index.client(t, "PIP_EXTRA_INDEX_URL="+index.URL+"/empty").resolvePyPI(t.Context(), "a", "", Python{})
		if got := fmt.Sprintf("[%s] %v", release.Deprecated, err); !strings.Contains(got, c.want) {
			t.Errorf("%s gives %s", c.page, got)
		}
	}
}
