package remote

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"belljar/internal/outward"
)

func openMock(t *testing.T, handler http.HandlerFunc) (*Server, error) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	u, _ := url.Parse(server.URL)
	return Open(t.Context(), &Address{url: u}, nil)
}

func TestAShortLimitAndALostSessionAreOutlasted(t *testing.T) {
	var greetings atomic.Int32
	s, err := openMock(t, func(w http.ResponseWriter, r *http.Request) {
		var call struct {
			ID     int
			Method string
		}
		_ = json.NewDecoder(r.Body).Decode(&call)
		switch {
		case call.Method == "initialize" && greetings.Add(1) == 1:
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusTooManyRequests)
		case r.Header.Get("Mcp-Session-Id") == "2", r.Header.Get("Mcp-Session-Id") == "3" && call.Method == "tools/call":
			w.WriteHeader(http.StatusNotFound)
		case call.ID == 0:
			w.WriteHeader(http.StatusAccepted)
		default:
			w.Header().Set("Mcp-Session-Id", fmt.Sprint(greetings.Load()))
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%d,"result":{"capabilities":{"tools":{}},"tools":[{"name":"a"}]}}`, call.ID)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close(t.Context())
	if len(s.Tools) != 1 || greetings.Load() != 3 {
		t.Fatalf("got %v after %d greetings", s.Tools, greetings.Load())
	}
	if call := s.call(t.Context(), s.Tools[0], nil); !call.OK || greetings.Load() != 4 {
		t.Errorf("got %+v after %d greetings", call, greetings.Load())
	}
}

func TestABusyServerIsDownAndLeftAlone(t *testing.T) {
	for _, status := range []int{http.StatusTooManyRequests, http.StatusServiceUnavailable} {
		var requests atomic.Int32
		_, err := openMock(t, func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			w.Header().Set("Retry-After", "3600")
			w.WriteHeader(status)
		})
		if !errors.Is(err, outward.ErrDown) || !strings.Contains(err.Error(), "Try again later") || requests.Load() != 1 {
			t.Errorf("got %v after %d requests", err, requests.Load())
		}
	}
}
