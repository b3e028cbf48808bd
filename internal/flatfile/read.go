package flatfile

import (
	"github.com/sheaf-engine/sheaf/internal/inorder"
	"github.com/sheaf-engine/sheaf/internal/message"
)

func (l *lane) readHeader() (pos int, err error) {
	h := l.header
	if h == nil {
		return 0, nil
	}
	h.window = newWindow(l.cutter.data, l.last, h.margin)
	if pos = h.first(0); pos >= h.end { // an empty input has no messages
		return 0, nil
	}
	end, v, f := h.matchHeader(pos)
	switch v {
	case starved:
		return 0, nil
	case mismatched:
		f.cause = "in the header, " + f.cause + h.titleHint(pos)
		return 0, l.fatal(f)
	default:
	}
	record, err := l.readFrame(h, l.Header, pos)
	if l.header = nil; err == nil {
		l.envelope = l.Envelope(record)
		l.context = l.envelope
	}
	return end, err
}

// readFrame checks the header or trailer that has just matched.
func (l *lane) readFrame(c *cutter, part Part, start int) (*message.Record, error) {
	record := &message.Record{Type: c.messageType, Body: c.render(nil)}
	if c.bad != nil {
		return nil, l.fatal(c.blameValue(c.bad.event, c.bad.cause.Error()))
	} else if part.NewReview == nil {
		return record, nil
	}
	read, err := part.NewReview()(record.Body)
	if err != nil {
		return nil, err
	} else if read[0].Fault != nil {
		return nil, l.fatal(c.locate(start, read[0].Fault))
	}
	return &read[0], nil
}

func (l *lane) readBody(pos int, turn inorder.Turn) (int, error) {
	c, t, trailerAt := l.cutter, l.trailer, -1
	if l.last && t != nil {
		t.window = c.window
		if trailerAt = t.findTrailer(c, pos); trailerAt >= 0 {
			c.window = newWindow(c.data[:trailerAt], true, 0)
			c.afterCRLF = l.afterCRLF
		}
	}
	pos, err := l.readMessages(pos, l.last && t != nil && trailerAt < 0, turn)
	switch l.tally(); {
	case err != nil || !l.last || t == nil || t.end == 0 && l.origin.Offset == 0:
	case trailerAt >= 0:
		if t.match(trailerAt); t.fitsBody {
			l.warn(trailerDoubt, &fault{trailerAt, "this last line was taken for the trailer, but it would do for a record too, " +
				"so a file that is cut short would lose one unnoticed; give the trailer a tag_name"})
		}
		_, err = l.readFrame(t, l.Trailer, trailerAt)
	case !l.endsRejected():
		err = l.fatal(&fault{t.lastLine(), "expected the trailer " + t.root.name.Local + " but the input ends without it, " +
			"and may have been cut short; as for its last line, " + t.whyNoTrailer()})
	}
	return pos, err
}

// readMessages cuts all that it can from pos, and returns where it stopped.
func (l *lane) readMessages(pos int, lacksTrailer bool, turn inorder.Turn) (int, error) {
	c, s := l.cutter, &l.own
	for {
		var meets func(int) bool
		at, met := 0, false
		if l.adopted < 0 && len(l.guess.cuts) > 0 {
			meets = func(start int) bool { at, met = l.guess.indexAt(start); return met }
		}
		var v verdict
		switch pos, v = c.gather(s, pos, 4*l.budget, meets); {
		case met:
			l.adopted, s = at, &l.guess
			pos = s.cuts[len(s.cuts)-1].to
		case v == paused:
			l.tally()
			if err := l.deliver(turn); err != nil {
				return pos, err
			}
			s = &l.own
		case v != mismatched:
			return pos, nil
		default:
			end, f := l.diagnose(pos, lacksTrailer)
			if f == nil {
				return pos, nil
			}
			if s.reject(c.data, pos, end, f); !l.Recoverable || f.cause == tooLarge {
				return end, errStop
			}
			pos = end
		}
	}
}

// diagnose returns the end of the bad message at start and what is wrong, or nil if it takes more input to tell.
func (l *lane) diagnose(start int, lacksTrailer bool) (end int, f *fault) {
	c := l.cutter
	f, end = c.blameMiss(start), start
	if l.Recoverable {
		var v verdict
		if end, v = c.recover(start); v == starved {
			return 0, nil
		}
	}
	switch last := c.final() && f.at >= c.lastLine(); {
	case f.cause == tooLarge:
	case last && lacksTrailer:
		f.cause += "; nor is it the trailer: " + l.trailer.whyNoTrailer()
	case l.first+int64(len(l.own.cuts)) == 1 && l.adopted < 0 && l.context == nil && f.at < c.after(start):
		f.cause += c.titleHint(start)
	case last && l.trailer == nil && f.at < len(c.data):
		f.cause += "; if this last line is a trailer, describe it in a trailer schema (--trailer)"
	}
	return end, f
}

func (l *lane) endsRejected() bool {
	cuts := l.own.cuts
	return len(cuts) > 0 && cuts[len(cuts)-1].fault != nil
}
