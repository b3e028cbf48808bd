package messagebox

import (
	"slices"
	"time"
)

// An Attempt is one try at some of a queue's messages. It is stored from the claim
// until its target has tidied up, so that a crash at any point can be followed through.
type Attempt struct {
	ID string
	Queue
	// Plan is the target's, or nil if nothing that can be seen has been done.
	Plan    []byte
	Settled bool
	// Deliveries are in the same order each time that it is read.
	Deliveries []Delivery

	also func(*session, time.Time) // is done as it is settled, unless nil
}

// Claim gives the next messages of a queue to a new attempt with this ID. The attempt is nil if there are none.
func (l *Lease) Claim(id string, q Queue, quota Quota) (a *Attempt, wait Wait, err error) {
	var picked []share
	probe := quota
	probe.Messages = 1
	if err := l.box.snapshot(func(s *session) { picked, wait = s.pick(q, probe, time.Now()) }); err != nil || len(picked) == 0 {
		return nil, wait, err
	}
	write := l.write
	if q.Stage == Processing || quota.Traceless && l.box.diesWithEngine() { // which leaves nothing outside the store to be tidied up
		write = l.jot
	}
	err = write(func(s *session, now time.Time) {
		if picked, wait = s.pick(q, quota, now); len(picked) == 0 {
			a = nil
			return
		}
		a = &Attempt{ID: id, Queue: q, Deliveries: make([]Delivery, 0, len(picked))}
		s.exec("INSERT INTO attempts (id, stage, port, settled, host) VALUES (?, ?, ?, ?, ?)", id, q.Stage, q.Port, false, l.host)
		var whole []any
		for _, p := range picked {
			d := p.Delivery
			if d.attempt = id; p.messages == d.Positions.Count() {
				whole = append(whole, d.id)
			} else {
				rest := p.Delivery
				d.Positions, rest.Positions = d.Positions.Cut(p.messages)
				s.replace(&p.Delivery, []Delivery{d, rest}, now)
			}
			a.Deliveries = append(a.Deliveries, d)
		}
		for list, some := range inLists(whole) {
			s.exec("UPDATE deliveries SET attempt = ? WHERE id IN "+list, append(with(id), some...)...)
		}
	})
	return a, wait, err
}

// diesWithEngine reports whether only a power cut, which no engine outlives, can undo what was jotted. A server may crash by itself.
func (b *Box) diesWithEngine() bool {
	_, local := b.database.(*sqlite)
	return local
}

// Prefetch decodes the chunks of an attempt, and then those that are next in its queue, so that
// reading goes on beside sending. The cache has room for one port to do that at a time.
func (b *Box) Prefetch(a *Attempt) {
	if len(a.Deliveries) < 2 || a.Deliveries[1].chunk.size < worthCaching || !b.cache.prefetching.TryLock() {
		return
	}
	defer b.cache.prefetching.Unlock()
	var chunks []chunkRef
	for _, d := range slices.Backward(a.Deliveries[1:]) { // to meet the reader in the middle
		chunks = append(chunks, d.chunk)
	}
	_ = b.read(func(s *session) { // whoever wants a chunk will meet any failure again
		var c chunkRef
		read := int64(0)
		for range s.rows("SELECT chunk, chunk_size FROM deliveries WHERE "+pendingIn+inOrder+" LIMIT 32", with(a.Stage, a.Port, ""), &c.id, &c.size) {
			if read += c.size; read > mostRead {
				break
			}
			chunks = append(chunks, c)
		}
	})
	for _, c := range chunks {
		if c.size >= worthCaching {
			_, _ = b.chunk(c.id, c.size)
		}
	}
}

// Orphans returns the attempts that were not ended and have no host, without their deliveries.
func (b *Box) Orphans() (all []Attempt, err error) {
	err = b.read(func(s *session) {
		var a Attempt
		for range s.rows("SELECT id, stage, port, settled, plan FROM attempts WHERE host = ''", nil, &a.ID, &a.Stage, &a.Port, &a.Settled, &a.Plan) {
			all = append(all, a)
		}
	})
	return all, err
}

// Attempt reads an attempt whole, and adopts it if it is an orphan. One that is not stored is given as settled, and another host's as nil.
func (l *Lease) Attempt(id string) (a *Attempt, err error) {
	var host string
	read := func(s *session) {
		a, host = &Attempt{ID: id, Settled: true}, l.host
		s.row("SELECT stage, port, settled, plan, host FROM attempts WHERE id = ?", with(id), &a.Stage, &a.Port, &a.Settled, &a.Plan, &host)
		a.Deliveries = slices.Collect(s.deliveries(pendingIn+inOrder, a.Stage, a.Port, id))
	}
	if err = l.box.snapshot(read); err == nil && host == "" {
		err = l.write(func(s *session, _ time.Time) {
			s.exec("UPDATE attempts SET host = ? WHERE id = ? AND host = ''", l.host, id)
			read(s)
		})
	}
	if host != l.host {
		a = nil
	}
	return a, err
}

// Plan stores the attempt's plan.
func (l *Lease) Plan(a *Attempt) error {
	return l.write(func(s *session, _ time.Time) { s.exec("UPDATE attempts SET plan = ? WHERE id = ?", a.Plan, a.ID) })
}

// An Outcome is what became of one of an attempt's deliveries.
type Outcome struct {
	// Parts share out its positions. With none, it goes back to its queue as it was.
	Parts []Delivery
	// Clones are new deliveries of the same stored records, and Parcels hold new forms of them.
	Clones  []Delivery
	Parcels []*Parcel
	// Offspring are interchanges that came of it, such as a reply.
	Offspring []*Draft
}

// Settle records an outcome for each delivery, and publishes what came of them, all at once.
// It returns the ports that have new messages.
func (l *Lease) Settle(a *Attempt, outcomes []Outcome) (ports map[string]bool, err error) {
	for _, o := range outcomes {
		if err := landAll(o.Offspring); err != nil {
			return nil, err
		}
	}
	ports = map[string]bool{}
	stash := func(s *session) { // should it prove settled already, they go when their interchange does
		for i := range outcomes {
			for _, p := range outcomes[i].Parcels {
				s.putChunk(p, a.Deliveries[i].Interchange)
			}
		}
	}
	// What a process publishes is seen outside only after a later change has been synced.
	return ports, l.submit(&write{stash: stash, jotted: a.Stage == Processing && l.box.diesWithEngine()}, func(s *session, now time.Time) {
		if s.count("UPDATE attempts SET settled = ? WHERE id = ? AND NOT settled", true, a.ID) == 0 {
			return
		}
		delivered, byNote := int64(0), map[string][]any{}
		for i, d := range a.Deliveries {
			// The usual outcome has a short cut, as with many ports it is much of the store's work.
			if o := &outcomes[i]; len(o.Parts) == 1 && o.Parts[0].State == Delivered && len(o.Clones)+len(o.Parcels)+len(o.Offspring) == 0 {
				byNote[o.Parts[0].Note] = append(byNote[o.Parts[0].Note], d.id)
				delivered += d.Positions.Count()
			} else {
				s.settle(d, o, now, ports)
			}
		}
		for note, ids := range byNote {
			for list, some := range inLists(ids) {
				s.exec("UPDATE deliveries SET state = 'delivered', attempt = '', changed = ?, note = ? WHERE id IN "+list, append(with(millis{&now}, note), some...)...)
			}
		}
		if delivered > 0 {
			s.tally(a.Queue, Delivered, delivered)
		}
		if a.also != nil {
			a.also(s, now)
		}
	})
}

func (s *session) settle(d Delivery, o *Outcome, now time.Time, ports map[string]bool) {
	if len(o.Parts) == 0 {
		s.exec("UPDATE deliveries SET attempt = '' WHERE id = ?", d.id)
		return
	}
	for i := range o.Parts {
		if o.Parts[i].attempt == parked {
			continue
		}
		if o.Parts[i].attempt = ""; o.Parts[i].State == Pending {
			ports[o.Parts[i].Port] = true
		}
	}
	if s.replace(&d, o.Parts, now); d.Caller != "" { // whose convoy may be free now, even with no reply
		ports[d.Caller] = true
	}
	d.Changed = now
	for _, clone := range o.Clones {
		clone.Interchange, clone.chunk, clone.Sequence, clone.Changed, ports[clone.Port] = d.Interchange, d.chunk, d.Sequence, now, true
		s.put(clone, now)
	}
	for _, p := range o.Parcels {
		s.store(p, d, "")
		for _, next := range p.Deliveries {
			ports[next.Port] = true
		}
	}
	for _, draft := range o.Offspring {
		s.publishDraft(draft, now, ports)
	}
}

// publishDraft is for an interchange that has no source to ask.
func (s *session) publishDraft(d *Draft, now time.Time, ports map[string]bool) {
	if d.flight != nil {
		d.put(s, d.waiting, "stored", d.Records, now)
		s.publish([]Receipt{{Interchange: d.Interchange.ID}}, now, ports)
		return
	}
	s.then(func() { // none of it has been written, so none need be held; but it keeps its turn behind those that were
		i := &d.Interchange
		s.exec(insertInterchange, d.row("published", d.Records)...)
		s.meterArrival(Arrival{Port: i.Port, Location: i.Location, Records: d.Records}, string(i.Parent), string(i.Root))
		d.putParts(s, d.waiting)
		like := Delivery{Interchange: i.ID, Sequence: s.serial(), Changed: now}
		for _, p := range d.waiting.parcels {
			s.store(p, like, "")
			for j := range p.Deliveries {
				ports[p.Deliveries[j].Port] = true
			}
		}
	})
}

// End forgets a settled attempt.
func (l *Lease) End(id string) error {
	return l.jot(func(s *session, _ time.Time) { s.exec("DELETE FROM attempts WHERE id = ? AND settled", id) })
}

// Queues returns those in which messages are pending, and not parked.
func (b *Box) Queues() (all []Queue, err error) {
	err = b.read(func(s *session) {
		var q Queue
		for range s.rows("SELECT DISTINCT stage, port FROM deliveries WHERE state = 'pending' AND attempt <> ?", with(parked), &q.Stage, &q.Port) {
			all = append(all, q)
		}
	})
	return all, err
}
