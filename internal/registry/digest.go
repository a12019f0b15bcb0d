package registry

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"strings"
)

type algorithm struct {
	name string
	new  func() hash.Hash
	weak bool // collisions can be made
}

// algorithms is ordered from the strongest.
var algorithms = [...]algorithm{
	{"sha512", sha512.New, false},
	{"sha384", sha512.New384, false},
	{"sha256", sha256.New, false},
	{"sha224", sha256.New224, false},
	{"sha1", sha1.New, true},
	{"md5", md5.New, true},
}

// digest is a registry's claim about a file; the zero value is no claim. A
// garbled claim has an empty sum, which matches nothing: it must not turn the check off.
type digest struct {
	algorithm
	sum []byte
}

// parseSRI returns the strongest digest in a Subresource Integrity string.
func parseSRI(sri string) digest {
	for _, algo := range algorithms {
		for entry := range strings.FieldsSeq(sri) {
			if value, ok := strings.CutPrefix(entry, algo.name+"-"); ok {
				value, _, _ = strings.Cut(value, "?")
				return algo.claim(base64.RawStdEncoding.DecodeString(strings.TrimRight(value, "=")))
			}
		}
	}
	return digest{}
}

// parseHexes returns the strongest of digests in hex, keyed by algorithm.
func parseHexes(hexes map[string]string) digest {
	for _, algo := range algorithms {
		if value := hexes[algo.name]; value != "" {
			return algo.claim(hex.DecodeString(value))
		}
	}
	return digest{}
}

func (a algorithm) claim(sum []byte, err error) digest {
	if err != nil || len(sum) > sha512.Size {
		sum = nil
	}
	return digest{a, sum}
}

func (d digest) sri() string {
	if d.name == "" {
		return ""
	}
	return d.name + "-" + base64.StdEncoding.EncodeToString(d.sum)
}

func (d digest) hexes() map[string]string {
	if d.name == "" {
		return nil
	}
	return map[string]string{d.name: hex.EncodeToString(d.sum)}
}

// checker computes a file's SHA-256, and the digest that is claimed for it.
type checker struct {
	want           digest
	sha256, wanted hash.Hash
}

func newChecker(want digest) *checker {
	c := &checker{want: want, sha256: sha256.New()}
	c.wanted = c.sha256
	if want.name != "" && want.name != "sha256" {
		c.wanted = want.new()
	}
	return c
}

func (c *checker) Write(p []byte) (int, error) {
	if c.wanted != c.sha256 {
		c.wanted.Write(p)
	}
	return c.sha256.Write(p)
}

// finish returns the SHA-256 in hex, or an *IntegrityError.
func (c *checker) finish() (string, error) {
	sum := hex.EncodeToString(c.sha256.Sum(nil))
	got := digest{c.want.algorithm, c.wanted.Sum(nil)}
	if got.sri() != c.want.sri() {
		return "", &IntegrityError{Want: c.want.sri(), Got: got.sri(), SHA256: sum}
	}
	return sum, nil
}
