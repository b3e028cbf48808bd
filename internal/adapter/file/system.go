package file

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/folder"
)

// A System holds folders. An error of the kind Down means that the step may have been taken, or may yet be.
type System interface {
	// Show spells a path for people.
	Show(path string) string
	// Each calls do for each number below n, as many at once as suits the system, until one fails.
	Each(n int, do func(i int) error) error
	List(dir string, wanted func(name string) bool, visit func(fs.FileInfo)) error
	// Open reads a file, or gives adapter.ErrWithdrawn if it is not as it was listed.
	Open(path string, listed fs.FileInfo) (io.ReadCloser, error)
	Lstat(path string) (fs.FileInfo, error)
	// Move renames, unless the new name is taken, which gives fs.ErrExist.
	Move(from, to string) error
	Replace(from, to string) error
	Remove(path string) error
	// Make, Sync and Identity are as in package folder.
	Make(dir string) error
	Sync(dir string) error
	Identity(dir string) string
}

// A Server is a system elsewhere, whose clock is not ours and which may allow no folder to be made.
type Server interface {
	System
	// Create writes a new file, as durably as it can.
	Create(path string, write func(io.Writer) error) error
}

func unknown(err error) bool { return adapter.KindOf(err) == adapter.Down }

// local is this machine's file system.
type local struct{}

func (local) Show(path string) string                { return path }
func (local) Lstat(path string) (fs.FileInfo, error) { return os.Lstat(path) }
func (local) Move(from, to string) error             { return folder.Move(from, to) }
func (local) Replace(from, to string) error          { return os.Rename(from, to) }
func (local) Remove(path string) error               { return os.Remove(path) }
func (local) Make(dir string) error                  { return folder.Make(dir, 0o777) }
func (local) Sync(dir string) error                  { return folder.Sync(dir) }
func (local) Identity(dir string) string             { return folder.Identity(dir) }
func (local) Each(n int, do func(int) error) error   { return inTurn(n, do) }

func inTurn(n int, do func(int) error) (err error) {
	for i := 0; err == nil && i < n; i++ {
		err = do(i)
	}
	return err
}

func (local) List(dir string, wanted func(string) bool, visit func(fs.FileInfo)) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	for {
		names, err := f.Readdirnames(1024)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for _, name := range names {
			if !wanted(name) {
				continue
			}
			if info, err := os.Lstat(filepath.Join(dir, name)); err == nil {
				visit(info)
			} else if !absent(err) {
				return err
			}
		}
	}
}

func (local) Open(path string, listed fs.FileInfo) (io.ReadCloser, error) {
	f, err := folder.Open(path)
	if err != nil {
		return nil, err
	}
	opened, err := f.Stat()
	if named, _ := os.Lstat(path); err != nil || !os.SameFile(named, opened) || fingerprintOf(opened) != fingerprintOf(listed) {
		return nil, cmp.Or(f.Close(), err, adapter.ErrWithdrawn)
	}
	return f, nil
}
