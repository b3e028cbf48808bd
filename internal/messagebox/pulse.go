package messagebox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sheaf-engine/sheaf/internal/message"
)

// How long after a host's last heartbeat things happen. The others go by the database's clock, and it goes by its own.
const (
	beatEvery = time.Second
	// doubtAfter, it is given no more work.
	doubtAfter = 3 * time.Second
	// trustFor is how long it goes on acting outside the store. That ends before any dismissal.
	trustFor                = 4 * time.Second
	dismissUnconnectedAfter = 5 * time.Second
	dismissAfter            = 10 * time.Second
)

// A pulse is a host's own connection to PostgreSQL, on which it gives its heartbeat and hears news.
// An advisory lock with the host's number shows the others that it is connected.
type pulse struct {
	db     *postgres
	id     string
	number int64
	slot   int64
	conn   *postgresConn // nil while it is lost
	hear   atomic.Pointer[func(News)]

	// beaten is when the last heartbeat that was answered began, and since when they have been unbroken, or nil.
	beaten, since atomic.Pointer[time.Time]

	mu      sync.Mutex
	untold  map[string]bool
	telling chan struct{}

	cancel  context.CancelFunc
	running sync.WaitGroup
}

// A notice is news on its way.
type notice struct {
	From string `json:",omitzero"`
	News
}

func newPulse(db *postgres, id string, number int64) (*pulse, error) {
	p := &pulse{db: db, id: id, number: number, untold: map[string]bool{}, telling: make(chan struct{}, 1)}
	return p, p.connect()
}

func (p *pulse) connect() error {
	settings := p.db.settings.Copy()
	settings.OnNotification = func(_ *pgconn.PgConn, n *pgconn.Notification) {
		var heard notice
		if json.Unmarshal([]byte(n.Payload), &heard) == nil && heard.From != p.id {
			p.pass(heard.News)
		}
	}
	c, err := p.db.dial(settings)
	if err != nil {
		return err
	}
	// A heartbeat waits for no disk. If one is lost, so is every connection.
	c.patience = dismissAfter
	err = c.script(fmt.Sprintf(`SET synchronous_commit = off; LISTEN "%s"; SELECT pg_advisory_lock_shared(%d)`, p.db.schema, p.number))
	if err != nil {
		c.close()
		return err
	}
	p.conn = c
	return nil
}

func (p *pulse) pass(n News) {
	if hear := p.hear.Load(); hear != nil {
		(*hear)(n)
	}
}

func (p *pulse) start(b *Box, slot int64, joined time.Time) {
	var ctx context.Context
	ctx, p.cancel = context.WithCancel(context.Background())
	p.slot = slot
	p.note(joined)
	p.running.Go(func() { p.beatOn(ctx) })
	p.running.Go(func() { p.tellOn(ctx, b) })
}

func (p *pulse) stop() {
	p.cancel()
	p.running.Wait()
}

// trusted goes by both clocks, as the monotonic one may stand still while a machine is suspended.
func (p *pulse) trusted() bool {
	beaten := p.beaten.Load()
	return beaten != nil && max(time.Since(*beaten), time.Since(beaten.Round(0))) < trustFor
}

// steady reports whether the database has been there for long enough that any live host has found it.
func (p *pulse) steady() bool {
	since := p.since.Load()
	return since != nil && time.Since(*since) > doubtAfter && p.trusted()
}

func (p *pulse) note(beaten time.Time) {
	message.SetIDSlot(p.slot, time.Duration(p.db.skew.Load())*time.Millisecond)
	lapsed := p.since.Load() == nil || !p.trusted()
	if lapsed {
		p.since.Store(new(time.Now()))
	}
	p.beaten.Store(&beaten)
	p.pass(News{Missed: lapsed})
}

func (p *pulse) beatOn(ctx context.Context) {
	for ctx.Err() == nil {
		err := p.beat(ctx)
		if err == nil || ctx.Err() != nil {
			continue
		}
		if p.since.Store(nil); p.conn != nil {
			p.conn.close()
			p.conn = nil
		}
		if pgconn.Timeout(err) || errors.Is(err, os.ErrDeadlineExceeded) {
			p.db.cut()
		}
		p.pass(News{}) // so that a survey finds out why
		select {
		case <-ctx.Done():
		case <-time.After(beatEvery / 4):
		}
	}
	if p.conn != nil {
		p.conn.close()
	}
}

// beat gives a heartbeat, and listens until the next is due.
func (p *pulse) beat(ctx context.Context) error {
	if p.conn == nil {
		if err := p.connect(); err != nil {
			return err
		}
	}
	start := time.Now()
	if n, err := p.conn.count("UPDATE hosts SET seen = "+clock+" WHERE id = ?", with(p.id)); err != nil {
		return err
	} else if n == 0 {
		return ErrFenced
	} else if err := p.conn.readClock(); err != nil {
		return err
	}
	p.note(start)
	ctx, cancel := context.WithTimeout(ctx, beatEvery)
	defer cancel()
	for {
		if err := p.conn.WaitForNotification(ctx); ctx.Err() != nil && !p.conn.IsClosed() {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (p *pulse) tell(ports map[string]bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.Copy(p.untold, ports)
	select {
	case p.telling <- struct{}{}:
	default:
	}
}

// tellOn sends one notification for whatever has gathered while it sent the last.
func (p *pulse) tellOn(ctx context.Context, b *Box) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-p.telling:
		}
		p.mu.Lock()
		ports := p.untold
		p.untold = map[string]bool{}
		if p.mu.Unlock(); len(ports) == 0 {
			continue
		}
		payload, err := json.Marshal(notice{p.id, News{Ports: slices.Collect(maps.Keys(ports))}})
		if err != nil || len(payload) >= 8000 { // PostgreSQL's limit
			payload, _ = json.Marshal(notice{p.id, News{Missed: true}}) // plain fields cannot fail
		}
		if b.read(func(s *session) { s.count("SELECT pg_notify(?, ?)", p.db.schema, string(payload)) }) != nil {
			time.AfterFunc(beatEvery, func() { p.tell(ports) })
		}
	}
}

// processSpace names the processes whose numbers this one can look up, as those of another container are not.
func processSpace(machine string) string {
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // which only Linux has
	space, _ := os.Readlink("/proc/self/ns/pid")
	return strings.Join([]string{machine, strings.TrimSpace(string(boot)), space}, " ")
}

// hasExited reports whether this machine surely has no such process.
func hasExited(pid int) bool {
	process, err := os.FindProcess(pid)
	if err != nil {
		return runtime.GOOS == "windows" && !errors.Is(err, os.ErrPermission)
	}
	defer process.Release() //nolint:errcheck // it was only looked at
	return errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}
