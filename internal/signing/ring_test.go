package signing

import (
	"bytes"
	"crypto/ed25519"
	"testing"

	"pgregory.net/rapid"
)

func TestARingIsAFoldersKeys(t *testing.T) {
	t.Setenv(Variable, "")
	home := t.TempDir()
	key, err := Rotate(home)
	if err != nil {
		t.Fatal(err)
	}
	ring, err := LoadRing(home)
	if err == nil {
		ring, err = ParseRing(ring.Marshal())
	}
	if err != nil {
		t.Fatal(err)
	}
	want, _ := JWKS(home, key)
	if got, err := ring.JWKS(); err != nil || !bytes.Equal(got, want) || ring.Retired(key) {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
	if next, err := ring.Rotated(); err != nil || !next.Retired(key) || len(next.old.Keys) != 2 {
		t.Errorf("a rotation retired %v (%v)", next.old, err)
	}
}

func FuzzParseRing(f *testing.F) {
	ring, _ := NewRing()
	ring, _ = ring.Rotated()
	f.Add(ring.Marshal())
	f.Add([]byte(`{"version":2}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if ring, err := ParseRing(data); err == nil {
			if _, err := ring.JWKS(); err != nil {
				t.Errorf("a ring that was read has no JWKS: %v", err)
			}
		}
	})
}

func TestARingComesBackWholeOrNotAtAll(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var ring Ring
		for _, seed := range rapid.SliceOfN(rapid.SliceOfN(rapid.Byte(), ed25519.SeedSize, ed25519.SeedSize), 1, 5).Draw(t, "seeds") {
			if ring.Key != nil {
				ring.old = ring.old.with(ring.Key)
			}
			ring.Key = ed25519.NewKeyFromSeed(seed)
		}
		data := ring.Marshal()
		if got, err := ParseRing(data); err != nil || !got.Key.Equal(ring.Key) || !bytes.Equal(got.Marshal(), data) {
			t.Fatalf("it differs: %v", err)
		}
		if _, err := ParseRing(data[:rapid.IntRange(0, len(data)-1).Draw(t, "cut")]); err == nil {
			t.Fatal("a part passed for the whole")
		}
	})
}
