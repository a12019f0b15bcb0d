package modelhub

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"belljar/internal/outward"
)

func hub(t *testing.T, handler http.HandlerFunc) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	home := t.TempDir()
	for name, value := range map[string]string{"HF_ENDPOINT": server.URL, "HF_HOME": home, "HF_TOKEN": "", "HF_TOKEN_PATH": "", "HF_HUB_DISABLE_IMPLICIT_TOKEN": ""} {
		t.Setenv(name, value)
	}
	if err := os.WriteFile(filepath.Join(home, "token"), []byte("made-up\n"), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestAGatedModelIsReadPastARateLimit(t *testing.T) {
	files := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the token followed a redirect")
		}
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader("weights"))
	}))
	defer files.Close()
	var requests atomic.Int32
	hub(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer made-up":
			w.WriteHeader(http.StatusUnauthorized)
		case requests.Add(1) == 1:
			w.Header().Set("RateLimit", `"api";r=0;t=0`)
			w.WriteHeader(http.StatusTooManyRequests)
		case strings.HasPrefix(r.URL.Path, "/api/"):
			fmt.Fprintf(w, `{"sha":"%040d"}`, 1)
		default:
			http.Redirect(w, r, files.URL, http.StatusFound)
		}
	})
	m, err := Open(t.Context(), "a/b", "", nil)
	if err != nil {
		t.Fatal(err)
	}
	got := make([]byte, 10)
	if n, err := m.ReaderAt(t.Context(), "w", 1<<20).ReadAt(got, 2); string(got[:n]) != "ights" || !errors.Is(err, io.EOF) {
		t.Errorf("got %q, %v", got[:n], err)
	}
	if _, err := Open(t.Context(), "a/b", "", &outward.Guard{}); err == nil {
		t.Error("the token was used under a guard")
	}
	t.Setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
	if _, err := Open(t.Context(), "a/b", "", nil); err == nil {
		t.Error("the stored token was used against the user's wish")
	}
}

func TestALongRateLimitIsNotTriedEarly(t *testing.T) {
	var requests atomic.Int32
	hub(t, func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.Header().Set("RateLimit", `"api";r=0;t=290`)
		w.WriteHeader(http.StatusTooManyRequests)
	})
	if _, err := Open(t.Context(), "a/b", "", nil); !errors.Is(err, outward.ErrDown) || !strings.Contains(err.Error(), "rate limit") || requests.Load() != 1 {
		t.Errorf("got %v after %d requests", err, requests.Load())
	}
}

func TestAnswersThatAreCutOff(t *testing.T) {
	const weights = "0123456789abcdefghij"
	for _, ranges := range []bool{true, false} {
		offset := map[bool]int64{true: 5}[ranges]
		var requests atomic.Int32
		hub(t, func(w http.ResponseWriter, r *http.Request) {
			body := weights
			if strings.HasPrefix(r.URL.Path, "/api/") {
				body = fmt.Sprintf(`{"sha":"%040d"}`, 1)
			}
			if requests.Add(1)%2 == 1 || strings.HasSuffix(r.URL.Path, "/cursed") {
				w = cutting{w}
			}
			if !ranges {
				r.Header.Del("Range")
			}
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(body))
		})
		m, err := Open(t.Context(), "a/b", "", nil)
		if err != nil {
			t.Fatal(err)
		}
		read := func(file string) ([]byte, error) {
			part, err := m.Read(t.Context(), file, offset, 15)
			if err != nil {
				t.Fatal(err)
			}
			defer part.Close()
			return io.ReadAll(part)
		}
		if got, err := read("w"); string(got) != weights[offset:offset+15] || err != nil {
			t.Errorf("with ranges %t: %q, %v", ranges, got, err)
		}
		if !ranges {
			if _, err := read("cursed"); !errors.Is(err, outward.ErrDown) {
				t.Errorf("a file that is always cut off gives %v", err)
			}
		}
	}
}

// cutting sends three bytes of a body.
type cutting struct{ http.ResponseWriter }

func (c cutting) Write(p []byte) (int, error) {
	n, _ := c.ResponseWriter.Write(p[:3])
	return n, io.ErrShortWrite
}
