package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/crashpoint"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
	"github.com/sheaf-engine/sheaf/internal/pipeline"
)

// A dispatch turns closed groups into aggregates. Those whose first members came from one interchange
// are the records of one new interchange, so that many small ones are stored and sent in chunks.
type dispatch struct {
	*gatherer
	assigner
	sorter *sorter
	built  map[*messagebox.Group]message.ID
	drafts []*messagebox.Draft

	// These are of the latest draft.
	trail message.Trail
	small message.Builder

	// These are of the group that is being assembled.
	group     *messagebox.Group
	aggregate message.Message
	body      messagebox.Body
	assembly  pipeline.Assembly // nil once it has failed
	chunk     message.Chunk
}

func (g *gatherer) dispatch(ctx context.Context, round *messagebox.Round) error {
	d := &dispatch{gatherer: g, sorter: g.newSorter(), built: map[*messagebox.Group]message.ID{}}
	defer d.abandon()
	err := round.Read(g.of.verbatim, func(lot messagebox.Lot) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return d.add(lot)
	})
	if err == nil {
		err = d.finish()
	}
	if err = errors.Join(err, d.flush()); err != nil {
		return err
	}
	crashpoint.Reach("assembled")
	var drafts []*messagebox.Draft
	for _, draft := range d.drafts {
		if draft.Records > 0 {
			drafts = append(drafts, draft)
		}
	}
	ports, err := round.Dispatch(d.built, drafts)
	g.wakePorts(ports)
	if g.wakeGatherers(g.of.queue()); err != nil {
		return err
	}
	crashpoint.Reach("dispatched")
	d.announce(round.Groups)
	return nil
}

func (d *dispatch) announce(groups []*messagebox.Group) {
	var failed []*messagebox.Group
	members := int64(0)
	for _, g := range groups {
		if _, ok := d.built[g]; ok {
			members += g.Members
		} else if g.Members > 0 { // an empty one is just forgotten
			failed = append(failed, g)
		}
	}
	if d.announceSuspended(failed); members > 0 {
		d.log.Info("aggregated", "aggregator", d.of.Name, "groups", len(d.built), "members", members)
		d.madeProgress()
	}
}

// add fails only if the store does.
func (d *dispatch) add(lot messagebox.Lot) error {
	if lot.Group != d.group {
		if err := d.finish(); err != nil {
			return err
		}
		if d.group = lot.Group; lot.Damage == nil {
			if err := d.begin(&lot.Members[0]); err != nil {
				return err
			}
		}
	}
	if lot.Damage != nil {
		return d.fail(fmt.Errorf("a member cannot be read: %w", lot.Damage))
	}
	if lot.Lines != nil && d.assembly != nil {
		return d.body.WriteLines(lot.Lines)
	}
	d.chunk.Records = d.chunk.Records[:0]
	for i := 0; d.assembly != nil && i < len(lot.Members); i++ {
		m := adapter.Message{Message: lot.Members[i]}
		if err := inflate(&m); err != nil {
			return err
		} else if m.Err != nil {
			return d.blame(&m.Message, m.Err)
		}
		d.chunk.Records = append(d.chunk.Records, *m.Record)
		d.chunk.Records[i].Opens = m.Position == 1
	}
	if d.assembly == nil {
		return nil
	}
	d.chunk.First = lot.Members[0].Position
	err := d.assembly.Add(&d.chunk)
	if refused, ok := errors.AsType[*pipeline.RecordError](err); ok {
		return d.blame(&lot.Members[refused.Index], refused.Err)
	}
	return d.failIf(err)
}

func (d *dispatch) begin(first *message.Message) error {
	trail, n := first.Trail.Then(d.of.queue().String()), len(d.drafts)
	if n == 0 || d.drafts[n-1].Interchange.Parent != first.Interchange.ID || d.trail != trail {
		if err := d.flush(); err != nil {
			return err
		}
		d.trail, d.drafts = trail, append(d.drafts, d.intake.draft(d.of.interchange(first)))
	}
	draft, member := d.drafts[len(d.drafts)-1], adapter.Message{Message: *first}
	if err := inflate(&member); err != nil {
		return err
	} else if member.Err != nil {
		return d.blame(first, member.Err)
	}
	record, layout, err := d.of.describe(&d.assigner, d.group, &member.Message)
	if d.aggregate = (message.Message{Record: record, Interchange: &draft.Interchange, Position: draft.Records + 1, Trail: trail}); err != nil {
		return d.fail(err)
	} else if len(d.sorter.match(&d.aggregate)) == 0 {
		return d.fail(errors.New(d.sorter.unrouted()))
	}
	d.body.Reset(draft)
	assembly, err := pipeline.Assemble(&d.body, layout)
	if err == nil {
		d.assembly = assembly
	}
	return d.failIf(err)
}

// interchange returns a new one for aggregates, which stands in the place of their first member and keeps what the adapter said of it.
func (a *aggregator) interchange(first *message.Message) message.Interchange {
	from := first.Interchange
	return message.Interchange{
		ID: message.NewInterchangeID(), Parent: from.ID, Root: cmp.Or(from.Root, from.ID), Place: from.Within(first.Position),
		Port: a.Name, Received: time.Now(), Source: "aggregated from " + filepath.Base(from.Source), Properties: from.Properties,
	}
}

// failIf tells an assembly's own errors, which fail its group, from those of the store that it writes to.
func (d *dispatch) failIf(err error) error {
	if err == nil || d.body.Err() != nil {
		return d.body.Err()
	}
	return d.fail(err)
}

func (d *dispatch) blame(member *message.Message, cause error) error {
	return d.fail(fmt.Errorf("member %s: %w; correct and resume that member, or terminate it and release the group", member.ID(), cause))
}

// fail gives up the group that is being assembled, which will be suspended.
func (d *dispatch) fail(cause error) error {
	d.abandon()
	d.group.Note = fmt.Sprintf("%s cannot be published: %v", d.group, cause)
	return nil
}

func (d *dispatch) abandon() {
	if d.assembly != nil {
		d.assembly.Abandon()
	}
	d.assembly = nil
}

// finish routes the aggregate that has been assembled, if there is one.
func (d *dispatch) finish() error {
	if d.assembly == nil {
		return nil
	}
	warnings, err := d.assembly.Close()
	if d.assembly = nil; err != nil {
		return d.failIf(err)
	}
	for _, warning := range warnings {
		d.warn("aggregator", d.of.Name, warning)
	}
	m, draft := &d.aggregate, d.drafts[len(d.drafts)-1]
	if err := d.body.Finish(m); err != nil {
		return err
	}
	if m.Large != nil || d.small.Size() > 1<<20 {
		if err := d.flush(); err != nil {
			return err
		}
	}
	d.sorter.publish(m)
	if draft.Records, d.built[d.group] = m.Position, m.ID(); m.Large == nil {
		d.small.Copy(m.Record)
		return nil
	}
	p := messagebox.PackOne(m)
	p.Deliveries, _ = d.sorter.flush(messagebox.Delivery{Trail: d.trail})
	return draft.Add(p)
}

// flush adds the small aggregates so far to their draft.
func (d *dispatch) flush() error {
	c := d.small.All()
	if len(c.Records) == 0 {
		return nil
	}
	defer d.small.Reset()
	draft := d.drafts[len(d.drafts)-1]
	routed, _ := d.sorter.flush(messagebox.Delivery{Trail: d.trail})
	c.First = draft.Records + 1 - int64(len(c.Records))
	return draft.AddAll(routed, c)
}
