package envelope

import (
	"bytes"
	"fmt"

	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

// What an envelope holds besides records and properties.

// looseText is character data directly inside a body.
type looseText struct {
	raw   []byte
	start scan.Position
	solid bool // more than whitespace
}

func (w *walker) characters(s *scan.Scanner) error {
	if len(w.captures) > 0 {
		if w.captured = s.AppendText(w.captured); len(w.captured) > w.maxSize {
			return w.fault(w.captures[0].at, "a property's value is larger than the limit on a record; promote a smaller field")
		}
	}
	if !w.levels[len(w.levels)-1].body {
		return nil
	}
	w.scratch = s.AppendText(w.scratch[:0])
	solid := len(scan.TrimSpace(w.scratch)) > 0
	if len(w.loose.raw) == 0 {
		if len(scan.TrimSpace(s.Raw())) == 0 {
			return nil
		}
		w.loose.start = s.TextPosition()
	}
	if w.loose.raw, w.loose.solid = append(w.loose.raw, s.Raw()...), w.loose.solid || solid; len(w.loose.raw) > w.maxSize {
		return w.fault(w.loose.start, "expected a record but found text that is larger than the limit on a record")
	}
	return nil
}

// endLooseText treats text between records as a bad record, since that is what a
// record that has lost its "<", or has been wrapped in CDATA, looks like.
func (w *walker) endLooseText(next scan.Kind) error {
	if next == scan.Text || next == scan.CData || next == scan.More || next == scan.Failed {
		return nil
	}
	text, solid := scan.TrimSpace(w.loose.raw), w.loose.solid
	if w.loose.raw, w.loose.solid = w.loose.raw[:0], false; !solid {
		return nil
	}
	cause := "expected a record but found the text %q; remove it, or split where the children are records"
	if bytes.HasPrefix(text, []byte("<![CDATA[")) {
		cause = "expected a record but found the CDATA section %q; remove it or, if it holds records, unwrap them"
	}
	f := &message.Fault{Position: w.loose.start, Located: true, Record: w.count + 1, Cause: fmt.Sprintf(cause, scan.Clip(text))}
	if !w.opts.Recoverable {
		return f
	}
	w.addBare(text, f)
	return nil
}

// addBare adds a record that is not an element.
func (w *walker) addBare(text []byte, fault *message.Fault) {
	w.openScope(noSchema)
	w.add(append(w.out.Lines(), text...), "", fault)
}

// strays are elements that look like records but stand outside a body. BizTalk drops them without a word. They
// refuse the input at its end, so that a body XPath that matches nothing is the fault that is named.
type strays struct {
	count       int64
	messageType string // of the first
	at          scan.Position
}

func (s *strays) add(later strays) {
	if s.count == 0 {
		s.messageType, s.at = later.messageType, later.at
	}
	s.count += later.count
}

func (s *strays) fault() *message.Fault {
	others := ""
	if s.count > 1 {
		others = fmt.Sprintf(", as would %d more", s.count-1)
	}
	return &message.Fault{Position: s.at, Located: true, Cause: fmt.Sprintf("%s looks like a record or a body but stands outside the envelope's body, "+
		"so it would be lost%s; move it into the body, or declare it in the envelope's schema", s.messageType, others)}
}

// noteStray looks at a part of an envelope that no path leads into, and reports whether strays may hide within it.
func (w *walker) noteStray(s *scan.Scanner) (foreign bool) {
	t := w.types.resolve(s, w.body())
	if t.record {
		w.strays.add(strays{1, t.messageType, s.Position()})
		return false
	}
	return t.within != nil && t.within.IsForeign(t.name)
}
