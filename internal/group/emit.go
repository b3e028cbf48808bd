package group

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"

	"github.com/sheaf-engine/sheaf/internal/annotation"
	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/inorder"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/spool"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

// Type is the message type of a group whose members are not merged.
const Type = annotation.SheafNamespace + "#Group"

// Emit passes on the groups, numbered from 1, and counts them. A group has the properties on which its members do not differ.
func (g *Gatherer) Emit(ctx context.Context, newSink func() message.Sink) (groups int64, err error) {
	e := &emitter{Gatherer: g, ctx: ctx}
	if err = g.rankTheRest(); err == nil {
		e.next, err = g.byRank.Sorted()
	}
	if err == nil {
		e.entry, err = e.next()
	}
	if err != nil || e.entry == nil {
		return 0, err
	}
	err = inorder.Run(inorder.Workers(g.Cores), 1, func() inorder.Worker { return &worker{emitter: e, sink: newSink()} })
	return e.count, err
}

type emitter struct {
	*Gatherer
	ctx   context.Context
	next  spool.Source
	entry spool.Entry // the first of the next group
	count int64

	shared shared
	key    []byte
	values []message.Value
}

type worker struct {
	*emitter
	sink  message.Sink
	out   message.Builder
	first int64
	err   error
}

func (w *worker) Take() (last bool) {
	w.out.Reset()
	for w.first, w.err = w.count+1, w.ctx.Err(); w.entry != nil && w.err == nil && w.out.Size() < 512<<10; {
		w.err = w.group(&w.out)
	}
	return w.entry == nil || w.err != nil
}

func (w *worker) Process(_ int, turn inorder.Turn) error {
	if c := w.out.Chunk(message.Mark{}, w.out.Mark(), w.first); len(c.Records) > 0 {
		if err := w.sink([]message.Chunk{c}, turn); err != nil {
			return err
		}
	}
	return w.err
}

func (e *emitter) group(out *message.Builder) (err error) {
	size, rest := cutNumber(e.entry.Value())
	e.key = append(e.key[:0], rest[:size-1]...)
	for i := bytes.IndexByte(e.key, 0); i >= 0; i = bytes.IndexByte(e.key, 0) {
		e.key[i] = ','
	}
	lines, start, ending, messageType := append(out.Lines(), e.opening...), len(out.Lines()), e.ending, e.rootType
	if !e.Merge {
		lines = append(scan.AppendAttr(append(lines, `<s:Group xmlns:s="`+annotation.SheafNamespace+`"`...), "key", e.key), '>')
		ending, messageType = []byte("</s:Group>"), Type
	}
	e.shared.reset()
	for rank := binary.BigEndian.Uint64(e.entry.Key()); e.entry != nil && binary.BigEndian.Uint64(e.entry.Key()) == rank; {
		size, rest = cutNumber(e.entry.Value())
		if lines = append(lines, e.shared.decode(rest[size:])...); len(lines)-start > e.MaxSize {
			return &message.Fault{Record: int64(rank), Cause: fmt.Sprintf("the group of %q is larger than the limit on a record; "+
				"group by more fields, or raise the record size limit", scan.Clip(e.key))}
		}
		if e.entry, err = e.next(); err != nil {
			return err
		}
	}
	e.values = e.values[:0]
	for _, v := range e.shared.values {
		if !v.disputed {
			e.values = append(e.values, message.Value{Property: e.properties[v.property], Text: e.shared.text[v.from:v.to]})
		}
	}
	e.values = append(e.values, message.Value{Property: catalog.GroupKey, Text: e.key})
	out.Add(append(lines, ending...), messageType, e.values, nil, nil)
	e.count++
	return nil
}
