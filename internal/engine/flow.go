package engine

import (
	"slices"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/filter"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
)

// received returns the subscriptions that may get what some location publishes.
func (a *App) received() (fed []*subscription) {
	arrivals := make([]*message.Message, len(a.locations))
	for i, l := range a.locations {
		arrivals[i] = l.arrival()
	}
	for i := range a.subscriptions {
		if s := &a.subscriptions[i]; slices.ContainsFunc(arrivals, func(m *message.Message) bool { return s.gets(m) > filter.Never }) {
			fed = append(fed, s)
		}
	}
	return fed
}

// arrival stands for any message that a location publishes.
func (l *location) arrival() *message.Message {
	return &message.Message{Record: new(message.Record), Interchange: new(l.interchange(""))}
}

// gets says how likely a subscription is to match an arrival.
func (s *subscription) gets(arrival *message.Message) filter.Chance {
	return s.filter.Chance(arrival, filter.Filter{}, func(p *message.Property) filter.Fact {
		if isRoute(p) || strings.HasPrefix(p.Key, "Sheaf.") || p.Name.Space == ownNamespace && p.Stored() {
			return filter.Given
		}
		return filter.Kept
	})
}

// isRoute reports whether a property depends only on who published a message.
func isRoute(p *message.Property) bool {
	return slices.Contains([]string{
		"BTS.ReceivePortName", "BTS.ReceiveLocationName", "BTS.InboundTransportType", message.SendPortName, "Sheaf.Process", "Sheaf.Aggregator",
	}, p.Key)
}

// feeds says how likely a subscription is to get what a process or an aggregator publishes.
func (s *subscription) feeds(to *subscription) filter.Chance {
	if s.port != nil || s == to {
		return filter.Never
	}
	m := message.Message{Record: new(message.Record), Interchange: new(message.Interchange), Trail: message.Trail("").Then(s.queue.String())}
	a, p := s.aggregator, s.process
	if a != nil {
		m.Type = a.envelope.Type
	}
	return to.filter.Chance(&m, s.filter, func(property *message.Property) filter.Fact {
		isType := property.Key == "BTS.MessageType"
		switch {
		case isRoute(property):
			return filter.Given
		case p != nil && (isType && p.retypes || slices.Contains(p.sets, property)):
			return filter.Changed
		case a != nil && (isType || property.Stored() && !slices.Contains(slices.Concat(message.System, a.correlate, a.envelope.Properties), property)):
			return filter.Given
		}
		return filter.Kept
	})
}

func mayFeed(from, to *subscription) bool { return from.feeds(to) > filter.Never }

// reach returns the subscriptions that are found by following links from those given, which are among them.
func (a *App) reach(found []*subscription, linked func(known, other *subscription) bool) []*subscription {
	for i := 0; i < len(found); i++ {
		for j := 0; found[i].port == nil && j < len(a.subscriptions); j++ { // a send port publishes nothing
			if other := &a.subscriptions[j]; !slices.Contains(found, other) && linked(found[i], other) {
				found = append(found, other)
			}
		}
	}
	return found
}

// loop returns the way round from a subscription back to itself, by links that are at least so likely, or "".
func (a *App) loop(start *subscription, least filter.Chance) string {
	way := map[*subscription]string{start: start.queue.String()}
	for _, s := range a.reach([]*subscription{start}, func(known, other *subscription) bool {
		way[other] = way[known] + " to " + other.queue.String()
		return known.feeds(other) >= least
	}) {
		if s.feeds(start) >= least {
			return way[s] + " and back"
		}
	}
	return ""
}

const loopAdvice = "narrow a filter, as with Sheaf.Process or BTS.ReceivePortName"

// connect refuses a certain loop, and tells each aggregator where its members may be held up.
func (c *compiler) connect() {
	looped := false
	for i := range c.subscriptions {
		s := &c.subscriptions[i]
		if way := c.loop(s, filter.Always); way != "" && !looped {
			c.fail(s.place, "filter", "every message would go round for ever, from %s; %s", way, loopAdvice)
			looped = true
		}
		if s.aggregator == nil {
			continue
		}
		rules := &s.aggregator.rules
		for _, name := range c.Ports(messagebox.Receiving) {
			rules.Upstream = append(rules.Upstream, messagebox.Queue{Stage: messagebox.Receiving, Port: name})
		}
		downstream := c.reach([]*subscription{s}, mayFeed) // two aggregators must not wait for each other
		for _, up := range c.reach([]*subscription{s}, func(known, other *subscription) bool {
			return mayFeed(other, known) && (other.process != nil || !slices.Contains(downstream, other))
		})[1:] {
			if rules.Upstream = append(rules.Upstream, up.queue); up.process == nil {
				continue
			}
			for _, call := range up.process.calls {
				rules.Upstream = append(rules.Upstream, call.port.queue(0), call.port.queue(1))
			}
		}
	}
}

// checkFlow warns of a likely loop, of subscriptions that nothing can feed unless they are excused, and of what would have no subscriber.
func (a *App) checkFlow(warn warner, excused func(*subscription) bool) {
	fed := a.reach(a.received(), mayFeed)
	looped := false
	for i := range a.subscriptions {
		s := &a.subscriptions[i]
		if !slices.Contains(fed, s) && len(a.locations) > 0 && !excused(s) {
			warn(s.place, "filter", "nothing that is published can match it; what comes out of a process or an aggregator has Sheaf.Process or "+
				"Sheaf.Aggregator in place of BTS.ReceivePortName, and an aggregate has only its header's properties and those it is correlated by")
		}
		if way := a.loop(s, filter.Likely); way != "" && !looped {
			warn(s.place, "filter", "a message may go round from %s, until max_hops suspends it; %s", way, loopAdvice)
			looped = true
		}
		if s.port == nil && len(a.reach([]*subscription{s}, mayFeed)) == 1 {
			property := map[bool]string{true: "Sheaf.Process", false: "Sheaf.Aggregator"}[s.process != nil]
			warn(s.place, "", "nothing subscribes to what it publishes, so that will be suspended; add a send port with the filter %s == %q", property, s.queue.Port)
		}
	}
}
