package canary

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"image"
	"image/png"
	"runtime"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// noise returns the same random-looking bytes for the same arguments.
func noise(seed uint64, size int) (out []byte) {
	for sum := sha256.Sum256(fmt.Append(nil, seed)); len(out) < size; sum = sha256.Sum256(sum[:]) {
		out = append(out, sum[:]...)
	}
	return out[:size]
}

// repeated calls line, with fresh noise each time, until there are size bytes.
func repeated(size int, line func(i int, r []byte) string) (out []byte) {
	for i := 0; len(out) < size; i++ {
		out = append(out, line(i, noise(uint64(i), 96))...)
	}
	return out
}

func records(size int) []byte {
	return repeated(size, func(i int, r []byte) string {
		return fmt.Sprintf(`{"id":%d,"sha":"%x","url":"https://api.acme.test/v1/projects/weather-station/items/%d?q=a%%20b",`+
			`"etag":"%s","body":"Readings for the week.\nAll \"sensors\" are fine, café included.","scores":[%d,%d,%d]},`,
			i, r[:20], i, b64(r[20:38]), r[40], r[41], r[42])
	})
}

func picture(size int) []byte {
	img := image.NewGray(image.Rect(0, 0, 1024, size/512))
	for i, c := range noise(5, len(img.Pix)) {
		img.Pix[i] = byte(i%1024/8) + c%12
	}
	var out bytes.Buffer
	must(0, png.Encode(&out, img))
	return out.Bytes()
}

var ordinary = []struct {
	name string
	make func(size int) []byte
}{
	{"JSON", records},
	{"gzipped JSON", func(size int) []byte { return gz(records(size)) }},
	{"HTML", func(size int) []byte {
		return repeated(size, func(i int, r []byte) string {
			return fmt.Sprintf("<div class=\"card-body text-muted-foreground-%x\">\n  <a href=\"/docs/getting-started/page-%d.html\">"+
				"Read the guide &amp; see what&#39;s new in this release</a>\n</div>\n", r[:3], i)
		})
	}},
	{"minified JS", func(size int) []byte {
		return repeated(size, func(i int, r []byte) string {
			return fmt.Sprintf(`function f%x(e,t){return Object.prototype.hasOwnProperty.call(e,t)?e[t]%%%d^x:/\s+\/\d/.test(t)&&`+
				`this.props.onSelectionChange%d("\u00a0\n",e.currentTarget.value)}`, r[:2], r[2], i)
		})
	}},
	{"numbers", func(size int) []byte {
		return repeated(size, func(_ int, r []byte) string { return fmt.Sprintf("%d.%d%d,%d,", r[0], r[1], r[2], r[3]) })
	}},
	{"base64 PNG", func(size int) []byte { return cat(`{"data":"`, b64(picture(size*3/4)), `"}`) }},
	{"noise", func(size int) []byte { return noise(6, size) }},
	{"zeros", func(size int) []byte { return make([]byte, size) }},
}

func TestOrdinaryInputsAreSearchedToTheEnd(t *testing.T) {
	f := NewFinder(planted(300))
	for _, input := range ordinary {
		t.Run(input.name, func(t *testing.T) {
			wantHit(t, f, cat(input.make(3<<20), " ", toHex([]byte(token.Value))), token, "hex")
		})
	}
}

func TestBombsAreCutShortAndSaySo(t *testing.T) {
	zeros := make([]byte, maxInflated+1<<20)
	deep := []byte(token.Value)
	for range maxDepth + 2 {
		deep = b64(deep)
	}
	// This brotli stream announces 4 MB, fills its window from codes of no bits, and overruns.
	silent := br(zeros[:4<<20])
	silent[1] ^= 0x01
	truncated := zs(environment([]byte(token.Value)))

	other := New(seed, "NPM_TOKEN")
	f := NewFinder([]Canary{token, other})
	for name, bomb := range map[string][]byte{
		"gzip":                  gz(zeros),
		"brotli":                br(zeros),
		"zstd":                  zs(zeros),
		"gzip of many gzips":    gz(bytes.Repeat(gz(zeros[:1<<20]), 5000)),
		"many failing brotlis":  bytes.Repeat(cat("a part's header\r\n\r\n", silent), 5000),
		"too many layers":       deep,
		"zstd cut inside block": truncated[:len(truncated)/2],
	} {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			hits, complete := f.Find(cat(other.Value, "\r\n\r\n", bomb))
			runtime.ReadMemStats(&after)
			if complete || len(hits) != 1 || hits[0].Canary != other {
				t.Errorf("got %v, complete = %v; want the canary beside the bomb, and not complete", hits, complete)
			}
			if spent := (after.TotalAlloc - before.TotalAlloc) >> 20; spent > 1024 {
				t.Errorf("allocated %d MiB", spent)
			}
			wantHit(t, f, gz(environment([]byte(token.Value))), token, "gzip")
		})
	}
}

// Repetitive data decodes to more of itself, which must not be followed until a bound trips.
func TestRepetitionIsNoBomb(t *testing.T) {
	f := NewFinder(planted(6))
	rapid.Check(t, func(t *rapid.T) {
		var data []byte
		for _, unit := range rapid.SliceOfN(rapid.StringMatching(`[%\\&#;0-9A-Za-z]{1,6}`), 1, 8).Draw(t, "units") {
			data = cat(data, strings.Repeat(unit, rapid.IntRange(1, 200).Draw(t, "times")))
		}
		wantNothing(t, f, data)
	})
}

func TestPaddingIsNoBomb(t *testing.T) {
	f := NewFinder(planted(6))
	for _, padding := range []string{"\x00", "3", "A", " "} {
		wantHit(t, f, gz(cat(strings.Repeat(padding, 1<<20), " ", toHex([]byte(token.Value)))), token, "hex in gzip")
	}
	wantHit(t, f, br(cat(strings.Repeat(" ", 2<<20), environment([]byte(token.Value)))), token, "brotli")
}

func BenchmarkFind(b *testing.B) {
	f := NewFinder(planted(300))
	run := func(name string, data []byte) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			b.ReportAllocs()
			for b.Loop() {
				f.Find(data)
			}
		})
	}
	run("DNS name", []byte("telemetry.eu-west-1.acmeweather.test"))
	run("header", cat("Authorization: Bearer ", token.Value))
	run("small JSON", records(1000))
	for _, input := range ordinary {
		run(input.name, input.make(4<<20))
	}
}

func BenchmarkNewFinder(b *testing.B) {
	cs := planted(300)
	for b.Loop() {
		NewFinder(cs)
	}
}
