package operator

import (
	"cmp"
	"slices"
	"time"

	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
)

// A Status sums up the MessageBox.
type Status struct {
	messagebox.Status
	Hosts []Host `json:"hosts"`
	// Stopped are the IDs of what operators have stopped.
	Stopped []string `json:"stopped"`
}

// Status has the ledgers of the latest few interchanges or, if one is named, of that one.
func (o *Operator) Status(latest int, interchange string) (*Status, error) {
	status := new(Status)
	only, err := parseInterchange(interchange)
	if err != nil {
		return status, err
	}
	err = o.with(func(box *messagebox.Box) error {
		found, err := box.Status(latest, only)
		if status.Status = *found; err != nil {
			return err
		}
		controls, err := box.Controls()
		for subject, c := range controls {
			if c.Stopped {
				status.Stopped = append(status.Stopped, subject.String())
			}
		}
		if slices.Sort(status.Stopped); err == nil {
			status.Hosts, err = o.Hosts()
		}
		return err
	})
	if err == nil && only != "" && len(status.Interchanges) == 0 {
		err = noInterchange(only)
	}
	return status, err
}

func noInterchange(id message.InterchangeID) error {
	return errorf(ErrNotFound, "there is no interchange %s; it may have been purged", id.GUID())
}

// A Host is an engine that is running with the MessageBox.
type Host struct {
	messagebox.HostReport
	// Duties are all that it owns or shares.
	Duties []string `json:"-"`
}

// Hosts returns them, oldest first.
func (o *Operator) Hosts() (hosts []Host, err error) {
	err = o.with(func(box *messagebox.Box) error {
		reports, err := box.Hosts()
		for _, h := range reports {
			hosts = append(hosts, Host{h, slices.Concat(h.Owns, h.Shares)})
		}
		return err
	})
	return hosts, err
}

// An Interchange is one input, with its ledger.
type Interchange struct {
	messagebox.Ledger
	// State is suspended if any of its messages is, else pending if any is, else finished.
	State string `json:"state"`
	// Progress is the share of its messages, from 0 to 1, that are neither pending nor suspended.
	Progress float64 `json:"progress"`
}

// InterchangeStates are those by which interchanges can be selected.
func InterchangeStates() []string { return []string{"suspended", "pending", "finished"} }

// An InterchangeRequest selects interchanges. What is left zero selects all.
type InterchangeRequest struct {
	// State is suspended or pending for those with any such message, or finished for those with neither.
	State string
	// Port is a receive port, process or aggregator, and Location one of a receive port's.
	Port, Location string
	// Source is part of the input's name, in any letter case.
	Source string
	// Parent is the ID of the interchange that they were resumed, split or aggregated from.
	Parent string
	// Since and Until bound when they were received.
	Since, Until time.Time
	Page
}

// Interchanges are a page of them, newest first.
type Interchanges struct {
	Interchanges []Interchange `json:"interchanges"`
	Paging
}

// Interchanges lists them.
func (o *Operator) Interchanges(r InterchangeRequest) (*Interchanges, error) {
	q := messagebox.LedgerQuery{Port: r.Port, Location: r.Location, Source: r.Source, Since: r.Since, Until: r.Until, Limit: r.probe()}
	if q.Having, q.Finished = messagebox.State(r.State), r.State == "finished"; r.State != "" {
		if err := oneOf("the state", r.State, InterchangeStates()); err != nil {
			return nil, err
		}
	}
	var errParent, errAfter error
	q.Parent, errParent = parseInterchange(r.Parent)
	q.Before, errAfter = parseInterchange(r.After)
	if err := cmp.Or(errParent, errAfter); err != nil {
		return nil, err
	}
	found, err := o.ledgers(q)
	page := new(Interchanges)
	page.Interchanges, page.Paging = cut(r.Page, found, func(i Interchange) string { return i.ID })
	return page, err
}

// Interchange returns the one with this ID, or with a message of this ID.
func (o *Operator) Interchange(text string) (*Interchange, error) {
	id, err := parseID(text)
	if err != nil {
		return nil, err
	}
	found, err := o.ledgers(messagebox.LedgerQuery{ID: id.Interchange})
	if len(found) == 0 {
		return nil, cmp.Or(err, noInterchange(id.Interchange))
	}
	return &found[0], err
}

// Source returns the name of the input that a message came from, without the cost of its ledger. It is empty after a purge.
func (o *Operator) Source(id string) (source string, err error) {
	interchange, err := parseInterchange(id)
	if err != nil {
		return "", err
	}
	err = o.with(func(box *messagebox.Box) (err error) {
		source, err = box.Source(interchange)
		return err
	})
	return source, err
}

func (o *Operator) ledgers(q messagebox.LedgerQuery) (all []Interchange, err error) {
	err = o.with(func(box *messagebox.Box) error {
		found, err := box.Ledgers(q)
		for _, l := range found {
			all = append(all, viewInterchange(l))
		}
		return err
	})
	return all, err
}

func viewInterchange(l messagebox.Ledger) Interchange {
	v := Interchange{l, "finished", 1}
	if left := l.Pending + l.Suspended; left > 0 {
		done := l.Delivered + l.Consumed + l.Terminated
		v.State, v.Progress = "pending", float64(done)/float64(done+left)
	}
	if l.Suspended > 0 {
		v.State = "suspended"
	}
	return v
}
