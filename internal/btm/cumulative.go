package btm

import (
	"github.com/sheaf-engine/sheaf/internal/xml/xpath"
	"github.com/sheaf-engine/sheaf/internal/xml/xslt"
)

// A tally is what a cumulative functoid has gathered.
type tally struct {
	count  int
	number float64
	text   []byte
}

// tallies are those of one message, by kind and then by slot.
type tallies [len(accumulations)][]tally

var accumulations = [...]struct {
	suffix  string
	combine func(a, b float64) float64
}{
	{"Sum", func(a, b float64) float64 { return a + b }},
	{"Avg", func(a, b float64) float64 { return a + b }},
	{"Min", func(a, b float64) float64 { return min(a, b) }},
	{"Max", func(a, b float64) float64 { return max(a, b) }},
	{"Concat", nil},
}

func (all *tallies) reset() {
	for i := range all {
		all[i] = all[i][:0]
	}
}

// tallyOf returns one that has been opened, or nil.
func tallyOf(c *xpath.Context, kind int, slot float64, opening bool) *tally {
	list := &xslt.State(c, (*tallies).reset)[kind]
	for opening && slot < maxNodes && float64(len(*list)) <= slot {
		*list = append(*list, tally{})
	}
	if slot >= 0 && slot < float64(len(*list)) {
		return &(*list)[int(slot)]
	}
	return nil
}

// unread is the scope that compiled links give to AddTo, which then returns nothing: to spell a long concatenation at every step would
// take quadratic time. With any other it gives the result so far, as BizTalk's does.
const unread = "unread"

// accumulator returns one of the three functions of a cumulative functoid.
func accumulator(verb, suffix string) (f xpath.Function, ok bool) {
	kind := 0
	for accumulations[kind].suffix != suffix {
		kind++
	}
	combine := accumulations[kind].combine
	get := func(c *xpath.Context, t *tally, _ string) string {
		switch suffix {
		case "Concat":
			return c.Keep(append(c.Buffer(len(t.text)), t.text...))
		case "Avg":
			return spell(c, t.number/float64(t.count), t.count > 0)
		}
		return spell(c, t.number, t.count > 0)
	}
	var run func(c *xpath.Context, t *tally, text string) string
	switch f.Least, f.Most = 1, 1; verb {
	case "Init":
		run = func(_ *xpath.Context, t *tally, _ string) string {
			*t = tally{}
			return ""
		}
	case "AddTo":
		f.Least, f.Most, run = 3, 3, func(c *xpath.Context, t *tally, text string) string {
			if combine == nil {
				if t.text = append(t.text, text...); len(t.text) > c.Limit {
					xpath.Fail("the concatenation is longer than the limit of %d MiB", c.Limit>>20)
				}
			} else if x, ok := numeric(text); ok {
				if t.count++; t.count > 1 {
					x = combine(t.number, x)
				}
				t.number = x
			}
			return ""
		}
	case "Get":
		run = get
	default:
		return f, false
	}
	f.Make = func(args []*xpath.Expr) *xpath.Expr {
		return xpath.StringExpr(func(c *xpath.Context) string {
			slot, text, scope := args[0].Number(c), "", unread
			if len(args) > 1 {
				text, scope = args[1].String(c), args[2].String(c)
			}
			t := tallyOf(c, kind, slot, verb == "Init")
			if t == nil {
				return ""
			} else if result := run(c, t, text); scope == unread {
				return result
			}
			return get(c, t, "")
		})
	}
	return f, true
}
