package nats

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/adapter/broker"
	"github.com/sheaf-engine/sheaf/internal/adapter/macro"
	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/filter"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

// A Target publishes to a stream. Each message has an ID, by which the server drops a repeat for a while.
type Target struct {
	*server
	text    string // of the subject
	subject macro.Pattern
	headers *broker.Headers

	mu       sync.Mutex
	conn     *connection
	prepared map[string]*publisher // by batch
}

// A plan says how the stream stood before a batch was sent.
type plan struct {
	broker.Plan
	Stream  string    `json:"stream"`
	Created time.Time `json:"created"`
	Last    uint64    `json:"last"`
	At      time.Time `json:"at"`
	// Server changes whenever the server starts.
	Server  string `json:"server"`
	Subject string `json:"subject"`
}

// NewTarget checks the settings, and connects to nothing. Resolve finds the files that they name.
func NewTarget(settings *config.NATSTarget, resolve func(string) string, lookup filter.Lookup) (t *Target, err error) {
	t = &Target{text: settings.Subject, prepared: map[string]*publisher{}}
	if t.subject, err = macro.Parse(settings.Subject, lookup); err != nil {
		return nil, settings.Errorf("subject", "%v", err)
	}
	if !isSubject(broker.Sample(t.subject)) {
		return nil, settings.Errorf("subject", "expected one with no wildcard or space, such as orders.new or orders.%%Region%%, but found %q", t.text)
	}
	if t.headers, err = broker.NewHeaders(&settings.Place, &settings.Labelling, "Nats-", lookup); err == nil {
		t.server, err = newServer(&settings.NATS, resolve)
	}
	return t, err
}

func isSubject(text string) bool {
	for token := range strings.SplitSeq(text, ".") {
		if !isToken(token) {
			return false
		}
	}
	return true
}

// Address names the stream and the subject.
func (t *Target) Address() string { return t.address + "/" + t.Stream + "/" + t.text }

// Check is for adapter.Checker.
func (t *Target) Check(ctx context.Context) (string, error) {
	return t.check(ctx, func(stream jetstream.Stream) (string, error) {
		c := &stream.CachedInfo().Config
		return fmt.Sprintf("it drops repeats for %v", c.Duplicates), t.checkFixed(c)
	})
}

func (t *Target) checkFixed(c *jetstream.StreamConfig) error {
	if c.NoAck {
		return errors.New("it acknowledges nothing, so messages could be lost unseen; turn no_ack off")
	}
	return takes(c, t.anySubject())
}

// anySubject has wildcards where the macros stand. If the stream takes none of that, the port is at fault and no message is.
func (t *Target) anySubject() string {
	var text strings.Builder
	for _, piece := range t.subject {
		if piece.Property != nil && piece.Property.Key == message.NATSSubject {
			piece.Text = ">"
		} else if !piece.IsLiteral() {
			piece.Text = "*"
		}
		text.WriteString(piece.Text)
	}
	tokens := strings.Split(text.String(), ".")
	for i, token := range tokens {
		if strings.Contains(token, ">") {
			return strings.Join(append(tokens[:i], ">"), ".")
		} else if strings.Contains(token, "*") {
			tokens[i] = "*"
		}
	}
	return strings.Join(tokens, ".")
}

// takes refuses a subject that is not the stream's, by which a message would go somewhere else.
func takes(c *jetstream.StreamConfig, subject string) error {
	if slices.ContainsFunc(c.Subjects, func(pattern string) bool { return matches(pattern, subject) }) {
		return nil
	}
	return fmt.Errorf("the subject %s is not among those of stream %s (%s); add it there, or correct it",
		scan.Clip(subject), c.Name, strings.Join(c.Subjects, ", "))
}

// matches reports whether some subject fits both, either of which may have wildcards.
func matches(pattern, subject string) bool {
	for pattern != "" && subject != "" {
		var want, have string
		want, pattern, _ = strings.Cut(pattern, ".")
		if have, subject, _ = strings.Cut(subject, "."); want == ">" || have == ">" {
			return true
		} else if want != have && want != "*" && have != "*" {
			return false
		}
	}
	return pattern == subject
}

// Close lets go of the connection.
func (t *Target) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.conn != nil {
		t.conn.close(nil)
	}
}

// open finds how the stream stands, on a new connection if the last has ended.
func (t *Target) open(ctx context.Context, name string) (p *publisher, err error) {
	t.mu.Lock()
	if t.conn == nil || t.conn.nc.IsClosed() {
		t.conn, err = t.connect()
	}
	p = &publisher{connection: t.conn, began: time.Now()}
	if t.mu.Unlock(); err != nil {
		return nil, err
	}
	p.stream, err = p.find(ctx, name)
	return p, err
}

// Hold is for adapter.Target.
func (*Target) Hold(string, adapter.Plan) {}

// Prepare is for adapter.Target.
func (t *Target) Prepare(ctx context.Context, b *adapter.Batch) (adapter.Plan, error) {
	p, err := t.open(ctx, t.Stream)
	if p == nil {
		return nil, err
	} else if err != nil {
		return nil, p.explain(err)
	}
	info := p.stream.CachedInfo()
	if err := t.checkFixed(&info.Config); err != nil {
		return nil, p.explain(err)
	}
	t.compose(p, b)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.prepared[b.ID] = p
	return adapter.Encode(Name, &plan{t.headers.Plan(b), t.Stream, info.Created, info.State.LastSeq, clock(info), p.nc.ConnectedServerId(), t.text}), nil
}

// compose gives a publisher the messages of a batch that can be sent, and fails the others.
func (t *Target) compose(p *publisher, b *adapter.Batch) {
	c := &p.stream.CachedInfo().Config
	limit, setting := p.nc.MaxPayload(), "the server's max_payload"
	if c.MaxMsgSize > 0 && int64(c.MaxMsgSize) < limit {
		limit, setting = int64(c.MaxMsgSize), "the stream's max_msg_size"
	}
	// A cluster notes an ID before it checks what a message expects, and would then drop the next try as a repeat.
	p.chained = b.Ordered && c.Replicas <= 1
	for i := range b.Messages {
		m := &b.Messages[i]
		if m.Err != nil {
			continue
		}
		out, err := t.message(m, c, p.chained)
		if err == nil && int64(out.Size()-len(out.Subject))+m.Size() > limit {
			err = broker.TooLarge(int64(out.Size()-len(out.Subject))+m.Size(), limit, setting)
		} else if err == nil {
			out.Data, err = broker.Body(&m.Message)
		}
		if err != nil {
			b.Fail(i, err)
		} else {
			p.queue = append(p.queue, outgoing{out, i})
		}
	}
}

// message returns one without its body.
func (t *Target) message(m *adapter.Message, c *jetstream.StreamConfig, chained bool) (*nats.Msg, error) {
	subject, err := t.subject.Append(nil, &m.Message, vetToken)
	if err != nil {
		return nil, adapter.Refused.Wrap(fmt.Errorf("its subject %w", err))
	}
	out := &nats.Msg{Subject: string(subject), Header: nats.Header{jetstream.MsgIDHeader: {t.headers.ID(m)}}}
	if len(subject) > longestSubject {
		return nil, adapter.Refused.Wrap(fmt.Errorf("its subject would have %d bytes, and the most is %d", len(subject), longestSubject))
	} else if err := takes(c, out.Subject); err != nil {
		return nil, err
	}
	if chained { // to count in its size; the publisher gives it its value
		out.Header[jetstream.ExpectedLastMsgIDHeader] = out.Header[jetstream.MsgIDHeader]
	}
	t.headers.Each(&m.Message, func(name string, value []byte) { out.Header[name] = []string{string(value)} }) // the library makes spaces of line breaks
	return out, nil
}

// longestSubject keeps a line well within the 4 KiB past which a server cuts the connection.
const longestSubject = 2048

// vetToken keeps a value to one token, unless it is a subject already.
func vetToken(p *macro.Piece, text []byte, from int) ([]byte, error) {
	if value := string(text[from:]); !isToken(value) && (p.Property.Key != message.NATSSubject || !isSubject(value)) {
		return nil, fmt.Errorf("cannot take %q for %%%s%%, as a value there may have no dot, space, * or >; correct the message", scan.Clip(value), p.Text)
	}
	return text, nil
}

// Commit is for adapter.Target.
func (t *Target) Commit(ctx context.Context, b *adapter.Batch, data adapter.Plan) error {
	t.mu.Lock()
	p := t.prepared[b.ID]
	delete(t.prepared, b.ID)
	t.mu.Unlock()
	if b.Receipt = t.Address(); p != nil && !b.Repeat {
		return p.explain(p.publish(ctx, b))
	}
	before := new(plan)
	err := adapter.Decode(data, before)
	if err != nil {
		return err
	}
	unsure := before.Unsure(b)
	if p, err = t.open(ctx, before.Stream); p == nil {
		return err
	} else if errors.Is(err, jetstream.ErrStreamNotFound) || err == nil && !p.stream.CachedInfo().Created.Equal(before.Created) {
		broker.Judge(unsure, broker.InDoubt("stream "+before.Stream+" has been deleted since"))
		return nil
	} else if err != nil {
		return p.explain(err)
	}
	info := p.stream.CachedInfo()
	p.began = p.began.Add(before.At.Sub(clock(info)))
	// A server that starts learns IDs from the messages that it still has.
	if p.inWindow() && before.Server == p.nc.ConnectedServerId() && before.Stream == t.Stream && before.Port == t.headers.Plan(b).Port {
		t.compose(p, b)
		return p.explain(p.publish(ctx, b))
	}
	return p.explain(p.search(ctx, before, unsure))
}

// mostSearched bounds the messages that are read to find what arrived.
const mostSearched = 100_000

// search looks in the stream for a batch's messages. Those that are not there go back to their queue, unless they may have been.
func (p *publisher) search(ctx context.Context, before *plan, unsure map[string]*adapter.Message) error {
	info, subject := p.stream.CachedInfo(), before.Subject
	if strings.Contains(subject, "%") || info.Config.SubjectTransform != nil {
		subject = ">"
	}
	var doubt string
	for next, read := before.Last+1, 0; next <= info.State.LastSeq && len(unsure) > 0; read++ {
		if read == mostSearched {
			doubt = "too many others have come since to look for it"
			break
		}
		m, err := p.stream.GetMsg(ctx, next, jetstream.WithGetMsgSubject(subject))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			break
		} else if err != nil {
			return err
		}
		delete(unsure, m.Header.Get(jetstream.MsgIDHeader))
		next = m.Sequence + 1
	}
	after, err := p.stream.Info(ctx)
	if err != nil {
		return err
	} else if s := &after.State; info.State.LastSeq > before.Last && (s.FirstSeq > before.Last+1 || s.NumDeleted > 0) {
		doubt = "messages have been removed from the stream"
	}
	if doubt == "" {
		broker.Judge(unsure, adapter.ErrNotTried)
	} else {
		broker.Judge(unsure, broker.InDoubt("the server may have forgotten its ID, as it has restarted or the duplicate window is passing, and "+doubt))
	}
	return nil
}

// Forget is for adapter.Target.
func (t *Target) Forget(_ context.Context, batchID string, _ adapter.Plan) error {
	t.LetGo(batchID)
	return nil
}

// LetGo is for adapter.BatchKeeper.
func (t *Target) LetGo(batchID string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.prepared, batchID)
}
