package flatfile

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

// A Writer turns XML records into flat text, as UTF-8, for one goroutine.
type Writer struct {
	// Charset is what the text will be encoded in, and so what bytes are counted in.
	Charset scan.Charset
	// Warning, unless empty, points out the first record whose columns have moved.
	Warning string
	// Records counts the messages that it has written or, of a list, the rows.
	Records int64

	schema *Schema
	*grammar
	ruler
	items
	out, scratch []byte
	queue        []int // the children of the open records
	err          error
}

func (w *Writer) use(s *Schema, v variant) (err error) {
	if s != w.schema || v != w.variant {
		var g *grammar
		if g, err = s.grammar(v); err == nil {
			w.schema, w.grammar, w.ruler = s, g, newRuler(g, w.Charset)
		}
	}
	return err
}

// Append writes one message. It refuses one that would lose anything, or would not read back.
func (w *Writer) Append(dst []byte, s *Schema, xml []byte) ([]byte, error) {
	if err := w.use(s, variant{}); err != nil {
		return dst, err
	} else if err := w.read(w.root, xml); err != nil {
		return dst, err
	}
	for i := 1; w.row != nil && i < len(w.list); i = w.list[i].next {
		w.Records++
	}
	if w.row == nil {
		w.Records++
	}
	return w.write(dst)
}

// AppendFrame writes a header or a trailer, from values and its schema's defaults.
func (w *Writer) AppendFrame(dst []byte, s *Schema, values Values) ([]byte, error) {
	if err := w.use(s, variant{frame: true}); err != nil {
		return dst, err
	}
	w.list, w.text = w.list[:0], w.text[:0]
	w.fill(w.root, nil, 1, values)
	return w.write(dst)
}

// AppendPreserved writes a header from its XML, but for the fields that there are values for.
func (w *Writer) AppendPreserved(dst []byte, s *Schema, xml []byte, values Values) ([]byte, error) {
	fields, err := w.Fields(s, xml)
	if err != nil {
		return dst, err
	}
	read := w.list
	w.list = make([]item, 0, len(read))
	w.revise(read, 0, Place{}.then(w.root, 1, 1), values, values.besides(fields))
	return w.write(dst)
}

// Fields returns those of a header's XML, in order.
func (w *Writer) Fields(s *Schema, xml []byte) ([]HeadField, error) {
	if err := w.use(s, variant{}); err != nil {
		return nil, err
	} else if err := w.read(w.root, xml); err != nil {
		return nil, err
	}
	return w.appendFields(nil, 0, Place{}.then(w.root, 1, 1), false), nil
}

// Joint returns what must stand between a message of this schema and whatever follows it.
// If nothing could part the two, it returns a line break and an error.
func (s *Schema) Joint() (string, error) {
	g, err := s.grammar(variant{})
	if err != nil {
		return "", err
	}
	switch root := g.root; {
	case root.order == infix && root.delimiter != nil && (g.separator != nil || g.row != nil || root.delimiter.hasLineBreak()):
		return root.delimiter.raw, nil
	case root.order == prefix && root.tag == nil && root.delimiter != nil, !g.open && (root.delimiter == nil || root.order == postfix):
		return "", nil
	case g.lineBreak != nil:
		return g.lineBreak.raw, nil
	}
	return "\r\n", fmt.Errorf("%s: nothing in this schema parts one %s from the next, so a file can hold only one; "+
		"put its fields in a row, under a root with a line break for its delimiter", g.root.source.Where(), g.root.name.Local)
}

func (w *Writer) write(dst []byte) ([]byte, error) {
	w.out, w.err = dst, nil
	if w.content(w.root, 0); w.err != nil {
		return dst, w.err
	}
	return w.out, nil
}

func (w *Writer) refuse(n *node, format string, args ...any) {
	if w.err == nil {
		w.err = fmt.Errorf("%s: %s (see %s)", n.path(), fmt.Sprintf(format, args...), n.source.Where())
	}
}

const absent = -1

// content writes an item, or a node that has none.
func (w *Writer) content(n *node, index int) {
	switch {
	case n.kind == record:
		w.record(n, index)
	case index == absent:
		w.field(n, []byte(n.fallback), n.fallback != "")
	default:
		w.field(n, w.text[w.list[index].from:w.list[index].to], true)
	}
}

// A line is a record that is being written.
type line struct {
	*node
	next, end int   // its children, in the queue
	count     int   // how many it has written
	previous  *node // the last of them
	// How it stood after the last child that was filled.
	kept, keptCount int
	keptPrevious    *node
}

func (w *Writer) record(n *node, index int) {
	start, first := len(w.out), len(w.queue)
	if n.tag != nil && !n.positional {
		w.out = append(w.out, n.tag.raw...)
	}
	inOrder := true
	for i := index + 1; index != absent && i < w.list[index].next; i = w.list[i].next {
		inOrder = inOrder && (len(w.queue) == first || w.list[w.queue[len(w.queue)-1]].slot <= w.list[i].slot)
		w.queue = append(w.queue, i)
	}
	if !inOrder {
		slices.SortStableFunc(w.queue[first:], func(a, b int) int { return w.list[a].slot - w.list[b].slot })
	}
	l := line{node: n, next: first, end: len(w.queue), kept: len(w.out)}
	if w.sequence(&l, n.children); l.next < l.end {
		w.refuseSurplus(w.list[w.queue[l.next]].node, l.previous)
	}
	if w.queue = w.queue[:first]; n.dropsTrailing {
		w.trim(&l)
	}
	if n.tag != nil && n.positional {
		w.placeTag(n, start)
	}
}

// refuseSurplus is for a child that has no place after the last one written, which may be nil.
func (w *Writer) refuseSurplus(n, last *node) {
	for branch := n; branch.group != nil; branch = branch.group {
		isLast := func(c *node) bool { return c == last }
		if g := branch.group; g.kind == choice && g.any(isLast) && !branch.any(isLast) {
			w.refuse(n, "expected only one branch of its xs:choice but found %s too; leave one of them out", last.name.Local)
		}
	}
	w.refuse(n, "the record has more of these than the schema has room for; remove some, or raise maxOccurs")
}

// holds reports whether a line's next child is n, or one of its members.
func (w *Writer) holds(l *line, n *node) bool {
	if l.next == l.end {
		return false
	}
	for c := w.list[w.queue[l.next]].node; c != nil; c = c.group {
		if c == n {
			return true
		}
	}
	return false
}

func (w *Writer) sequence(l *line, members []*node) {
	for i, n := range members {
		if count := w.occurrences(l, n); count > 0 || n.min > 1 {
			w.makeUp(l, n, n.min-count)
			continue
		}
		switch beforeRecord := i+1 < len(members) && members[i+1].kind == record; {
		case n.kind == sequence && n.min > 0 && n.max == 1:
			w.sequence(l, n.children)
		case n.isGroup() || n.tag != nil && !l.positional:
		case n.kind == record && (n.min == 0 || n.max > 1), n.min == 0 && (n.max > 1 || beforeRecord && !l.positional && n.fallback == ""):
		case w.fillsAbsent || l.positional || n.fallback != "":
			w.child(l, n, absent)
		}
	}
}

// makeUp writes the occurrences that are missing as empty, where the columns after them would otherwise move.
func (w *Writer) makeUp(l *line, n *node, missing int) {
	if missing > 0 && (n.isGroup() || n.kind == record && !l.positional || missing > maxNodes) {
		w.refuse(l.node, "it has %d too few of what minOccurs asks for at line %d of the schema; add them", missing, n.source.Node.Line)
		return
	}
	for range missing {
		w.child(l, n, absent)
	}
}

func (w *Writer) occurrences(l *line, n *node) (count int) {
	for ; count < n.max && w.holds(l, n); count++ {
		switch n.kind {
		case sequence:
			w.sequence(l, n.children)
		case choice:
			w.occurrences(l, n.children[slices.IndexFunc(n.children, func(c *node) bool { return w.holds(l, c) })])
		default:
			l.next++
			w.child(l, n, w.queue[l.next-1])
		}
	}
	return count
}

// child writes one child of a line, with its delimiter.
func (w *Writer) child(l *line, n *node, index int) {
	filled := index != absent && w.list[index].filled || index == absent && n.fallback != ""
	if !filled && n.tag != nil && !l.positional {
		return
	}
	if filled && l.dropsEmpty && l.count > l.keptCount {
		w.trim(l)
		w.Warning = cmp.Or(w.Warning, fmt.Sprintf("%s has moved left, as an empty field before it has no delimiter; "+
			`to keep the columns, set preserve_delimiter_for_empty_data="true" (see %s)`, n.path(), l.source.Where()))
	}
	delimiter := l.delimiter.text()
	switch {
	case l.repeater != nil && l.previous == n && n.max > 1:
		if l.order == postfix {
			w.out = w.out[:len(w.out)-len(delimiter)]
		}
		w.out = append(w.out, l.repeater.raw...)
	case l.order == prefix || l.order == infix && l.count > 0:
		w.out = append(w.out, delimiter...)
	}
	if w.content(n, index); l.order == postfix {
		w.out = append(w.out, delimiter...)
	}
	if l.count, l.previous = l.count+1, n; filled {
		l.kept, l.keptCount, l.keptPrevious = len(w.out), l.count, n
	}
}

// trim takes back a line's empty children since its last filled one.
func (w *Writer) trim(l *line) {
	w.out, l.count, l.previous = w.out[:l.kept], l.keptCount, l.keptPrevious
	if delimiter := l.delimiter.text(); l.order == postfix && l.count > 0 {
		copy(w.out[l.kept-len(delimiter):], delimiter) // a repeating delimiter may have had its place
	}
}

// placeTag writes a positional record's tag over the padding that is there, or finds it written as a field.
func (w *Writer) placeTag(n *node, start int) {
	width := w.measureText([]byte(n.tag.raw))
	w.pad(" ", n.tagOffset+width-w.measureText(w.out[start:]))
	m := matcher{ruler: w.ruler, window: window{data: w.out, end: len(w.out)}}
	from, _ := m.advance(start, n.tagOffset, noStops, nil)
	to, _ := m.advance(from, width, noStops, nil)
	isData := func(r rune) bool {
		return r != ' ' && !slices.ContainsFunc(n.members, func(c *node) bool { return c.pad == string(r) })
	}
	if there := w.out[from:to]; bytes.ContainsFunc(there, isData) && string(there) != n.tag.raw {
		w.refuse(n, "its tag %v would overwrite %q; give the field there that value, or move it with pos_offset", n.tag, there)
	}
	w.out = slices.Replace(w.out, from, to, []byte(n.tag.raw)...)
}

// pad fills some positions.
func (w *Writer) pad(pad string, positions int) {
	for each := w.measureText([]byte(pad)); positions >= each; positions -= each {
		w.out = append(w.out, pad...)
	}
	if positions > 0 && pad != " " {
		w.pad(" ", positions)
	}
}
