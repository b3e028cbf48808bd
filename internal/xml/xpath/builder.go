package xpath

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
)

// Names numbers the names of the documents that one goroutine builds.
type Names struct {
	list  []nameEntry
	index map[[2]string]uint32
	last  uint32
	size  int
}

type nameEntry struct {
	*Name
	followers [2]uint32 // the names that have lately come next, which saves most lookups
}

var noName = NewName("", "", "")

// number finds or adds a name. It does not keep the strings.
func (t *Names) number(qualified, space string) uint32 {
	if t.list == nil {
		t.list, t.index = []nameEntry{{Name: noName}}, map[[2]string]uint32{{}: 0}
	}
	for _, n := range t.list[t.last].followers {
		if guess := t.list[n].Name; guess.Qualified == qualified && guess.Space == space {
			t.last = n
			return n
		}
	}
	n, known := t.index[[2]string{qualified, space}]
	if !known {
		prefix, local, prefixed := strings.Cut(strings.Clone(qualified), ":")
		if !prefixed {
			prefix, local = "", prefix
		}
		name := NewName(prefix, local, strings.Clone(space))
		n, t.list = uint32(len(t.list)), append(t.list, nameEntry{Name: name})
		t.size += 128 + len(qualified) + len(space)
		t.index[[2]string{name.Qualified, name.Space}] = n
	}
	followers := &t.list[t.last].followers
	t.last, *followers = n, [2]uint32{n, followers[0]}
	return n
}

// Get returns the table's own copy of a name.
func (t *Names) Get(qualified, space string) *Name {
	n := t.number(qualified, space)
	return t.list[n].Name
}

// Size is about how much memory they take.
func (t *Names) Size() int { return t.size }

// Trim forgets the names if there are many. No document that has them may be used again.
func (t *Names) Trim() {
	if t.size > 4<<20 {
		*t = Names{}
	}
}

// A Builder makes a document from its parts, in order.
type Builder struct {
	doc    *Document
	open   int32
	inText bool
}

// Begin starts a document in d, whose buffers it reuses.
func (b *Builder) Begin(d *Document, names *Names) {
	if cap(d.nodes) > 1<<20 || cap(d.text)+cap(d.other) > 16<<20 { // swollen by one huge document
		*d = Document{}
	}
	*d = Document{nodes: append(d.nodes[:0], record{}), text: d.text[:0], other: d.other[:0], names: names}
	*b = Builder{doc: d}
	names.number("", "")
}

// Size is that of the document so far.
func (b *Builder) Size() int { return b.doc.Size() }

// Roomy makes room for n more, in long strides. Pages that are never written take no memory, where each copy would.
func Roomy[T any](list []T, n int) []T {
	if cap(list)-len(list) >= n {
		return list
	}
	stride := 3
	if len(list) > 1<<25 {
		stride = 1
	}
	return append(make([]T, 0, len(list)+max(stride*len(list), n, 8)), list...)
}

func (b *Builder) add(kind Kind, name uint32, end int) {
	d := b.doc
	d.nodes, b.inText = append(Roomy(d.nodes, 1), record{name<<3 | uint32(kind), b.open, int32(end), uint32(len(d.text))}), false
}

// Start opens an element.
func (b *Builder) Start(qualified, space string) {
	b.add(Element, b.doc.names.number(qualified, space), 0)
	b.open = int32(len(b.doc.nodes) - 1)
}

// End closes the open element.
func (b *Builder) End() {
	r := &b.doc.nodes[b.open]
	r.end, b.open, b.inText = int32(len(b.doc.nodes)), r.parent, false
}

// Leaf adds an attribute, a comment, a processing instruction or, named by its prefix, a namespace declaration.
func (b *Builder) Leaf(kind Kind, qualified, space, value string) {
	d := b.doc
	b.add(kind, d.names.number(qualified, space), len(d.other))
	d.other = append(binary.AppendUvarint(Roomy(d.other, len(value)+8), uint64(len(value))), value...)
}

// Text adds characters, to the last node if that is text.
func (b *Builder) Text(text string, raw bool) {
	d := b.doc
	if text == "" {
		if n := len(d.hollow); n == 0 || d.hollow[n-1] < b.open { // if not, it has that mark already, or children
			d.hollow = append(d.hollow, b.open)
		}
		return
	}
	if b.beginText(len(text)); raw {
		d.raw = append(d.raw, span{uint32(len(d.text)), uint32(len(d.text) + len(text))})
	}
	d.text = append(d.text, text...)
}

func (b *Builder) beginText(size int) {
	if !b.inText {
		b.add(Text, 0, 0)
	}
	b.inText, b.doc.text = true, Roomy(b.doc.text, size)
}

// Append adds all of another document with the same names, unless two texts would have to be joined.
func (b *Builder) Append(from *Document) (done bool) {
	d, added := b.doc, from.nodes[1:len(from.nodes)-1]
	if from.names != d.names || len(added) == 0 || b.inText && added[0].kind() == Text {
		return false
	}
	shift, text := int32(len(d.nodes)-1), uint32(len(d.text))
	d.nodes = slices.Grow(d.nodes, len(added)+8)
	for _, r := range added {
		if r.text += text; r.parent != 0 {
			r.parent += shift
		} else {
			r.parent = b.open
		}
		if r.kind() == Element {
			r.end += shift
		} else {
			r.end += int32(len(d.other))
		}
		d.nodes = append(d.nodes, r)
	}
	for _, s := range from.raw {
		d.raw = append(d.raw, span{s.from + text, s.to + text})
	}
	for _, at := range from.hollow {
		if at != 0 {
			d.hollow = append(d.hollow, at+shift)
		}
	}
	last := added[len(added)-1]
	d.text, d.other, b.inText = append(d.text, from.text...), append(d.other, from.other...), last.kind() == Text && last.parent == 0
	return true
}

// Finish returns the document's root.
func (b *Builder) Finish() Node {
	b.doc.nodes[0].end = int32(len(b.doc.nodes))
	b.add(Root, 0, 0)
	return b.doc.Root()
}

// PlainText reports whether a document holds nothing but ordinary text.
func (d *Document) PlainText() bool {
	return len(d.raw) == 0 && (len(d.nodes) <= 2 || len(d.nodes) == 3 && d.nodes[1].kind() == Text)
}

func (d *Document) rawFrom(offset uint32) []span {
	i, _ := slices.BinarySearchFunc(d.raw, offset, func(s span, offset uint32) int { return cmp.Compare(s.from, offset) })
	return d.raw[i:]
}

// sortedBound puts namespace nodes in order, and drops any that only undeclares.
func sortedBound(nodes []Node) []Node {
	slices.SortFunc(nodes, Compare)
	return slices.DeleteFunc(nodes, func(n Node) bool { return n.Value() == "" })
}
