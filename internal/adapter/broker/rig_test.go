package broker_test

import (
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/adapter/adaptertest"
	"github.com/sheaf-engine/sheaf/internal/adapter/kafka"
	"github.com/sheaf-engine/sheaf/internal/adapter/nats"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/testkit/brokertest"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
)

// The tests of both adapters are here, as they share most of their promises.

type msg = brokertest.Message

// A rig is a broker, and the store of a location that reads from it.
type rig struct {
	*testing.T
	brokertest.Broker
	inbox *adaptertest.Inbox
	log   *strings.Builder
}

func newRig(t *testing.T, b brokertest.Broker) rig {
	return rig{t, b, new(adaptertest.Inbox), new(strings.Builder)}
}

func each(t *testing.T, test func(rig)) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, b brokertest.Broker) { test(newRig(t, b)) })
}

func (r rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func asIs(path string) string { return path }

func lookup(name string) (*message.Property, error) {
	if i := slices.IndexFunc(message.System, func(p *message.Property) bool { return p.Key == name }); i >= 0 {
		return message.System[i], nil
	}
	return message.FromHeader(tree.Name{Local: name}), nil
}

func (r rig) listener(more string) (l adapter.Listener) {
	var err error
	if at, log := brokertest.Location(r.T, r.Source(more)), slog.New(slog.NewTextHandler(r.log, nil)); at.NATS != nil {
		l, err = nats.NewListener(at.NATS, asIs, log)
	} else {
		l, err = kafka.NewListener(at.Kafka, asIs, log)
	}
	r.must(err)
	return l
}

func (r rig) target(more string) adapter.Target { return r.targetOf("Out", more) }

func (r rig) targetOf(port, more string) adapter.Target {
	var t interface {
		adapter.Target
		Close()
	}
	var err error
	if to := brokertest.Transport(r.T, port, r.Target(more)); to.NATS != nil {
		t, err = nats.NewTarget(to.NATS, asIs, lookup)
	} else {
		t, err = kafka.NewTarget(to.Kafka, asIs, lookup)
	}
	r.must(err)
	r.Cleanup(t.Close)
	return t
}

func (r rig) put(bodies ...string) {
	var messages []msg
	for _, body := range bodies {
		messages = append(messages, msg{Body: body})
	}
	r.Put(messages...)
}

func (r rig) drain(more string) error { return r.listener(more).Listen(r.Context(), r.inbox, true) }

// drained drains, and checks all that has ever been published.
func (r rig) drained(more string, want ...string) {
	r.Helper()
	r.must(r.drain(more))
	r.equal(r.inbox.Contents(), want...)
}

func (r rig) awaitPublished(want ...string) {
	r.Helper()
	adaptertest.Await(r.T, "inputs", func() bool { return len(r.inbox.Inputs()) >= len(want) })
	r.equal(r.inbox.Contents(), want...)
}

func (r rig) equal(got []string, want ...string) {
	r.Helper()
	if !slices.Equal(got, want) {
		r.Fatalf("got %d, want %d:\n%.60q\n%.60q", len(got), len(want), got[:min(len(got), 30)], want[:min(len(want), 30)])
	}
}

func (r rig) holds(want ...string) {
	r.Helper()
	r.equal(brokertest.Bodies(r.All()), want...)
}

func (r rig) says(err error, texts ...string) {
	r.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			r.Fatalf("got %v, want %q", err, text)
		}
	}
}

func (r rig) prepare(t adapter.Target, b *adapter.Batch) adapter.Plan {
	r.Helper()
	plan, err := t.Prepare(r.Context(), b)
	r.must(err)
	return plan
}

// commit returns a word for what became of each message.
func (r rig) commit(t adapter.Target, b *adapter.Batch, plan adapter.Plan) (fates []string) {
	r.Helper()
	r.must(t.Commit(r.Context(), b, plan))
	r.must(t.Forget(r.Context(), b.ID, plan))
	for _, m := range b.Messages {
		switch {
		case m.Err == nil:
			fates = append(fates, "sent")
		case errors.Is(m.Err, adapter.ErrNotTried):
			fates = append(fates, "untried")
		default:
			fates = append(fates, []string{"failed", "refused", "down", "doubt"}[adapter.KindOf(m.Err)])
		}
	}
	return fates
}

func (r rig) send(t adapter.Target, b *adapter.Batch) []string {
	r.Helper()
	return r.commit(t, b, r.prepare(t, b))
}

// withValues returns a batch whose bodies are also the values of the property V.
func withValues(values ...string) *adapter.Batch {
	b := adaptertest.Batch(values...)
	for i, value := range values {
		b.Messages[i].Interchange = &message.Interchange{ID: message.NewInterchangeID(), Properties: map[string]string{message.HeaderKey("V"): value}}
	}
	return b
}
