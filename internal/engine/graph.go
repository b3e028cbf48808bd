package engine

import (
	"slices"

	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/filter"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
)

// A Part is a location, a process, an aggregator or a send port, as it is configured.
type Part struct {
	// ID is how messages name it, as in "send port Europe" or "receive location Orders/Drop".
	ID string `json:"id"`
	// Direction is receive for a location, or else process, aggregate or send.
	Direction messagebox.Stage `json:"direction"`
	Port      string           `json:"port"`
	Location  string           `json:"location,omitzero"`
	// Adapter and Address are of its transport, and hold no secret.
	Adapter string `json:"adapter,omitzero"`
	Address string `json:"address,omitzero"`
	Filter  string `json:"filter,omitzero"`
	// Disabled means that its settings keep it from working.
	Disabled bool `json:"disabled"`
	// Polled means that it is a location which looks for input, and does not wait to be called.
	Polled bool `json:"polled,omitzero"`
	// Subject is what an operator stops and starts. It is zero for a process or an aggregator.
	Subject messagebox.Subject `json:"-"`
}

// An Edge is a way that messages may take from one part to another, by their IDs.
type Edge struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Call means that a process sends requests this way, and waits for the replies.
	Call bool `json:"call,omitzero"`
}

// Graph returns the parts, in the order that messages meet their kinds, and the ways between them that the filters allow.
func (a *App) Graph() (parts []Part, edges []Edge) {
	link := func(from string, to func(*subscription) filter.Chance) {
		start := len(edges)
		for i := range a.subscriptions {
			s := &a.subscriptions[i]
			if e := (Edge{From: from, To: s.queue.String()}); to(s) > filter.Never && !slices.Contains(edges[start:], e) {
				edges = append(edges, e)
			}
		}
	}
	for _, l := range a.locations {
		id, arrival := messagebox.Queue{Stage: messagebox.Sending, Port: l.port.Name}.String(), l.arrival() // that of replies
		if !l.ofReplies() {
			id = l.subject().String()
			parts = append(parts, Part{
				ID: id, Direction: messagebox.Receiving, Port: l.port.Name, Location: l.Name, Adapter: l.adapter, Address: l.address,
				Disabled: !l.Enabled, Polled: l.source != nil, Subject: l.subject(),
			})
		}
		link(id, func(s *subscription) filter.Chance { return s.gets(arrival) })
	}
	for i := range a.subscriptions {
		s := &a.subscriptions[i]
		if s.port != nil {
			continue
		}
		part := Part{ID: s.queue.String(), Direction: s.queue.Stage, Port: s.queue.Port}
		if link(part.ID, s.feeds); s.aggregator != nil {
			part.Filter = s.aggregator.Filter
		} else {
			part.Filter = s.process.Filter
			for _, c := range s.process.calls {
				if e := (Edge{part.ID, c.port.queue(0).String(), true}); !slices.Contains(edges, e) {
					edges = append(edges, e)
				}
			}
		}
		parts = append(parts, part)
	}
	for _, p := range a.ports {
		parts = append(parts, Part{
			ID: p.queue(0).String(), Direction: messagebox.Sending, Port: p.Name, Adapter: p.primary.adapter, Address: p.primary.address, Filter: p.Filter,
			Disabled: p.State == config.Stopped || p.State == config.Unenlisted, Subject: p.subject(),
		})
	}
	return parts, edges
}
