package config

import (
	"crypto/tls"
	"crypto/x509"
	"os"
)

// TLS is the certificates of one end of a connection.
type TLS struct {
	Place
	CA   string `key:"ca,path" doc:"A PEM file of the authorities that sign the other end's certificate. A client otherwise trusts the system's."`
	Cert string `key:"cert,path" doc:"A PEM file with this end's certificate, and its chain."`
	Key  string `key:"key,path" doc:"A PEM file with that certificate's private key."`
}

// Client reads the files, which it finds with resolve, for a connection to a server. Its settings may be nil.
func (t *TLS) Client(resolve func(path string) string) (*tls.Config, error) {
	c := &tls.Config{MinVersion: tls.VersionTLS12}
	if t == nil {
		return c, nil
	}
	if t.CA != "" {
		pem, err := os.ReadFile(resolve(t.CA))
		if err != nil {
			return nil, t.Errorf("ca", "%v; name a PEM file that can be read", err)
		}
		if c.RootCAs = x509.NewCertPool(); !c.RootCAs.AppendCertsFromPEM(pem) {
			return nil, t.Errorf("ca", "expected certificates in PEM form but found none in %s", t.CA)
		}
	}
	if (t.Cert == "") != (t.Key == "") {
		return nil, t.Errorf("", "expected both cert and key, or neither; they may name one file")
	}
	if t.Cert != "" {
		pair, err := tls.LoadX509KeyPair(resolve(t.Cert), resolve(t.Key))
		if err != nil {
			return nil, t.Errorf("cert", "%v; name a certificate and its key in PEM form, without a passphrase", err)
		}
		c.Certificates = []tls.Certificate{pair}
	}
	return c, nil
}

// Server does the same for listening. With ca, a client must show a certificate that it signed.
func (t *TLS) Server(resolve func(path string) string) (*tls.Config, error) {
	if t.Cert == "" {
		return nil, t.Errorf("", "cert and key are missing; a server needs both")
	}
	c, err := t.Client(resolve)
	if err == nil && c.RootCAs != nil {
		c.ClientAuth, c.ClientCAs, c.RootCAs = tls.RequireAndVerifyClientCert, c.RootCAs, nil
	}
	return c, err
}
