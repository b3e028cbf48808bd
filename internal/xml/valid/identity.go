package valid

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/seen"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
)

// A table gathers the keys of one constraint within one element, or the IDs of a document.
type table struct {
	*constraint
	depth    int      // of that element, as an index of frames
	keys     seen.Set // the line of each
	dangling map[seen.Digest]*scan.Error
	// A keyref has the keys of the tables that ended within it, and cannot use those that two of them had.
	doubled map[seen.Digest]bool
}

func (t *table) reset(con *constraint, depth int) {
	t.keys.Clear()
	*t = table{constraint: con, depth: depth, keys: t.keys}
}

func (t *table) has(key seen.Digest) bool { return t.keys.Place(key) != 0 }

// refer notes a reference to a key that has not been met, with the fault to report if it never is.
func (t *table) refer(key seen.Digest, fault func() *scan.Error) {
	if t.dangling == nil {
		t.dangling = map[seen.Digest]*scan.Error{}
	}
	if t.dangling[key] == nil {
		t.dangling[key] = fault()
	}
}

// firstDangling returns the fault of the earliest reference that is not found.
func (t *table) firstDangling(found func(seen.Digest) bool) (first *scan.Error) {
	for key, e := range t.dangling {
		if !found(key) && (first == nil || e.Offset < first.Offset || e.Offset == first.Offset && e.Cause < first.Cause) {
			first = e
		}
	}
	return first
}

// A target is an open element that a selector has picked.
type target struct {
	table  int
	depth  int
	at     scan.Position
	fields []field
}

type field struct {
	met, valued bool
	waiting     int // one more than the depth of the element whose text is its value
	key, text   []byte
}

// identities is a validator's state for identity constraints and IDs.
type identities struct {
	tables  []table
	targets []target
	ids     table
	joined  []byte
	reach   reach // the greatest of the constraints met so far
}

// nearby returns the first of n tables or targets, in order of depth, from which a path could lead to the innermost element.
func (v *Validator) nearby(n, reach int, depth func(int) int) int {
	for n > 0 && depth(n-1) >= len(v.frames)-1-reach {
		n--
	}
	return n
}

func (v *Validator) nearbyTargets() []target {
	return v.targets[v.nearby(len(v.targets), v.reach.field, func(i int) int { return v.targets[i].depth }):]
}

// enterConstraints follows a start tag, before its attributes are read.
func (v *Validator) enterConstraints(s *scan.Scanner, f *frame) *scan.Error {
	depth := len(v.frames) - 1
	if f.element != nil {
		for _, con := range f.element.constraints {
			v.reach = reach{max(v.reach.selector, con.reach.selector), max(v.reach.field, con.reach.field)}
			v.tables = slices.Grow(v.tables, 1)[:len(v.tables)+1]
			v.tables[len(v.tables)-1].reset(con, depth)
		}
	}
	for i := v.nearby(len(v.tables), v.reach.selector, func(i int) int { return v.tables[i].depth }); i < len(v.tables); i++ {
		if t := &v.tables[i]; v.reached(t.selector, t.depth) {
			v.targets = slices.Grow(v.targets, 1)[:len(v.targets)+1]
			picked := &v.targets[len(v.targets)-1]
			picked.table, picked.depth, picked.at = i, depth, s.Position()
			picked.fields = slices.Grow(picked.fields[:0], len(t.fields))[:len(t.fields)]
			for i := range picked.fields {
				picked.fields[i] = field{key: picked.fields[i].key, text: picked.fields[i].text}
			}
		}
	}
	return v.eachField(s.Position(), func(t *target, paths []path) bool { return v.reached(paths, t.depth) }, func(wanted *field) {
		wanted.waiting, f.keyed = depth+1, true
	})
}

// reached reports whether any of the paths leads from the element at a depth to the innermost.
func (v *Validator) reached(paths []path, depth int) bool {
	for i := range paths {
		if paths[i].attribute == nil && paths[i].reaches(v.frames[depth+1:]) {
			return true
		}
	}
	return false
}

// eachField calls take for every field whose paths pick the current node.
func (v *Validator) eachField(at scan.Position, picks func(*target, []path) bool, take func(*field)) *scan.Error {
	targets := v.nearbyTargets()
	for i := range targets {
		t := &targets[i]
		con := v.tables[t.table].constraint
		for n, paths := range con.fields {
			if !picks(t, paths) {
				continue
			}
			if t.fields[n].met {
				return v.fault(at, "", con.Source, "the field %s of %s %s matches more than one node; keep one", con.Fields[n], con.Kind, con.Name.Local)
			}
			t.fields[n].met = true
			take(&t.fields[n])
		}
	}
	return nil
}

// offerAttribute gives an attribute's value to the fields that pick it.
func (v *Validator) offerAttribute(at scan.Position, name tree.Name, text []byte) *scan.Error {
	return v.eachField(at, func(t *target, paths []path) bool {
		return slices.ContainsFunc(paths, func(p path) bool {
			return p.attribute != nil && p.attribute.passes(name) && p.reaches(v.frames[t.depth+1:])
		})
	}, func(wanted *field) { wanted.set(v.key, text) })
}

func (f *field) set(key, text []byte) {
	f.valued, f.key, f.text = true, append(f.key[:0], key...), append(f.text[:0], text[:min(len(text), 200)]...)
}

// leaveConstraints follows an end tag, once any text has been read.
func (v *Validator) leaveConstraints(f *frame, text []byte) *scan.Error {
	depth := len(v.frames) - 1
	for i, targets := 0, v.nearbyTargets(); f.keyed && i < len(targets); i++ {
		t := &targets[i]
		for n := range t.fields {
			wanted, con := &t.fields[n], v.tables[t.table].constraint
			if wanted.waiting != depth+1 {
				continue
			}
			if wanted.waiting = 0; f.kind.text == nil && (f.element != nil || f.kind != v.anyType || f.hasChild) {
				return v.fault(f.start, "", con.Source, "the field %s of %s %s needs an element of simple content; pick another",
					con.Fields[n], con.Kind, con.Name.Local)
			}
			if !f.nilled {
				wanted.set(v.key, text)
			}
		}
	}
	for len(v.targets) > 0 && v.targets[len(v.targets)-1].depth == depth {
		if err := v.record(&v.targets[len(v.targets)-1]); err != nil {
			return err
		}
		v.targets = v.targets[:len(v.targets)-1]
	}
	return v.closeTables(depth)
}

// record enters a target that has ended in its table.
func (v *Validator) record(t *target) *scan.Error {
	tab := &v.tables[t.table]
	v.joined = v.joined[:0]
	for n, f := range t.fields {
		switch {
		case f.valued:
			v.joined = append(append(v.joined, f.key...), 0xFE) // which no key holds
		case tab.Kind == "key":
			return v.fault(t.at, "", tab.Source, "expected a value for the field %s of key %s but found none; add it", tab.Fields[n], tab.Name.Local)
		default:
			return nil
		}
	}
	key := seen.DigestOf(v.joined)
	if tab.refers == nil {
		if earlier := tab.keys.Add(key, t.at.Line()); earlier != 0 {
			return v.fault(t.at, "", tab.Source, "expected a new value for %s %s but found %s, which is also %s; change one",
				tab.Kind, tab.Name.Local, t.quote(), linesAbove(t.at, earlier))
		}
		for i := len(v.tables) - 1; tab.referred && i >= 0 && v.tables[i].depth >= tab.depth; i-- {
			if keyref := &v.tables[i]; keyref.depth == tab.depth && keyref.refers == tab.constraint {
				delete(keyref.dangling, key)
			}
		}
	} else if !v.beside(tab).has(key) {
		tab.refer(key, func() *scan.Error {
			return v.fault(t.at, "", tab.Source, "expected a value of %s %s but found %s; correct it, or add what it refers to",
				tab.refers.Kind, tab.refers.Name.Local, t.quote())
		})
	}
	return nil
}

var noTable table

// beside returns the table that a keyref refers to, if its own element has that.
func (v *Validator) beside(keyref *table) *table {
	for i := len(v.tables) - 1; i >= 0 && v.tables[i].depth >= keyref.depth; i-- {
		if t := &v.tables[i]; t.depth == keyref.depth && t.constraint == keyref.refers {
			return t
		}
	}
	return &noTable
}

func (t *target) quote() string {
	var values []string
	for _, f := range t.fields {
		values = append(values, strconv.Quote(scan.Clip(f.text)))
	}
	return strings.Join(values, ", ")
}

// closeTables settles the keyrefs of an element that has ended, and passes its keys to those around it.
func (v *Validator) closeTables(depth int) *scan.Error {
	outer := len(v.tables)
	for outer > 0 && v.tables[outer-1].depth == depth {
		outer--
	}
	for i := outer; i < len(v.tables); i++ {
		t := &v.tables[i]
		if t.refers != nil && !v.partial {
			if err := t.firstDangling(func(key seen.Digest) bool { return t.has(key) && !t.doubled[key] }); err != nil {
				return err
			}
		}
		for n := 0; t.referred && n < outer; n++ {
			if keyref := &v.tables[n]; keyref.refers == t.constraint {
				keyref.inherit(t)
			}
		}
	}
	for i := outer; i < len(v.tables); i++ {
		v.tables[i].reset(nil, 0)
	}
	v.tables = v.tables[:outer]
	return nil
}

func (t *table) inherit(inner *table) {
	for key, line := range inner.keys.All {
		if t.keys.Add(key, line) == 0 {
			continue
		}
		if t.doubled == nil {
			t.doubled = map[seen.Digest]bool{}
		}
		t.doubled[key] = true
	}
}

// noteIDs enters the IDs and references of the value that was last read.
func (v *Validator) noteIDs(at scan.Position, attribute string, f *frame) *scan.Error {
	for _, use := range v.names {
		key := seen.DigestOf(use.name)
		if use.role == identifies {
			delete(v.ids.dangling, key)
			if earlier := v.ids.keys.Add(key, at.Line()); earlier != 0 {
				return v.fault(at, attribute, f.source(), "expected a new xs:ID but found %q, which is also %s; change one", scan.Clip(use.name), linesAbove(at, earlier))
			}
		} else if !v.ids.has(key) {
			v.ids.refer(key, func() *scan.Error {
				return v.fault(at, attribute, f.source(), "no element has the xs:ID %q; correct it, or add what it refers to", scan.Clip(use.name))
			})
		}
	}
	return nil
}

// A metID is an ID at a place in the trail that is being replayed.
type metID struct {
	key   seen.Digest
	place int
}

// meet notes those of the value that was last read, which is of type t. It returns true.
func (v *Validator) meet(t *simple) bool {
	for i := 0; t.contextual && i < len(v.names); i++ {
		v.meetName(v.names[i].role, v.names[i].name)
	}
	return true
}

func (v *Validator) meetName(r role, name []byte) {
	key := seen.DigestOf(name)
	if r == refers {
		v.metRefs = append(v.metRefs, key)
		return
	}
	v.ids.keys.Warm(key)
	v.met = append(v.met, metID{key, v.replaying})
}

// metAgree reports whether the IDs that were met are new, and each reference is to one of those or to an earlier one.
func (v *Validator) metAgree() bool {
	many := len(v.met) > 16
	v.metKeys.Clear()
	among := func(ids []metID, key seen.Digest) bool {
		if many {
			return v.metKeys.Place(key) != 0
		}
		return slices.ContainsFunc(ids, func(id metID) bool { return id.key == key })
	}
	for i, id := range v.met {
		if among(v.met[:i], id.key) {
			return false
		} else if many {
			v.metKeys.Add(id.key, 1)
		}
	}
	return !slices.ContainsFunc(v.metRefs, func(key seen.Digest) bool { return !among(v.met, key) && !v.ids.has(key) }) &&
		!slices.ContainsFunc(v.met, func(id metID) bool { return v.ids.has(id.key) })
}
