package operator

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/sheaf-engine/sheaf/internal/messagebox"
	"github.com/sheaf-engine/sheaf/internal/spelling"
)

// A GroupRequest selects groups. What is left zero selects all.
type GroupRequest struct {
	IDs        []int64 `json:"ids,omitzero"`
	Aggregator string  `json:"aggregator,omitzero"`
	// State is among GroupStates.
	State string `json:"state,omitzero"`
	// Page bounds what is listed, but not what is released or cancelled.
	Page
	// All must be set to release or cancel with nothing selected. DryRun changes nothing.
	All    bool `json:"all,omitzero"`
	DryRun bool `json:"dryRun,omitzero"`
}

// GroupStates are those by which groups can be selected.
func GroupStates() []string {
	return []string{string(messagebox.GroupOpen), string(messagebox.GroupClosed), string(messagebox.GroupSuspended)}
}

// Groups are a page of those that aggregators hold, oldest first.
type Groups struct {
	Groups []Group `json:"groups"`
	Paging
	// Selected counts those that were to be released or cancelled, and Changed those that had not closed meanwhile.
	Selected int64 `json:"selected,omitzero"`
	Changed  int64 `json:"changed"`
	Running  bool  `json:"running"`
}

// A Group is the messages that an aggregator will publish as one.
type Group struct {
	ID          int64                 `json:"id"`
	Aggregator  string                `json:"aggregator"`
	State       messagebox.GroupState `json:"state"`
	Correlation string                `json:"correlation"`
	Interchange string                `json:"interchange,omitzero"`
	Members     int64                 `json:"members"`
	Bytes       int64                 `json:"bytes"`
	// Expected is how many members it needs, if a count says. Missing are the first and last positions of each run that it is known to lack.
	Expected int64      `json:"expected,omitzero"`
	Missing  [][2]int64 `json:"missing"`
	Opened   time.Time  `json:"opened"`
	Due      time.Time  `json:"due,omitzero"`
	Cause    string     `json:"cause,omitzero"`

	// Gaps is Missing, and prints as its first few runs.
	Gaps messagebox.Positions `json:"-"`
}

// Groups lists them.
func (o *Operator) Groups(r GroupRequest) (*Groups, error) { return o.groups(&r, nil) }

// Release publishes groups as they stand, marked as partial if they lack members.
func (o *Operator) Release(ctx context.Context, r GroupRequest) (*Groups, error) {
	return o.groups(&r, func(box *messagebox.Box, ids []int64) (int64, error) { return box.Release(ids, actor(ctx)) })
}

// Cancel terminates the members of groups.
func (o *Operator) Cancel(ctx context.Context, r GroupRequest) (*Groups, error) {
	return o.groups(&r, func(box *messagebox.Box, ids []int64) (int64, error) { return box.Cancel(ids, actor(ctx)) })
}

func (o *Operator) groups(r *GroupRequest, change func(*messagebox.Box, []int64) (int64, error)) (*Groups, error) {
	q := messagebox.GroupQuery{IDs: r.IDs, Aggregator: r.Aggregator, State: messagebox.GroupState(r.State)}
	if err := oneOf("the state", r.State, GroupStates()); err != nil && r.State != "" {
		return nil, err
	}
	if change == nil {
		q.Limit = r.probe()
	}
	result := new(Groups)
	var reports []messagebox.GroupReport
	err := o.with(func(box *messagebox.Box) (err error) {
		reports, err = box.Groups(q)
		var ids []int64
		for _, g := range reports {
			ids = append(ids, g.ID)
		}
		if result.Running = box.Running(); err != nil || change == nil {
			return err
		}
		if result.Selected = int64(len(ids)); !r.DryRun {
			result.Changed, err = change(box, ids)
		}
		return err
	})
	if err == nil && len(reports) == 0 {
		err = o.misspeltAggregator(r.Aggregator)
	}
	reports, result.Paging = cut(r.Page, reports, func(g messagebox.GroupReport) string { return strconv.FormatInt(g.ID, 10) })
	for _, g := range reports {
		result.Groups = append(result.Groups, viewGroup(g))
	}
	return result, err
}

func (o *Operator) misspeltAggregator(name string) error {
	if name == "" {
		return nil
	}
	app, err := o.app()
	if err != nil {
		return nil //nolint:nilerr // then nothing can be said
	}
	if names := app.Ports(messagebox.Aggregating); !slices.Contains(names, name) {
		return errorf(ErrUsage, "there is no aggregator %s; %s", name, spelling.Advice(name, names))
	}
	return nil
}

func viewGroup(r messagebox.GroupReport) Group {
	v := Group{
		ID: r.ID, Aggregator: r.Aggregator, State: r.State, Correlation: r.Label, Members: r.Members, Bytes: r.Bytes,
		Expected: r.Expected - r.Sent, Opened: r.Opened, Due: r.Due, Gaps: r.Gaps,
	}
	if r.Origin != "" {
		v.Interchange = r.Origin.GUID()
	}
	for _, run := range r.Gaps {
		v.Missing = append(v.Missing, [2]int64{run.From, run.To - 1})
	}
	if r.State == messagebox.GroupSuspended {
		v.Cause = r.Note
	}
	return v
}
