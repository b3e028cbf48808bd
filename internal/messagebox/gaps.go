package messagebox

import (
	"fmt"
	"math"

	"github.com/sheaf-engine/sheaf/internal/message"
)

// onItsWay selects the deliveries that may yet bring a group a member.
const onItsWay = "state IN ('pending', 'suspended') " +
	"AND (stage IN ('receive', 'process') OR caller <> '' OR stage = 'aggregate' AND attempt <> '" + parked + "' AND convoy = '')"

// A gapFinder works out what groups lack. It reads an interchange's deliveries once, however many groups wait for it.
type gapFinder struct {
	*session
	upstream func(Queue) bool
	known    map[gapQuery]Positions
}

type gapQuery struct {
	origin     message.InterchangeID
	aggregator string
	coming     bool
}

func (s *session) gapFinder(upstream func(Queue) bool) gapFinder {
	return gapFinder{s, upstream, map[gapQuery]Positions{}}
}

// gaps returns the positions in its origin that a group lacks, where they can be known. Groups may share them.
func (f gapFinder) gaps(g *Group) Positions {
	switch {
	case g.State == GroupClosed:
	case g.First > 0 && g.Expected > 0:
		var runs []Run
		for _, p := range f.pieces(g) {
			runs = append(runs, p.positions...)
		}
		gaps := Span(g.First, g.Expected).Minus(Merge(runs))
		if g.Sent > 0 {
			gaps = gaps.Minus(f.positions(g, false))
		}
		if gaps.Count() == g.Expected-g.Sent-g.Members {
			return gaps
		}
	case g.Whole:
		return f.positions(g, true)
	}
	return nil
}

// positions returns those of a group's origin that are coming to its aggregator or, if not, that are in its groups.
func (f gapFinder) positions(g *Group, coming bool) Positions {
	q := gapQuery{g.Origin, g.Aggregator, coming}
	if all, known := f.known[q]; known {
		return all
	}
	var runs []Run
	f.outline(g.Origin, math.MaxInt64, condition{"(" + onItsWay + ") = ?", with(coming)}, func(d *Delivery) {
		if d.Queue == g.queue() || coming && f.upstream(d.Queue) {
			runs = append(runs, d.Positions...)
		}
	})
	f.known[q] = Merge(runs)
	return f.known[q]
}

func shortfall(g *Group, gaps Positions) string {
	has := fmt.Sprintf("%d of %d members", g.Sent+g.Members, g.Expected)
	if g.Expected == 0 {
		has = "more of its interchange to come"
	}
	if gaps.Count() == 1 {
		has += ", lacking record " + gaps.String()
	} else if len(gaps) > 0 {
		has += ", lacking records " + gaps.String()
	}
	return fmt.Sprintf("%s timed out with %s; resume what is missing, or use sheaf groups to release or cancel it", g, has)
}
