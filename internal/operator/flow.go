package operator

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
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
	// Ports has the counts of every port that has had a message, even one that is gone.
	Ports []messagebox.Account `json:"ports"`
	// Hosts counts the engines that are running.
	Hosts int `json:"hosts"`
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
	// Trouble is what keeps it from its work, other than being stopped.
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
	dir, _ := filepath.Abs(app.Config.Dir) // without it, the application has no name
	f := &Flow{
		Name: filepath.Base(dir), Time: time.Now().UTC(), Counts: status.Counts, Running: status.Running, StoreBytes: status.StoreBytes,
		Groups: status.Groups, Troubles: status.Troubles, Ports: status.Ports, Hosts: len(status.Hosts),
	}
	var parts []engine.Part
	parts, f.Edges = o.graph(app)
	for i, p := range parts {
		n := Node{Part: p, Stopped: p.Disabled || slices.Contains(status.Stopped, p.ID)}
		if i == 0 || parts[i-1].Port != p.Port || parts[i-1].Direction != p.Direction {
			n.addCounts(status)
		}
		n.addActivity(status)
		f.Nodes = append(f.Nodes, n)
	}
	return f, nil
}

// graph is worked out once, as that takes time in the square of the number of subscriptions.
func (o *Operator) graph(app *engine.App) ([]engine.Part, []engine.Edge) {
	o.drawn.Do(func() { o.parts, o.edges = app.Graph() })
	return o.parts, o.edges
}

func (n *Node) addCounts(status *Status) {
	for _, a := range status.Ports {
		if a.Direction == n.Direction && a.Port == n.Port {
			n.Counts = a.Counts
		}
	}
	for _, b := range status.Backlogs {
		if b.Direction == n.Direction && b.Port == n.Port {
			n.Backlog, n.BacklogSince = b.Messages, b.Since
		}
	}
}

func (n *Node) addActivity(status *Status) {
	for _, a := range status.Locations {
		if n.Direction == messagebox.Receiving && a.Port == n.Port && a.Location == n.Location {
			n.Interchanges, n.Records, n.LastReceived = a.Interchanges, a.Records, a.Latest
		}
	}
	for _, t := range status.Troubles {
		if ours := t.Of == n.ID || strings.HasPrefix(t.Of, n.ID+", "); ours && n.Trouble == "" && !n.Stopped {
			n.Trouble, n.TroubleSince = t.Cause, t.Since
		}
	}
}

// Throughput is how much has moved in each of a row of equal periods, on all hosts together.
type Throughput struct {
	// Seconds is the length of a period.
	Seconds int64 `json:"seconds"`
	// Periods are oldest first, with none left out. The last is still going on.
	Periods []Period `json:"periods"`
}

// A Period counts the records received, and the messages delivered and suspended, from a time.
type Period = messagebox.Period

// Throughput covers the span up to now, of at most 48 hours, in about 120 periods of at least ten seconds.
func (o *Operator) Throughput(span time.Duration) (*Throughput, error) {
	if span <= 0 || span > messagebox.ThroughputKept {
		return nil, errorf(ErrUsage, "expected a span of at most 48h, such as 15m, but found %v", span)
	}
	length := max(messagebox.Tick, (span / 120).Round(messagebox.Tick))
	n := int((span + length - 1) / length)
	t := &Throughput{int64(length.Seconds()), messagebox.Periods(length, n)}
	return t, o.with(func(box *messagebox.Box) (err error) {
		t.Periods, err = box.Throughput(length, n)
		return err
	})
}

// Explain says what the application would do with an input, and changes nothing. The input's name is tried against
// the locations' masks. Location is port/location, port or location, or is empty to have one chosen.
func (o *Operator) Explain(ctx context.Context, in pipeline.Input, location string) (*engine.Explanation, error) {
	app, err := o.app()
	if err != nil {
		return nil, err
	}
	x, err := app.Explain(ctx, in, in.Name, location)
	if err != nil {
		return nil, classified{err, ErrUsage} // it asks nothing of the store, so the input or the location is at fault
	}
	return x, nil
}
