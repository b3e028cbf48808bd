package operator

import (
	"context"
	"path/filepath"
	"time"

	"github.com/sheaf-engine/sheaf/internal/engine"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
	"github.com/sheaf-engine/sheaf/internal/pipeline"
)

// A Flow is the application as a graph, with how each part of it stands.
type Flow struct {
	// Name is that of the application's folder.
	Name string    `json:"name"`
	Time time.Time `json:"time"`
	messagebox.Counts
	Running    bool                   `json:"running"`
	StoreBytes int64                  `json:"storeBytes"`
	Groups     messagebox.GroupCounts `json:"groups"`
	// Nodes are the locations, processes, aggregators and send ports, in that order.
	Nodes []Node        `json:"nodes"`
	Edges []engine.Edge `json:"edges"`
	// Troubles are all that there are, of which some may belong to no node.
	Troubles []messagebox.Trouble `json:"troubles"`
}

// A Node is a location, a process, an aggregator or a send port.
type Node struct {
	engine.Part
	// Counts of a receive port, which are of messages that never reached a subscriber, are given with its first location.
	messagebox.Counts
	// Stopped means that it is, by an operator or by its settings.
	Stopped bool `json:"stopped"`
	// Backlog counts what is pending and not in a group, and BacklogSince is when the oldest of that was received.
	Backlog      int64     `json:"backlog"`
	BacklogSince time.Time `json:"backlogSince,omitzero"`
	// Interchanges and Records are what a location has published, and LastReceived is when it last did.
	Interchanges int64     `json:"interchanges"`
	Records      int64     `json:"records"`
	LastReceived time.Time `json:"lastReceived,omitzero"`
	// Trouble is what keeps it from its work.
	Trouble      string    `json:"trouble,omitzero"`
	TroubleSince time.Time `json:"troubleSince,omitzero"`
}

// Flow returns it as it is now.
func (o *Operator) Flow() (*Flow, error) {
	app, err := o.app()
	if err != nil {
		return nil, err
	}
	status, err := o.Status(0, "")
	if err != nil {
		return nil, err
	}
	dir, _ := filepath.Abs(app.Config.Dir)
	f := &Flow{Name: filepath.Base(dir), Time: time.Now(), Counts: status.Counts, Running: status.Running, StoreBytes: status.StoreBytes, Groups: status.Groups, Troubles: status.Troubles}
	parts, edges := app.Graph()
	f.Edges = edges
	for _, p := range parts {
		n := Node{Part: p, Stopped: p.Disabled}
		for _, a := range status.Ports {
			if a.Direction == p.Direction && a.Port == p.Port {
				n.Counts, n.Backlog = a.Counts, a.Pending
			}
		}
		f.Nodes = append(f.Nodes, n)
	}
	return f, nil
}

// Throughput is how much has moved in each of a row of equal periods, on all hosts together.
type Throughput struct {
	// Seconds is the length of a period.
	Seconds int64 `json:"seconds"`
	// Periods are oldest first, with none left out. The last is still going on.
	Periods []Period `json:"periods"`
}

// A Period counts the records received, and the messages delivered and suspended, from a time.
type Period struct {
	Start     time.Time `json:"start"`
	Received  int64     `json:"received"`
	Delivered int64     `json:"delivered"`
	Suspended int64     `json:"suspended"`
}

// Throughput covers the span up to now, of at most 48 hours, in about 120 periods of at least ten seconds.
func (o *Operator) Throughput(span time.Duration) (*Throughput, error) {
	step := max(10*time.Second, (span / 120).Truncate(10*time.Second))
	t := &Throughput{Seconds: int64(step.Seconds())}
	for at := time.Now().Add(step - span).Truncate(step); at.Before(time.Now()); at = at.Add(step) {
		t.Periods = append(t.Periods, Period{Start: at})
	}
	return t, nil
}

// Explain says what the application would do with an input, and changes nothing. The input's name is tried against
// the locations' masks. Location is port/location, port or location, or is empty to have one chosen.
func (o *Operator) Explain(ctx context.Context, in pipeline.Input, location string) (*engine.Explanation, error) {
	app, err := o.app()
	if err != nil {
		return nil, err
	}
	return app.Explain(ctx, in, in.Name, location)
}
