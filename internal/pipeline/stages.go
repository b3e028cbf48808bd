package pipeline

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/envelope"
	"github.com/sheaf-engine/sheaf/internal/group"
	"github.com/sheaf-engine/sheaf/internal/inorder"
	"github.com/sheaf-engine/sheaf/internal/mapper"
	"github.com/sheaf-engine/sheaf/internal/message"
)

// Stages are all that is done to an input on its way to becoming records.
type Stages struct {
	Flat FlatFile
	// Batch, unless nil, maps the whole input before it is split.
	Batch *mapper.Map
	envelope.Options
	// GroupBy, unless empty, makes one message of all the records that have the same values.
	GroupBy []group.Field
	// Maps map each record.
	Maps *mapper.Set

	// decoded is set for the text of one rejected flat-file record, which is UTF-8 and has no header.
	decoded bool
}

// Name looks up the schemas of a flat file, any of which may be empty, and the fields to group by.
func (st *Stages) Name(document, header, trailer string, groupBy []string) (err error) {
	if st.Flat.Frames, err = FindFrames(st.Catalog, header, trailer); err == nil && document != "" {
		st.Allowed.Documents = make([]*catalog.Spec, 1)
		st.Allowed.Documents[0], err = st.Catalog.FlatFile(document)
	}
	if err == nil {
		st.GroupBy, err = group.Fields(st.Catalog, groupBy)
	}
	return err
}

// afterBatch readies the stages for what a batch map has written, of which the name of a flat file's schema says nothing.
func (st *Stages) afterBatch() {
	if st.Batch != nil {
		st.Allowed.Documents = slices.DeleteFunc(slices.Clone(st.Allowed.Documents), func(s *catalog.Spec) bool { return s.Flat != nil })
	}
}

// A mapping is the per-record maps of one split.
type mapping struct {
	*Stages
	mu      sync.Mutex
	mappers []*mapper.Mapper
	failed  int64
}

// around returns a sink that maps what it is given, on the core that found it, and passes that on.
func (m *mapping) around(ctx context.Context, sink message.Sink) message.Sink {
	if m.Maps == nil {
		return sink
	}
	x := m.Maps.Mapper()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.mappers = append(m.mappers, x)
	var gathered message.Builder
	return func(chunks []message.Chunk, turn inorder.Turn) error {
		// All are mapped before any is passed on, since a sink may wait its turn, unless that would take too much memory.
		first := chunks[0].First
		flush := func() error {
			defer gathered.Reset()
			c := gathered.Chunk(message.Mark{}, gathered.Mark(), first)
			if first += int64(len(c.Records)); len(c.Records) == 0 {
				return nil
			}
			return sink([]message.Chunk{c}, turn)
		}
		for _, c := range chunks {
			for len(c.Records) > 0 {
				mapped, err := x.Map(ctx, &c)
				if err != nil {
					return err
				}
				for i := range mapped.Records {
					r := &mapped.Records[i]
					if r.Fault != nil && !m.Recoverable {
						return cmp.Or(flush(), error(r.Fault))
					} else if r.Fault != c.Records[i].Fault {
						m.mu.Lock()
						m.failed++
						m.mu.Unlock()
					}
					gathered.Copy(r)
				}
				if c = c.Slice(len(mapped.Records), len(c.Records)); gathered.Size() > 3<<20 {
					if err := flush(); err != nil {
						return err
					}
				}
			}
		}
		return flush()
	}
}
