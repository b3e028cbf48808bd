package console

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	utf16 "golang.org/x/text/encoding/unicode"
)

// A draft is a body as text that survives a browser, which would change line ends, NULs and whatever is not UTF-8.
// Such bytes are spelt out, as in ⟦E9⟧, so that restore gives back every byte that was not edited.
type draft struct {
	// Text has a line feed alone at the end of each line.
	Text string
	// Fault is an offset in Text, or -1.
	Fault int
	// CRLF means that every line ended so, and Spelt that some byte is spelt out.
	CRLF, Spelt bool
	// UTF16 is the body's encoding, if it was decoded.
	UTF16 encoding.Encoding
}

const (
	byteOpen, byteClose = "⟦", "⟧"
	speltLength         = len(byteOpen) + 2 + len(byteClose)
)

// newDraft takes the place of a fault, with line 0 for none. Unlike an offset, that is the same in any encoding.
func newDraft(body []byte, line, column int64) draft {
	d := draft{Fault: -1}
	for _, order := range []utf16.Endianness{utf16.LittleEndian, utf16.BigEndian} {
		e := utf16.UTF16(order, utf16.ExpectBOM)
		if text, err := e.NewDecoder().Bytes(body); err == nil && len(text) > 0 {
			if again, _ := e.NewEncoder().Bytes(text); bytes.Equal(again, body) {
				d.UTF16, body = e, text
				break
			}
		}
	}
	lines := bytes.Count(body, []byte("\n"))
	d.CRLF = lines > 0 && bytes.Count(body, []byte("\r\n")) == lines
	fault := offsetOf(string(body), line, column)
	var text strings.Builder
	for at, rest := 0, string(body); rest != ""; {
		r, size := utf8.DecodeRuneInString(rest)
		if at <= fault && fault < at+size {
			d.Fault = text.Len()
		}
		_, looksSpelt := speltByte(rest)
		switch {
		case d.CRLF && strings.HasPrefix(rest, "\r\n"):
		case r == utf8.RuneError && size == 1 || unseen(r) || looksSpelt:
			for _, b := range []byte(rest[:size]) {
				fmt.Fprintf(&text, "%s%02X%s", byteOpen, b, byteClose)
			}
			d.Spelt = true
		default:
			text.WriteString(rest[:size])
		}
		at, rest = at+size, rest[size:]
	}
	if d.Text = text.String(); fault >= len(body) {
		d.Fault = len(d.Text)
	}
	return d
}

// offsetOf counts lines and characters from 1, as faults do, and gives -1 for line 0.
func offsetOf(text string, line, column int64) int {
	if line < 1 {
		return -1
	}
	rest := strings.TrimPrefix(text, "\uFEFF")
	for ; line > 1; line-- {
		end := strings.IndexAny(rest, "\r\n")
		if end < 0 {
			return len(text)
		} else if strings.HasPrefix(rest[end:], "\r\n") {
			end++
		}
		rest = rest[end+1:]
	}
	for ; column > 1 && rest != ""; column-- {
		_, size := utf8.DecodeRuneInString(rest)
		rest = rest[size:]
	}
	return len(text) - len(rest)
}

// unseen reports whether a character would be invisible, or would change how its neighbours look.
func unseen(r rune) bool {
	return r != '\n' && r != '\t' && (unicode.IsControl(r) || r == '\uFEFF' || r == '\u200B' || r > 0xFF && unicode.Is(unicode.Bidi_Control, r))
}

// speltByte reads the byte that is spelt out at the start of text, if one is.
func speltByte(text string) (b byte, ok bool) {
	if len(text) < speltLength || !strings.HasPrefix(text, byteOpen) || !strings.HasSuffix(text[:speltLength], byteClose) {
		return 0, false
	}
	n, err := strconv.ParseUint(text[len(byteOpen):][:2], 16, 8)
	return byte(n), err == nil
}

// restore turns an edited Text, as a form sends it, into a body with the line ends and the encoding of the draft's.
func (d draft) restore(edited string) ([]byte, error) {
	if edited = strings.ReplaceAll(edited, "\r\n", "\n"); d.CRLF {
		edited = strings.ReplaceAll(edited, "\n", "\r\n")
	}
	body := make([]byte, 0, len(edited))
	for edited != "" {
		if b, ok := speltByte(edited); ok {
			body, edited = append(body, b), edited[speltLength:]
		} else {
			body, edited = append(body, edited[0]), edited[1:]
		}
	}
	if d.UTF16 == nil {
		return body, nil
	} else if !utf8.Valid(body) {
		return nil, errors.New("the body is UTF-16, so bytes that are spelt out must make UTF-8 characters; type the character itself")
	}
	return d.UTF16.NewEncoder().Bytes(body)
}
