package sql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/lazy"
)

// A Source polls a database. Each poll that finds rows is one input.
type Source struct {
	*database
	*Layout
	adapter                *Adapter
	poll, available, after script
	procedure              *object
	repeats                bool

	open *offer
	last uint32 // the checksum of the last poll that was committed
	// stale means that another would give the same rows, so polling while data is found must stop.
	stale bool
}

// Source checks a location's settings.
func (a *Adapter) Source(settings *config.SQLSource) (*Source, error) {
	s := &Source{adapter: a, repeats: settings.WhileFound}
	var errs [2]error
	s.database, errs[0] = a.database(&settings.Database)
	s.Layout, errs[1] = newLayout(&settings.Place, settings.Rows, settings.InboundID)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	s.level = cmp.Or(s.level, s.polling)
	for _, part := range []struct {
		key, text string
		script    *script
	}{{"poll", settings.Poll, &s.poll}, {"available", settings.Available, &s.available}, {"after", settings.After, &s.after}} {
		compiled, err := s.compile(part.text)
		if i := slices.IndexFunc(compiled, func(t template) bool { return len(t.names) > 0 }); i >= 0 {
			err = fmt.Errorf("nothing gives a value to :%s, as a poll has no parameters", compiled[i].names[0])
		} else if part.key == "available" && len(compiled) > 1 {
			err = errors.New("expected one query")
		}
		if *part.script = compiled; err != nil {
			return nil, settings.Errorf(part.key, "%v", err)
		}
	}
	if (len(s.poll) == 0) == (settings.Procedure == "") {
		return nil, settings.Errorf("", "expected either poll or procedure")
	}
	var err error
	if settings.Procedure != "" {
		s.procedure, err = s.procedureNamed(&settings.Place, "procedure", settings.Procedure)
	}
	return s, err
}

// FormerSource stands in for a location that is gone, to finish its last poll.
func (a *Adapter) FormerSource() *Source { return &Source{adapter: a} }

// Hold implements adapter.Source. The database holds the rows of a poll that has not ended.
func (*Source) Hold(adapter.Receipt) {}

// Watch implements adapter.Source. A database announces nothing, so its location has a schedule.
func (*Source) Watch(context.Context, func()) {}

// Poll implements adapter.Source. More is set if it is to poll again while it finds rows.
func (s *Source) Poll(ctx context.Context) (ready []adapter.Input, more time.Time, err error) {
	if s.open != nil {
		s.open.close()
	}
	if s.open = nil; s.stale {
		s.stale = false
		return nil, more, nil
	}
	o := startOffer(ctx, func(ctx context.Context, o *offer) error {
		ctx, cancel := context.WithTimeout(ctx, s.settings.Timeout)
		defer cancel()
		return s.blame(timely(ctx, s.read(ctx, o)))
	})
	if rest, err := o.await(surelyRows); err != nil || rest == nil && o.receipt == nil {
		o.close()
		return nil, more, err
	}
	if s.open = o; s.repeats {
		more = time.Now()
	}
	return []adapter.Input{{Name: s.shown, Open: o.open, Finish: o.finish, Locks: true, Close: o.close}}, more, nil
}

// surelyRows is more than any document takes that has none.
const surelyRows = 1 << 20

// timely names a timeout for what it is, however the driver put it.
func timely(ctx context.Context, err error) error {
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return ctx.Err()
	}
	return err
}

// read fills an offer, whose receipt stays nil if there are no rows.
func (s *Source) read(ctx context.Context, o *offer) error {
	if len(s.available) > 0 {
		g, err := s.alone(ctx, statement{text: s.available[0].text})
		if err != nil {
			return fmt.Errorf("available: %w", err)
		}
		answer := g.first()
		if n, err := strconv.ParseFloat(answer, 64); err != nil && !slices.Contains([]string{"", "true", "false"}, answer) {
			return fmt.Errorf("available: expected a number or a boolean but found %.40q", answer)
		} else if n <= 0 && answer != "true" {
			return nil
		}
	}
	receipts, err := s.readyReceipts(ctx)
	if err != nil {
		return err
	}
	if o.tx, err = s.begin(ctx, s.level); err != nil {
		return err
	}
	w := &writer{out: o}
	if err := s.document(w, func() error { return s.query(ctx, o.tx, w) }); err != nil {
		return err
	}
	if w.encoded != "" {
		s.warnOnce("column " + w.encoded + " has a value that is not text that XML can carry; it is written in base64, and marked with xsi:type")
	}
	switch {
	case w.sets == 0 && slices.ContainsFunc(s.poll, changesUnseen):
		return errors.New("the poll changes rows but returns none, so it was rolled back; add RETURNING, OUTPUT or a SELECT")
	case w.sets == 0: // whatever it flagged would be lost
		return nil
	case w.rows == 0:
		return o.tx.finish(true)
	}
	for _, t := range s.after {
		if _, err := o.tx.run(ctx, statement{text: t.text}, nil); err != nil {
			return fmt.Errorf("after: %w", err)
		}
	}
	p, err := o.tx.prove(ctx, receipts)
	if o.receipt = adapter.Encode(Name, p); err == nil && p.Moot {
		return o.tx.finish(true)
	}
	return err
}

var returns = lazy.Regexp(`(?i)\breturning\b`)

// changesUnseen goes by the text, since MariaDB may give no result set for a RETURNING that finds no rows.
func changesUnseen(t template) bool {
	return (t.verb == "UPDATE" || t.verb == "DELETE") && !returns().MatchString(t.text)
}

func (s *Source) query(ctx context.Context, tx *transaction, out results) error {
	if s.procedure != nil {
		p, err := tx.procedure(ctx, s.procedure)
		if err != nil {
			return err
		}
		return p.run(ctx, tx, nil, out)
	}
	for _, t := range s.poll {
		var err error
		if c := tx.claimOf(t); c != nil {
			err = c.run(ctx, tx, out)
		} else {
			_, err = tx.run(ctx, statement{text: t.text}, out)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Confirm implements adapter.Source. It commits the poll, or finds out whether that was done.
func (s *Source) Confirm(ctx context.Context, receipts []adapter.Receipt) ([]error, error) {
	verdicts := make([]error, len(receipts))
	for i, receipt := range receipts {
		p := new(proof)
		err := adapter.Decode(receipt, p)
		if err != nil {
			return nil, err
		}
		if o := s.open; o != nil && slices.Equal(o.receipt, receipt) && (o.tx.conn != nil || p.Moot) {
			if err := o.tx.finish(true); err == nil {
				s.noteCommit(o.checksum, p)
				continue
			} else if s.troubleOf(err) != lost {
				verdicts[i] = adapter.Down.Wrap(withdrawal{s.blame(fmt.Errorf("cannot commit the poll: %w", err))})
				continue
			}
		}
		switch done, err := s.adapter.committed(ctx, p, s.database); {
		case adapter.KindOf(err) == adapter.InDoubt:
			verdicts[i] = fmt.Errorf("the poll may or may not have been committed, and %w; if the database shows these rows as taken, resume them, "+
				"and if it still offers them, or has been polled for them since, terminate them", err)
		case err != nil:
			return nil, err
		case !done:
			verdicts[i] = adapter.ErrWithdrawn
		}
	}
	return verdicts, nil
}

// noteCommit watches for a poll that would give the same rows for ever.
func (s *Source) noteCommit(checksum uint32, p *proof) {
	all := func(verb string) bool {
		return s.procedure == nil && !s.batches && !slices.ContainsFunc(s.poll, func(t template) bool { return t.verb != verb })
	}
	same := checksum == s.last && !all("DELETE") // rows that were deleted may be alike, but are others
	changedNothing := p.Moot || s.dialect != postgres && all("SELECT") && len(s.after) == 0
	if s.last, s.stale = checksum, s.repeats && (same || changedNothing); same {
		s.warnOnce("two polls in a row gave the same rows, and both were published; if that is not wanted, have poll or after flag or delete them")
	} else if s.stale {
		s.warnOnce("the poll changes nothing, so poll_while_data_found would give the same rows again; have poll or after flag or delete them")
	}
}

// A withdrawal is ErrWithdrawn, in the words of its cause.
type withdrawal struct{ error }

func (w withdrawal) Unwrap() []error { return []error{w.error, adapter.ErrWithdrawn} }

// Release implements adapter.Source.
func (s *Source) Release(ctx context.Context, receipts []adapter.Receipt) error {
	for _, receipt := range receipts {
		p := new(proof)
		err := adapter.Decode(receipt, p)
		if err == nil {
			err = s.adapter.dropReceipt(ctx, p, s.database)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Check connects, has the database examine what it can, and changes nothing. It returns a summary.
func (s *Source) Check(ctx context.Context) (string, error) {
	return s.check(ctx, func(tx *transaction) error {
		if s.procedure != nil {
			if _, err := tx.procedure(ctx, s.procedure); err != nil {
				return err
			}
		}
		if err := tx.examine(ctx, "available", s.available); err != nil {
			return err
		} else if err := s.examinePoll(ctx, tx); err != nil || len(s.poll) > 1 {
			return err
		}
		return tx.examine(ctx, "after", s.after)
	})
}

func (s *Source) examinePoll(ctx context.Context, tx *transaction) error {
	if len(s.poll) > 0 {
		if c := s.claimOf(s.poll[0]); c != nil {
			return c.examine(ctx, tx)
		}
	}
	return tx.examine(ctx, "poll", s.poll)
}
