package messagebox

import (
	"errors"
	"slices"
	"time"
)

// A Lease is a host's right to work for one location or port. Each write checks that the
// host still has it, so one that has been replaced can change nothing. It is of no use until it is taken.
type Lease struct {
	box    *Box
	host   string
	name   string
	sharer string
	// Due is when its last holder would next have polled, as it was when it was taken, or zero.
	Due time.Time
}

// ErrFenced means that the other hosts have given one up for dead, and taken its work.
var ErrFenced = errors.New("another sheaf has taken over this one's work")

// Lease returns the one of this name, which one host has at a time.
func (h *Host) Lease(name string) *Lease { return &Lease{box: h.box, host: h.ID, name: name} }

// Share returns a lease for work that any number of hosts may do at once.
func (h *Host) Share(name string) *Lease {
	return &Lease{box: h.box, host: h.ID, name: name, sharer: h.ID}
}

const thisLease = "name = ? AND sharer = ?"

// Take takes each of the sets in which no lease is another host's, and reports which those were.
func (h *Host) Take(sets [][]*Lease) (taken []bool, err error) {
	taken = make([]bool, len(sets))
	return taken, h.write(func(s *session) {
		s.loosenConvoys()
		others, due := map[string]bool{}, map[string]time.Time{}
		var name, holder string
		var at time.Time
		for range s.rows("SELECT name, host, due FROM leases WHERE sharer = ''", nil, &name, &holder, millis{&at}) {
			others[name], due[name] = holder != "" && holder != h.ID, at
		}
		for i, set := range sets {
			if taken[i] = !slices.ContainsFunc(set, func(l *Lease) bool { return l.sharer == "" && others[l.name] }); !taken[i] {
				continue
			}
			for _, l := range set {
				l.Due = due[l.name]
				s.exec("INSERT INTO leases (name, sharer, host) VALUES (?, ?, ?) "+
					"ON CONFLICT (name, sharer) DO UPDATE SET host = excluded.host, trouble = '', since = 0", l.name, l.sharer, h.ID)
			}
		}
	})
}

// Release gives up leases under which no more work is being done, and the attempts that were left unfinished.
func (h *Host) Release(leases []*Lease, attempts []string) error {
	return h.write(func(s *session) {
		for _, l := range leases {
			s.exec("UPDATE leases SET host = '', trouble = '' WHERE "+thisLease+" AND host = ?", l.name, l.sharer, h.ID)
		}
		for _, id := range attempts {
			s.exec("UPDATE attempts SET host = '' WHERE id = ? AND host = ?", id, h.ID)
		}
	})
}

func (l *Lease) write(change func(s *session, now time.Time)) error {
	return l.submit(&write{}, change)
}

// jot is write for a change that nothing outside the store depends on, and that would just be made again.
func (l *Lease) jot(change func(s *session, now time.Time)) error {
	return l.submit(&write{jotted: true}, change)
}

func (l *Lease) submit(w *write, change func(s *session, now time.Time)) error {
	if w.change = func(s *session) { change(s, time.Now()) }; l.host != "" {
		w.lease = l
	}
	return l.box.submit(w)
}

// Report notes for status what keeps the holder from its work, or with "" that nothing does.
func (l *Lease) Report(trouble string) error {
	return l.write(func(s *session, now time.Time) {
		s.exec("UPDATE leases SET since = CASE WHEN trouble = '' THEN ? ELSE since END, trouble = ? WHERE "+thisLease, millis{&now}, trouble, l.name, l.sharer)
	})
}

// SetDue notes when a location next polls, so that a host which takes it over neither repeats a poll nor misses one.
func (l *Lease) SetDue(due time.Time) error {
	return l.jot(func(s *session, _ time.Time) {
		s.exec("UPDATE leases SET due = ? WHERE "+thisLease, millis{&due}, l.name, l.sharer)
	})
}
