package sftp

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/lazy"
)

// A login is all that a connection depends on.
type login struct {
	address, user, password, key, passphrase string
	hostKeys, knownHosts                     string
	timeout                                  time.Duration
	atOnce                                   int
}

// loginOf also returns the folder. Its errors never repeat the URL, which may hold a password.
func loginOf(s *config.SFTPServer) (l login, dir string, err error) {
	u, err := url.Parse(s.URL)
	switch {
	case err != nil || u.Scheme != "sftp" || u.Hostname() == "" || strings.ContainsAny(s.URL, "?#"):
		return l, "", s.Errorf("url", "expected sftp://user@host:port/folder, with any %%, ? or # percent-encoded; macros go in name, and a password in password")
	case strings.Contains(u.Path, "*"):
		return l, "", s.Errorf("url", "expected a folder but found a pattern; put that in mask")
	}
	inURL, _ := u.User.Password()
	l = login{
		address: net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "22")), user: cmp.Or(s.User, u.User.Username()), password: cmp.Or(s.Password, inURL),
		key: s.Key, passphrase: s.Passphrase, hostKeys: strings.Join(s.HostKey, "\n"), knownHosts: s.KnownHosts, timeout: s.Timeout, atOnce: s.Files,
	}
	switch {
	case l.user == "":
		err = s.Errorf("url", "the user is missing; write sftp://user@host/folder, or add user")
	case l.password == "" && l.key == "":
		err = s.Errorf("", "expected a password, a key or both")
	case l.passphrase != "" && l.key == "":
		err = s.Errorf("passphrase", "this is only for a key; the user's own goes in password")
	case l.hostKeys == "" && l.knownHosts == "":
		err = s.Errorf("", "host_key or known_hosts is missing, without which anyone could pose as the server; "+
			"to see its keys, write host_key: %s and run sheaf check --connect", UnknownKey)
	}
	if dir = u.Path; dir == "" || dir == "/~" || strings.HasPrefix(dir, "/~/") {
		dir = "./" + strings.TrimPrefix(dir, "/~")
	}
	return l, path.Clean(dir), err
}

// UnknownKey is a host_key that no server has.
const UnknownKey = "unknown"

var (
	sha256Print = lazy.Regexp(`^(?:\S+ +\d+ +)?(?:SHA256:)?([A-Za-z0-9+/]{43})=?$`)
	md5Print    = lazy.Regexp(`(?i)^(?:\S+ +\d+ +)?(?:MD5:)?((?:[0-9a-f]{2}:){15}[0-9a-f]{2})$`)
)

// Fingerprint reads a public key, or a fingerprint as OpenSSH, WinSCP or BizTalk writes it. It returns "" for other text.
// MD5 will do: a server would need another key with the hash of a given one, which nobody knows how to make.
func Fingerprint(text string) string {
	text = strings.TrimSpace(text)
	if m := sha256Print().FindStringSubmatch(text); m != nil {
		return "SHA256:" + m[1]
	} else if m := md5Print().FindStringSubmatch(text); m != nil {
		return "MD5:" + strings.ToLower(m[1])
	} else if key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(text)); err == nil {
		return ssh.FingerprintSHA256(key)
	}
	return ""
}

func (s *server) loadKeys(settings *config.SFTPServer, resolve func(string) string) error {
	for _, text := range settings.HostKey {
		if s.prints = append(s.prints, Fingerprint(text)); Fingerprint(text) == "" && text != UnknownKey {
			return settings.Errorf("host_key", "expected a fingerprint such as SHA256:..., or a public key such as ssh-ed25519 AAAA...")
		}
	}
	if s.knownHosts != "" {
		s.knownHosts = resolve(s.knownHosts)
		if _, err := knownhosts.New(s.knownHosts); err != nil {
			return settings.Errorf("known_hosts", "%v; name a file such as ssh-keyscan writes", err)
		}
	}
	if s.key != "" {
		s.key = resolve(s.key)
	}
	if _, err := s.proofs(); err != nil && !absent(err) { // a key that is yet to be supplied is for connecting to report
		return settings.Errorf("key", "%v", err)
	}
	return nil
}

// proofs reads the key each time, so that a new one needs no restart.
func (s *server) proofs() (all []ssh.AuthMethod, err error) {
	if s.key != "" {
		signer, err := readKey(s.key, s.passphrase)
		if err != nil {
			return nil, err
		}
		all = append(all, ssh.PublicKeys(signer))
	}
	if s.password != "" { // which many servers ask for only as a question
		all = append(all, ssh.Password(s.password), ssh.KeyboardInteractive(func(_, _ string, questions []string, _ []bool) ([]string, error) {
			return slices.Repeat([]string{s.password}, len(questions)), nil
		}))
	}
	return all, nil
}

func readKey(path, passphrase string) (ssh.Signer, error) {
	if strings.Contains(path, "PRIVATE KEY") {
		return nil, errors.New("expected the name of a file but found the key itself; save it in one")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%w; name a private key that can be read", err)
	} else if bytes.HasPrefix(data, []byte("PuTTY")) {
		return nil, errors.New("PuTTY's keys are not supported; convert it with: puttygen KEY.ppk -O private-openssh -o KEY")
	}
	signer, err := ssh.ParsePrivateKey(data)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		if signer, err = ssh.ParsePrivateKeyWithPassphrase(data, []byte(passphrase)); err != nil {
			return nil, errors.New("the key is encrypted, and passphrase is missing or wrong")
		}
	} else if err != nil {
		return nil, fmt.Errorf("expected a private key in OpenSSH's form or PEM: %w", err)
	}
	return signer, nil
}

// trusts reads known_hosts each time, so that a new key needs no restart.
func (s *server) trusts(host string, remote net.Addr, key ssh.PublicKey) bool {
	if slices.Contains(s.prints, ssh.FingerprintSHA256(key)) || slices.Contains(s.prints, "MD5:"+ssh.FingerprintLegacyMD5(key)) {
		return true
	} else if s.knownHosts == "" {
		return false
	}
	check, err := knownhosts.New(s.knownHosts)
	return err == nil && check(host, remote, key) == nil
}

// hostKeyKinds returns the algorithms for each kind of key. A server shows only one on each connection.
func hostKeyKinds() [][]string {
	return [][]string{
		{ssh.KeyAlgoED25519}, {ssh.KeyAlgoECDSA256}, {ssh.KeyAlgoECDSA384}, {ssh.KeyAlgoECDSA521},
		{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA},
		{ssh.CertAlgoED25519v01}, {ssh.CertAlgoECDSA256v01}, {ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01, ssh.CertAlgoRSAv01},
	}
}

func describe(key ssh.PublicKey) string { return key.Type() + " " + ssh.FingerprintSHA256(key) }
