package gateway

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"time"
)

// Authority is a certificate authority made for one sandbox. Its key never enters a guest.
type Authority struct {
	root         *x509.Certificate
	key, leafKey *ecdsa.PrivateKey
}

// NewAuthority makes one.
func NewAuthority() (*Authority, error) {
	var a Authority
	var err error
	for _, key := range []**ecdsa.PrivateKey{&a.key, &a.leafKey} {
		if *key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err != nil {
			return nil, err
		}
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "Workstation Root " + rand.Text()[:8]},
		NotBefore: time.Now().AddDate(0, 0, -7), NotAfter: time.Now().AddDate(5, 0, 0),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, a.key.Public(), a.key)
	if err != nil {
		return nil, err
	}
	a.root, err = x509.ParseCertificate(der)
	return &a, err
}

// PEM is the certificate for the guest to trust.
func (a *Authority) PEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.root.Raw})
}

// storedAuthority labels the key in what Marshal writes, and carries the format's version.
const storedAuthority = "BELLJAR AUTHORITY KEY 1"

// Marshal gives the authority with its private key, to be kept beside a snapshot.
func (a *Authority) Marshal() []byte {
	key, _ := x509.MarshalECPrivateKey(a.key) // It fails only for an unknown curve.
	return append(a.PEM(), pem.EncodeToMemory(&pem.Block{Type: storedAuthority, Bytes: key})...)
}

// ParseAuthority reads what Marshal wrote.
func ParseAuthority(data []byte) (*Authority, error) {
	damaged := errors.New("the stored certificate authority is damaged, or from a newer belljar")
	root, rest := pem.Decode(data)
	key, _ := pem.Decode(rest)
	if root == nil || key == nil || key.Type != storedAuthority {
		return nil, damaged
	}
	var a Authority
	var err error
	if a.root, err = x509.ParseCertificate(root.Bytes); err != nil {
		return nil, damaged
	}
	if a.key, err = x509.ParseECPrivateKey(key.Bytes); err != nil || !a.key.PublicKey.Equal(a.root.PublicKey) {
		return nil, damaged
	}
	a.leafKey, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	return &a, err
}

// Certificate makes one for a name or an address.
func (a *Authority) Certificate(host string) (tls.Certificate, error) {
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "server"},
		NotBefore: a.root.NotBefore, NotAfter: a.root.NotAfter,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{host}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, a.root, a.leafKey.Public(), a.key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: a.leafKey}, err
}
