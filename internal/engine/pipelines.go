package engine

import (
	"os"

	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/envelope"
	"github.com/sheaf-engine/sheaf/internal/group"
	"github.com/sheaf-engine/sheaf/internal/inorder"
	"github.com/sheaf-engine/sheaf/internal/mapper"
	"github.com/sheaf-engine/sheaf/internal/pipeline"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

// stages compiles a receive pipeline, with the maps that follow it.
func (c *compiler) stages(p *config.ReceivePipeline, maps *mapper.Set) pipeline.Stages {
	st := pipeline.Stages{
		Flat:  pipeline.FlatFile{Frames: c.frames(&p.Place, p.Frames), PreserveHeader: p.PreserveHeader, ExactLineBreaks: p.ExactLineBreaks},
		Batch: c.loadMap(p.MapBatch), Options: c.disassembler(p), Maps: maps,
	}
	c.preserves = c.preserves || p.PreserveHeader
	var err error
	st.GroupBy, err = group.Fields(c.Catalog, p.GroupBy)
	c.check(&p.Place, "group_by", err)
	if bodies := st.FlatBodies(); len(bodies) == 1 && len(p.Documents) > 0 {
		c.check(&p.Place, "documents", bodies[0].Flat.Check())
	} else if keys := keysOf(&p.Place, "header", "trailer", "preserve_header", "exact_line_breaks"); len(bodies) != 1 && len(keys) > 0 {
		c.fail(&p.Place, keys[0], "this is for flat files, and needs one schema for their records; add it to the schemas, or choose it with documents")
	}
	return st
}

func (c *compiler) frames(at *config.Place, names config.Frames) (f pipeline.Frames) {
	find := func(key, name string) (spec *catalog.Spec) {
		if name == "" {
			return nil
		} else if _, err := os.Stat(c.Config.Path(name)); err == nil {
			name = c.Config.Path(name)
		}
		spec, err := c.Catalog.FlatFile(name)
		if c.check(at, key, err); err != nil {
			return nil
		}
		return spec
	}
	return pipeline.Frames{Header: find("header", names.Header), Trailer: find("trailer", names.Trailer)}
}

func (c *compiler) disassembler(p *config.ReceivePipeline) envelope.Options {
	opts := envelope.Options{
		Catalog: c.Catalog, Context: true, Validate: p.Validate, Recoverable: p.Recoverable,
		AllowUnrecognized: p.AllowUnrecognized, MaxRecordSize: int(p.MaxRecordSize),
		Allowed: catalog.AllowList{Envelopes: c.listed(&p.Place, "envelopes", p.Envelopes), Documents: c.listed(&p.Place, "documents", p.Documents)},
	}
	// A block becomes a chunk, and each chunk costs every port that wants some of it a row.
	opts.Block = min(1<<20, 8<<20/inorder.Workers(0)&^4095)
	if p.MaxRecordSize > scan.LargestMaxSize {
		c.fail(&p.Place, "max_record_size", "expected at most 1GiB")
	}
	if p.At != "" {
		var err error
		opts.At, err = catalog.BodyPath(p.At)
		c.check(&p.Place, "at", err)
	}
	switch {
	case p.PassThrough && (p.Recoverable || p.AllowUnrecognized || p.At != "" || len(p.Envelopes)+len(p.Documents)+len(p.GroupBy) > 0 ||
		p.Has("max_record_size") || p.Validate || p.MapBatch != nil || p.Frames != config.Frames{} || p.PreserveHeader || p.ExactLineBreaks):
		c.fail(&p.Place, "pass_through", "a pass-through pipeline reads nothing, so its other settings would be ignored; remove them, or this")
	case p.Validate && len(c.Config.Schemas) == 0:
		c.fail(&p.Place, "validate", "there are no schemas to validate against; add schemas: [FOLDER] at the top")
	case !p.PassThrough && p.At == "" && !p.AllowUnrecognized && len(c.Config.Schemas) == 0:
		c.fail(&p.Place, "", "with no schemas every input would be suspended; add schemas: [FOLDER] at the top, or set at or pass_through here")
	}
	return opts
}

func (c *compiler) listed(at *config.Place, key string, entries []string) (specs []*catalog.Spec) {
	for _, entry := range entries {
		found, err := c.Catalog.Listed(entry, key == "envelopes")
		specs = append(specs, found...)
		c.check(at, key, err)
	}
	return specs
}

// transmitter compiles a send pipeline, if there is one.
func (c *compiler) transmitter(port *config.SendPort) *pipeline.Transmitter {
	s := port.Pipeline
	switch {
	case s == nil:
		return nil
	case s.FlatFile != nil:
		for _, key := range keysOf(&s.Place, "envelopes", "declaration", "bom", "encoding") {
			c.fail(&s.Place, key, "this is for XML; remove it or, for bom and encoding, move it into flat_file")
		}
		output := c.flatOutput(s.FlatFile)
		if output.Appended = port.File != nil && port.File.Mode == config.Append; output.Appended && !port.File.Has("separator") {
			port.File.Separator = "" // the schema says how a record ends
		}
		return pipeline.NewFlatTransmitter(output)
	}
	if port.File != nil && port.File.Mode == config.Append { // neither belongs in the middle of a file
		s.BOM, s.Declaration = s.BOM && s.Has("bom"), s.Declaration && s.Has("declaration")
	}
	t, err := pipeline.NewTransmitter(c.Catalog, c.listed(&s.Place, "envelopes", s.Envelopes),
		pipeline.Prolog{Encoding: s.Encoding, BOM: s.BOM, Declaration: s.Declaration})
	c.check(&s.Place, "encoding", err)
	return t
}

func (c *compiler) flatOutput(s *config.FlatOutput) pipeline.FlatOutput {
	output := pipeline.FlatOutput{Catalog: c.Catalog, Frames: c.frames(&s.Place, s.Frames), BOM: s.BOM}
	if len(c.Catalog.FlatBodies(nil, output.Header, output.Trailer)) == 0 {
		c.fail(&s.Place, "", "none of the schemas is for a flat file's records; add one")
	}
	c.check(&s.Place, "encoding", output.SetEncoding(s.Encoding))
	return output
}

// checkFlatFiles warns of what would keep a location from reading flat files well.
func (a *App) checkFlatFiles(l *location, warn warner) {
	bodies := l.options.FlatBodies()
	if l.Pipeline.PassThrough || len(bodies) == 0 || l.File == nil {
		return
	}
	onlyFlat := !a.Catalog.HasXML() || len(l.Pipeline.Documents) == len(bodies)
	if onlyFlat && !l.File.Has("mask") {
		warn(&l.File.Place, "", `it reads flat files, but takes only those named *.xml; add a mask, such as "*.csv"`)
	}
	if body, err := catalog.OnlyFlatBody(bodies); err != nil && (onlyFlat || !l.folder.Takes("any.xml")) {
		warn(&l.Place, "pipeline", "%v", err)
	} else if err == nil {
		for _, doubt := range l.options.FlatDoubts(body) {
			warn(&l.Place, "pipeline", "%s", doubt)
		}
	}
}
