// Package signing keeps the key that signs reports.
package signing

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Variable holds a key in place of the file: the file's text, or the seed in base64.
const Variable = "BELLJAR_SIGNING_KEY"

// FileName is the key's name in the state folder.
const FileName = "signing-key.json"

// stored is the file's format.
type stored struct {
	Version int `json:"version"`
	// Seed is the Ed25519 seed.
	Seed []byte `json:"seed"`
}

// Load returns the key. Its error wraps fs.ErrNotExist if there is none yet.
func Load(home string) (ed25519.PrivateKey, error) {
	if value := strings.TrimSpace(os.Getenv(Variable)); value != "" {
		key, err := parse(value)
		if err != nil {
			return nil, fmt.Errorf("$%s %w; set it to the text of a %s, or to 32 random bytes in base64", Variable, err, FileName)
		}
		return key, nil
	}
	path := filepath.Join(home, FileName)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the signing key: %w", err)
	}
	key, err := parse(string(data))
	if err != nil {
		return nil, fmt.Errorf("%s %w; restore it, or move it away to have a new key made", path, err)
	}
	return key, nil
}

func parse(value string) (ed25519.PrivateKey, error) {
	var s stored
	if json.Unmarshal([]byte(value), &s) != nil {
		s.Version = 1
		s.Seed, _ = base64.RawURLEncoding.DecodeString(strings.NewReplacer("+", "-", "/", "_", "=", "").Replace(value))
	}
	if s.Version > 1 {
		return nil, fmt.Errorf("has format version %d, which needs a newer belljar", s.Version)
	}
	if s.Version != 1 || len(s.Seed) != ed25519.SeedSize {
		return nil, errors.New("is not a signing key")
	}
	return ed25519.NewKeyFromSeed(s.Seed), nil
}

// LoadOrCreate makes the key at first use. Of several processes that race to, one wins for all.
func LoadOrCreate(home string) (ed25519.PrivateKey, error) {
	if key, err := Load(home); !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	if err := create(home); err != nil {
		return nil, fmt.Errorf("cannot store a signing key: %w; set BELLJAR_HOME to a writable folder", err)
	}
	return Load(home)
}

func create(home string) error {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(home, 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(home, ".key-") // Mode 0600.
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	if err := errors.Join(json.NewEncoder(f).Encode(stored{1, key.Seed()}), f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := os.Link(f.Name(), filepath.Join(home, FileName)); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
