package crates

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"belljar/internal/registry"
)

const index = `{"name": "a", "vers": "1.9.0"}
{"name": "a", "vers": "1.10.0+x"}
{"name": "a", "vers": "2.0.0-rc.1"}
{"name": "a", "vers": "3.0.0", "yanked": true}
{"name": "b", "vers": "4.0.0"}
broken`

func TestTheNewestSoundReleaseIsPickedInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lines := rapid.Permutation(strings.Split(index, "\n")).Draw(t, "lines")
		if got, err := pick([]byte(strings.Join(lines, "\n")), "a", ""); err != nil || got.Version != "1.10.0+x" {
			t.Fatalf("got %+v, %v", got, err)
		}
	})
}

func FuzzPick(f *testing.F) {
	f.Add(index)
	f.Fuzz(func(t *testing.T, lines string) {
		if got, err := pick([]byte(lines), "a", ""); err == nil && strings.ContainsAny(got.Name+got.Version, "/?#%") {
			t.Fatalf("%+v is not safe in a URL", got)
		}
	})
}

func TestAnIndexsAnswers(t *testing.T) {
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "" {
			fmt.Fprint(w, index)
		}
	}))
	defer mirror.Close()
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/1/b":
			w.WriteHeader(http.StatusUnavailableForLegalReasons)
		case requests.Add(1) == 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			http.Redirect(w, r, mirror.URL, http.StatusFound)
		}
	}))
	defer server.Close()
	r := &Registry{index: server.URL + "/", token: "made-up", transport: &http.Transport{}}
	if _, err := r.Resolve(t.Context(), "a", ""); err != nil {
		t.Errorf("after a fault, and a redirect that must not carry the token: %v", err)
	}
	if _, err := r.Resolve(t.Context(), "b", ""); !errors.Is(err, registry.ErrNotFound) {
		t.Errorf("451 gives %v", err)
	}
}

func TestAnswersThatAreCutOff(t *testing.T) {
	crate := strings.Repeat("0123456789", 100)
	for _, ranges := range []bool{true, false} {
		var requests atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body := map[string]string{
				"/1/a":              fmt.Sprintf(`{"name":"a","vers":"1.0.0","cksum":"%x"}`, sha256.Sum256([]byte(crate))),
				"/config.json":      `{"dl":"http://` + r.Host + `"}`,
				"/a/1.0.0/download": crate,
			}[r.URL.Path]
			switch {
			case requests.Add(1)%2 == 1:
				w.Header().Set("Content-Length", fmt.Sprint(len(body)))
				fmt.Fprint(w, body[:13])
			case body == crate && r.Header.Get("Range") != "bytes=13-":
				t.Errorf("the range is %q", r.Header.Get("Range"))
			case ranges:
				http.ServeContent(w, r, "", time.Time{}, strings.NewReader(body))
			default:
				fmt.Fprint(w, body)
			}
		}))
		t.Cleanup(server.Close)
		r := &Registry{index: server.URL + "/", transport: &http.Transport{}}
		var got strings.Builder
		release, err := r.Resolve(t.Context(), "a", "")
		if err == nil {
			_, err = r.Download(t.Context(), release, &got)
		}
		if err != nil || got.String() != crate {
			t.Errorf("with ranges %t: %d bytes, %v", ranges, got.Len(), err)
		}
	}
}
