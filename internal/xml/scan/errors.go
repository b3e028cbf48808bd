package scan

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// A Position is a distance into the input, as UTF-8. The zero value is its start.
type Position struct {
	Offset  int64
	Lines   int64 // line breaks passed
	Columns int64 // characters passed since the last one
}

// Line counts from 1.
func (p Position) Line() int64 { return p.Lines + 1 }

// Column counts characters from 1.
func (p Position) Column() int64 { return p.Columns + 1 }

// Add returns the position that lies d beyond p.
func (p Position) Add(d Position) Position {
	if d.Lines == 0 {
		d.Columns += p.Columns
	}
	return Position{p.Offset + d.Offset, p.Lines + d.Lines, d.Columns}
}

// An Error says where and why the input stops being XML that can be read.
type Error struct {
	Position
	Cause string
	Err   error // set when reading failed, as opposed to what was read
}

func (e *Error) Error() string { return fmt.Sprintf("%d:%d: %s", e.Line(), e.Column(), e.Cause) }

func (e *Error) Unwrap() error { return e.Err }

// Err returns the error behind a Failed token.
func (s *Scanner) Err() *Error { return s.err }

// FailedInStartTag reports whether the token that failed began as a start tag.
func (s *Scanner) FailedInStartTag() bool {
	return s.bytes.at(s.start) == '<' && s.name(s.start+1) > s.start+1
}

// FailedEmpty reports whether the fault is that the input has no bytes at all.
func (s *Scanner) FailedEmpty() bool { return s.origin.Offset == 0 && s.size == 0 && s.readErr == nil }

// Position returns where the current token starts. Within an entity, that is
// the reference to it.
func (s *Scanner) Position() Position { return s.position(s.start) }

// position locates index i of the current window. Asking in rising order is cheap.
func (s *Scanner) position(i int) Position {
	w := &s.window
	if len(s.frames) > 0 {
		w, i = &s.frames[0].window, s.frames[0].start
	}
	if i < s.cursor {
		first := s.origin
		first.Offset += int64(s.first)
		return first.Add(w.distance(s.first, i))
	}
	s.cursorAt, s.cursor = s.cursorAt.Add(w.distance(s.cursor, i)), i
	return s.cursorAt
}

func (s *Scanner) fail(i int, cause string) Kind {
	at := s.position(i)
	if s.keep.active && at.Offset-s.keep.offset > int64(s.maxSize) {
		// Smaller reads would have met the limit first; the verdict must be the same.
		return s.failKeptSize()
	}
	if i-s.start > s.maxSize && s.bytes.at(s.start) == '<' {
		return s.failTokenSize() // likewise
	}
	if e := s.innermostEntity(); e != nil {
		cause += fmt.Sprintf(" (in the text of entity %s)", Clip(e.name))
	}
	return s.failAt(at, cause)
}

func (s *Scanner) failAt(at Position, cause string) Kind {
	s.err = &Error{Position: at, Cause: cause}
	s.todo |= stopped
	return Failed
}

// expected handles finding something else at i, which may be only the end of the window.
func (s *Scanner) expected(i int, what string) Kind {
	if i >= s.end {
		return s.starved(what)
	}
	return s.fail(i, fmt.Sprintf("expected %s but found %s", what, s.found(i)))
}

// starved handles a token that runs into the end of the window.
func (s *Scanner) starved(what string) Kind {
	switch {
	case s.end-s.start > s.maxSize:
		return s.failTokenSize()
	case s.illegal:
		return s.fail(s.end, s.illegalCharacter())
	case !s.final:
		s.pos = s.start
		return More
	case len(s.frames) > 0:
		return s.fail(s.end, fmt.Sprintf("expected %s but the entity ends", what))
	case s.readErr != nil:
		s.fail(s.end, s.readErr.Error())
		s.err.Err = s.readErr
		return Failed
	}
	return s.fail(s.end, fmt.Sprintf("expected %s but the input ends; it may have been cut short", what))
}

// unclosed is starved for a token whose start may lie far behind.
func (s *Scanner) unclosed(closer, token string) Kind {
	if !s.exhausted() {
		return s.starved("")
	}
	return s.starved(fmt.Sprintf("%s (for the %s on line %d)", closer, token, s.Position().Line()))
}

func (s *Scanner) failTokenSize() Kind {
	return s.fail(s.start, fmt.Sprintf("this tag, comment or section is longer than the limit of %s; "+
		"close it if it is left open, or raise the record size limit", sizeText(s.maxSize)))
}

func (s *Scanner) illegalCharacter() string {
	var raw [utf8.UTFMax]byte
	rest := raw[:copy(raw[:], s.buf[s.end:s.size])]
	rest[0] = s.hidden
	if r, n := utf8.DecodeRune(rest); r != utf8.RuneError || n > 1 {
		return fmt.Sprintf("character %U is not allowed in XML; remove it at the source", r)
	}
	return fmt.Sprintf("expected UTF-8 but found byte 0x%02X; save the file as UTF-8, or name its encoding "+
		`in the first line, as in <?xml version="1.0" encoding="windows-1252"?>`, rest[0])
}

func (s *Scanner) found(i int) string {
	switch r, _ := utf8.DecodeRune(s.buf[i:s.end]); r {
	case ' ':
		return "a space"
	case '\n', '\r':
		return "a line break"
	default:
		return fmt.Sprintf("%q", r)
	}
}

// Clip shortens a name or value for a message.
func Clip[T string | []byte](text T) string {
	const most = 160
	if len(text) <= most {
		return string(text)
	}
	return strings.ToValidUTF8(string(text[:most]), "") + "..."
}

func sizeText(n int) string {
	if n >= 1<<20 && n%(1<<20) == 0 {
		return fmt.Sprintf("%d MiB", n>>20)
	}
	return fmt.Sprintf("%d bytes", n)
}
