package scan

import (
	"encoding/binary"
	"io"
	"unicode/utf16"
	"unicode/utf8"
)

// utf16Reader turns UTF-16 into UTF-8. It stands in for x/text's decoder, which
// hides a lone surrogate behind U+FFFD and is several times slower than the scanner.
type utf16Reader struct {
	src       io.Reader
	bigEndian bool
	buf, raw  []byte // raw is the undecoded part of buf
	rest      []byte // the tail of a character that did not fit the last read
	err       error
}

func (r *utf16Reader) Read(p []byte) (int, error) {
	for len(p) > 0 {
		if len(r.rest) > 0 {
			n := copy(p, r.rest)
			r.rest = r.rest[n:]
			return n, nil
		}
		if n := r.decode(p); n > 0 {
			return n, nil
		}
		switch {
		case len(r.rest) > 0:
		case r.err == nil:
			r.refill()
		case len(r.raw) > 0:
			return 0, endsEarly(r.err, "UTF-16")
		default:
			return 0, r.err
		}
	}
	return 0, nil
}

func (r *utf16Reader) refill() {
	if len(r.buf) < 128<<10 {
		r.buf = make([]byte, max(firstRead, 4*len(r.buf)))
	}
	kept := copy(r.buf, r.raw)
	var n int
	n, r.err = r.src.Read(r.buf[kept:])
	r.raw = r.buf[:kept+n]
}

func (r *utf16Reader) decode(p []byte) (n int) {
	raw := r.raw
	for len(raw) >= 2 && n < len(p) {
		ascii := narrow(p[n:], raw, r.bigEndian)
		if raw, n = raw[2*ascii:], n+ascii; len(raw) < 2 || n == len(p) {
			break
		}
		c, size := r.unit(raw), 2
		if utf16.IsSurrogate(c) {
			if len(raw) < 4 {
				break
			}
			if c, size = utf16.DecodeRune(c, r.unit(raw[2:])), 4; c == utf8.RuneError {
				raw, r.err = nil, errEncoding("UTF-16")
				break
			}
		}
		if raw = raw[size:]; len(p)-n < utf8.UTFMax {
			r.rest = utf8.AppendRune(nil, c)
			break
		}
		n += utf8.EncodeRune(p[n:], c)
	}
	r.raw = raw
	return n
}

func (r *utf16Reader) unit(b []byte) rune {
	if r.bigEndian {
		return rune(binary.BigEndian.Uint16(b))
	}
	return rune(binary.LittleEndian.Uint16(b))
}
