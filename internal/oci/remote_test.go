package oci

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestAPathIsNoReference(t *testing.T) {
	for _, reference := range []string{"./app", "../app", "/srv/app", "~/app", "app.tar", "out/app.tar.gz", "Upper", "me:secret@registry.test/app"} {
		if _, err := parseReference(reference); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", reference, err)
		}
	}
}

func TestAPinnedManifestIsChecked(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("{}")) }))
	defer server.Close()
	_, err := Find(context.Background(), strings.TrimPrefix(server.URL, "http://")+"/app@"+digest(nil), nil)
	if _, ok := errors.AsType[*Mismatch](err); !ok {
		t.Errorf("got %v", err)
	}
}

// These requests are never sent.
func TestRedirects(t *testing.T) {
	via := []*http.Request{httptest.NewRequest(http.MethodGet, "https://registry.test/", nil)}
	for address, followed := range map[string]bool{"https://files.test/a": true, "http://10.211.0.253/a": false, "http://localhost/a": false, "http://files.test/a": false} {
		if err := checkRedirect(httptest.NewRequest(http.MethodGet, address, nil), via); (err == nil) != followed {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestAPullOutlastsFaults(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	config, layer := `{"os":"linux","architecture":"`+runtime.GOARCH+`","rootfs":{"diff_ids":["`+digest(nil)+`"]}}`, strings.Repeat("0123456789", 1000)
	manifest := fmt.Sprintf(`{"schemaVersion":2,"config":{"mediaType":"application/vnd.oci.image.config.v1+json","digest":%q,"size":%d},`+
		`"layers":[{"mediaType":"application/vnd.oci.image.layer.v1.tar","digest":%q,"size":%d}]}`, digest([]byte(config)), len(config), digest([]byte(layer)), len(layer))
	for _, ranges := range []bool{true, false} {
		var manifests, layers atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch id := path.Base(r.URL.Path); {
			case id == "latest" && manifests.Add(1) == 1:
				w.WriteHeader(http.StatusTooManyRequests)
			case id != digest([]byte(layer)):
				fmt.Fprint(w, map[string]string{"latest": manifest, digest([]byte(config)): config}[id])
			case layers.Add(1) == 1:
				w.Header().Set("Content-Length", "10000")
				fmt.Fprint(w, layer[:1234])
			case ranges:
				http.ServeContent(w, r, "", time.Time{}, strings.NewReader(layer))
			default:
				fmt.Fprint(w, layer)
			}
		}))
		t.Cleanup(server.Close)
		remote, err := Find(t.Context(), strings.TrimPrefix(server.URL, "http://")+"/app", nil)
		if err == nil {
			err = remote.Download(t.Context(), t.TempDir())
		}
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := os.ReadFile(remote.Layers[0].File); string(got) != layer {
			t.Errorf("with ranges %v, the layer differs", ranges)
		}
	}
}
