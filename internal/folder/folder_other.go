//go:build !linux

package folder

import (
	"errors"
	"os"
	"path/filepath"
)

type writer struct{ dir string }

func (w *writer) open(dir string) error {
	w.dir = dir
	return nil
}

func (w *writer) write(name string, data []byte) error {
	f, err := os.OpenFile(filepath.Join(w.dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Close())
}

func (w *writer) syncAll() error { return errors.ErrUnsupported }

func (w *writer) close() {}

// renameNew renames unless the new name is taken.
func renameNew(from, to string) error { return linkNew(from, to) }
