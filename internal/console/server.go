// Package console serves the operator's pages, and guards them and the API.
package console

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/sheaf-engine/sheaf/internal/operator"
)

// Options say where the console listens, and who may use it.
type Options struct {
	Address string
	// CertFile and KeyFile are PEM. They are needed for any address but loopback.
	CertFile, KeyFile string
	// TokenFile and ReadTokenFile take the place of the environment's tokens.
	TokenFile, ReadTokenFile string
	// Folder is where a generated token is kept.
	Folder string
	Log    *slog.Logger
}

// A Server is a console that has its address.
type Server struct {
	listener net.Listener
	http     http.Server
	gate     *gate
	log      *slog.Logger
	stop     context.CancelFunc
}

const (
	mostUploaded = 256 << 20
	// Only a request with a token is given longer than patience, for an upload, a download or a search.
	patience     = 20 * time.Second
	longPatience = 15 * time.Minute
)

// Listen checks the options and takes the address, so that a mistake stops a run before it has begun.
func Listen(o Options) (*Server, error) {
	address, err := net.ResolveTCPAddr("tcp", o.Address)
	if err != nil || o.Address == "" {
		return nil, fmt.Errorf("expected an address such as 127.0.0.1:8470 for the console but found %q", o.Address)
	}
	secure, err := o.tlsConfig()
	if err != nil {
		return nil, err
	} else if secure == nil && !address.IP.IsLoopback() {
		return nil, fmt.Errorf("other machines can reach the console at %s, so it needs TLS; give --console-cert and --console-key, or use 127.0.0.1:%d",
			o.Address, address.Port)
	}
	tokens, err := o.tokens()
	if err != nil {
		return nil, err
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("the console cannot listen: %w; stop what uses that address, or choose another", err)
	}
	s := &Server{listener: listener, log: o.Log, gate: newGate(tokens, listener.Addr().(*net.TCPAddr).Port, o.Log)}
	scheme := "http://"
	if secure != nil {
		s.listener, scheme = tls.NewListener(listener, secure), "https://"
	}
	o.Log.Info("console listening", "url", scheme+listener.Addr().String()+"/", "token_in", tokens.origin)
	return s, nil
}

func (o *Options) tlsConfig() (*tls.Config, error) {
	if o.CertFile == "" && o.KeyFile == "" {
		return nil, nil //nolint:nilnil // none was asked for
	} else if o.CertFile == "" || o.KeyFile == "" {
		return nil, errors.New("the console needs both --console-cert and --console-key, or neither")
	}
	certificate, err := tls.LoadX509KeyPair(o.CertFile, o.KeyFile)
	if err != nil {
		return nil, fmt.Errorf("expected a PEM certificate in %s and its key in %s for the console: %w", o.CertFile, o.KeyFile, err)
	}
	return &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}, nil
}

// Serve answers requests until Close, and returns at once. Of the handlers, only probes needs no token.
func (s *Server) Serve(op *operator.Operator, api, probes http.Handler) {
	mux := http.NewServeMux()
	mux.Handle("/api/", s.gate.api(api))
	mux.Handle("/metrics", s.gate.metrics(probes))
	mux.Handle("/healthz", probes)
	mux.Handle("/readyz", probes)
	newSite(op, s.gate).route(mux)

	ctx, stop := context.WithCancel(context.Background())
	s.stop = stop
	s.http = http.Server{
		Handler: guarded(mux), BaseContext: func(net.Listener) context.Context { return ctx },
		ReadTimeout: patience, WriteTimeout: patience, IdleTimeout: time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	go func() {
		if err := s.http.Serve(s.listener); ctx.Err() == nil {
			s.log.Error("the console has stopped", "cause", err)
		}
	}()
}

// Close ends searches, gives other requests a moment to finish, and lets the address go.
func (s *Server) Close() {
	if s.stop != nil {
		s.stop()
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		if s.http.Shutdown(ctx) != nil {
			_ = s.http.Close() // cuts off those that are left
		}
	}
	_ = s.listener.Close() // Shutdown may have
}

// guarded gives every answer its protective headers, and refuses changes that another site asks for.
func guarded(next http.Handler) http.Handler {
	next = http.NewCrossOriginProtection().Handler(http.MaxBytesHandler(next, mostUploaded))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "+
			"form-action 'self'; base-uri 'none'; frame-ancestors 'none'")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("X-Frame-Options", "DENY")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}
