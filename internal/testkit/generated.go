package testkit

import (
	"os"
	"path/filepath"
	"testing"
)

// Generated checks that a file of the project has this text or, with SHEAF_TEST_UPDATE set, writes it.
func Generated(t *testing.T, name, text string) {
	t.Helper()
	path := filepath.Join(Root(), name)
	if os.Getenv("SHEAF_TEST_UPDATE") != "" {
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	} else if string(Read(t, path)) != text {
		t.Errorf("%s is out of date; run: SHEAF_TEST_UPDATE=1 go test ./bench ./cmd/sheaf ./internal/config -run Current", name)
	}
}
