package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/text/encoding/ianaindex"

	"github.com/sheaf-engine/sheaf/internal/testkit"
	"github.com/sheaf-engine/sheaf/internal/testkit/dbtest"
)

// TestMain puts this program on the PATH as sheaf, so every test runs it as a user would.
func TestMain(m *testing.M) { testscript.Main(withServers{m}, map[string]func(){"sheaf": mainOnStore}) }

type withServers struct{ m *testing.M }

func (w withServers) Run() int { return dbtest.Run(w.m) }

// TestScripts runs testdata/*.txtar, each in a folder that starts with a copy of the examples.
func TestScripts(t *testing.T) { testscript.Run(t, scriptParams()) }

func scriptParams() testscript.Params {
	return testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			return os.CopyFS(env.WorkDir, os.DirFS(filepath.Join(testkit.Root(), "examples")))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": scriptStatus, "edit": scriptEdit, "encode": scriptEncode, "files": scriptFiles,
			"drop": scriptDrop, "holds": scriptHolds, "counts": scriptCounts, "pick": scriptPick, "sql": scriptSQL,
		},
	}
}

// status N COMMAND...: the command must exit with N.
func scriptStatus(ts *testscript.TestScript, _ bool, args []string) {
	if got := exitStatus(ts.Exec(args[1], args[2:]...)); strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

func exitStatus(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	} else if err != nil {
		return -1
	}
	return 0
}

// edit FROM TO PATTERN REPLACEMENT: copies a file, replacing every match, of which there must be one.
func scriptEdit(ts *testscript.TestScript, _ bool, args []string) {
	text, pattern := ts.ReadFile(args[0]), regexp.MustCompile(args[2])
	if !pattern.MatchString(text) {
		ts.Fatalf("no match for %s in %s", args[2], args[0])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(pattern.ReplaceAllString(text, args[3])), 0o644))
}

// encode FROM TO ENCODING: copies a file into an encoding, or gzips it.
func scriptEncode(ts *testscript.TestScript, _ bool, args []string) {
	data := []byte(ts.ReadFile(args[0]))
	if args[2] == "gzip" {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, err := w.Write(data)
		ts.Check(errors.Join(err, w.Close()))
		data = packed.Bytes()
	} else {
		encoding, err := ianaindex.IANA.Encoding(args[2])
		ts.Check(err)
		data, err = encoding.NewEncoder().Bytes(data)
		ts.Check(err)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), data, 0o644))
}

// files DIR NAME...: the folder must hold exactly these entries, hidden ones included.
func scriptFiles(ts *testscript.TestScript, _ bool, args []string) {
	entries, err := os.ReadDir(ts.MkAbs(args[0]))
	ts.Check(err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if got, want := strings.Join(names, " "), strings.Join(args[1:], " "); got != want {
		ts.Fatalf("%s holds %q, want %q", args[0], got, want)
	}
}

type outcome struct {
	stdout, stderr string
	status         int
}

func run(t *testing.T, stdin string, args ...string) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "sheaf", args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	status := exitStatus(cmd.Run())
	return outcome{stdout.String(), stderr.String(), status}
}
