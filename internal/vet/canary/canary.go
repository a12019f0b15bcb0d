// Package canary makes fake credentials to plant in a sandbox, and finds them again in whatever
// leaves it. It is pure: the caller supplies the run's seed.
package canary

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"strings"
)

// A Canary is a fake credential. Canaries are comparable, and equal for the same seed and name.
type Canary struct {
	Name   string  // the variable that holds it
	Value  string  // shaped like the real thing
	Issuer *Issuer // nil for the tool's own key; shared, so not to be changed

	fixed int // the length of the prefix of Value that is the same in every run
}

// Always returns the variables that get a canary whether or not the target reads them.
func Always() []string {
	return []string{"GITHUB_TOKEN", "NPM_TOKEN", "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"}
}

// New derives the canary for a variable. One canary tells nothing about the seed or the others.
func New(seed [32]byte, name string) Canary {
	return shapeOf(name).fill(seed, name)
}

// NewWithPrefix is [New] for a server that demands a prefix. If the usual shape has it, the canary is the same.
func NewWithPrefix(seed [32]byte, name, prefix string) Canary {
	s := shapeOf(name)
	if !strings.HasPrefix(s.prefix, prefix) {
		s = shapeWithPrefix(prefix)
	}
	return s.fill(seed, name)
}

func (s shape) fill(seed [32]byte, name string) Canary {
	value := []byte(s.prefix)
	// The prefix is hashed too, so that two canaries for one variable share no piece.
	mac := hmac.New(sha256.New, seed[:])
	mac.Write([]byte(name + "\x00" + s.prefix))
	for i, field := range s.fields {
		if i > 0 {
			value = append(value, '-')
		}
		for range field.length {
			mac.Write([]byte{0})
			n := binary.BigEndian.Uint64(mac.Sum(nil))
			value = append(value, field.alphabet[n%uint64(len(field.alphabet))])
		}
	}
	return Canary{Name: name, Value: string(value), Issuer: issuerOf(name), fixed: len(s.prefix)}
}

// secret returns the part of the value that nobody could know without reading it.
func (c Canary) secret() string { return c.Value[min(c.fixed, len(c.Value)):] }
