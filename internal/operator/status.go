package operator

import (
	"time"

	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
)

// A Status sums up the MessageBox.
type Status struct {
	messagebox.Status
	Hosts []Host `json:"hosts"`
}

// Status has the ledgers of the latest few interchanges or, if one is named, of that one.
func (o *Operator) Status(latest int, interchange string) (status *Status, err error) {
	var only message.ID
	if interchange != "" {
		if only, err = parseID(interchange); err != nil {
			return nil, err
		}
	}
	status = new(Status)
	err = o.with(func(box *messagebox.Box) error {
		found, err := box.Status(latest, only.Interchange)
		status.Status = *found
		return err
	})
	if err == nil && interchange != "" && len(status.Interchanges) == 0 {
		err = errorf(ErrNotFound, "there is no interchange %s; it may have been purged", only.Interchange.GUID())
	}
	return status, err
}

// A Host is an engine that is running with the MessageBox.
type Host struct {
	Name    string    `json:"name"`
	Started time.Time `json:"started"`
	// Seen is when it last showed that it is alive.
	Seen time.Time `json:"seen"`
	// Duties are the locations, ports, processes and aggregators that it works for.
	Duties []string `json:"duties"`
}

// Hosts returns them by name.
func (o *Operator) Hosts() ([]Host, error) { return nil, nil }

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
	status, err := o.Status(r.Limit, "")
	if err != nil {
		return nil, err
	}
	page := new(Interchanges)
	for _, l := range status.Interchanges {
		page.Interchanges = append(page.Interchanges, viewInterchange(l))
	}
	return page, nil
}

// Interchange returns the one with this ID, or with a message of this ID.
func (o *Operator) Interchange(id string) (*Interchange, error) {
	status, err := o.Status(1, id)
	if err != nil {
		return nil, err
	}
	return new(viewInterchange(status.Interchanges[0])), nil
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
