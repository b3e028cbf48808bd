package cli

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/schemagen"
)

type envelopeCommand struct {
	schemas, records []string
	namespace, dir   string
	opts             schemagen.EnvelopeOptions
}

func newSchemaEnvelope() *cobra.Command {
	c := new(envelopeCommand)
	cmd := &cobra.Command{
		Use:   "envelope RECORD.xsd...",
		Short: "Write an envelope schema around record schemas",
		Long: `Write an envelope schema whose body holds any number of the given schemas' root elements.
It refers to those schemas by their paths from the output folder, or from the current one.`,
		Example: `  sheaf schema envelope Product.xsd --root Products > Products.xsd
  sheaf schema envelope Order.xsd --root Batch --namespace urn:shop:batch \
      --header BatchID --header Count:int -o .`,
		RunE: action(func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("namespace") {
				c.opts.Namespace = &c.namespace
			}
			return c.run(append(c.schemas, args...))
		}),
	}
	addSchemaFlag(cmd, &c.schemas)
	cmd.Flags().StringVar(&c.opts.Root, "root", "", "the envelope's root `NAME` (default the record's name and Batch)")
	cmd.Flags().StringVar(&c.namespace, "namespace", "", "the envelope's namespace `URI` (default the record's)")
	cmd.Flags().StringVar(&c.opts.Body, "body", "", "hold the records in an element with this `NAME` (default the root, or Records if there are header elements)")
	cmd.Flags().StringArrayVar(&c.opts.Header, "header", nil, "add a promoted header `FIELD`: Name, Name:type or @Name:type; may be repeated")
	cmd.Flags().StringArrayVar(&c.records, "record", nil, "admit only the root element with this `NAME`; may be repeated")
	addSchemaOutput(cmd, &c.dir)
	return cmd
}

func (c *envelopeCommand) run(paths []string) error {
	if len(paths) == 0 {
		return usagef("name the schema of the records")
	}
	cat, err := catalog.Load(paths...)
	if err != nil {
		return err
	}
	for _, problem := range cat.Problems {
		report(os.Stderr, "warning: "+problem.Error())
	}
	records := slices.DeleteFunc(slices.Clone(cat.Specs), func(s *catalog.Spec) bool {
		if len(c.records) > 0 {
			return !slices.Contains(c.records, s.Element.Name.Local)
		}
		return !s.Given
	})
	for _, name := range c.records {
		if !slices.ContainsFunc(records, func(s *catalog.Spec) bool { return s.Element.Name.Local == name }) {
			return fmt.Errorf("none of the schemas has a root element named %s", name)
		}
	}
	c.opts.Dir, c.opts.Separate = cmp.Or(c.dir, "."), c.dir != ""
	files, err := schemagen.Envelope(records, c.opts)
	if err != nil {
		return err
	}
	return writeSchemas(files, c.dir)
}
