package http

import (
	"context"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/config"
)

// A Listener takes the requests for one path.
type Listener struct {
	credentials
	settings      *config.HTTPSource
	endpoint      *endpoint
	name, address string
	text, enabled bool
	turns         chan struct{} // holds one for each request that is being read
	// patience is how long a request waits for its turn, and a stop for the requests that have one.
	patience time.Duration

	begin sync.Once
	begun chan struct{}
	mu    sync.Mutex
	shift *shift // nil while it is stopped
}

// Listener checks a location's settings. Its name keeps its senders' keys apart from those of others.
func (a *Adapter) Listener(name string, location *config.Location) (*Listener, error) {
	s := location.HTTP
	host, port, err := net.SplitHostPort(s.Listen)
	if n, _ := strconv.ParseUint(port, 10, 32); err != nil || n == 0 || n > 65535 || strings.ContainsAny(host, "/@") {
		return nil, s.Errorf("listen", "expected an address and a port, such as 127.0.0.1:8080 or :8443; a path goes in path")
	}
	if !strings.HasPrefix(s.Path, "/") || strings.ContainsAny(s.Path, "?#*%") {
		return nil, s.Errorf("path", "expected a path such as /orders, with no query, pattern or percent-encoding")
	}
	for _, p := range s.Properties {
		if !headerName().MatchString(p.Value) || secretName().MatchString(p.Value) {
			return nil, p.Errorf("", "expected the name of a header that holds no credential, as properties are stored and shown")
		}
	}
	l := &Listener{
		settings: s, name: name, address: "http://" + s.Listen + s.Path, text: !location.Pipeline.PassThrough,
		turns: make(chan struct{}, s.MaxRequests), patience: 10 * time.Second, begun: make(chan struct{}),
	}
	if s.TLS != nil {
		l.address = "https://" + s.Listen + s.Path
	}
	if l.credentials, err = credentialsOf(s, host); err != nil {
		return nil, err
	} else if l.endpoint, err = a.endpoint(s); err != nil {
		return nil, err
	}
	if other := l.endpoint.paths[route(s.Path)]; other != nil && location.Enabled && other.enabled {
		return nil, s.Errorf("path", "location %s has this address and path; choose another", other.name)
	} else if other == nil || location.Enabled {
		l.endpoint.paths[route(s.Path)] = l
	}
	l.endpoint.room += s.MaxRequests
	l.enabled, l.endpoint.wanted = location.Enabled, l.endpoint.wanted || location.Enabled
	return l, nil
}

// Address is the location's, as BTS.InboundTransportLocation gives it.
func (l *Listener) Address() string { return l.address }

// Listen is for adapter.Listener. Nothing waits to be drained.
func (l *Listener) Listen(ctx context.Context, inbox adapter.Inbox, drain bool) error {
	if drain {
		return nil
	} else if err := l.endpoint.open(); err != nil {
		return err
	}
	work, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	s := newShift(work, inbox)
	l.setShift(s)
	l.begin.Do(func() { close(l.begun) })
	inbox.Report(nil)
	<-ctx.Done()
	l.setShift(nil)
	defer time.AfterFunc(l.patience, abandon).Stop()
	s.end()
	return nil
}

func (l *Listener) setShift(s *shift) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.shift = s
}

// join adds a request to the shift, if there is one.
func (l *Listener) join() *shift {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.shift != nil {
		l.shift.requests.Add(1)
	}
	return l.shift
}
