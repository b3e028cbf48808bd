package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/crashpoint"
	"github.com/sheaf-engine/sheaf/internal/folder"
)

// A file is taken by renaming it to a hidden name that only its receipt knows. That
// one step decides: after a crash the hidden name says that it was taken, and
// whatever then has the old name is a new batch, however alike.
//
// A host that is paused just before that step may wake after another has finished it, and rename such a
// new batch. So with several hosts a file goes by way of a second hidden name, which decides nothing.

type receipt struct {
	Folder      string      `json:"folder"`
	Identity    string      `json:"identity"` // of the folder
	Archive     string      `json:"archive,omitzero"`
	Name        []byte      `json:"name"`
	Token       string      `json:"token"`
	Fingerprint fingerprint `json:"fingerprint"`
	Temporary   temporary   `json:"temporary,omitzero"`
}

// A fingerprint leaves out the inode, which a share may change when it is mounted again.
type fingerprint struct {
	Size     int64 `json:"size"`
	Modified int64 `json:"modified"`
}

func fingerprintOf(info fs.FileInfo) fingerprint {
	return fingerprint{info.Size(), info.ModTime().UnixNano()}
}

// A taking is a receipt with its paths worked out.
type taking struct {
	receipt
	System
	dir, path, halfway, hidden string
	archived                   string // the folder that it has been moved to
}

func (s *Source) taking(r adapter.Receipt) (t taking, err error) {
	err = adapter.Decode(r, &t.receipt)
	if t.System, t.dir = s.sys, s.dir; t.Folder != s.settings.Path {
		t.dir = s.folder(t.Folder)
	}
	hide := temporary(filepath.Join(t.dir, folder.Hidden+"*"))
	if t.Temporary != "" {
		hide = t.Temporary
	}
	t.path, t.halfway, t.hidden = filepath.Join(t.dir, string(t.Name)), hide.with(t.Token+"-"), hide.with(t.Token)
	return t, err
}

// each visits receipts, and then syncs their folders.
func (s *Source) each(receipts []adapter.Receipt, visit func(i int, t *taking) error) error {
	touched := make([][2]string, len(receipts))
	err := s.sys.Each(len(receipts), func(i int) error {
		t, err := s.taking(receipts[i])
		if err == nil {
			err = visit(i, &t)
		}
		if err != nil {
			return fmt.Errorf("cannot finish taking %s: %w", t.Show(t.path), err)
		}
		touched[i] = [2]string{t.archived, t.dir} // a file's arrival before its departure
		return nil
	})
	if err != nil {
		return err
	}
	var dirs []string
	for _, pair := range touched {
		for _, dir := range pair {
			if dir != "" && !slices.Contains(dirs, dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	for _, dir := range dirs {
		if err := s.sys.Sync(dir); err != nil {
			return fmt.Errorf("cannot sync the folder %s: %w", s.sys.Show(dir), reason(err))
		}
	}
	return nil
}

// Hold keeps a stored file from being offered again.
func (s *Source) Hold(r adapter.Receipt) {
	if t, err := s.taking(r); err == nil { // Confirm will report it
		s.setHeld(t.file(), true)
	}
}

// A heldFile is known by its fingerprint too, so that it keeps no other file of its name waiting.
type heldFile struct {
	path string
	fingerprint
}

func (t *taking) file() heldFile { return heldFile{t.path, t.Fingerprint} }

func (s *Source) setHeld(f heldFile, held bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held[f] = s; !held {
		delete(s.held, f)
	}
}

// LetGo implements adapter.InputKeeper.
func (s *Source) LetGo() {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.held, func(_ heldFile, by *Source) bool { return by == s })
}

func (a *Adapter) isHeld(f heldFile) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.held[f] != nil
}

// Confirm takes the files that are still as they were read.
func (s *Source) Confirm(ctx context.Context, receipts []adapter.Receipt) ([]error, error) {
	verdicts, free := make([]error, len(receipts)), make([]heldFile, len(receipts))
	err := s.each(receipts, func(i int, t *taking) (err error) {
		verdicts[i], err = t.take(ctx, s.isHeld(t.file()))
		if _, stuck := errors.AsType[unremovable](verdicts[i]); stuck || err != nil || errors.Is(verdicts[i], adapter.ErrAway) {
			s.setHeld(t.file(), true)
		} else {
			free[i] = t.file()
		}
		crashpoint.Reach("file-taken")
		return err
	})
	for i := 0; err == nil && i < len(free); i++ {
		s.setHeld(free[i], false)
	}
	return verdicts, err
}

type unremovable struct{ error }

// errMoved means that a file was not where it was looked for.
var errMoved = errors.New("it has been moved")

// take is told whether time has passed since the file was read.
func (t *taking) take(ctx context.Context, late bool) (verdict, err error) {
	const looks = 3 // as the host that stored it may have woken, and can move it twice
	var info fs.FileInfo
	err = errMoved
	for i := 0; i < looks && errors.Is(err, errMoved); i++ {
		info, err = t.hide(ctx)
	}
	switch _, stuck := errors.AsType[unremovable](err); {
	case errors.Is(err, errMoved) && late:
		return t.inDoubt(), nil
	case errors.Is(err, errMoved):
		return adapter.ErrWithdrawn, nil
	case stuck || errors.Is(err, adapter.ErrWithdrawn):
		return err, nil
	case err != nil:
		return nil, err
	// A power cut shortens a file that its writer did not sync, and then the stored copy is the better one.
	case fingerprintOf(info) != t.Fingerprint && (!late || info.Size() >= t.Fingerprint.Size):
		return adapter.ErrWithdrawn, t.moveInto(t.dir, t.hidden)
	}
	return nil, nil
}

// hide gives the file its hidden name, unless it has that already, and returns what is there.
func (t *taking) hide(ctx context.Context) (fs.FileInfo, error) {
	shared, isHalfway := adapter.HasFence(ctx), false
	if shared { // in the order in which it moves, so that it cannot slip past
		_, err := t.Lstat(t.halfway)
		if isHalfway = err == nil; err != nil && !absent(err) {
			return nil, reason(err)
		}
	}
	if info, err := t.Lstat(t.hidden); !absent(err) {
		return info, reason(err)
	} else if isHalfway {
		return t.passOn(ctx)
	}
	switch info, err := t.Lstat(t.path); {
	case absent(err):
		return nil, errMoved
	case err != nil:
		return nil, reason(err)
	case fingerprintOf(info) != t.Fingerprint:
		return nil, adapter.ErrWithdrawn
	}
	if err := adapter.Fenced(ctx); err != nil {
		return nil, err
	} else if !shared {
		return t.arrival(t.hidden, t.Replace(t.path, t.hidden))
	}
	if err := t.Move(t.path, t.halfway); errors.Is(err, fs.ErrExist) {
		return nil, errMoved
	} else if err != nil {
		if _, err := t.arrival(t.halfway, err); err != nil {
			return nil, err
		}
	}
	return t.passOn(ctx)
}

// passOn takes a file that is halfway. If another host may have taken over, that may be a new one, and is put back.
func (t *taking) passOn(ctx context.Context) (fs.FileInfo, error) {
	if fenced := adapter.Fenced(ctx); fenced != nil {
		if err := t.moveInto(t.dir, t.halfway); err != nil && !absent(err) {
			return nil, err
		}
		return nil, fenced
	}
	return t.arrival(t.hidden, t.Replace(t.halfway, t.hidden))
}

// arrival returns what a rename has left at a path, as a share may report failure for one that it made.
func (t *taking) arrival(path string, moveErr error) (fs.FileInfo, error) {
	if unknown(moveErr) {
		return nil, moveErr
	}
	info, err := t.Lstat(path)
	if absent(err) && absent(moveErr) {
		return nil, errMoved
	} else if absent(err) && moveErr != nil {
		return nil, unremovable{fmt.Errorf("cannot remove %s: %w; it will not be published again, so correct the folder's permissions",
			t.Show(t.path), reason(moveErr))}
	}
	return info, reason(err)
}

func (t *taking) inDoubt() error {
	why := errors.New("something else has removed it")
	if t.System.Identity(t.dir) != t.receipt.Identity {
		why = adapter.ErrAway
	}
	return adapter.InDoubt.Wrap(fmt.Errorf("%s was stored but not taken, and %w; terminate these messages if it comes again or was withdrawn, "+
		"and otherwise resume them", t.Show(t.path), why))
}

// moveInto gives a file its own name in dir or, if that is in use, one with the token in it.
func (t *taking) moveInto(dir, from string) error {
	name := string(t.Name)
	err := t.Move(from, filepath.Join(dir, name))
	if errors.Is(err, fs.ErrExist) {
		ext := filepath.Ext(name)
		stem := strings.TrimSuffix(name, ext)
		err = t.Move(from, filepath.Join(dir, stem[:min(len(stem), 200)]+"."+t.Token+ext))
	}
	return reason(err)
}

// Release removes or archives taken files.
func (s *Source) Release(_ context.Context, receipts []adapter.Receipt) error {
	return s.each(receipts, func(_ int, t *taking) error {
		defer crashpoint.Reach("file-released")
		switch info, err := t.Lstat(t.hidden); {
		case absent(err):
			if t.System.Identity(t.dir) != t.receipt.Identity { // it was away, and is watched for no longer
				s.setHeld(t.file(), false)
			}
			return nil
		case err != nil:
			return reason(err)
		case fingerprintOf(info) != t.Fingerprint:
			s.log.Warn("put back: it was written to after it was published, and will be read again whole; raise settle", "source", t.Show(t.path))
			return t.moveInto(t.dir, t.hidden)
		case t.Archive == "":
			return reason(t.Remove(t.hidden))
		}
		dir := s.folder(t.Archive)
		if err := t.archive(dir); err != nil {
			return fmt.Errorf("cannot archive it in %s: %w", t.Show(dir), reason(err))
		}
		t.archived = dir
		return nil
	})
}

func (t *taking) archive(dir string) error {
	if err := t.Make(dir); err != nil {
		return err
	}
	if err := t.moveInto(dir, t.hidden); unknown(err) || !errors.Is(err, syscall.EXDEV) && !errors.Is(err, errOtherDrive) {
		return err
	}
	copied := filepath.Join(dir, filepath.Base(t.hidden))
	for _, step := range []func() error{
		func() error { return copyFile(t.hidden, copied) },
		func() error { return t.moveInto(dir, copied) },
		func() error { return folder.Sync(dir) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return os.Remove(t.hidden)
}

// errOtherDrive is EXDEV on Windows. Elsewhere it is EEXIST, which moveInto has dealt with.
const errOtherDrive = syscall.Errno(17)

func copyFile(from, to string) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, info.Mode().Perm()|0o200)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Sync(), out.Close())
}
