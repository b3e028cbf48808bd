package cli

import (
	"os"

	"golang.org/x/sys/unix"
)

// widenPipe lets a pipe hold a whole block, so that its two ends take turns less often.
func widenPipe(f *os.File) {
	_, _ = unix.FcntlInt(f.Fd(), unix.F_SETPIPE_SZ, 1<<20) // it need not be a pipe
}

// openFile spares the five system calls with which os.Open tries to poll a file,
// which count when each file holds one record.
func openFile(name string) (*os.File, error) {
	fd, err := unix.Open(name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return os.Open(name) // for its retries and its error
	}
	return os.NewFile(uintptr(fd), name), nil
}
