package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/filter"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

// A reply waits in memory, compressed, until it is published. One for a process becomes a single record.
const (
	largestResponse  = 512 << 20
	largestCallReply = scan.DefaultMaxSize
)

// hopsKey is where an interchange that is a reply counts the hops that led to it, since its trail begins afresh.
const hopsKey = "hops"

// responseLocation is where a send port's replies come in, as if by a receive port of the same name.
func responseLocation(port string, settings *config.Response) *location {
	at := settings.Place
	at.Name = "response"
	return &location{
		Location: &config.Location{Place: at, Pipeline: settings.Pipeline, Enabled: true},
		port:     &config.ReceivePort{Place: config.Place{Name: port}},
	}
}

func (c *compiler) response(p *sendPort) {
	switch {
	case p.Response == nil || p.primary.target == nil: // which has failed already
		return
	case !p.primary.replies:
		c.fail(&p.Place, "response", "only sql and http ports have replies; remove this")
		return
	case slices.Contains(c.ReceivePorts(), p.Name):
		c.fail(&p.Place, "response", "replies come in under the port's name, which a receive port has too; rename one")
	}
	l := responseLocation(p.Name, p.Response)
	if l.adapter, l.address, l.port.RouteFailed = p.primary.adapter, p.primary.address, p.RouteFailed; p.primary.rows() != nil {
		c.expectRows(l, p.primary.rows())
	} else if !l.Pipeline.PassThrough && !l.Pipeline.Has("allow_unrecognized") && !l.Pipeline.Validate {
		l.Pipeline.AllowUnrecognized = true
	}
	l.options = c.stages(&l.Pipeline, c.mapSet(&p.Response.Place, p.Response.Maps))
	p.response, c.locations = l, append(c.locations, l)
}

// checkResponses refuses a port that is bound to get its own replies.
func (c *compiler) checkResponses() {
	for _, s := range c.subscriptions {
		if s.port != nil && s.port.response != nil && s.gets(s.port.response.arrival()) == filter.Always {
			c.fail(s.place, "filter", "this matches every reply of send port %s, so they would go round for ever; narrow it, as with BTS.ReceivePortName", s.port.Name)
		}
	}
}

func hops(m *message.Message) int {
	before, _ := strconv.Atoi(m.Interchange.Properties[hopsKey]) // none if it is no reply
	return before + m.Trail.Len()
}

// askReplies says which of the batch are to have one.
func (s *sender) askReplies(a *messagebox.Attempt) {
	for i := range s.batch.Messages {
		switch m := &s.batch.Messages[i]; {
		case a.Deliveries[s.batch.of[i]].Caller != "":
			m.ReplyLimit = largestCallReply
		case s.port.response == nil:
		case hops(&m.Message) < s.Config.MaxHops:
			m.ReplyLimit = largestResponse
		case m.Err == nil:
			s.batch.Fail(i, adapter.Refused.Wrap(fmt.Errorf("it comes of %d hops and replies, which is max_hops; "+
				"if that is a loop, narrow a filter, or else raise the limit", hops(&m.Message))))
		}
	}
}

// takeReplies adds what came back to the outcomes, so that it is stored as the requests are settled.
func (s *sender) takeReplies(ctx context.Context, a *messagebox.Attempt, outcomes []messagebox.Outcome) error {
	var arrivals []*arrival
	returns := map[int32]*callReturn{}
	for i := range s.batch.Messages {
		m, of := &s.batch.Messages[i], s.batch.of[i]
		switch {
		case m.Err != nil:
		case a.Deliveries[of].Caller != "":
			if returns[of] == nil {
				returns[of] = new(callReturn)
			}
			if err := returns[of].add(m); err != nil {
				return err
			}
		case m.Reply != nil:
			arrived, err := s.receiveReply(ctx, a.Port, a.Plan, m)
			if err != nil {
				return err
			} else if arrived.Records > 0 || arrived.refusal != nil {
				arrivals, outcomes[of].Offspring = append(arrivals, arrived), append(outcomes[of].Offspring, arrived.Draft)
			}
		}
	}
	for of, r := range returns {
		outcomes[of].Parcels = append(outcomes[of].Parcels, r.parcel(&a.Deliveries[of]))
	}
	then := s.settled
	s.settled = func() error {
		s.announceAll(arrivals, "replies")
		return then()
	}
	return nil
}

func (s *sender) receiveReply(ctx context.Context, port string, plan adapter.Plan, m *adapter.Message) (*arrival, error) {
	l := s.port.response
	if l == nil {
		l = responseLocation(port, new(config.Response))
	}
	i := l.interchange("the reply to " + m.ID().String())
	own := i.Properties
	i.Adapter = adapter.WriterOf(plan)
	i.Parent, i.Address, i.Properties = m.Interchange.ID, s.batch.Receipt, map[string]string{}
	maps.Copy(i.Properties, m.Interchange.Properties)
	maps.Copy(i.Properties, own)
	if i.Properties[hopsKey] = strconv.Itoa(hops(&m.Message) + 1); s.port.response == nil {
		gone := &message.Failure{Description: "send port " + port + " has no response any more; put that back and resume this, or terminate it"}
		return s.intake.keepWhole(ctx, l, &arrival{Draft: &messagebox.Draft{Interchange: i}, refusal: gone}, m.Reply)
	}
	return s.intake.readOrKeep(ctx, l, i, m.Reply)
}
