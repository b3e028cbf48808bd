package messagebox

import (
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/testkit/dbtest"
)

func TestHostThatJoinsLeavesAnothersWorkAlone(t *testing.T) {
	r := rigAt(t, dbtest.Store(t))
	r.publish(r.draft(1, 3, none))
	a, half := r.claim(unlimited), r.draft(10, 1000, noise)
	r.must(half.land())

	other := r.join()
	share := other.Share("shared")
	if r.take(other, other.Lease("duty"), other.Lease("free")) || !r.take(other, share) || r.survey(other).Held["free"] != "" {
		t.Error("a set of leases is taken whole, and only if all are free")
	}
	if theirs, err := share.Attempt(a.ID); theirs != nil || err != nil {
		t.Errorf("it was given %+v, %v", theirs, err)
	}
	_, err := share.Purge(time.Now().Add(time.Second), 100)
	r.must(err)
	r.publish(half)
	r.must(r.host.Release([]*Lease{r.lease}, []string{a.ID}))
	if _, err := r.lease.Settle(a, make([]Outcome, 1)); !errors.Is(err, ErrFenced) {
		t.Errorf("under a lease that was given up: %v", err)
	}

	r.lease = other.Lease("duty")
	r.take(other, r.lease)
	a, err = r.lease.Attempt(a.ID)
	r.must(err)
	r.settle(a, func(int64) State { return Delivered })
	if r.deliverAll(); r.status().Counts != (Counts{Delivered: 10003}) {
		t.Errorf("%+v", r.status())
	}
}

func TestWriterThatStallsInMidStatementLosesTheLock(t *testing.T) {
	t.Parallel()
	r := rigAt(t, dbtest.Store(t))
	paused, err := Open(r.address)
	r.must(err)
	locked, woken, failed := make(chan struct{}), make(chan struct{}), make(chan error)
	go func() {
		failed <- paused.write(func(s *session) {
			s.count("UPDATE counters SET operations = 99")
			_, _ = s.conn.(*postgresConn).Conn().Write([]byte("Q\x00\x00\x01\x00SELECT")) // the start of a query
			close(locked)
			<-woken
		})
	}()
	<-locked
	r.publish(r.draft(1, 1, none))
	close(woken)
	if err := <-failed; !errors.Is(err, ErrUnreachable) {
		t.Errorf("the stalled writer got %v", err)
	}
	if n, err := paused.Operations(); n != 0 || errors.Join(err, paused.Close()) != nil {
		t.Errorf("it reads %d, %v", n, err)
	}
}

func TestTimesAreStoredByTheDatabasesClock(t *testing.T) {
	db := dbtest.New(t, dbtest.Postgres)
	db.Do("ALTER FUNCTION pg_catalog.clock_timestamp RENAME TO true_clock",
		"CREATE FUNCTION pg_catalog.clock_timestamp() RETURNS timestamptz LANGUAGE sql AS $$ SELECT true_clock() + interval '1 hour' $$")
	t.Cleanup(func() { message.SetIDSlot(0, 0) })
	r := rigAt(t, db.URL)
	d := r.draft(1, 1, none)
	r.publish(d)
	r.deliverAll()
	id, err := strconv.ParseInt(strings.ReplaceAll(string(d.Interchange.ID[:13]), "-", ""), 16, 64)
	r.must(err)
	db.Expect("SELECT round((changed - "+clock+") / 600000.0), round(("+strconv.FormatInt(id, 10)+" - changed) / 600000.0) FROM sheaf.deliveries", "0|0")
	if h := r.survey(r.host).Hosts[0]; time.Since(h.Seen).Abs() > time.Minute {
		t.Errorf("by its own clock, it was last seen at %v", h.Seen)
	}
	if r.purge(); len(r.status().Interchanges) != 0 {
		t.Error("it was not purged")
	}
}

func FuzzEscapedTextComesBack(f *testing.F) {
	f.Add("a\x00\xff\U0010FF00\xf4\x8f")
	f.Fuzz(func(t *testing.T, text string) {
		stored := string(appendEscaped(nil, text))
		if unescape(stored) != text || strings.Contains(stored, "\x00") || strings.ToValidUTF8(stored, "") != stored {
			t.Errorf("%q is stored as %q", text, stored)
		}
	})
}

func TestConvoysStayParkedWhileTheirProcessHasAnOwner(t *testing.T) {
	r, q := rigAt(t, dbtest.Store(t)), Queue{Processing, "P"}
	r.publish(r.draft(1, 3, none))
	r.take(r.host, r.host.Lease(q.String()))
	r.must(r.box.write(func(s *session) {
		s.exec("UPDATE deliveries SET stage = ?, port = ?, attempt = ?", q.Stage, q.Port, parked)
	}))
	other := r.join()
	r.take(other, other.Lease("something else"))
	if waiting, err := r.box.Waiting(q); waiting || err != nil {
		t.Errorf("they are back in the queue of a process that nobody wakes: %v", err)
	}
	r.must(r.host.Leave())
	if waiting, err := r.box.Waiting(q); !waiting || err != nil {
		t.Errorf("they are parked at a process that has gone: %v", err)
	}
}

func TestStoppedApplicationsWorkIsKeptFromAnother(t *testing.T) {
	r := rigAt(t, dbtest.Store(t))
	visit := func(posts ...string) error {
		h, err := r.box.Join(Offer{Posts: posts})
		if err == nil {
			r.must(h.Leave())
		}
		return err
	}
	r.must(visit("send port Out"))
	r.publish(r.draft(1, 3, none))
	if err := visit("send port Other"); err == nil || !strings.Contains(err.Error(), "keep its send port Out") {
		t.Errorf("got %v", err)
	}
	r.must(visit("send port Out", "send port New"))
	r.deliverAll()
	r.must(visit("send port Other"))
}

func TestOperatorDoesNotUpgradePostgreSQL(t *testing.T) {
	r := rigAt(t, dbtest.Store(t))
	r.must(r.host.Leave())
	r.must(r.box.write(func(s *session) { s.exec("UPDATE sheaf_migrations SET version_id = -version_id WHERE version_id > 1") }))
	if _, err := Open(r.address); err == nil || !strings.Contains(err.Error(), "let sheaf run") {
		t.Errorf("got %v", err)
	}
}
