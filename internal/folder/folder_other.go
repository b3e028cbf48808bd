//go:build !linux

package folder

import (
	"errors"
	"os"
	"path/filepath"
)

// A Writer creates files in one folder.
type Writer struct{ path string }

// Open starts on a folder.
func (w *Writer) Open(dir string) error {
	w.path = dir
	return nil
}

// Write creates a file that must not exist.
func (w *Writer) Write(name string, data []byte) error {
	f, err := os.OpenFile(filepath.Join(w.path, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Close())
}

func (w *Writer) syncAll() error { return errors.ErrUnsupported }

// Close lets go of the folder.
func (w *Writer) Close() {}

// Open is os.Open.
func Open(name string) (*os.File, error) { return os.Open(name) }

// BeingWritten cannot tell here whether a file is open for writing.
func BeingWritten(string) bool { return false }

// Exclude cannot keep others from opening a file here.
func Exclude(*os.File) (admit func(), ok bool) { return func() {}, false }

// WakeOnOpen has nothing to do here.
func WakeOnOpen(*os.File) {}

// WriteBack leaves it all to the sync here.
func WriteBack(*os.File, int64, int64) {}
