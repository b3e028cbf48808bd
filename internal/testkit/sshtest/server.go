//go:build unix

// Package sshtest runs OpenSSH's server on loopback, with its own keys and configuration.
// It listens itself and starts an sshd for each connection, so it can cut or freeze them.
package sshtest

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/sheaf-engine/sheaf/internal/testkit"
)

const sshd = "/usr/sbin/sshd"

// A Server serves SFTP to the user who runs it, by a key of its own.
type Server struct {
	// Home is where that user starts.
	Home          string
	Address, User string
	// Key is the path of the user's private key.
	Key string
	// HostKeys are the server's, the one that clients prefer first.
	HostKeys []ssh.PublicKey

	dir      string
	listener net.Listener
	running  sync.WaitGroup

	mu       sync.Mutex
	down     bool
	sessions map[*os.Process]bool
}

// For starts a server that ends with the test. Options are sftp-server's, such as "-P fsync" to deny a request.
func For(tb testing.TB, options string) *Server {
	tb.Helper()
	if _, err := os.Stat(sshd); err != nil {
		testkit.Missing(tb, sshd)
	}
	s, err := Start("", options)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(s.Close)
	return s
}

// Start starts a server, with its files in a new folder under parent.
func Start(parent, options string) (*Server, error) {
	s := &Server{sessions: map[*os.Process]bool{}}
	who, err := user.Current()
	if err == nil && os.Geteuid() == 0 {
		err = os.MkdirAll("/run/sshd", 0o755) // the empty folder that sshd confines itself to, which its service would make
	}
	if err != nil {
		return nil, err
	}
	if s.dir, err = os.MkdirTemp(parent, "sshtest"); err != nil {
		return nil, err
	}
	s.User, s.Home, s.Key = who.Username, filepath.Join(s.dir, "home"), filepath.Join(s.dir, "user_key")
	if err = s.configure(options); err != nil {
		return nil, err
	}
	if s.listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil { //nolint:noctx // Close ends it
		return nil, err
	}
	s.Address = s.listener.Addr().String()
	s.running.Go(func() {
		for conn, err := s.listener.Accept(); err == nil; conn, err = s.listener.Accept() {
			s.serve(conn.(*net.TCPConn))
		}
	})
	return s, nil
}

func (s *Server) configure(options string) (err error) {
	write := func(name string, data []byte) {
		err = errors.Join(err, os.WriteFile(filepath.Join(s.dir, name), data, 0o600))
	}
	save := func(name string, key crypto.Signer) ssh.PublicKey { // keys of these kinds cannot fail
		block, _ := ssh.MarshalPrivateKey(key, "")
		public, _ := ssh.NewPublicKey(key.Public())
		write(name, pem.EncodeToMemory(block))
		return public
	}
	_, own, _ := ed25519.GenerateKey(nil)
	_, first, _ := ed25519.GenerateKey(nil)
	second, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	s.HostKeys = []ssh.PublicKey{save("host_1", first), save("host_2", second)}
	write("authorized", ssh.MarshalAuthorizedKey(save("user_key", own)))
	write("config", fmt.Appendf(nil, "HostKey %[1]s/host_1\nHostKey %[1]s/host_2\nAuthorizedKeysFile %[1]s/authorized\n"+
		"StrictModes no\nUsePAM no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\nDisableForwarding yes\nLogLevel QUIET\n"+
		"Subsystem sftp internal-sftp\nForceCommand internal-sftp -d %[2]s %[3]s\n", s.dir, s.Home, options))
	return errors.Join(err, s.Mkdir(""))
}

// Mkdir makes a folder in Home.
func (s *Server) Mkdir(name string) error { return os.MkdirAll(filepath.Join(s.Home, name), 0o777) }

func (s *Server) serve(conn *net.TCPConn) {
	defer conn.Close() //nolint:errcheck // nothing is lost with it
	s.mu.Lock()
	defer s.mu.Unlock()
	socket, err := conn.File()
	if err != nil {
		return
	}
	defer socket.Close()
	cmd := exec.Command(sshd, "-i", "-f", filepath.Join(s.dir, "config")) //nolint:noctx // Close ends it
	cmd.Stdin, cmd.Stdout, cmd.SysProcAttr = socket, socket, &syscall.SysProcAttr{Setpgid: true}
	if s.down || cmd.Start() != nil {
		return
	}
	s.sessions[cmd.Process] = true
	s.running.Go(func() {
		_ = cmd.Wait()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.sessions, cmd.Process)
	})
}

func (s *Server) signal(signal syscall.Signal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for p := range s.sessions {
		_ = syscall.Kill(-p.Pid, signal) // it may just have ended
	}
}

// Cut ends every connection.
func (s *Server) Cut() { s.signal(syscall.SIGKILL) }

// Freeze makes every connection hang, until thaw lets it carry out what it was sent meanwhile.
func (s *Server) Freeze() (thaw func()) {
	s.signal(syscall.SIGSTOP)
	return func() { s.signal(syscall.SIGCONT) }
}

// Stop ends every connection, and turns new ones away until start is called.
func (s *Server) Stop() (start func()) {
	set := func(down bool) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.down = down
	}
	set(true)
	s.Cut()
	return func() { set(false) }
}

// Close ends the server and removes its files.
func (s *Server) Close() {
	_ = s.listener.Close()
	s.Stop()
	s.running.Wait()
	_ = os.RemoveAll(s.dir)
}

// Settings returns the keys, for between braces in YAML, that lead to a folder in Home.
func (s *Server) Settings(folder string) string {
	return fmt.Sprintf("url: 'sftp://%s@%s/~/%s', key: '%s', host_key: '%s'", s.User, s.Address, folder, s.Key, ssh.FingerprintSHA256(s.HostKeys[0]))
}
