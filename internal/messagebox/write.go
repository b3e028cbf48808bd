package messagebox

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

type write struct {
	change func(*session)
	// stash, unless nil, stores large values that change would. In PostgreSQL it runs before the lock is taken, so no other host waits for them.
	stash func(*session)
	// lease, unless nil, must still be its host's.
	lease *Lease
	done  chan error
	// jotted means that it needs no sync of its own. A power cut may undo it, but then undoes all later changes too.
	jotted bool
}

// write makes a change durable. It may share its transaction, and so its sync, with
// others, and is run again if one of those fails. After an error it may yet have been made.
func (b *Box) write(change func(*session)) error { return b.submit(&write{change: change}) }

func (b *Box) submit(w *write) error {
	if err := b.leavePreview(writing); err != nil {
		return err
	}
	w.done = make(chan error, 1)
	b.writes <- w
	err := <-w.done
	if err == nil || errors.Is(err, ErrFenced) {
		return err
	}
	return cmp.Or(b.condemn(err), fmt.Errorf("cannot write to the MessageBox in %s: %w; %s", b, err, b.advice()))
}

func (b *Box) writer() {
	s := &session{db: b.database}
	for first := range b.writes {
		group := []*write{first}
		for range len(b.writes) {
			group = append(group, <-b.writes)
		}
		if again := b.commit(s, group); again && len(group) > 1 {
			for _, w := range group { // so that one change's failure is its own
				b.commit(s, []*write{w})
				w.done <- s.err
			}
			continue
		}
		for _, w := range group {
			w.done <- s.err
		}
	}
	s.close() // not deferred: after a panic in the driver it would wait for ever
	close(b.stopped)
}

// commit reports whether it failed, with nothing changed, in a way that may be the fault of one write.
func (b *Box) commit(s *session, group []*write) (again bool) {
	mode, began := jotting, false
	if slices.ContainsFunc(group, func(w *write) bool { return !w.jotted }) {
		mode = writing
	}
	s.reset()
	s.meter = meter{}
	doubt := s.transaction(mode, func() {
		began = true
		s.db.stash(s, group)
		s.db.lock(s)
		serial := s.admitWrites(group)
		for _, w := range group {
			if s.err == nil {
				w.change(s)
			}
		}
		s.drain()
		if s.putMeter(); s.lastSerial > serial {
			s.exec("UPDATE counters SET serial = ?", s.lastSerial)
		}
	})
	s.stashed = nil
	if doubt || s.err == nil {
		b.unsure.Store(doubt)
	}
	return s.err != nil && began && !doubt && !errors.Is(s.err, ErrUnreachable)
}

// admitWrites checks the leases of a group, and reads the last serial number, all in one round trip.
func (s *session) admitWrites(group []*write) (serial int64) {
	checked := make([]*Lease, 0, 8)
	for _, w := range group {
		if l := w.lease; l != nil && !slices.Contains(checked, l) {
			var holder string
			s.ask("SELECT host FROM leases WHERE "+thisLease, with(l.name, l.sharer), with(&holder), nil)
			s.then(func() {
				if holder != l.host {
					s.fail(ErrFenced)
				}
			})
			checked = append(checked, l)
		}
	}
	s.ask("SELECT serial FROM counters", nil, with(&s.lastSerial), nil)
	s.drain()
	return s.lastSerial
}

// serial returns a number that is higher than any before it, and so is never used again after a purge.
func (s *session) serial() int64 {
	s.lastSerial++
	return s.lastSerial
}
