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
	opts := sheaf.SplitOptions{Schemas: schemas}
	switch job {
	case "validate":
		return schemas.Validate(ctx, in, sheaf.Limits{})
	case "apply", "map":
		m, err := sheaf.LoadMap(os.Getenv("TOP")+"/bench/maps/"+map[string]string{"apply": "Identity.xsl", "map": "OrderToShipment.xsl"}[job], sheaf.MapOptions{})
		if err != nil {
			return err
		} else if job == "apply" {
			return m.Apply(ctx, io.Discard, in)
		}
		opts.Maps = []*sheaf.Map{m}
	}
	records := sheaf.Split(ctx, in, opts)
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
