package flatfile

import (
	"fmt"
	"slices"

	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// An item is a field or a record to be written. Items lie in document order.
type item struct {
	*node
	from, to int // a field's value, in text
	next     int // the first item that is not inside it
	// filled is set if it has anything to write but delimiters and padding.
	filled bool
}

type items struct {
	list    []item
	text    []byte
	scanner scan.Scanner
	// Blank names the fields that a header or trailer must have, and had no value for.
	Blank []string
}

// read makes items of a document.
func (t *items) read(root *node, xml []byte) error {
	t.list, t.text = t.list[:0], t.text[:0]
	s := &t.scanner
	s.ResetBytes(xml, scan.Options{MaxSize: scan.LargestMaxSize})
	for k := s.Read(); k != scan.StartTag; k = s.Read() {
		if k == scan.Failed {
			return s.Err()
		}
	}
	if !root.isNamed(s.Space(), s.Local()) {
		return fmt.Errorf("expected %s but found %s", message.Type(root.name), message.Type(nameOf(s.Space(), s.Local())))
	}
	return t.element(root)
}

func (n *node) isNamed(space, local []byte) bool {
	return n.name.Local == string(local) && n.name.Space == string(space)
}

func nameOf(space, local []byte) tree.Name {
	return tree.Name{Space: string(space), Local: string(local)}
}

func (t *items) element(n *node) error {
	s, self := &t.scanner, len(t.list)
	t.list = append(t.list, item{node: n, from: len(t.text)})
	for i := range s.NumAttrs() {
		a := s.Attr(i)
		if string(a.Space) == scan.XMLNSNamespace || string(a.Space) == xsd.InstanceNamespace {
			continue
		}
		at := slices.IndexFunc(n.members, func(m *node) bool { return m.attribute && m.isNamed(a.Space, a.Local) })
		if at < 0 {
			return n.noPlaceFor("attribute", nameOf(a.Space, a.Local))
		}
		from := len(t.text)
		t.text = scan.AppendValue(t.text, a.Raw)
		t.addField(n.members[at], from)
	}
	for next := 0; ; {
		switch s.Read() {
		case scan.StartTag:
			var child *node
			if child, next = n.member(s.Space(), s.Local(), next); child == nil {
				return n.noPlaceFor("element", nameOf(s.Space(), s.Local()))
			} else if err := t.element(child); err != nil {
				return err
			}
		case scan.Text, scan.CData:
			from := len(t.text)
			if t.text = s.AppendText(t.text); n.kind == record && len(scan.TrimSpace(t.text[from:])) > 0 {
				return fmt.Errorf("%s is a record, which has no place for the text %q; put that in a field", n.path(), scan.Clip(scan.TrimSpace(t.text[from:])))
			}
		case scan.EndTag:
			t.finish(self)
			return nil
		case scan.Failed:
			return s.Err()
		default:
		}
	}
}

// member finds a child element, looking first where the last search said to.
func (n *node) member(space, local []byte, first int) (_ *node, next int) {
	for i := range n.members {
		if i += first; i >= len(n.members) {
			i -= len(n.members)
		}
		if m := n.members[i]; !m.attribute && m.isNamed(space, local) {
			if m.max == 1 {
				i++
			}
			return m, i % len(n.members)
		}
	}
	return nil, 0
}

func (n *node) noPlaceFor(what string, name tree.Name) error {
	for _, m := range n.members {
		if m.name.Local == name.Local && m.name.Space != name.Space {
			return fmt.Errorf("expected %s in the namespace %q but found it in %q; correct the record (see %s)", m.path(), m.name.Space, name.Space, m.source.Where())
		}
	}
	return fmt.Errorf("%s has no place for the %s %s, which would be lost; remove it, or add it to the schema (see %s)",
		n.path(), what, scan.Clip(name.Local), n.source.Where())
}

func (t *items) addField(n *node, from int) {
	t.list = append(t.list, item{n, from, len(t.text), len(t.list) + 1, len(t.text) > from})
}

// finish completes an item, once all that is inside it has been added.
func (t *items) finish(self int) {
	it := &t.list[self]
	if it.to, it.next = len(t.text), len(t.list); it.kind == field {
		it.filled = it.to > it.from
		return
	}
	// As in BizTalk, a tagged record with none of the children that it needs is left out.
	it.filled = it.tag != nil && (it.next > self+1 || !slices.ContainsFunc(it.children, func(c *node) bool { return c.min > 0 }))
	for i := self + 1; i < it.next && !it.filled; i = t.list[i].next {
		it.filled = t.list[i].filled
	}
}
