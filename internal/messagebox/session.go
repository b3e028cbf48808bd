package messagebox

import (
	"database/sql"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
)

// A session is a connection, which it makes when it is first needed. After a failure
// it does nothing more, and err says why.
//
// Its SQL runs on both databases, with ? for each value.
type session struct {
	db         database
	conn       connection
	err        error
	lastSerial int64
	chunkIDs   Run      // that this transaction may use
	stashed    *stash   // by this transaction, or nil
	after      []func() // the answers that are owed
	meter      meter    // of this transaction
	putting    *deliveryRow
	trimmed    time.Time // when it last forgot old throughput
}

// A connection keeps its prepared statements.
type connection interface {
	begin(mode) error
	// commit says, if it fails, whether it may yet have happened.
	commit() (doubt bool, err error)
	rollback() error
	// exec may leave the statement to go with the next, which then gives its error.
	exec(query string, args []any) error
	count(query string, args []any) (changed int64, err error)
	query(query string, args, dest []any, yield func() bool) error
	// ask is query, but that it may leave the statement as exec does. Owes reports whether it has, and wait gets the answers.
	ask(query string, args, dest []any, yield func() bool) error
	owes() bool
	wait() error
	// usable is asked between transactions.
	usable() bool
	close()
}

// A mode is what a transaction is for.
type mode int

const (
	reading mode = iota // sees the store as it was at one moment
	writing
	jotting // is not synced
)

func (s *session) close() {
	if s.conn != nil {
		s.conn.close()
		s.conn = nil
	}
}

// reset readies it for another user.
func (s *session) reset() {
	if s.err, s.after = nil, nil; s.conn != nil && !s.conn.usable() {
		s.close()
	}
}

func (s *session) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *session) ready() bool {
	if s.conn == nil && s.err == nil {
		s.conn, s.err = s.db.connect()
	}
	return s.err == nil
}

// transaction reports whether it failed and may yet have been committed.
func (s *session) transaction(m mode, body func()) (doubt bool) {
	if !s.ready() {
		return false
	}
	if s.err = s.conn.begin(m); s.err == nil {
		body()
	}
	if s.err == nil {
		doubt, s.err = s.conn.commit()
	}
	if s.err != nil && s.conn.rollback() != nil { // who knows what state it is in
		s.close()
	}
	return doubt
}

// exec runs a statement of a transaction. PostgreSQL gets many at a time, so it does not wait for the answer.
func (s *session) exec(query string, args ...any) {
	if s.ready() {
		s.err = s.conn.exec(query, args)
	}
}

// count is exec that waits to hear how many rows were changed.
func (s *session) count(query string, args ...any) (changed int64) {
	if s.ready() {
		changed, s.err = s.conn.count(query, args)
	}
	return changed
}

// rows yields once for each row, which has been scanned into dest. PostgreSQL
// sends them all, so a query that is not read to its end needs a LIMIT.
func (s *session) rows(query string, args []any, dest ...any) func(yield func() bool) {
	return func(yield func() bool) {
		if s.ready() {
			s.fail(s.conn.query(query, args, dest, func() bool { return s.err == nil && yield() }))
		}
	}
}

// ask is for a query whose answer can wait, so that many share a round trip. It calls each,
// unless that is nil, for every row, at the latest in drain. Each must run no statement: that is for then.
func (s *session) ask(query string, args, dest []any, each func()) {
	if s.ready() {
		s.err = s.conn.ask(query, args, dest, func() bool {
			if each != nil {
				each()
			}
			return true
		})
	}
}

// then calls next once all that has been asked is answered, and after those given before it.
func (s *session) then(next func()) {
	switch {
	case s.err != nil:
	case len(s.after) > 0 || s.conn.owes():
		s.after = append(s.after, next)
	default:
		next()
	}
}

func (s *session) drain() {
	for s.err == nil && s.conn != nil && (len(s.after) > 0 || s.conn.owes()) {
		s.err = s.conn.wait()
		ready := s.after
		s.after = nil
		for i := 0; s.err == nil && i < len(ready); i++ {
			ready[i]()
		}
	}
}

// row scans the first row, if there is one.
func (s *session) row(query string, args []any, dest ...any) (found bool) {
	for range s.rows(query, args, dest...) {
		return true
	}
	return false
}

func (s *session) usage() (used, spare int64) { return s.db.usage(s) }

func with(args ...any) []any { return args }

// inLists yields values many at a time, each lot with the list that follows IN for it. A lot is
// filled to a power of two with repeats, so that there are few statements to prepare.
func inLists(values []any) func(yield func(list string, some []any) bool) {
	return func(yield func(string, []any) bool) {
		for some := range slices.Chunk(values, 128) {
			for len(some)&(len(some)-1) != 0 {
				some = append(some, some[0])
			}
			if !yield("(?"+strings.Repeat(", ?", len(some)-1)+")", some) {
				return
			}
		}
	}
}

// assign gives dest a value that a database has returned.
func assign(dest, value any) error {
	if scanner, ok := dest.(sql.Scanner); ok {
		return scanner.Scan(value)
	}
	to, from := reflect.ValueOf(dest).Elem(), reflect.ValueOf(value)
	switch {
	case value == nil && (to.Kind() == reflect.Slice || to.Kind() == reflect.Interface):
		to.SetZero()
	case value != nil && (to.Kind() == from.Kind() || to.Kind() == reflect.Interface || to.CanInt() && from.CanInt()):
		to.Set(from.Convert(to.Type()))
	default:
		return fmt.Errorf("cannot read a %T as a %s", value, to.Type())
	}
	return nil
}
