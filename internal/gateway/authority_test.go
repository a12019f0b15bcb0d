package gateway

import (
	"bytes"
	"crypto/x509"
	"testing"
)

func TestAStoredAuthorityStillSigns(t *testing.T) {
	first, other := must(NewAuthority()), must(NewAuthority())
	stored, roots := first.Marshal(), x509.NewCertPool()
	roots.AppendCertsFromPEM(first.PEM())
	leaf := must(x509.ParseCertificate(must(must(ParseAuthority(stored)).Certificate("a.test")).Certificate[0]))
	if _, err := leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: "a.test"}); err != nil {
		t.Error(err)
	}
	for name, damaged := range map[string][]byte{
		"empty": nil, "cut": stored[:len(stored)-40], "newer": bytes.ReplaceAll(stored, []byte("KEY 1"), []byte("KEY 2")),
		"with another's key": append(other.PEM(), stored[len(first.PEM()):]...),
	} {
		if _, err := ParseAuthority(damaged); err == nil {
			t.Errorf("an authority that is %s was read", name)
		}
	}
}
