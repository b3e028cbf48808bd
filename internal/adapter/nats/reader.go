package nats

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/adapter/broker"
	"github.com/sheaf-engine/sheaf/internal/message"
)

// A reader is a listener's work on one connection. The store knows a repeat by the highest sequence that it has
// taken, so no message may be offered ahead of its turn. The consumer numbers its deliveries, which shows if any
// goes astray; a new reader then begins by fetching from the stream itself all that is not acknowledged.
type reader struct {
	*Listener
	*connection
	inbox adapter.Inbox
	relay broker.Relay
	drain bool

	stream  jetstream.Stream
	durable jetstream.Consumer
	info    *jetstream.StreamInfo // the latest
	replies *nats.Subscription

	name string // of the log, in the store
	// reached is the highest sequence that has been offered, and stamp the latest time that a message up to there has.
	reached, stamp int64
	delivered      uint64 // the consumer's number for its latest delivery
	// fresh means that it has only just begun, and has had no message yet. A stream that is full drops its oldest meanwhile.
	fresh bool

	offers []adapter.Offer
	acks   []string
	size   int
}

var errAstray = errors.New("deliveries went astray; see that nothing else reads from this consumer")

// stamps follows a log's name in that of the mark which keeps a reader's stamp.
const stamps = " time"

// noStamp is that mark once reading has begun, until a message comes.
const noStamp = 1

func (r *reader) read(ctx context.Context) (err error) {
	defer func() { err = cmp.Or(r.relay.Wait(), err) }()
	if err := r.open(ctx); err != nil {
		return err
	}
	r.inbox.Report(nil)
	last := r.info.State.LastSeq
	if err := r.catchUp(ctx); err != nil {
		return err
	}
	if r.drain && r.durable.CachedInfo().NumPending == 0 && uint64(r.reached) >= last { // the consumer's count of what waits may lag behind the stream
		return nil
	}
	batch, err := r.pull()
	for err == nil {
		var newest *nats.MsgMetadata
		if newest, err = r.collect(ctx, batch); err != nil {
			return errors.Join(r.commit(ctx), err)
		}
		done := newest != nil && (newest.NumPending == 0 || newest.Sequence.Stream >= last)
		if newest == nil {
			done, err = r.idle(ctx)
		}
		if err != nil || done && r.drain {
			return errors.Join(r.commit(ctx), err)
		}
		if batch, err = r.pull(); err == nil { // the next come while these are stored
			err = r.pass(ctx)
		}
	}
	return err
}

func (r *reader) open(ctx context.Context) (err error) {
	if r.stream, err = r.find(ctx, r.Stream); err != nil {
		return err
	}
	r.info = r.stream.CachedInfo()
	r.name = fmt.Sprint(Name, " ", r.Stream, " ", r.info.Created.UnixNano(), " ", r.settings.Consumer, " ", r.settings.Subject)
	if r.reached, err = r.inbox.Reached(r.name); err == nil {
		r.stamp, err = r.inbox.Reached(r.name + stamps)
	}
	if err != nil {
		return adapter.Down.Wrap(err)
	}
	if r.durable, err = r.consumer(ctx, r.stream); errors.Is(err, jetstream.ErrConsumerNotFound) {
		r.durable, err = r.makeConsumer(ctx, r.stream, r.stamp > 0)
	}
	if err != nil {
		return err
	}
	r.delivered = r.durable.CachedInfo().Delivered.Consumer
	if r.replies, err = r.nc.SubscribeSync(r.nc.NewInbox()); err != nil {
		return err
	}
	if err := r.replies.SetPendingLimits(-1, -1); err != nil { // each request has its own
		return err
	}
	if r.stamp == 0 { // it begins where the consumer stands
		info := r.durable.CachedInfo()
		done := info.AckFloor.Stream
		if info.NumAckPending == 0 { // one that was made to deliver only what is new has acknowledged nothing
			done = max(done, info.Delivered.Stream)
		}
		r.reached, r.stamp, r.fresh = int64(max(done+1, info.Config.OptStartSeq, r.info.State.FirstSeq)-1), noStamp, true
		return r.mark(ctx)
	}
	return r.checkLoss(ctx)
}

// checkLoss sees whether the stream now begins past what has been read.
func (r *reader) checkLoss(ctx context.Context) error {
	first := int64(r.info.State.FirstSeq)
	if first <= r.reached+1 {
		return nil
	}
	what := fmt.Sprintf("messages %d to %d", r.reached+1, first-1)
	switch c := &r.info.Config; {
	case r.fresh:
	case r.settings.Subject == "" && c.MaxMsgsPerSubject <= 0:
		if err := broker.Lost(&r.settings.Reading, r.log, what); err != nil {
			return err
		}
	case c.Retention == jetstream.LimitsPolicy:
		r.log.Warn("messages were removed before sheaf read them, though they may have been superseded or of other subjects", "stream", r.Stream, "which", what)
	}
	r.reached = first - 1
	return r.mark(ctx)
}

// catchUp takes what the consumer has delivered and not had acknowledged, which it would deliver again only behind later messages.
// It also takes what the consumer is done with but the store lacks: that passed max_deliver, or something else acknowledged it.
func (r *reader) catchUp(ctx context.Context) error {
	info := r.durable.CachedInfo()
	behind := info.NumAckPending > 0 || info.Delivered.Stream > uint64(r.reached)
	for next := max(min(info.AckFloor.Stream, uint64(r.reached))+1, info.Config.OptStartSeq); behind; {
		m, err := r.stream.GetMsg(ctx, next, jetstream.WithGetMsgSubject(cmp.Or(r.settings.Subject, ">")))
		if errors.Is(err, jetstream.ErrMsgNotFound) || err == nil && m.Sequence > info.Delivered.Stream {
			break
		} else if err != nil {
			return err
		}
		ack := fmt.Sprintf("$JS.ACK.%s.%s.1.%d.%d.%d.0", r.Stream, info.Name, m.Sequence, info.Delivered.Consumer, m.Time.UnixNano())
		r.add(&nats.Msg{Subject: m.Subject, Reply: ack, Header: m.Header, Data: m.Data}, m.Sequence, m.Time)
		if next = m.Sequence + 1; len(r.offers) >= broker.MostMessages || r.size >= broker.MostBytes {
			if err := r.commit(ctx); err != nil {
				return err
			}
		}
	}
	return r.commit(ctx)
}

// patience is how long a request waits for its first message.
func (r *reader) patience() time.Duration {
	wait := 5 * time.Second
	if r.drain {
		wait = time.Second / 2
	}
	return min(wait, cmp.Or(r.durable.CachedInfo().Config.MaxRequestExpires, wait))
}

// pull asks for whatever is there, as soon as anything is, and returns how many it asked for. The
// library's requests either wait until they are full or have no limit on their bytes.
func (r *reader) pull() (batch int, err error) {
	c, size := &r.durable.CachedInfo().Config, broker.MostBytes+int(r.nc.MaxPayload())
	batch, size = min(broker.MostMessages, cmp.Or(c.MaxRequestBatch, broker.MostMessages)), min(size, cmp.Or(c.MaxRequestMaxBytes, size))
	return batch, r.nc.PublishRequest(r.api()+"CONSUMER.MSG.NEXT."+r.Stream+"."+r.settings.Consumer, r.replies.Subject,
		fmt.Appendf(nil, `{"batch":%d,"max_bytes":%d,"no_wait":true,"expires":%d}`, batch, size, r.patience()))
}

// collect adds the messages that answer a request, and returns what is known of the last.
func (r *reader) collect(ctx context.Context, batch int) (newest *nats.MsgMetadata, err error) {
	for batch > 0 {
		m, err := r.replies.NextMsg(r.patience() + r.Timeout)
		if err != nil {
			return nil, err
		}
		if m.Reply == "" { // which every message has, and no status
			if status, text := m.Header.Get("Status"), m.Header.Get("Description"); text == "Batch Completed" { // of the request before
				continue
			} else if newest == nil && status != "404" && status != "408" {
				return nil, fmt.Errorf("consumer %s: %s %s", r.settings.Consumer, status, text)
			}
			break
		}
		batch--
		if newest, err = m.Metadata(); err != nil {
			return nil, err
		}
		if r.delivered++; newest.Sequence.Consumer != r.delivered {
			return nil, errAstray
		}
		if int64(newest.Sequence.Stream) > r.reached+1 && r.settings.Subject == "" && r.info.Config.MaxMsgsPerSubject <= 0 {
			if r.info, err = r.stream.Info(ctx); err != nil {
				return nil, err
			}
			r.info.State.FirstSeq = min(r.info.State.FirstSeq, newest.Sequence.Stream)
			if err := r.checkLoss(ctx); err != nil {
				return nil, err
			}
		}
		r.add(m, newest.Sequence.Stream, newest.Timestamp)
	}
	return newest, nil
}

// idle makes sure that nothing is amiss when nothing has come, and reports whether nothing waits.
func (r *reader) idle(ctx context.Context) (empty bool, err error) {
	if err := r.relay.Wait(); err != nil {
		return false, err
	} else if r.info, err = r.stream.Info(ctx); err != nil {
		return false, err
	}
	info, err := r.durable.Info(ctx)
	switch {
	case err != nil:
		return false, err
	case info.Delivered.Consumer != r.delivered:
		return false, errAstray
	case info.NumPending > 0 && info.Paused:
		return false, fmt.Errorf("consumer %s is paused", info.Name)
	case info.NumPending > 0:
		return false, nil
	}
	if last := int64(r.info.State.LastSeq); last > r.reached && r.settings.Subject != "" { // so that other subjects' messages will not be missed
		// The stream has the last word, as the consumer may not have heard of a message yet.
		if _, err := r.stream.GetMsg(ctx, uint64(r.reached)+1, jetstream.WithGetMsgSubject(r.settings.Subject)); !errors.Is(err, jetstream.ErrMsgNotFound) {
			return true, err
		}
		r.reached = last
		return true, r.mark(ctx)
	}
	return true, r.checkLoss(ctx)
}

func (r *reader) add(m *nats.Msg, sequence uint64, stored time.Time) {
	r.fresh = false
	number := strconv.FormatUint(sequence, 10)
	o := broker.Offer(r.Stream+"-"+number, m.Data)
	for name, values := range m.Header {
		broker.SetHeader(&o, &r.settings.Reading, name, []byte(values[len(values)-1]))
	}
	o.Properties[message.NATSSubject], o.Properties[message.NATSSequence] = broker.Text([]byte(m.Subject)), number
	id, stamp := m.Header.Get(jetstream.MsgIDHeader), stored.UnixNano()
	if o.Log, o.Sequence = r.name, int64(sequence); o.Sequence > r.reached {
		r.reached, r.stamp = o.Sequence, max(r.stamp, stamp)
	} else if stamp > r.stamp && r.stamp > noStamp { // the stream has gone back, as when it is restored, and gives old numbers to new messages
		o.Log, id = "", cmp.Or(id, number+" "+strconv.FormatInt(stamp, 10))
	}
	if id != "" {
		o.Key = broker.Key(r.name, id, m.Subject, m.Data)
	}
	r.offers, r.acks, r.size = append(r.offers, o), append(r.acks, m.Reply), r.size+len(m.Data)
}

// mark is commit for a place that no message stands at.
func (r *reader) mark(ctx context.Context) error {
	r.offers = append(r.offers, adapter.Offer{Log: r.name, Sequence: r.reached})
	return r.commit(ctx)
}

// commit has the offers stored, and then acknowledges them.
func (r *reader) commit(ctx context.Context) error { return cmp.Or(r.pass(ctx), r.relay.Wait()) }

// pass is commit, but does not wait for its end.
func (r *reader) pass(ctx context.Context) error {
	offers, acks := r.offers, r.acks
	if len(offers) == 0 {
		return nil
	}
	r.offers, r.acks, r.size = make([]adapter.Offer, 0, len(offers)+1), make([]string, 0, len(acks)), 0
	offers = append(offers, adapter.Offer{Log: r.name + stamps, Sequence: r.stamp})
	return r.relay.Put(ctx, r.inbox, offers, func() error { return r.acknowledge(acks) })
}

func (r *reader) acknowledge(acks []string) error {
	if len(acks) == 0 {
		return nil
	}
	for _, ack := range acks[:len(acks)-1] {
		if err := r.nc.Publish(ack, nil); err != nil {
			return err
		}
	}
	_, err := r.nc.Request(acks[len(acks)-1], nil, r.Timeout) // the server takes them in turn
	if errors.Is(err, nats.ErrNoResponders) {                 // it will deliver them again, or the next request will fail
		return nil
	}
	return err
}
