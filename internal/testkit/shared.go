// Package testkit holds what the tests of several packages share.
package testkit

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// Root returns the project's top folder.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Missing skips a test for want of something, or fails it where SHEAF_TEST_STRICT
// says that everything should be there.
func Missing(tb testing.TB, what string) {
	tb.Helper()
	if os.Getenv("SHEAF_TEST_STRICT") != "" {
		tb.Fatalf("%s is missing", what)
	}
	tb.Skipf("skipped: %s is missing", what)
}

// Corpus returns a path in the public test corpus, which lies beside the checkout.
func Corpus(tb testing.TB, path ...string) string {
	tb.Helper()
	dir := filepath.Join(Root(), "..", "shared", "corpus")
	if _, err := os.Stat(dir); err != nil {
		Missing(tb, "../shared/corpus")
	}
	return filepath.Join(dir, filepath.Join(path...))
}

// Cases reads an index of the corpus: a row for each case, by column name.
func Cases(tb testing.TB, path ...string) (rows []map[string]string) {
	tb.Helper()
	var columns []string
	for line := range strings.Lines(string(Read(tb, Corpus(tb, path...)))) {
		cells := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
		if columns == nil {
			columns = cells
			continue
		}
		row := map[string]string{}
		for i, cell := range cells {
			row[columns[i]] = cell
		}
		rows = append(rows, row)
	}
	return rows
}

// Read returns a file's content.
func Read(tb testing.TB, path string) []byte {
	tb.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

// Folder writes files, given by slash-separated path, into a new temporary folder.
func Folder(tb testing.TB, files map[string]string) string {
	tb.Helper()
	dir := tb.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			tb.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			tb.Fatal(err)
		}
	}
	return dir
}
