package valid

import (
	"slices"

	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// A Shape is all that follows from the markup of one start tag in a scan.Shapes: its
// declaration, its type and its attributes' types. Only counts and values are left for Replay.
type Shape struct {
	root   *Root
	depth  int
	within *kind  // the parent's, or nil for a record
	terms  []term // of the parent's model that its name can match; the first is assumed

	element    *element
	kind       *kind // nil if a wildcard skips it
	attributes []attributeShape
	inside     bool        // of what a wildcard skips
	bare       bool        // it has simple content, no default and no attributes, as most fields do
	bindings   [][2]string // the prefixes and namespaces that it and the shapes around it declare, innermost first
}

type attributeShape struct {
	use   *attribute // nil if any value will do
	isNil bool
}

// Trace readies shapes for Replay. An xsi:type decides what may follow, so its value is part of a shape.
func Trace[L any](m *scan.Shapes[L]) { m.Trace, m.IsMarkup = true, namesType }

func namesType(a scan.Attr) bool {
	return string(a.Local) == "type" && string(a.Space) == xsd.InstanceNamespace
}

// Shape labels the start tag of an element that the root declares. Like Child, it returns
// nil for what needs more than Replay does, such as keys.
func (r *Root) Shape(s *scan.Scanner) *Shape {
	return (&Shape{root: r, element: r.element}).learn(s, true)
}

// Child labels a start tag within the shape's element.
func (sh *Shape) Child(s *scan.Scanner) *Shape {
	child := &Shape{root: sh.root, depth: sh.depth + 1, within: sh.kind, inside: sh.kind == nil, bindings: sh.bindings}
	if child.inside {
		return child
	}
	if m := sh.kind.model; m != nil {
		child.terms = m.terms(nil, s.Space(), s.Local())
	}
	if child.terms == nil {
		return nil
	}
	t := child.terms[0]
	if t.processes("skip") {
		return child
	}
	var broken error
	if child.element, broken = child.root.declaration(t, s); broken != nil {
		return nil
	}
	return child.learn(s, t.processes("strict"))
}

// learn has a validator judge the tag, so that the rules are written once.
func (sh *Shape) learn(s *scan.Scanner, strict bool) *Shape {
	var v Validator
	v.Begin(sh.root)
	if v.enter(s, sh.element, strict) != nil {
		return nil
	}
	k, e := v.frames[0].kind, sh.element
	if k.defaults || e != nil && (e.constraints != nil || e.Default != nil && (k != e.kind || k.text == nil || k.text.contextual)) {
		return nil
	}
	v.scope.own = nil
	if v.scope.keepOwn(); v.scope.own != nil {
		sh.bindings = append(v.scope.own, sh.bindings...)
	}
	for i := range s.NumAttrs() {
		a := s.Attr(i)
		use, _, _ := sh.root.use(k, a, new(0))
		var shape attributeShape
		switch {
		case string(a.Space) == scan.XMLNSNamespace || namesType(a):
			continue
		case use != nil && (use.fixed || !use.text.free):
			shape.use = use
		case string(a.Space) == xsd.InstanceNamespace && string(a.Local) == "nil":
			if shape.isNil = true; e == nil || e.fixed {
				return nil
			}
		}
		sh.attributes = append(sh.attributes, shape)
	}
	sh.kind, sh.bare = k, k.text != nil && !k.text.contextual && sh.attributes == nil && (e == nil || e.Default == nil)
	return sh
}

// treatsAlike reports whether two terms make the same of a child.
func (t term) treatsAlike(other term) bool {
	return t.element == other.element && (t.element != nil || t.leaf.Any.Process == other.leaf.Any.Process)
}

// A replayed is an open element that may have children.
type replayed struct {
	kind   *kind
	cursor cursor
}

// Replay reports whether the element that has matched shapes that Trace has readied is valid, given
// the Shape of each label. False decides nothing: the element's tokens are then to be validated.
// For records, whose IDs stand alone, the validator must be used for nothing else.
func Replay[L any](v *Validator, s *scan.Scanner, m *scan.Shapes[L], shapeOf func(L) *Shape) bool {
	return replay(v, s, m, shapeOf) && (len(v.met)+len(v.metRefs) == 0 || v.metAgree())
}

// replay is Replay but for IDs and references, which it leaves in met and metRefs.
func replay[L any](v *Validator, s *scan.Scanner, m *scan.Shapes[L], shapeOf func(L) *Shape) bool {
	open := v.replayed[:cap(v.replayed)]
	v.met, v.metRefs, v.replayScope.Scanner, v.prefixes = v.met[:0], v.metRefs[:0], s, &v.replayScope
	n := 0
	for i := range m.Trail {
		c := &m.Trail[i]
		if c.Kind == scan.AttributeValue {
			continue
		}
		sh := shapeOf(c.Label)
		if sh.inside {
			continue
		}
		for ; n > sh.depth; n-- {
			if top := &open[n-1]; !top.cursor.complete(top.kind.model) {
				return false
			}
		}
		if sh.depth > 0 && (n < sh.depth || !sh.follows(&open[n-1])) {
			return false
		}
		if sh.bare && c.Kind == scan.ElementText {
			if t := sh.kind.text; !t.free && !t.surely(c.Raw(s)) && !v.replayText(sh, c.Raw(s)) {
				return false
			}
			continue
		}
		nilled := false
		v.replayScope.own, v.notations, v.replaying = sh.bindings, sh.root.schemas.notations, i
		for j := range sh.attributes {
			if !v.replayAttribute(&sh.attributes[j], m.Trail[i-len(sh.attributes)+j].Raw(s), &nilled) {
				return false
			}
		}
		if !v.replayContent(sh, c.Kind, c.Raw(s), nilled) {
			return false
		}
		if k := sh.kind; k != nil && k.model != nil && !nilled {
			if n == len(open) {
				v.replayed = slices.Grow(open, 1)
				open = v.replayed[:cap(v.replayed)]
			}
			open[n].kind = k
			open[n].cursor.reset()
			n++
		}
	}
	return allComplete(open[:n])
}

// replayContent checks the text that follows a tag.
func (v *Validator) replayContent(sh *Shape, tag scan.CaptureKind, text []byte, nilled bool) bool {
	if tag == scan.EmptyElement { // the text is then the parent's
		if len(text) > 0 && !sh.within.mixed && len(scan.TrimSpace(text)) > 0 {
			return false
		}
		text = nil
	}
	switch k := sh.kind; {
	case k == nil:
		return true
	case nilled:
		return len(text) == 0
	case k.text != nil:
		return v.replayText(sh, text)
	default:
		return len(text) == 0 || k.mixed || k.model != nil && len(scan.TrimSpace(text)) == 0
	}
}

func allComplete(open []replayed) bool {
	for i := range open {
		if !open[i].cursor.complete(open[i].kind.model) {
			return false
		}
	}
	return true
}

// follows moves the parent's cursor over the shape's element.
func (sh *Shape) follows(parent *replayed) bool {
	if parent.kind != sh.within {
		return false
	}
	m := sh.within.model
	for i, t := range sh.terms {
		if parent.cursor.step(m, t.leaf) {
			return (i == 0 || t.treatsAlike(sh.terms[0])) && !parent.cursor.crowded(m)
		}
	}
	return false
}

func (v *Validator) replayAttribute(a *attributeShape, raw []byte, nilled *bool) bool {
	switch {
	case a.use != nil && a.use.text.bareID && !a.use.fixed && a.use.text.spelling(raw):
		v.meetName(a.use.text.role, raw)
	case a.use != nil && (a.use.fixed || !a.use.text.surely(raw)):
		if a.use.text.primitive < boolean {
			v.scratch = scan.AppendValue(v.scratch[:0], raw)
			raw = v.scratch
		}
		return v.readAttribute(a.use, raw, false) == "" && v.meet(a.use.text)
	case a.isNil:
		*nilled = xsd.IsTrue(raw)
		return booleanType.Parses(raw)
	}
	return true
}

func (v *Validator) replayText(sh *Shape, raw []byte) bool {
	t, e := sh.kind.text, sh.element
	fixed := e != nil && e.fixed
	if t.free && !fixed || len(raw) == 0 && e != nil && e.Default != nil {
		return true
	}
	// A number or a time that is valid as it is spelt has nothing to decode.
	if t.primitive < boolean {
		var plain bool
		if raw, plain = scan.PlainText(&v.scratch, raw); !plain {
			return false
		}
	}
	return v.read(t, raw, fixed) == "" && (!fixed || string(v.key) == e.key) && v.meet(t)
}
