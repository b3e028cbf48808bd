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
