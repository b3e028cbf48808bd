package outline

import (
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// rows remembers the markup of the children that repeat in one node, so that more like them need not be tokenised.
type rows struct {
	scan.Shapes[*label]
	parent *Node
}

// A label is what a start tag or an attribute counts towards. An attribute with a namespace has neither.
type label struct {
	child *Child
	attr  *Attr
	depth int
}

// Bounds on what is worth remembering.
const (
	fewestRows = 200
	mostRows   = 16
)

// passRows follows the end tag of a child that started at offset, and takes in the siblings of known shape that come next.
func (o *Outline) passRows(s *scan.Scanner, offset int64) {
	base := len(o.open)
	parent := o.open[base-1].node
	if parent.rows == nil && o.remembered < mostRows {
		o.remembered++
		parent.rows = &rows{scan.Shapes[*label]{Trace: true}, parent}
	}
	r := parent.rows
	if r == nil {
		return
	}
	if r.Learn(s, offset, r); !r.Fits(s) {
		return
	}
	for r.Match(s) && !r.HasCData {
		for i := range r.Trail {
			c := &r.Trail[i]
			if c.Kind == scan.AttributeValue {
				c.Label.attr.observe(c.Raw(s))
				continue
			}
			for len(o.open) > base+c.Label.depth {
				o.end()
			}
			if o.enter(c.Label.child); c.Kind == scan.EmptyElement {
				o.end()
			}
			if n := o.open[len(o.open)-1].node; len(c.Raw(s)) > 0 && !n.settled() {
				text, _ := scan.PlainText(&o.key, c.Raw(s))
				o.characters(text)
			}
		}
		for len(o.open) > base {
			o.end()
		}
		r.Pass(s)
	}
}

func (r *rows) Element(s *scan.Scanner, parent *label) (l *label, capture, ok bool) {
	l, within := new(label), r.parent
	if parent != nil {
		l.depth, within = parent.depth+1, parent.child.Node
	}
	for i := range s.NumAttrs() {
		if a := s.Attr(i); string(a.Space) == xsd.InstanceNamespace && string(a.Local) == "nil" {
			return nil, false, false
		}
	}
	l.child = within.children[string(s.Space())+" "+string(s.Local())]
	return l, false, true
}

func (*rows) Attribute(s *scan.Scanner, element *label, i int) (l *label, capture bool) {
	if l = new(label); len(s.Attr(i).Space) == 0 {
		l.attr = element.child.attrs[string(s.AttrLocal(i))]
	}
	return l, false
}
