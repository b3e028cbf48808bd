// Package operator is what people see of an application and do to it. The commands,
// the JSON API and the console's pages all call it, and only present what it returns.
package operator

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/engine"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
)

// An Operator works on one application, whether or not that is running. Goroutines may share it.
// It has connections of its own to the MessageBox, so that an engine never waits for one.
type Operator struct {
	// app is loaded only if it is needed, so that a store can be read while its application is broken.
	app  func() (*engine.App, error)
	open func() (*messagebox.Box, error)

	loaded atomic.Pointer[engine.App]

	drawn sync.Once
	parts []engine.Part
	edges []engine.Edge

	mu     sync.Mutex
	box    *messagebox.Box
	users  int
	closed bool
}

// At returns the operator of the application in a folder. Nothing is read until it is needed.
func At(path string) *Operator {
	o := &Operator{open: func() (*messagebox.Box, error) {
		store, err := config.StoreOf(path)
		if err != nil {
			return nil, err
		}
		return messagebox.Open(store)
	}}
	o.app = sync.OnceValues(func() (*engine.App, error) {
		app, err := engine.Load(path, slog.New(slog.DiscardHandler))
		o.loaded.Store(app)
		return app, err
	})
	return o
}

// Of returns the operator of an application that has been loaded.
func Of(app *engine.App) *Operator {
	o := &Operator{
		app:  func() (*engine.App, error) { return app, nil },
		open: func() (*messagebox.Box, error) { return messagebox.Open(app.Config.StoreAddress()) },
	}
	o.loaded.Store(app)
	return o
}

// Close never waits: if a call is still under way, the MessageBox is left for the end of the process to close, which is as safe.
func (o *Operator) Close() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed = true; o.box == nil || o.users > 0 {
		return nil
	}
	box := o.box
	o.box = nil
	return box.Close()
}

// withStore gives messagebox.ErrNoStore until the application has run.
func (o *Operator) withStore(use func(*messagebox.Box) error) error {
	box, err := o.borrow()
	if err != nil {
		return err
	}
	defer func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.users--
	}()
	return use(box)
}

func (o *Operator) borrow() (_ *messagebox.Box, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return nil, errors.New("sheaf is stopping")
	} else if o.box == nil {
		if o.box, err = o.open(); err != nil {
			return nil, err
		}
		o.box.Counterpart = o.counterpart
	}
	o.users++
	return o.box, nil
}

// counterpart lets filters know the properties of what is read, once the application has been loaded.
func (o *Operator) counterpart(p *message.Property) *message.Property {
	if app := o.loaded.Load(); app != nil {
		return app.Counterpart(p)
	}
	return nil
}

// with takes an application that has never run for one with no messages, and does not call use.
func (o *Operator) with(use func(*messagebox.Box) error) error {
	if err := o.withStore(use); !errors.Is(err, messagebox.ErrNoStore) {
		return err
	}
	return nil
}

// Ready fails unless this process is running the application and hears from its MessageBox. It asks the store nothing.
func (o *Operator) Ready() error {
	app, err := o.app()
	if err != nil {
		return err
	}
	return app.Ready()
}

type actorKey struct{}

// WithActor names who is acting, for the record of the changes that are made with the context.
func WithActor(ctx context.Context, who string) context.Context {
	return context.WithValue(ctx, actorKey{}, who)
}

func actor(ctx context.Context) string {
	if who, _ := ctx.Value(actorKey{}).(string); who != "" {
		return who
	}
	return "an unknown user"
}

// The kinds of error that are the caller's to mend, for errors.Is. Any other is a failure of the store or the application.
var (
	ErrUsage    = errors.New("the request is wrong")
	ErrNotFound = errors.New("there is no such thing")
	// ErrRefused means that a request is well formed, but cannot be granted as things stand.
	ErrRefused = errors.New("the request is refused")
)

// A classified error is of a kind, which its text does not mention.
type classified struct {
	error
	kind error
}

func (c classified) Unwrap() []error { return []error{c.error, c.kind} }

func errorf(kind error, format string, args ...any) error {
	return classified{fmt.Errorf(format, args...), kind}
}

var errNoMessage = classified{messagebox.ErrNoMessage, ErrNotFound}

// A Page is part of a listing.
type Page struct {
	// After is the Next of the page before, or empty for the first.
	After string `json:"after,omitzero"`
	// Limit is the most to list. Zero is no limit.
	Limit int `json:"limit,omitzero"`
}

// probe is how many to ask the store for, so as to learn whether there are more.
func (p Page) probe() int {
	if p.Limit <= 0 {
		return 0
	}
	return p.Limit + 1
}

// number reads After where that is an ID.
func (p Page) number() (n int64, err error) {
	if n, err = strconv.ParseInt(p.After, 10, 64); err != nil && p.After != "" {
		return 0, p.misread()
	}
	return n, nil
}

func (p Page) misread() error {
	return errorf(ErrUsage, "expected the next that the page before gave but found %q", p.After)
}

// Paging says how a listing goes on.
type Paging struct {
	More bool `json:"more"`
	// Next is the After of the next page.
	Next string `json:"next,omitzero"`
}

// cut keeps a page of what a probe found.
func cut[T any](p Page, found []T, key func(T) string) ([]T, Paging) {
	if p.Limit <= 0 || len(found) <= p.Limit {
		return found, Paging{}
	}
	return found[:p.Limit], Paging{true, key(found[p.Limit-1])}
}
