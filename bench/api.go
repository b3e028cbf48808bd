package main

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/sheaf-engine/sheaf"
)

// apiCommand has this program run one job through the Go API, in a process of its own.
const apiCommand = "api"

func runAPI(job, path string) error {
	schemas, err := sheaf.LoadSchemas("schemas")
	if err != nil {
		return err
	}
	in, err := os.Open(path)
	if err != nil {
		return err
	}
	defer in.Close()
	ctx := context.Background()
	records := sheaf.Split(ctx, in, sheaf.SplitOptions{Schemas: schemas})
	if job == "join" {
		return sheaf.Join(ctx, io.Discard, records, sheaf.JoinOptions{Schemas: schemas})
	}
	for r, err := range records {
		if err != nil {
			return err
		}
		if _, ok := r.Property("Region"); !ok {
			return errors.New("a record has no Region")
		}
	}
	return nil
}
