package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/adapter/file"
	"github.com/sheaf-engine/sheaf/internal/adapter/sql"
	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
)

// checkFormerStore refuses to leave messages behind in SQLite: once PostgreSQL has had others, they could not be moved there.
func (a *App) checkFormerStore() error {
	old := a.Config.Path(config.UsualStore)
	if !a.Config.Shared() || !messagebox.InSQLite(old) {
		return nil
	}
	box, err := messagebox.Open(old)
	if err == nil {
		var unfinished bool
		if unfinished, err = box.Unfinished(); unfinished {
			err = errors.New("it has messages that are not finished with")
		}
		err = errors.Join(err, box.Close())
	}
	if err != nil {
		return fmt.Errorf("the MessageBox in %s would no longer be used, but %w; run sheaf store move or, to give them up, rename that folder", old, err)
	}
	return nil
}

// formerLocation stands in for one that is gone from the configuration, or has another adapter now, to finish taking its last inputs.
func (a *App) formerLocation(r messagebox.Receipt) *location {
	l := &location{
		Location: &config.Location{Place: config.Place{Name: r.Location}},
		port:     &config.ReceivePort{Place: config.Place{Name: r.Port}},
		adapter:  adapter.WriterOf(r.Data),
	}
	switch l.adapter {
	case file.Name:
		l.source = a.files.FormerSource()
	case sql.Name:
		l.source = a.databases.FormerSource()
	default:
		l.source = goneSource(l.adapter)
	}
	return l
}

// formerTarget finishes a plan that another adapter made, before the configuration changed.
func (a *App) formerTarget(writer string) adapter.Target {
	switch writer {
	case file.Name:
		return a.files.FormerTarget()
	case sql.Name:
		return a.databases.FormerTarget()
	}
	return goneTarget(writer)
}

// A goneSource is an adapter that cannot ask its server without the settings that have been removed.
type goneSource string

func (goneSource) Hold(adapter.Receipt) {}

func (goneSource) Watch(context.Context, func()) {}

func (goneSource) Poll(context.Context) ([]adapter.Input, time.Time, error) {
	return nil, time.Time{}, nil
}

func (g goneSource) Confirm(_ context.Context, receipts []adapter.Receipt) ([]error, error) {
	verdicts := make([]error, len(receipts))
	for i := range verdicts {
		verdicts[i] = adapter.InDoubt.Wrap(fmt.Errorf("it was being taken by %s, which its location no longer has; see whether the server still holds it", g))
	}
	return verdicts, nil
}

func (goneSource) Release(context.Context, []adapter.Receipt) error { return nil }

// A goneTarget is the same for sending.
type goneTarget string

func (goneTarget) Hold(string, adapter.Plan) {}

func (g goneTarget) Prepare(context.Context, *adapter.Batch) (adapter.Plan, error) {
	return nil, fmt.Errorf("%s is no longer configured", g)
}

func (g goneTarget) Commit(_ context.Context, b *adapter.Batch, _ adapter.Plan) error {
	for i := range b.Messages {
		b.Messages[i].Err = adapter.InDoubt.Wrap(fmt.Errorf("in doubt: it was being sent by %s, which its port no longer has; ask the receiver", g))
	}
	return nil
}

func (goneTarget) Forget(context.Context, string, adapter.Plan) error { return nil }
