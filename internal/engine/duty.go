package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
)

// A duty is one goroutine's job, done a step at a time. After a step fails, the
// next must find out from the store where things stand, just as after a crash.
type duty struct {
	*post
	step    func(ctx context.Context) (pause, error)
	backOff backOff
	trouble error // guarded by the post
	// endless means that its step goes on until it is cancelled.
	endless bool

	// These are guarded by the roster.
	signal         chan struct{}
	deaf, idle     bool
	woken, aroused bool
}

// A post is a location or a port's transport, which one or more duties work for under one lease.
type post struct {
	name   string
	lease  *messagebox.Lease
	duties []*duty

	placement placement
	unit      *unit
	receiver  *receiver // or nil
	workers   []*worker

	mu               sync.Mutex
	logged, reported string // its trouble, as the log and the store have it
}

// reset forgets the troubles of its last spell on this host.
func (p *post) reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.logged, p.reported = "", ""
	for _, d := range p.duties {
		d.trouble = nil
	}
}

// trouble returns that of the first of its duties to have one.
func (p *post) trouble() error {
	for _, d := range p.duties {
		if d.trouble != nil {
			return d.trouble
		}
	}
	return nil
}

// A pause is what a step asks for when it has not failed.
type pause struct {
	// none goes straight on to the next step.
	none bool
	// until, unless zero, ends it even if no work is announced.
	until time.Time
	// awaited means that a single run should wait for that.
	awaited bool
	// trouble keeps some of the work from being done.
	trouble error
}

// An expected trouble is shown in status, but is not news for the log.
type expected struct {
	error
	// planned means that the user asked for it, so it fails no run.
	planned bool
}

// backOff doubles from first up to most.
type backOff struct{ first, most time.Duration }

var usualBackOff = backOff{250 * time.Millisecond, 15 * time.Second}

func (b backOff) after(failures int) time.Duration {
	wait := b.first
	for ; failures > 1 && wait < b.most; failures-- {
		wait *= 2
	}
	return max(b.first, min(wait, b.most))
}

// A roster knows which duties have work, and so when a single run is over.
type roster struct {
	mu     sync.Mutex
	duties []*duty
	busy   int
	single bool
	// stirred wakes the coordinator, as when no duty of a single run is busy.
	stirred chan struct{}
}

func nudge(signal chan struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

func (r *roster) enter(d *duty) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.duties = append(r.duties, d)
}

func (r *roster) all() []*duty {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.duties
}

// enlist counts a duty that is about to be served, and discharge one that no longer is.
func (r *roster) enlist() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.busy++
}

func (r *roster) discharge(d *duty) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !d.idle {
		r.busy--
	}
	d.idle = false
}

func (r *roster) idle() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.busy == 0
}

func (r *roster) wakeAll() {
	for _, d := range r.all() {
		r.wake(d)
	}
}

func (r *roster) rouseAll() {
	for _, d := range r.all() {
		r.rouse(d)
	}
}

// wake announces work. A duty that is backing off pays no heed.
func (r *roster) wake(d *duty) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if d.woken = true; !d.deaf {
		r.signal(d)
	}
}

// rouse says that what made a duty fail may have been mended.
func (r *roster) rouse(d *duty) {
	r.mu.Lock()
	defer r.mu.Unlock()
	d.aroused = true
	r.signal(d)
}

func (r *roster) signal(d *duty) {
	if d.idle {
		d.idle = false
		r.busy++
	}
	nudge(d.signal)
}

// longestSleep bounds the harm of a clock that is set, or a machine that is suspended.
const longestSleep = time.Minute

// alarmAt rings at a time or sooner, and never for the zero time.
func alarmAt(t time.Time) <-chan time.Time {
	if t.IsZero() {
		return nil
	}
	return time.After(min(time.Until(t), longestSleep))
}

func (r *roster) rest(ctx context.Context, d *duty, p pause, deaf bool) {
	r.mu.Lock()
	select {
	case <-d.signal:
	default:
	}
	called := d.aroused || d.woken && !deaf
	if d.deaf = deaf; !called && r.single && !p.awaited {
		p.until, d.idle = time.Time{}, true
		if r.busy--; r.busy == 0 {
			nudge(r.stirred)
		}
	}
	r.mu.Unlock()

	if !called {
		select {
		case <-ctx.Done():
		case <-alarmAt(p.until):
		case <-d.signal:
		}
	}
	r.mu.Lock()
	d.deaf, d.woken, d.aroused = false, false, false
	r.mu.Unlock()
}

// serve takes steps until leaving ends. The one that it is in goes on until ctx does.
func (e *engine) serve(ctx, leaving context.Context, d *duty) {
	defer e.discharge(d)
	if d.endless {
		ctx = leaving
	}
	for failures := 0; leaving.Err() == nil; {
		began := time.Now()
		p, err := d.step(ctx)
		if d.endless && !e.once && time.Since(began) > d.backOff.most { // it had been working, so its waits begin afresh
			failures = 0
		}
		switch {
		case errors.Is(err, messagebox.ErrFenced):
			e.stop(err)
			return
		case err != nil && ctx.Err() != nil:
			return
		case errors.Is(err, messagebox.ErrUnreachable): // it is roused when the store is back
			failures++
			p = pause{until: time.Now().Add(usualBackOff.after(failures)), trouble: expected{error: err}, awaited: failures < 8}
		case err != nil:
			failures++
			p = pause{until: time.Now().Add(d.backOff.after(failures)), trouble: err}
			asked := adapter.NotBefore(err)
			if p.until.Before(asked) {
				p.until = asked
			}
			p.awaited = (errors.Is(err, adapter.ErrContended) || !asked.IsZero()) && time.Until(p.until) < retryHorizon && failures < 10
		default:
			failures = 0
		}
		if e.note(d, p.trouble); !p.none {
			e.rest(leaving, d, p, err != nil)
		}
	}
}

// note tells the log and the store of a change in a post's trouble.
func (e *engine) note(d *duty, trouble error) {
	p, text := d.post, ""
	p.mu.Lock()
	defer p.mu.Unlock()
	if d.trouble = trouble; p.trouble() != nil {
		text = p.trouble().Error()
	}
	if _, quiet := errors.AsType[expected](p.trouble()); quiet {
		p.logged = ""
	} else if text != p.logged && text != "" {
		e.log.Error("held up", "what", p.name, "cause", text)
		p.logged = text
	} else if text != p.logged {
		e.log.Info("working again", "what", p.name)
		p.logged = ""
	}
	if text != p.reported && p.lease.Report(text) == nil { // the store may be what is wrong
		p.reported = text
	}
}
