package main

import (
	"go/build"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sheaf-engine/sheaf/internal/testkit"
)

func TestImportsPointDownTheTableOfPackages(t *testing.T) {
	_, table, _ := strings.Cut(string(testkit.Read(t, filepath.Join(testkit.Root(), "docs", "architecture.md"))), "## Packages")
	table, _, _ = strings.Cut(table, "\n## ")
	rows := map[string]int{}
	for i, row := range regexp.MustCompile(`(?m)^\|[^|]*\|([^|]*)\|`).FindAllStringSubmatch(table, -1) {
		for name := range strings.SplitSeq(row[1], ",") {
			rows[strings.Trim(name, " `")] = i
		}
	}
	internal := filepath.Join(testkit.Root(), "internal")
	err := fs.WalkDir(os.DirFS(internal), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		} else if strings.Contains(name, "test") {
			return fs.SkipDir
		}
		p, _ := build.ImportDir(filepath.Join(internal, name), 0) // a folder of no Go files has none
		if len(p.GoFiles) > 0 && rows[name] == 0 {
			t.Errorf("%s is not in the table", name)
		}
		for _, path := range p.Imports {
			if other, ours := strings.CutPrefix(path, "github.com/sheaf-engine/sheaf/internal/"); ours && rows[other] < rows[name] {
				t.Errorf("%s imports %s, which is above it", name, other)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
