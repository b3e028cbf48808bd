package envelope

import (
	"slices"

	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// promoter is the walker's state for following the paths of all open scopes at once.
type promoter struct {
	watches  []watch   // steps that a child of an open element may match
	captures []capture // open elements whose text is a property's value
	captured []byte
	scratch  []byte
	values   []message.Value
	demoter
}

type watch struct {
	step        *catalog.Step
	scope, seen int // seen counts children, for a step with a position
}

type capture struct {
	step        *catalog.Step
	scope, from int // from is in captured
	selfClosed  bool
	at          scan.Position
}

func (p *promoter) reset() {
	p.watches, p.captures, p.captured, p.blanks = p.watches[:0], p.captures[:0], p.captured[:0], p.blanks[:0]
}

func (w *walker) wanted(at watch) bool {
	fields := w.scopes[at.scope].fields
	for _, field := range slices.Backward(at.step.FieldsBelow) { // the last is likeliest to be still to come
		if !fields[field].found {
			return true
		}
	}
	return at.step.BodyBelow
}

func passes(t *catalog.Test, s *scan.Scanner) bool {
	return (t.AnyLocal || t.Name.Local == string(s.Local())) && (t.AnySpace || t.Name.Space == string(s.Space()))
}

func attributePasses(t *catalog.Test, s *scan.Scanner, i int) bool {
	if !t.AnyLocal && t.Name.Local != string(s.AttrLocal(i)) {
		return false
	}
	space := s.Attr(i).Space
	return string(space) != scan.XMLNSNamespace && (t.AnySpace || t.Name.Space == string(space))
}

// findAttribute returns the first attribute of the current start tag that passes t, or -1.
func findAttribute(t *catalog.Test, s *scan.Scanner) int {
	for i := range s.NumAttrs() {
		if attributePasses(t, s, i) {
			return i
		}
	}
	return -1
}

// An attributeFinder is findAttribute for one start tag, of which many attributes may be wanted.
type attributeFinder struct {
	many  bool
	named map[string][]int
}

const fewAttributes = 64

func (f *attributeFinder) find(t *catalog.Test, s *scan.Scanner) int {
	if !f.many || t.AnyLocal {
		return findAttribute(t, s)
	}
	if f.named == nil {
		f.named = make(map[string][]int, s.NumAttrs())
		for i := range s.NumAttrs() {
			name := string(s.AttrLocal(i))
			f.named[name] = append(f.named[name], i)
		}
	}
	for _, i := range f.named[t.Name.Local] {
		if attributePasses(t, s, i) {
			return i
		}
	}
	return -1
}

// enterRoot tries the innermost scope's paths on its root element.
func (w *walker) enterRoot(s *scan.Scanner) error {
	n := len(w.scopes) - 1
	sc := &w.scopes[n]
	for _, step := range sc.spec.Steps {
		if passes(&step.Test, s) && step.Position <= 1 {
			if err := w.enter(s, step, n); err != nil {
				return err
			}
		}
	}
	// A root attribute that is not here will not come later, so no record need wait for it.
	for i := 0; sc.envelope != nil && i < len(sc.fields) && sc.pending > 0; i++ {
		if path := sc.spec.Fields[i].Path; len(path) == 2 && path[1].Attribute {
			sc.claim(i)
		}
	}
	return nil
}

// follow tries watches[from:to] on the current start tag.
func (w *walker) follow(s *scan.Scanner, from, to int) error {
	for i := from; i < to; i++ {
		at := &w.watches[i]
		if at.step.Named != nil {
			if err := w.followNamed(s, *at); err != nil {
				return err
			}
			continue
		}
		t := &at.step.Test
		passed := passes(t, s)
		if passed || t.OfAll {
			at.seen++
		}
		if passed && (t.Position == 0 || t.Position == at.seen) && w.wanted(*at) {
			if err := w.enter(s, at.step, at.scope); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *walker) followNamed(s *scan.Scanner, all watch) error {
	for _, step := range all.step.Named[string(s.Local())] {
		if passes(&step.Test, s) && w.wanted(watch{step: step, scope: all.scope}) {
			if err := w.enter(s, step, all.scope); err != nil {
				return err
			}
		}
	}
	return nil
}

// enter acts on a start tag that has matched a step of scope n.
func (w *walker) enter(s *scan.Scanner, step *catalog.Step, n int) error {
	if step.Body {
		w.levels[len(w.levels)-1].body = true
		w.scopes[n].bodies++
	}
	attributes := attributeFinder{many: len(step.Attributes) > fewAttributes}
	for _, attribute := range step.Attributes {
		if err := w.promoteAttribute(s, attribute, attributes.find(&attribute.Test, s), n); err != nil {
			return err
		}
	}
	for _, next := range step.Watches {
		w.watches = append(w.watches, watch{step: next, scope: n})
	}
	if len(step.Fields) == 0 {
		return nil
	}
	if xsd.IsTrue(nilAttribute(s)) {
		for _, field := range step.Fields {
			w.scopes[n].claim(field)
		}
		return nil
	}
	w.captures = append(w.captures, capture{step, n, len(w.captured), s.Empty(), s.Position()})
	if w.given != nil {
		w.noteStartTag(s)
	}
	return nil
}

// nilAttribute returns the start tag's xsi:nil, or nil if it has none.
func nilAttribute(s *scan.Scanner) []byte {
	for i := range s.NumAttrs() {
		if string(s.AttrLocal(i)) == "nil" && string(s.Attr(i).Space) == xsd.InstanceNamespace {
			return scan.TrimSpace(s.Attr(i).Raw)
		}
	}
	return nil
}

func (w *walker) promoteAttribute(s *scan.Scanner, step *catalog.Step, i, n int) error {
	sc := &w.scopes[n]
	for _, field := range step.Fields {
		switch fallback := sc.spec.Fields[field].Default; {
		case i >= 0:
			w.scratch = scan.AppendValue(w.scratch[:0], s.Attr(i).Raw)
		case fallback != nil:
			w.scratch = append(w.scratch[:0], fallback.Value...)
		default:
			continue
		}
		if cause := sc.promote(field, w.scratch); cause != nil {
			if err := w.refuse(s.Position(), sc, cause); err != nil {
				return err
			}
		}
	}
	return nil
}

// endCaptures promotes the text of the element that has just ended.
func (w *walker) endCaptures(ended *level) error {
	for _, c := range w.captures[ended.captures:] {
		for _, field := range c.step.Fields {
			sc, text := &w.scopes[c.scope], w.captured[c.from:]
			f := &sc.spec.Fields[field]
			if len(text) == 0 && w.given != nil && f.Default == nil && !ended.hasChild && !sc.fields[field].found {
				w.noteBlank(f.Property, c.selfClosed)
			}
			if cause := sc.promoteText(field, text, c.selfClosed); cause != nil {
				if err := w.refuse(c.at, sc, cause); err != nil {
					return err
				}
			}
		}
	}
	if w.captures = w.captures[:ended.captures]; len(w.captures) == 0 {
		w.captured = w.captured[:0]
	}
	return nil
}

// refuse acts on a value that does not parse.
func (w *walker) refuse(at scan.Position, sc *scope, cause error) error {
	if sc.envelope != nil {
		return w.fault(at, cause.Error())
	}
	return w.reject(at, cause)
}
