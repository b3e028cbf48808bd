// Package outline summarises XML documents: which elements stand in which, how
// often, in what order, and what their values look like.
package outline

import (
	"fmt"
	"slices"

	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// MaxNames bounds the distinct elements and attributes in an outline.
const MaxNames = 20_000

// ErrTooVaried means that the documents have more than MaxNames.
var ErrTooVaried = fmt.Errorf("the input has more than %d different elements and attributes; use a smaller sample", MaxNames)

// An Outline grows with each document read. The zero value is ready.
type Outline struct {
	// ShareForeign gives an element one Node wherever it stands if its namespace
	// is not its surroundings', as a schema would. Nodes may then form cycles.
	ShareForeign bool
	// Top has the root elements as its children.
	Top Node

	shared map[tree.Name]*Node
	names  int
	open   []frame
	undo   []tally
	serial int64
	key    []byte
	text   []byte
}

// A Node sums up the elements at one path.
type Node struct {
	Name tree.Name
	// Owner is the namespace of the schema that would declare it.
	Owner    string
	Count    int64
	Children []*Child // in document order, unless Unordered
	Attrs    []*Attr
	Values

	Unordered, HasText, Nil, Retyped, ForeignAttrs bool

	children map[string]*Child   // by namespace and local name
	named    map[string][]*Child // by local name
	attrs    map[string]*Attr
}

// Named returns the children that have a local name.
func (n *Node) Named(local string) []*Child { return n.named[local] }

// A Child says how a node occurs within its parent.
type Child struct {
	*Node
	// Parents counts the parents that have one, and Repeats says whether any has more.
	Parents int64
	Repeats bool

	index  int
	parent int64 // serial of the last parent that had one
}

// An Attr sums up an attribute that has no namespace.
type Attr struct {
	Name  string
	Count int64
	Values
}

type frame struct {
	node   *Node
	last   *Child
	serial int64
	undo   int
	isNil  bool
}

// tally lets a node that contains itself restore its outer instance's counts.
type tally struct {
	child  *Child
	parent int64
}

// Read adds the document in s. After an error the outline holds what came before it.
func (o *Outline) Read(s *scan.Scanner) error {
	o.Top.Count++
	o.open, o.undo = o.open[:0], o.undo[:0]
	o.push(&o.Top)
	for {
		switch s.Read() {
		case scan.StartTag:
			if o.start(s); o.names > MaxNames {
				return ErrTooVaried
			}
		case scan.EndTag:
			o.end()
		case scan.Text, scan.CData:
			o.characters(s)
		case scan.EOF:
			return nil
		case scan.Failed:
			return s.Err()
		default:
		}
	}
}

func (o *Outline) push(n *Node) {
	o.serial++
	o.open, o.text = append(o.open, frame{node: n, serial: o.serial, undo: len(o.undo)}), o.text[:0]
}

func (o *Outline) start(s *scan.Scanner) {
	f := &o.open[len(o.open)-1]
	c := o.child(f, s)
	if c.parent == f.serial {
		c.Repeats = true
	} else {
		o.undo = append(o.undo, tally{c, c.parent})
		c.parent = f.serial
		c.Parents++
	}
	if f.last != nil && c.index < f.last.index {
		f.node.Unordered = true
	}
	f.last = c
	c.Count++
	o.push(c.Node)
	for i := range s.NumAttrs() {
		o.attribute(c.Node, s.Attr(i))
	}
}

func (o *Outline) child(f *frame, s *scan.Scanner) *Child {
	parent, at := f.node, 0
	if f.last != nil {
		at = f.last.index + 1
	}
	space, local := s.Space(), s.Local()
	for _, c := range parent.Children[max(0, at-1):min(at+1, len(parent.Children))] {
		if c.Name.Local == string(local) && c.Name.Space == string(space) {
			return c
		}
	}
	o.key = append(append(append(o.key[:0], space...), ' '), local...)
	if c := parent.children[string(o.key)]; c != nil {
		return c
	}

	c := &Child{Node: o.node(tree.Name{Space: string(space), Local: string(local)}, parent)}
	if parent.children == nil {
		parent.children, parent.named = map[string]*Child{}, map[string][]*Child{}
	}
	parent.named[c.Name.Local] = append(parent.named[c.Name.Local], c)
	parent.children[string(o.key)], parent.Children = c, slices.Insert(parent.Children, at, c)
	for i := at; i < len(parent.Children); i++ {
		parent.Children[i].index = i
	}
	return c
}

func (o *Outline) node(name tree.Name, parent *Node) *Node {
	o.names++
	if parent != &o.Top && (name.Space == "" || name.Space == parent.Owner) {
		return &Node{Name: name, Owner: parent.Owner}
	}
	n := o.shared[name]
	if n == nil {
		n = &Node{Name: name, Owner: name.Space}
	}
	if o.ShareForeign {
		if o.shared == nil {
			o.shared = map[tree.Name]*Node{}
		}
		o.shared[name] = n
	}
	return n
}

func (o *Outline) attribute(n *Node, a scan.Attr) {
	switch string(a.Space) {
	case "":
	case scan.XMLNSNamespace:
		return
	case xsd.InstanceNamespace:
		isNil := string(a.Local) == "nil"
		n.Nil, n.Retyped = n.Nil || isNil, n.Retyped || string(a.Local) == "type"
		if isNil && xsd.IsTrue(a.Raw) {
			o.open[len(o.open)-1].isNil = true
		}
		return
	default:
		n.ForeignAttrs = true
		return
	}
	attr := n.attrs[string(a.Local)]
	if attr == nil {
		if n.attrs == nil {
			n.attrs = map[string]*Attr{}
		}
		attr = &Attr{Name: string(a.Local)}
		n.attrs[attr.Name], n.Attrs = attr, append(n.Attrs, attr)
		o.names++
	}
	attr.Count++
	attr.Observe(a.Raw)
}

func (o *Outline) characters(s *scan.Scanner) {
	from := len(o.text)
	o.text = s.AppendText(o.text)
	if len(scan.TrimSpace(o.text[from:])) > 0 {
		o.open[len(o.open)-1].node.HasText = true
	}
	o.text = o.text[:min(len(o.text), longestTyped+1)]
}

func (o *Outline) end() {
	f := o.open[len(o.open)-1]
	if f.last == nil && !f.isNil {
		f.node.Observe(o.text)
	}
	for _, t := range o.undo[f.undo:] {
		t.child.parent = t.parent
	}
	o.open, o.undo = o.open[:len(o.open)-1], o.undo[:f.undo]
}

// Root returns the first root element, or nil.
func (o *Outline) Root() *Child {
	if len(o.Top.Children) == 0 {
		return nil
	}
	return o.Top.Children[0]
}
