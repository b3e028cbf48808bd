package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sheaf-engine/sheaf/internal/pipeline"
)

type joinCommand struct {
	readFlags
	given    pipeline.Header
	encoding string
	set      []string
}

func newJoin() *cobra.Command {
	c := new(joinCommand)
	cmd := &cobra.Command{
		Use:   "join -s SCHEMAS [FILE... | DIR]",
		Short: "Put records into one envelope or flat file",
		Long: `Put records into one envelope on standard output, as BizTalk's XML assembler does. Input is
files, the files of a folder in name order, or standard input. Each holds XML records or the lines
of split --format jsonl, whose properties bring the promoted header values back. As in BizTalk,
they also fill a record's promoted elements that are present and empty. Records that a flat-file
schema describes are written as a flat file.`,
		Example: `  sheaf split -s schemas --format jsonl orders.xml | sheaf join -s schemas
  sheaf join -s schemas --set BatchID=B7 --count Count out > batch.xml
  sheaf join -s schemas --envelope Shipment --envelope Batch a.xml b.xml
  sheaf join -s Order.xsd --header Head.xsd --trailer Foot.xsd --count Count out > orders.csv`,
		RunE: action(func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args) }),
	}
	c.addSchemas(cmd)
	_ = cmd.MarkFlagRequired("schema") // fails only for a flag that does not exist
	cmd.Flags().StringArrayVar(&c.given.Envelopes, "envelope", nil, "build the envelope with this root name or message `TYPE`; repeat to nest, outermost first")
	cmd.Flags().StringArrayVar(&c.set, "set", nil, "give a header property a value, as `NAME=VALUE`; may be repeated")
	cmd.Flags().StringArrayVar(&c.given.Counts, "count", nil, "put the number of records in the header or trailer `PROPERTY`; may be repeated")
	c.addFrames(cmd)
	cmd.Flags().StringVar(&c.encoding, "encoding", "", "write a flat file in the encoding with this IANA `NAME` or code page (default: its schema's)")
	cmd.Flags().BoolVar(&c.given.Flat.BOM, "bom", false, "begin a flat file in UTF-8 or UTF-16 with a byte order mark")
	return cmd
}

func (c *joinCommand) run(ctx context.Context, args []string) error {
	c.given.Set = map[string]string{}
	for _, pair := range c.set {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return usagef("expected NAME=VALUE for --set but found %q", pair)
		}
		c.given.Set[name] = value
	}
	names, opts, err := c.prepare(args)
	if err != nil {
		return err
	}
	if names, err = expandFolders(names); err != nil {
		return err
	}
	c.given.Flat.Frames, c.given.Flat.Cores = opts.Flat.Frames, opts.Cores
	if err := c.given.Flat.SetEncoding(c.encoding); err != nil {
		return usagef("--encoding: %w", err)
	}
	widenPipe(os.Stdout)
	assembler, err := c.given.Assembler(os.Stdout, opts.Catalog)
	if err != nil {
		return err
	}
	defer assembler.Abandon()
	p := startProgress(names, true)
	defer p.stop()
	if err := pipeline.Join(ctx, assembler, names, p.open, opts.Options); err != nil {
		return err
	}
	warnings, err := assembler.Close()
	for _, warning := range warnings {
		p.say("warning: " + warning)
	}
	return err
}

// expandFolders replaces each folder by its files in name order, less hidden ones and subfolders.
func expandFolders(names []string) (files []string, err error) {
	for _, name := range names {
		if info, err := os.Stat(name); err != nil || !info.IsDir() {
			files = append(files, name)
			continue
		}
		entries, err := os.ReadDir(name)
		if err != nil {
			return nil, fmt.Errorf("cannot list the records: %w", err)
		}
		for _, entry := range entries {
			if !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
				files = append(files, filepath.Join(name, entry.Name()))
			}
		}
	}
	return files, nil
}
