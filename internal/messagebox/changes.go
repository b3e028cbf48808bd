package messagebox

import (
	"cmp"
	"math"
	"time"
)

// A Change is something that an operator did. It is recorded by the transaction that makes it.
type Change struct {
	ID   int64     `json:"id"`
	Time time.Time `json:"time"`
	Who  string    `json:"who"`
	// What is resumed, corrected, terminated, released, cancelled, stopped, started or polled.
	What string `json:"what"`
	// Subject says to what, and Count to how many messages, groups, locations or ports.
	Subject string `json:"subject"`
	Count   int64  `json:"count"`
}

// operate makes a change, or one more part of it, and adds to its record how many things that touched.
func (b *Box) operate(c *Change, do func(s *session, now time.Time) (touched int64)) error {
	var id, touched int64
	err := b.write(func(s *session) {
		now := time.Now()
		if id, touched = c.ID, do(s, now); touched == 0 {
			return
		} else if id == 0 {
			id = s.serial()
		}
		s.exec("INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET touched = changes.touched + excluded.touched",
			id, millis{&now}, c.Who, c.What, c.Subject, touched)
		s.exec(noteOperation)
	})
	if err == nil {
		c.ID, c.Count = id, c.Count+touched
	}
	return err
}

const noteOperation = "UPDATE counters SET operations = operations + 1"

// Operations returns a number that grows whenever an operator has changed something.
func (b *Box) Operations() (n int64, err error) {
	err = b.read(func(s *session) { s.row("SELECT operations FROM counters", nil, &n) })
	return n, err
}

// Changes returns up to limit of those before an ID, newest first. Zero is no bound.
func (b *Box) Changes(before int64, limit int) (all []Change, err error) {
	err = b.read(func(s *session) {
		var c Change
		for range s.rows("SELECT id, at, who, what, subject, touched FROM changes WHERE id < ? ORDER BY id DESC LIMIT ?",
			with(cmp.Or(before, math.MaxInt64), cmp.Or(limit, math.MaxInt)), &c.ID, millis{&c.Time}, &c.Who, &c.What, &c.Subject, &c.Count) {
			all = append(all, c)
		}
	})
	return all, err
}
