package messagebox

import (
	"slices"
	"time"
)

// A HostReport is a running engine.
type HostReport struct {
	ID string `json:"id"`
	// Name is its machine's.
	Name    string    `json:"name"`
	PID     int64     `json:"pid"`
	Started time.Time `json:"started"`
	Seen    time.Time `json:"seen"`
	// Settings is a digest of its sheaf.yaml, by which hosts that differ can be told.
	Settings string `json:"settings"`
	// Owns is what it alone works for, and Shares what any host may.
	Owns   []string `json:"owns"`
	Shares []string `json:"shares"`
}

// Hosts returns those that are running, oldest first. A store in SQLite has at most one.
func (b *Box) Hosts() (hosts []HostReport, err error) {
	if !b.Running() {
		return nil, nil
	}
	err = b.snapshot(func(s *session) {
		var h HostReport
		for range s.rows("SELECT id, name, pid, started, seen, settings, posts FROM hosts ORDER BY started, id", nil,
			&h.ID, &h.Name, &h.PID, millis{&h.Started}, millis{&h.Seen}, &h.Settings, asJSON[[]string]{&h.Shares}) {
			hosts = append(hosts, h)
		}
		var name, host string
		for range s.rows("SELECT name, host FROM leases ORDER BY name", nil, &name, &host) {
			if i := slices.IndexFunc(hosts, func(h HostReport) bool { return h.ID == host }); i >= 0 {
				hosts[i].Owns = append(hosts[i].Owns, name)
			}
		}
	})
	return hosts, err
}
