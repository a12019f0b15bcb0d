package signing

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"belljar/report"
)

// The key is a throwaway, in format version 1. It signed the report package's version 1 report.
func TestVersion1KeepsLoading(t *testing.T) {
	t.Setenv(Variable, "")
	key, err := Load("testdata/v1")
	if err != nil {
		t.Fatal(err)
	}
	jwks, _ := report.JWKS(key.Public().(ed25519.PublicKey))
	data, _ := os.ReadFile("../../report/testdata/v1/report.json")
	if _, err := report.Verify(data, jwks); err != nil {
		t.Error(err)
	}
}

func TestFirstUseMakesOneKeyForAll(t *testing.T) {
	t.Setenv(Variable, "")
	home := filepath.Join(t.TempDir(), "home")
	if _, err := Load(home); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("before first use: %v", err)
	}
	keys := make([]ed25519.PrivateKey, 8)
	var racers sync.WaitGroup
	for i := range keys {
		racers.Go(func() { keys[i], _ = LoadOrCreate(home) })
	}
	racers.Wait()
	for _, key := range keys {
		if key == nil || !key.Equal(keys[0]) {
			t.Fatal("the racers have different keys")
		}
	}
	if info, err := os.Stat(filepath.Join(home, FileName)); err != nil || info.Mode() != 0o600 {
		t.Errorf("got %v, %v", info, err)
	}
	if entries, _ := os.ReadDir(home); len(entries) != 1 {
		t.Errorf("left %v", entries)
	}
}

func TestVariable(t *testing.T) {
	seed := bytes.Repeat([]byte{0xfb}, ed25519.SeedSize)
	standard := base64.StdEncoding.EncodeToString(seed)
	for _, value := range []string{standard + "\n", base64.RawURLEncoding.EncodeToString(seed), `{"version":1,"seed":"` + standard + `"}`} {
		t.Setenv(Variable, value)
		home := t.TempDir()
		if key, err := LoadOrCreate(home); err != nil || !bytes.Equal(key.Seed(), seed) {
			t.Errorf("%q: %v", value, err)
		}
		if entries, _ := os.ReadDir(home); len(entries) > 0 {
			t.Errorf("stored %v", entries)
		}
	}
}

func TestBadKeysAreNeitherEchoedNorReplaced(t *testing.T) {
	for value, want := range map[string]string{
		"hunter2":                         "not a signing key",
		`{"version":1,"seed":"hunter22"}`: "not a signing key",
		`{"seed":"hunter22"}`:             "not a signing key",
		`{"version":2,"seed":"hunter22"}`: "newer belljar",
	} {
		home := t.TempDir()
		file := filepath.Join(home, FileName)
		if err := os.WriteFile(file, []byte(value), 0o600); err != nil {
			t.Fatal(err)
		}
		for _, variable := range []string{"", value} {
			t.Setenv(Variable, variable)
			if _, err := LoadOrCreate(home); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
				t.Errorf("%s: got %v", value, err)
			}
		}
		if data, _ := os.ReadFile(file); string(data) != value {
			t.Errorf("%s was replaced", value)
		}
	}
}
