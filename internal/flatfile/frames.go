package flatfile

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/xml/tree"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// A Step is one element or attribute on the way from a header's or a trailer's root to a field.
type Step struct {
	Name      tree.Name
	Attribute bool
	// Position counts from 1 among the siblings of its name, and Among among all, where that is known.
	Position, Among int
	// Namesake marks a field that would be added to a header which has another of its name.
	Namesake bool
}

// A Place is the steps that lead to a field or a record.
type Place []Step

// Named reports whether this is a field that its own name stands for.
func (p Place) Named(name string) bool {
	return p[len(p)-1].Name.Local == name && !slices.ContainsFunc(p, func(s Step) bool { return s.Position > 1 || s.Namesake })
}

// String leaves out the root.
func (p Place) String() string {
	var steps []string
	for _, s := range p[1:] {
		if steps = append(steps, s.Name.Local); s.Position > 1 {
			steps[len(steps)-1] += fmt.Sprintf("[%d]", s.Position)
		}
	}
	return strings.Join(steps, "/")
}

func (p Place) then(n *node, position, among int) Place {
	return append(p, Step{Name: n.name, Attribute: n.attribute, Position: position, Among: among})
}

// Values are those of a header's or a trailer's fields.
type Values struct {
	At func(Place) (value []byte, found bool)
	// Last returns the highest position that anything asks for at a place's last step.
	Last func(Place) int
}

// fill makes the items of a header or trailer: all that it must have, and whatever else there is a value for.
func (t *items) fill(n *node, place Place, position int, values Values) (valued bool) {
	self, from := len(t.list), len(t.text)
	if !n.isGroup() {
		place = place.then(n, position, 0)
	}
	if n.kind == field {
		value, found := values.At(place)
		if t.text = append(t.text, value...); !found {
			t.text = append(t.text, n.fallback...)
		}
		if t.addField(n, from); !found && n.fallback == "" && n.min > 0 && !slices.Contains(t.Blank, n.name.Local) {
			t.Blank = append(t.Blank, n.name.Local)
		}
		return len(t.text) > from
	}
	if n.kind == record {
		t.list = append(t.list, item{node: n})
		defer t.finish(self)
	}
	for _, c := range n.children {
		before, blank := len(t.list), len(t.Blank)
		has := t.fill(c, place, 1, values)
		has = !c.isGroup() && t.fillGiven(c, place, 2, values) || has
		if valued = valued || has; has && n.kind == choice {
			break
		} else if !has && (c.min == 0 && c.kind != field || n.kind == choice) {
			t.list, t.Blank = t.list[:before], t.Blank[:blank]
		}
	}
	if n.kind == choice && !valued {
		t.fill(n.children[0], place, 1, values)
	}
	return valued
}

// fillGiven adds the occurrences of a member from a position on, as far as the last that is given a value.
func (t *items) fillGiven(n *node, place Place, from int, values Values) (added bool) {
	last := min(max(1, values.Last(place.then(n, 1, 0))), maxNodes)
	if from > last {
		return false
	}
	kept, blank, given := len(t.list), len(t.Blank), false
	watched := Values{Last: values.Last, At: func(place Place) ([]byte, bool) {
		value, found := values.At(place)
		given = given || len(value) > 0
		return value, found
	}}
	for position := from; position <= last; position++ {
		if t.fill(n, place, position, watched); given {
			kept, blank, given, added = len(t.list), len(t.Blank), false, true
		}
	}
	t.list, t.Blank = t.list[:kept], t.Blank[:blank]
	return added
}

// eachChild visits the children of an item that has been read, with their places. It returns how many there are of each member.
func eachChild(read []item, at int, place Place, visit func(int, Place)) map[*node]int {
	counts, among := map[*node]int{}, 0
	for i := at + 1; i < read[at].next; i = read[i].next {
		if counts[read[i].node]++; !read[i].attribute {
			among++
		}
		visit(i, place.then(read[i].node, counts[read[i].node], among))
	}
	return counts
}

// besides returns the values for fields that would be added to a header.
func (v Values) besides(fields []HeadField) Values {
	had := map[string]bool{}
	for _, f := range fields {
		had[f.Name()] = had[f.Name()] || f.Place.Named(f.Name())
	}
	return Values{Last: v.Last, At: func(place Place) ([]byte, bool) {
		step := &place[len(place)-1]
		step.Namesake = had[step.Name.Local]
		return v.At(place)
	}}
}

// revise copies an item of a header that has been read, but for the fields that have values. One that it lacks is added if lacking has one.
func (t *items) revise(read []item, at int, place Place, values, lacking Values) {
	it, self, from := &read[at], len(t.list), len(t.text)
	if it.kind == field {
		value, found := values.At(place)
		if !found {
			value = t.text[it.from:it.to]
		}
		t.text = append(t.text, value...)
		t.addField(it.node, from)
		return
	}
	t.list = append(t.list, item{node: it.node})
	counts := eachChild(read, at, place, func(i int, place Place) { t.revise(read, i, place, values, lacking) })
	for _, m := range it.members {
		t.fillGiven(m, place, counts[m]+1, lacking)
	}
	t.finish(self)
}

// A HeadField is one that a header has.
type HeadField struct {
	Place Place
	Type  *xsd.Builtin
	Value []byte
	// Repeats is set if the header has several of it, or of a record around it.
	Repeats bool
}

// Name returns the field's own name.
func (f HeadField) Name() string { return f.Place[len(f.Place)-1].Name.Local }

func (t *items) appendFields(dst []HeadField, at int, place Place, repeats bool) []HeadField {
	if it := &t.list[at]; it.kind == field {
		return append(dst, HeadField{slices.Clone(place), it.valueType, bytes.Clone(t.text[it.from:it.to]), repeats})
	}
	counts := eachChild(t.list, at, place, func(int, Place) {})
	eachChild(t.list, at, place, func(i int, place Place) { dst = t.appendFields(dst, i, place, repeats || counts[t.list[i].node] > 1) })
	return dst
}
