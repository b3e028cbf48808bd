package sftp

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/pkg/sftp"
	"golang.org/x/sync/errgroup"

	"github.com/sheaf-engine/sheaf/internal/adapter"
)

// These make a server a file.Server, whose paths are spelt as this machine's are.

func (s *server) do(name string, call func(l *link, name string) error) error {
	l, err := s.connect()
	if err != nil {
		return err
	}
	return l.do(func() error { return call(l, filepath.ToSlash(name)) })
}

func (s *server) Show(name string) string {
	if name = filepath.ToSlash(name); !path.IsAbs(name) {
		name = "/~/" + name
	}
	return "sftp://" + s.address + strings.TrimSuffix(name, "/.")
}

func (s *server) Identity(string) string { return s.user + "@" + s.address }

func (s *server) Each(n int, do func(int) error) error {
	var workers errgroup.Group
	var next atomic.Int64
	for range min(n, s.atOnce) {
		workers.Go(func() error {
			for i := int(next.Add(1)); i <= n; i = int(next.Add(1)) {
				if err := do(i - 1); err != nil {
					next.Store(int64(n))
					return err
				}
			}
			return nil
		})
	}
	return workers.Wait()
}

func (s *server) List(dir string, wanted func(string) bool, visit func(fs.FileInfo)) error {
	var all []fs.FileInfo
	err := s.do(dir, func(l *link, dir string) (err error) { all, err = l.ReadDir(dir); return err })
	for i := 0; err == nil && i < len(all); i++ {
		if name := all[i].Name(); filepath.IsLocal(name) && name == filepath.Base(name) && name != "." && wanted(name) {
			visit(all[i])
		}
	}
	return err
}

func (s *server) Lstat(name string) (info fs.FileInfo, err error) {
	err = s.do(name, func(l *link, name string) (err error) { info, err = l.Lstat(name); return err })
	return info, err
}

func (s *server) Remove(name string) error { return s.do(name, (*link).Remove) }

func (s *server) Make(dir string) error { return s.do(dir, (*link).MkdirAll) }

// Move looks first, unless the server's rename is known to refuse, as the protocol says that it should.
func (s *server) Move(from, to string) error {
	taken := false
	err := s.do(from, func(l *link, from string) (err error) {
		to := filepath.ToSlash(to)
		if l.refuses {
			if err = l.Rename(from, to); err == nil || absent(err) {
				return err
			}
		}
		switch _, found := l.Lstat(to); {
		case found == nil:
			taken = true
			return nil
		case !l.refuses:
			return l.Rename(from, to)
		case absent(found) && errors.Is(err, fs.ErrPermission) && l.replaces: // OpenSSH renames by a link, which Linux forbids to another's file
			return l.PosixRename(from, to)
		}
		return err
	})
	if taken {
		return fs.ErrExist
	}
	return err
}

// Replace removes the old file first if it must. A reader may then find none, but never half of one.
func (s *server) Replace(from, to string) error {
	return s.do(from, func(l *link, from string) error {
		to := filepath.ToSlash(to)
		if l.replaces {
			if err := l.PosixRename(from, to); !unsupported(err) {
				return err
			}
		}
		err := l.Rename(from, to)
		if _, refused := errors.AsType[*sftp.StatusError](err); !refused {
			return err
		} else if _, err := l.Lstat(from); err != nil { // it was moved before, and the other is that very file
			return err
		}
		if info, found := l.Lstat(to); found != nil || info.IsDir() {
			return err
		} else if err := l.Remove(to); err != nil && !absent(err) {
			return err
		}
		return l.Rename(from, to)
	})
}

func unsupported(err error) bool {
	status, ok := errors.AsType[*sftp.StatusError](err)
	return ok && status.FxCode() == sftp.ErrSSHFxOpUnsupported
}

// Sync uses OpenSSH's willingness to open a folder as a file. Other servers refuse, and nothing more can be done.
func (s *server) Sync(dir string) error {
	err := s.do(dir, func(l *link, dir string) error {
		if !l.refuses {
			return nil
		}
		f, err := l.Open(dir)
		if err != nil {
			return err
		}
		return cmp.Or(f.Sync(), f.Close())
	})
	if adapter.KindOf(err) != adapter.Down {
		return nil
	}
	return err
}

// window is how much of a large file is asked for at once.
const window = 2 << 20

func (s *server) Create(name string, write func(io.Writer) error) error {
	r := &remote{}
	if err := r.open(s, name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC); err != nil {
		return err
	}
	err := write(r)
	if err == nil && r.link.syncs && r.at > 0 {
		if err = r.link.do(r.file.Sync); unsupported(err) {
			err = nil
		}
	}
	return cmp.Or(err, r.Close()) // many servers report a full disk only now
}

// A remote is an open file.
type remote struct {
	link *link
	file *sftp.File
	at   int64
}

func (r *remote) open(s *server, name string, flags int) error {
	return s.do(name, func(l *link, name string) (err error) {
		r.link = l
		r.file, err = l.OpenFile(name, flags)
		return err
	})
}

func (r *remote) Write(p []byte) (n int, err error) {
	err = r.link.do(func() (err error) { n, err = r.file.Write(p); return err })
	r.at += int64(n)
	return n, err
}

func (r *remote) Close() error {
	if r.file == nil {
		return nil
	}
	return r.link.do(r.file.Close)
}

// small is the size up to which a file is fetched as it is opened.
const small = 128 << 10

func (s *server) Open(name string, listed fs.FileInfo) (io.ReadCloser, error) {
	d := &download{server: s, name: name, size: listed.Size()}
	if d.size > small {
		return &buffered{download: d}, nil
	}
	defer d.Close() //nolint:errcheck // nothing was written
	data := make([]byte, d.size+1)
	n, err := io.ReadFull(d, data)
	if !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, err
	}
	return io.NopCloser(bytes.NewReader(data[:n])), nil
}

// A download reads a file that must have the size that it was listed with.
type download struct {
	remote
	server *server
	name   string
	size   int64
}

func (d *download) Read(p []byte) (n int, err error) {
	if d.file == nil {
		if err := d.open(d.server, d.name, os.O_RDONLY); absent(err) {
			return 0, adapter.ErrWithdrawn
		} else if err != nil {
			return 0, err
		}
	}
	// The library takes a short answer for the end, so only an empty one is believed.
	err = d.link.do(func() (err error) {
		if n, err = d.file.ReadAt(p[:min(int64(len(p)), max(d.size-d.at, 1))], d.at); errors.Is(err, io.EOF) {
			return nil
		}
		return err
	})
	switch d.at += int64(n); {
	case err != nil || n > 0 && d.at <= d.size:
		return n, err
	case d.at == d.size:
		return 0, io.EOF
	}
	if info, err := d.server.Lstat(d.name); absent(err) || err == nil && info.Size() != d.size || !d.link.alive() {
		return 0, adapter.ErrWithdrawn
	}
	return 0, adapter.Down.Wrap(fmt.Errorf("cannot read %s: the server lists %d bytes but gives another number; ask its owner to serve files as they are",
		d.server.Show(d.name), d.size))
}

// buffered makes each read a large one, whose requests overlap.
type buffered struct {
	*download
	buffer *bufio.Reader
}

func (b *buffered) Read(p []byte) (int, error) {
	if b.buffer == nil {
		b.buffer = bufio.NewReaderSize(b.download, int(min(b.size, window)))
	}
	n, err := b.buffer.Read(p)
	if errors.Is(err, fs.ErrPermission) {
		err = fmt.Errorf("cannot read %s: %w; correct its permissions", b.server.Show(b.name), err)
	}
	return n, err
}
