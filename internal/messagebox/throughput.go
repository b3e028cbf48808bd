package messagebox

import "time"

const (
	// Tick is the shortest period that throughput is counted in.
	Tick = 10 * time.Second
	// ThroughputKept is how far back it goes.
	ThroughputKept = 48 * time.Hour
)

// A Period counts the records received, and the messages delivered and suspended, from a time.
type Period struct {
	Start     time.Time `json:"start"`
	Received  int64     `json:"received"`
	Delivered int64     `json:"delivered"`
	Suspended int64     `json:"suspended"`
}

// An Arrival is all that a location has published.
type Arrival struct {
	Port         string    `json:"port"`
	Location     string    `json:"location"`
	Interchanges int64     `json:"interchanges"`
	Records      int64     `json:"records"`
	Latest       time.Time `json:"latest,omitzero"`
}

// A meter gathers what one transaction moves, so that counting costs a statement or two however much that is.
type meter struct {
	Period
	arrivals []Arrival
	causes   map[causeKey]causeCount
}

func (m *meter) arrive(a Arrival) {
	m.Received += a.Records
	if n := len(m.arrivals); n > 0 && m.arrivals[n-1].Port == a.Port && m.arrivals[n-1].Location == a.Location {
		m.arrivals[n-1].Interchanges += a.Interchanges
		m.arrivals[n-1].Records += a.Records
	} else {
		m.arrivals = append(m.arrivals, a)
	}
}

func (s *session) putMeter() {
	m, now := &s.meter, time.Now()
	s.putCauses(now)
	for _, a := range m.arrivals {
		if a.Interchanges > 0 {
			a.Latest = now
		}
		s.exec(`INSERT INTO arrivals VALUES (?, ?, ?, ?, ?) ON CONFLICT (port, location) DO UPDATE SET
			interchanges = arrivals.interchanges + excluded.interchanges, records = arrivals.records + excluded.records,
			latest = CASE WHEN excluded.latest > 0 THEN excluded.latest ELSE arrivals.latest END`, a.Port, a.Location, a.Interchanges, a.Records, millis{&a.Latest})
	}
	if m.Period == (Period{}) {
		return
	}
	s.exec(`INSERT INTO throughput VALUES (? / ? * ?, ?, ?, ?) ON CONFLICT (at) DO UPDATE SET received = throughput.received + excluded.received,
		delivered = throughput.delivered + excluded.delivered, suspended = throughput.suspended + excluded.suspended`,
		millis{&now}, Tick.Milliseconds(), Tick.Milliseconds(), m.Received, m.Delivered, m.Suspended)
	if now.Sub(s.trimmed) > time.Hour {
		s.exec("DELETE FROM throughput WHERE at < ?", millis{new(now.Add(-ThroughputKept))})
		s.trimmed = now
	}
}

// Throughput returns n periods up to now, oldest first, of all hosts together. Their length is a multiple of Tick.
func (b *Box) Throughput(length time.Duration, n int) ([]Period, error) {
	periods := Periods(length, n)
	return periods, b.read(func(s *session) {
		var p Period
		var i int
		for range s.rows(`SELECT (at - ?) / ?, sum(received), sum(delivered), sum(suspended) FROM throughput WHERE at >= ? GROUP BY 1`,
			with(millis{&periods[0].Start}, length.Milliseconds(), millis{&periods[0].Start}), &i, &p.Received, &p.Delivered, &p.Suspended) {
			to := &periods[min(i, n-1)]
			to.Received, to.Delivered, to.Suspended = to.Received+p.Received, to.Delivered+p.Delivered, to.Suspended+p.Suspended
		}
	})
}

// Periods is Throughput where nothing has moved.
func Periods(length time.Duration, n int) []Period {
	periods, last := make([]Period, n), time.Now().UTC().Truncate(length)
	for i := range periods {
		periods[i].Start = last.Add(time.Duration(i+1-n) * length)
	}
	return periods
}

func (s *session) arrivals() (all []Arrival) {
	var a Arrival
	for range s.rows("SELECT port, location, interchanges, records, latest FROM arrivals ORDER BY port, location", nil,
		&a.Port, &a.Location, &a.Interchanges, &a.Records, millis{&a.Latest}) {
		all = append(all, a)
	}
	return all
}
