package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/sheaf-engine/sheaf/internal/pipeline"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

type explainCommand struct {
	readFlags
	json bool
}

func newExplain() *cobra.Command {
	c := new(explainCommand)
	cmd := &cobra.Command{
		Use:   "explain {-s SCHEMAS | --at PATH} [FILE]",
		Short: "Say what split would do with an input, and why",
		Long: `Say which schema matches an input and why, where the cut falls, which records come out and
with what properties, and name likely mistakes with their fixes. Changes nothing. The exit status
is the one that split would give.`,
		Example: `  sheaf explain -s schemas orders.xml
  sheaf explain -s schemas --recoverable --json orders.xml`,
		Args: cobra.MaximumNArgs(1),
		RunE: action(func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args) }),
	}
	c.addDisassembler(cmd)
	cmd.Flags().BoolVar(&c.json, "json", false, "write JSON")
	return cmd
}

func (c *explainCommand) run(ctx context.Context, args []string) error {
	names, opts, err := c.prepare(args)
	if err != nil {
		return err
	}
	var x *pipeline.Explanation
	p := startProgress(names, false)
	err = withInput(names[0], p, func(in pipeline.Input) (err error) {
		x, err = pipeline.Explain(ctx, in, opts)
		return err
	})
	if p.stop(); err != nil {
		return err
	}

	var text []byte
	if c.json {
		if text, err = json.Marshal(x, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true)); err != nil {
			return err
		}
		text = append(text, '\n')
	} else {
		text = []byte(printable(describe(x)))
	}
	switch _, err := os.Stdout.Write(text); {
	case err != nil:
		return err
	case x.Refusal != "":
		return &exitError{status: exitFailed}
	case x.Rejected > 0:
		return &exitError{status: exitRejected}
	}
	return nil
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
	fmt.Fprintf(&s.Builder, "%-9s %s\n", label, text)
}

func describe(x *pipeline.Explanation) string {
	var s sheet
	format := x.Encoding
	if x.Gzip {
		format += ", gzip"
	}
	s.row("Input", fmt.Sprintf("%s (%s)", x.Source, format))
	if x.Root != nil {
		s.row("Root", x.Root.Type)
		s.row("Schema", describeMatch(*x.Root))
		if x.Root.Body != "" {
			s.row("Cut", "the children of "+x.Root.Body)
		} else if x.Records > 0 {
			s.row("Cut", "none: the root is not an envelope, so the input is one message")
		}
	}
	for _, inner := range x.Envelopes {
		if x.Root == nil || inner != *x.Root {
			s.row("Cut", fmt.Sprintf("then the children of %s in each inner envelope %s (%s)", inner.Body, inner.Type, inner.Schema))
		}
	}
	for _, t := range x.Types {
		s.row("Records", fmt.Sprintf("%d of %s", t.Count, t.Type))
		s.row("Records", "  schema: "+describeMatch(t.Match))
		for _, p := range t.Properties {
			s.row("Records", "  "+describeProperty(p))
		}
	}
	for _, fault := range x.Faults {
		if fault != x.Refusal {
			s.row("Bad", fault)
		}
	}
	for _, finding := range x.Findings {
		s.row("Check", finding)
	}
	switch {
	case x.Refusal != "":
		s.row("Result", "refused: "+x.Refusal)
		if x.Recoverable && x.Rejected < x.Records {
			s.row("Result", fmt.Sprintf("--recoverable would reject %d of %s and pass the rest", x.Rejected, countRecords(x.Records)))
		}
	case x.Rejected > 0:
		s.row("Result", fmt.Sprintf("%s, and %d rejected", countRecords(x.Records-x.Rejected), x.Rejected))
	default:
		s.row("Result", countRecords(x.Records))
	}
	return s.String()
}

func describeMatch(m pipeline.Match) string {
	if m.Schema == "" {
		return m.Why
	}
	return m.Schema + ", " + m.Why
}

func describeProperty(p pipeline.PropertySample) string {
	notes := []string{p.Type, "promoted"}
	if p.Distinguished {
		notes = []string{"distinguished"}
	}
	if p.From != "" {
		notes = append(notes, "from "+p.From)
	}
	return fmt.Sprintf("%s = %q (%s)", p.Name, scan.Clip(p.Value), strings.Join(notes, ", "))
}
