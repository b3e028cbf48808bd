package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sheaf-engine/sheaf/internal/folder"
	"github.com/sheaf-engine/sheaf/internal/schemagen"
)

func newSchema() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "schema",
		Short: "Write schemas from a sample or from a record schema",
		Example: `  sheaf schema infer --at /Batch/Records -o schemas orders.xml
  sheaf schema envelope Order.xsd --root Orders > Orders.xsd`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return usagef("choose infer or envelope") },
	}
	cmd.AddCommand(newSchemaInfer(), newSchemaEnvelope())
	return cmd
}

func addSchemaOutput(cmd *cobra.Command, dir *string) {
	cmd.Flags().StringVarP(dir, "output", "o", "", "write the schemas, with a property schema if needed, into `DIR`; never overwrites")
	_ = cmd.MarkFlagDirname("output") // fails only for a flag that does not exist
}

// writeSchemas saves files in dir or, with no dir, prints the only one.
func writeSchemas(files []schemagen.File, dir string) error {
	if dir == "" {
		_, err := os.Stdout.Write(files[0].Content)
		return err
	}
	batch, err := folder.Begin(dir)
	if err != nil {
		return err
	}
	defer batch.Abandon()
	var paths []string
	for _, f := range files {
		if err := batch.Write(f.Name, f.Content); err != nil {
			return err
		}
		paths = append(paths, printable(filepath.Join(dir, f.Name)))
	}
	if err := batch.Commit(); err != nil {
		return err
	}
	_, err = fmt.Println(strings.Join(paths, "\n"))
	return err
}
