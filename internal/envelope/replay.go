package envelope

import (
	"slices"

	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/valid"
)

// bodyShapes remembers the records that a walker has met in one envelope's body,
// and which of their values feed which fields.
type bodyShapes struct {
	scan.Shapes[*label]
	body  *catalog.Spec
	types *resolver
}

// A label says what a record's paths make of one of its nodes.
type label struct {
	record *resolved
	steps  []*catalog.Step // that it matches
	fields []int           // that take its value
	shape  *valid.Shape    // nil unless the record is validated
}

// mostBodies bounds the memory that a walker spends on shapes.
const mostBodies = 8

func (w *walker) shapesOfBody() *bodyShapes {
	body := w.body()
	for _, m := range w.shapes {
		if m.body == body {
			return m
		}
	}
	m := &bodyShapes{body: body, types: &w.types}
	if w.opts.Validate {
		valid.Trace(&m.Shapes)
	}
	w.shapes = append(w.shapes[max(0, len(w.shapes)+1-mostBodies):], m)
	return m
}

// learn follows a record that was read token by token.
func (w *walker) learn(s *scan.Scanner) {
	m := w.shapesOfBody()
	m.Learn(s, w.record.offset, m)
}

// replay cuts records for as long as they have known shapes, and reports whether
// out is then over budget. It leaves anything unusual, and every fault, to walk.
func (w *walker) replay(s *scan.Scanner) (full bool) {
	if !w.between(w.body()) {
		return false
	}
	m := w.shapesOfBody()
	if !m.Fits(s) {
		return false
	}
	n, envelope := 0, w.envelope()
	for ; !full && m.Match(s) && w.matchedIsValid(s, m); n++ {
		if t := m.Root.record; len(m.Values) == 0 && w.given == nil {
			w.out.Add(m.Append(w.out.Lines(), s), t.messageType, nil, envelope, nil)
			w.count++
		} else if w.promoteMatched(s, m, w.openScope(t.spec)) {
			w.add(m.Append(w.out.Lines(), s), t.messageType, nil)
		} else {
			w.scopes = w.scopes[:len(w.scopes)-1]
			break
		}
		full = n%16 == 15 && w.out.Size() > w.budget
	}
	if n > 0 {
		w.levels[len(w.levels)-1].hasChild = true
		w.boundary(s, n)
	}
	return n > 0 && w.out.Size() > w.budget
}

func (w *walker) promoteMatched(s *scan.Scanner, m *bodyShapes, sc *scope) bool {
	for i := range m.Values {
		v := &m.Values[i]
		w.scratch = m.AppendValue(w.scratch[:0], s, v)
		if len(w.scratch) == 0 && w.given != nil {
			return false // it may be a blank to fill
		}
		for _, field := range v.Label.fields {
			var err error
			if v.Kind == scan.AttributeValue {
				err = sc.promote(field, w.scratch)
			} else {
				err = sc.promoteText(field, w.scratch, v.Kind == scan.EmptyElement)
			}
			if err != nil {
				return false
			}
		}
	}
	return true
}

// Element refuses what does not follow from names alone: a position, xsi:nil, and
// the default of an attribute that is absent.
func (m *bodyShapes) Element(s *scan.Scanner, parent *label) (l *label, capture, ok bool) {
	l = new(label)
	var candidates []*catalog.Step
	if parent == nil {
		l.record = m.types.resolve(s, m.body)
		if candidates = l.record.spec.Steps; l.record.validation != nil {
			l.shape = l.record.validation.Shape(s)
		}
	} else {
		if l.record = parent.record; parent.shape != nil {
			l.shape = parent.shape.Child(s)
		}
		for _, step := range parent.steps {
			for _, next := range step.Watches {
				if next.Named == nil {
					candidates = append(candidates, next)
				} else {
					candidates = append(candidates, next.Named[string(s.Local())]...)
				}
			}
		}
	}
	if l.record.validation != nil && l.shape == nil {
		return nil, false, false
	}
	for _, step := range candidates {
		if !passes(&step.Test, s) {
			continue
		}
		lacksDefault := slices.ContainsFunc(step.Attributes, func(a *catalog.Step) bool { return usesDefault(l.record.spec, a, s) })
		if step.Position > 0 || lacksDefault {
			return nil, false, false
		}
		l.steps, l.fields = append(l.steps, step), append(l.fields, step.Fields...)
	}
	capture = len(l.fields) > 0
	return l, capture, !capture || nilAttribute(s) == nil
}

func usesDefault(spec *catalog.Spec, attribute *catalog.Step, s *scan.Scanner) bool {
	return slices.ContainsFunc(attribute.Fields, func(field int) bool { return spec.Fields[field].Default != nil }) &&
		findAttribute(&attribute.Test, s) < 0
}

func (m *bodyShapes) Attribute(s *scan.Scanner, element *label, i int) (l *label, capture bool) {
	l = new(label)
	for _, step := range element.steps {
		for _, attribute := range step.Attributes {
			if attributePasses(&attribute.Test, s, i) {
				l.fields = append(l.fields, attribute.Fields...)
			}
		}
	}
	return l, len(l.fields) > 0
}
