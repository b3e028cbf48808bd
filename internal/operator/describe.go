package operator

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/engine"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
	"github.com/sheaf-engine/sheaf/internal/pipeline"
	"github.com/sheaf-engine/sheaf/internal/spelling"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

// A Row is a line of an explanation. Those in a row that have one label belong together.
type Row struct{ Label, Text string }

// Rows are a whole explanation.
type Rows []Row

func (r *Rows) row(label, text string) { *r = append(*r, Row{label, text}) }

// Describe puts into words what an application would do with an input.
func Describe(x *engine.Explanation) Rows {
	var s Rows
	s.row("Location", x.Location)
	if x.PassThrough {
		s.row("Input", x.Source)
		s.row("Cut", "none: the pipeline is pass-through, so the input is one message, with no type and no promoted properties")
	} else {
		describeSplit(&s, &x.Explanation)
	}
	messages := int64(0)
	for _, sub := range x.Subscriptions {
		name := subscriber(sub)
		if messages += sub.Hit; sub.Hit > 0 {
			s.row("Routes", fmt.Sprintf("%s takes %s%s", name, spelling.Plural(sub.Hit, "record"), spelling.Prefixed(", the first to ", sub.To)))
		}
		if sub.Missed > 0 && (sub.Hit > 0 || !reachedLater(x, name)) {
			s.row("Routes", fmt.Sprintf("%s misses %d: %s", name, sub.Missed, sub.Why))
		}
	}
	for _, p := range x.Passages {
		describePassage(&s, p)
	}
	describeFindings(&s, &x.Explanation)
	failed := x.Rejected + x.Unrouted
	switch {
	case x.Refusal != "":
		s.row("Result", "suspended whole: "+x.Refusal)
		if x.Recoverable && failed < x.Records {
			s.row("Result", fmt.Sprintf("pipeline: {recoverable: true} would suspend %d of %s and publish the rest",
				failed, spelling.Plural(x.Records, "record")))
		}
	case failed > 0:
		s.row("Result", fmt.Sprintf("%s published as %s, and %d suspended",
			spelling.Plural(x.Records-failed, "record"), spelling.Plural(messages, "message"), failed))
	default:
		s.row("Result", fmt.Sprintf("%s published as %s", spelling.Plural(x.Records, "record"), spelling.Plural(messages, "message")))
	}
	if later := x.SuspendedLater(); later > 0 && x.Refusal == "" {
		s.row("Result", spelling.Plural(later, "message")+" suspended further on")
	}
	return s
}

func subscriber(sub engine.Interest) string {
	if sub.Direction != messagebox.Sending {
		return messagebox.Queue{Stage: sub.Direction, Port: sub.Port}.String()
	} else if sub.Via != "" {
		return sub.Port + " (through " + sub.Via + ")"
	}
	return sub.Port
}

func describePassage(s *Rows, p engine.Passage) {
	noun := "message"
	if p.Direction == messagebox.Aggregating {
		noun = "aggregate"
	}
	text := fmt.Sprintf("%s takes %s and publishes %s",
		messagebox.Queue{Stage: p.Direction, Port: p.Name}, spelling.Plural(p.Taken, "message"), spelling.Plural(p.Published, noun))
	if p.Suspended > 0 {
		text += fmt.Sprintf(", with %d suspended", p.Suspended)
	}
	if p.Waiting > 0 {
		text += fmt.Sprintf(", with %d left waiting", p.Waiting)
	}
	s.row("Then", text)
	for _, to := range p.Routes {
		s.row("Then", fmt.Sprintf("  %s takes %d%s", subscriber(to), to.Hit, spelling.Prefixed(", the first to ", to.To)))
	}
}

func reachedLater(x *engine.Explanation, name string) bool {
	return slices.ContainsFunc(x.Passages, func(p engine.Passage) bool {
		return slices.ContainsFunc(p.Routes, func(to engine.Interest) bool { return subscriber(to) == name })
	})
}

func describeSplit(s *Rows, x *pipeline.Explanation) {
	format := x.Encoding
	if x.Gzip {
		format += ", gzip"
	}
	s.row("Input", fmt.Sprintf("%s (%s)", x.Source, format))
	if x.Flat != nil {
		describeFlat(s, x.Flat)
	}
	if x.Root != nil {
		s.row("Root", x.Root.Type)
		s.row("Schema", describeMatch(*x.Root))
		if x.Root.Body != "" {
			s.row("Cut", "the children of "+x.Root.Body)
		} else if x.Records > 0 {
			s.row("Cut", "none: the root is not an envelope, so the input is one message")
		}
	}
	for _, inner := range x.Envelopes {
		if x.Root == nil || inner != *x.Root {
			s.row("Cut", fmt.Sprintf("then the children of %s in each inner envelope %s (%s)", inner.Body, inner.Type, inner.Schema))
		}
	}
	if x.Grouped > 0 {
		s.row("Groups", "made of "+spelling.Plural(x.Grouped, "record"))
	}
	for _, t := range x.Types {
		s.row("Records", fmt.Sprintf("%d of %s", t.Count, t.Type))
		s.row("Records", "  schema: "+describeMatch(t.Match))
		for _, p := range t.Properties {
			s.row("Records", "  "+describeProperty(p))
		}
	}
}

func describeFlat(s *Rows, f *pipeline.FlatExplanation) {
	for _, part := range [][2]string{{"Header", f.Header}, {"Schema", f.Body}, {"Trailer", f.Trailer}, {"Cut", f.Cut}} {
		if part[1] != "" {
			s.row(part[0], part[1])
		}
	}
	for _, line := range f.Lines {
		s.row("Fields", fmt.Sprintf("line %d: %s", line.Number, line.Text))
		for _, field := range line.Fields {
			s.row("Fields", fmt.Sprintf("  at column %d, %s = %q", field.Column, field.Name, field.Value))
		}
		if line.Bad {
			s.row("Fields", "  and then it does not match")
		}
	}
}

func describeFindings(s *Rows, x *pipeline.Explanation) {
	for _, fault := range x.Faults {
		if fault != x.Refusal {
			s.row("Bad", fault)
		}
	}
	for _, finding := range x.Findings {
		s.row("Check", finding)
	}
}

// DescribeSplit puts into words what a split would do with an input.
func DescribeSplit(x *pipeline.Explanation) Rows {
	var s Rows
	describeSplit(&s, x)
	describeFindings(&s, x)
	switch {
	case x.Refusal != "":
		s.row("Result", "refused: "+x.Refusal)
		if x.Recoverable && x.Rejected < x.Records {
			s.row("Result", fmt.Sprintf("--recoverable would reject %d of %s and pass the rest", x.Rejected, spelling.Plural(x.Records, "record")))
		}
	case x.Rejected > 0:
		s.row("Result", fmt.Sprintf("%s, and %d rejected", spelling.Plural(x.Records-x.Rejected, "record"), x.Rejected))
	default:
		s.row("Result", spelling.Plural(x.Records, "record"))
	}
	return s
}

func describeMatch(m pipeline.Match) string {
	if m.Schema == "" {
		return m.Why
	}
	return m.Schema + ", " + m.Why
}

func describeProperty(p pipeline.PropertySample) string {
	notes := []string{p.Type, "promoted"}
	if p.Distinguished {
		notes = []string{"distinguished"}
	}
	if p.From != "" {
		notes = append(notes, "from "+p.From)
	}
	return fmt.Sprintf("%s = %q (%s)", p.Name, scan.Clip(p.Value), strings.Join(notes, ", "))
}
