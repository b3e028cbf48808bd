package operator

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sheaf-engine/sheaf/internal/messagebox"
	"github.com/sheaf-engine/sheaf/internal/spelling"
)

// A GroupRequest selects groups. What is left zero selects all.
type GroupRequest struct {
	IDs        []int64 `json:"ids,omitzero"`
	Aggregator string  `json:"aggregator,omitzero"`
	// Interchange is the one that all their members come from.
	Interchange string `json:"interchange,omitzero"`
	// State is among GroupStates.
	State string `json:"state,omitzero"`
	// Members, as a dry run gave it, keeps a group that has gained any since from being released or cancelled.
	Members int64 `json:"members,omitzero"`
	// Page bounds what is listed, but not what is released or cancelled.
	Page
	// All must be set to release or cancel with nothing selected. DryRun changes nothing.
	All    bool `json:"all,omitzero"`
	DryRun bool `json:"dryRun,omitzero"`
}

// Narrowed reports whether it leaves out any group.
func (r *GroupRequest) Narrowed() bool {
	return len(r.IDs) > 0 || r.Aggregator+r.Interchange+r.State != ""
}

// GroupStates are those by which groups can be selected.
func GroupStates() []string {
	return []string{string(messagebox.GroupOpen), string(messagebox.GroupClosed), string(messagebox.GroupSuspended)}
}

// Groups are a page of those that aggregators hold, oldest first.
type Groups struct {
	Groups []Group `json:"groups"`
	Paging
	// Selected counts those that were to be released or cancelled, and Changed those that had not closed or changed meanwhile.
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
func (o *Operator) Groups(r GroupRequest) (*Groups, error) { return o.groups(&r, nil, nil) }

// Release publishes groups as they stand, marked as partial if they lack members.
func (o *Operator) Release(ctx context.Context, r GroupRequest) (*Groups, error) {
	return o.groups(&r, &messagebox.Change{Who: actor(ctx), What: "released"}, (*messagebox.Box).Release)
}

// Cancel terminates the members of groups.
func (o *Operator) Cancel(ctx context.Context, r GroupRequest) (*Groups, error) {
	return o.groups(&r, &messagebox.Change{Who: actor(ctx), What: "cancelled"}, (*messagebox.Box).Cancel)
}

func (r *GroupRequest) query() (q messagebox.GroupQuery, err error) {
	q = messagebox.GroupQuery{IDs: r.IDs, Aggregator: r.Aggregator, State: messagebox.GroupState(r.State), MostMembers: r.Members}
	if err := oneOf("the state", r.State, GroupStates()); err != nil && r.State != "" {
		return q, err
	}
	q.Origin, err = parseInterchange(r.Interchange)
	return q, err
}

func (r *GroupRequest) subject(ids []int64) string {
	if len(ids) == 1 {
		return fmt.Sprint("group ", ids[0])
	} else if len(r.IDs) > 0 {
		return "groups " + firstFew(strings.Fields(strings.Trim(fmt.Sprint(ids), "[]")))
	}
	return "all" + spelling.Prefixed(" ", r.State) + " groups" +
		spelling.Prefixed(" of interchange ", r.Interchange) + spelling.Prefixed(" at ", r.Aggregator)
}

type groupChange func(*messagebox.Box, *messagebox.Change, messagebox.GroupQuery) error

// groups lists a page as it stands and then, unless c is nil, makes that change to all that are selected.
func (o *Operator) groups(r *GroupRequest, c *messagebox.Change, change groupChange) (*Groups, error) {
	q, err := r.query()
	page := q
	if page.Limit = r.probe(); err == nil {
		page.After, err = r.number()
	}
	if err != nil {
		return nil, err
	} else if c != nil && !r.All && !r.Narrowed() && !r.DryRun {
		return nil, errorf(ErrUsage, "say which groups: give their numbers, or select by aggregator, interchange or state, or ask for all")
	}
	result := new(Groups)
	var reports []messagebox.GroupReport
	err = o.with(func(box *messagebox.Box) (err error) {
		result.Running = box.Running()
		if reports, err = box.Groups(page); err != nil || c == nil && len(r.IDs) == 0 {
			return err
		}
		ids, err := box.GroupIDs(q)
		for _, id := range r.IDs {
			if _, found := slices.BinarySearch(ids, id); err == nil && !found {
				err = errorf(ErrNotFound, "found no group %d; it may have been published or cancelled, or be of another aggregator or state", id)
			}
		}
		if err != nil || c == nil {
			return err
		}
		if result.Selected, c.Subject = int64(len(ids)), r.subject(ids); !r.DryRun {
			q.IDs = ids
			err = change(box, c, q)
		}
		result.Changed = c.Count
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
