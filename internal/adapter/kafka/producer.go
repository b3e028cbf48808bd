package kafka

import (
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sheaf-engine/sheaf/internal/adapter/broker"
	"github.com/sheaf-engine/sheaf/internal/message"
)

// A producer sends one batch at a time, and is not used again after any failure.
type producer struct {
	client
	id      string   // transactional, or empty
	known   sync.Map // of knownTopic, by name
	records []*kgo.Record
}

type knownTopic struct {
	id    [16]byte
	limit int32 // of a batch of records
}

const (
	// usualLimit is Kafka's default, for a topic whose settings may not be read, and highestLimit fits its default for a request.
	usualLimit, highestLimit = 1_048_588, 96 << 20
	// framing is no less than what a batch of one record takes besides its key, value and headers.
	framing, headerFraming = 100, 6
)

func (t *Target) newProducer() (p *producer, err error) {
	p = new(producer)
	options := []kgo.Opt{kgo.MaxBufferedRecords(mostMessages), kgo.ProducerLinger(0), kgo.ProducerBatchMaxBytesFn(p.limit)}
	if t.settings.Transactions { // each has its own ID, as other hosts may serve the same port
		p.id = t.settings.TransactionalID + "-" + rand.Text()
		options = append(options, kgo.TransactionalID(p.id), kgo.TransactionTimeout(t.cluster.Timeout+10*time.Second))
	}
	p.client, err = t.cluster.client(options...)
	return p, err
}

func (p *producer) limit(name string) int32 {
	if t, found := p.known.Load(name); found {
		return t.(knownTopic).limit
	}
	return usualLimit
}

// identify has the broker give the producer its epoch, which fences any before it of the same transactional ID.
func (c client) identify(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	if _, _, err := c.ProducerID(ctx); err != nil {
		return fmt.Errorf("it gave no producer ID: %w", err)
	}
	return nil
}

// find returns where a topic ends.
func (p *producer) find(ctx context.Context, name string) (e ending, err error) {
	if e.Topic, err = p.topic(ctx, name); err != nil {
		return e, err
	}
	if before, found := p.known.Load(name); !found || before.(knownTopic).id != e.Topic.ID {
		p.learn(ctx, name, e.Topic.ID)
	}
	e.Ends, err = p.offsets(ctx, e.Topic, logEnd)
	return e, err
}

// learn reads a topic's limit, and has the client forget what it knew of the topic if that or the ID is new.
func (p *producer) learn(ctx context.Context, name string, id [16]byte) {
	now, request := knownTopic{id, usualLimit}, kmsg.NewPtrDescribeConfigsRequest()
	request.Resources = []kmsg.DescribeConfigsRequestResource{
		{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name, ConfigNames: []string{"max.message.bytes"}},
	}
	if response, err := request.RequestWith(ctx, p.client); err == nil && len(response.Resources) == 1 {
		for _, c := range response.Resources[0].Configs {
			if c.Name == "max.message.bytes" && c.Value != nil {
				n, _ := strconv.Atoi(*c.Value)
				now.limit = int32(min(max(n, 512), highestLimit))
			}
		}
	}
	if before, found := p.known.Swap(name, now); found && before != now {
		p.PurgeTopicsFromProducing(name)
	}
}

// add gives a record its value, and adds it to the batch, unless it is too large.
func (p *producer) add(ctx context.Context, r *kgo.Record, m *message.Message) (err error) {
	size := framing + int64(len(r.Key)) + m.Size()
	for _, h := range r.Headers {
		size += int64(headerFraming + len(h.Key) + len(h.Value))
	}
	if t, _ := p.known.Load(r.Topic); size > int64(t.(knownTopic).limit) {
		p.learn(ctx, r.Topic, t.(knownTopic).id) // it may have been raised
		if limit := int64(p.limit(r.Topic)); size > limit {
			return broker.TooLarge(size, limit, "max.message.bytes of topic "+r.Topic)
		}
	}
	if r.Value, err = broker.Body(m); err == nil {
		p.records = append(p.records, r)
	}
	return err
}

// produce sends the batch. If it fails, any of that may have arrived.
func (p *producer) produce(ctx context.Context) (err error) {
	if len(p.records) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	defer context.AfterFunc(ctx, p.Close)() // nothing else ends the wait for a record that is on its way
	if p.id != "" {
		err = p.BeginTransaction()
	}
	if err == nil {
		err = p.ProduceSync(ctx, p.records...).FirstErr()
	}
	if err == nil && p.id != "" && p.awaitPartitions(ctx) {
		err = p.EndTransaction(ctx, kgo.TryCommit)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// awaitPartitions waits until the client lists those that it has produced to, and reports whether ctx allowed that. franz-go 1.22
// sends a topic's first records before it lists them. A commit in that gap finds no partition, aborts, and reports success.
func (p *producer) awaitPartitions(ctx context.Context) bool {
	for i, r := range p.records {
		for (i == 0 || r.Topic != p.records[i-1].Topic) && ctx.Err() == nil {
			if leader, _, _ := p.PartitionLeader(r.Topic, r.Partition); leader >= 0 {
				break
			}
			time.Sleep(time.Millisecond)
		}
	}
	return ctx.Err() == nil
}
