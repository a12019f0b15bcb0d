package gitrepo

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

func TestAHostIsAskedAgainAfterARateLimit(t *testing.T) {
	commit := strings.Repeat("a", 40)
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) == 1 {
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		w.Header().Set("Content-Type", "application/x-"+service+"-advertisement")
		for _, line := range []string{"# service=" + service + "\n", commit + " HEAD\x00\n"} {
			fmt.Fprintf(w, "%04x%s0000", len(line)+4, line)
		}
	}))
	defer server.Close()
	if got, err := Head(t.Context(), filepath.Join(t.TempDir(), "r"), Options{Address: server.URL, Client: server.Client()}); got != commit {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestALargeAnswerIsRefused(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/x-git-upload-pack-advertisement")
		line := strings.Repeat("a", 40) + " refs/heads/a\n"
		for _, err := fmt.Fprint(w, "001e# service=git-upload-pack\n0000"); err == nil; {
			_, err = fmt.Fprintf(w, "%04x%s", len(line)+4, line)
		}
	}))
	defer server.Close()
	_, err := Fetch(t.Context(), filepath.Join(t.TempDir(), "r"), Options{Address: server.URL, Client: server.Client(), MaxBytes: 1 << 20})
	if !strings.Contains(fmt.Sprint(err), "larger than 1 MiB") {
		t.Errorf("got %v", err)
	}
}
