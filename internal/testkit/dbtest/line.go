package dbtest

import (
	"io"
	"net"
	"net/url"
	"sync/atomic"
	"testing"
)

// A Line passes connections on to one of the tests' servers, and cuts them when it is told to.
type Line struct {
	// URL leads to the same database, by way of the line.
	URL string

	left, cuts atomic.Int64
}

// NewLine starts one on loopback, until the test ends.
func NewLine(tb testing.TB, to string) *Line {
	tb.Helper()
	u, err := url.Parse(to)
	if err != nil {
		tb.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = listener.Close() }) // nothing depends on it
	l, server := new(Line), u.Host
	u.Host = listener.Addr().String()
	l.URL = u.String()
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go l.pass(client, server)
		}
	}()
	return l
}

// CutAfter drops the nth answer from now, and its connection, so that the client cannot know what the server did. Zero cuts none.
func (l *Line) CutAfter(n int) { l.left.Store(int64(n)) }

// Cuts returns how many there have been.
func (l *Line) Cuts() int64 { return l.cuts.Load() }

func (l *Line) pass(client net.Conn, address string) {
	defer client.Close() //nolint:errcheck // it is being cut
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close() //nolint:errcheck // likewise
	go func() {
		_, _ = io.Copy(server, client) // until either side goes
		_ = server.Close()
	}()
	for buf := make([]byte, 1<<20); ; {
		n, err := server.Read(buf)
		if err != nil {
			return
		} else if l.left.Add(-1) == 0 {
			l.cuts.Add(1)
			return
		} else if _, err := client.Write(buf[:n]); err != nil {
			return
		}
	}
}
