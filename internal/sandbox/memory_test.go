package sandbox

import (
	"flag"
	"fmt"
	"testing"

	"pgregory.net/rapid"
)

// TestMain fixes the seed of the property tests. The flag -rapid.seed overrides it.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func TestParseMemory(t *testing.T) {
	for arg, want := range map[string]int64{
		"256M": 256 << 20, "256mb": 256 << 20, "1.5GiB": 3 << 29, " 2 g ": 2 << 30, "67108864": 64 << 20, "1T": 1 << 40,
		"": 0, "G": 0, "256": 0, "63M": 0, "2T": 0, "-1G": 0, "NaN": 0, "InfG": 0, "1e999": 0, "1GG": 0,
	} {
		if got, err := ParseMemory(arg); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q: got %d, %v", arg, got, err)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.Int64Range(64, 1<<20).Draw(t, "n")
		if got, err := ParseMemory(fmt.Sprint(n, rapid.StringMatching(`[mM](iB|B|b)?`).Draw(t, "unit"))); got != n<<20 {
			t.Fatalf("got %d, %v", got, err)
		}
	})
}

func FuzzParseMemory(f *testing.F) {
	f.Add("1.5GiB")
	f.Fuzz(func(t *testing.T, arg string) {
		if got, err := ParseMemory(arg); err == nil && (got < MinMemory || got > MaxMemory) {
			t.Errorf("got %d", got)
		}
	})
}
