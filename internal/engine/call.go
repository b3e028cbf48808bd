package engine

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
	"github.com/sheaf-engine/sheaf/internal/spelling"
)

// A call is a step that hands its message to a send port's own queue, with a return address. So it has that port's retries and
// receipts. The port stores the reply in the process's queue as it settles the request, and no resume can go back before that.
type call struct {
	port *sendPort
	// label is what stored messages know it by. Unlike its number, that outlasts the addition of other steps.
	label string
	reply int // the step that reads the reply
}

func (c *compiler) callStep(p *process, s *config.Step, split bool) {
	at := len(p.steps) - 1
	to := &call{port: c.port(s.Call), label: s.Call, reply: at + 1}
	switch {
	case to.port == nil:
		c.fail(&s.Place, "call", "there is no send port %s; %s", s.Call, spelling.Advice(s.Call, c.SendPorts()))
		return
	case !to.port.primary.replies || to.port.backup != nil && !to.port.backup.replies:
		c.fail(&s.Place, "call", "send port %s gives no reply; only sql and http transports do", s.Call)
	case split:
		c.fail(&s.Place, "call", "the records of a split cannot make calls in the same process; let a second process take them and call")
	}
	for n := 2; p.call(to.label) != nil; n++ {
		to.label = fmt.Sprint(s.Call, " ", n)
	}
	to.port.called, p.calls, p.retypes = true, append(p.calls, to), true
	p.steps[at].do = func(_ context.Context, _ *runner, tasks []*task) error {
		for _, t := range tasks {
			t.call, t.next = to, len(p.steps)
		}
		return nil
	}
	p.steps = append(p.steps, step{
		name: "the reply to " + p.steps[at].name, readsXML: true, next: at + 2, do: func(context.Context, *runner, []*task) error { return nil },
	})
}

func (p *process) call(label string) *call {
	if i := slices.IndexFunc(p.calls, func(c *call) bool { return c.label == label }); i >= 0 {
		return p.calls[i]
	}
	return nil
}

// rejoin puts a task that is a reply where its call left off.
func (p *process) rejoin(t *task, d *messagebox.Delivery) {
	if c := p.call(d.Step); c == nil {
		t.Err = fmt.Errorf("it is the reply to a call of %s, which the process no longer makes; put that step back, or terminate it", d.Step)
	} else {
		t.next, t.convoy, t.Err = c.reply, d.Convoy, nil
	}
}

// A handover is messages of one delivery that go on in another queue, each in its place.
type handover struct {
	records   message.Chunk
	positions messagebox.Positions
}

func (h *handover) add(r message.Record, position int64) {
	h.records.Records = append(h.records.Records, r)
	h.positions.Add(position)
}

// onward returns the delivery that follows d for the same subscription.
func onward(d *messagebox.Delivery, q messagebox.Queue, step, convoy string) messagebox.Delivery {
	return messagebox.Delivery{Queue: q, Step: step, Convoy: convoy, Copy: d.Copy, Trail: d.Trail, Failure: d.Failure, State: messagebox.Pending}
}

// requests gathers the calls that the tasks of one delivery make.
type requests struct {
	handover
	large      *messagebox.Parcel
	deliveries []messagebox.Delivery
	index      map[[2]string]int // by step and convoy
}

func (r *requests) add(from *messagebox.Delivery, t *task) {
	key := [2]string{t.call.label, t.convoy}
	if r.index == nil {
		r.index = map[[2]string]int{}
	}
	if _, known := r.index[key]; !known {
		d := onward(from, t.call.port.queue(0), t.call.label, t.convoy)
		d.Caller, r.index[key] = from.Port, len(r.deliveries)
		r.deliveries = append(r.deliveries, d)
	}
	if r.deliveries[r.index[key]].Positions.Add(t.Position); t.Large != nil { // which has its chunk to itself
		r.large = messagebox.PackOne(&t.Message.Message)
	} else {
		r.handover.add(*t.Record, t.Position)
	}
}

func (r *requests) parcels() []*messagebox.Parcel {
	p := r.large
	if len(r.deliveries) == 0 {
		return nil
	} else if p == nil {
		p = messagebox.Pack(r.positions, r.records)
	}
	p.Deliveries = r.deliveries
	return []*messagebox.Parcel{p}
}

// A callReturn gathers the replies to one delivery's calls. Each has its request's context.
type callReturn struct{ handover }

func (r *callReturn) add(m *adapter.Message) error {
	record := message.Record{Values: m.Values, Envelope: m.Envelope, Mapped: m.Mapped}
	if m.Reply != nil { // none comes from a folder that the request was resumed to
		reply, err := m.Reply()
		if err != nil {
			return err
		}
		defer reply.Close()
		if record.Body, err = io.ReadAll(reply); err != nil {
			return err
		}
	}
	r.handover.add(record, m.Position)
	return nil
}

func (r *callReturn) parcel(request *messagebox.Delivery) *messagebox.Parcel {
	p := messagebox.Pack(r.positions, r.records)
	p.Deliveries = []messagebox.Delivery{onward(request, messagebox.Queue{Stage: messagebox.Processing, Port: request.Caller}, request.Step, request.Convoy)}
	p.Deliveries[0].Positions = r.positions
	return p
}
