package retry

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"
)

const noon = "Thu, 01 Jan 2026 12:00:00 GMT"

func header(pairs ...string) http.Header {
	h := http.Header{"Date": {noon}}
	for i := 0; i < len(pairs); i += 2 {
		h.Set(pairs[i], pairs[i+1])
	}
	return h
}

func TestEverySpellingOfAPauseIsRead(t *testing.T) {
	now, _ := http.ParseTime(noon)
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		n := random.IntN(5000)
		want := time.Duration(n) * time.Second
		for _, h := range []http.Header{
			header("Retry-After", fmt.Sprint(n)),
			header("Retry-After", now.Add(want).Format(http.TimeFormat)),
			header("X-RateLimit-Remaining", "0", "X-RateLimit-Reset", fmt.Sprint(now.Add(want).Unix())),
			header("RateLimit", fmt.Sprintf(`"pages";r=7;t=1, "api";r=0;t=%d`, n)),
		} {
			if got, ok := After(h); !ok || got != want {
				t.Fatalf("%v gives %v, %v", h, got, ok)
			}
		}
	}
	for _, h := range []http.Header{nil, header("Retry-After", "-1"), header("RateLimit", `"api";r=1;t=9`), header("X-RateLimit-Remaining", "9", "X-RateLimit-Reset", "1")} {
		if got, ok := After(h); ok || got != 0 {
			t.Errorf("%v gives %v", h, got)
		}
	}
}

func FuzzAfter(f *testing.F) {
	f.Add("99999999999999999999", "1", `"api";r=0;t=3`)
	f.Fuzz(func(t *testing.T, after, reset, limit string) {
		if got, _ := After(header("Retry-After", after, "X-RateLimit-Remaining", "0", "X-RateLimit-Reset", reset, "RateLimit", limit)); got < 0 || got > 24*time.Hour {
			t.Fatal(got)
		}
	})
}

func TestAPauseIsKeptInFullOrNotBegun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tries, start := Default(), time.Now()
		if !tries.Again(t.Context(), 40*time.Second) || time.Since(start) < 40*time.Second {
			t.Error("it did not wait")
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		fresh, start := Default(), time.Now()
		if tries.Again(t.Context(), 40*time.Second) || fresh.Again(ctx, 2*time.Second) || time.Since(start) != 0 {
			t.Error("it waited past its patience or its deadline")
		}
	})
}

func TestWhatIsRepeated(t *testing.T) {
	const cut = 0
	for _, test := range []struct {
		method, pause    string
		status, requests int
	}{
		{"GET", "", 503, 3}, {"GET", "", 429, 3}, {"GET", "", cut, 3}, {"GET", "", 404, 1}, {"GET", "3600", 429, 1},
		{"POST", "", 429, 3}, {"POST", "", 502, 1}, {"POST", "", cut, 1},
	} {
		var requests atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			if body, _ := io.ReadAll(r.Body); string(body) != "same" {
				t.Errorf("the body is %q", body)
			}
			if test.status == cut {
				panic(http.ErrAbortHandler)
			}
			w.Header().Set("Retry-After", test.pause)
			w.WriteHeader(test.status)
		}))
		request, _ := http.NewRequestWithContext(t.Context(), test.method, server.URL, strings.NewReader("same"))
		status := cut
		if response, err := (Policy{Attempts: 3, Patience: time.Minute}).Transport(server.Client().Transport).RoundTrip(request); err == nil {
			status = response.StatusCode
			response.Body.Close()
		}
		if server.Close(); status != test.status || int(requests.Load()) != test.requests {
			t.Errorf("%v: got %d after %d requests", test, status, requests.Load())
		}
	}
}

func TestADownloadIsResumedSoOften(t *testing.T) {
	for attempts, want := range map[int]string{2: "abcd", 3: "abcdef"} {
		body, _ := Policy{Attempts: attempts}.Resume(t.Context(), func(offset int64) (io.ReadCloser, error) {
			end := map[bool]error{true: io.EOF, false: io.ErrUnexpectedEOF}[offset == 4]
			return io.NopCloser(io.MultiReader(strings.NewReader("abcdef"[offset:offset+2]), iotest.ErrReader(end))), nil
		})
		if got, err := io.ReadAll(body); string(got) != want || errors.Is(err, io.ErrUnexpectedEOF) != (attempts == 2) {
			t.Errorf("with %d attempts: %q, %v", attempts, got, err)
		}
	}
}

func TestADownloadThatMakesHeadwayIsAlwaysResumed(t *testing.T) {
	const cuts = 5
	body, _ := Policy{Attempts: 2}.Resume(t.Context(), func(offset int64) (io.ReadCloser, error) {
		end := map[bool]error{true: io.EOF, false: io.ErrUnexpectedEOF}[offset == cuts*headway]
		return io.NopCloser(io.MultiReader(strings.NewReader(strings.Repeat("x", headway)), iotest.ErrReader(end))), nil
	})
	if n, err := io.Copy(io.Discard, body); n != (cuts+1)*headway || err != nil {
		t.Errorf("got %d bytes, %v", n, err)
	}
}

func TestSkipTo(t *testing.T) {
	for span, want := range map[string]string{"": "def", "bytes 3-8/9": "abcdef", "bytes 2-7/8": "bcdef", "bytes 4-9/10": "", "nonsense": ""} {
		response := &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Range": {span}}, Body: io.NopCloser(strings.NewReader("abcdef"))}
		if span != "" {
			response.StatusCode = http.StatusPartialContent
		}
		err := SkipTo(response, 3)
		if got, _ := io.ReadAll(response.Body); (err != nil) != (want == "") || err == nil && string(got) != want {
			t.Errorf("%q: got %q, %v", span, got, err)
		}
	}
}
