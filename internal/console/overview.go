package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sheaf-engine/sheaf/internal/messagebox"
	"github.com/sheaf-engine/sheaf/internal/operator"
)

type overviewPage struct {
	*visit
	// Cause is the one to look at first, if anything is suspended, and Culprit the source of its first message.
	Cause   *operator.Cause
	Culprit string
	Stopped []operator.Node
	// Troubles leave out that something is stopped.
	Troubles []messagebox.Trouble
	Latest   []interchangeRow
	Diagram  diagram
	Plot     plot
}

const latestShown = 5

func (v *visit) overview() (err error) {
	v.Title, v.Section, v.Live = "Overview", "/", true
	p := overviewPage{visit: v, Diagram: newDiagram(v.Flow, ""), Troubles: slices.Clone(v.Flow.Troubles)}
	for _, n := range v.Flow.Nodes {
		if n.Stopped && (!n.Disabled || n.Pending > 0) {
			p.Stopped = append(p.Stopped, n)
			p.Troubles = slices.DeleteFunc(p.Troubles, func(t messagebox.Trouble) bool { return t.Of == n.ID })
		}
	}
	if v.Flow.Suspended > 0 {
		if p.Cause, err = v.firstCause(operator.Selection{}); err != nil {
			return err
		}
	}
	if p.Cause != nil {
		if p.Culprit, err = v.op.Source(p.Cause.First); err != nil {
			return err
		}
	}
	if p.Latest, _, err = v.listInterchanges(operator.InterchangeRequest{Page: operator.Page{Limit: latestShown}}); err != nil {
		return err
	}
	span, known := map[string]time.Duration{"4h": 4 * time.Hour, "24h": 24 * time.Hour}[v.Query.Get("span")]
	if !known {
		span = 20 * time.Minute
	}
	throughput, err := v.op.Throughput(span)
	if err != nil {
		return err
	}
	p.Plot = newPlot(throughput)
	return v.show("overview.html", p)
}

// A plot has paths in a box of 100 by 100.
type plot struct {
	Received, Delivered, Suspended string
	// Top is the count at the top of the box, in each Period.
	Top      int64
	Period   string
	From, To time.Time
	Sum      operator.Period
}

func newPlot(t *operator.Throughput) plot {
	period := time.Duration(t.Seconds) * time.Second
	p := plot{Top: 2, Period: fmt.Sprintf("%d s", t.Seconds), To: time.Now()}
	if period%time.Minute == 0 {
		p.Period = fmt.Sprintf("%d min", period/time.Minute)
	}
	for _, each := range t.Periods {
		p.From = cmp.Or(p.From, each.Start)
		p.Sum.Received, p.Sum.Delivered, p.Sum.Suspended = p.Sum.Received+each.Received, p.Sum.Delivered+each.Delivered, p.Sum.Suspended+each.Suspended
		p.Top = max(p.Top, roundUp(max(each.Received, each.Delivered, each.Suspended)))
	}
	line := func(of func(operator.Period) int64) string {
		var path strings.Builder
		for i, each := range t.Periods {
			fmt.Fprintf(&path, "L%.1f %.1f", 100*float64(i)/float64(max(1, len(t.Periods)-1)), 100-100*float64(of(each))/float64(p.Top))
		}
		return strings.Replace(path.String(), "L", "M", 1)
	}
	p.Received = line(func(p operator.Period) int64 { return p.Received })
	p.Delivered = line(func(p operator.Period) int64 { return p.Delivered })
	p.Suspended = line(func(p operator.Period) int64 { return p.Suspended })
	return p
}

// roundUp returns 1, 2 or 5 times a power of ten.
func roundUp(n int64) int64 {
	for power := int64(1); ; power *= 10 {
		steps := []int64{power, 2 * power, 5 * power}
		if i, _ := slices.BinarySearch(steps, n); i < len(steps) {
			return steps[i]
		}
	}
}
