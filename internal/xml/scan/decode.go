package scan

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode/utf32"
)

// Decode returns an XML document as UTF-8 with no byte order mark, and the name
// of the encoding it was in: that of its byte order mark, else of its
// declaration, else UTF-8. Every failure is left for a read to report, so that
// the scanner can say where.
func Decode(r io.Reader) (text io.Reader, encoding string) {
	head, whole := Peek(r, maxDeclaration)
	after := func(mark int) io.Reader {
		whole.head = whole.head[mark:]
		return whole
	}
	starts := func(prefix string) bool { return bytes.HasPrefix(head, []byte(prefix)) }
	switch {
	case starts("\xEF\xBB\xBF"):
		return after(3), "UTF-8"
	case starts("\xFF\xFE\x00\x00"), starts("\x00\x00\xFE\xFF"):
		return strict(utf32.UTF32(utf32.BigEndian, utf32.ExpectBOM).NewDecoder().Reader(after(0)), "UTF-32"), "UTF-32"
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
	return strict(charset.NewDecoder().Reader(after(0)), label), label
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

// strictReader ends with an error where a decoder has put U+FFFD for bytes it could not read.
type strictReader struct {
	src     io.Reader
	name    string
	matched int // bytes of U+FFFD that ended the last read
}

func strict(r io.Reader, name string) io.Reader { return &strictReader{src: r, name: name} }

func (r *strictReader) Read(p []byte) (int, error) {
	const replacement = string(utf8.RuneError)
	n, err := r.src.Read(p)
	for i := 0; i < n; i++ {
		if r.matched == 0 {
			skip := bytes.IndexByte(p[i:n], replacement[0])
			if skip < 0 {
				break
			}
			i += skip
		}
		if p[i] != replacement[r.matched] {
			r.matched = 0
		} else if r.matched++; r.matched == len(replacement) {
			r.src, r.matched = &Peeked{err: errEncoding(r.name)}, 0
			return max(0, i+1-len(replacement)), errEncoding(r.name)
		}
	}
	return n, err
}

func endsEarly(err error, name string) error {
	if IsEnd(err) {
		return fmt.Errorf("the input ends in the middle of a %s character; it may have been cut short", name)
	}
	return err
}
