package operator

import (
	"context"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/pipeline"
)

// A Fault is what is wrong with a body, and where in that body.
type Fault struct {
	Cause string `json:"cause"`
	// Line and Column count lines and characters from 1. They are 0 if the fault has no place.
	Line   int64 `json:"line,omitzero"`
	Column int64 `json:"column,omitzero"`
	// Offset is that place in bytes of the body as UTF-8, and Length how many to mark there. They may lie beyond a body that was cut.
	Offset int64 `json:"offset"`
	Length int64 `json:"length"`
	// Before, Marked and After are the text around the place.
	Before string `json:"before,omitzero"`
	Marked string `json:"marked,omitzero"`
	After  string `json:"after,omitzero"`
}

// locate finds the fault of a suspended message by reading it again, as the store has only its place in the source.
func (o *Operator) locate(ctx context.Context, _ *Message, m *message.Message) *Fault {
	app, err := o.app()
	if err != nil {
		return nil
	}
	body := m.Open()
	defer body.Close()
	_, err = app.Reread(ctx, m, pipeline.Input{Reader: body})
	if fault, is := errors.AsType[*message.Fault](err); is {
		return place(ctx, fault, m.Open)
	}
	return nil
}

// excerpt is how many bytes are quoted on each side of a fault.
const excerpt = 200

func place(ctx context.Context, fault *message.Fault, open func() io.ReadCloser) *Fault {
	f := &Fault{Cause: fault.Cause}
	if !fault.Located {
		return f
	}
	f.Line, f.Column, f.Offset = fault.Line(), fault.Column(), fault.Offset
	body := open()
	defer body.Close()
	text, _ := pipeline.Input{Reader: body}.Text(ctx)
	skipped, _ := io.CopyN(io.Discard, text, max(0, f.Offset-excerpt))
	near, _ := io.ReadAll(io.LimitReader(text, 2*excerpt))
	at := min(int(f.Offset-skipped), len(near))
	rest := string(near[at:])
	_, n := utf8.DecodeRuneInString(rest)
	if i := strings.IndexAny(rest[n:], "<\r\n"); i >= 0 {
		n += i
	}
	f.Before, f.Marked, f.After, f.Length = strings.ToValidUTF8(string(near[:at]), ""), rest[:n], strings.ToValidUTF8(rest[n:], ""), int64(n)
	return f
}
