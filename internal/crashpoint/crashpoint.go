//go:build crashpoints && unix

package crashpoint

import (
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

var (
	wanted, count, _ = strings.Cut(os.Getenv("SHEAF_CRASH_AT"), ":")
	reached          atomic.Int64
)

// Reach kills the process if SHEAF_CRASH_AT is "point:n" and this is the nth arrival there. With SHEAF_CRASH_BY=pause it stops it instead.
func Reach(point string) {
	if point != wanted || strconv.FormatInt(reached.Add(1), 10) != count {
		return
	}
	if os.Getenv("SHEAF_CRASH_BY") == "pause" {
		_, _ = os.Stderr.WriteString("pausing\n")
		_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
		time.Sleep(10 * time.Millisecond) // as the signal may go to another thread
	} else if self, err := os.FindProcess(os.Getpid()); err == nil && self.Kill() == nil {
		select {}
	}
}
