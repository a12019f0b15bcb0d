package osv

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"belljar/report"
)

var (
	database = map[string]string{
		"npm/GHSA-1.json":   strings.Replace(entryFor("GHSA-1", NPM, "@s/a", "introduced 0 fixed 1.2.0", `"summary": "Slow\n pattern"`), "s/a", `s\/a`, 1),
		"npm/GHSA-2.json":   entryFor("GHSA-2", NPM, "@s/a", "introduced 0", `"withdrawn": "2024-01-01T00:00:00Z"`),
		"npm/GHSA-3.json":   entryFor("GHSA-3", NPM, "@s/a", "introduced 2.0.0"),
		"npm/MAL-1.json":    entryFor("MAL-1", NPM, "bad", "introduced 0"),
		"PyPI/GHSA-4.json":  entryFor("GHSA-4", PyPI, "B_c", "introduced 0", `"aliases": ["CVE-1"]`, `"database_specific": {"severity": "HIGH"}`),
		"PyPI/PYSEC-1.json": entryFor("PYSEC-1", PyPI, "b-c", "introduced 0 fixed 3", `"aliases": ["CVE-1"]`, `"details": "At length."`),
		"PyPI/PYSEC-2.json": entryFor("PYSEC-2", PyPI, "bad", "introduced 0"),
	}
	installed = []Package{{NPM, "@s/a", "1.0.0"}, {PyPI, "b.C", "1"}, {NPM, "bad", "1.0.0"}, {NPM, "bad", "1.0.0"}, {NPM, "fine", "1.0.0"}, {PyPI, "bad", ""}}
	applying  = []Advisory{
		{Package: Package{NPM, "bad", "1.0.0"}, ID: "MAL-1", Severity: report.Critical},
		{Package{PyPI, "b-c", "1"}, "GHSA-4", []string{"CVE-1", "PYSEC-1"}, "At length.", "3", report.High},
		{Package{NPM, "@s/a", "1.0.0"}, "GHSA-1", nil, "Slow pattern", "1.2.0", report.Medium},
	}
)

func answersInFull(t *testing.T, c *Client, packages []Package) {
	t.Helper()
	got, err := c.Query(t.Context(), packages)
	if diff := cmp.Diff(applying, got); diff != "" || err != nil {
		t.Errorf("error %v, and (-want +got):\n%s", err, diff)
	}
}

// mockAPI serves database, with one advisory to a page.
func mockAPI() http.Handler {
	mux := http.NewServeMux()
	records := map[string]*record{}
	for _, text := range database {
		r := must(parseRecord([]byte(text)))
		records[r.ID] = r
		mux.HandleFunc("GET /v1/vulns/"+r.ID, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) })
	}
	mux.HandleFunc("POST /v1/querybatch", func(w http.ResponseWriter, req *http.Request) {
		var batch struct{ Queries []query }
		if json.NewDecoder(req.Body).Decode(&batch) != nil || len(batch.Queries) > 1000 {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		results := make([]map[string]any, len(batch.Queries))
		for i, q := range batch.Queries {
			ids := slices.DeleteFunc(slices.Sorted(maps.Keys(records)), func(id string) bool {
				applies, _ := records[id].check(Package{q.Package.Ecosystem, q.Package.Name, q.Version})
				return !applies
			})
			page, _ := strconv.Atoi(q.PageToken)
			if results[i] = map[string]any{}; page < len(ids) {
				results[i] = map[string]any{"vulns": []any{map[string]string{"id": ids[page]}}, "next_page_token": strconv.Itoa(page + 1)}
			}
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"results": results})
	})
	return mux
}

func serve(t *testing.T, handler http.HandlerFunc) api {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	a := newAPI(strings.Replace(server.URL, "//", "//me:s3cret@", 1))
	a.backoff, a.connect = 0, time.Minute
	return a
}

func TestAPI(t *testing.T) {
	many := slices.Clone(installed)
	for i := range 2500 {
		many = append(many, Package{NPM, fmt.Sprint("b", i), "1.0.0"})
	}
	answersInFull(t, New(serve(t, mockAPI().ServeHTTP).base+"/v1/"), many)
}

func TestAPIIsAskedAgainAfterAFault(t *testing.T) {
	var requests atomic.Int32
	mock := mockAPI()
	a := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) < attempts {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		mock.ServeHTTP(w, r)
	})
	answersInFull(t, &Client{lookup: a.lookup}, installed)
}

func TestABadAnswerIsNotACleanOne(t *testing.T) {
	for reply, want := range map[string]string{
		`<html>`:          "did not answer as OSV does",
		`{"results": []}`: "did not answer as OSV does",
		`{"results": [{"vulns": [{"id": "A"}]}]}`: "status 404",
		`{"results": [{"next_page_token": "x"}]}`: "more advisories",
	} {
		a := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet {
				w.WriteHeader(http.StatusNotFound)
			}
			_, _ = io.WriteString(w, reply)
		})
		_, err := (&Client{lookup: a.lookup}).Query(t.Context(), installed[:1])
		errorSays(t, err, want)
	}
}

func TestASilentAPIIsGivenUp(t *testing.T) {
	listener := must(net.Listen("tcp", "127.0.0.1:0")) // Nothing accepts.
	defer listener.Close()
	a := newAPI("https://" + listener.Addr().String())
	a.connect = time.Millisecond
	_, err := (&Client{lookup: a.lookup}).Query(t.Context(), installed)
	errorSays(t, err, "could not be reached")

	a = newAPI("http://" + listener.Addr().String())
	a.total = time.Millisecond
	_, err = (&Client{lookup: a.lookup}).Query(t.Context(), installed)
	errorSays(t, err, "did not answer in time")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err = (&Client{lookup: a.lookup}).Query(ctx, installed); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func zipped(files map[string]string, prefix string) string {
	var data bytes.Buffer
	w := zip.NewWriter(&data)
	for name, text := range files {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			must(io.WriteString(must(w.Create(rest)), text))
		}
	}
	must(0, w.Close())
	return data.String()
}

func folderOf(t testing.TB, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		must(0, os.MkdirAll(filepath.Join(dir, path.Dir(name)), 0o700))
		must(0, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func TestExports(t *testing.T) {
	zips := folderOf(t, map[string]string{
		"db/npm/all.zip": zipped(database, "npm/"), "db/PyPI/all.zip": zipped(database, "PyPI/"), "db/Debian/all.zip": "never opened",
		"db/index.json": "[]", "all.zip": zipped(database, ""),
	})
	for _, source := range []string{folderOf(t, database), filepath.Join(zips, "db"), filepath.Join(zips, "all.zip"), zips} {
		answersInFull(t, New(source), installed)
	}
}

func TestAnIndexIsUsedOnlyWhileItIsSound(t *testing.T) {
	data := zipped(database, "")
	file := filepath.Join(folderOf(t, map[string]string{"all.zip": data}), "all.zip")
	c := New(file)
	c.CacheDir = t.TempDir()
	answersInFull(t, c, installed)

	indexes := must(filepath.Glob(filepath.Join(c.CacheDir, "osv", "*")))
	must(0, os.Truncate(indexes[0], 100))
	answersInFull(t, c, installed)

	// With the zip's directory spoilt, only the index can find the records.
	before := must(os.Stat(file)).ModTime()
	must(0, os.WriteFile(file, []byte(data[:len(data)-22]+strings.Repeat("x", 22)), 0o600))
	must(0, os.Chtimes(file, before, before))
	answersInFull(t, c, installed)

	must(0, os.Chtimes(file, before, before.Add(time.Hour)))
	_, err := c.Query(t.Context(), installed)
	errorSays(t, err, "not a valid zip")
}

func TestAFaultyExportIsNotACleanOne(t *testing.T) {
	dir := folderOf(t, map[string]string{"npm.zip": zipped(database, "npm/"), "cut.zip": "PK", "cut/a.json": database["npm/MAL-1.json"][:80]})
	for name, want := range map[string]string{"npm.zip": "no records for PyPI", "cut.zip": "not a valid zip", "cut": "a.json: it is not an OSV record", "missing": "cannot be read"} {
		got, err := New(filepath.Join(dir, name)).Query(t.Context(), installed)
		if errorSays(t, err, want); strings.Contains(fmt.Sprint(err), dir) || (len(got) == 2) != (name == "npm.zip") {
			t.Errorf("%s gave %v and %v", name, got, err)
		}
	}
}

// BenchmarkExport reads a zip with about as many records, and bytes, as npm's.
func BenchmarkExport(b *testing.B) {
	files := map[string]string{}
	for i := range 200_000 {
		details := ""
		for j := range 12 {
			details += fmt.Sprintf("Any computer that has this package installed %x %x %x. ", uint64(i+j)*0x9e3779b97f4a7c15, uint64(i*j)*0xc2b2ae3d27d4eb4f, uint64(i-j)*0x165667b19e3779f9)
		}
		files[fmt.Sprint(i, ".json")] = entryFor(fmt.Sprint("MAL-", i), NPM, fmt.Sprint("p", i), "introduced 0", `"details": "`+details+`"`)
	}
	data := zipped(files, "")
	c := New(folderOf(b, map[string]string{"npm/all.zip": data}))
	query := func(b *testing.B) {
		if got := must(c.Query(b.Context(), []Package{{NPM, "p7", "1.0.0"}})); len(got) != 1 {
			b.Fatal(got)
		}
	}
	loop := func(b *testing.B) {
		for b.Loop() {
			query(b)
		}
	}
	b.Run("whole", loop)
	c.CacheDir = b.TempDir()
	query(b)
	b.Run("indexed", loop)
}

func TestAPIsPauseIsHeeded(t *testing.T) {
	var requests atomic.Int32
	a := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) == 1 {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	if _, err := a.lookup(t.Context(), installed); err == nil || !strings.Contains(err.Error(), "429") || requests.Load() != 2 {
		t.Errorf("got %v after %d requests", err, requests.Load())
	}
}

func TestLargeAnswersAreRefused(t *testing.T) {
	listing := func(n int) string {
		var ids []string
		for i := range n {
			ids = append(ids, fmt.Sprintf(`{"id":"A%d"}`, i))
		}
		return `{"results":[{"vulns":[` + strings.Join(ids, ",") + `]}]}`
	}
	for _, test := range []struct{ listing, record, want string }{
		{listing(maxRecords + 1), "", "more advisories"},
		{listing(1), `{"id":"A","details":"` + strings.Repeat("x", maxRecordBytes) + `"}`, "did not answer as OSV does"},
		// Each of these would pass alone.
		{listing(100), `{"id":"A","details":"` + strings.Repeat("{", 10_000) + `"}`, "more advisories"},
	} {
		a := serve(t, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(w, map[string]string{http.MethodPost: test.listing, http.MethodGet: test.record}[r.Method])
		})
		_, err := (&Client{lookup: a.lookup}).Query(t.Context(), installed[:1])
		errorSays(t, err, test.want)
	}
}
