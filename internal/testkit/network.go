package testkit

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"path/filepath"
	"testing"
	"time"
)

// UnusedAddress returns one on loopback that nothing listens on.
func UnusedAddress() (string, error) {
	l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return "", err
	}
	return l.Addr().String(), l.Close()
}

// FreeAddress is UnusedAddress for a test.
func FreeAddress(tb testing.TB) string {
	tb.Helper()
	address, err := UnusedAddress()
	if err != nil {
		tb.Fatal(err)
	}
	return address
}

// Certificate returns the path of a PEM file with a key and its certificate, which is for 127.0.0.1 and is its own authority.
func Certificate(tb testing.TB, name string) string {
	tb.Helper()
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: true, BasicConstraintsValid: true,
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		tb.Fatal(err)
	}
	key, _ := x509.MarshalPKCS8PrivateKey(private) // one of this kind cannot fail
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	return filepath.Join(Folder(tb, map[string]string{name: string(both)}), name)
}
