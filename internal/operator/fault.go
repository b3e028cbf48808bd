package operator

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/sheaf-engine/sheaf/internal/engine"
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

// mostSearched is how far into a body a fault is looked for.
const mostSearched = 16 << 20

// locate finds the fault of a record by reading it again, as the store has only its place in the source.
func locate(ctx context.Context, app *engine.App, f *form) *Fault {
	m := &f.message
	if m.Position == 0 {
		return place(ctx, parseFault(strings.TrimPrefix(f.Note, m.Interchange.Source+":")), m.Open)
	} else if m.Size() > mostSearched {
		return nil
	}
	stored := m.Open()
	defer stored.Close()
	body, err := io.ReadAll(stored)
	if err != nil {
		return nil
	}
	return judge(ctx, app, f, body).Fault
}

// parseFault reads one that is known only by its text, less its source. It has no offset.
func parseFault(text string) *message.Fault {
	f := &message.Fault{Cause: strings.TrimSpace(text)}
	where, cause, _ := strings.Cut(text, ": ")
	var line, column int64
	if _, err := fmt.Sscanf(where, "%d:%d", &line, &column); err == nil {
		f.Located, f.Lines, f.Columns, f.Offset, f.Cause = true, line-1, column-1, -1, cause
	}
	return f
}

// excerpt is how many bytes are quoted on each side of a fault.
const excerpt = 200

func place(ctx context.Context, err error, open func() io.ReadCloser) *Fault {
	fault, is := errors.AsType[*message.Fault](err)
	if !is {
		return &Fault{Cause: err.Error()}
	}
	f := &Fault{Cause: fault.Cause}
	if !fault.Located {
		return f
	}
	read := func(use func(io.Reader)) {
		body := open()
		defer body.Close()
		text, _ := pipeline.Input{Reader: body}.Text(ctx)
		use(io.LimitReader(text, mostSearched))
	}
	if f.Line, f.Column, f.Offset = fault.Line(), fault.Column(), fault.Offset; f.Offset < 0 {
		read(func(text io.Reader) { f.Offset = offsetOf(bufio.NewReader(text), fault.Lines, fault.Columns) })
	}
	if f.Offset < mostSearched {
		read(f.quote)
	}
	return f
}

func offsetOf(text *bufio.Reader, lines, columns int64) (offset int64) {
	for previous := rune(0); lines > 0 || columns > 0; {
		r, size, err := text.ReadRune()
		switch offset += int64(size); {
		case err != nil:
			return offset
		case r == '\n' && previous == '\r':
		case lines == 0:
			columns--
		case r == '\n' || r == '\r':
			lines--
		}
		previous = r
	}
	return offset
}

// quote marks the tag or the value that is at the fault's place.
func (f *Fault) quote(text io.Reader) {
	skipped, _ := io.CopyN(io.Discard, text, max(0, f.Offset-excerpt)) // a body that cannot be read is quoted as far as it can
	near, _ := io.ReadAll(io.LimitReader(text, 2*excerpt))
	at := min(int(f.Offset-skipped), len(near))
	before, rest := string(near[:at]), string(near[at:])
	n := extent(rest)
	f.Before, f.Marked, f.After, f.Length = strings.ToValidUTF8(before, ""), rest[:n], strings.ToValidUTF8(rest[n:], ""), int64(n)
}

// extent is the length of what text starts with: a simple element, a tag, or a value.
func extent(text string) int {
	text, _, _ = strings.Cut(strings.ReplaceAll(text, "\r", "\n"), "\n")
	_, first := utf8.DecodeRuneInString(text)
	tag, content, isTag := strings.Cut(text, ">")
	if !isTag || !strings.HasPrefix(tag, "<") {
		if end := strings.IndexAny(text[first:], "<>,;|\t"); end >= 0 {
			return first + end
		}
		return len(strings.ToValidUTF8(text, ""))
	}
	name, _, _ := strings.Cut(tag[1:], " ")
	if value, _, _ := strings.Cut(content, "<"); strings.HasPrefix(content[len(value):], "</"+name+">") {
		return len(tag) + 1 + len(value) + len("</"+name+">")
	}
	return len(tag) + 1
}
