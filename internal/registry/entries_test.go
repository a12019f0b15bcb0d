package registry

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

// endless gives start, and then unit for ever.
func endless(start, unit string) io.Reader {
	return io.MultiReader(strings.NewReader(start), &repeater{unit: strings.Repeat(unit, 1+4096/len(unit))})
}

type repeater struct {
	unit string
	at   int
}

func (r *repeater) Read(p []byte) (int, error) {
	n := copy(p, r.unit[r.at:])
	r.at = (r.at + n) % len(r.unit)
	return n, nil
}

func TestEndlessRepliesAreRefused(t *testing.T) {
	base, long := must(url.Parse("http://a.test/")), strings.Repeat("x", 500_000)
	npm := func(r io.Reader) error { _, err := parsePackument(r, "a", base); return err }
	page := func(r io.Reader) error { _, err := parseSimpleJSON(r, "a", base); return err }
	html := func(r io.Reader) error { _, err := parseSimpleHTML(r, "a", base); return err }
	for _, test := range []struct {
		parse       func(io.Reader) error
		start, unit string
		want        excess
	}{
		{npm, `{"readme":"`, "x", errLongEntry},
		{npm, `{"`, "x", errLongEntry},
		{npm, `{"a":`, "1", errLongEntry},
		{npm, `{"name":"a"}`, " ", errLongEntry},
		{npm, `{"versions":{"1.0.0":{"dependencies":[`, "0,", errLongEntry},
		{npm, `{"versions":{`, `"1.0.0":{},`, errCrowded},
		{npm, `{`, `"versions":{"1.0.0":{"bin":"` + long + `"}},`, errCrowded},
		{npm, `{"time":{`, `"a":0,`, errCrowded},
		{page, `{"files":[{"url":"`, "x", errLongEntry},
		{page, `{"meta":[`, `"` + long + `",`, errLongEntry},
		{page, `{"files":[`, "{},", errCrowded},
		{html, `<a href="`, "x", errLongTag},
		{html, "", "x", errLongTag},
		{html, "", `<a href="a-1.zip">`, errCrowded},
		{html, `<base href="/` + long + `/">`, `<a href="../b">`, errCrowded},
	} {
		if err := test.parse(endless(test.start, test.unit)); !errors.Is(err, test.want) {
			t.Errorf("%.40s and then %.20s gave %v", test.start, test.unit, err)
		}
	}
}

func TestALongListOfLargeEntriesIsRead(t *testing.T) {
	var doc strings.Builder
	doc.WriteString(`{"readme":"` + strings.Repeat("x", maxEntry-100) + `","versions":{"0.0.0":null`)
	for i := range 20_000 {
		fmt.Fprintf(&doc, `,"1.0.%d":{"description":"%s"}`, i, strings.Repeat("x", 500))
	}
	equal(t, "versions", len(must(parsePackument(strings.NewReader(doc.String()+"}}"), "a", &url.URL{})).Versions), 20_000)
}

func TestAnOversizeReadmeLeavesTheAbbreviatedDocument(t *testing.T) {
	f := newFake(t)
	f.handle("/a", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Accept") == full {
			io.Copy(w, endless(`{"readme":"`, "x"))
		} else {
			io.WriteString(w, `{"versions":{"1.0.0":{}}}`)
		}
	})
	c := f.client(t)
	_, err := c.packument(t.Context(), "a", full)
	errorSays(t, err, "larger than the limit of 8 MiB")
	equal(t, "versions", len(must(c.fullestPackument(t.Context(), "a")).Versions), 1)
}
