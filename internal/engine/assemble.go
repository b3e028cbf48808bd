package engine

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
)

// assembleBatch runs the port's send pipeline on all cores. It fails only if the store does.
func (s *sender) assembleBatch(ctx context.Context) error {
	b := &s.batch
	runs := slices.Collect(slices.Chunk(b.Messages, 512))
	err := onAllCores(len(runs), func(n int) error {
		records := make([]message.Record, len(runs[n])) // as other ports share the stored ones
		for i := range records {
			if m := &runs[n][i]; m.Err == nil || b.Repeat {
				if err := s.assemble(ctx, m, &records[i]); err != nil {
					return err
				}
			}
		}
		return nil
	})
	s.failRefused()
	return err
}

// failRefused tells the batch of the failures that several cores have left in its messages.
func (s *sender) failRefused() {
	for i := range s.batch.Messages {
		if err := s.batch.Messages[i].Err; err != nil && adapter.KindOf(err) == adapter.Refused {
			s.batch.Fail(i, err)
		}
	}
}

// assemble gives a message the record that the pipeline makes of it, or an Err.
func (s *sender) assemble(ctx context.Context, m *adapter.Message, made *message.Record) error {
	body, large, err := s.transmit(ctx, &m.Message)
	if err == nil {
		*made = *m.Record
		made.Body, m.Record, m.Large = body, made, large
	} else if _, unread := errors.AsType[unreadable](err); unread && !errors.Is(err, messagebox.ErrDamaged) {
		return err
	} else {
		m.Err = adapter.Refused.Wrap(err)
	}
	return nil
}

func (s *sender) transmit(ctx context.Context, m *message.Message) (body []byte, large *message.LargeBody, err error) {
	warn := func(text string) { s.warn("port", s.port.Name, text) }
	if m.Large == nil && m.Type != "" && m.Fault == nil { // which is not read again
		body, err = s.port.pipeline.Assemble(ctx, m, nil, warn)
		return body, nil, err
	}
	open := func() (io.ReadCloser, error) { return m.Open(), nil }
	err = withReader(ctx, open, func(r io.Reader) (err error) {
		if m.Large != nil && m.Type != "" {
			large, err = s.port.pipeline.Stream(r, m.Large)
		} else {
			body, err = s.port.pipeline.Assemble(ctx, m, r, warn)
		}
		return err
	})
	return body, large, err
}
