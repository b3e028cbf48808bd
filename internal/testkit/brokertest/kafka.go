package brokertest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Kafka is franz-go's fake broker or, if SHEAF_TEST_KAFKA gives its host:port, a real one. The
// topic and the group have one random name. A test that would disturb a real broker is skipped.
type Kafka struct {
	*door
	Topic, Address string
	// Settings are those that Make gives the topic.
	Settings map[string]*string

	t          *testing.T
	partitions int32
	options    []kfake.Opt
	signIn     []kgo.Opt
	fake       *kfake.Cluster
}

// NewKafka starts a broker, whose topic has so many partitions.
func NewKafka(t *testing.T, partitions int32) *Kafka {
	address := os.Getenv("SHEAF_TEST_KAFKA")
	if address == "" {
		return NewFakeKafka(t, partitions, nil)
	}
	k := &Kafka{Topic: "sheaf-" + rand.Text(), Address: address, Settings: map[string]*string{}, t: t, partitions: partitions}
	k.Make(usualLimit)
	t.Cleanup(func() { _, _ = k.Admin().DeleteTopic(context.WithoutCancel(t.Context()), k.Topic) })
	return k
}

// NewFakeKafka starts a fake with options, after which signIn must let the test's client in.
func NewFakeKafka(t *testing.T, partitions int32, options []kfake.Opt, signIn ...kgo.Opt) *Kafka {
	k := &Kafka{door: newDoor(t), Topic: "orders", Settings: map[string]*string{}, t: t, partitions: partitions, signIn: signIn}
	k.Address, k.options = k.listener.Addr().String(), append(options, kfake.NumBrokers(1), kfake.DataDir(t.TempDir()), kfake.ListenFn(k.listen))
	k.Start()
	t.Cleanup(k.Stop)
	k.Make(usualLimit)
	return k
}

// behindDoor is a listener that has the broker tell its clients the door's address.
type behindDoor struct {
	net.Listener
	address net.Addr
}

func (b behindDoor) Addr() net.Addr { return b.address }

func (k *Kafka) listen(string, string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(k.t.Context(), "tcp", "127.0.0.1:0")
	if err == nil {
		k.lead(listener.Addr().String())
	}
	return behindDoor{listener, k.listener.Addr()}, err
}

// Fake returns the broker, to be given faults.
func (k *Kafka) Fake() *kfake.Cluster {
	if k.door == nil {
		k.t.Skip("skipped: it would disturb a real broker")
	}
	return k.fake
}

// Start is for Broker.
func (k *Kafka) Start() {
	var err error
	k.fake, err = kfake.NewCluster(k.options...)
	must(k.t, err)
}

// Stop is for Broker.
func (k *Kafka) Stop() {
	k.Cut()
	k.lead("")
	k.fake.Close()
}

// Cut is for Broker.
func (k *Kafka) Cut() {
	k.Fake()
	k.door.Cut()
}

// Source is for Broker.
func (k *Kafka) Source(more string) string {
	return fmt.Sprintf("kafka: {brokers: %q, topic: %s, group: %[2]s, %s}", k.Address, k.Topic, more)
}

// Target is for Broker.
func (k *Kafka) Target(more string) string {
	if !strings.Contains(more, "topic:") {
		more = "topic: " + k.Topic + ", " + more
	}
	return fmt.Sprintf("kafka: {brokers: %q, %s}", k.Address, more)
}

// Client returns a new one, which is closed when the test ends.
func (k *Kafka) Client(options ...kgo.Opt) *kgo.Client {
	c, err := kgo.NewClient(append(append(options, kgo.SeedBrokers(k.Address), kgo.ProducerBatchMaxBytes(usualLimit), kgo.ProducerLinger(0),
		kgo.DefaultProduceTopic(k.Topic), kgo.DisableClientMetrics()), k.signIn...)...)
	must(k.t, err)
	k.t.Cleanup(c.Close)
	return c
}

// Admin returns a new client for administration.
func (k *Kafka) Admin() *kadm.Client { return kadm.NewClient(k.Client()) }

// Make is for Broker.
func (k *Kafka) Make(limit int) {
	admin := k.Admin()
	defer admin.Close()
	k.Settings["max.message.bytes"] = new(strconv.Itoa(limit))
	_, err := admin.CreateTopic(k.t.Context(), k.partitions, -1, k.Settings, k.Topic)
	if errors.Is(err, kerr.TopicAlreadyExists) {
		_, err = admin.AlterTopicConfigs(k.t.Context(), []kadm.AlterConfig{{Name: "max.message.bytes", Value: k.Settings["max.message.bytes"]}}, k.Topic)
	}
	must(k.t, err)
	k.settle()
}

// settle gives a real cluster time to spread a change.
func (k *Kafka) settle() {
	if k.door == nil {
		time.Sleep(time.Second)
	}
}

// Delete is for Broker.
func (k *Kafka) Delete() {
	_, err := k.Admin().DeleteTopic(k.t.Context(), k.Topic)
	must(k.t, err)
	k.settle()
}

func (k *Kafka) list(list func(context.Context, ...string) (kadm.ListedOffsets, error)) kadm.ListedOffsets {
	offsets, err := list(k.t.Context(), k.Topic)
	must(k.t, errors.Join(err, offsets.Error()))
	return offsets
}

// Expire is for Broker.
func (k *Kafka) Expire() {
	admin := k.Admin()
	_, err := admin.DeleteRecords(k.t.Context(), k.list(admin.ListEndOffsets).Offsets())
	must(k.t, err)
}

// Put is for Broker.
func (k *Kafka) Put(messages ...Message) {
	var records []*kgo.Record
	for _, m := range messages {
		r := &kgo.Record{Value: []byte(m.Body)}
		if m.Label != "" {
			r.Key = []byte(m.Label)
		}
		if m.ID != "" {
			r.Headers = append(r.Headers, kgo.RecordHeader{Key: idHeader, Value: []byte(m.ID)})
		}
		for name, value := range m.Headers {
			r.Headers = append(r.Headers, kgo.RecordHeader{Key: name, Value: []byte(value)})
		}
		records = append(records, r)
	}
	c := k.Client()
	defer c.Close()
	must(k.t, c.ProduceSync(k.t.Context(), records...).FirstErr())
}

const idHeader = "Sheaf-Message-Id"

// All is for Broker. Only each partition's are in order.
func (k *Kafka) All() (all []Message) {
	c := k.Client(kgo.ConsumeTopics(k.Topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	defer c.Close()
	admin, ends := kadm.NewClient(c), map[int32]int64{}
	starts := k.list(admin.ListStartOffsets)[k.Topic]
	k.list(admin.ListEndOffsets).Each(func(end kadm.ListedOffset) {
		if end.Offset > starts[end.Partition].Offset {
			ends[end.Partition] = end.Offset
		}
	})
	ctx, cancel := context.WithTimeout(k.t.Context(), time.Minute)
	defer cancel()
	for len(ends) > 0 {
		fetches := c.PollFetches(ctx)
		must(k.t, fetches.Err())
		for r := range fetches.RecordsAll() {
			m := Message{Label: string(r.Key), Body: string(r.Value), Headers: map[string]string{}}
			for _, h := range r.Headers {
				m.Headers[h.Key] = string(h.Value)
			}
			if m.ID = m.Headers[idHeader]; !r.Attrs.IsControl() {
				all = append(all, m)
			}
			if r.Offset+1 >= ends[r.Partition] {
				delete(ends, r.Partition)
			}
		}
	}
	return all
}

// Unacknowledged is for Broker. It counts offsets, which the ends of transactions have too.
func (k *Kafka) Unacknowledged() (n int) {
	admin := k.Admin()
	defer admin.Close()
	committed, err := admin.FetchOffsets(k.t.Context(), k.Topic)
	if !errors.Is(err, kerr.GroupIDNotFound) {
		must(k.t, err)
	}
	k.list(admin.ListEndOffsets).Each(func(end kadm.ListedOffset) {
		reached, _ := committed.Lookup(k.Topic, end.Partition)
		n += int(end.Offset - max(0, reached.At))
	})
	return n
}
