package egress

import (
	"crypto/ecdh"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"testing"
)

func TestAHelloThatHidesItsNameIsOpened(t *testing.T) {
	w := newWorld(t)
	port := w.serveWeb(certifiedBy(w.real, "a.test"), sayHost)
	w.set(allow("a.test" + port))
	// One configuration (RFC 9849) with an X25519 key, whose public name is the allowed one.
	key := must(ecdh.X25519().GenerateKey(rand.Reader)).PublicKey().Bytes()
	config := "\x01\x00\x20\x00\x20" + string(key) + "\x00\x04\x00\x01\x00\x01\x20\x06a.test\x00\x00"
	list := append([]byte{0, byte(len(config) + 4), 0xfe, 0x0d, 0, byte(len(config))}, config...)
	onlyOurs := x509.NewCertPool()
	onlyOurs.AppendCertsFromPEM(w.ours.PEM())
	err := tls.Client(must(w.dial("a.test"+port)), &tls.Config{ServerName: "hidden.test", RootCAs: onlyOurs, EncryptedClientHelloConfigList: list}).Handshake()
	if _, rejected := errors.AsType[*tls.ECHRejectionError](err); !rejected {
		t.Errorf("the gateway should have answered, and declined the hidden name: %v", err)
	}
}
