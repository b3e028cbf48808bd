package file

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/folder"
)

// An append writes at the offset in its plan, so a repeat writes the same bytes in
// the same place. A hard link in the stage is a witness: through it, what reached the
// file can be seen even after a consumer has taken the file away.

// prepareAppend reports whether the file exists, and if so notes where it ends.
func (s *sending) prepareAppend(file int) (exists bool) {
	path, out := s.path(file), &s.Files[file]
	if info, err := os.Lstat(path); absent(err) {
		return false
	} else if err == nil && info.Mode().IsRegular() && os.Link(path, s.staged(file)) == nil {
		path = s.staged(file)
	}
	if info, err := os.Stat(path); err == nil { // if not, extend will say why
		out.Offset = info.Size()
	}
	out.Exists, out.Length = true, s.length(file)
	return true
}

// extend appends to a file. The outcome is that of all its messages but the first few, which were delivered.
func (s *sending) extend(ctx context.Context, file int) (delivered int, outcome, err error) {
	path, offset := s.path(file), s.Files[file].Offset
	f, err := os.OpenFile(s.staged(file), os.O_RDWR, 0)
	witnessed := !absent(err)
	if !witnessed { // the file system has no links
		f, err = os.OpenFile(path, os.O_RDWR, 0)
	}
	switch {
	case absent(err) && s.Repeat:
		return 0, inDoubt(path, "that file has gone"), nil
	case err != nil && s.Repeat:
		return 0, nil, err
	case err != nil:
		return 0, adapter.Down.Wrap(cannotWrite(path, err)), nil
	}
	defer f.Close() // it is synced before anything counts as written
	admit, alone := folder.Exclude(f)
	if alone && adapter.HasFence(ctx) {
		folder.WakeOnOpen(f) // or a pause here would hold up the host that takes over
	}
	defer admit()
	info, err := f.Stat()
	if err != nil {
		return 0, nil, err
	}
	inPlace := func() bool {
		now, err := os.Stat(path)
		return err == nil && os.SameFile(info, now)
	}
	switch {
	case !info.Mode().IsRegular():
		return 0, adapter.Down.Wrap(cannotWrite(path, errors.New("it is not a plain file"))), nil
	case s.Repeat && !witnessed && info.Size() == 0:
		return 0, inDoubt(path, "that file may have been replaced"), nil
	case s.Repeat:
		if done, delivered, outcome, err := s.inspect(ctx, f, file, info.Size(), inPlace()); done || err != nil {
			return delivered, outcome, err
		}
	case info.Size() != offset || !inPlace():
		return 0, adapter.ErrNotTried, nil
	}

	w := &eagerWriter{ctx: ctx, f: f, started: offset, at: offset}
	if err = s.content(pieceWriter{w}, file); w.fenced != nil {
		return 0, nil, w.fenced
	}
	// Someone who opened it meanwhile, and then took it, may have missed the end, or read what is about to be undone.
	taken := !alone && !inPlace()
	if err = cmp.Or(err, f.Sync()); err != nil {
		outcome, err = adapter.Down.Wrap(cannotWrite(path, err)), cut(ctx, f, offset)
		taken = !alone && !inPlace()
	}
	if taken {
		return 0, inDoubt(path, "that file was taken away during the write"), nil
	}
	return 0, outcome, err
}

// cut shortens a file, unless another host may have added to it since.
func cut(ctx context.Context, f *os.File, size int64) error {
	if err := adapter.Fenced(ctx); err != nil {
		return err
	}
	return errors.Join(f.Truncate(size), f.Sync())
}

// An eagerWriter writes at an offset, and has the disk start on each megabyte while the next is made.
type eagerWriter struct {
	ctx         context.Context
	f           *os.File
	started, at int64
	fenced      error
}

func (w *eagerWriter) Write(p []byte) (int, error) {
	if w.fenced = adapter.Fenced(w.ctx); w.fenced != nil {
		return 0, w.fenced
	}
	n, err := w.f.WriteAt(p, w.at)
	if w.at += int64(n); w.at-w.started >= 1<<20 {
		folder.WriteBack(w.f, w.started, w.at-w.started)
		w.started = w.at
	}
	return n, err
}

// length is how much the batch has for a file.
func (s *sending) length(file int) (n int64) {
	for i := range s.Files[file].messages {
		n += s.Messages[i].Size() + int64(len(s.Separator))
	}
	return n
}

// inspect looks at what an earlier try left. Unless it is done, the content is to be written again.
func (s *sending) inspect(ctx context.Context, f *os.File, file int, size int64, inPlace bool) (done bool, delivered int, outcome, err error) {
	path, offset := s.path(file), s.Files[file].Offset
	switch changed := s.length(file) != s.Files[file].Length; {
	case size < offset:
		return true, 0, inDoubt(path, "that file has been cut short since"), nil
	case changed && size == offset:
		return true, 0, adapter.ErrNotTried, nil
	case changed:
		return true, 0, inDoubt(path, "the port's pipeline has changed since"), nil
	}
	c := comparer{found: io.NewSectionReader(f, offset, size-offset)}
	if err := s.content(&c, file); err != nil {
		return true, 0, nil, err
	}
	if c.foreign {
		return true, 0, inDoubt(path, "something else stands where it was to go"), nil
	}
	end, whole := int64(0), true
	for i := range s.Files[file].messages {
		next := end + s.Messages[i].Size() + int64(len(s.Separator))
		if whole = next <= c.same; !whole {
			break
		}
		end, delivered = next, delivered+1
	}
	switch {
	case whole:
		return true, delivered, nil, f.Sync()
	case inPlace:
		return false, 0, nil, nil
	}
	// Its taker may have read it, so the rest goes to a new file.
	return true, delivered, adapter.ErrNotTried, cut(ctx, f, offset+end)
}

// A comparer is written what should be in a file, and compares it with what is.
type comparer struct {
	found   io.Reader
	buf     []byte
	same    int64 // how much, from the start
	gap     bool  // power failed before some blocks were written, so they read as zeros
	foreign bool
}

func (c *comparer) Write(want []byte) (int, error) {
	c.buf = append(c.buf[:0], want...)
	n, err := io.ReadFull(c.found, c.buf)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return 0, err
	}
	for i, b := range c.buf[:n] {
		if b != want[i] {
			c.gap, c.foreign = true, c.foreign || b != 0
		} else if !c.gap {
			c.same++
		}
	}
	return len(want), nil
}
