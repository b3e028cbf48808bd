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

	shared     map[tree.Name]*Node
	names      int
	remembered int // how many nodes have rows
	open       []frame
	undo       []tally
	serial     int64
	key        []byte
	text       []byte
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
	rows     *rows
}

// Named returns the children that have a local name.
func (n *Node) Named(local string) []*Child { return n.named[local] }

// HasAttr reports whether it has an attribute of that name, with no namespace.
func (n *Node) HasAttr(local string) bool { return n.attrs[local] != nil }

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
	offset int64
	undo   int
	row    int // how many of its children have repeated a name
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
			offset := o.open[len(o.open)-1].offset
			if o.end(); len(o.open) > 1 && o.open[len(o.open)-1].row > fewestRows {
				o.passRows(s, offset)
			}
		case scan.Text, scan.CData:
			if !o.open[len(o.open)-1].node.settled() {
				o.key = s.AppendText(o.key[:0])
				o.characters(o.key)
			}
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
	o.open, o.text = append(o.open, frame{}), o.text[:0]
	f := &o.open[len(o.open)-1]
	f.node, f.serial, f.undo = n, o.serial, len(o.undo)
}

func (o *Outline) start(s *scan.Scanner) {
	c := o.child(&o.open[len(o.open)-1], s)
	o.enter(c)
	o.open[len(o.open)-1].offset = s.Offset()
	for i := range s.NumAttrs() {
		o.attribute(c.Node, s.Attr(i))
	}
}

func (o *Outline) enter(c *Child) {
	f := &o.open[len(o.open)-1]
	if c.parent == f.serial {
		c.Repeats = true
		f.row++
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
	attr.observe(a.Raw)
}

// observe takes account of one occurrence, unless a is nil.
func (a *Attr) observe(value []byte) {
	if a != nil {
		a.Count++
		a.Observe(value)
	}
}

// settled reports whether no more text could tell anything about the node.
func (n *Node) settled() bool { return n.HasText && n.Filled && n.ruledOut == allRuledOut }

func (o *Outline) characters(text []byte) {
	if n := o.open[len(o.open)-1].node; !n.HasText {
		n.HasText = len(scan.TrimSpace(text)) > 0
	}
	o.text = append(o.text, text[:min(len(text), longestTyped+1-len(o.text))]...)
}

func (o *Outline) end() {
	f := &o.open[len(o.open)-1]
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
