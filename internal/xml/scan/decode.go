package scan

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
)

// Decode returns an XML document as UTF-8 with no byte order mark, and the name
// of the encoding it was in: that of its byte order mark, else of its
// declaration, else UTF-8. Every failure is left for a read to report, so that
// the scanner can say where.
func Decode(r io.Reader) (text io.Reader, name string) {
	head, whole := Peek(r, maxDeclaration)
	after := func(mark int) io.Reader {
		whole.head = whole.head[mark:]
		return whole
	}
	starts := func(prefix string) bool { return bytes.HasPrefix(head, []byte(prefix)) }
	switch {
	case starts("\xEF\xBB\xBF"):
		return after(3), "UTF-8"
	case starts("\xFF\xFE\x00\x00"):
		return strict(after(4), utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM), "UTF-32"), "UTF-32"
	case starts("\x00\x00\xFE\xFF"):
		return strict(after(4), utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM), "UTF-32"), "UTF-32"
	case starts("\xFF\xFE"), starts("\xFE\xFF"):
		return &utf16Reader{src: after(2), bigEndian: head[0] == 0xFE}, "UTF-16"
	case starts("<\x00"), starts("\x00<"):
		return &utf16Reader{src: after(0), bigEndian: head[0] == 0}, "UTF-16"
	}

	label, _, _ := parseDeclaration(head)
	if charsetOf(label) == "" {
		return after(0), "UTF-8"
	}
	charset, err := ianaindex.IANA.Encoding(label)
	if err != nil || charset == nil {
		return &Peeked{err: fmt.Errorf("the declared encoding %q is not supported; "+
			"use its IANA name, such as windows-1252, or save the file as UTF-8", label)}, label
	}
	return strict(after(0), charset, label), label
}

// maxDeclaration bounds the XML declaration, all of which Decode must see.
const maxDeclaration = 512

// charsetOf gives one spelling to a declared encoding, and "" to those that mean
// UTF-8. A declaration that could be read as ASCII is not in UTF-16, whatever it says.
func charsetOf(label string) string {
	switch name := strings.ReplaceAll(strings.ToLower(label), "-", ""); name {
	case "utf8", "utf16", "utf16le", "utf16be", "unicode":
		return ""
	default:
		return name
	}
}

// A Peeked is a reader whose start has been looked at.
type Peeked struct {
	head []byte
	src  io.Reader
	err  error // that ended the look; unlike bufio's, it is never forgotten
}

// Peek returns at least the first n bytes of r, if it has them, and a reader for all of r.
func Peek(r io.Reader, n int) (start []byte, whole *Peeked) {
	if p, ok := r.(*Peeked); ok && (len(p.head) >= n || p.err != nil) {
		return p.head, p
	}
	whole = &Peeked{head: make([]byte, n), src: r}
	n, whole.err = ReadBlock(r, whole.head)
	whole.head = whole.head[:n]
	return whole.head, whole
}

func (r *Peeked) Read(p []byte) (int, error) {
	if len(r.head) > 0 {
		n := copy(p, r.head)
		r.head = r.head[n:]
		return n, nil
	}
	if r.err != nil {
		return 0, r.err
	}
	return r.src.Read(p)
}

func errEncoding(name string) error {
	return fmt.Errorf("expected %s but found bytes that are not; correct the file or the encoding it declares", name)
}

const replacement = string(utf8.RuneError)

// A strictDecoder fails where another has put U+FFFD for bytes that it could not read.
type strictDecoder struct {
	transform.Transformer
	name    string
	literal []byte // U+FFFD itself, if the encoding has it
}

func strict(r io.Reader, e encoding.Encoding, name string) io.Reader {
	d := &strictDecoder{Transformer: e.NewDecoder(), name: name}
	// The second of two has no byte order mark. An encoding of single bytes has it only as the name of a gap.
	one, err := e.NewEncoder().String(replacement)
	if two, _ := e.NewEncoder().String(replacement + replacement); err == nil && len(two) > len(one)+1 {
		d.literal = []byte(two[len(one):])
	}
	return transform.NewReader(r, d)
}

func (d *strictDecoder) Transform(dst, src []byte, atEOF bool) (written, read int, _ error) {
	for from := 0; ; {
		end := len(src)
		if i := bytes.Index(src[from:], d.literal); i >= 0 && d.literal != nil {
			end = from + i
		}
		n, m, err := d.Transformer.Transform(dst[written:], src[read:end], atEOF && end == len(src))
		if i := bytes.Index(dst[written:written+n], []byte(replacement)); i >= 0 {
			return written + i, read, errEncoding(d.name)
		}
		switch written, read = written+n, read+m; {
		case end < len(src) && errors.Is(err, transform.ErrShortSrc): // those bytes begin within another character
			from = end + 1
		case end == len(src) || err != nil:
			return written, read, err
		case len(dst)-written < len(replacement):
			return written, read, transform.ErrShortDst
		default:
			written, read = written+copy(dst[written:], replacement), read+len(d.literal)
			from = read
		}
	}
}

func endsEarly(err error, name string) error {
	if IsEnd(err) {
		return fmt.Errorf("the input ends in the middle of a %s character; it may have been cut short", name)
	}
	return err
}
