// Package brokertest starts throwaway message brokers on loopback, and plays their other clients.
package brokertest

import (
	"context"
	"io"
	"net"
	"path/filepath"
	"sync"
	"testing"

	"github.com/sheaf-engine/sheaf/internal/config"
)

// A Broker has one stream or topic for a test.
type Broker interface {
	// Source and Target return a transport's key and its settings as YAML, with more keys added.
	Source(more string) string
	Target(more string) string

	Put(messages ...Message)
	// All returns what a consumer can see, in order.
	All() []Message
	// Unacknowledged counts the messages that the Source has yet to acknowledge.
	Unacknowledged() int

	// Make makes the stream or topic, which takes messages of up to so many bytes. There is one to begin with.
	Make(limit int)
	Delete()
	// Expire removes every message, as retention would.
	Expire()

	// Stop ends the broker, and Start starts it again with what it had. Cut only cuts its connections.
	Stop()
	Start()
	Cut()
}

// A Message is one in a broker.
type Message struct {
	// Label is a Kafka record's key, or the last part of a NATS subject.
	ID, Label, Body string
	Headers         map[string]string
}

// usualLimit is the size of the largest message that a new broker takes.
const usualLimit = 4 << 20

// Bodies returns those of messages.
func Bodies(messages []Message) (bodies []string) {
	for _, m := range messages {
		bodies = append(bodies, m.Body)
	}
	return bodies
}

// Each runs a test on a new broker of each kind.
func Each(t *testing.T, test func(*testing.T, Broker)) {
	t.Run("nats", func(t *testing.T) { t.Parallel(); test(t, NewNATS(t, nil)) })
	t.Run("kafka", func(t *testing.T) { t.Parallel(); test(t, NewKafka(t, 1)) })
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func settings(t *testing.T, text string) *config.App {
	t.Helper()
	app, err := config.Parse(filepath.Join(t.TempDir(), config.FileName), []byte(text))
	must(t, err)
	return app
}

// Location reads the settings that Source gives.
func Location(t *testing.T, source string) *config.Location {
	return &settings(t, "receive: {RP: {locations: {In: {"+source+"}}}}").Receive[0].Locations[0]
}

// Transport reads those that Target gives, for a port.
func Transport(t *testing.T, port, target string) *config.Transport {
	return &settings(t, "send: {"+port+": {"+target+"}}").Send[0].Transport
}

// A door keeps a broker's port while the broker is stopped, so that no other test is given it.
type door struct {
	listener net.Listener
	mu       sync.Mutex
	inner    string // the broker's own address
	open     []net.Conn
}

func newDoor(t *testing.T) *door {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	d := &door{listener: listener}
	t.Cleanup(func() { _ = listener.Close(); d.Cut() })
	go func() {
		for {
			outer, err := listener.Accept()
			if err != nil {
				return
			}
			d.admit(t.Context(), outer)
		}
	}()
	return d
}

func (d *door) admit(ctx context.Context, outer net.Conn) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.inner == "" {
		_ = outer.Close()
		return
	}
	inner, err := new(net.Dialer).DialContext(ctx, "tcp", d.inner)
	if err != nil {
		_ = outer.Close()
		return
	}
	d.open = append(d.open, outer, inner)
	for from, to := range map[net.Conn]net.Conn{outer: inner, inner: outer} {
		go func() { _, _ = io.Copy(to, from); _ = to.Close() }()
	}
}

// lead sends new connections to an address or, with none, turns them away.
func (d *door) lead(inner string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.inner = inner
}

// Cut is for Broker.
func (d *door) Cut() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, c := range d.open {
		_ = c.Close()
	}
	d.open = nil
}
