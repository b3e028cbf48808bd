package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// dropFile puts a file in place whole, dated so that it has settled.
func dropFile(path, content string) error {
	temporary := filepath.Join(filepath.Dir(path), ".dropping")
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(temporary, []byte(content), 0o666),
		os.Chtimes(temporary, time.Time{}, time.Unix(1e9, 0)), os.Rename(temporary, path))
}

// recordNumbers finds what tells the test records apart. A regular expression would take longer than sheaf does to write them.
func recordNumbers(text string) (numbers []string) {
	for {
		name, rest, _ := strings.Cut(text, `="`)
		value, rest, found := strings.Cut(rest, `"`)
		if text = rest; !found {
			return numbers
		} else if strings.HasSuffix(name, "number") || strings.HasSuffix(name, "invoice") || strings.HasSuffix(name, "Symbol") {
			numbers = append(numbers, value)
		}
	}
}

// numbersIn returns the records in a file or, in order of name, in the files of a folder.
func numbersIn(path string) (numbers []string, err error) {
	err = filepath.WalkDir(path, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && name != path {
			return fs.SkipDir
		} else if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(name)
		numbers = append(numbers, recordNumbers(string(data))...)
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return numbers, err
}

// totals reads the output of status --json as "delivered pending suspended terminated", if every ledger balances.
func totals(status string) (string, error) {
	var s struct {
		Delivered, Pending, Suspended, Terminated int
		Interchanges                              []struct{ Balanced bool }
	}
	err := json.Unmarshal([]byte(status), &s)
	for _, ledger := range s.Interchanges {
		if !ledger.Balanced {
			err = fmt.Errorf("a ledger does not balance: %s", status)
		}
	}
	return fmt.Sprint(s.Delivered, s.Pending, s.Suspended, s.Terminated), err
}

// drop FROM TO: copies a file into a receive folder.
func scriptDrop(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(dropFile(ts.MkAbs(args[1]), ts.ReadFile(args[0])))
}

// holds PATH NUMBER...: the file or folder must hold exactly these records, in this order.
func scriptHolds(ts *testscript.TestScript, _ bool, args []string) {
	numbers, err := numbersIn(ts.MkAbs(args[0]))
	if ts.Check(err); strings.Join(numbers, " ") != strings.Join(args[1:], " ") {
		ts.Fatalf("%s holds %q", args[0], numbers)
	}
}

// counts APP DELIVERED PENDING SUSPENDED TERMINATED: the application's totals must be these.
func scriptCounts(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(ts.Exec("sheaf", "status", args[0], "--json"))
	got, err := totals(ts.ReadFile("stdout"))
	if ts.Check(err); got != strings.Join(args[1:], " ") {
		ts.Fatalf("the totals are %s", got)
	}
}

// pick NAME PATTERN: sets a variable to the pattern's first match, or its group, in the last output.
func scriptPick(ts *testscript.TestScript, _ bool, args []string) {
	m := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if m == nil {
		ts.Fatalf("no match for %s", args[1])
	}
	ts.Setenv(args[0], m[len(m)-1])
}
