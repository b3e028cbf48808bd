package catalog

import (
	"fmt"
	"slices"

	"github.com/sheaf-engine/sheaf/internal/xml/tree"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// body reads an envelope's body XPath, and finds the records that its schema puts there.
func (b *builder) body(s *Spec, src xsd.Source) {
	path, err := parsePath(s.BodyXPath, src.Node)
	switch {
	case err != nil:
		s.Err = fmt.Errorf("%s: cannot follow the body XPath %s: %w", src.Where(), s.BodyXPath, err)
		return
	case slices.ContainsFunc(path, func(t Test) bool { return t.Position > 0 || t.Attribute }):
		s.Err = fmt.Errorf("%s: the body XPath %s picks by position or ends in an attribute, which would leave records behind; "+
			"have it name the parent of all the records", src.Where(), s.BodyXPath)
		return
	}
	path.adopt(src.Schema, s.Element)
	s.Envelope, s.Body, s.Declared = true, path, map[tree.Name]*Spec{}
	declarations := path.Declarations(s.Element)
	s.findHeader(declarations)
	s.shelf = new(shelf)
	if len(declarations) < len(path) {
		return
	}
	children := declarations[len(path)-1].Element.Type.Children()
	misaimed := tooLow(declarations, children) || tooHigh(children)
	for _, child := range children {
		switch {
		case child.Any != nil:
			s.Wildcards = append(s.Wildcards, child.Any)
		case child.Element.Global || !misaimed:
			s.Declared[child.Element.Name] = b.spec(child.Element)
		}
	}
}

// findHeader notes what the root declares outside its body, given the declarations on the way there.
func (s *Spec) findHeader(declarations []Declaration) {
	var body *xsd.Element
	if len(declarations) == len(s.Body) {
		body = declarations[len(s.Body)-1].Element
	}
	s.header, s.HeaderWildcards = map[tree.Name]bool{}, map[string]*xsd.Wildcard{}
	s.noteHeader(s.Element, body, map[*xsd.Type]*xsd.Wildcard{})
	if body == nil && len(declarations) > 0 { // that wildcard only leaves the way to the body unsaid
		delete(s.HeaderWildcards, declarations[len(declarations)-1].Element.Name.Local)
	}
}

func (s *Spec) noteHeader(e, body *xsd.Element, seen map[*xsd.Type]*xsd.Wildcard) {
	if e == body {
		return
	}
	if _, done := seen[e.Type]; !done {
		seen[e.Type] = nil
		for _, child := range e.Type.Children() {
			if child.Element == nil {
				seen[e.Type] = child.Any
				continue
			}
			s.header[child.Element.Name] = true
			s.noteHeader(child.Element, body, seen)
		}
	}
	if wildcard := seen[e.Type]; wildcard != nil {
		s.HeaderWildcards[e.Name.Local] = wildcard
	}
}

// Records may be declared inside the envelope's schema, but a body XPath that
// misses by a level must not pass off fields or a wrapper as such records.

// tooLow reports whether the body is a record, whose children are its fields.
func tooLow(path []Declaration, children []xsd.Child) bool {
	body := path[len(path)-1]
	if len(path) == 1 || slices.ContainsFunc(children, holdsRecords) && !hasOwnSchema(path) {
		return false
	}
	fields := 0
	for _, child := range children {
		if child.Element != nil && !child.Repeats && child.Element.Type.HoldsText() {
			fields++
		}
	}
	return fields > 0 && (body.Repeats || hasOwnSchema(path)) || fields > 1 && fields == len(children)
}

// hasOwnSchema reports whether a path ends at the root of another schema.
func hasOwnSchema(path []Declaration) bool {
	body := path[len(path)-1].Element
	return body.Global && body.Schema != path[0].Element.Schema
}

// tooHigh reports whether the body holds no records, but a wrapper around some.
// A sole child that holds a list of its own might as well be a record, and is taken for one.
func tooHigh(children []xsd.Child) bool {
	hasHeader := slices.ContainsFunc(children, func(c xsd.Child) bool { return c.Any == nil && c.Element.Type.HoldsText() })
	return !slices.ContainsFunc(children, holdsRecords) &&
		slices.ContainsFunc(children, func(c xsd.Child) bool { return isWrapper(c.Element, hasHeader, 0) })
}

// isWrapper reports whether an element holds records and nothing of its own.
func isWrapper(e *xsd.Element, localCounts bool, depth int) bool {
	children := e.Type.Children()
	if len(children) == 0 || e.Type == xsd.AnyType || len(e.Type.AllAttributes()) > 0 || depth > 8 {
		return false
	}
	if len(children) == 1 && !holdsRecords(children[0]) {
		return isWrapper(children[0].Element, localCounts, depth+1)
	}
	return !slices.ContainsFunc(children, func(c xsd.Child) bool {
		return c.Any == nil && (c.Element.Type.HoldsText() || !c.Element.Global && (!c.Repeats || !localCounts))
	})
}

func holdsRecords(c xsd.Child) bool { return c.Repeats || c.Any != nil || c.Element.Global }
