package csharp

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/sheaf-engine/sheaf/internal/xml/xpath"
)

var (
	askMono = flag.Bool("mono", false, "have Mono write the results in the tables, before they are compared")
	tables  = flag.String("tables", "testdata/*.txt", "the tables of cases")
)

// A case is a line with an expression or a block, then this, and then what it gives in Mono: a value as text, an
// exception's name after a !, or "refused". It stands in the class of testdata/members.cs.
const arrow = " ⇒ "

func methodFor(name, code string) string {
	if !strings.HasPrefix(code, "{") {
		code = "{ return " + code + "; }"
	}
	return "object " + name + "_() " + code + " public string " + name +
		"() { try { return Show(" + name + `_()); } catch (Exception e) { return "!" + e.GetType().Name; } }`
}

// run calls a script's M().
func run(ctx context.Context, script string) (string, error) { return runOn(ctx, new(Machine), script) }

func runOn(ctx context.Context, m *Machine, script string) (string, error) {
	p, _ := NewProgram(Library{})
	if err := p.AddScript("", Source{"s.cs", 1, script}, nil); err != nil {
		return "", err
	}
	class, _ := p.Script("")
	m.Reset(ctx)
	call, err := class.Call("M", nil, func(*xpath.Context) *Machine { return m })
	if err != nil {
		return "", err
	}
	v, err := new(xpath.Context).EvaluateAt(call, xpath.Node{})
	return v.String(), err
}

func read(tb testing.TB, path string) string {
	tb.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	return string(text)
}

func TestAgreesWithMono(t *testing.T) {
	members := read(t, "testdata/members.cs")
	paths, _ := filepath.Glob(*tables)
	for _, path := range paths {
		zone := "UTC"
		if filepath.Base(path) == "melbourne.txt" {
			zone = "Australia/Melbourne"
		}
		localZone = new(*namedZone(zone)) // a copy, as the host's zone is never TimeZoneInfo.Utc itself
		if *askMono {
			fillIn(t, path, members, zone)
		}
		for line := range strings.Lines(read(t, path)) {
			code, want, _ := strings.Cut(strings.TrimSuffix(line, "\n"), arrow)
			got, err := run(t.Context(), methodFor("M", code)+members)
			if _, refused := errors.AsType[*Error](err); refused {
				got = "refused"
			}
			if got != want {
				t.Errorf("%s gives %s (%v), but in Mono %s", code, got, err, want)
			}
		}
	}
}

// fillIn compiles all of a table's cases together, less those that Mono refuses, and runs them in one process.
func fillIn(t *testing.T, path, members, zone string) {
	const usings = "using System; using System.Collections; using System.Collections.Generic; using System.Globalization; using System.IO; using System.Linq; " +
		"using System.Text; using System.Text.RegularExpressions; using System.Xml; using System.Xml.XPath; class Script {\n"
	var cases []string
	for line := range strings.Lines(read(t, path)) {
		code, _, _ := strings.Cut(strings.TrimSuffix(line, "\n"), arrow)
		cases = append(cases, code)
	}
	source, refused := filepath.Join(t.TempDir(), "s.cs"), map[int]bool{}
	for before := -1; before < len(refused); {
		text := usings
		for i, code := range cases {
			if refused[i] {
				code = `"refused"`
			}
			text += methodFor(fmt.Sprint("M", i), code) + "\n"
		}
		text += members + fmt.Sprintf(`static void Main() { CultureInfo.CurrentCulture = CultureInfo.InvariantCulture;
			for (int i = 0; i < %d; i++) Console.WriteLine(typeof(Script).GetMethod("M" + i).Invoke(new Script(), null)); } }`, len(cases))
		if err := os.WriteFile(source, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		said, _ := exec.CommandContext(t.Context(), "mcs", "-warn:0", "-codepage:utf8", source).CombinedOutput()
		before = len(refused)
		for _, found := range regexp.MustCompile(`\((\d+),\d+\): error`).FindAllSubmatch(said, -1) {
			line, _ := strconv.Atoi(string(found[1]))
			refused[line-2] = true
		}
	}
	mono := exec.CommandContext(t.Context(), "mono", strings.TrimSuffix(source, "cs")+"exe")
	mono.Env = append(os.Environ(), "TZ="+zone)
	out, err := mono.Output()
	if err != nil {
		t.Fatal(err)
	}
	table := ""
	for i, result := range strings.Split(string(out), "\n")[:len(cases)] {
		table += cases[i] + arrow + result + "\n"
	}
	if err := os.WriteFile(path, []byte(table), 0o600); err != nil {
		t.Fatal(err)
	}
}
