//go:build unix

package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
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
	shown := 0
	for _, page := range docPages() {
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

func TestReferenceOfCommandsIsCurrent(t *testing.T) {
	t.Parallel()
	var page strings.Builder
	page.WriteString("# Every command\n\nWhat `--help` prints, generated from the code. [Commands](commands.md) and [Operations](operations.md) say more.\n")
	var describe func(words []string)
	describe = func(words []string) {
		fmt.Fprintf(&page, "\n## %s\n\n```\n%s```\n", strings.Join(append([]string{"sheaf"}, words...), " "), run(t, "", append(words, "--help")...).stdout)
		for line := range strings.Lines(run(t, "", slices.Concat([]string{"__complete"}, words, []string{""})...).stdout) {
			if name, _, ok := strings.Cut(line, "\t"); ok && name[0] != '-' && name != "help" && name != "completion" {
				describe(append(slices.Clone(words), name))
			}
		}
	}
	describe(nil)
	testkit.Generated(t, "docs/help.md", page.String())
}

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	link, heading := regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`), regexp.MustCompile(`(?m)^#+ (.*)`)
	for _, page := range docPages() {
		for _, m := range link.FindAllStringSubmatch(string(testkit.Read(t, page)), -1) {
			target := filepath.Join(filepath.Dir(page), cmp.Or(m[1], filepath.Base(page)))
			_, err := os.Stat(target)
			if err != nil || m[2] != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(string(testkit.Read(t, target)), -1), func(h []string) bool {
				return strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == m[2]
			}) {
				t.Errorf("%s: nothing is at %s", page, m[0][1:])
			}
		}
	}
}

func docPages() []string {
	pages, _ := filepath.Glob(filepath.Join(testkit.Root(), "docs", "*.md"))
	top, _ := filepath.Glob(filepath.Join(testkit.Root(), "*.md"))
	return append(pages, top...)
}
