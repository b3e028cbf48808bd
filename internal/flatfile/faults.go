package flatfile

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

// Why matching gave up.
const (
	tooLarge = "this record is larger than the limit; close any quote that is left open, " +
		`or for a message per row set maxOccurs="1" on the root's child, or raise the record size limit`
	tooAmbiguous = "unable to match the data: it can be read in too many ways; give the optional and repeating records tags"
)

func (c *cutter) blameValue(e event, cause string) *fault {
	n := c.program.ops[e.pc].node
	return &fault{int(e.from), fmt.Sprintf("%s: %s (see %s)", n.path(), cause, n.source.Where())}
}

// blameMiss describes the current miss, of the message at start.
func (c *cutter) blameMiss(start int) *fault {
	if c.gaveUp != "" || len(c.miss.ops) == 0 {
		return &fault{start, cmp.Or(c.gaveUp, tooAmbiguous)}
	}
	d := diagnosis{cutter: c, lineStart: start + bytes.LastIndexAny(c.data[start:c.at], "\r\n") + 1}
	d.line = c.data[d.lineStart : c.at+lineLength(c.data[c.at:])]
	var tags, others []string
	for _, pc := range c.miss.ops {
		o := &c.program.ops[pc]
		if d.first == nil || d.first.code == opEnd {
			d.first = o
		}
		if o.token != nil && o.token == o.node.tag {
			d.tagged, tags = append(d.tagged, o.node), appendNew(tags, d.expectation(o))
		} else {
			others = appendNew(others, d.expectation(o))
		}
	}
	if len(tags) > 0 {
		others = append([]string{"the tag " + strings.Join(tags, " or ")}, others...)
	}
	n := d.subject()
	return &fault{c.at, fmt.Sprintf("%s: expected %s but found %s; %s (see %s)",
		n.path(), strings.Join(others, ", or "), d.found(), d.advice(), d.first.node.source.Where())}
}

func appendNew(list []string, text string) []string {
	if slices.Contains(list, text) {
		return list
	}
	return append(list, text)
}

func lineLength(text []byte) int {
	if i := bytes.IndexAny(text, "\r\n"); i >= 0 {
		return i
	}
	return len(text)
}

// A diagnosis is the search for the likely cause of a miss.
type diagnosis struct {
	*cutter
	lineStart int
	line      []byte
	first     *op
	tagged    []*node // whose tags were looked for
}

// subject returns the field or record that was being read.
func (d *diagnosis) subject() *node {
	switch o := d.first; {
	case o.code == opPositional || o.code == opDelimited || o.node == d.root:
		return o.node
	case len(d.tagged) == 0 && d.last.pc >= 0 && int(d.last.from) >= d.lineStart:
		return d.program.ops[d.last.pc].node
	default:
		return o.node.parent
	}
}

func (d *diagnosis) expectation(o *op) string {
	switch n := o.node; {
	case o.code == opTagAt && n.tagOffset > 0:
		return fmt.Sprintf("%v at offset %d", o.token, n.tagOffset)
	case o.token != nil && o.token == n.tag:
		return o.token.String()
	case o.code == opPostfix:
		return fmt.Sprintf("%v after %s", o.token, n.name.Local)
	case o.token != nil:
		return fmt.Sprintf("%v before %s", o.token, n.name.Local)
	case o.code == opMore:
		return "a line for " + n.name.Local
	case o.code == opPositional:
		return fmt.Sprintf("%d %s for %s", n.offset+n.length, d.unit(), n.name.Local)
	case o.code == opDelimited:
		return fmt.Sprintf("a closing %s, and then the end of the field,", n.wrap)
	case n.order == prefix && n.delimiter != nil || d.separator != nil:
		return n.delimiter.String() + " before the next record"
	}
	return "the end of the input"
}

func (g *grammar) unit() string {
	if g.countsBytes {
		return "bytes"
	}
	return "characters"
}

func (d *diagnosis) found() string {
	rest := d.data[d.at:]
	switch {
	case len(rest) == 0:
		return "the end of the input"
	case isBreak(rest[0]):
		return fmt.Sprintf("a line break (%q)", rest[:afterBreak(rest, 0)])
	}
	const shown = 40
	if rest = rest[:lineLength(rest)]; len(rest) > shown {
		return fmt.Sprintf("%q...", bytes.ToValidUTF8(rest[:shown], nil))
	}
	return fmt.Sprintf("%q", rest)
}

func (d *diagnosis) advice() string {
	o := d.first
	switch ended := d.at >= d.end || isBreak(d.data[d.at]); {
	case bytes.IndexByte(d.line, 0) >= 0 && d.charset.IsUTF8() || !utf8.Valid(d.line):
		return "this line is not UTF-8 text; if the file is in UTF-16, EBCDIC or another code page, give the schema its codepage"
	case bytes.ContainsRune(d.line, '\u0085'):
		return `its lines end in EBCDIC's NL, so give their parent child_delimiter="0x85", which is that character once decoded`
	case len(d.tagged) > 0:
		return d.tagAdvice()
	case o.code == opDelimited:
		return fmt.Sprintf("close the value, and double any %s inside it", o.node.wrap)
	case len(d.root.children) == 0 && d.root.tag == nil:
		return "the schema has no fields, so only an empty file fits it; add them"
	case o.code == opEnd && d.root.order == infix && d.separator == nil && d.root.delimiter != nil && d.root.delimiter.match(d.data, d.at) >= 0:
		return `for a message from each, make the root postfix or set allow_message_breakup_of_infix_root="true"; ` +
			`for one message, set maxOccurs="unbounded"`
	case o.code == opPositional || o.node.positional || d.last.pc >= 0 && d.program.ops[d.last.pc].node.positional:
		return d.positionalAdvice(ended)
	case o.code == opMore || d.at == len(d.data) && o.token.hasLineBreak():
		return "the file may have been cut short"
	case o.token != nil && !o.token.hasLineBreak():
		return d.delimiterAdvice(ended)
	case d.exact:
		return "line breaks must be as the schema spells them here; correct the file's, or the delimiter"
	}
	return "correct the line, or add to the schema what it holds"
}

func (d *diagnosis) tagAdvice() string {
	for _, n := range d.tagged {
		tag, rest := []byte(n.tag.raw), d.data[d.at:d.lineStart+len(d.line)]
		switch i := bytes.Index(bytes.ToLower(rest), bytes.ToLower(tag)); {
		case i < 0:
		case i == n.tagOffset && !bytes.HasPrefix(rest[i:], tag):
			return "tags match only in the same letter case; correct the line, or tag_name"
		case i != n.tagOffset && len(tag) > 1 && n.positional:
			return fmt.Sprintf("%v stands at offset %d; correct the line, or tag_offset, which counts from 0", n.tag, i)
		case i != n.tagOffset && len(tag) > 1:
			return fmt.Sprintf("%v stands later in the line, and a tag must begin its record; remove what is before it, or make that a field "+
				"ahead of a choice of tagged records", n.tag)
		}
	}
	if d.at >= d.end {
		return "the file may have been cut short"
	}
	return "correct the line, or add a record with its tag to the schema"
}

func (d *diagnosis) delimiterAdvice(ended bool) string {
	o := d.first
	p := o.node.parent
	switch other := otherSeparator(d.line, o.token.raw); {
	case other != "" && (p.parent.delimiter == nil || p.parent.delimiter.raw != other):
		return fmt.Sprintf("the line has no %v and seems to be separated by %q; save the file with %[1]v, or change child_delimiter", o.token, other)
	case p.tag != nil && p.order == prefix && o.node == p.members[0] && !ended:
		return fmt.Sprintf("%s is prefix, as a record with a tag is by default; if its first field follows the tag at once, set child_order=\"infix\"", p.name.Local)
	case d.at == len(d.data):
		return "the line has too few columns, and the file may have been cut short"
	case ended && d.endsOddly():
		return "this line ends unlike the one before; if the break is part of a value, have the value wrapped, or use --exact-line-breaks"
	case ended && o.code == opPostfix:
		return fmt.Sprintf("end the line with it or, if it stands only between fields, set child_order=\"infix\" on %s", p.name.Local)
	case ended:
		return `the line has too few columns; correct it or, if the last may be missing, give them minOccurs="0"`
	}
	return "correct the line, or add to the schema what it holds"
}

// endsOddly reports whether the miss is at a bare line break, in a file of CR LF.
func (d *diagnosis) endsOddly() bool {
	return isBreak(d.data[d.at]) && lineEndAt(d.data, d.at) != crlf && d.followsCRLF(d.at)
}

// Separators are those that files commonly have.
var Separators = []string{",", ";", "\t", "|", "~", "^"}

// otherSeparator returns the commonest separator of a line that lacks the wanted one, or nothing.
func otherSeparator(line []byte, wanted string) (other string) {
	most := 0
	for _, s := range Separators {
		if n := bytes.Count(line, []byte(s)); n > most && !bytes.Contains(line, []byte(wanted)) {
			other, most = s, n
		}
	}
	return other
}

func (d *diagnosis) positionalAdvice(ended bool) string {
	n := d.first.node
	if !n.positional && !n.parent.positional {
		n = d.program.ops[d.last.pc].node
	}
	for n.parent.positional {
		n = n.parent
	}
	width, length := n.width(), d.measureText(d.line)
	sizes := fmt.Sprintf("the line has %d %s and %s takes %d; ", length, d.unit(), n.name.Local, width)
	if width < 0 || width == length || !n.parent.delimiter.hasLineBreak() && n.parent.delimiter != nil {
		sizes = ""
	}
	switch {
	case width != length && !d.countsBytes && width == len(d.line):
		return sizes + `it does have that many bytes, so set count_positions_by_byte="true"`
	case width != length && d.countsBytes && width == utf8.RuneCount(d.line):
		return sizes + `it does have that many characters, so set count_positions_by_byte="false"`
	case n.hasColumnsForOffsets():
		return sizes + "pos_offset is the gap after the field before, not a column, so it is mostly 0"
	case n.tag != nil && n.overlapsTag() && length == width+d.measureText([]byte(n.tag.raw)):
		return sizes + "a positional tag is not consumed, so skip it with pos_offset on the first field"
	case ended && d.at == len(d.data) && d.lineBreak == nil:
		return sizes + "the file may have been cut short"
	case ended:
		return sizes + `if its sender trims trailing spaces, set allow_early_termination="true", and for whole fields also ` +
			`early_terminate_optional_fields="true" and minOccurs="0"`
	}
	return sizes + "correct the line, or the fields' pos_length"
}

// hasColumnsForOffsets reports whether each field's offset is past the end of the one before.
func (n *node) hasColumnsForOffsets() bool {
	for i := 1; i < len(n.members); i++ {
		if before := n.members[i-1]; before.kind != field || n.members[i].offset < before.offset+before.length {
			return false
		}
	}
	return len(n.members) > 1
}

func (n *node) overlapsTag() bool {
	return len(n.members) > 0 && n.members[0].kind == field && n.tagOffset == 0 && n.members[0].offset == 0
}

// swallowWarning describes a field that holds a delimiter.
func (c *cutter) swallowWarning(e event) *fault {
	n, text := c.program.ops[e.pc].node, c.data[e.from:e.to]
	advice := "columns; add the fields to the schema, or wrap the value"
	if c.lineBreak == nil && bytes.ContainsAny(text, "\r\n") {
		advice = "lines, as no record has a line break for its delimiter; put the fields in a row, under a root that has one"
	}
	return &fault{int(e.from), fmt.Sprintf("%s is %q, so it may have swallowed extra %s (see %s)", n.path(), scan.Clip(text), advice, n.source.Where())}
}
