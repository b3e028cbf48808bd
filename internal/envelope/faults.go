package envelope

import (
	"fmt"

	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

// reject faults the open record. In standard mode that ends the interchange.
func (w *walker) reject(at scan.Position, cause error) error {
	if w.record.fault == nil {
		w.record.fault = &message.Fault{Position: at, Located: true, Record: w.count + 1, Cause: cause.Error()}
	}
	if w.opts.Recoverable {
		return nil
	}
	return w.record.fault
}

// fault makes an error that ends the interchange in either mode.
func (w *walker) fault(at scan.Position, cause string) *message.Fault {
	f := &message.Fault{Position: at, Located: true, After: w.count, Cause: cause}
	if w.record.open {
		f.Record, f.After = w.count+1, 0
	}
	return f
}

func (w *walker) notWellFormed(s *scan.Scanner) error {
	if w.opts.AllowUnrecognized && !w.opts.Whole && !w.guessing && s.FailedEmpty() {
		w.addBare(nil, nil) // as in BizTalk, an empty message passes as unrecognized
		return nil
	}
	f := w.fault(s.Err().Position, s.Err().Cause)
	f.Err = s.Err().Err
	if w.levels[len(w.levels)-1].body && (len(w.scopes) > 0 || w.opts.Whole) && s.FailedInStartTag() {
		f.Record, f.After = w.count+1, 0
	}
	return f
}

// NoBody is the cause given for an envelope that has no body.
func NoBody(spec *catalog.Spec) string {
	return fmt.Sprintf("%s matches nothing in this %s; correct the path, or give the envelope its body element, even if empty",
		spec.DescribeBody(), spec.Type)
}
