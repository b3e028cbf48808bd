package pipeline

import (
	"context"
	"fmt"
	"io"

	"github.com/sheaf-engine/sheaf/internal/envelope"
	"github.com/sheaf-engine/sheaf/internal/inorder"
	"github.com/sheaf-engine/sheaf/internal/message"
)

// Reread puts a rejected record, or its correction, through the stages that it has yet to pass, but for its map.
func (st Stages) Reread(ctx context.Context, in Input, within *message.Envelope, out *message.Builder) error {
	st.decoded, st.Recoverable, st.Cores, st.Maps = true, false, 1, nil
	text, flat, format, err := st.open(ctx, in)
	if flat == nil {
		st.afterBatch()
	}
	switch {
	case err != nil:
		return in.Blame(err)
	case flat == nil && len(st.GroupBy) == 0:
		return in.Blame(reread(text, st.Options, within, out))
	case flat == nil:
		st.Batch, st.Options = nil, alone(st.Options)
	}
	var only message.Chunk
	run := &splitRun{flat: flat, format: format}
	run.split(ctx, in, text, st, 0, func() message.Sink { return keepFirst(&only) })
	if run.err == nil && run.Records != 1 {
		run.err = &message.Fault{Cause: fmt.Sprintf("expected the text of one record but found %d; correct it, or drop it in as a new file", run.Records)}
	}
	if run.err == nil {
		only.Records[0].Envelope = within
		out.Copy(&only.Records[0])
	}
	return in.Blame(run.err)
}

// alone returns options for a record that has left its envelope.
func alone(opts envelope.Options) envelope.Options {
	opts.AllowUnrecognized = opts.AllowUnrecognized || opts.At != nil
	opts.At, opts.Whole, opts.Recoverable, opts.Context, opts.Cores = nil, true, false, false, 1
	return opts
}

func keepFirst(only *message.Chunk) message.Sink {
	return func(chunks []message.Chunk, _ inorder.Turn) error {
		first := chunks[0].Slice(0, 1)
		*only = first.Clone()
		return nil
	}
}

// Reread puts one record through the XML disassembler again, as it may have been corrected
// or its schema changed, and adds it to out. It keeps the envelopes that it came out of.
func Reread(ctx context.Context, in Input, opts envelope.Options, within *message.Envelope, out *message.Builder) error {
	text, _ := in.Text(ctx)
	return in.Blame(reread(text, opts, within, out))
}

func reread(text io.Reader, opts envelope.Options, within *message.Envelope, out *message.Builder) error {
	var only message.Chunk
	summary, err := envelope.Disassemble(text, alone(opts), func() message.Sink { return keepFirst(&only) })
	if err == nil && summary.Records != 1 {
		err = &message.Fault{Cause: fmt.Sprintf("expected one record but found %d; give it without its envelope", summary.Records)}
	}
	if err != nil {
		return err
	}
	only.Records[0].Envelope = within
	out.Copy(&only.Records[0])
	return nil
}
