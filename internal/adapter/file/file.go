// Package file is BizTalk's FILE adapter, made exactly-once.
package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/sheaf-engine/sheaf/internal/adapter"
)

// Name is the adapter's in BizTalk.
const Name = "FILE"

// An Adapter makes the sources and targets of one application, which may share folders.
type Adapter struct {
	sys     System
	server  Server // the same, unless that is local
	writer  string // of receipts and plans
	resolve func(path string) string
	log     *slog.Logger
	sources []*Source

	mu       sync.Mutex
	held     map[heldFile]*Source // inputs that are stored but not yet taken
	reserved map[string]string    // files being appended to, and by which batch
	freed    chan struct{}        // closed when a reservation ends
}

// New returns an adapter that finds folders with resolve. Receipts and plans keep
// paths as they were configured, so they hold when the application is moved.
func New(resolve func(path string) string, log *slog.Logger) *Adapter {
	return &Adapter{
		writer: Name, sys: local{}, resolve: resolve, log: log,
		held: map[heldFile]*Source{}, reserved: map[string]string{}, freed: make(chan struct{}),
	}
}

// On returns an adapter, of another name, for the folders of a server. Its targets cannot append.
func On(name string, server Server, log *slog.Logger) *Adapter {
	a := New(nil, log)
	a.sys, a.server, a.writer = server, server, name
	return a
}

func (a *Adapter) folder(configured string) string {
	if a.server != nil {
		return filepath.Clean(configured)
	}
	path := a.resolve(configured)
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

// A place is a folder, looked at once, since each is compared with all the others.
type place struct {
	dir   string
	found fs.FileInfo // nil if it was not there
}

func (a *Adapter) placeOf(dir string) place {
	if a.server != nil {
		return place{dir: dir}
	}
	found, _ := os.Stat(dir)
	return place{dir, found}
}

// is also sees through links, if the folders existed.
func (p *place) is(other *place) bool { return p.dir == other.dir || os.SameFile(p.found, other.found) }

// reserve waits until no other batch has any of the files, and takes them all.
func (a *Adapter) reserve(ctx context.Context, batchID string, paths []string) error {
	late := time.After(5 * time.Second)
	for {
		a.mu.Lock()
		busy, freed := slices.ContainsFunc(paths, func(p string) bool { return a.reserved[p] != "" }), a.freed
		for i := 0; !busy && i < len(paths); i++ {
			a.reserved[paths[i]] = batchID
		}
		if a.mu.Unlock(); !busy {
			return nil
		}
		select {
		case <-freed:
		case <-late:
			return fmt.Errorf("%w, as another port has yet to finish with the same file", adapter.ErrNotTried)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (a *Adapter) unreserve(batchID string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for path, owner := range a.reserved {
		if owner == batchID {
			delete(a.reserved, path)
		}
	}
	close(a.freed)
	a.freed = make(chan struct{})
}

func absent(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) }

// reason strips an error of paths, which may be temporary and would make each retry's differ.
func reason(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	if e, ok := errors.AsType[*os.LinkError](err); ok {
		return e.Err
	}
	return err
}
