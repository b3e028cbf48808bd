package messagebox

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/testkit"
	"github.com/sheaf-engine/sheaf/internal/testkit/dbtest"
)

type rig struct {
	*testing.T
	address string
	box     *Box
	host    *Host
	lease   *Lease
}

var (
	out       = Queue{Sending, "Out"}
	unlimited = Quota{Messages: 1 << 40, Bytes: 1 << 40}
)

func TestMain(m *testing.M) { os.Exit(dbtest.Run(m)) }

// eachStore runs a test on a new MessageBox of each kind.
func eachStore(t *testing.T, test func(*testing.T, *rig)) {
	t.Run("sqlite", func(t *testing.T) { test(t, rigAt(t, t.TempDir())) })
	t.Run("postgres", func(t *testing.T) { test(t, rigAt(t, dbtest.Store(t))) })
}

func rigAt(t *testing.T, address string) *rig {
	box, err := Own(address)
	r := &rig{T: t, address: address, box: box}
	r.must(err)
	t.Cleanup(func() { r.must(box.Close()) })
	r.takeOver()
	return r
}

func (r *rig) onPostgres() bool { return strings.Contains(r.address, "://") }

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// takeOver does what an engine does that starts after the last has died.
func (r *rig) takeOver() {
	if r.host != nil && r.host.pulse != nil {
		r.host.pulse.stop()
	}
	r.host = r.join()
	for v := r.survey(r.host); len(v.Hosts) > 1; v = r.survey(r.host) { // until the server has noticed
		time.Sleep(time.Millisecond)
	}
	r.lease = r.host.Lease("duty")
	r.take(r.host, r.lease)
}

func (r *rig) join() *Host {
	h, err := r.box.Join(Offer{})
	r.must(err)
	if h.pulse != nil {
		r.Cleanup(h.pulse.stop)
	}
	return h
}

func (r *rig) survey(h *Host) *Survey {
	v, err := h.Survey()
	r.must(err)
	return v
}

func (r *rig) take(h *Host, leases ...*Lease) bool {
	taken, err := h.Take([][]*Lease{leases})
	r.must(err)
	return taken[0]
}

// draft makes an interchange of chunks with so many records each, all for one port. Each body starts with its position.
func (r *rig) draft(chunks, records int, padding func() []byte) *Draft {
	d := r.lease.Draft(message.Interchange{ID: message.NewInterchangeID()}, func(need int) error { return r.box.Room(0, need) })
	for range chunks {
		c := message.Chunk{First: d.Records + 1}
		for range records {
			d.Records++
			c.Records = append(c.Records, message.Record{Body: append(fmt.Appendf(nil, "%d ", d.Records), padding()...)})
		}
		r.must(d.Add(PackFor([]Delivery{{Positions: Span(c.First, int64(records)), Queue: out, State: Pending}}, []message.Chunk{c})[0]))
	}
	d.Receipt = []byte("receipt")
	return d
}

func none() []byte { return nil }

func noise() []byte {
	data, random := make([]byte, 1000), testkit.Seed(uint64(time.Now().UnixNano()))
	for i := range data {
		data[i] = byte(random.Uint32())
	}
	return data
}

func (r *rig) advance(d *Draft, states ...ReceiptState) {
	for _, state := range states {
		_, err := r.lease.Advance([]Receipt{{Interchange: d.Interchange.ID, State: state}})
		r.must(err)
	}
}

func (r *rig) publish(d *Draft) {
	r.must(r.lease.Store([]*Draft{d}))
	r.advance(d, Taken, Released)
}

func (r *rig) claim(quota Quota) *Attempt {
	a, _, err := r.lease.Claim(string(message.NewInterchangeID()), out, quota)
	r.must(err)
	return a
}

// settle gives each position the state that fate chooses.
func (r *rig) settle(a *Attempt, fate func(position int64) State) {
	outcomes := make([]Outcome, len(a.Deliveries))
	for i, d := range a.Deliveries {
		parts := map[State]Positions{}
		r.must(r.box.Read(&d, func(m message.Message) {
			if !bytes.HasPrefix(m.Body, fmt.Appendf(nil, "%d ", m.Position)) {
				r.Errorf("position %d has the body %.20q", m.Position, m.Body)
			}
			state := fate(m.Position)
			p := parts[state]
			p.Add(m.Position)
			parts[state] = p
		}))
		for d.State, d.Positions = range parts {
			outcomes[i].Parts = append(outcomes[i].Parts, d)
		}
	}
	_, err := r.lease.Settle(a, outcomes)
	r.must(errors.Join(err, r.lease.End(a.ID)))
}

func (r *rig) deliverAll() {
	for a := r.claim(unlimited); a != nil; a = r.claim(unlimited) {
		r.settle(a, func(int64) State { return Delivered })
	}
}

func (r *rig) status() *Status {
	status, err := r.box.Status(10, "")
	r.must(err)
	return status
}

func (r *rig) purge() {
	_, err := r.lease.Purge(time.Now().Add(time.Second), 100)
	r.must(err)
}

func TestNothingIsSeenUntilItsSourceConfirms(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		d := r.draft(12, 1000, noise) // several loads
		r.must(r.lease.Store([]*Draft{d}))
		r.takeOver() // as after a crash
		if r.purge(); r.claim(unlimited) != nil || r.status().Pending != 0 || r.status().Unpublished != 1 {
			t.Fatalf("before it is confirmed: %+v", r.status())
		}
		r.advance(d, Kept, Taken) // and so published once
		if st := r.status(); st.Pending != 12000 || !st.Interchanges[0].Balanced {
			t.Errorf("after: %+v", st)
		}
	})
}

func TestSpaceIsUsedAgain(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		var sizes []int64
		for round := range 6 {
			switch d := r.draft(10, 1000, noise); round % 3 {
			case 0:
				r.publish(d)
				r.deliverAll()
			case 1:
				r.must(r.lease.Store([]*Draft{d}))
				r.advance(d, Withdrawn)
			case 2:
				r.must(d.land())
				r.takeOver()
			}
			if err := r.box.Room(1<<20, 0); !errors.Is(err, ErrFull) {
				t.Errorf("round %d before the purge: %v", round, err)
			}
			r.purge()
			r.must(r.box.Room(1<<20, 0))
			r.must(r.box.read(func(s *session) {
				if r.onPostgres() {
					s.fail(s.conn.(*postgresConn).script("VACUUM chunks")) // as the server does in its own time
				}
				used, spare := s.usage()
				sizes = append(sizes, used+spare)
			}))
		}
		if st := r.status(); sizes[5] > sizes[0]+1<<20 || st.Delivered != 20000 || len(st.Interchanges) != 0 {
			t.Errorf("sizes %d, status %+v", sizes, st)
		}
	})
}

func TestSlowMeasurementDoesNotHideAFullStore(t *testing.T) {
	r := rigAt(t, dbtest.Store(t))
	r.must(r.box.Room(4<<20, 0))
	r.box.database.(*postgres).roomy.Store(time.Now().Add(time.Hour).UnixMilli()) // as if that had taken six minutes
	r.publish(r.draft(5, 1000, noise))
	if err := r.box.Room(4<<20, 0); !errors.Is(err, ErrFull) {
		t.Errorf("got %v", err)
	}
}

func TestUnfinishedInterchangesAreNeverPurged(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.publish(r.draft(1, 3, none))
		r.settle(r.claim(unlimited), func(p int64) State { return []State{Delivered, Delivered, Suspended}[p-1] })
		kept := r.draft(1, 1, none)
		r.must(r.lease.Store([]*Draft{kept}))
		r.advance(kept, Kept)
		r.deliverAll()
		r.publish(r.draft(1, 1, none))
		if r.purge(); len(r.status().Interchanges) != 3 {
			t.Errorf("%+v", r.status())
		}
	})
}

func TestReplacedHolderCanChangeNothing(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.publish(r.draft(1, 3, none))
		old, a := r.lease, r.claim(unlimited)
		r.takeOver()
		if _, err := old.Settle(a, make([]Outcome, 1)); !errors.Is(err, ErrFenced) {
			t.Errorf("the old holder got %v", err)
		}
		a, err := r.lease.Attempt(a.ID)
		r.must(err)
		if r.settle(a, func(int64) State { return Delivered }); r.status().Delivered != 3 {
			t.Errorf("%+v", r.status())
		}
	})
}

func TestOutcomeThatLosesARecordIsRefusedAndHarmsNoOtherWrite(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.publish(r.draft(1, 3, none))
		a := r.claim(unlimited)
		short := a.Deliveries[0]
		short.Positions, short.State = Span(1, 2), Suspended
		var writers sync.WaitGroup
		for range 20 {
			writers.Go(func() { r.publish(r.draft(1, 1, none)) })
			writers.Go(func() {
				if _, err := r.lease.Settle(a, []Outcome{{Parts: []Delivery{short}}}); err == nil {
					t.Error("it was accepted")
				}
			})
		}
		if writers.Wait(); r.status().Counts != (Counts{Pending: 23}) {
			t.Errorf("%+v", r.status())
		}
	})
}

func TestLedgerBalancesWhateverHappens(t *testing.T) {
	testkit.Seeds(t, 10, func(t *testing.T, random testkit.Random) {
		eachStore(t, func(t *testing.T, r *rig) {
			r.publish(r.draft(4, 70, none))
			want := map[int64]State{}
			for range 30 {
				if a := r.claim(Quota{Messages: 1 + random.Int64N(100), Bytes: 1 << 20}); a != nil {
					r.settle(a, func(p int64) State {
						if want[p] != "" && want[p] != Pending {
							t.Errorf("position %d was claimed when %s", p, want[p])
						}
						want[p] = State(random.Pick("pending", "suspended", "delivered"))
						return want[p]
					})
				}
				op, state := Resume("a test", "", ""), Pending
				if random.OneIn(3) {
					op, state = Terminate("a test", ""), Terminated
				}
				modulus := 2 + random.Int64N(9)
				q := Query{States: []State{Suspended}, Test: func(m *message.Message) bool { return m.Position%modulus == 0 }}
				tally, err := r.box.Tally(t.Context(), q, 1)
				r.must(err)
				for p, was := range want {
					if was == Suspended && p%modulus == 0 {
						want[p] = state
					}
				}
				q.AsOf = tally.Mark
				for range 2 { // the second time finds them gone
					if r.must(r.box.Apply(t.Context(), op, q)); op.Count != tally.Messages {
						t.Errorf("changed %d of %d", op.Count, tally.Messages)
					}
				}
			}
			counts := Counts{Pending: 280 - int64(len(want))}
			for _, state := range want {
				counts.add(state, 1)
			}
			if st := r.status(); st.Counts != counts || st.Interchanges[0].Counts != counts || !st.Interchanges[0].Balanced {
				t.Errorf("got %+v, want %+v", st, counts)
			}
		})
	})
}

func TestLedgerNoticesALostOrDoubledRecord(t *testing.T) {
	for name, damage := range map[string]func(*session, Delivery){
		"lost": func(s *session, d Delivery) {
			d.Positions, _ = d.Positions.Cut(99)
			s.put(d, time.Now())
		},
		"doubled": func(s *session, d Delivery) {
			d.id, d.Positions = 0, Span(64, 1)
			s.put(d, time.Now())
		},
	} {
		eachStore(t, func(t *testing.T, r *rig) {
			r.publish(r.draft(1, 100, none))
			d := r.claim(unlimited).Deliveries[0]
			r.must(r.box.write(func(s *session) { damage(s, d) }))
			if r.status().Interchanges[0].Balanced {
				t.Errorf("a %s record went unnoticed", name)
			}
		})
	}
}

func TestDamagedBytesAreNeverDelivered(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.publish(r.draft(1, 1, noise))
		r.must(r.box.write(func(s *session) {
			var data []byte
			s.row("SELECT data FROM chunks", nil, &data)
			data[len(data)/2] ^= 1
			s.exec("UPDATE chunks SET data = ?", data)
		}))
		if err := r.box.Read(&r.claim(unlimited).Deliveries[0], func(message.Message) { t.Error("it was read") }); !errors.Is(err, ErrDamaged) {
			t.Errorf("got %v", err)
		}
	})
}

func TestNewerStoreIsRefused(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		insert := "INSERT INTO goose_db_version (version_id, is_applied) VALUES (99, 1)"
		if r.onPostgres() {
			insert = "INSERT INTO sheaf_migrations VALUES (99)"
		}
		r.must(r.box.write(func(s *session) { s.exec(insert) }))
		if _, err := Open(r.address); err == nil || !strings.Contains(err.Error(), "format 99") {
			t.Errorf("got %v", err)
		}
	})
}

func TestOnlyItsOwnerCanReadTheStore(t *testing.T) {
	dir := rigAt(t, t.TempDir()).address
	for _, name := range []string{fileName, fileName + "-wal"} {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.Mode().Perm()&0o077 != 0 && filepath.Separator == '/' {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}
}

func TestOrderedClaimsNeverOvertake(t *testing.T) {
	testkit.Seeds(t, 20, func(t *testing.T, random testkit.Random) {
		eachStore(t, func(t *testing.T, r *rig) {
			const records = 40
			barrier, want := random.Int64N(2*records), []int64(nil)
			d, rows := r.draft(0, 0, none), make([]Delivery, 5)
			c := message.Chunk{First: 1}
			for position := range Span(1, records).All {
				c.Records = append(c.Records, message.Record{Body: fmt.Appendf(nil, "%d ", position)})
				if position == barrier {
					rows[4].Positions.Add(position)
				}
				for _, row := range random.Perm(4)[:1+random.IntN(2)] { // some records twice
					if rows[row].Positions.Add(position); position < barrier || barrier == 0 || barrier > records {
						want = append(want, position)
					}
				}
			}
			p := Pack(Span(1, records), c)
			for i, row := range rows {
				if row.Queue, row.State = out, []State{Pending, Suspended}[i/4]; len(row.Positions) > 0 {
					p.Deliveries = append(p.Deliveries, row)
				}
			}
			r.must(d.Add(p))
			r.publish(d)
			var got []int64
			for {
				quota, from := Quota{Messages: 1 + random.Int64N(12), Bytes: 1 + random.Int64N(400), Ordered: true}, len(got)
				a := r.claim(quota)
				if a == nil {
					break
				}
				r.settle(a, func(p int64) State { got = append(got, p); return Delivered })
				if slices.Sort(got[from:]); int64(len(got)-from) > quota.Messages {
					t.Errorf("claimed %d with %+v", got[from:], quota)
				}
			}
			if !slices.Equal(got, want) {
				t.Errorf("got %d, want %d", got, want)
			}
		})
	})
}

func TestChunkLeavesTheCacheOnceNothingWaitsForIt(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.publish(r.draft(2, 100, noise))
		a := r.claim(Quota{Messages: 190, Bytes: 1 << 40})
		r.settle(a, func(int64) State { return Delivered })
		r.box.Uncache(a)
		if done, begun := r.box.cache.has(a.Deliveries[0].chunk.id), r.box.cache.has(a.Deliveries[1].chunk.id); done || !begun {
			t.Errorf("the cache has the delivered chunk: %t, and the one with records left: %t", done, begun)
		}
	})
}

func TestOnlyWhatIsJottedGoesUnsynced(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		for _, jotted := range []bool{false, true, true, false, false} {
			var level string
			r.must(r.box.submit(&write{jotted: jotted, change: func(s *session) {
				if c, ok := s.conn.(*sqliteConn); ok {
					s.fail(c.QueryRowContext(t.Context(), "PRAGMA synchronous").Scan(&level))
				} else {
					s.row("SHOW synchronous_commit", nil, &level)
				}
			}}))
			if synced := level == "2" || level == "on"; synced == jotted {
				t.Errorf("jotted is %v and the level is %s", jotted, level)
			}
		}
	})
}

func TestAnyTextIsKeptAsItIs(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		names := []string{"", "nul\x00.xml", "caf\xe9.xml", "\U0010FF00\U0010FFFF\xf4", "it's ? $1 \\ \uFFFD \U00100000"}
		for _, name := range names {
			d := r.draft(1, 1, none)
			d.Interchange.Source = name
			r.publish(d)
		}
		for i, l := range r.status().Interchanges {
			if want := names[len(names)-1-i]; l.Source != want {
				t.Errorf("got %q, want %q", l.Source, want)
			}
		}
	})
}

func TestGatheredRowsAreSeenAtOnceAndUndoneByAFailure(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		const rows, insert = 71, "INSERT INTO members VALUES (?, ?)"
		fill := func(s *session) {
			var reused []byte
			for i := range int64(rows) {
				reused = append(reused[:0], bytes.Repeat([]byte{byte(i)}, 1+int(i*i))...) // the last are too large to be copied
				s.exec(insert, i, reused)
			}
		}
		if r.box.write(func(s *session) { s.exec(insert, -1, []byte{1}); s.fail(errors.New("no")) }) == nil {
			t.Error("a failure was not reported")
		}
		if r.box.write(func(s *session) { s.exec(insert, -1, []byte{1}); s.exec(insert, -2, []byte(nil)) }) == nil {
			t.Error("a NULL was stored")
		}
		r.must(r.box.write(func(s *session) {
			fill(s)
			var i, seen int64
			var data []byte
			for range s.rows("SELECT message_group, pieces FROM members ORDER BY 1", nil, &i, &data) {
				if i != seen || !bytes.Equal(data, bytes.Repeat([]byte{byte(i)}, 1+int(i*i))) {
					t.Errorf("row %d is number %d, with %d bytes", seen, i, len(data))
				}
				seen++
			}
			if seen != rows {
				t.Errorf("%d rows were seen", seen)
			}
		}))
	})
}
