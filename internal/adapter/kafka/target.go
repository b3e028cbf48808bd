package kafka

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/adapter/broker"
	"github.com/sheaf-engine/sheaf/internal/adapter/macro"
	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/filter"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

// idHeader carries a message's ID.
const idHeader = "Sheaf-Message-Id"

// A Target produces each batch in a transaction. Its plan says where the topics ended before,
// so that if the outcome is lost the producer can be fenced and the topics read for the batch's IDs.
type Target struct {
	cluster    *cluster
	settings   *config.KafkaTarget
	topic, key macro.Pattern
	headers    *broker.Headers

	mu    sync.Mutex
	most  int
	spare []*producer
	busy  map[string]*producer // by batch
}

type plan struct {
	broker.Plan
	// Producer is the transactional ID, if there is one.
	Producer string   `json:"producer"`
	Topics   []ending `json:"topics"`
}

// An ending is where each partition of a topic ended.
type ending struct {
	Topic topic   `json:"topic"`
	Ends  []int64 `json:"ends"`
}

// mostMessages is what one transaction takes.
const mostMessages = 16384

// NewTarget checks the settings, and connects to nothing. Resolve finds the files that they name.
func NewTarget(settings *config.KafkaTarget, resolve func(string) string, lookup filter.Lookup) (t *Target, err error) {
	t = &Target{settings: settings, most: mostMessages, busy: map[string]*producer{}}
	if t.topic, err = macro.Parse(settings.Topic, lookup); err != nil {
		return nil, settings.Errorf("topic", "%v", err)
	} else if !isTopic(broker.Sample(t.topic)) {
		return nil, settings.Errorf("topic", "%s, but found %q", notATopic, settings.Topic)
	}
	if t.key, err = macro.Parse(settings.Key, lookup); err != nil {
		return nil, settings.Errorf("key", "%v", err)
	}
	if !settings.Transactions && settings.Has("transactional_id") {
		return nil, settings.Errorf("transactional_id", "it has no use without transactions; remove it")
	}
	if t.headers, err = broker.NewHeaders(&settings.Place, &settings.Labelling, idHeader, lookup); err == nil {
		t.cluster, err = newCluster(&settings.Kafka, resolve)
	}
	return t, err
}

// Address names the topic.
func (t *Target) Address() string { return "kafka://" + t.cluster.address + "/" + t.settings.Topic }

// Most returns how many messages the next batch should have.
func (t *Target) Most() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.most
}

func (t *Target) setMost(n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.most = min(n, mostMessages)
}

// Check is for adapter.Checker.
func (t *Target) Check(ctx context.Context) (string, error) {
	c, err := t.cluster.client()
	if err != nil {
		return "", err
	}
	defer c.Close()
	if t.topic.Varies() {
		return "it answers; the topic depends on each message", t.cluster.explain(c.Ping(ctx))
	}
	found, err := c.topic(ctx, t.settings.Topic)
	return fmt.Sprintf("topic %s has %d partitions", found.Name, found.partitions), t.cluster.explain(err)
}

// Close lets go of the connections.
func (t *Target) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, p := range t.spare {
		p.Close()
	}
	for _, p := range t.busy {
		p.Close()
	}
	t.spare = nil
	clear(t.busy)
}

func (t *Target) borrow() (*producer, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.spare) == 0 {
		return t.newProducer()
	}
	p := t.spare[len(t.spare)-1]
	t.spare = t.spare[:len(t.spare)-1]
	return p, nil
}

func (t *Target) giveBack(p *producer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	p.records, t.spare = nil, append(t.spare, p)
}

// takeBack returns the producer that prepared a batch, or nil.
func (t *Target) takeBack(batchID string) *producer {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := t.busy[batchID]
	delete(t.busy, batchID)
	return p
}

// Hold is for adapter.Target.
func (*Target) Hold(string, adapter.Plan) {}

// Prepare is for adapter.Target.
func (t *Target) Prepare(ctx context.Context, b *adapter.Batch) (adapter.Plan, error) {
	p, err := t.borrow()
	if err != nil {
		return nil, err
	}
	topics, err := t.compose(ctx, p, b)
	if err == nil {
		err = p.identify(ctx) // now, so that whoever reads the plan can fence it
	}
	if err != nil {
		p.Close()
		return nil, t.cluster.explain(err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.busy[b.ID] = p
	return adapter.Encode(Name, &plan{t.headers.Plan(b), p.id, topics}), nil
}

// compose gives a producer the messages of a batch that can be sent, and fails the others.
func (t *Target) compose(ctx context.Context, p *producer, b *adapter.Batch) (topics []ending, err error) {
	problems := map[string]error{}
	for i := range b.Messages {
		m := &b.Messages[i]
		if m.Err != nil {
			continue
		}
		r, err := t.record(m)
		if err != nil {
			b.Fail(i, adapter.Refused.Wrap(err))
			continue
		}
		problem, known := problems[r.Topic]
		if !known {
			e, err := p.find(ctx, r.Topic)
			// A message that names a topic of its own must not hold up the rest for ever.
			if _, missing := errors.AsType[missingTopic](err); err == nil {
				topics = append(topics, e)
			} else if !t.topic.Varies() || !missing && !errors.Is(err, kerr.TopicAuthorizationFailed) {
				return nil, err
			}
			problem = t.cluster.explain(err)
			problems[r.Topic] = problem
		}
		if problem == nil {
			problem = p.add(ctx, r, &m.Message)
		}
		if problem != nil {
			b.Fail(i, problem)
		}
	}
	return topics, nil
}

// record returns one without its value.
func (t *Target) record(m *adapter.Message) (*kgo.Record, error) {
	name, err := t.topic.Append(nil, &m.Message, nil)
	if err != nil {
		return nil, fmt.Errorf("its topic %w", err)
	}
	r := &kgo.Record{Topic: string(name), Headers: append(make([]kgo.RecordHeader, 0, 8), kgo.RecordHeader{Key: idHeader, Value: []byte(t.headers.ID(m))})}
	if !isTopic(r.Topic) || strings.HasPrefix(r.Topic, "__") {
		return nil, fmt.Errorf("its topic would be %q, but %s, and only Kafka's own begin with __; correct the message", scan.Clip(name), notATopic)
	}
	if r.Key, err = t.key.Append(nil, &m.Message, nil); err != nil {
		return nil, fmt.Errorf("its key %w", err)
	}
	t.headers.Each(&m.Message, func(name string, value []byte) {
		r.Headers = append(r.Headers, kgo.RecordHeader{Key: name, Value: value})
	})
	return r, nil
}

// Commit is for adapter.Target.
func (t *Target) Commit(ctx context.Context, b *adapter.Batch, data adapter.Plan) error {
	if err := adapter.Fenced(ctx); err != nil {
		return err
	}
	b.Receipt = t.Address()
	var failure error
	if p := t.takeBack(b.ID); p != nil && b.Repeat {
		p.Close()
	} else if p != nil {
		if failure = p.produce(ctx); failure == nil {
			t.giveBack(p)
			t.setMost(t.Most() + t.Most()/2 + 1)
			return nil
		}
		p.Close()
	}
	before := new(plan)
	if err := adapter.Decode(data, before); err != nil {
		return err
	}
	unsure := before.Unsure(b)
	sent := len(unsure)
	doubt, err := t.cluster.search(ctx, before, unsure)
	switch {
	case err != nil:
		return t.cluster.explain(err)
	case doubt != "" && (before.Producer == "" || !isRefusal(failure) && !isDenial(failure)): // after which it was never committed
		broker.Judge(unsure, broker.InDoubt(doubt))
	case failure == nil:
		broker.Judge(unsure, adapter.ErrNotTried)
	case !isRefusal(failure) && (!isDenial(failure) || !t.topic.Varies()):
		broker.Judge(unsure, adapter.Down.Wrap(t.cluster.explain(failure)))
	case isDenial(failure) && len(before.Topics) == 1: // as for a topic that is not there
		broker.Judge(unsure, fmt.Errorf("topic %s: %w; let the user write to it", before.Topics[0].Topic.Name, t.cluster.explain(failure)))
	case sent == 1:
		broker.Judge(unsure, adapter.Refused.Wrap(t.cluster.explain(failure)))
	default: // the broker refuses records together, so smaller batches must find the one at fault
		t.setMost(sent / 2)
		broker.Judge(unsure, adapter.ErrNotTried)
	}
	return nil
}

func isRefusal(err error) bool {
	return errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge) || errors.Is(err, kerr.InvalidRecord)
}

func isDenial(err error) bool { return errors.Is(err, kerr.TopicAuthorizationFailed) }

// Forget is for adapter.Target.
func (t *Target) Forget(_ context.Context, batchID string, _ adapter.Plan) error {
	t.LetGo(batchID)
	return nil
}

// LetGo is for adapter.BatchKeeper.
func (t *Target) LetGo(batchID string) {
	if p := t.takeBack(batchID); p != nil { // another host may have fenced it
		p.Close()
	}
}
