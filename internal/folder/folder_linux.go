package folder

import (
	"cmp"
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// A Writer creates files relative to an open folder, with three system calls each.
type Writer struct {
	path string
	dir  int
}

// Open starts on a folder.
func (w *Writer) Open(dir string) (err error) {
	w.path = dir
	w.dir, err = unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	return err
}

// Write creates a file that must not exist.
func (w *Writer) Write(name string, data []byte) error {
	fd, err := retry(func() (int, error) {
		return unix.Openat(w.dir, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o666)
	})
	if err != nil {
		return &fs.PathError{Op: "create", Path: name, Err: err}
	}
	for len(data) > 0 && err == nil {
		var n int
		n, err = retry(func() (int, error) { return unix.Write(fd, data) })
		data = data[max(n, 0):]
	}
	if err = cmp.Or(err, unix.Close(fd)); err != nil {
		return &fs.PathError{Op: "write", Path: name, Err: err}
	}
	return nil
}

func retry(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}

func (w *Writer) syncAll() error { return unix.Syncfs(w.dir) }

// Close lets go of the folder.
func (w *Writer) Close() { _ = unix.Close(w.dir) }

func renameExclusive(from, to string) error {
	err := unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE)
	if errors.Is(err, unix.EINVAL) {
		return errors.ErrUnsupported
	}
	return err
}

// Open is os.Open without the five system calls with which that tries to poll a file,
// which count when each file holds one record.
func Open(name string) (*os.File, error) {
	fd, err := unix.Open(name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return os.Open(name) // for its retries and its error
	}
	return os.NewFile(uintptr(fd), name), nil
}

// BeingWritten reports whether a process on this machine has a file open for writing.
// The kernel tells only the file's owner, or root; anyone else is told no.
func BeingWritten(name string) bool {
	fd, err := unix.Open(name, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK|unix.O_NOFOLLOW, 0)
	if err != nil {
		return errors.Is(err, unix.EAGAIN)
	}
	defer unix.Close(fd) //nolint:errcheck // nothing was written
	if _, err = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK); !errors.Is(err, unix.EAGAIN) {
		return false
	}
	// Network file systems give the same answer whenever their server has granted nothing.
	var s unix.Statfs_t
	if unix.Fstatfs(fd, &s) != nil {
		return false
	}
	switch uint32(s.Type) {
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC:
		return false
	}
	return true
}

// Exclude makes whoever opens f wait until admit is called. It fails if someone
// has f open already, or if the system cannot do it.
func Exclude(f *os.File) (admit func(), ok bool) {
	_, err := unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_WRLCK)
	return func() { _, _ = unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_UNLCK) }, err == nil // closing f would end it too
}

// WakeOnOpen has this process continued, should it be stopped, when Exclude makes someone wait.
func WakeOnOpen(f *os.File) {
	_, _ = unix.FcntlInt(f.Fd(), unix.F_SETSIG, int(unix.SIGCONT)) // without it, the system ends the wait after 45 seconds
}

// WriteBack starts to put some of a file on disk, so that a later sync has less to wait for.
func WriteBack(f *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(f.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE) // the sync reports any failure
}
