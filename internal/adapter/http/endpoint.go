package http

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/config"
)

// An endpoint is an address, which locations share by path.
type endpoint struct {
	address string
	files   [3]string // of its TLS settings
	tls     *tls.Config
	log     *slog.Logger
	paths   map[string]*Listener
	wanted  bool // by a location that is enabled
	room    int  // for connections

	mu     sync.Mutex
	server *http.Server
}

// silence is how long a sender may leave a request unfinished without sending anything.
const silence = 30 * time.Second

// spareConnections is how many an address keeps beyond its locations' max_requests.
const spareConnections = 2048

func (a *Adapter) endpoint(settings *config.HTTPSource) (e *endpoint, err error) {
	e = &endpoint{address: settings.Listen, log: a.log, paths: map[string]*Listener{}, room: spareConnections}
	if t := settings.TLS; t != nil {
		e.files = [3]string{t.CA, t.Cert, t.Key}
		if e.tls, err = t.Server(a.resolve); err != nil {
			return nil, err
		}
	}
	for _, other := range a.endpoints {
		if other.address == e.address && other.files != e.files {
			return nil, settings.Errorf("tls", "another location listens on %s with other TLS settings; give both the same, or this another port", e.address)
		} else if other.address == e.address {
			return other, nil
		}
	}
	a.endpoints = append(a.endpoints, e)
	return e, nil
}

func (e *endpoint) open() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.server != nil {
		return nil
	}
	socket, err := new(net.ListenConfig).Listen(context.Background(), "tcp", e.address)
	if err != nil {
		return fmt.Errorf("cannot listen on %s: %w; stop what has that address, or choose another", e.address, adapter.NetCause(err))
	}
	opened := time.Now()
	server := &http.Server{
		Handler:   http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { e.serve(w, r, opened) }),
		TLSConfig: e.tls.Clone(), ReadHeaderTimeout: silence, ReadTimeout: silence, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(e.log.Handler(), slog.LevelDebug),
	}
	server.ConnState = limitConnections(server, e.room)
	if e.server = server; e.tls != nil {
		go server.ServeTLS(socket, "", "") //nolint:errcheck // it ends only when it is closed
	} else {
		go server.Serve(socket) //nolint:errcheck // the same
	}
	return nil
}

// limitConnections keeps senders from taking the descriptors and memory that the MessageBox needs.
// Idle connections are closed as the limit nears, and past it new ones are.
func limitConnections(server *http.Server, room int) func(net.Conn, http.ConnState) {
	var mu sync.Mutex
	open, crowded := 0, room*3/4
	return func(conn net.Conn, state http.ConnState) {
		if state != http.StateNew && state != http.StateClosed {
			return
		}
		mu.Lock()
		defer mu.Unlock()
		if state == http.StateClosed {
			if open--; open == crowded {
				server.SetKeepAlivesEnabled(true)
			}
		} else if open++; open > room {
			_ = conn.Close()
		} else if open == crowded+1 {
			server.SetKeepAlivesEnabled(false)
		}
	}
}

// close lets the last answers go out first.
func (e *endpoint) close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.server != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = e.server.Shutdown(ctx)
		_ = e.server.Close()
		e.server = nil
	}
}

// route spells a path as locations are found by it. As in IIS, letter case and a last slash do not count.
func route(path string) string { return strings.ToLower(strings.TrimSuffix(path, "/")) }

func (e *endpoint) serve(w http.ResponseWriter, r *http.Request, opened time.Time) {
	l := e.paths[route(r.URL.Path)]
	if l == nil {
		answer(w, nil, refuse(http.StatusNotFound, "no receive location has this path"))
		return
	}
	select {
	case <-l.begun:
	default: // the engine may be a moment from starting it
		select {
		case <-l.begun:
		case <-time.After(time.Until(opened.Add(2 * time.Second))):
		}
	}
	l.serve(w, r)
}
