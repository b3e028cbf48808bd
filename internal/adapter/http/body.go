package http

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/sheaf-engine/sheaf/internal/spool"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

// A refusal is what is wrong with a request or a reply, and the status that says so.
type refusal struct {
	status int
	text   string
}

func (r *refusal) Error() string { return r.text }

func refuse(status int, format string, args ...any) error {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

// A body is one that has arrived whole, and can be read again.
type body struct {
	spool.Spool
	unpacked int64 // its size to the pipeline, if it is a gzip file
}

func (b *body) open() (io.ReadCloser, error) { return io.NopCloser(b.Section(0, b.Size())), nil }

// A reading is how a body is taken in.
type reading struct {
	limit int64
	// text means that a pipeline will read it, and is otherwise left as it was sent.
	text bool
	// digest, unless nil, is given its bytes once they are decompressed.
	digest io.Writer
}

func tooLarge(limit int64) error {
	return refuse(http.StatusRequestEntityTooLarge, "the body holds more than %s, which is the limit", humanize.IBytes(uint64(limit)))
}

// A limited reader fails past its limit, and notes how its source ended.
type limited struct {
	src         io.Reader
	limit, read int64
	err         error
}

func (l *limited) Read(p []byte) (n int, err error) {
	n, err = l.src.Read(p)
	if l.read += int64(n); l.read > l.limit {
		n, err = 0, tooLarge(l.limit)
	}
	if !errors.Is(err, io.EOF) && err != nil {
		l.err = err
	}
	return n, err
}

var gzipMark = []byte("\x1f\x8b")

// errSpool is part of an error that is this host's fault.
var errSpool = errors.New("the body cannot be held")

var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// read fails with a refusal, with errSpool, or as the connection did.
func (b *body) read(src io.Reader, header http.Header, how reading) (err error) {
	wire := &limited{src: src, limit: how.limit}
	var r io.Reader = wire
	switch coding := strings.ToLower(strings.Join(header.Values("Content-Encoding"), ", ")); coding {
	case "", "identity":
	case "gzip", "x-gzip":
		r, err = gzip.NewReader(wire)
	default:
		return refuse(http.StatusUnsupportedMediaType, "expected no Content-Encoding, or gzip, but found %q", scan.Clip(coding))
	}
	if err == nil {
		if r = (&limited{src: r, limit: how.limit}); how.digest != nil {
			r = io.TeeReader(r, how.digest)
		}
		if how.text {
			r, err = decode(r, header.Get("Content-Type"))
		}
	}
	if err == nil {
		buffer := buffers.Get().(*[64 << 10]byte)
		defer buffers.Put(buffer)
		_, err = io.CopyBuffer(b, struct{ io.Reader }{r}, buffer[:])
	}
	switch _, refused := errors.AsType[*refusal](err); {
	case wire.err != nil:
		return wire.err
	case refused || errors.Is(err, errSpool):
		return err
	case err != nil:
		return refuse(http.StatusBadRequest, "the body is not what its headers say: %v", err)
	case how.text:
		return b.checkPacked(how.limit)
	}
	return nil
}

func (b *body) Write(p []byte) (int, error) {
	n, err := b.Spool.Write(p)
	if err != nil {
		err = fmt.Errorf("%w: %w", errSpool, err)
	}
	return n, err
}

// checkPacked measures a body that is a gzip file, as the pipeline will unpack it. Damage is left for that to report.
func (b *body) checkPacked(limit int64) error {
	if start, _ := io.ReadAll(b.Section(0, min(2, b.Size()))); !bytes.Equal(start, gzipMark) {
		return nil
	}
	if r, err := gzip.NewReader(b.Section(0, b.Size())); err == nil {
		if b.unpacked, _ = io.CopyN(io.Discard, r, limit+1); b.unpacked > limit {
			return tooLarge(limit)
		}
	}
	return nil
}

// decode applies RFC 7303's order: a byte order mark, then the charset of Content-Type, then what the text or its schema says.
// It gives UTF-8 with a mark, which the pipeline trusts above the last.
func decode(r io.Reader, contentType string) (io.Reader, error) {
	_, params, _ := mime.ParseMediaType(contentType)
	label := strings.ToLower(params["charset"])
	switch label {
	case "", "us-ascii":
		return r, nil
	case "utf8":
		label = "utf-8"
	}
	charset, err := scan.CharsetNamed(label)
	if err != nil {
		return nil, refuse(http.StatusUnsupportedMediaType, "the charset of Content-Type: %v", err)
	}
	start, whole := scan.Peek(r, 512)
	_, own := scan.Decode(bytes.NewReader(start))
	starts := func(mark string) bool { return bytes.HasPrefix(start, []byte(mark)) }
	marks := []string{"\uFEFF", "\xFF\xFE", "\xFE\xFF", "\x00\x00\xFE\xFF", "<\x00", "\x00<", string(gzipMark)}
	if len(start) == 0 || slices.ContainsFunc(marks, starts) || charset.IsUTF8() && own == "UTF-8" && starts("<") {
		return whole, nil
	}
	return io.MultiReader(strings.NewReader("\uFEFF"), charset.Decode(whole)), nil
}
