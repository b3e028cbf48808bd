package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sheaf-engine/sheaf/internal/folder"
)

// A disk is an ext4 file system of its own, so that syncing another saves nothing on it.
type disk struct {
	*app
	image, dir string
}

func (a *app) newDisk(name string, megabytes int64) *disk {
	d := &disk{a, filepath.Join(a.TempDir(), "image"), a.path(name)}
	a.must(errors.Join(os.MkdirAll(d.dir, 0o777), os.WriteFile(d.image, nil, 0o600), os.Truncate(d.image, megabytes<<20)))
	d.do("mkfs.ext4", "-q", "-m", "0", "-i", "4096", "-b", "4096", d.image)
	d.powerOn()
	a.Cleanup(func() { _ = syscall.Unmount(d.dir, syscall.MNT_DETACH) }) // a failure may have left it off
	return d
}

func (d *disk) do(command ...string) {
	if out, err := exec.CommandContext(d.Context(), command[0], command[1:]...).CombinedOutput(); err != nil {
		d.Fatalf("%s: %v: %s", command[0], err, out)
	}
}

// powerOn leaves out ext4's kindness to programs that rename without syncing, and its commits on a timer.
func (d *disk) powerOn() { d.do("mount", "-o", "loop,noauto_da_alloc,commit=600", d.image, d.dir) }

// cutPower throws away whatever has not been synced, and brings the disk up again.
func (d *disk) cutPower() {
	const shutdown, withoutFlushing = 0x8004587d, 2 // EXT4_IOC_SHUTDOWN
	f, err := os.Open(d.dir)
	d.must(err)
	d.must(errors.Join(unix.IoctlSetPointerInt(int(f.Fd()), shutdown, withoutFlushing), f.Close()))
	d.await("the disk to be free", func() bool { return syscall.Unmount(d.dir, 0) == nil })
	d.powerOn()
}

// fill takes all the space that is left, until empty is called.
func (d *disk) fill() (empty func()) {
	name := filepath.Join(d.dir, "filler")
	f, err := os.Create(name)
	if err != nil {
		return func() {} // it is full already
	}
	for size, step := int64(0), int64(1<<30); step >= 4096; {
		if unix.Fallocate(int(f.Fd()), 0, size, step) == nil {
			size += step
		} else {
			step /= 4
		}
	}
	d.must(f.Close())
	return func() { d.must(errors.Join(os.Remove(name), folder.Sync(d.dir))) } // space is free once the journal says so
}
