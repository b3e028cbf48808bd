package http

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/filter"
)

// A Target makes a request for each message. A crash may repeat those of a batch, with the same keys.
type Target struct {
	*form
	settings *config.HTTPTarget
	client   *http.Client
	statuses map[int]meaning
	pace     pace
	docket   *docket
	replies  sync.Map // by batch, its []*body
}

// A Port is what a target needs to know of its send port.
type Port struct {
	Name string
	// ContentType is that of what its pipeline writes, if it has one.
	ContentType string
	// RawReplies means that no pipeline reads them.
	RawReplies bool
	// Waits is its retry settings, unless it gives up on a target that is down.
	Waits *config.Retry
}

// Target checks a port's settings.
func (a *Adapter) Target(s *config.HTTPTarget, port Port, lookup filter.Lookup) (t *Target, err error) {
	t = &Target{settings: s, statuses: map[int]meaning{}, docket: newDocket()}
	if t.form, err = newForm(s, port, lookup); err != nil {
		return nil, err
	}
	for _, status := range s.Statuses {
		code, _ := strconv.Atoi(status.Name)
		if t.statuses[code] = meaning(status.Means); code < 200 || code > 599 {
			return nil, status.Errorf("", "expected a status code from 200 to 599")
		}
	}
	trust, err := s.TLS.Client(a.resolve)
	if err != nil {
		return nil, err
	}
	t.client = &http.Client{CheckRedirect: followWithinServer, Transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: silence}).DialContext, TLSClientConfig: trust, ForceAttemptHTTP2: true,
		TLSHandshakeTimeout: silence, MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute, MaxResponseHeaderBytes: 1 << 20, WriteBufferSize: 32 << 10,
		HTTP2: &http.HTTP2Config{SendPingTimeout: silence},
	}}
	a.targets = append(a.targets, t)
	return t, nil
}

// Address is the port's, as BTS.OutboundTransportLocation gives it.
func (t *Target) Address() string { return t.address }

// Most is how many messages it should be given next.
func (t *Target) Most() int { return t.pace.most(t.settings.Batch) }

// Hold has nothing to keep.
func (*Target) Hold(string, adapter.Plan) {}

// A plan has each message's ReplyLimit, or passedOver.
type plan []int

const passedOver = -1

// Prepare sends nothing.
func (t *Target) Prepare(_ context.Context, b *adapter.Batch) (adapter.Plan, error) {
	p := make(plan, len(b.Messages))
	for i := range b.Messages {
		if p[i] = b.Messages[i].ReplyLimit; b.Messages[i].Err != nil {
			p[i] = passedOver
		}
	}
	return adapter.Encode(Name, &p), t.pace.resting()
}

// A batch is cut short at these, so that a stop need not wait, and replies do not fill memory.
const (
	longestBatch   = 2 * time.Second
	mostReplyBytes = 16 << 20
)

// Commit makes the requests, one after another.
func (t *Target) Commit(ctx context.Context, b *adapter.Batch, data adapter.Plan) error {
	var p plan
	if err := adapter.Decode(data, &p); err != nil || len(p) != len(b.Messages) {
		p = nil // they are all tried afresh
	}
	t.LetGo(b.ID)
	var replies []*body
	defer func() { t.replies.Store(b.ID, replies) }()
	var rest error                  // the outcome of those not yet sent, once it is known
	var suspects []*adapter.Message // with ambiguous answers since the last success
	start, held, compared := time.Now(), int64(0), t.pace.inDoubt()
	for i := range b.Messages {
		m, began := &b.Messages[i], time.Now()
		switch {
		case m.Err != nil:
			continue
		case p == nil || p[i] == passedOver:
			if m.Err = adapter.ErrNotTried; b.Ordered {
				rest = m.Err
			}
			continue
		case rest == nil && (began.Sub(start) > longestBatch && suspects == nil || ctx.Err() != nil || held > mostReplyBytes || t.pace.resting() != nil):
			rest = adapter.ErrNotTried
		}
		if m.Err = rest; rest != nil {
			continue
		}
		if err := adapter.Fenced(ctx); err != nil {
			return err
		}
		reply, err := t.send(ctx, m, int64(p[i]))
		if err != nil && ctx.Err() != nil { // it is a stop that cut it short, which is held against nobody
			m.Err, rest = adapter.ErrNotTried, adapter.ErrNotTried
			continue
		}
		if err = t.docket.review(m, began, err, t.Waits); reply != nil {
			m.Reply, replies, held = reply.open, append(replies, reply), held+reply.Size()
		} else if err != nil {
			b.Fail(i, err)
		}
		if errors.Is(err, adapter.ErrNotTried) { // it has been put aside, and tells nothing of the target
			continue
		}
		switch t.pace.note(time.Since(began), err, t.Waits); {
		case err == nil:
			for _, earlier := range suspects {
				earlier.Err = doubtOf(earlier.Err).witnessed()
			}
			suspects = nil
		case doubtOf(err) != nil && !b.Ordered && len(suspects)+1 < suspicious:
			suspects = append(suspects, m)
		case adapter.KindOf(err) == adapter.Down && adapter.NotBefore(err).IsZero():
			rest = err
		}
	}
	if rest == nil {
		t.docket.adjourn(suspects, compared)
	}
	b.Receipt = t.address
	return nil
}

// send returns the reply, if one is wanted and it is not empty.
func (t *Target) send(ctx context.Context, m *adapter.Message, replyLimit int64) (*body, error) {
	ctx, cancel := context.WithTimeout(ctx, t.settings.Timeout)
	defer cancel()
	request, err := t.request(ctx, m)
	if err != nil {
		return nil, adapter.Refused.Wrap(err)
	}
	response, err := t.do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if err = t.judge(response); err != nil || replyLimit == 0 {
		if response.ContentLength != 0 { // reading a short one to its end keeps the connection
			defer time.AfterFunc(time.Second, cancel).Stop()
			_, _ = io.CopyN(io.Discard, response.Body, 64<<10)
		}
		return nil, err
	}
	reply := new(body)
	if err = reply.read(response.Body, response.Header, reading{limit: replyLimit, text: !t.RawReplies}); err == nil && reply.Size() > 0 {
		return reply, nil
	}
	reply.Close()
	if _, unfit := errors.AsType[*refusal](err); unfit {
		return nil, adapter.InDoubt.Wrap(fmt.Errorf("%s took it, but its reply cannot be kept: %w; terminate it, or resume it to ask again", t.address, err))
	} else if err != nil {
		return nil, fmt.Errorf("%s took it, but its reply did not arrive whole: %w", t.address, t.cause(err))
	}
	return nil, nil //nolint:nilnil // there is no reply
}

// do tells a target that cannot be reached from one that a message may have upset.
func (t *Target) do(r *http.Request) (*http.Response, error) {
	var connected atomic.Bool
	response, err := t.client.Do(r.WithContext(httptrace.WithClientTrace(r.Context(), &httptrace.ClientTrace{
		GetConn: func(string) { connected.Store(false) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})))
	if err == nil {
		return response, nil
	}
	// TLS 1.3 refuses a client's certificate only after the handshake.
	if op, _ := errors.AsType[*net.OpError](err); !connected.Load() || op != nil && op.Op == "remote error" {
		return nil, adapter.Down.Wrap(fmt.Errorf("cannot connect to %s: %w; check the url and tls, and that the server is running", t.origin, t.cause(err)))
	}
	return nil, fmt.Errorf("%s gave no answer, and may or may not have taken it: %w", t.address, t.cause(err))
}

func (t *Target) cause(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("the timeout of %v passed", t.settings.Timeout)
	} else if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the connection was closed")
	}
	return errors.New(t.hide(adapter.NetCause(err).Error()))
}

// Forget lets go of the replies.
func (t *Target) Forget(_ context.Context, batchID string, _ adapter.Plan) error {
	t.LetGo(batchID)
	return nil
}

// LetGo is for adapter.BatchKeeper.
func (t *Target) LetGo(batchID string) {
	if replies, ok := t.replies.LoadAndDelete(batchID); ok {
		for _, reply := range replies.([]*body) {
			reply.Close()
		}
	}
}

// Check is for adapter.Checker. It asks with OPTIONS, which changes nothing.
func (t *Target) Check(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, min(t.settings.Timeout, silence))
	defer cancel()
	address := []byte(t.origin)
	if !t.rest.Varies() {
		address, _ = t.rest.Append(address, nil, nil)
	}
	r, err := http.NewRequestWithContext(ctx, http.MethodOptions, string(address), nil)
	if err != nil {
		return "", t.cause(err)
	}
	for _, h := range t.headers {
		if len(h.value) == 1 && h.value[0].IsLiteral() {
			r.Header.Set(h.name, h.value[0].Text)
		}
	}
	response, err := t.do(r)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusProxyAuthRequired {
		return "", t.judge(response)
	}
	return fmt.Sprintf("%s answered OPTIONS with %d", t.origin, response.StatusCode), nil
}
