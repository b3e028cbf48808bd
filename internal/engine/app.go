// Package engine runs an application: it takes input from receive locations through
// pipelines into the MessageBox, and from there to send ports.
package engine

import (
	"cmp"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sheaf-engine/sheaf/internal/adapter/file"
	"github.com/sheaf-engine/sheaf/internal/adapter/sql"
	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/filter"
	"github.com/sheaf-engine/sheaf/internal/mapper"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
	"github.com/sheaf-engine/sheaf/internal/pipeline"
	"github.com/sheaf-engine/sheaf/internal/schedule"
	"github.com/sheaf-engine/sheaf/internal/spelling"
)

// An App is an application, checked and compiled. Loading one changes nothing on disk.
type App struct {
	Config  *config.App
	Catalog *catalog.Catalog

	log           *slog.Logger
	files         *file.Adapter
	databases     *sql.Adapter
	closers       []func() // of the other adapters
	openers       []func() // of those that answer even while their locations are stopped
	line          line
	locations     []*location
	ports         []*sendPort
	processes     []*process
	aggregators   []*aggregator
	own           map[string]*message.Property // that only processes set, by name
	subscriptions []subscription
	maps          []loadedMap
	router        *filter.Router                  // knows each subscription by its place
	joined        atomic.Pointer[messagebox.Host] // while it runs
	copies        int                             // how many copy numbers the subscriptions use
}

type sendPort struct {
	*config.SendPort
	primary, backup *transport
	maps            *mapper.Set
	pipeline        *pipeline.Transmitter
	window          *schedule.Window
	response        *location
	called          bool // by a process
}

// transports returns its primary transport, and its backup if it has one.
func (p *sendPort) transports() []*transport {
	if p.backup == nil {
		return []*transport{p.primary}
	}
	return []*transport{p.primary, p.backup}
}

// queue is that of its primary transport, which is number 0, or of its backup.
func (p *sendPort) queue(transport int) messagebox.Queue {
	return messagebox.Queue{Stage: []messagebox.Stage{messagebox.Sending, messagebox.Backup}[transport], Port: p.Name}
}

// A subscription is one way for a message to reach a send port, a process or an aggregator.
type subscription struct {
	queue messagebox.Queue
	// Only one of these three is not nil.
	port       *sendPort
	process    *process
	aggregator *aggregator

	via    string // the group whose filter it is, or empty
	filter filter.Filter
	place  *config.Place
	copy   int // tells it from others that lead to the same address
}

func (s *subscription) String() string {
	if s.port == nil {
		return s.queue.String()
	} else if s.via == "" {
		return s.port.Name
	}
	return s.port.Name + " (through " + s.via + ")"
}

const mostConcurrent = 64

// Load reads an application. The error joins every mistake that was found.
func Load(path string, log *slog.Logger) (*App, error) {
	settings, err := config.Load(path)
	if err != nil {
		return nil, err
	}
	return Compile(settings, log)
}

// Compile is Load for settings that have been read.
func Compile(settings *config.App, log *slog.Logger) (*App, error) {
	c := compiler{App: &App{Config: settings, log: log, files: file.New(settings.Path, log), own: map[string]*message.Property{}, copies: 1}}
	c.databases = sql.New(settings.Path, log)
	var schemas []string
	var err error
	for _, path := range settings.Schemas {
		schemas = append(schemas, settings.Path(path))
	}
	if c.Catalog, err = catalog.Load(schemas...); err != nil {
		return nil, settings.Errorf("schemas", "%v", err)
	}
	if settings.Shared() {
		c.check(&settings.Place, "store", messagebox.CheckURL(settings.Store))
	}
	if size := settings.MaxStoreSize; size > 0 && size < 1<<20 {
		c.fail(&settings.Place, "max_store_size", "expected at least 1MiB, as an empty MessageBox takes nearly half of that")
	}
	for i := range settings.Process {
		c.declare(settings.Process[i].Steps)
	}
	for i := range settings.Receive {
		maps := c.mapSet(&settings.Receive[i].Place, settings.Receive[i].Maps)
		for j := range settings.Receive[i].Locations {
			c.location(&settings.Receive[i], &settings.Receive[i].Locations[j], maps)
		}
	}
	for i := range settings.Send {
		c.sendPort(&settings.Send[i])
	}
	for i := range settings.SendGroups {
		c.group(&settings.SendGroups[i])
	}
	for i := range settings.Process {
		c.process(&settings.Process[i])
	}
	for i := range settings.Aggregate {
		c.aggregator(&settings.Aggregate[i])
	}
	if err := errors.Join(c.errs...); err != nil {
		return nil, err
	}
	if err := c.route(); err != nil {
		return nil, err
	}
	c.checkFolders()
	c.checkResponses()
	c.connect()
	return c.App, errors.Join(c.errs...)
}

type compiler struct {
	*App
	errs []error
	web  web
	// preserves means that some pipeline keeps a flat file's header with its records.
	preserves bool
}

func (c *compiler) fail(at *config.Place, key, format string, args ...any) {
	c.errs = append(c.errs, at.Errorf(key, format, args...))
}

// check notes err, if there is one, against a key.
func (c *compiler) check(at *config.Place, key string, err error) {
	if err != nil {
		c.fail(at, key, "%v", err)
	}
}

func (c *compiler) schedule(s *config.Schedule) schedule.Schedule {
	switch {
	case (s.Cron == "") == (s.Every == 0):
		c.fail(&s.Place, "", "expected either cron or every")
	case s.Every > 0 && s.Has("zone"):
		c.fail(&s.Place, "zone", "a zone is only for cron; for hours of the day, add a window")
	case s.Every > 0:
		return schedule.Every(s.Every)
	default:
		cron, err := schedule.Cron(s.Cron, c.zone(&s.Place, s.Zone))
		c.check(&s.Place, "cron", err)
		return cron
	}
	return nil
}

func (c *compiler) zone(at *config.Place, name string) *time.Location {
	zone, err := schedule.Zone(name)
	if c.check(at, "zone", err); err != nil {
		return time.UTC
	}
	return zone
}

func (c *compiler) window(settings *config.Window) *schedule.Window {
	if settings == nil {
		return nil
	}
	w := &schedule.Window{
		Zone: c.zone(&settings.Place, settings.Zone), From: time.Duration(settings.From), To: time.Duration(settings.To),
		First: time.Time(settings.First), Last: time.Time(settings.Last),
	}
	for _, day := range settings.Days {
		w.Days = append(w.Days, time.Weekday(day))
	}
	if settings.Has("days") && len(w.Days) == 0 {
		c.fail(&settings.Place, "days", "expected at least one day; for all of them, leave the key out")
	}
	if !w.Last.IsZero() && w.Last.Before(w.First) {
		c.fail(&settings.Place, "last", "expected a date that is not before first")
	}
	return w
}

func (c *compiler) sendPort(settings *config.SendPort) {
	p := &sendPort{SendPort: settings, maps: c.mapSet(&settings.Place, settings.Maps), pipeline: c.transmitter(settings)}
	p.window = c.window(settings.Window)
	c.ports = append(c.ports, p)
	p.primary, p.backup = c.transport(p, &settings.Transport), c.transport(p, settings.Backup)
	c.response(p)
	inTurn := p.Ordered || p.primary.inTurn || p.backup != nil && p.backup.inTurn
	switch at := &settings.Place; {
	case p.Ordered && p.backup != nil:
		c.fail(at, "backup", "order cannot be kept across two transports; remove backup or ordered")
	case p.SkipFailed && !p.Ordered:
		c.fail(at, "skip_failed", "this is only for a port with ordered: true; others always go on past a failure")
	case p.Concurrency > mostConcurrent:
		c.fail(at, "concurrency", "expected at most %d", mostConcurrent)
	case p.Concurrency > 1 && inTurn:
		c.fail(at, "concurrency", "a port that is ordered, appends or overwrites sends one run of messages at a time; remove this")
	case p.Concurrency > 0:
	case inTurn || p.Rate > 0:
		p.Concurrency = 1
	default:
		p.Concurrency = p.primary.concurrency
	}
	if settings.Filter != "" {
		c.subscribe(p, "", c.filter(&settings.Place, settings.Filter), &settings.Place)
	}
}

func (c *compiler) checkRetry(r *config.Retry) {
	if r.Has("max_interval") && r.MaxInterval < r.Interval {
		c.fail(&r.Place, "max_interval", "expected at least the interval, %v", r.Interval)
	}
}

func (c *compiler) filter(at *config.Place, text string) filter.Filter {
	f, err := filter.Parse(text, c.Property)
	c.check(at, "filter", err)
	return f
}

func (c *compiler) subscribe(p *sendPort, via string, f filter.Filter, at *config.Place) {
	if p.State != config.Unenlisted {
		c.subscriptions = append(c.subscriptions, subscription{queue: p.queue(0), port: p, via: via, filter: f, place: at})
	}
}

func (c *compiler) group(g *config.SendPortGroup) {
	f := c.filter(&g.Place, g.Filter)
	if c.port(g.Name) != nil {
		c.fail(&g.Place, "", "a send port has this name too; rename one")
	}
	for i, name := range g.Ports {
		if p := c.port(name); p == nil {
			c.fail(&g.Place, "ports", "there is no send port %s; %s", name, spelling.Advice(name, c.SendPorts()))
		} else if slices.Index(g.Ports, name) < i {
			c.fail(&g.Place, "ports", "%s is listed twice; remove one", name)
		} else {
			c.subscribe(p, g.Name, f, &g.Place)
		}
	}
}

// route gives each subscription the lowest copy number that none of its addresses has yet.
func (a *App) route() error {
	type use struct {
		address string
		copy    int
	}
	filters, used := make([]filter.Filter, len(a.subscriptions)), map[use]bool{}
	for i := range a.subscriptions {
		s := &a.subscriptions[i]
		if filters[i] = s.filter; s.port == nil {
			continue
		}
		primary, backup := s.port.primary.address, cmp.Or(s.port.backup, s.port.primary).address
		for used[use{primary, s.copy}] || used[use{backup, s.copy}] {
			s.copy++
		}
		if s.copy == message.MaxCopies {
			return s.place.Errorf("", "more than %d subscriptions lead to one address; merge some", message.MaxCopies)
		}
		used[use{primary, s.copy}], used[use{backup, s.copy}], a.copies = true, true, max(a.copies, s.copy+1)
	}
	a.router = filter.NewRouter(filters)
	return nil
}

func (a *App) port(name string) *sendPort {
	if i := slices.IndexFunc(a.ports, func(p *sendPort) bool { return p.Name == name }); i >= 0 {
		return a.ports[i]
	}
	return nil
}

// SendPorts returns their names.
func (a *App) SendPorts() (names []string) {
	for _, p := range a.ports {
		names = append(names, p.Name)
	}
	return names
}

// ReceivePorts returns their names.
func (a *App) ReceivePorts() (names []string) {
	for _, p := range a.Config.Receive {
		names = append(names, p.Name)
	}
	return names
}

// locationOf finds the location whose pipeline a stored message belongs to: the port's
// location of that name, or else its only one.
func (a *App) locationOf(port, name string) *location {
	var candidates []*location
	for _, l := range a.locations {
		if l.port.Name == port {
			if candidates = append(candidates, l); l.Name == name {
				return l
			}
		}
	}
	if len(candidates) == 1 {
		return candidates[0]
	}
	return nil
}
