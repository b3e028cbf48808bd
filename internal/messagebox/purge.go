package messagebox

import (
	"time"

	"github.com/sheaf-engine/sheaf/internal/message"
)

// Purge discards the oldest interchanges, up to a number, that finished before a time,
// and frees the space of all that have been discarded. It returns how many it discarded.
func (l *Lease) Purge(finishedBefore time.Time, most int) (purged int64, err error) {
	const finished = `SELECT id FROM interchanges i WHERE state = 'published' AND received < ?
		AND NOT EXISTS (SELECT 1 FROM receipts r WHERE r.interchange = i.id)
		AND NOT EXISTS (SELECT 1 FROM deliveries d WHERE d.interchange = i.id AND (d.state IN ('pending', 'suspended') OR d.changed >= ?))
		AND id < ? ORDER BY id LIMIT ?`
	var ids []any
	garbage := false
	err = l.box.read(func(s *session) {
		var id string
		for range s.rows(finished, with(millis{&finishedBefore}, millis{&finishedBefore}, message.IDsAfter(finishedBefore), most), &id) {
			ids = append(ids, id)
		}
		garbage = s.row(discarded+" LIMIT 1", nil, &id)
	})
	if err != nil || len(ids) == 0 && !garbage {
		return 0, err
	}
	err = l.write(func(s *session, _ time.Time) {
		for list, some := range inLists(ids) { // nothing leads out of a finished state, so they still are
			s.exec("UPDATE interchanges SET state = 'discarded' WHERE id IN "+list, some...)
		}
	})
	for more := true; more && err == nil; {
		err = l.jot(func(s *session, _ time.Time) { more = s.sweep() })
	}
	return int64(len(ids)), err
}

const discarded = "SELECT id FROM interchanges WHERE state <> 'published' AND state = 'discarded'"

// sweep deletes a little of what has been discarded, so that no other writer waits long.
func (s *session) sweep() (more bool) {
	for _, table := range []struct {
		name string
		most int64
	}{{"deliveries", 4096}, {"events", 4096}, {"parts", 64}, {"chunks", 256}} {
		if s.count("DELETE FROM "+table.name+" WHERE id IN (SELECT id FROM "+table.name+" WHERE interchange IN ("+discarded+") LIMIT ?)",
			table.most) == table.most {
			return true
		}
	}
	s.exec("DELETE FROM interchanges WHERE id IN (" + discarded + ")")
	return false
}
