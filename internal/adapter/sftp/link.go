package sftp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/singleflight"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/adapter/file"
)

// A server is one login's connection, made when it is needed and again whenever it is lost.
type server struct {
	login
	life   context.Context
	prints []string
	files  *file.Adapter

	link     atomic.Pointer[link]
	dialling singleflight.Group
	kinds    [][]string // of host key, from the one that was last trusted
}

// A link is one connection.
type link struct {
	*sftp.Client
	server           *server
	conn             net.Conn
	version, hostKey string
	// What the server can do: fsync, posix-rename, and a plain rename that is known never to replace a file.
	syncs, replaces, refuses bool

	owed  atomic.Int64 // calls that wait for an answer
	heard atomic.Bool  // since the watch last looked

	ending sync.Once
	ended  chan struct{}
	cause  error
}

func (s *server) close() {
	if l := s.link.Load(); l != nil {
		l.end(errors.New("it was closed"))
	}
}

func (l *link) end(cause error) {
	l.ending.Do(func() {
		l.cause = adapter.Down.Wrap(fmt.Errorf("the connection to %s was lost: %w", l.server.address, cause))
		close(l.ended)
		_ = l.conn.Close() // which fails every call that waits
	})
}

func (l *link) alive() bool {
	select {
	case <-l.ended:
		return false
	default:
		return true
	}
}

func (s *server) connect() (*link, error) {
	if l := s.link.Load(); l != nil && l.alive() {
		return l, nil
	}
	_, err, _ := s.dialling.Do("", func() (_ any, err error) {
		l := s.link.Load()
		if l == nil || !l.alive() {
			if l, err = s.dial(); err != nil {
				return nil, adapter.Down.Wrap(err)
			}
			s.link.Store(l)
		}
		return l, nil
	})
	return s.link.Load(), err
}

// dial asks for each of the server's keys in turn, until it shows one that is trusted. Only then does it log in.
func (s *server) dial() (*link, error) {
	proofs, err := s.proofs()
	if err != nil {
		return nil, err
	}
	var shown []string
	if s.kinds == nil {
		s.kinds = hostKeyKinds()
	}
	for kinds := s.kinds; ; {
		l, stranger, err := s.handshake(proofs, slices.Concat(kinds...))
		_, noOther := errors.AsType[*ssh.AlgorithmNegotiationError](err)
		if err == nil {
			s.kinds = kinds
			return l, nil
		} else if stranger != nil {
			shown = append(shown, describe(stranger))
			rest := slices.DeleteFunc(slices.Clone(kinds), func(kind []string) bool { return slices.Contains(kind, stranger.Type()) })
			if noOther = len(rest) == 0 || len(rest) == len(kinds); !noOther {
				kinds = rest
				continue
			}
		}
		if s.kinds = nil; noOther && shown != nil {
			return nil, fmt.Errorf("%s is not the server that was expected, so nothing was sent to it: it offers the host key %s; "+
				"if its owner confirms that, put it in host_key or known_hosts", s.address, strings.Join(shown, " or "))
		}
		return nil, err
	}
}

func (s *server) handshake(proofs []ssh.AuthMethod, algorithms []string) (l *link, stranger ssh.PublicKey, err error) {
	conn, err := (&net.Dialer{Timeout: s.timeout}).DialContext(s.life, "tcp", s.address)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot connect to %s: %w; check the URL, and that the server is running", s.address, adapter.NetCause(err))
	}
	l = &link{server: s, conn: conn, ended: make(chan struct{})}
	late := time.AfterFunc(s.timeout, func() { _ = conn.Close() })
	defer context.AfterFunc(s.life, func() { _ = conn.Close() })() // from then on, the watch does
	var shown atomic.Pointer[ssh.PublicKey]
	var trusted atomic.Bool
	c, channels, requests, err := ssh.NewClientConn(conn, s.address, &ssh.ClientConfig{
		User: s.user, Auth: proofs, HostKeyAlgorithms: algorithms,
		HostKeyCallback: func(host string, remote net.Addr, key ssh.PublicKey) error {
			shown.Store(&key)
			if trusted.Store(s.trusts(host, remote, key)); !trusted.Load() {
				return errors.New("its host key is not trusted")
			}
			return nil
		},
	})
	if err == nil {
		l.hostKey = describe(*shown.Load())
		err = l.start(ssh.NewClient(c, channels, requests))
	}
	switch inTime := late.Stop(); {
	case !inTime:
		err = fmt.Errorf("%s did not answer within %v; check the URL, or raise timeout", s.address, s.timeout)
	case err == nil:
		go l.watch()
		return l, nil, nil
	case shown.Load() != nil && !trusted.Load():
		stranger = *shown.Load()
	case strings.Contains(err.Error(), "unable to authenticate"):
		err = fmt.Errorf("%s refused the login of %s; check the user, and the password or key", s.address, s.user)
	default:
		err = fmt.Errorf("cannot start SFTP with %s: %w", s.address, adapter.NetCause(err))
	}
	_ = conn.Close()
	return nil, stranger, err
}

func (l *link) start(c *ssh.Client) error {
	session, err := c.NewSession()
	if err != nil {
		return err
	}
	in, inErr := session.StdinPipe()
	out, outErr := session.StdoutPipe()
	if err = cmp.Or(inErr, outErr, session.RequestSubsystem("sftp")); err != nil {
		return err
	}
	if l.Client, err = sftp.NewClientPipe(readFunc(func(p []byte) (int, error) {
		defer l.heard.Store(true)
		return out.Read(p)
	}), in, sftp.UseConcurrentWrites(true)); err != nil {
		return err
	}
	l.version = strings.TrimPrefix(string(c.ServerVersion()), "SSH-2.0-")
	_, l.syncs = l.HasExtension("fsync@openssh.com")
	_, l.replaces = l.HasExtension("posix-rename@openssh.com")
	l.refuses = l.syncs && strings.HasPrefix(l.version, "OpenSSH")
	go func() {
		_ = l.Wait()
		l.end(errCut)
	}()
	return nil
}

var errCut = errors.New("the server or the network ended it")

type readFunc func([]byte) (int, error)

func (f readFunc) Read(p []byte) (int, error) { return f(p) }

// watch ends a connection on which the server owes answers and gives none. A long transfer that is moving is left alone.
func (l *link) watch() {
	const looks = 8
	ticker := time.NewTicker(max(l.server.timeout/looks, time.Millisecond))
	defer ticker.Stop()
	for silent := 0; silent <= looks; silent++ {
		select {
		case <-l.ended:
			return
		case <-l.server.life.Done():
			l.end(errors.New("sheaf is stopping"))
		case <-ticker.C:
			if l.heard.Swap(false) || l.owed.Load() == 0 {
				silent = 0
			}
		}
	}
	l.end(fmt.Errorf("the server was silent for %v, which is the timeout", l.server.timeout))
}

// do makes a call. Any error but the server's own answer ends the connection, and is of the kind Down.
func (l *link) do(call func() error) error {
	l.owed.Add(1)
	defer l.owed.Add(-1)
	err := call()
	_, answered := errors.AsType[*sftp.StatusError](err)
	if _, named := errors.AsType[*fs.PathError](err); err == nil || answered || named || absent(err) || errors.Is(err, fs.ErrPermission) {
		return err
	}
	l.end(errCut)
	return l.cause
}

func absent(err error) bool { return errors.Is(err, fs.ErrNotExist) }
