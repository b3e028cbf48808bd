// Package http is BizTalk's HTTP adapter: a listener that answers once an input is stored, and a target that makes a request for each message.
package http

import (
	"log/slog"
	"net/netip"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/lazy"
)

// Name is the adapter's in BizTalk.
const Name = "HTTP"

const keyHeader = "Idempotency-Key"

// An Adapter makes the listeners and targets of one application.
type Adapter struct {
	resolve   func(path string) string
	log       *slog.Logger
	endpoints []*endpoint
	targets   []*Target
}

// New returns an adapter that finds certificates with resolve.
func New(resolve func(path string) string, log *slog.Logger) *Adapter {
	return &Adapter{resolve: resolve, log: log}
}

// Open starts to answer on the addresses, so that a location which is stopped can say so.
func (a *Adapter) Open() {
	for _, e := range a.endpoints {
		if e.wanted {
			_ = e.open() // Listen tries again, and reports it
		}
	}
}

// Close ends all connections.
func (a *Adapter) Close() {
	for _, e := range a.endpoints {
		e.close()
	}
	for _, t := range a.targets {
		t.client.CloseIdleConnections()
	}
}

// Loopback reports whether what is sent to a host stays on this machine.
func Loopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback() || strings.EqualFold(host, "localhost")
}

var (
	headerName = lazy.Regexp("^[\\w!#$%&'*+.^`|~-]+$")
	// secretName matches the headers that usually hold a credential.
	secretName = lazy.Regexp(`(?i)authoriz|auth\b|cookie|token|secret|password|(api|access|subscription|functions)[-_]?key`)
)

func hasControl(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7F })
}
