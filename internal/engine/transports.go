package engine

import (
	"context"
	"strings"
	"time"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/adapter/file"
	"github.com/sheaf-engine/sheaf/internal/adapter/sql"
	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/mapper"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/pipeline"
	"github.com/sheaf-engine/sheaf/internal/schedule"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
)

// A location is a receive location or, if it has neither source nor listener, where a send port's replies come in.
type location struct {
	*config.Location
	port     *config.ReceivePort
	options  pipeline.Stages
	schedule schedule.Schedule
	window   *schedule.Window

	adapter, address string
	listener         adapter.Listener
	// source may be one of the two below.
	source   adapter.Source
	folder   *file.Source
	database *sql.Source
	// rows is how its input is laid out, if that is a database's result sets.
	rows *sql.Layout
}

func (l *location) String() string { return l.port.Name + "/" + l.Name }

func (l *location) ofReplies() bool { return l.source == nil && l.listener == nil }

func (l *location) interchange(source string) message.Interchange {
	i := message.Interchange{Port: l.port.Name, Location: l.Name, Adapter: l.adapter, Address: l.address, Source: source}
	if l.ofReplies() {
		i.Properties = map[string]string{message.SendPortName: l.port.Name}
	}
	return i
}

// usualPoll is how often a database is polled without a schedule, as in BizTalk.
const usualPoll = 30 * time.Second

// oneTransport checks that exactly one of the keys which choose an adapter was given.
func (c *compiler) oneTransport(at *config.Place, t config.Choice) bool {
	if t.Given != 1 {
		c.fail(at, "", "expected exactly one of %s", strings.Join(t.Keys, ", "))
	}
	return t.Given == 1
}

func (c *compiler) location(port *config.ReceivePort, settings *config.Location, maps *mapper.Set) {
	l := &location{Location: settings, port: port, window: c.window(settings.Window)}
	var err error
	switch {
	case !c.oneTransport(&settings.Place, settings.Transports()):
		return
	case settings.File != nil:
		err = c.fileLocation(l)
	case settings.SQL != nil:
		err = c.sqlLocation(l)
	case settings.SFTP != nil:
		err = c.sftpLocation(l)
	case settings.HTTP != nil:
		err = c.httpLocation(l)
	case settings.NATS != nil:
		err = c.natsLocation(l)
	case settings.Kafka != nil:
		err = c.kafkaLocation(l)
	}
	if settings.Schedule != nil && l.listener != nil {
		c.fail(&settings.Place, "schedule", "input is taken as it comes here, with no polls; for hours of the day, use a window")
	} else if settings.Schedule != nil {
		l.schedule = c.schedule(settings.Schedule)
	}
	if l.options = c.stages(&settings.Pipeline, maps); err == nil {
		c.locations = append(c.locations, l)
	}
	c.errs = append(c.errs, err)
}

const pollOrSchedule = "a location with a schedule looks only at those times; remove one or the other"

func (c *compiler) fileLocation(l *location) (err error) {
	if l.Schedule != nil && l.File.Has("poll") {
		c.fail(&l.File.Place, "poll", pollOrSchedule)
	}
	if l.folder, err = c.files.Source(l.File, l.Enabled); err == nil {
		l.source, l.adapter, l.address = l.folder, file.Name, l.folder.Address()
	}
	return err
}

func (c *compiler) sqlLocation(l *location) (err error) {
	if l.database, err = c.databases.Source(l.SQL); err == nil {
		l.source, l.adapter, l.address, l.schedule = l.database, sql.Name, l.database.Address(), schedule.Every(usualPoll)
		c.expectRows(l, l.database.Layout)
	}
	return err
}

func rootOf(rows *sql.Layout) tree.Name { return tree.Name{Space: rows.Namespace, Local: rows.Root} }

// expectRows makes each row a message, unless a schema or the pipeline says what to do.
func (c *compiler) expectRows(l *location, rows *sql.Layout) {
	p := &l.Pipeline
	if l.rows = rows; !c.Catalog.Describes(message.Type(rootOf(rows))) && !p.PassThrough && p.At == "" && p.MapBatch == nil && len(p.Envelopes) == 0 {
		p.At = rows.Body()
	}
}

// A transport is one way out of a send port. It is a target that can also finish what another adapter began, before the configuration changed.
type transport struct {
	*config.Transport
	adapter, address string
	// target is nil if its settings were refused, or its port is gone. It may be one of the two below.
	target   adapter.Target
	folder   *file.Target
	database *sql.Target
	former   func(writer string) adapter.Target
	// line, unless nil, cuts a Commit short as it ends.
	line context.Context

	// most is how many messages it should be given next.
	most func() int
	// inTurn means that it can take only one batch at a time, and replies that it can answer.
	inTurn, replies bool
	// concurrency is the port's, unless that says otherwise.
	concurrency int
}

func (a *App) formerTransport() *transport {
	// One worker writes while the other waits for the disk or the network.
	return &transport{Transport: new(config.Transport), former: a.formerTarget, concurrency: 2}
}

func (c *compiler) transport(p *sendPort, settings *config.Transport) *transport {
	if settings == nil {
		return nil
	}
	c.checkRetry(&settings.Retry)
	t := c.formerTransport()
	var err error
	switch t.Transport = settings; {
	case !c.oneTransport(&settings.Place, settings.Transports()):
	case settings.File != nil:
		err = c.fileTransport(t, *settings.File, p.pipeline)
	case settings.SQL != nil:
		err = c.sqlTransport(t, settings.SQL)
	case settings.SFTP != nil:
		err = c.sftpTransport(t, settings.SFTP)
	case settings.HTTP != nil:
		err = c.httpTransport(p, t, settings.HTTP)
	case settings.NATS != nil:
		err = c.natsTransport(t, settings.NATS)
	case settings.Kafka != nil:
		err = c.kafkaTransport(t, settings.Kafka)
	}
	if c.errs = append(c.errs, err); t.folder == nil && t.database == nil {
		t.line = c.line.open()
	}
	return t
}

func (c *compiler) fileTransport(t *transport, to config.FileTarget, through *pipeline.Transmitter) (err error) {
	if through != nil {
		separator, err := through.Encode([]byte(to.Separator))
		to.Separator = string(separator)
		c.check(&to.Place, "separator", err)
	}
	if t.inTurn, t.most = to.Mode != config.Create, func() int { return mostFiles }; to.Mode == config.Append {
		t.most = func() int { return mostAppended }
	}
	if t.folder, err = c.files.Target(&to, c.Property); err == nil {
		t.target, t.adapter, t.address = t.folder, file.Name, t.folder.Address()
	}
	return err
}

func (c *compiler) sqlTransport(t *transport, to *config.SQLTarget) (err error) {
	t.replies, t.concurrency = true, 1 // two transactions could change one row in either order
	if t.database, err = c.databases.Target(to, c.Property); err == nil {
		t.target, t.adapter, t.address, t.most = t.database, sql.Name, t.database.Address(), t.database.Most
	}
	return err
}

// rows is how its replies are laid out, if they are a database's result sets.
func (t *transport) rows() *sql.Layout {
	if t.database == nil {
		return nil
	}
	return t.database.Layout
}

func (t *transport) of(plan adapter.Plan) adapter.Target {
	if t.target != nil && (plan == nil || adapter.WriterOf(plan) == t.adapter) {
		return t.target
	}
	return t.former(adapter.WriterOf(plan))
}

func (t *transport) Hold(batchID string, plan adapter.Plan) { t.of(plan).Hold(batchID, plan) }

func (t *transport) Prepare(ctx context.Context, b *adapter.Batch) (adapter.Plan, error) {
	return t.of(nil).Prepare(ctx, b)
}

func (t *transport) Commit(ctx context.Context, b *adapter.Batch, plan adapter.Plan) error {
	if t.line != nil && adapter.WriterOf(plan) == t.adapter {
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(t.line, cancel)()
	}
	return t.of(plan).Commit(ctx, b, plan)
}

func (t *transport) Forget(ctx context.Context, batchID string, plan adapter.Plan) error {
	return t.of(plan).Forget(ctx, batchID, plan)
}

// A line is what the calls to servers last for. A server that hangs may have a longer timeout than a stop waits, so the stop hangs up.
type line struct {
	ctx    context.Context
	hangUp context.CancelFunc
}

func (l *line) open() context.Context {
	if l.ctx == nil {
		l.ctx, l.hangUp = context.WithCancel(context.Background())
	}
	return l.ctx
}

// endAfter hangs up once a stop has had half of its time.
func (l *line) endAfter(running context.Context) (stop func() bool) {
	l.open()
	return context.AfterFunc(running, func() { time.AfterFunc(shutdownPatience/2, l.hangUp) })
}

// closeAdapters lets go of connections.
func (a *App) closeAdapters() {
	a.databases.Close()
	for _, closer := range a.closers {
		closer()
	}
}

// A Connection is what trying one location's or one transport's database showed.
type Connection struct {
	Of     string `json:"of"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
}

// Connect tries each database and server, and changes nothing in any.
func (a *App) Connect(ctx context.Context) (all []Connection) {
	defer a.closeAdapters()
	try := func(of string, c adapter.Checker) {
		detail, err := c.Check(ctx)
		if err != nil {
			detail = err.Error()
		}
		all = append(all, Connection{of, err == nil, detail})
	}
	for _, l := range a.locations {
		if c, ok := l.source.(adapter.Checker); ok && l.Enabled {
			try("receive location "+l.String(), c)
		} else if c, ok := l.listener.(adapter.Checker); ok && l.Enabled {
			try("receive location "+l.String(), c)
		}
	}
	for _, p := range a.ports {
		for i, t := range p.transports() {
			if c, ok := t.target.(adapter.Checker); ok {
				try(p.queue(i).String(), c)
			}
		}
	}
	return all
}
