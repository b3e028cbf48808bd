package nats

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/adapter/broker"
	"github.com/sheaf-engine/sheaf/internal/config"
)

// A Listener takes a stream's messages, in order, through a durable consumer.
type Listener struct {
	server   *server
	settings *config.NATSSource
	log      *slog.Logger
}

// NewListener checks the settings, and connects to nothing. Resolve finds the files that they name.
func NewListener(settings *config.NATSSource, resolve func(string) string, log *slog.Logger) (*Listener, error) {
	if !isName(settings.Consumer) {
		return nil, settings.Errorf("consumer", notAName, settings.Consumer)
	}
	tokens := strings.Split(cmp.Or(settings.Subject, ">"), ".")
	for i, token := range tokens {
		if !isToken(token) && token != "*" && (token != ">" || i < len(tokens)-1) {
			return nil, settings.Errorf("subject", "expected one such as orders.new, orders.*.new or orders.> but found %q", settings.Subject)
		}
	}
	s, err := newServer(&settings.NATS, resolve)
	return &Listener{s, settings, log}, err
}

// Address names the stream and the consumer.
func (l *Listener) Address() string {
	return l.server.address + "/" + l.settings.Stream + "/" + l.settings.Consumer
}

// Check is for adapter.Checker.
func (l *Listener) Check(ctx context.Context) (string, error) {
	return l.server.check(ctx, func(stream jetstream.Stream) (string, error) {
		consumer, err := l.consumer(ctx, stream)
		if errors.Is(err, jetstream.ErrConsumerNotFound) {
			return "consumer " + l.settings.Consumer + " will be made", nil
		} else if err != nil {
			return "", err
		}
		info := consumer.CachedInfo()
		return fmt.Sprintf("%d wait for consumer %s", info.NumPending+uint64(info.NumAckPending), info.Name), nil
	})
}

// consumer finds the consumer, and refuses one by which messages could be lost.
func (l *Listener) consumer(ctx context.Context, stream jetstream.Stream) (jetstream.Consumer, error) {
	consumer, err := stream.Consumer(ctx, l.settings.Consumer)
	if err != nil {
		return nil, fmt.Errorf("consumer %s: %w", l.settings.Consumer, err)
	}
	c := &consumer.CachedInfo().Config
	switch filter := cmp.Or(c.FilterSubject, strings.Join(c.FilterSubjects, " ")); {
	case c.AckPolicy != jetstream.AckExplicitPolicy || c.HeadersOnly:
		err = errors.New("expected explicit acknowledgement and whole messages")
	case filter != l.settings.Subject:
		err = fmt.Errorf("it takes %s, and the location's subject is %s", cmp.Or(filter, "every subject"), cmp.Or(l.settings.Subject, "not set"))
	default:
		return consumer, nil
	}
	return nil, fmt.Errorf("consumer %s: %w; change it, or name a new one for sheaf to make", l.settings.Consumer, err)
}

func (l *Listener) makeConsumer(ctx context.Context, stream jetstream.Stream, begun bool) (jetstream.Consumer, error) {
	c := jetstream.ConsumerConfig{
		Durable: l.settings.Consumer, FilterSubject: l.settings.Subject, AckPolicy: jetstream.AckExplicitPolicy, MaxAckPending: 3 * broker.MostMessages,
	}
	if most := stream.CachedInfo().Config.ConsumerLimits.MaxAckPending; most > 0 {
		c.MaxAckPending = min(most, c.MaxAckPending)
	}
	if l.settings.Start == config.StartNew && !begun {
		c.DeliverPolicy, c.OptStartSeq = jetstream.DeliverByStartSequencePolicy, stream.CachedInfo().State.LastSeq+1
	}
	return stream.CreateConsumer(ctx, c)
}

// mostRestarts is how often deliveries may go astray, with no pause, before that is a failure.
const mostRestarts = 3

// Listen is for adapter.Listener.
func (l *Listener) Listen(ctx context.Context, inbox adapter.Inbox, drain bool) error {
	for restarts := 0; ; restarts++ {
		c, err := l.server.connect()
		if err != nil {
			return err
		}
		stop := context.AfterFunc(ctx, c.nc.Close)
		err = (&reader{Listener: l, connection: c, inbox: inbox, drain: drain}).read(ctx)
		if stop(); adapter.KindOf(err) == 0 { // the inbox's errors have a kind
			err = c.explain(err)
		}
		if c.close(nil); !errors.Is(err, errAstray) || restarts == mostRestarts {
			return err
		}
	}
}
