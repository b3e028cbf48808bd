package operator

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/engine"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
	"github.com/sheaf-engine/sheaf/internal/spelling"
)

// A Controlled says what was stopped, started or polled.
type Controlled struct {
	// Nodes are their IDs. A receive port stands for all its locations.
	Nodes   []string `json:"nodes"`
	Running bool     `json:"running"`
}

// Stop stops the send port or the locations with this name or node ID, until they are started.
func (o *Operator) Stop(ctx context.Context, name string) (*Controlled, error) {
	return o.control(ctx, name, "stopped", func(*engine.Part, messagebox.Control) string { return "" },
		func(box *messagebox.Box, c *messagebox.Change, all []messagebox.Subject) error {
			return box.SetStopped(c, all, true)
		})
}

const disabled = "sheaf.yaml keeps it from working; change that, and restart"

// Start undoes Stop.
func (o *Operator) Start(ctx context.Context, name string) (*Controlled, error) {
	return o.control(ctx, name, "started", func(p *engine.Part, c messagebox.Control) string {
		if p.Disabled && !c.Stopped {
			return disabled
		}
		return ""
	}, func(box *messagebox.Box, c *messagebox.Change, all []messagebox.Subject) error {
		return box.SetStopped(c, all, false)
	})
}

// Poll has locations look for input now, whatever their schedules.
func (o *Operator) Poll(ctx context.Context, name string) (*Controlled, error) {
	return o.control(ctx, name, "polled", func(p *engine.Part, c messagebox.Control) string {
		switch {
		case p.Direction != messagebox.Receiving:
			return "only a receive location looks for input"
		case !p.Polled:
			return "it takes input as it comes"
		case p.Disabled:
			return disabled
		case c.Stopped:
			return "it is stopped; start it first"
		}
		return ""
	}, (*messagebox.Box).PollNow)
}

// control acts on those of the parts named that have no objection, and fails if that is none.
func (o *Operator) control(ctx context.Context, name, what string, objection func(*engine.Part, messagebox.Control) string,
	act func(*messagebox.Box, *messagebox.Change, []messagebox.Subject) error,
) (*Controlled, error) {
	parts, err := o.partsNamed(name)
	if err != nil {
		return nil, err
	}
	done := new(Controlled)
	err = o.withStore(func(box *messagebox.Box) error {
		controls, err := box.Controls()
		if done.Running = box.Running(); err != nil {
			return err
		}
		var subjects []messagebox.Subject
		for _, p := range parts {
			if why := objection(&p, controls[p.Subject]); why != "" {
				err = errorf(ErrRefused, "%s cannot be %s: %s", p.ID, what, why)
			} else {
				done.Nodes, subjects = append(done.Nodes, p.ID), append(subjects, p.Subject)
			}
		}
		if len(subjects) == 0 {
			return err
		}
		return act(box, &messagebox.Change{Who: actor(ctx), What: what, Subject: strings.Join(done.Nodes, ", ")}, subjects)
	})
	if errors.Is(err, messagebox.ErrNoStore) {
		err = errorf(ErrRefused, "%w; run it first, with state: stopped or enabled: false in sheaf.yaml for what must wait", err)
	}
	return done, err
}

// partsNamed returns one send port, one location, or the locations of one receive port.
func (o *Operator) partsNamed(name string) (found []engine.Part, err error) {
	app, err := o.app()
	if err != nil {
		return nil, err
	}
	parts, _ := o.graph(app)
	var names, meanings []string
	for _, p := range parts {
		if p.Subject.Name != "" {
			names = append(names, p.Subject.Name)
		}
		switch group := "receive port " + p.Port; {
		case name == "":
		case p.Direction == messagebox.Receiving && (name == p.Port || name == group):
			found, meanings = append(found, p), append(meanings, strconv.Quote(group))
		case name == p.ID || name == p.Location || name == p.Subject.Name || name == p.Port:
			found, meanings = append(found, p), append(meanings, strconv.Quote(p.ID))
		}
	}
	switch meanings = slices.Compact(meanings); {
	case len(found) == 0:
		return nil, errorf(ErrNotFound, "there is no send port or receive location %s; %s", name, spelling.Advice(name, names))
	case len(meanings) > 1:
		return nil, errorf(ErrUsage, "%s could mean %s; give one of those", name, strings.Join(meanings, " or "))
	case found[0].Subject.Name == "":
		return nil, errorf(ErrRefused, "%s cannot be controlled; stop the locations that feed it, or the ports that it feeds", found[0].ID)
	}
	return found, nil
}

// A Change is something that an operator did.
type Change = messagebox.Change

// Changes are a page of the record of them, newest first.
type Changes struct {
	Changes []Change `json:"changes"`
	Paging
}

// Changes lists them.
func (o *Operator) Changes(p Page) (*Changes, error) {
	before, err := p.number()
	if err != nil {
		return nil, err
	}
	page := new(Changes)
	return page, o.with(func(box *messagebox.Box) error {
		found, err := box.Changes(before, p.probe())
		page.Changes, page.Paging = cut(p, found, func(c Change) string { return strconv.FormatInt(c.ID, 10) })
		return err
	})
}
