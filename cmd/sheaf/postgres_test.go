package main

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sheaf-engine/sheaf/internal/testkit/dbtest"
)

// storeVariable holds the URL under which mainOnStore keeps MessageBoxes.
const storeVariable = "SHEAF_TEST_STORE"

// TestScriptsOnPostgreSQL runs once more the scripts that are about the engine, with each MessageBox in PostgreSQL.
func TestScriptsOnPostgreSQL(t *testing.T) {
	params, store := scriptParams(), dbtest.Store(t)
	setup := params.Setup
	params.Dir, params.Setup = "", func(env *testscript.Env) error {
		env.Setenv(storeVariable, store)
		return setup(env)
	}
	for _, name := range []string{"aggregate", "call", "operate", "ports", "process", "resume", "run"} {
		params.Files = append(params.Files, filepath.Join("testdata", name+".txtar"))
	}
	testscript.Run(t, params)
}

// mainOnStore is main, but that it first gives the application a store if storeVariable is set. The
// schema's name is kept where SQLite's file would be, so that a script starts afresh in the same way.
func mainOnStore() {
	if url := os.Getenv(storeVariable); url != "" && len(os.Args) > 2 && !slices.Contains([]string{"init", "check", "explain"}, os.Args[1]) {
		for _, app := range os.Args[2:] {
			text, err := os.ReadFile(filepath.Join(app, "sheaf.yaml"))
			if text = regexp.MustCompile(`\nstore: .* # for this run\n`).ReplaceAll(text, nil); err != nil || strings.Contains(string(text), "store:") {
				continue
			}
			note := filepath.Join(app, ".sheaf", "schema")
			suffix, err := os.ReadFile(note)
			if err != nil { // if any of this fails, so will the script
				suffix = []byte(strings.ToLower(rand.Text()[:10]))
				_, _ = os.MkdirAll(filepath.Dir(note), 0o700), os.WriteFile(note, suffix, 0o600)
			}
			_ = os.WriteFile(filepath.Join(app, "sheaf.yaml"), slices.Concat(text, []byte("\nstore: "+url), suffix, []byte(" # for this run\n")), 0o600)
		}
	}
	main()
}
