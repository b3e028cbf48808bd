package xslt

import (
	"slices"
	"strconv"

	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/xpath"
)

type binding struct{ prefix, space string }

type attribute struct {
	name  *xpath.Name
	value string
}

// A sink is given a result whose namespaces are in order.
type sink interface {
	start(name *xpath.Name, attributes []attribute, declared []binding)
	end(name *xpath.Name)
	text(text string, raw bool)
	// leaf is start, text and end, for an element with no attributes or declarations.
	leaf(name *xpath.Name, text string)
	remark(kind xpath.Kind, target, text string)
}

// A writer gathers each start tag until it is complete, and declares the namespaces that it needs.
type writer struct {
	sink sink
	// onlyText names the instruction whose content this is, if that can be nothing else.
	onlyText string

	open       []openElement
	bindings   []binding
	places     map[string][]int // of each prefix's bindings, once there are many
	placed     int              // how many of the bindings it has
	pending    bool             // the innermost element's start tag has not gone to the sink
	attributes []attribute
	byName     map[xpath.NameID]int // of the attributes, once there are many
	waiting    int                  // the bytes of their values
	limit      int
	generated  int
	scratch    []xpath.Node
}

type openElement struct {
	name     *xpath.Name
	bindings int         // how many there were before it
	copied   xpath.Node  // the element that it has all the namespaces of, if any
	literal  *namespaces // those of the stylesheet that it has all of, if any
}

func (w *writer) reset(limit int) {
	w.limit, w.waiting = limit, 0
	w.open, w.pending, w.generated, w.places, w.placed = w.open[:0], false, 0, nil, 0
	w.bindings = append(w.bindings[:0], binding{"xml", scan.XMLNamespace}, binding{})
}

// lookup returns the place of a prefix's binding, or -1.
func (w *writer) lookup(prefix string) int {
	if len(w.bindings)-w.placed > 32 {
		w.place()
	}
	for i := len(w.bindings) - 1; i >= w.placed; i-- {
		if w.bindings[i].prefix == prefix {
			return i
		}
	}
	if places := w.places[prefix]; len(places) > 0 {
		return places[len(places)-1]
	}
	return -1
}

// place brings places up to date.
func (w *writer) place() {
	if w.places == nil {
		w.places = map[string][]int{}
	}
	for ; w.placed < len(w.bindings); w.placed++ {
		prefix := w.bindings[w.placed].prefix
		w.places[prefix] = append(w.places[prefix], w.placed)
	}
}

func (w *writer) bound(b binding) bool {
	i := w.lookup(b.prefix)
	return i >= 0 && w.bindings[i].space == b.space
}

// flush ends the start tag, since content follows.
func (w *writer) flush() {
	if w.pending {
		top := &w.open[len(w.open)-1]
		w.pending, w.waiting = false, 0
		w.sink.start(top.name, w.attributes, w.bindings[top.bindings:])
	}
}

func (w *writer) needsTree(what string) {
	if w.onlyText != "" {
		xpath.Fail("%s can hold only text, not %s; use xsl:value-of", w.onlyText, what)
	}
}

func (w *writer) start(name *xpath.Name) {
	if w.needsTree("an element"); len(w.open) == MaxDepth {
		xpath.Fail("what it writes is nested more than %d deep; look for a recursion that never ends", MaxDepth)
	}
	w.flush()
	w.open, w.pending, w.attributes, w.byName = append(w.open, openElement{name: name, bindings: len(w.bindings)}), true, w.attributes[:0], nil
	if b := (binding{name.Prefix, name.Space}); !w.bound(b) {
		w.bindings = append(w.bindings, b)
	}
}

func (w *writer) end() {
	w.flush()
	top := &w.open[len(w.open)-1]
	w.sink.end(top.name)
	for ; w.placed > top.bindings; w.placed-- {
		prefix := w.bindings[w.placed-1].prefix
		w.places[prefix] = w.places[prefix][:len(w.places[prefix])-1]
	}
	w.open, w.bindings = w.open[:len(w.open)-1], w.bindings[:top.bindings]
}

// inScope reports whether the open element is known to have all of a literal element's namespaces.
func (w *writer) inScope(spaces *namespaces) bool {
	return len(spaces.copied) == 0 || len(w.open) > 0 && w.open[len(w.open)-1].literal == spaces
}

func (w *writer) startLiteral(name *xpath.Name, spaces *namespaces) {
	inherits := w.inScope(spaces)
	w.start(name)
	for i := 0; !inherits && i < len(spaces.copied); i++ {
		w.namespace(spaces.copied[i])
	}
	w.open[len(w.open)-1].literal = spaces
}

// declare adds a binding to the start tag.
func (w *writer) declare(b binding) {
	if w.lookup(b.prefix) >= 0 { // it hides another
		w.open[len(w.open)-1].literal = nil
	}
	w.bindings = append(w.bindings, b)
}

// leaf writes a literal element that holds only text, as most that maps write do.
func (w *writer) leaf(name *xpath.Name, spaces *namespaces, text string) {
	if w.onlyText == "" && w.inScope(spaces) && w.bound(binding{name.Prefix, name.Space}) {
		w.flush()
		w.sink.leaf(name, text)
		return
	}
	w.startLiteral(name, spaces)
	w.text(text, false)
	w.end()
}

func (w *writer) needsStartTag(what string) {
	if w.needsTree(what); len(w.open) == 0 {
		xpath.Fail("%s needs an element to belong to", what)
	}
	xpath.Fail("%s comes after the content of <%s> has begun; write it first", what, w.open[len(w.open)-1].name.Qualified)
}

// taken reports whether the open start tag already relies on what a prefix means.
func (w *writer) taken(prefix string) bool {
	top := &w.open[len(w.open)-1]
	at := w.lookup(prefix)
	return at >= top.bindings || prefix == top.name.Prefix ||
		at >= 0 && prefix != "" && slices.ContainsFunc(w.attributes, func(a attribute) bool { return a.name.Prefix == prefix })
}

func (w *writer) namespace(b binding) {
	switch {
	case !w.pending:
		w.needsStartTag("a namespace")
	case w.bound(b):
	case w.taken(b.prefix):
		xpath.Fail("the prefix %q cannot mean %s on <%s>, where it means something else", b.prefix, b.space, w.open[len(w.open)-1].name.Qualified)
	default:
		w.declare(b)
	}
}

func (w *writer) attribute(name *xpath.Name, value string) {
	if !w.pending {
		w.needsStartTag("the attribute " + name.Qualified)
	}
	if name.Space != "" && (name.Prefix == "" || !w.bound(binding{name.Prefix, name.Space})) {
		name = w.bindAttribute(name)
	}
	i, repeated := w.byName[name.ID]
	if w.byName == nil {
		i = slices.IndexFunc(w.attributes, func(a attribute) bool { return a.name.ID == name.ID })
		repeated = i >= 0
	}
	if repeated {
		w.waiting -= len(w.attributes[i].value)
		w.attributes, w.byName = slices.Delete(w.attributes, i, i+1), nil
	}
	w.waiting += len(value)
	checkSize(w.waiting, w.limit)
	if w.attributes = append(w.attributes, attribute{name, value}); len(w.attributes) > 32 {
		if w.byName == nil {
			w.byName = map[xpath.NameID]int{}
		}
		for i := len(w.byName); i < len(w.attributes); i++ {
			w.byName[w.attributes[i].name.ID] = i
		}
	}
}

// bindAttribute declares an attribute's prefix or, if it has none that will do, finds it another.
func (w *writer) bindAttribute(name *xpath.Name) *xpath.Name {
	if name.Prefix == "" || w.taken(name.Prefix) {
		for _, b := range slices.Backward(w.bindings) {
			if b.space == name.Space && b.prefix != "" && w.bound(b) {
				return xpath.NewName(b.prefix, name.Local, name.Space)
			}
		}
		prefix := ""
		for ; prefix == "" || w.lookup(prefix) >= 0; w.generated++ {
			prefix = "xp_" + strconv.Itoa(w.generated)
		}
		name = xpath.NewName(prefix, name.Local, name.Space)
	}
	w.declare(binding{name.Prefix, name.Space})
	return name
}

func (w *writer) text(text string, raw bool) {
	w.flush()
	w.sink.text(text, raw)
}

func (w *writer) remark(kind xpath.Kind, target, text string) {
	w.needsTree("a comment or processing instruction")
	w.flush()
	w.sink.remark(kind, target, text)
}

// startCopy starts an element with the name and namespaces of another.
func (w *writer) startCopy(n xpath.Node) {
	parent, _ := n.Parent()
	inherits := len(w.open) > 0 && w.open[len(w.open)-1].copied == parent
	w.start(n.Name())
	if w.open[len(w.open)-1].copied, w.scratch = n, w.scratch[:0]; inherits {
		for ns := range n.Declarations { // slices.AppendSeq would allocate
			w.scratch = append(w.scratch, ns)
		}
	} else {
		w.scratch = n.AppendNamespaces(w.scratch)
	}
	for _, ns := range w.scratch {
		if ns.Value() != "" {
			w.namespace(binding{ns.Name().Local, ns.Value()})
		}
	}
}

// copyNode copies a node, and if asWritten also what only a fragment has: text that is unescaped or empty.
func (w *writer) copyNode(n xpath.Node, asWritten bool) {
	switch kind := n.Kind(); kind {
	case xpath.Root, xpath.Element:
		if kind == xpath.Element {
			w.startCopy(n)
		}
		for a := range n.Attributes {
			w.attribute(a.Name(), a.Value())
		}
		for child := range n.Children {
			w.copyNode(child, asWritten)
		}
		if asWritten && n.Hollow() {
			w.text("", false)
		}
		if kind == xpath.Element {
			w.end()
		}
	case xpath.Text:
		for text, raw := range n.Pieces {
			w.text(text, raw && asWritten)
		}
	case xpath.Attribute:
		w.attribute(n.Name(), n.Value())
	case xpath.Namespace:
		w.namespace(binding{n.Name().Local, n.Value()})
	default:
		w.remark(kind, n.Name().Local, n.Value())
	}
}

func (w *writer) copyValue(v xpath.Value) {
	switch {
	case v.Tree != nil && !v.Tree.PlainText():
		// A recursion that gathers nodes copies them all in each round. They can go as they are, unless they must undeclare a default namespace.
		w.flush()
		if t, ok := w.sink.(*treeSink); ok && w.onlyText == "" && w.bound(binding{}) && t.Append(v.Tree) {
			t.expect(0)
		} else {
			w.copyNode(v.Tree.Root(), true)
		}
	case v.Type == xpath.NodeSet:
		for _, n := range v.Nodes {
			w.copyNode(n, false)
		}
	case v.Type != xpath.Fragment || v.Text != "" || v.Number != 0:
		w.text(v.String(), false)
	}
}

// A treeSink builds a fragment.
type treeSink struct {
	xpath.Builder
	doc    *xpath.Document // nil once it has been given away
	limit  int
	around int // the size of the unfinished fragments that it is being built within
}

// unfinished is the size of what a writer has, that is not yet output or a value.
func (w *writer) unfinished() int {
	if t, ok := w.sink.(*treeSink); ok {
		return w.waiting + t.around + t.Size()
	}
	return w.waiting
}

func (t *treeSink) expect(size int) { checkSize(t.around+t.Size()+size, t.limit) }

func (t *treeSink) begin(names *xpath.Names, around, limit int) {
	if t.around, t.limit = around, limit; t.doc == nil {
		t.doc = new(xpath.Document)
	}
	t.Begin(t.doc, names)
}

func checkSize(size, limit int) {
	if size > limit {
		xpath.Fail("what it writes has passed the limit of %d MiB; look for a loop or a recursion that repeats too often", limit>>20)
	}
}

func (t *treeSink) start(name *xpath.Name, attributes []attribute, declared []binding) {
	t.expect(0)
	t.Start(name.Qualified, name.Space)
	for _, b := range declared {
		t.Leaf(xpath.Namespace, b.prefix, "", b.space)
	}
	for _, a := range attributes {
		t.Leaf(xpath.Attribute, a.name.Qualified, a.name.Space, a.value)
	}
}

func (t *treeSink) leaf(name *xpath.Name, text string) { spellOut(t, name, text) }

func spellOut(s sink, name *xpath.Name, text string) {
	s.start(name, nil, nil)
	s.text(text, false)
	s.end(name)
}

func (t *treeSink) end(*xpath.Name) { t.End() }

func (t *treeSink) text(text string, raw bool) {
	t.expect(len(text))
	t.Text(text, raw)
}

func (t *treeSink) remark(kind xpath.Kind, target, text string) {
	t.expect(len(text))
	t.Leaf(kind, target, "", text)
}
