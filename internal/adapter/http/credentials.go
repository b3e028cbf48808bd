package http

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/x509"
	"net/http"
	"slices"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/config"
)

// credentials are kept as hashes, so that comparing them takes the same time whatever their length.
type credentials struct{ tokens, users [][sha256.Size]byte }

func credentialsOf(s *config.HTTPSource, host string) (c credentials, err error) {
	for _, token := range s.Tokens {
		if token == "" || strings.TrimSpace(token) != token || hasControl(token) {
			return c, s.Errorf("token", "expected a token with no line break, and no space at either end")
		}
		c.tokens = append(c.tokens, sha256.Sum256([]byte(token)))
	}
	for _, u := range s.Users {
		if u.Value == "" || strings.Contains(u.Name, ":") {
			return c, u.Errorf("", "expected a user's name without a colon, and then a password")
		}
		c.users = append(c.users, sha256.Sum256([]byte(u.Name+":"+u.Value)))
	}
	switch certified := s.TLS != nil && s.TLS.CA != ""; {
	case s.Anonymous && (c.any() || certified):
		err = s.Errorf("anonymous", "this location has a credential too; remove one or the other")
	case !s.Anonymous && !c.any() && !certified:
		err = s.Errorf("", `anyone could send to it; add token: "${TOKEN}", users or tls with ca, or else say anonymous: true`)
	case c.any() && s.TLS == nil && !Loopback(host) && !s.AllowPlain:
		err = s.Errorf("listen", "credentials would cross the network unencrypted; add tls, listen on 127.0.0.1 or, "+
			"behind a proxy that ends TLS, say allow_plain_http: true")
	}
	return c, err
}

func (c *credentials) any() bool { return len(c.tokens)+len(c.users) > 0 }

func among(known [][sha256.Size]byte, given string) bool {
	sum, found := sha256.Sum256([]byte(given)), 0
	for i := range known {
		found |= subtle.ConstantTimeCompare(known[i][:], sum[:])
	}
	return found == 1
}

// nameIn tells apart the senders whose certificates have no common name, and so their keys.
func nameIn(c *x509.Certificate) string {
	names := slices.Concat([]string{c.Subject.CommonName}, c.DNSNames, c.EmailAddresses)
	for _, u := range c.URIs {
		names = append(names, u.String())
	}
	return cmp.Or(append(names, c.Subject.String())...)
}

// admit returns the sender's name, if it has one. TLS has checked any certificate.
func (c *credentials) admit(w http.ResponseWriter, r *http.Request) (user string, err error) {
	if r.TLS != nil && len(r.TLS.VerifiedChains) > 0 {
		user = nameIn(r.TLS.PeerCertificates[0])
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !c.any() || strings.EqualFold(scheme, "Bearer") && among(c.tokens, strings.TrimSpace(token)) {
		return user, nil
	} else if name, password, ok := r.BasicAuth(); ok && among(c.users, name+":"+password) {
		return name, nil
	}
	if len(c.tokens) > 0 {
		w.Header().Add("WWW-Authenticate", `Bearer realm="sheaf"`)
	}
	if len(c.users) > 0 {
		w.Header().Add("WWW-Authenticate", `Basic realm="sheaf", charset="UTF-8"`)
	}
	return "", refuse(http.StatusUnauthorized, "the credential in Authorization is missing or wrong")
}
