//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/sheaf-engine/sheaf/internal/testkit"
)

// A console block in the docs is one command and all that it prints.
var consoleBlock = regexp.MustCompile("(?s)```console\n\\$ (.*?)\n(.*?)```")

func TestDocsShowWhatCommandsPrint(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(filepath.Join(dir, "examples"), os.DirFS(filepath.Join(testkit.Root(), "examples"))); err != nil {
		t.Fatal(err)
	}
	pages, _ := filepath.Glob(filepath.Join(testkit.Root(), "docs", "*.md"))
	shown := 0
	for _, page := range append(pages, filepath.Join(testkit.Root(), "README.md")) {
		for _, block := range consoleBlock.FindAllStringSubmatch(string(testkit.Read(t, page)), -1) {
			cmd := exec.CommandContext(t.Context(), "sh", "-c", block[1])
			cmd.Dir = dir
			if got, _ := cmd.CombinedOutput(); string(got) != block[2] {
				t.Errorf("%s: %s\ngot:\n%swant:\n%s", page, block[1], got, block[2])
			}
			shown++
		}
	}
	if shown < 5 {
		t.Errorf("only %d commands were found", shown)
	}
}
