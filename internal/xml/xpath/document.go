// Package xpath is XPath 1.0 as .NET reads it, compiled to closures over a compact tree.
package xpath

import (
	"cmp"
	"encoding/binary"
	"slices"
	"unique"
	"unsafe"

	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
)

// A Kind is a type of node.
type Kind uint8

// The kinds. Those from Attribute on are nobody's children.
const (
	Root Kind = iota
	Element
	Text
	Comment
	ProcInst
	Attribute
	Namespace
)

// A NameID is the same for all names with one namespace and local name.
type NameID = unique.Handle[tree.Name]

// A Name is a node's, with the prefix that it was written with. A namespace node's Local is the prefix that it binds.
type Name struct {
	tree.Name
	Prefix, Qualified string
	ID                NameID
}

// NewName returns a name, which keeps the strings that it is given.
func NewName(prefix, local, space string) *Name {
	n := &Name{Name: tree.Name{Space: space, Local: local}, Prefix: prefix, Qualified: local}
	if n.ID = unique.Make(n.Name); prefix != "" {
		n.Qualified = prefix + ":" + local
	}
	return n
}

// A Document is nodes in document order, each element followed by its namespace
// declarations and attributes. The content of its text nodes lies end to end, so
// the string value of any element is a slice of it.
type Document struct {
	// Serial orders documents, and Path is where it was read from. Both are for its maker to set.
	Serial int
	Path   string
	// Host is for what its user has worked out about it, which then goes when the document does.
	Host any

	nodes []record // and one more, where the text ends
	text  []byte
	other []byte // the values of other nodes, each after its length
	names *Names

	lines    []int32 // if asked for
	ids      map[string]int32
	entities map[string]string
	raw      []span  // of text that is to be written unescaped
	hollow   []int32 // the elements that were given text that was empty

	shortcuts
}

type record struct {
	tag    uint32 // its name's number, above three bits of its kind
	parent int32
	end    int32 // just after an element's last descendant; or where its value is in other
	text   uint32
}

type span struct{ from, to uint32 }

func (r *record) kind() Kind { return Kind(r.tag & 7) }

// next returns what follows node i and its descendants.
func (r *record) next(i int32) int32 {
	if r.kind() <= Element {
		return r.end
	}
	return i + 1
}

// Root returns the root node.
func (d *Document) Root() Node { return Node{Doc: d} }

// Built reports whether a Builder has begun it.
func (d *Document) Built() bool { return d.nodes != nil }

// Size is about how much memory the document takes.
func (d *Document) Size() int {
	return len(d.nodes)*int(unsafe.Sizeof(record{})) + len(d.text) + len(d.other)
}

// Entity returns the system identifier of an unparsed entity, or "".
func (d *Document) Entity(name string) string { return d.entities[name] }

// A Node is a place in a document. The zero value is no node.
type Node struct {
	Doc *Document
	at  int32
	ns  int32 // for a namespace node of the element at, its declaration
}

// xmlDeclaration is the ns of the binding that no document declares. No declaration can stand that early.
const xmlDeclaration = 1

var xmlName = NewName("", "xml", "")

func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Kind returns the node's.
func (n Node) Kind() Kind {
	if n.ns != 0 {
		return Namespace
	}
	return n.Doc.nodes[n.at].kind()
}

// Name returns the node's, which is empty for those that have none.
func (n Node) Name() *Name {
	if n.ns == xmlDeclaration {
		return xmlName
	}
	return n.Doc.names.list[n.Doc.nodes[cmp.Or(n.ns, n.at)].tag>>3].Name
}

// Value returns the string value, which is valid until the document is built afresh.
func (n Node) Value() string {
	if n.ns == xmlDeclaration {
		return scan.XMLNamespace
	}
	d, at := n.Doc, cmp.Or(n.ns, n.at)
	r := &d.nodes[at]
	if r.kind() <= Text {
		return view(d.text[r.text:d.nodes[r.next(at)].text])
	}
	length, size := binary.Uvarint(d.other[r.end:])
	return view(d.other[int(r.end)+size:][:length])
}

// Pieces yields a text node's value in pieces, each with whether it is to be written unescaped.
func (n Node) Pieces(yield func(text string, raw bool) bool) {
	d := n.Doc
	from, to := d.nodes[n.at].text, d.nodes[n.at+1].text
	for _, raw := range d.rawFrom(from) {
		if raw.from >= to {
			break
		}
		if raw.from > from && !yield(view(d.text[from:raw.from]), false) || !yield(view(d.text[raw.from:raw.to]), true) {
			return
		}
		from = raw.to
	}
	if from < to {
		yield(view(d.text[from:to]), false)
	}
}

// Hollow reports whether an element was given empty text when it was built, so that it is written with an end tag.
func (n Node) Hollow() bool {
	_, found := slices.BinarySearch(n.Doc.hollow, n.at)
	return found
}

// Line returns where the node starts, if lines were kept.
func (n Node) Line() int { return int(n.Doc.lines[n.at]) }

// Parent returns false for the root.
func (n Node) Parent() (Node, bool) {
	if n.ns != 0 {
		return Node{Doc: n.Doc, at: n.at}, true
	}
	return Node{Doc: n.Doc, at: n.Doc.nodes[n.at].parent}, n.at > 0
}

// Children yields them in order.
func (n Node) Children(yield func(Node) bool) {
	if n.Kind() > Element {
		return
	}
	nodes := n.Doc.nodes
	for i, end := n.at+1, nodes[n.at].end; i < end; i = nodes[i].next(i) {
		if nodes[i].kind() < Attribute && !yield(Node{Doc: n.Doc, at: i}) {
			return
		}
	}
}

// Attributes yields an element's.
func (n Node) Attributes(yield func(Node) bool) {
	for i := n.at + 1; n.Kind() == Element && n.Doc.nodes[i].kind() >= Attribute; i++ {
		if n.Doc.nodes[i].kind() == Attribute && !yield(Node{Doc: n.Doc, at: i}) {
			return
		}
	}
}

// Attr returns the value of an element's attribute.
func (n Node) Attr(name tree.Name) (value string, ok bool) {
	for a := range n.Attributes {
		if a.Name().Name == name {
			return a.Value(), true
		}
	}
	return "", false
}

// Declarations yields the namespaces that an element itself declares. One with no value undeclares the default.
func (n Node) Declarations(yield func(Node) bool) {
	for i := n.at + 1; n.Kind() == Element && n.Doc.nodes[i].kind() >= Attribute; i++ {
		if n.Doc.nodes[i].kind() == Namespace && !yield(Node{n.Doc, n.at, i}) {
			return
		}
	}
}

// AppendNamespaces appends the namespace nodes of an element, outermost first, but not the one for xml.
func (n Node) AppendNamespaces(dst []Node) []Node {
	from := len(dst)
	var seen map[uint32]bool
	for e, more := n, n.Kind() == Element; more; e, more = e.Parent() {
		for d := range e.Declarations {
			if seen == nil && len(dst)-from >= 16 {
				seen = map[uint32]bool{}
				for _, inner := range dst[from:] {
					seen[n.Doc.nodes[inner.ns].tag] = true
				}
			}
			tag := n.Doc.nodes[d.ns].tag
			hidden := seen[tag]
			for i := from; seen == nil && i < len(dst); i++ {
				hidden = hidden || n.Doc.nodes[dst[i].ns].tag == tag
			}
			if d.at = n.at; !hidden {
				if dst = append(dst, d); seen != nil {
					seen[tag] = true
				}
			}
		}
	}
	return dst[:from+len(sortedBound(dst[from:]))]
}

// Lookup returns the namespace of a prefix at an element.
func (n Node) Lookup(prefix string) (space string, ok bool) {
	for e, more := n, true; more; e, more = e.Parent() {
		for d := range e.Declarations {
			if d.Name().Local == prefix {
				return d.Value(), true
			}
		}
	}
	if prefix == "xml" {
		return scan.XMLNamespace, true
	}
	return "", prefix == ""
}

// PreviousSibling returns false if there is none.
func (n Node) PreviousSibling() (Node, bool) {
	if n.Kind() >= Attribute || n.at == 0 {
		return n, false
	}
	nodes := n.Doc.nodes
	parent, i := nodes[n.at].parent, n.at-1
	for i != parent && nodes[i].parent != parent {
		i = nodes[i].parent
	}
	return Node{Doc: n.Doc, at: i}, i != parent && nodes[i].kind() < Attribute
}

// Previous returns the ancestor or preceding node that comes just before this one.
func (n Node) Previous() (Node, bool) {
	if n.Kind() >= Attribute {
		return n.Parent()
	}
	i := n.at - 1
	for i > 0 && n.Doc.nodes[i].kind() >= Attribute {
		i--
	}
	return Node{Doc: n.Doc, at: i}, i >= 0
}

// All yields the document's nodes in order, but for namespace nodes.
func (d *Document) All(yield func(Node) bool) {
	for i := range d.nodes[0].end {
		if d.nodes[i].kind() != Namespace && !yield(Node{Doc: d, at: i}) {
			return
		}
	}
}

// Compare orders nodes as they stand in their documents.
func Compare(a, b Node) int {
	switch {
	case a.Doc != b.Doc:
		return cmp.Compare(a.Doc.Serial, b.Doc.Serial)
	case a.at != b.at:
		return int(a.at - b.at)
	}
	return int(a.ns - b.ns)
}
