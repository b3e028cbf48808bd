package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/sheaf-engine/sheaf/internal/spelling"
)

// output is the --json flag, and the choice that it makes.
type output struct{ json bool }

func (o *output) add(cmd *cobra.Command) { cmd.Flags().BoolVar(&o.json, "json", false, "write JSON") }

var jsonStyle = json.JoinOptions(jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true), json.Deterministic(true))

// print writes a result to standard output, as JSON or as describe puts it.
func (o *output) print(result any, describe func() string) error {
	if !o.json {
		_, err := io.WriteString(os.Stdout, printable(describe()))
		return err
	}
	text, err := json.Marshal(result, jsonStyle)
	if err == nil {
		_, err = os.Stdout.Write(append(text, '\n'))
	}
	return err
}

// sheet is text in two columns, where a label is written only when it changes.
type sheet struct {
	strings.Builder
	label string
}

func (s *sheet) row(label, text string) {
	if label == s.label {
		label = ""
	} else {
		s.label = label
	}
	fmt.Fprintf(&s.Builder, "%-9s %s\n", label, strings.ReplaceAll(text, "\n", "\n          "))
}

// A table lines its cells up, and keeps each row to one line.
type table struct{ rows []string }

var oneLine = strings.NewReplacer("\t", " ", "\n", "; ")

// row adds one. A cell may be a list of them.
func (t *table) row(cells ...any) {
	var texts []string
	for _, cell := range cells {
		several, ok := cell.([]any)
		if !ok {
			several = []any{cell}
		}
		for _, one := range several {
			texts = append(texts, oneLine.Replace(fmt.Sprint(one)))
		}
	}
	t.rows = append(t.rows, strings.Join(texts, "\t"))
}

func (t *table) String() string {
	var aligned, trimmed strings.Builder
	w := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	_, _ = io.WriteString(w, strings.Join(t.rows, "\n")+"\n") // to memory
	_ = w.Flush()
	for line := range strings.Lines(aligned.String()) {
		trimmed.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return trimmed.String()
}

func when(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func plural(n int64, noun string) string { return spelling.Plural(n, noun) }
