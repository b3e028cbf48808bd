package messagebox

import (
	"cmp"
	"slices"
	"time"

	"github.com/sheaf-engine/sheaf/internal/message"
)

// Counts are of messages: a record counts once for each subscriber.
type Counts struct {
	Delivered  int64 `json:"delivered"`
	Pending    int64 `json:"pending"`
	Suspended  int64 `json:"suspended"`
	Terminated int64 `json:"terminated"`
	// Consumed are those that a process or an aggregator has finished with.
	Consumed int64 `json:"consumed"`
}

func (c *Counts) add(state State, n int64) {
	switch state {
	case Delivered:
		c.Delivered += n
	case Pending:
		c.Pending += n
	case Suspended:
		c.Suspended += n
	case Terminated:
		c.Terminated += n
	case Consumed:
		c.Consumed += n
	default:
	}
}

// An Account is the counts of one subscriber.
type Account struct {
	// Direction is send, process, aggregate or, for messages that never reached a subscriber, receive.
	Direction Stage  `json:"direction"`
	Port      string `json:"port"`
	Counts
}

type accounts []Account

func (a *accounts) add(q Queue, state State, n int64) {
	if state == Resolved {
		return
	}
	key := Account{Direction: q.Direction(), Port: q.Port}
	i, found := slices.BinarySearchFunc(*a, key, func(x, y Account) int {
		return cmp.Or(cmp.Compare(x.Direction, y.Direction), cmp.Compare(x.Port, y.Port))
	})
	if !found {
		*a = slices.Insert(*a, i, key)
	}
	(*a)[i].add(state, n)
}

// Direction is the stage, but that a backup transport is part of Sending.
func (q Queue) Direction() Stage {
	if q.Stage == Backup {
		return Sending
	}
	return q.Stage
}

// A Trouble is what keeps a location or a port from its work.
type Trouble struct {
	Of    string    `json:"of"`
	Since time.Time `json:"since"`
	Cause string    `json:"cause"`
}

// Troubles returns those that were last reported.
func (b *Box) Troubles() (all []Trouble, err error) {
	err = b.read(func(s *session) { all = s.troubles() })
	return all, err
}

func (s *session) troubles() (all []Trouble) {
	var t Trouble
	for range s.rows("SELECT name, min(since), trouble FROM leases WHERE trouble <> '' GROUP BY name, trouble ORDER BY name, trouble", nil,
		&t.Of, millis{&t.Since}, &t.Cause) {
		all = append(all, t)
	}
	return all
}

// A Status sums up the MessageBox. Its counts include what has been purged.
type Status struct {
	Counts
	Running bool `json:"running"`
	// Unpublished counts the interchanges that are being stored, or wait for their source's word.
	Unpublished int64       `json:"unpublished"`
	StoreBytes  int64       `json:"storeBytes"`
	Groups      GroupCounts `json:"groups"`
	Ports       []Account   `json:"ports"`
	Backlogs    []Backlog   `json:"backlogs"`
	Locations   []Arrival   `json:"locations"`
	Troubles    []Trouble   `json:"troubles"`
	// Interchanges are the newest first.
	Interchanges []Ledger `json:"interchanges"`
}

// A Backlog is the pending messages of one subscriber, but for those that are in a group or behind their convoy.
type Backlog struct {
	Direction Stage  `json:"direction"`
	Port      string `json:"port"`
	Messages  int64  `json:"messages"`
	// Since is when the oldest of them was received.
	Since time.Time `json:"since"`
}

// Status sums up the store, with the ledgers of the latest few interchanges or, if one is named, of that one.
func (b *Box) Status(latest int, only message.InterchangeID) (*Status, error) {
	st := &Status{Running: b.Running()}
	return st, b.snapshot(func(s *session) {
		var (
			q       Queue
			state   State
			n       int64
			attempt string
			oldest  message.InterchangeID
		)
		for range s.rows(`SELECT stage, port, state, records, '', '' FROM tallies
			UNION ALL SELECT stage, port, 'pending', sum(records), attempt, min(interchange) FROM deliveries WHERE state = 'pending' GROUP BY stage, port, attempt
			UNION ALL SELECT stage, port, 'suspended', sum(records), '', '' FROM causes WHERE interchange = '' GROUP BY stage, port`,
			nil, &q.Stage, &q.Port, &state, &n, &attempt, &oldest) {
			st.add(state, n)
			if (*accounts)(&st.Ports).add(q, state, n); state == Pending && attempt != parked {
				more := Backlog{Direction: q.Direction(), Port: q.Port, Messages: n}
				s.row("SELECT received FROM interchanges WHERE id = ?", with(oldest), millis{&more.Since})
				st.addBacklog(more)
			}
		}
		st.Troubles, st.Groups, st.Locations = s.troubles(), s.groupCounts(), s.arrivals()
		s.row("SELECT count(*) FROM interchanges WHERE state <> 'published' AND state <> 'discarded'", nil, &st.Unpublished)
		if st.StoreBytes, _ = s.usage(); latest > 0 || only != "" {
			st.Interchanges = s.ledgers(LedgerQuery{ID: only, Limit: latest})
		}
	})
}

func (st *Status) addBacklog(more Backlog) {
	i := slices.IndexFunc(st.Backlogs, func(b Backlog) bool { return b.Direction == more.Direction && b.Port == more.Port })
	if i < 0 {
		st.Backlogs = append(st.Backlogs, more)
	} else if st.Backlogs[i].Messages += more.Messages; more.Since.Before(st.Backlogs[i].Since) {
		st.Backlogs[i].Since = more.Since
	}
}
