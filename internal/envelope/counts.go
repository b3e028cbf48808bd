package envelope

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/message"
)

// A Tally is what the counts in a header are held against.
type Tally struct {
	Records int64
	// Groups are the inner envelopes or the messages that they are in, which a header may count instead.
	// It could be right about those of several Batches only by chance.
	Groups, Batches int64
	// Counted means that some field has the true number.
	Counted bool
}

// Stale returns the copied values that look like counts and are not true. One that is true sets Counted.
// A zero beside a true count, as of errors, was never a number of records.
func (t *Tally) Stale(copied []message.Value) (stale []message.Value) {
	zeros := map[*message.Property]bool{}
	for _, v := range copied {
		switch n, notNumber := strconv.ParseFloat(strings.TrimSpace(string(v.Text)), 64); {
		case notNumber != nil || !v.Property.MayCount:
		case n == float64(t.Records) || n == float64(t.Groups) && n > 0 && t.Batches < 2:
			t.Counted = true
		default:
			stale, zeros[v.Property] = append(stale, v), n == 0
		}
	}
	return slices.DeleteFunc(stale, func(v message.Value) bool { return t.Counted && zeros[v.Property] })
}

// Judge is a join's verdict on copied values. Beside a true count, a stale one may well count something else, and is only warned of.
func (t *Tally) Judge(copied []message.Value) (warnings []string, err error) {
	for _, v := range t.Stale(copied) {
		err := fmt.Errorf("the header says %s=%s but the records number %d; if that field counts them, use --count %[1]s, "+
			"and if not, keep it with --set %[1]s=%[2]s", v.Property.Key, v.Text, t.Records)
		if !t.Counted {
			return nil, err
		}
		warnings = append(warnings, err.Error())
	}
	return warnings, nil
}

func (a *Assembler) checkCounts() error {
	tally := Tally{Records: a.records, Groups: a.inner, Batches: a.batches, Counted: len(a.opts.Counts) > 0}
	warnings, err := tally.Judge(slices.DeleteFunc(slices.Clone(a.open[0].values), func(v message.Value) bool { return !a.copies(v.Property) }))
	a.warnings = append(a.warnings, warnings...)
	return err
}

// Counts gives each property the number of records, as values that outrank the rest. A field takes the first that it is given.
func Counts(properties []*message.Property, records int64, rest []message.Value) (values []message.Value, err error) {
	values = make([]message.Value, len(properties), len(properties)+len(rest))
	for i := 0; i < len(values) && err == nil; i++ {
		values[i], err = properties[i].Parse(strconv.AppendInt(nil, records, 10))
	}
	return append(values, rest...), err
}
