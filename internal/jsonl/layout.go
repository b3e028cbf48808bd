package jsonl

import (
	"bytes"
	"unicode/utf8"

	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

// A layout is the last line that the JSON decoder has read, cut at its values. Lines are mostly alike, and
// one with the same text between simple values is JSON too. Like a scan.Shapes, it decides nothing else.
type layout struct {
	slots []slot
	line  []byte // as far as the body's opening quote, if that is the last member
	from  int    // where the text after the last slot starts
}

type slot struct {
	lead     [2]int // the text before it, in the line
	property *message.Property

	spelt []byte // its last value, and what that was read as
	text  []byte
}

// seq marks the slot of that member, which is no property.
var seq = new(message.Property)

func (l *layout) reset() { l.slots, l.line, l.from = l.slots[:0], l.line[:0], 0 }

// add notes a value that ends at an offset. Its property may be nil.
func (l *layout) add(value []byte, end int, p *message.Property) {
	if value[0] != '{' && value[0] != '[' && value[0] != 'n' {
		l.slots, l.from = append(l.slots, slot{lead: [2]int{l.from, end - len(value)}, property: p}), end
	}
}

// replay reads a line that has the layout, and reports whether it has.
func (d *decoder) replay(line []byte) (ok bool) {
	l := &d.layout
	if len(l.line) == 0 {
		return false
	}
	d.values = d.values[:0]
	for i := range l.slots {
		s := &l.slots[i]
		if line, ok = bytes.CutPrefix(line, l.line[s.lead[0]:s.lead[1]]); !ok {
			return false
		}
		var value []byte
		if value, line = cutSimple(line); value == nil {
			return false
		} else if s.property == nil || s.property == seq {
			d.opens = d.opens || s.property == seq && string(value) == "1"
			continue
		}
		if !bytes.Equal(value, s.spelt) {
			v, err := parseProperty(s.property, value, append(s.text[:0], bytes.Trim(value, `"`)...))
			if s.spelt = s.spelt[:0]; err != nil {
				return false
			}
			s.spelt, s.text = append(s.spelt, value...), v.Text
		}
		d.values = append(d.values, message.Value{Property: s.property, Text: s.text})
	}
	line, ok = bytes.CutPrefix(line, l.line[l.from:])
	return ok && d.cutBody(line)
}

// cutSimple cuts a boolean, a number with no exponent, or a string with no escapes. The value is nil for anything else.
func cutSimple(text []byte) (value, rest []byte) {
	var n int
	switch {
	case bytes.HasPrefix(text, []byte(`"`)):
		var high byte
		for n = 1; n < len(text) && text[n] >= ' ' && text[n] != '"' && text[n] != '\\'; n++ {
			high |= text[n]
		}
		if n == len(text) || text[n] != '"' || high >= utf8.RuneSelf && !utf8.Valid(text[:n]) {
			return nil, nil
		}
		n++
	case bytes.HasPrefix(text, []byte("true")):
		n = len("true")
	case bytes.HasPrefix(text, []byte("false")):
		n = len("false")
	default:
		if n = numeralLength(text); n == 0 {
			return nil, nil
		}
	}
	return text[:n], text[n:]
}

func numeralLength(text []byte) int {
	digitsEnd := func(i int) int {
		for i < len(text) && text[i]-'0' <= 9 {
			i++
		}
		return i
	}
	from := len(text) - len(bytes.TrimPrefix(text, []byte("-")))
	n := digitsEnd(from)
	if n == from || text[from] == '0' && n > from+1 {
		return 0
	} else if end := digitsEnd(n + 1); end > n+1 && text[n] == '.' {
		return end
	}
	return n
}

// cutBody reads a body that ends its line, from just after its opening quote. The XML scanner checks its UTF-8.
func (d *decoder) cutBody(quoted []byte) bool {
	body, rest, ok := cutString(d.unescaped[:0], quoted)
	if d.unescaped = body; !ok || string(scan.TrimSpace(rest)) != "}" {
		return false
	}
	d.body = body
	return true
}
