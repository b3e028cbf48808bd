package messagebox

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/sheaf-engine/sheaf/internal/message"
)

// A Ledger accounts for one interchange.
type Ledger struct {
	ID       string    `json:"id"`
	Port     string    `json:"port"`
	Location string    `json:"location"`
	Source   string    `json:"source"`
	Received time.Time `json:"received"`
	// Parent is the interchange that it was resumed, split or aggregated from.
	Parent string `json:"parent,omitzero"`
	// Records were extracted from it. There are none if it failed as a whole.
	Records int64 `json:"records"`
	Counts
	Subscribers []Account `json:"subscribers"`
	// Balanced means that every record is accounted for, and by no subscription twice.
	Balanced bool `json:"balanced"`
}

// A LedgerQuery selects interchanges. What is left zero selects all.
type LedgerQuery struct {
	ID, Parent message.InterchangeID
	// Before is the ID at which the last page ended.
	Before message.InterchangeID
	// Having is Pending or Suspended, for those with any such message. Finished is for those with neither.
	Having   State
	Finished bool
	// Source is part of the input's name, in any letter case.
	Port, Location, Source string
	Since, Until           time.Time
	Limit                  int
}

// Ledgers returns those of the interchanges selected, newest first.
func (b *Box) Ledgers(q LedgerQuery) (all []Ledger, err error) {
	err = b.snapshot(func(s *session) { all = s.ledgers(q) })
	return all, err
}

// Source returns an interchange's, or nothing if there is no such.
func (b *Box) Source(id message.InterchangeID) (source string, err error) {
	err = b.read(func(s *session) { s.row("SELECT source FROM interchanges WHERE id = ?", with(id), &source) })
	return source, err
}

func (q *LedgerQuery) where(s *session) condition {
	where := condition{text: "state = 'published'"}
	for _, c := range [][2]string{
		{"id = ?", string(q.ID)}, {"id < ?", string(q.Before)}, {"parent <> '' AND parent = ?", string(q.Parent)}, {"port = ?", q.Port}, {"location = ?", q.Location},
	} {
		if c[1] != "" {
			where.and(c[0], c[1])
		}
	}
	if q.Source != "" {
		source := s.mentioning("source", q.Source)
		where.and(source.text, source.args...)
	}
	if !q.Since.IsZero() {
		where.and("received >= ?", millis{&q.Since})
	}
	if !q.Until.IsZero() {
		where.and("received < ?", millis{&q.Until})
	}
	const anySuspended = "EXISTS (SELECT 1 FROM causes c WHERE c.interchange = i.id)"
	switch {
	case q.Finished:
		where.and("NOT " + anySuspended + " AND NOT EXISTS (SELECT 1 FROM deliveries d WHERE d.interchange = i.id AND d.state = 'pending')")
	case q.Having == Suspended:
		where.and(anySuspended)
	case q.Having == Pending:
		where.and("id IN (SELECT interchange FROM deliveries WHERE state = 'pending')")
	}
	return where
}

func (s *session) ledgers(q LedgerQuery) (ledgers []Ledger) {
	var i message.Interchange
	var n int64
	where := q.where(s)
	for range s.rows("SELECT "+interchangeColumns+", records FROM interchanges i WHERE "+where.text+" ORDER BY id DESC LIMIT ?",
		append(where.args, cmp.Or(q.Limit, math.MaxInt)), append(interchangeFields(&i), &n)...) {
		l := Ledger{ID: i.ID.GUID(), Port: i.Port, Location: i.Location, Source: i.Source, Received: i.Received, Records: n}
		if i.Parent != "" {
			l.Parent = i.Parent.GUID()
		}
		s.audit(&l, i.ID)
		ledgers = append(ledgers, l)
	}
	return ledgers
}

// A subscription accounts for each record at most once.
type subscription struct {
	direction    Stage
	port, via    string
	step, caller string
	copy         int
	trail        message.Trail
	failure      message.Failure
}

func (d *Delivery) subscription() subscription {
	key := subscription{direction: d.Direction(), port: d.Port, via: d.Via, step: d.Step, caller: d.Caller, copy: d.Copy, trail: d.Trail}
	if d.Failure != nil {
		key.failure = *d.Failure
	}
	return key
}

// audit counts an interchange's deliveries, and checks them against its records position by position.
func (s *session) audit(l *Ledger, id message.InterchangeID) {
	each := map[subscription]bitset{}
	l.Balanced = true
	s.outline(id, l.Records, condition{text: "TRUE"}, func(d *Delivery) {
		n, key := d.Positions.Count(), d.subscription()
		l.add(d.State, n)
		if (*accounts)(&l.Subscribers).add(d.Queue, d.State, n); d.State == Resolved {
			return
		} else if each[key] == nil {
			each[key] = bitset{}
		}
		l.Balanced = each[key].add(d.Positions) && l.Balanced
	})
	anyone := bitset{}
	for _, positions := range each {
		anyone.addAll(positions)
	}
	l.Balanced = l.Balanced && anyone.isOneTo(l.Records)
}

// fewRecords is how many an interchange can have and still be quick to read a row at a time.
const fewRecords = 64

// way is shared by the deliveries of one record each that outline may take together. It is 0 for any other.
func (d *Delivery) way() int64 {
	if len(d.Positions) > 1 || d.Positions[0].From != d.Positions.last() || d.Positions[0].From <= fewRecords || d.Failure != nil {
		return 0
	}
	grouped := d.Stage == Aggregating && (d.attempt == parked || d.Convoy != "")
	return digest(string(d.Stage), d.Port, d.Via, d.Step, d.Caller, strconv.Itoa(d.Copy), string(d.Trail), strconv.FormatBool(grouped))
}

// outline visits the deliveries of an interchange of up to so many records that meet a condition on their state or
// subscription. Those that have parted from their chunks one by one, which may be most of the rows, come together as
// one, read from an index: its positions are then in no order, and one that is there twice has two runs.
func (s *session) outline(id message.InterchangeID, records int64, where condition, visit func(*Delivery)) {
	if records > fewRecords {
		var state State
		var way int64
		var list string
		for range s.rows("SELECT way, state, string_agg(CAST(first AS TEXT), ' ') FROM deliveries WHERE interchange = ? AND way <> 0 GROUP BY way, state",
			with(id), &way, &state, &list) {
			for d := range s.deliveries("id = (SELECT id FROM deliveries WHERE interchange = ? AND way <> 0 AND way = ? AND state = ? LIMIT 1) AND "+where.text,
				append(with(id, way, state), where.args...)...) {
				d.Positions = make(Positions, 0, strings.Count(list, " ")+1)
				for text := range strings.SplitSeq(list, " ") {
					position, err := strconv.ParseInt(text, 10, 64)
					s.fail(err)
					d.Positions = append(d.Positions, Run{position, position + 1})
				}
				visit(&d)
			}
		}
		where.and("way = 0")
	}
	var d Delivery
	where.and("interchange = ?", id)
	for range s.rows("SELECT positions, state, stage, port, via, step, caller, copy, trail, failure FROM deliveries WHERE "+where.text, where.args,
		&d.Positions, &d.State, &d.Stage, &d.Port, &d.Via, &d.Step, &d.Caller, &d.Copy, &d.Trail, asJSON[*message.Failure]{&d.Failure}) {
		visit(&d)
	}
}
