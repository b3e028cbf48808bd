// Package folder puts files into folders so that a crash or a reader never meets half of one.
package folder

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
)

// Hidden begins the name of everything temporary that sheaf puts in a user's folder.
const Hidden = ".sheaf-"

// fewFiles is how many are quicker to sync one by one than by syncing the file system.
const fewFiles = 16

// Sync makes the content of files durable. Each must call its argument with each of count names.
func (w *Writer) Sync(count int, each func(sync func(name string) error) error) error {
	if count > fewFiles {
		if err := w.syncAll(); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	return each(func(name string) error { return syncPath(filepath.Join(w.path, name), os.O_WRONLY) })
}

// Sync makes a folder's entries durable.
func Sync(path string) error {
	if runtime.GOOS == "windows" {
		return nil // it cannot sync a folder, and journals renames itself
	}
	err := syncPath(path, os.O_RDONLY)
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) {
		return nil // nor can some network file systems
	}
	return err
}

func syncPath(path string, flag int) error {
	f, err := os.OpenFile(path, flag, 0)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// Make makes a folder and any that it lacks above, durably.
func Make(path string, perm fs.FileMode) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil
	}
	top := nearestFolder(path)
	if err := os.MkdirAll(path, perm); err != nil {
		return err
	}
	return syncAbove(path, top)
}

// syncAbove syncs each folder from path's parent up to top.
func syncAbove(path, top string) error {
	for path != top {
		path = filepath.Dir(path)
		if err := Sync(path); err != nil {
			return err
		}
	}
	return nil
}

// Move renames unless the new name is taken, which gives fs.ErrExist. The file never
// has both names, so after a crash the old name tells whether it was moved.
func Move(from, to string) error { return renameNew(from, to, lookThenRename) }

// renameNew renames unless the new name is taken.
func renameNew(from, to string, otherwise func(from, to string) error) error {
	err := renameExclusive(from, to)
	if errors.Is(err, errors.ErrUnsupported) {
		return otherwise(from, to)
	}
	return err
}

// On file systems that cannot rename without replacing, such as NFS, one guarantee
// must give: linkNew may leave both names, and lookThenRename can race with another process.

func linkNew(from, to string) error {
	if err := os.Link(from, to); err == nil {
		return os.Remove(from)
	}
	return lookThenRename(from, to)
}

var looking sync.Mutex

func lookThenRename(from, to string) error {
	looking.Lock()
	defer looking.Unlock()
	if _, err := os.Lstat(to); err == nil {
		return fs.ErrExist
	}
	return os.Rename(from, to)
}
