package feed

import (
	_ "embed"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"belljar/internal/outward"
	"belljar/internal/vetapi"
)

//go:embed testdata/page.json
var registryPage string

func TestARegistryThatMisbehaves(t *testing.T) {
	t.Parallel()
	inner := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	defer inner.Close()
	for words, handler := range map[string]http.HandlerFunc{
		"never end":        func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, registryPage) },
		"more than 16 MiB": func(w http.ResponseWriter, _ *http.Request) { w.Write(make([]byte, maxRegistryPageBytes+1)) },
		"is not a list": func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, `{"servers":[`+strings.Repeat("{},", 1<<20)+"{}]}")
		},
		"not a list": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") },
		"is refused": http.RedirectHandler(inner.URL, http.StatusFound).ServeHTTP,
	} {
		server := httptest.NewServer(handler)
		err := ReadRegistry(t.Context(), server.URL+"?key=sesame", outward.Guard{}, func([]vetapi.Listing) error { return nil })
		if server.Close(); err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("want %q, got %v", words, err)
		}
	}
}

func TestParseList(t *testing.T) {
	for list, want := range map[string]string{
		"": "[] []",
		"\ufeffnpm:a\r\n\r\n# more\r\n pypi:B  # why\rnpm:a@2\n":        "[{npm:a  2} {pypi:b  1}] []",
		"target,count\n\"npm:a\",\"1,200\"\nnpm:b\t7\nnpm:c\nnpm:b;9\n": "[{npm:a  1200} {npm:b  9} {npm:c  0}] [1]",
		"/etc\nnpm:a -1\nhttps://mcp.test/?key=1\nnpm:b many\nnpm:c 0":  "[{npm:c  0}] [1 2 3 4]",
		"https://git.test/a.git#subdirectory=b":                         "[{https://git.test/a.git#subdirectory=b  1}] []",
		"\xff\xfen\x00p\x00m\x00:\x00a\x00":                             "[{npm:a  1}] []",
	} {
		if got := fmt.Sprint(ParseList([]byte(list))); got != want {
			t.Errorf("%q: %s", list, got)
		}
	}
}

func TestCountsAsSpreadsheetsWriteThem(t *testing.T) {
	for _, count := range []string{
		" 1,200", ";1.200", "\t1\u202f200", " 1_200", ";1'200", ",1200.0", ";1200,00", ",1.2E+03", ",１２００",
		",1200,34", ",1200,345", "\t1200\t345", `,"1,200",345`, ";1200;a note",
	} {
		if got := fmt.Sprint(ParseList([]byte("npm:a" + count))); got != "[{npm:a  1200}] []" {
			t.Errorf("%q: %s", count, got)
		}
	}
	for _, count := range []string{",120,345", " 12 34", " 1.5", " 12k", " 9e99"} {
		if got := fmt.Sprint(ParseList([]byte("npm:a" + count))); got != "[] [1]" {
			t.Errorf("%q is not left out: %s", count, got)
		}
	}
}

func TestListsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var lines, servers []string
		var want []vetapi.Listing
		for i, uses := range rapid.SliceOfN(rapid.Int64Min(0), 1, 20).Draw(t, "uses") {
			want = append(want, vetapi.Listing{Target: fmt.Sprint("npm:t", i), Uses: uses})
			lines = append(lines, fmt.Sprintf(rapid.SampledFrom([]string{"%s %d", "%s,%d\r", "\t%s\t%d # a\n"}).Draw(t, "form"), want[i].Target, uses))
			servers = append(servers, fmt.Sprintf(`{"server":{"packages":[{"registryType":"npm","identifier":"t%d"}]}}`, i),
				rapid.SampledFrom([]string{"null", "1", "{}", `{"server":[]}`}).Draw(t, "junk"))
		}
		if got, skipped := ParseList([]byte(strings.Join(lines, "\n"))); !slices.Equal(got, want) || skipped != nil {
			t.Fatalf("the list gave %v, skipping %v", got, skipped)
		}
		got, _, err := parseRegistryPage([]byte(`{"servers":[` + strings.Join(servers, ",") + "]}"))
		if !slices.EqualFunc(got, want, func(a, b vetapi.Listing) bool { return a.Target == b.Target }) {
			t.Fatalf("the page gave %v, %v", got, err)
		}
	})
}

// One listing that List refused would cost all the others.
func FuzzFeeds(f *testing.F) {
	f.Add([]byte(registryPage))
	f.Add([]byte("npm:a 1\ngithub:a/b # c\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		lines, _ := ParseList(data)
		servers, _, _ := parseRegistryPage(data)
		for _, listing := range append(lines, servers...) {
			if target, ok := listable(listing.Target); !ok || target != listing.Target || listing.Uses < 0 {
				t.Errorf("%+v cannot be listed", listing)
			}
		}
	})
}
