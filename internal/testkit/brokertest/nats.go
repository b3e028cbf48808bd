package brokertest

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// NATS is a real server, in this process, with the stream ORDERS of the subjects orders.>.
type NATS struct {
	*door
	// JS is the test's own client, and Config what Make makes.
	JS     jetstream.JetStream
	Config jetstream.StreamConfig

	t       *testing.T
	options server.Options
	signIn  []nats.Option
	server  *server.Server
}

// NewNATS starts a server. Adjust, unless nil, may change its options, and then signIn must let the test's client in.
func NewNATS(t *testing.T, adjust func(*server.Options), signIn ...nats.Option) *NATS {
	n := &NATS{door: newDoor(t), t: t, signIn: signIn, options: server.Options{
		Host: "127.0.0.1", Port: -1, JetStream: true, StoreDir: t.TempDir(), NoLog: true, NoSigs: true, MaxPayload: 8 << 20,
	}}
	if adjust != nil {
		adjust(&n.options)
	}
	n.Config = jetstream.StreamConfig{Name: "ORDERS", Subjects: []string{"orders.>"}}
	n.Start()
	t.Cleanup(n.Stop)
	n.Make(usualLimit)
	return n
}

// URL is where sheaf finds it.
func (n *NATS) URL() string { return "nats://" + n.listener.Addr().String() }

// Source is for Broker.
func (n *NATS) Source(more string) string {
	return fmt.Sprintf("nats: {url: %q, stream: ORDERS, consumer: sheaf, %s}", n.URL(), more)
}

// Target is for Broker.
func (n *NATS) Target(more string) string {
	if !strings.Contains(more, "subject:") {
		more = "subject: orders.new, " + more
	}
	return fmt.Sprintf("nats: {url: %q, stream: ORDERS, %s}", n.URL(), more)
}

// Start is for Broker.
func (n *NATS) Start() {
	var err error
	n.server, err = server.NewServer(n.options.Clone())
	must(n.t, err)
	if n.server.Start(); !n.server.ReadyForConnections(time.Minute) {
		n.t.Fatal("the NATS server did not start")
	}
	nc, err := nats.Connect(n.server.ClientURL(), append(n.signIn, nats.NoReconnect(), nats.Timeout(time.Minute))...)
	must(n.t, err)
	n.JS, err = jetstream.New(nc, jetstream.WithDefaultTimeout(time.Minute), jetstream.WithPublishAsyncMaxPending(1<<20))
	must(n.t, err)
	n.lead(n.server.Addr().String())
}

// Stop is for Broker.
func (n *NATS) Stop() {
	n.lead("")
	n.JS.Conn().Close()
	n.server.Shutdown()
	n.server.WaitForShutdown()
}

// Make is for Broker.
func (n *NATS) Make(limit int) {
	n.Config.MaxMsgSize = int32(limit)
	_, err := n.JS.CreateOrUpdateStream(n.t.Context(), n.Config)
	must(n.t, err)
}

// Delete is for Broker.
func (n *NATS) Delete() {
	n.Expire() // the server keeps the files if it is still removing those of the last deletion
	must(n.t, n.JS.DeleteStream(n.t.Context(), n.Config.Name))
}

// Stream returns it as it stands.
func (n *NATS) Stream() jetstream.Stream {
	stream, err := n.JS.Stream(n.t.Context(), n.Config.Name)
	must(n.t, err)
	return stream
}

// Expire is for Broker.
func (n *NATS) Expire() { must(n.t, n.Stream().Purge(n.t.Context())) }

// Put is for Broker. It waits out the duplicate window of an ID that the server has seen.
func (n *NATS) Put(messages ...Message) {
	futures := make([]jetstream.PubAckFuture, len(messages))
	for i, m := range messages {
		out := nats.NewMsg("orders." + cmp.Or(m.Label, "new"))
		for name, value := range m.Headers {
			out.Header.Set(name, value)
		}
		if out.Data = []byte(m.Body); m.ID != "" {
			out.Header.Set(jetstream.MsgIDHeader, m.ID)
		}
		var err error
		futures[i], err = n.JS.PublishMsgAsync(out)
		must(n.t, err)
	}
	for i, f := range futures {
		select {
		case err := <-f.Err():
			n.t.Fatal(err)
		case ack := <-f.Ok():
			if ack.Duplicate {
				time.Sleep(50 * time.Millisecond)
				n.Put(messages[i])
			}
		}
	}
}

// All is for Broker.
func (n *NATS) All() (all []Message) {
	stream := n.Stream()
	for next := uint64(1); ; {
		raw, err := stream.GetMsg(n.t.Context(), next, jetstream.WithGetMsgSubject(">"))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return all
		}
		must(n.t, err)
		m := Message{raw.Header.Get(jetstream.MsgIDHeader), strings.TrimPrefix(raw.Subject, "orders."), string(raw.Data), map[string]string{}}
		for name := range raw.Header {
			m.Headers[name] = raw.Header.Get(name)
		}
		all, next = append(all, m), raw.Sequence+1
	}
}

// Unacknowledged is for Broker.
func (n *NATS) Unacknowledged() int {
	stream := n.Stream()
	consumer, err := stream.Consumer(n.t.Context(), "sheaf")
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		return int(stream.CachedInfo().State.Msgs)
	}
	must(n.t, err)
	// A message counts as pending only a moment after it is stored.
	info := consumer.CachedInfo()
	if info.Config.FilterSubject == "" {
		return int(stream.CachedInfo().State.LastSeq-min(info.Delivered.Stream, stream.CachedInfo().State.LastSeq)) + info.NumAckPending
	}
	return int(info.NumPending) + info.NumAckPending
}
