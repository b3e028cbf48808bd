package file

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/crashpoint"
)

// On a server a stage is no folder, but loose files with temporary names. An empty one, made
// first and removed last, stands for the folder: whatever sweeps the others away takes it too.

// A temporary is a path whose last * stands for what makes it unique.
type temporary string

func (t temporary) with(token string) string {
	i := strings.LastIndexByte(string(t), '*')
	return string(t[:i]) + token + string(t[i+1:])
}

// has reports whether a name is that of a temporary file whose token begins so.
func (t temporary) has(name, token string) bool {
	before, after, _ := strings.Cut(filepath.Base(string(t)), "*")
	return t != "" && strings.HasPrefix(name, before+token) && strings.HasSuffix(name, after)
}

func (t temporary) staged(batchID string, file int) string {
	return t.with(batchID + "-" + strconv.Itoa(file))
}

// A trace is what a batch that this process has seen may have left on the server.
type trace int

const (
	anything trace = iota
	nothing
	onlyMarker
)

func (t *Target) prepareLoose(ctx context.Context, b *adapter.Batch) (*plan, error) {
	t.traces.Store(b.ID, nothing)
	if err := t.sys.Make(t.dir); err != nil {
		return nil, err
	}
	t.litter.Range(func(id, _ any) bool {
		if t.sweep(t.temporary, id.(string)) == nil {
			t.litter.Delete(id)
		}
		return true
	})
	s := t.sending(b, t.assign(b))
	if dir := filepath.Dir(s.stage); dir != t.dir {
		if err := t.sys.Make(dir); err != nil {
			return nil, err
		}
	}
	t.traces.Delete(b.ID)
	err := t.server.Create(s.stage, func(io.Writer) error { return nil })
	if err != nil && !unknown(err) {
		err = fmt.Errorf("%w, for a temporary file named as %s", reason(err), filepath.Base(string(t.temporary)))
	} else if err == nil {
		err = t.sys.Each(len(s.Files), func(i int) error {
			defer crashpoint.Reach("file-staged")
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return t.server.Create(s.staged(i), func(w io.Writer) error { return s.content(pieceWriter{w}, i) })
		})
	}
	if err != nil {
		return nil, err
	}
	return s.plan, t.sys.Sync(filepath.Dir(s.stage))
}

// forgetLoose tidies up now or, failing that, before the next batch.
func (t *Target) forgetLoose(where temporary, batchID string) (err error) {
	switch left, _ := t.traces.LoadAndDelete(batchID); left {
	case nothing:
	case onlyMarker:
		err = t.sys.Remove(where.with(batchID))
	default:
		err = t.sweep(where, batchID)
	}
	if err == nil || absent(err) {
		return nil
	}
	t.litter.Store(batchID, nil)
	return reason(err)
}

func (t *Target) sweep(where temporary, batchID string) error {
	dir, paths := filepath.Dir(string(where)), []string(nil)
	err := t.sys.List(dir, func(name string) bool { return where.has(name, batchID) }, func(info fs.FileInfo) {
		paths = append(paths, filepath.Join(dir, info.Name()))
	})
	if absent(err) {
		return nil
	} else if err != nil {
		return err
	}
	return t.sys.Each(len(paths), func(i int) error {
		if err := t.sys.Remove(paths[i]); !absent(err) {
			return err
		}
		return nil
	})
}
