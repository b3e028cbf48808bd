package engine

import (
	"context"
	"errors"
	"time"

	"github.com/sheaf-engine/sheaf/internal/messagebox"
)

var errStopped = expected{errors.New("an operator has stopped it"), true}

func (l *location) subject() messagebox.Subject {
	return messagebox.Subject{Kind: messagebox.ReceiveLocation, Name: l.String()}
}

func (p *sendPort) subject() messagebox.Subject {
	return messagebox.Subject{Kind: messagebox.SendPort, Name: p.Name}
}

func (e *engine) control(what messagebox.Subject) messagebox.Control {
	return (*e.controls.Load())[what]
}

func (e *engine) loadControls() error {
	controls, err := e.box.Controls()
	if err == nil {
		e.controls.Store(&controls)
	}
	return err
}

// heedOperators notices what the console and the commands do, from whichever process.
func (e *engine) heedOperators(ctx context.Context) {
	ticker := time.NewTicker(200 * time.Millisecond)
	defer ticker.Stop()
	if e.Config.Shared() { // it is told
		ticker.Stop()
	}
	for seen := int64(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-e.operated:
		}
		if n, err := e.box.Operations(); err == nil && n != seen && e.loadControls() == nil { // the duties report a store that fails
			seen = n
			e.rouseAll()
		}
	}
}
