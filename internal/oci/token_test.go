package oci

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"belljar/internal/outward"
)

// gated is a registry with a token service, which keeps its blobs in storage at another port.
type gated struct {
	openRoot bool
	// fault may answer a request in its place.
	fault func(http.ResponseWriter, *http.Request) bool
	// epoch is the token that is valid now.
	epoch atomic.Int32
}

const sampleLayer = "0123456789"

// pull uses a Docker configuration in which HOST stands for the registry.
func (g *gated) pull(t *testing.T, docker string) error {
	config := `{"os":"linux","rootfs":{"diff_ids":["` + digest(nil) + `"]}}`
	content := map[string]string{
		digest([]byte(config)): config, digest([]byte(sampleLayer)): sampleLayer,
		"latest": fmt.Sprintf(`{"config":{"digest":%q},"layers":[{"digest":%q,"size":10}]}`, digest([]byte(config)), digest([]byte(sampleLayer))),
	}
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization")+r.Header.Get("Referer") != "" {
			t.Errorf("the storage got %v", r.Header)
		}
		fmt.Fprint(w, content[path.Base(r.URL.Path)])
	}))
	defer storage.Close()
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		switch {
		case g.fault != nil && g.fault(w, r):
		case r.URL.Path == "/token" && r.FormValue("scope") == "repository:app:pull" && (password == "made-up" || r.PostFormValue("refresh_token") == "made-up"):
			fmt.Fprintf(w, `{"access_token":"%d"}`, g.epoch.Load())
		case r.URL.Path == "/token" && r.Method == http.MethodPost:
			http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
		case r.URL.Path == "/v2/" && g.openRoot:
		case r.Header.Get("Authorization") != fmt.Sprint("Bearer ", g.epoch.Load()):
			w.Header().Set("WWW-Authenticate", `Bearer realm="http://`+r.Host+`/token",service="test"`)
			w.WriteHeader(http.StatusUnauthorized)
		case strings.Contains(r.URL.Path, "/blobs/"):
			http.Redirect(w, r, storage.URL+r.URL.Path, http.StatusTemporaryRedirect)
		default:
			fmt.Fprint(w, content["latest"])
		}
	}))
	defer registry.Close()
	host, home := registry.Listener.Addr().String(), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("DOCKER_CONFIG", home)
	t.Setenv("PATH", home)
	must(0, os.WriteFile(filepath.Join(home, "config.json"), []byte(strings.ReplaceAll(docker, "HOST", host)), 0o600))
	must(0, os.WriteFile(filepath.Join(home, "docker-credential-test"), []byte("#!/bin/sh\necho '{\"Username\":\"<token>\",\"Secret\":\"made-up\"}'\n"), 0o700))
	remote, err := Find(t.Context(), host+"/app", nil)
	if err != nil {
		return err
	}
	g.epoch.Add(1)
	if err = remote.Download(t.Context(), t.TempDir()); err == nil && string(must(os.ReadFile(remote.Layers[0].File))) != sampleLayer {
		t.Error("the layer differs")
	}
	return err
}

const identity = `{"auths":{"HOST":{"identitytoken":"made-up"}}}`

func TestATokenIsGotAndRenewed(t *testing.T) {
	password := `{"auths":{"HOST":{"auth":"` + base64.StdEncoding.EncodeToString([]byte("me:made-up")) + `"}}}`
	for _, docker := range []string{password, identity, `{"credHelpers":{"HOST":"test"}}`} {
		for _, openRoot := range []bool{false, true} {
			if err := (&gated{openRoot: openRoot}).pull(t, docker); err != nil {
				t.Errorf("%s, with an open root %t: %v", docker, openRoot, err)
			}
		}
	}
}

func TestAManifestThatIsCutOffIsFetchedAgain(t *testing.T) {
	var cut atomic.Bool
	g := gated{fault: func(w http.ResponseWriter, r *http.Request) bool {
		first := path.Base(r.URL.Path) == "latest" && !cut.Swap(true)
		if first {
			w.Header().Set("Content-Length", "100")
			fmt.Fprint(w, "{")
		}
		return first
	}}
	if err := g.pull(t, identity); err != nil || !cut.Load() {
		t.Error(err, cut.Load())
	}
}

func TestLastingRefusalsSayWhy(t *testing.T) {
	for _, c := range []struct {
		at         string
		status     int
		body, want string
	}{
		{"token", 400, `{"error":"invalid_grant: made-up"}`, "docker login"},
		{"token", 200, `{"refresh_token":"made-up"}`, "gave no token"},
		{"latest", 412, `{"errors":[{"code":"DENIED","message":"it is not\nsigned"}]}`, "412 (it is not"},
		{"latest", 403, "<html>", "refused access; check"},
		{digest([]byte(sampleLayer)), 404, "", "foreign layer"},
	} {
		g := gated{fault: func(w http.ResponseWriter, r *http.Request) bool {
			if path.Base(r.URL.Path) != c.at {
				return false
			}
			http.Error(w, c.body, c.status)
			return true
		}}
		err := g.pull(t, identity)
		if got := fmt.Sprint(err); !strings.Contains(got, c.want) || strings.Contains(got, "made-up") || strings.Contains(got, "\n") || errors.Is(err, outward.ErrDown) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
