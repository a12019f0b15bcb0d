package fleet

import (
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"belljar/internal/atomicfile"
	"belljar/internal/gateway"
)

const keysVersion = 1

// keys are kept apart from the database and the snapshots, so that a copy of those holds no secret.
type keys struct {
	Version int `json:"version"`
	// Authority is the one that every guest trusts, and so every snapshot too.
	Authority []byte `json:"authority"`
	Vault     []byte `json:"vault"`
}

// vault seals the secrets that must outlast the server.
type vault struct{ cipher.AEAD }

func loadKeys(path string) (authority *gateway.Authority, v vault, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		data, err = makeKeys(path)
	}
	var k keys
	if err == nil {
		err = json.Unmarshal(data, &k)
	}
	if err == nil && k.Version != keysVersion {
		return nil, v, fmt.Errorf("%s is of version %d, which this belljar does not read; update belljar", path, k.Version)
	}
	authority, authorityErr := gateway.ParseAuthority(k.Authority)
	block, blockErr := aes.NewCipher(k.Vault)
	if err := cmp.Or(err, authorityErr, blockErr); err != nil {
		return nil, v, fmt.Errorf("cannot read the server's keys in %s: %w; put the file back from a backup", path, err)
	}
	v.AEAD, err = cipher.NewGCMWithRandomNonce(block)
	return authority, v, err
}

func makeKeys(path string) ([]byte, error) {
	authority, err := gateway.NewAuthority()
	if err != nil {
		return nil, err
	}
	k := keys{keysVersion, authority.Marshal(), make([]byte, 32)}
	_, _ = rand.Read(k.Vault)
	data, _ := json.Marshal(k)
	return data, atomicfile.Write(path, data)
}

func (v vault) seal(values secretValues) []byte {
	if len(values.Credentials) == 0 && values.Proxy == "" {
		return nil
	}
	data, _ := json.Marshal(values)
	return v.Seal(nil, nil, data, nil)
}

// open gives nothing for what was sealed with another key, and then those credentials have no value.
func (v vault) open(sealed []byte) (values secretValues) {
	if data, err := v.Open(nil, nil, sealed, nil); err == nil {
		_ = json.Unmarshal(data, &values)
	}
	return values
}
