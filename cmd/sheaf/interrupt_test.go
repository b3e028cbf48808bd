//go:build unix

package main

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// stopMidway signals a split that has staged records and is waiting for more
// input. It returns what is then in the output folder, which existed beforehand.
func stopMidway(t *testing.T, signal syscall.Signal) (names []string) {
	t.Helper()
	dir := t.TempDir()
	cmd := exec.CommandContext(t.Context(), "sheaf", "split", "--at", "/R", "-o", dir)
	stdin, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	// This is far more than a pipe and the workers hold, so the write ends only once files exist.
	if _, err := io.WriteString(stdin, "<R>"+strings.Repeat("<a>"+strings.Repeat("x", 50_000)+"</a>", 400)); err != nil {
		t.Fatal(err)
	}
	if staged, _ := filepath.Glob(filepath.Join(dir, ".sheaf-*", "*.xml")); len(staged) == 0 {
		t.Fatal("nothing was staged")
	}
	if err := cmd.Process.Signal(signal); err != nil {
		t.Fatal(err)
	}
	if cmd.Wait() == nil {
		t.Error("the split claimed success")
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestInterruptLeavesNothing(t *testing.T) {
	if left := stopMidway(t, syscall.SIGTERM); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestKillLeavesOnlyTheHiddenStagingFolder(t *testing.T) {
	if left := stopMidway(t, syscall.SIGKILL); len(left) != 1 || !strings.HasPrefix(left[0], ".sheaf-") {
		t.Errorf("left behind: %v", left)
	}
}
