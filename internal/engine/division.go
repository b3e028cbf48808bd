package engine

import (
	"time"

	"github.com/sheaf-engine/sheaf/internal/messagebox"
)

// An ending is what becomes of a message at a process or an aggregator.
type ending struct {
	state        messagebox.State
	parked       bool
	convoy, note string
	lot          int
}

// A division shares out a delivery's positions, which it is given in order, by their endings.
type division struct {
	whole   *messagebox.Delivery
	parts   []messagebox.Delivery
	endings []ending
	index   map[ending]int
	last    int
}

func (v *division) add(end ending, position int64) {
	if len(v.parts) == 0 || v.endings[v.last] != end {
		v.last = v.part(end)
	}
	v.parts[v.last].Positions.Add(position)
}

func (v *division) part(end ending) int {
	if i, known := v.index[end]; known {
		return i
	} else if v.index == nil {
		v.index = map[ending]int{}
	}
	d := *v.whole
	if d.Positions, d.State, d.Convoy, d.Note, d.Due = nil, end.state, end.convoy, end.note, (time.Time{}); end.parked {
		d.Park()
	} else if end.state == messagebox.Suspended {
		d.Event = "suspended"
	}
	v.index[end], v.parts, v.endings = len(v.parts), append(v.parts, d), append(v.endings, end)
	return len(v.parts) - 1
}
