package egress

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

func TestEverySpellingIsScrubbed(t *testing.T) {
	const value = `p/ss+w"rd<é> 0123456789?~`
	fs := formsOf(withKey(Policy{}, value).Credentials)
	for _, spelled := range []string{value, url.QueryEscape(value), strings.ToLower(url.QueryEscape(value)), string(must(json.Marshal(value))), `p\/ss+w\"rd<é> 0123456789?~`} {
		same(t, spelled, strings.Trim(string(fs.scrub([]byte(spelled), false)), `"`), standIn)
	}
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		for _, before := range []string{"", "a", "ab", "abc"} {
			clean := must(encoding.DecodeString(string(fs.scrub([]byte(encoding.EncodeToString([]byte(before+value+" after"))), false))))
			same(t, string(clean), bytes.Contains(clean, []byte("0123")) || !bytes.HasSuffix(clean, []byte("after")), false)
		}
	}
}

func TestPiecesAreScrubbedAsTheWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var fs forms
		for _, real := range rapid.SliceOfN(rapid.StringMatching(`[ab]{1,5}`), 1, 3).Draw(t, "secrets") {
			fs = fs.with(real, "#")
		}
		pieces, keepLength := rapid.SliceOf(rapid.StringMatching(`[abc]{0,7}`)).Draw(t, "pieces"), rapid.Bool().Draw(t, "keepLength")
		var readers []io.Reader
		for _, piece := range pieces {
			readers = append(readers, strings.NewReader(piece))
		}
		var stream io.Reader = &scrubber{from: io.MultiReader(readers...), secrets: func() forms { return fs }, keepLength: keepLength}
		if rapid.Bool().Draw(t, "slowly") {
			stream = iotest.OneByteReader(stream)
		}
		text := strings.Join(pieces, "")
		got, want := must(io.ReadAll(stream)), fs.scrub([]byte(text), keepLength)
		for _, f := range fs {
			if !bytes.Equal(got, want) || bytes.Contains(got, f.real) || keepLength && len(got) != len(text) {
				t.Fatalf("got %q in pieces, and %q whole", got, want)
			}
		}
	})
}

func TestTheSieveMissesNoOffset(t *testing.T) {
	const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	for length := minSifted - 1; length <= len(alphabet); length++ {
		fs := forms{}.with(alphabet[:length], "#").sifted()
		for offset := range 3 * maxStride {
			before := strings.Repeat(".", offset)
			same(t, "the text", string(fs.scrub([]byte(before+alphabet[:length]), false)), before+"#")
		}
	}
}

// checkWire feeds the same bytes to each of our parsers of what a guest or a server sends.
func checkWire(t rapid.TB, data []byte) {
	var whole, piecemeal requestLine
	found := false
	for i := range data {
		found = piecemeal.feed(data[i:i+1]) || found
	}
	if whole.feed(data) != found {
		t.Fatalf("%q is a request in pieces: %v", data, found)
	}
	if s := parseSpan(string(data), 10); s != nil && parseSpan(s.widened(), 0) == nil && s.last < 1<<61 {
		t.Fatalf("%q is widened to %q", data, s.widened())
	}
	var once, twice bytes.Buffer
	none := func() forms { return nil }
	_ = scrubFrames(&once, bytes.NewReader(data), none)
	if err := scrubFrames(&twice, bytes.NewReader(once.Bytes()), none); err != nil || !bytes.Equal(once.Bytes(), twice.Bytes()) {
		t.Fatalf("the frames that we write do not read back: %v", err)
	}
}

func TestAnyBytesOnTheWire(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := []string{"GET", " ", "\r\n", "/", "HTTP/", "bytes=", "1", "-", "\x81\x01a", "\x01\x00", "\x89\x80abcd", "\x82\x7e\x00\x01", "\x82\x7f\xff"}
		checkWire(t, []byte(strings.Join(rapid.SliceOf(rapid.SampledFrom(words)).Draw(t, "words"), "")))
	})
}

func FuzzWire(f *testing.F) {
	for _, seed := range []string{"GET / HTTP/1.1\r\n", "bytes=1-2", "\x81\x02hi"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) { checkWire(t, data) })
}
