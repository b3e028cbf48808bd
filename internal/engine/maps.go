package engine

import (
	"context"
	"errors"
	"os"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/mapper"
	"github.com/sheaf-engine/sheaf/internal/message"
)

type loadedMap struct {
	*mapper.Map
	settings *config.Map
}

func (c *compiler) loadMap(settings *config.Map) *mapper.Map {
	if settings == nil {
		return nil
	}
	log := c.log
	opts := mapper.Options{
		Catalog: c.Catalog, Source: settings.Source, Params: map[string]string{}, Folders: []string{c.Config.Dir},
		Message: func(text string) { log.Info("a map says", "map", settings.File, "text", text) },
	}
	for _, param := range settings.Params {
		opts.Params[param.Name] = param.Value
	}
	if _, err := os.Stat(c.Config.Dir); err != nil { // the importer's draft has no folder yet
		opts.Folders = nil
	}
	for _, path := range settings.Code {
		c.check(&settings.Place, "code", opts.Library.AddFiles(c.Config.Path(path)))
	}
	if settings.ExtensionObjects != "" {
		opts.ExtensionObjects = c.Config.Path(settings.ExtensionObjects)
	}
	m, err := mapper.Load(c.Config.Path(settings.File), opts)
	if c.check(&settings.Place, "file", err); err == nil {
		c.check(&settings.Place, "params", mapper.CheckParams(opts.Params, m))
		c.maps = append(c.maps, loadedMap{m, settings})
	}
	return m
}

func (c *compiler) mapSet(port *config.Place, settings []config.Map) *mapper.Set {
	return c.mapSetAt(port, "maps", settings)
}

func (c *compiler) mapSetAt(port *config.Place, key string, settings []config.Map) *mapper.Set {
	var maps []*mapper.Map
	for i := range settings {
		if m := c.loadMap(&settings[i]); m != nil {
			maps = append(maps, m)
		}
	}
	set, err := mapper.NewSet(c.Catalog, maps...)
	c.check(port, key, err)
	return set
}

// mapOne returns a copy of a record as a set of maps leaves it, which has a Fault if its map failed.
func mapOne(ctx context.Context, x *mapper.Mapper, m *message.Message) (*message.Record, error) {
	mapped, err := x.Map(ctx, &message.Chunk{First: m.Position, Records: []message.Record{*m.Record}})
	if err != nil {
		return nil, err
	}
	return &mapped.Clone().Records[0], nil
}

// mapBatch runs the port's outbound maps on all cores.
func (s *sender) mapBatch(ctx context.Context) error {
	messages := s.batch.Messages
	workers := min(runtime.GOMAXPROCS(0), 1+len(messages)/64)
	for len(s.mappers) < workers {
		s.mappers = append(s.mappers, s.port.maps.Mapper())
	}
	var group errgroup.Group
	for i, x := range s.mappers[:workers] {
		group.Go(func() error {
			return mapMessages(ctx, x, messages[i*len(messages)/workers:(i+1)*len(messages)/workers])
		})
	}
	err := group.Wait()
	s.failRefused()
	return err
}

func mapMessages(ctx context.Context, x *mapper.Mapper, messages []adapter.Message) error {
	c := message.Chunk{Records: make([]message.Record, len(messages))}
	for i := range messages {
		c.Records[i] = *messages[i].Record
	}
	for len(c.Records) > 0 {
		mapped, err := x.Map(ctx, &c)
		if err != nil {
			return err
		}
		records := mapped.Clone().Records
		for i := range records {
			if fault := records[i].Fault; fault != c.Records[i].Fault {
				messages[i].Err = adapter.Refused.Wrap(errors.New(fault.Cause))
			} else {
				messages[i].Record = &records[i]
			}
		}
		c.Records, messages = c.Records[len(records):], messages[len(records):]
	}
	return nil
}
