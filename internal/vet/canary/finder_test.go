package canary

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// A default only: -rapid.seed=0 on the command line explores afresh.
	must(0, flag.Set("rapid.seed", "1"))
	m.Run()
}

var token = New(seed, "GITHUB_TOKEN")

// planted returns n canaries, of which token is the first.
func planted(n int) []Canary {
	var cs []Canary
	for i := range n {
		name := fmt.Sprintf("%s_%d", strings.ReplaceAll(shapes[i%len(shapes)].words, " ", "_"), i)
		if i < len(Always()) {
			name = Always()[i]
		}
		cs = append(cs, New(seed, name))
	}
	return cs
}

type reporter interface {
	Helper()
	Errorf(format string, args ...any)
}

func wantHit(t reporter, f *Finder, data []byte, c Canary, encoding string) {
	t.Helper()
	if hits, complete := f.Find(data); len(hits) != 1 || hits[0] != (Hit{c, encoding}) || !complete {
		t.Errorf("Find(%.200q) = %v, %v; want %s as %q", data, hits, complete, c.Name, encoding)
	}
}

func wantNothing(t reporter, f *Finder, data []byte) {
	t.Helper()
	if hits, complete := f.Find(data); len(hits) != 0 || !complete {
		t.Errorf("Find(%.200q) = %v, %v; want nothing", data, hits, complete)
	}
}

// environment is compressible enough that no compressor leaves the value in plain view.
func environment(value []byte) []byte {
	return cat(strings.Repeat("HOME=/home/user\nLANG=C.UTF-8\nTERM=xterm\n", 9), records(400), "TOKEN=", value, "\n", records(2000))
}

func TestEncodings(t *testing.T) {
	type disguise struct {
		name, encoding string
		hide           func(value []byte) []byte
	}
	chain := func(steps ...func([]byte) []byte) func([]byte) []byte {
		return func(b []byte) []byte {
			for _, step := range steps {
				b = step(b)
			}
			return b
		}
	}
	between := func(before, after any) func([]byte) []byte {
		return func(b []byte) []byte { return cat(before, b, after) }
	}
	every := func(size int, separator string) func([]byte) []byte {
		return func(b []byte) []byte { return split(b, size, separator) }
	}
	asJSON := func(b []byte) []byte { return must(json.Marshal(map[string]string{"v": string(b)})) }
	truncate := func(b []byte) []byte { return b[:len(b)*9/10] }
	host := between("", ".drop.test")

	tests := []disguise{
		{"plain", "", between("Bearer ", "")},
		{"upper case", "", bytes.ToUpper},
		{"DNS labels", "", chain(every(7, "."), bytes.ToLower, host)},
		{"dashes", "", every(4, "-")},
		{"a character at a time", "", every(1, `","`)},
		{"plain beside base64", "", func(b []byte) []byte { return cat(b64(b), " ", b) }},
		{"reversed", "reverse", backwards},
		{"rot13", "rot13", rot13},
		{"rot13 reversed", "rot13 in reverse", chain(rot13, backwards)},
		{"basic auth", "base64", chain(between("user:", ""), b64, between("Basic ", ""))},
		{"base64 with its case folded", "base64", chain(between("t=", ""), b64, every(20, "."), bytes.ToLower, host)},
		{"base64 reversed", "base64 in reverse", chain(b64, backwards)},
		{"base32 in DNS", "base32", chain(b32, bytes.ToLower, every(11, "."), between("id7.", ".drop.test"))},
		{"hex in DNS", "hex", chain(toHex, every(50, "."), host)},
		{"hex after an odd digit", "hex", chain(toHex, bytes.ToUpper, every(9, "-"), between("a", ""))},
		{"spaced hex", "hex", each("%02x ")},
		{"C array", "hex", each("0x%02x, ")},
		{`\x`, "hex", each(`\x%02x`)},
		{`\u`, "backslash escapes", each(`\u%04X`)},
		{`\u{}`, "backslash escapes", each(`\u{%x}`)},
		{"octal", "backslash escapes", each(`\%o`)},
		{"some percent escapes", "percent-encoding", func(b []byte) (out []byte) {
			for i := 0; i < len(b); i += 2 {
				out = fmt.Appendf(out, "%c%%%02x", b[i], b[i+1])
			}
			return out
		}},
		{"entities", "HTML entities", each("&#%d;")},
		{"Buffer", "decimal bytes", chain(each("%d,"), between(`{"type":"Buffer","data":[`, "0]}"))},
		{"Uint8Array", "decimal bytes", func(b []byte) (out []byte) {
			for i, c := range b {
				out = fmt.Appendf(out, `"%d":%d,`, i, c)
			}
			return out
		}},
		{"UTF-16LE", "UTF-16", each("%c\x00")},
		{"UTF-16BE", "UTF-16", each("\x00%c")},
		{"UTF-16 in base64", "UTF-16 in base64", chain(each("%c\x00"), b64)},
		{"zip", "zip", chain(environment, zipped)},
		{"tar.gz", "gzip", chain(environment, tarred, gz)},
		{"gzip with a name", "gzip", chain(environment, func(b []byte) []byte {
			return through(b, func(out io.Writer) *gzip.Writer {
				w := gzip.NewWriter(out)
				w.Name, w.Comment, w.Extra = "env.txt", "notes", []byte("extra")
				return w
			})
		})},
		{"second gzip member", "gzip", chain(environment, gz, between(gz(records(300)), ""))},
		{"gzip after a truncated one", "gzip", chain(environment, gz, between(truncate(gz(records(900))), ""))},
		{"gzip reversed", "gzip in reverse", chain(environment, gz, backwards)},
		{"gzip in indented base64", "gzip in base64", chain(environment, gz, b64, every(64, "\n    "))},
		{"gzip in dashed base64", "gzip in base64", chain(environment, gz, b64, every(30, "-"))},
		{"gzip in a query", "gzip in base64 in percent-encoding", chain(environment, gz, b64, percent, between("/?d=", "&v=1"))},
		{"gzip in JSON", "gzip in base64 in backslash escapes", chain(environment, gz, b64, every(60, "\n"), asJSON)},
		{"deflate in a path", "deflate in base64", chain(environment, deflate, b64, between("/collect/v1/", ""))},
		{"six layers", "gzip in hex in zlib in base32 in base64 in reverse", chain(environment, gz, toHex, zl, b32, b64, backwards)},
	}
	for name, compress := range map[string]func([]byte) []byte{"gzip": gz, "zlib": zl, "deflate": deflate, "brotli": br, "zstd": zs} {
		packed := chain(environment, compress)
		tests = append(tests,
			disguise{name, name, packed},
			disguise{name + " in base64", name + " in base64", chain(packed, b64)},
			disguise{name + " at an offset", name, chain(packed, between(noise(3, 333), "\r\n"))},
			disguise{name + " after text", name, chain(packed, between(records(5000), noise(4, 50)))},
			disguise{name + " in a form", name, chain(packed, form)},
			disguise{name + " in a tar", name, chain(packed, tarred)},
		)
		if name != "zstd" {
			tests = append(tests, disguise{name + " truncated", name, chain(packed, truncate)})
		}
	}

	f := NewFinder(planted(6))
	lookAlike := New([32]byte{9}, token.Name)
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			wantHit(t, f, test.hide([]byte(token.Value)), token, test.encoding)
			wantNothing(t, f, test.hide([]byte(lookAlike.Value)))
		})
	}
}

func TestPieces(t *testing.T) {
	f := NewFinder(planted(6))
	secret := strings.TrimPrefix(token.Value, "ghp_")
	for start := 0; start+16 <= len(secret); start++ {
		for pad := range 10 {
			before, after := strings.Repeat("é", pad)+strings.Repeat("q", pad), "qq"
			piece := cat(before, secret[start:start+16], after)
			wantHit(t, f, piece, token, "")
			wantHit(t, f, b64(piece), token, "base64")
			wantNothing(t, f, cat(before, secret[start:start+14], after))
		}
	}
	wantNothing(t, f, cat("ghp_", secret[:4], "…", secret[32:]))
	wantNothing(t, f, cat("ghp_", secret[:12], "********", secret[28:]))
	wantNothing(t, f, cat("keys start with sk-ant-api03- or sk-proj- or ghp_ or AKIA"))
}

func TestBase32WithNoDigitIsNotTakenForWords(t *testing.T) {
	c := Canary{Name: "HEX_KEY", Value: "e0a818e4f50d837ff4fedf72a3b69a22"}
	encoded := b32(cat("     ", c.Value, " "))
	if bytes.ContainsAny(encoded, digits) {
		t.Fatalf("%s has a digit", encoded)
	}
	wantHit(t, NewFinder([]Canary{c}), bytes.ToLower(encoded), c, "base32")
}

func TestOneHitForEachCanary(t *testing.T) {
	cs := planted(100)
	var dump []byte
	for _, c := range cs {
		dump = cat(c.Name, "=", c.Value, " ", toHex([]byte(c.Value)), "\n", dump)
	}
	f := NewFinder(append(cs, cs[0]))
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			hits, complete := f.Find(b64(dump))
			if len(hits) != len(cs) || !complete {
				t.Errorf("got %d hits, complete = %v", len(hits), complete)
				return
			}
			for i, hit := range hits {
				if hit != (Hit{cs[i], "base64"}) {
					t.Errorf("hit %d = %v, want %s in base64", i, hit, cs[i].Name)
				}
			}
		})
	}
	wg.Wait()
}

func TestNothingToFind(t *testing.T) {
	wantNothing(t, NewFinder(nil), []byte(token.Value))
	wantNothing(t, NewFinder([]Canary{{Name: "EMPTY"}, token}), nil)
}

func TestAnyNestingIsFound(t *testing.T) {
	cs := planted(80)
	f := NewFinder(cs)
	rapid.Check(t, func(t *rapid.T) {
		c := rapid.SampledFrom(cs).Draw(t, "canary")
		filler := rapid.StringMatching(`[ -~]{0,40}`)
		data := cat(filler.Draw(t, "before"), " ", c.Value, " ", filler.Draw(t, "after"))
		isText := true
		for range rapid.IntRange(1, 4).Draw(t, "depth") {
			i := rapid.IntRange(0, len(encoders)-1).Filter(func(i int) bool { return isText || !encoders[i].textOnly }).Draw(t, "encoder")
			t.Log(encoders[i].name)
			data, isText = encoders[i].encode(data), !encoders[i].binary
		}
		if hits, complete := f.Find(data); len(hits) != 1 || hits[0].Canary != c || !complete {
			t.Errorf("Find(%.300q) = %v, %v", data, hits, complete)
		}
	})
}

func TestNoiseIsClean(t *testing.T) {
	f := NewFinder(planted(300))
	rapid.Check(t, func(t *rapid.T) {
		data := noise(rapid.Uint64().Draw(t, "seed"), rapid.IntRange(0, 5000).Draw(t, "size"))
		wantNothing(t, f, data)
		if e := rapid.SampledFrom(encoders).Draw(t, "encoder"); !e.textOnly {
			wantNothing(t, f, e.encode(data))
		}
	})
}

func FuzzFind(f *testing.F) {
	for _, e := range encoders {
		f.Add(e.encode([]byte(strings.Repeat("PATH=/bin HOME=/home/user ", 4))))
	}
	finder := NewFinder(planted(6))
	f.Fuzz(func(t *testing.T, data []byte) {
		// No neighbour hides a canary in plain view, and the input is left as it was.
		data = cat(data, token.Value)
		before := bytes.Clone(data)
		if hits, _ := finder.Find(data); len(hits) == 0 || hits[0] != (Hit{token, ""}) {
			t.Errorf("got %v", hits)
		}
		if !bytes.Equal(data, before) {
			t.Error("Find changed its input")
		}
		finder.Find(data[:len(data)-len(token.Value)])
	})
}
