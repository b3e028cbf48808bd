// Package nats is the adapter for NATS JetStream.
package nats

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/config"
)

// Name is the adapter's, as BTS.InboundTransportType has it.
const Name = "NATS"

// A server is one or a cluster of them, and the stream that is wanted there.
type server struct {
	*config.NATS
	options []nats.Option
	address string // with no secret in it
}

func newServer(settings *config.NATS, resolve func(string) string) (*server, error) {
	// A connection is never mended unseen, since what was on its way must then be accounted for.
	s := &server{NATS: settings, options: []nats.Option{
		nats.Name("sheaf"), nats.NoReconnect(), nats.Timeout(settings.Timeout), nats.FlusherTimeout(settings.Timeout), nats.PingInterval(settings.Timeout),
	}}
	var hosts []string
	for _, text := range settings.URL {
		u, err := url.Parse(text)
		if err != nil || u.Host == "" || strings.Contains(text, ",") || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") ||
			!slices.Contains([]string{"nats", "tls", "ws", "wss"}, u.Scheme) {
			return nil, s.Errorf("url", "expected one such as nats://host:4222 or tls://host:4222, or a list of them; a password is best given as password")
		}
		hosts = append(hosts, u.Scheme+"://"+u.Host)
	}
	s.address = strings.Join(hosts, ",")
	ways := 0
	for given, option := range map[*string]nats.Option{
		&s.Creds: nats.UserCredentials(resolve(s.Creds)), &s.Token: nats.Token(s.Token), &s.User: nats.UserInfo(s.User, s.Password),
	} {
		if *given != "" {
			ways, s.options = ways+1, append(s.options, option)
		}
	}
	switch {
	case len(hosts) == 0:
		return nil, s.Errorf("url", "expected at least one")
	case ways > 1:
		return nil, s.Errorf("", "expected at most one of creds, token and user")
	case s.Password != "" && s.User == "":
		return nil, s.Errorf("password", "it needs a user")
	case !isName(s.Stream):
		return nil, s.Errorf("stream", notAName, s.Stream)
	case s.Domain != "" && !isName(s.Domain):
		return nil, s.Errorf("domain", notAName, s.Domain)
	case s.TLS == nil:
		return s, nil
	}
	certificates, err := s.TLS.Client(resolve)
	s.options = append(s.options, nats.Secure(certificates))
	return s, err
}

const notAName = "expected a name with no space, dot, slash, * or > but found %q"

func isName(text string) bool { return isToken(text) && !strings.ContainsAny(text, `/\`) }

// isToken reports whether text is one part of a subject, and no wildcard.
func isToken(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return r == '.' || r == '*' || r == '>' || unicode.IsSpace(r) || unicode.IsControl(r)
	})
}

// A connection is done when it has been cut or refused something, and its cause says which.
type connection struct {
	*server
	nc     *nats.Conn
	js     jetstream.JetStream
	life   context.Context
	cancel context.CancelCauseFunc
}

func (s *server) connect() (*connection, error) {
	c := &connection{server: s}
	c.life, c.cancel = context.WithCancelCause(context.Background())
	var err error
	c.nc, err = nats.Connect(strings.Join(s.URL, ","), append([]nats.Option{
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { c.close(err) }),
		nats.ClosedHandler(func(*nats.Conn) { c.cancel(nats.ErrConnectionClosed) }),
	}, s.options...)...)
	if errors.Is(err, nats.ErrAuthorization) {
		return nil, fmt.Errorf("NATS at %s refused to let sheaf in (%w); check creds, token, or user and password", s.address, err)
	} else if err != nil {
		return nil, fmt.Errorf("cannot connect to NATS at %s: %w", s.address, adapter.NetCause(err))
	}
	if c.js, err = jetstream.NewWithAPIPrefix(c.nc, s.api(), jetstream.WithDefaultTimeout(s.Timeout), jetstream.WithPublishAsyncMaxPending(1<<20)); err != nil {
		c.nc.Close()
	}
	return c, err
}

func (s *server) api() string {
	if s.Domain == "" {
		return "$JS.API."
	}
	return "$JS." + s.Domain + ".API."
}

func (c *connection) close(cause error) {
	c.cancel(cause)
	c.nc.Close()
}

// explain says where an error came from, and prefers the reason why the connection ended to what that caused.
func (c *connection) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, jetstream.ErrStreamNotFound):
		return fmt.Errorf("NATS at %s has no stream %s; make it, or correct the name", c.address, c.Stream)
	case c.life.Err() != nil:
		err = context.Cause(c.life)
	case errors.Is(err, nats.ErrNoResponders):
		err = fmt.Errorf("JetStream does not answer (%w); see that it is enabled for this account, and that the stream has a leader", err)
	case errors.Is(err, context.DeadlineExceeded):
		err = fmt.Errorf("no answer came within %v", c.Timeout)
	}
	return fmt.Errorf("NATS at %s, stream %s: %w", c.address, c.Stream, adapter.NetCause(err))
}

// find returns a stream as its leader has it, which is also who then gives its messages: a replica may be behind.
func (c *connection) find(ctx context.Context, name string) (jetstream.Stream, error) {
	stream, err := c.js.Stream(ctx, name)
	if err != nil {
		return nil, err
	}
	info := stream.CachedInfo()
	if info.Config.AllowDirect = false; info.Config.Replicas > 1 && info.Cluster != nil && info.Cluster.Leader == "" {
		return nil, errors.New("it has no leader")
	}
	return stream, nil
}

// check is for adapter.Checker.
func (s *server) check(ctx context.Context, also func(jetstream.Stream) (string, error)) (string, error) {
	c, err := s.connect()
	if err != nil {
		return "", err
	}
	defer c.close(nil)
	stream, err := c.find(ctx, s.Stream)
	if err != nil {
		return "", c.explain(err)
	}
	more, err := also(stream)
	return fmt.Sprintf("NATS %s; stream %s holds %d messages; %s", c.nc.ConnectedServerVersion(), s.Stream, stream.CachedInfo().State.Msgs, more), c.explain(err)
}

// clock returns the server's time, or that of this machine for one too old to say.
func clock(info *jetstream.StreamInfo) time.Time {
	if info.TimeStamp.IsZero() {
		return time.Now()
	}
	return info.TimeStamp
}
