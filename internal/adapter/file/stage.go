package file

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/crashpoint"
	"github.com/sheaf-engine/sheaf/internal/folder"
)

// A sending is one batch on its way into a folder.
type sending struct {
	*adapter.Batch
	*plan
	sys        System
	dir, stage string

	stageGone bool
	moved     atomic.Int64 // how many new files have left the stage
	stopped   bool         // order forbids any more
}

func (t *Target) sending(b *adapter.Batch, p *plan) *sending {
	dir := t.folder(p.Folder)
	s := &sending{Batch: b, plan: p, sys: t.sys, dir: dir, stage: stageOf(dir, b.ID)}
	if p.Temporary != "" {
		s.stage = p.Temporary.with(b.ID)
	}
	return s
}

func stageOf(dir, batchID string) string { return filepath.Join(dir, folder.Hidden+batchID) }

// stagedName is hidden too, and has no extension, for consumers that look into subfolders.
func stagedName(file int) string { return "." + strconv.Itoa(file) }

func (s *sending) staged(file int) string {
	if s.Temporary != "" {
		return s.Temporary.staged(s.ID, file)
	}
	return s.stage + string(filepath.Separator) + stagedName(file)
}

func (s *sending) path(file int) string { return filepath.Join(s.dir, string(s.Files[file].Name)) }

func (s *sending) prepare() error {
	if err := os.Mkdir(s.stage, 0o777); err != nil {
		return err
	}
	var w folder.Writer
	if err := w.Open(s.stage); err != nil {
		return err
	}
	defer w.Close()
	var written []string
	for i := range s.Files {
		if s.Append && s.prepareAppend(i) {
			continue
		}
		if err := s.write(&w, i); err != nil {
			return err
		}
		written = append(written, stagedName(i))
		crashpoint.Reach("file-staged")
	}
	if len(written) == 0 {
		return nil
	}
	err := w.Sync(len(written), func(sync func(string) error) (err error) {
		for i := 0; err == nil && i < len(written); i++ {
			err = sync(written[i])
		}
		return err
	})
	return errors.Join(err, folder.Sync(s.stage), folder.Sync(s.dir))
}

func (s *sending) write(w *folder.Writer, file int) error {
	if m := &s.Messages[s.Files[file].Runs[0]]; !s.Append && m.Large == nil {
		return w.Write(stagedName(file), m.Body)
	}
	f, err := os.OpenFile(s.staged(file), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	return errors.Join(s.content(pieceWriter{f}, file), f.Close())
}

// A pieceWriter lets a crash test stop a file part of the way through.
type pieceWriter struct{ io.Writer }

func (w pieceWriter) Write(p []byte) (int, error) {
	defer crashpoint.Reach("file-writing")
	return w.Writer.Write(p)
}

var buffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 256<<10) }}

// content writes all that the batch has for a file.
func (s *sending) content(to io.Writer, file int) error {
	w := buffers.Get().(*bufio.Writer)
	defer buffers.Put(w)
	defer w.Reset(nil)
	w.Reset(to)
	for i := range s.Files[file].messages {
		if err := s.Messages[i].WriteBody(w); err != nil {
			return err
		}
		_, _ = w.Write(s.Separator) // Flush reports it
	}
	return w.Flush()
}

// commit finishes one file, and gives its messages their outcome. An error means that there is none yet.
func (s *sending) commit(ctx context.Context, file int) (err error) {
	var delivered int
	var outcome error
	if s.Files[file].Exists {
		delivered, outcome, err = s.extend(ctx, file)
	} else {
		outcome, err = s.move(file)
	}
	for i := range s.Files[file].messages {
		if s.Messages[i].Err, delivered = outcome, delivered-1; delivered >= 0 {
			s.Messages[i].Err = nil
		}
	}
	if s.Ordered && outcome != nil && !s.Append { // appends keep order within each file
		s.stopped = true
	}
	return err
}

func (s *sending) move(file int) (outcome, err error) {
	from, to := s.staged(file), s.path(file)
	if s.stageGone {
		return inDoubt(s.sys.Show(s.dir), "the hidden folder or file that would tell was removed"), nil
	}
	rename := s.sys.Move
	if s.Overwrite {
		rename = s.sys.Replace
	}
	if outcome = adapter.ErrNotTried; !s.stopped {
		if outcome = rename(from, to); outcome == nil {
			s.moved.Add(1)
			return nil, nil
		} else if unknown(outcome) {
			return nil, outcome
		}
	}
	// Whatever rename said, what counts is whether the file has left the stage.
	_, err = s.sys.Lstat(from)
	// A host that was paused in its first try may yet wake and rename it. Setting it aside decides that.
	aside := s.staged(len(s.Files) + file)
	if err == nil && s.Repeat {
		if raced := s.sys.Replace(from, aside); absent(raced) || unknown(raced) {
			err = raced
		}
	}
	switch {
	case absent(err) && s.Repeat:
		if _, err := s.sys.Lstat(aside); err == nil {
			return adapter.ErrNotTried, nil
		} else if !absent(err) {
			return nil, err
		} else if _, err := s.sys.Lstat(s.stage); err != nil {
			return nil, err
		}
		s.moved.Add(1)
		return nil, nil // delivered before the crash
	case absent(err):
		return inDoubt(s.sys.Show(s.dir), "something else moved it from the hidden place where it was written"), nil
	case err != nil:
		return nil, err
	case s.stopped || s.Append && errors.Is(outcome, fs.ErrExist):
		return adapter.ErrNotTried, nil
	case errors.Is(outcome, fs.ErrExist) && !s.Overwrite:
		return exists(s.sys.Show(to)), nil
	}
	return cannotWrite(s.sys.Show(to), outcome), nil
}

func inDoubt(where, why string) error {
	return adapter.InDoubt.Wrap(fmt.Errorf("in doubt: it may or may not have been written to %s, and %s; "+
		"resume it if the receiver lacks it, and otherwise terminate it", where, why))
}
