package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/adapter/broker"
	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/message"
)

// A Listener reads every partition of a topic from the offsets that the store has. It joins no group, as its location
// has one owner. It commits offsets for those who watch the lag, and for a store that is new to begin from.
type Listener struct {
	cluster  *cluster
	settings *config.KafkaSource
	log      *slog.Logger
}

// NewListener checks the settings, and connects to nothing. Resolve finds the files that they name.
func NewListener(settings *config.KafkaSource, resolve func(string) string, log *slog.Logger) (*Listener, error) {
	if !isTopic(settings.Topic) {
		return nil, settings.Errorf("topic", "%s, but found %q", notATopic, settings.Topic)
	} else if settings.Group == "" {
		return nil, settings.Errorf("group", "expected a name")
	}
	c, err := newCluster(&settings.Kafka, resolve)
	return &Listener{c, settings, log}, err
}

// Address names the topic and the group.
func (l *Listener) Address() string {
	return "kafka://" + l.cluster.address + "/" + l.settings.Topic + "/" + l.settings.Group
}

// Check is for adapter.Checker.
func (l *Listener) Check(ctx context.Context) (detail string, err error) {
	r := &reader{Listener: l}
	if r.admin, err = l.cluster.client(); err != nil {
		return "", err
	}
	defer r.admin.Close()
	if r.topic, err = r.admin.topic(ctx, l.settings.Topic); err == nil {
		_, err = r.committed(ctx)
	}
	return fmt.Sprintf("topic %s has %d partitions", r.topic.Name, r.topic.partitions), l.cluster.explain(err)
}

// errChanged means that the topic must be looked at afresh.
var errChanged = errors.New("the topic has changed")

// Listen is for adapter.Listener.
func (l *Listener) Listen(ctx context.Context, inbox adapter.Inbox, drain bool) (err error) {
	r := &reader{Listener: l, inbox: inbox}
	if r.admin, err = l.cluster.client(); err != nil {
		return err
	}
	defer r.admin.Close()
	for err = errChanged; errors.Is(err, errChanged); {
		if err = r.open(ctx); err == nil {
			err = r.read(ctx, drain)
			err = cmp.Or(r.relay.Wait(), err)
		}
	}
	if adapter.KindOf(err) != 0 { // it is the inbox's
		return err
	}
	return l.cluster.explain(err)
}

// A reader is one call of Listen.
type reader struct {
	*Listener
	inbox adapter.Inbox
	relay broker.Relay
	admin client
	topic topic
	// name is the topic's in the store, where it is marked once reading has begun. Each partition's log is marked with its next offset.
	name      string
	logs      []string
	next, end []int64
}

// open finds where each partition is to be read from.
func (r *reader) open(ctx context.Context) (err error) {
	if r.topic, err = r.admin.topic(ctx, r.settings.Topic); err != nil {
		return err
	}
	// Two clusters may have a topic and a group of the same names, whose offsets have nothing to do with each other.
	r.name = fmt.Sprintf("%s %s %x%s %s", Name, r.topic.Name, r.topic.ID, r.topic.cluster, r.settings.Group)
	r.logs, r.next = make([]string, r.topic.partitions), make([]int64, r.topic.partitions)
	begun, err := r.inbox.Reached(r.name)
	for i := 0; err == nil && i < len(r.logs); i++ {
		r.logs[i] = r.name + " " + strconv.Itoa(i)
		r.next[i], err = r.inbox.Reached(r.logs[i])
	}
	if err != nil {
		return adapter.Down.Wrap(err)
	}
	var start, end []int64
	for b, offsets := range map[bound]*[]int64{logStart: &start, logEnd: &end, stableEnd: &r.end} {
		if *offsets, err = r.admin.offsets(ctx, r.topic, b); err != nil {
			return err
		}
	}
	if begun == 0 {
		if err := r.begin(ctx, start, end); err != nil {
			return err
		}
	}
	for i, next := range r.next {
		if next > end[i] {
			return fmt.Errorf("topic %s, partition %d ends at offset %d, yet sheaf has read up to %d, so the broker has lost records; "+
				"to read the topic afresh, give the location another group", r.topic.Name, i, end[i], next)
		} else if next < start[i] {
			what := fmt.Sprintf("offsets %d to %d of topic %s, partition %d", next, start[i]-1, r.topic.Name, i)
			if err := broker.Lost(&r.settings.Reading, r.log, what); err != nil {
				return err
			}
			r.next[i] = start[i]
		}
	}
	marks := []adapter.Offer{{Log: r.name, Sequence: 1}}
	for i, next := range r.next {
		marks = append(marks, adapter.Offer{Log: r.logs[i], Sequence: next})
	}
	if err := r.commit(ctx, r.next); err != nil { // first, as it shows whether the group is free
		return err
	}
	_, err = r.inbox.Accept(ctx, marks)
	return err
}

// begin finds the offsets for a store that has none: the group's, or else those that the settings choose.
func (r *reader) begin(ctx context.Context, start, end []int64) error {
	committed, err := r.committed(ctx)
	if copy(r.next, start); r.settings.Start == config.StartNew {
		copy(r.next, r.end)
	}
	for i := range r.next {
		if offset, found := committed[int32(i)]; found && offset <= end[i] {
			r.next[i] = offset
		}
	}
	return err
}

// signature goes with the offsets that are committed, which a broker may keep after their topic has been deleted.
func (r *reader) signature() string { return fmt.Sprintf("%s%x", signed, r.topic.ID) }

const signed = "sheaf, topic "

func (r *reader) committed(ctx context.Context) (map[int32]int64, error) {
	request, wanted := kmsg.NewPtrOffsetFetchRequest(), kmsg.OffsetFetchRequestTopic{Topic: r.topic.Name}
	for i := range r.topic.partitions {
		wanted.Partitions = append(wanted.Partitions, int32(i))
	}
	request.Group, request.Topics = r.settings.Group, []kmsg.OffsetFetchRequestTopic{wanted}
	response, err := request.RequestWith(ctx, r.admin)
	if err != nil {
		return nil, err
	} else if err := kerr.ErrorForCode(response.ErrorCode); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, fmt.Errorf("group %s: %w", r.settings.Group, err)
	}
	offsets := map[int32]int64{}
	for _, t := range response.Topics {
		for _, p := range t.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return nil, fmt.Errorf("group %s: %w", r.settings.Group, err)
			} else if m := p.Metadata; p.Offset >= 0 && (m == nil || !strings.HasPrefix(*m, signed) || *m == r.signature()) {
				offsets[p.Partition] = p.Offset
			}
		}
	}
	return offsets, nil
}

func (r *reader) commit(ctx context.Context, offsets []int64) error {
	request, reached, signature := kmsg.NewPtrOffsetCommitRequest(), kmsg.OffsetCommitRequestTopic{Topic: r.topic.Name, TopicID: r.topic.ID}, r.signature()
	for i, next := range offsets {
		p := kmsg.NewOffsetCommitRequestTopicPartition()
		p.Partition, p.Offset, p.Metadata = int32(i), next, &signature
		reached.Partitions = append(reached.Partitions, p)
	}
	request.Group, request.Topics = r.settings.Group, []kmsg.OffsetCommitRequestTopic{reached}
	response, err := request.RequestWith(ctx, r.admin)
	if err != nil {
		return err
	}
	for _, t := range response.Topics {
		for _, p := range t.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); errors.Is(err, kerr.UnknownMemberID) || errors.Is(err, kerr.IllegalGeneration) {
				return fmt.Errorf("other consumers are reading as group %s; stop them, or give the location a group of its own", r.settings.Group)
			} else if err != nil {
				return fmt.Errorf("group %s: %w", r.settings.Group, err)
			}
		}
	}
	return nil
}

// lookAgain is how often the topic is checked for new partitions, and the cluster for signs of life.
const lookAgain = 5 * time.Second

func (r *reader) read(ctx context.Context, drain bool) error {
	from := map[int32]kgo.Offset{}
	for i, next := range r.next {
		from[int32(i)] = kgo.NewOffset().At(next)
	}
	consumer, err := r.cluster.consumer(map[string]map[int32]kgo.Offset{r.topic.Name: from}, kgo.ReadCommitted())
	if err != nil {
		return err
	}
	defer consumer.Close()
	r.inbox.Report(nil)
	for looked, came := time.Now(), time.Now(); !drain || !r.drained(); {
		fetches, failure := consumer.poll(ctx, lookAgain, broker.MostMessages)
		if err := r.take(ctx, fetches); err != nil {
			return err
		}
		if fetches.NumRecords() > 0 {
			came = time.Now()
		}
		if errors.Is(failure, kerr.OffsetOutOfRange) {
			time.Sleep(100 * time.Millisecond) // in case the brokers disagree
			return errChanged
		} else if failure == nil && time.Since(looked) < lookAgain {
			continue
		}
		if now, err := r.admin.topic(ctx, r.topic.Name); err == nil && now != r.topic {
			return errChanged
		} else if err != nil || failure != nil {
			return cmp.Or(err, failure)
		}
		if looked = time.Now(); drain && time.Since(came) > r.cluster.Timeout {
			return fmt.Errorf("topic %s has more records, but none came within %v; a transaction may be open", r.topic.Name, r.cluster.Timeout)
		}
	}
	return nil
}

func (r *reader) drained() bool {
	for i, next := range r.next {
		if next < r.end[i] {
			return false
		}
	}
	return true
}

func (r *reader) take(ctx context.Context, fetches kgo.Fetches) error {
	if fetches.NumRecords() == 0 {
		return r.relay.Wait()
	}
	for _, fetch := range fetches {
		if slices.ContainsFunc(fetch.Topics, func(t kgo.FetchTopic) bool { return t.TopicID != r.topic.ID && t.TopicID != [16]byte{} }) {
			return errChanged
		}
	}
	offers := make([]adapter.Offer, 0, fetches.NumRecords())
	for record := range fetches.RecordsAll() {
		var o adapter.Offer
		if !record.Attrs.IsControl() {
			o = r.offer(record)
		}
		o.Log, o.Sequence = r.logs[record.Partition], record.Offset+1
		offers, r.next[record.Partition] = append(offers, o), o.Sequence
	}
	next := slices.Clone(r.next)
	return r.relay.Put(ctx, r.inbox, offers, func() error { return r.commit(ctx, next) })
}

func (r *reader) offer(record *kgo.Record) adapter.Offer {
	partition, offset := strconv.Itoa(int(record.Partition)), strconv.FormatInt(record.Offset, 10)
	o := broker.Offer(record.Topic+"-"+partition+"-"+offset, record.Value)
	for _, h := range record.Headers {
		if broker.SetHeader(&o, &r.settings.Reading, h.Key, h.Value); h.Key == r.settings.IDHeader && len(h.Value) > 0 {
			o.Key = broker.Key(r.name, string(h.Value), string(record.Key), record.Value)
		}
	}
	o.Properties[message.KafkaTopic], o.Properties[message.KafkaPartition], o.Properties[message.KafkaOffset] = record.Topic, partition, offset
	if len(record.Key) > 0 {
		o.Properties[message.KafkaKey] = broker.Text(record.Key)
	}
	return o
}
