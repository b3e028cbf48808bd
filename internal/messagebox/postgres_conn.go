package messagebox

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// A postgresConn gathers statements until an answer is needed, and then sends them together.
type postgresConn struct {
	*pgconn.PgConn
	db       *postgres
	prepared map[string]*statement
	used     time.Time
	patience time.Duration

	batch          *pgconn.Batch
	queued, length int // statements and bytes in the batch
	asked          []question
	stopWaiting    func() // for the lock
	params         params
}

// A question is a statement of the batch whose rows are wanted.
type question struct {
	*statement
	index int
	dest  []any
	yield func() bool
	cells [][]byte
}

type statement struct {
	*pgconn.StatementDescription
	formats []int16 // of its columns
}

const (
	// patience is how long an answer may take before the connection counts as cut.
	patience = time.Minute

	// The tables grow faster than their statistics, and a plan is kept, so none may rely on a table being small.
	// A bitmap scan would never learn that the rows at a queue's head are dead.
	sessionSettings = `SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off; SET max_parallel_workers_per_gather = 0;
		SET plan_cache_mode = force_generic_plan; SET standard_conforming_strings = on; SET default_transaction_isolation = 'read committed';
		SET statement_timeout = 0; SET lock_timeout = 0; SET idle_in_transaction_session_timeout = '15s';
		SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
		SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') IN ('off', 'local')`
)

// ErrUnreachable is part of an error that a database gives while it is down or cut off.
var ErrUnreachable = errors.New("no connection")

// Passing reports whether an error is the server's state, and no fault of the settings: it is out of reach, read-only as in a fail-over, or short of something.
func Passing(err error) bool {
	e, refusal := errors.AsType[*pgconn.PgError](err)
	return errors.Is(err, ErrUnreachable) || refusal && (e.Code == "25006" || strings.HasPrefix(e.Code, "53"))
}

func (p *postgres) connect() (connection, error) {
	c, err := p.dial(p.settings)
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (p *postgres) dial(settings *pgconn.Config) (*postgresConn, error) {
	conn, err := pgconn.ConnectConfig(context.Background(), settings)
	if e, ok := errors.AsType[*pgconn.PgError](err); ok && !strings.HasPrefix(e.Code, "57") && !strings.HasPrefix(e.Code, "53") {
		return nil, fmt.Errorf("%s; correct the URL in store", e.Message)
	} else if err != nil {
		lines := strings.Split(err.Error(), "\n") // one for each way that was tried
		return nil, fmt.Errorf("%w: %s", ErrUnreachable, strings.TrimSpace(lines[len(lines)-1]))
	}
	c := &postgresConn{PgConn: conn, db: p, prepared: map[string]*statement{}, patience: patience, stopWaiting: func() {}}
	p.conns.Store(c.Conn(), nil)
	if err = c.script(`SET search_path = "` + p.schema + `"; ` + sessionSettings); err == nil {
		err = c.readClock()
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

// readClock notes the skew, if it is more than the time that asking took can explain.
func (c *postgresConn) readClock() error {
	var there int64
	before := time.Now().UnixMilli()
	err := c.query("SELECT "+clock, nil, with(&there), func() bool { return false })
	after := time.Now().UnixMilli()
	const slack = 100
	if here := there - c.db.skew.Load(); err == nil && (here < before-slack || here > after+slack) {
		c.db.skew.Store(there - (before+after)/2)
	}
	return err
}

func (c *postgresConn) close() {
	c.db.conns.Delete(c.Conn())
	_ = c.Conn().SetDeadline(time.Now().Add(time.Second)) // it may be closed already
	_ = c.Close(context.Background())                     // likewise
}

// usable asks one that has been idle, as the server may have restarted since.
func (c *postgresConn) usable() bool {
	return !c.IsClosed() && (time.Since(c.used) < 500*time.Millisecond || c.script("") == nil)
}

// await starts the wait for an answer.
func (c *postgresConn) await() context.Context {
	c.used = time.Now()
	_ = c.Conn().SetDeadline(c.used.Add(c.patience)) // if it is closed, the next use says so
	return context.Background()
}

// judge closes a connection that has failed, and says so in the error.
func (c *postgresConn) judge(err error) error {
	if err == nil || refused(err) {
		return err
	}
	c.close()
	return fmt.Errorf("%w: %w", ErrUnreachable, err)
}

// refused reports whether the server failed a statement, and carries on.
func refused(err error) bool {
	e, ok := errors.AsType[*pgconn.PgError](err)
	return ok && e.SeverityUnlocalized == "ERROR"
}

// script runs statements that take no values.
func (c *postgresConn) script(text string) error {
	if _, err := c.flush(); err != nil {
		return err
	}
	return c.judge(c.Exec(c.await(), text).Close())
}

func (c *postgresConn) begin(m mode) error {
	if m == reading {
		return c.exec("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", nil)
	}
	if err := c.exec("BEGIN", nil); err != nil || m == writing {
		return err
	}
	return c.exec("SET LOCAL synchronous_commit = off", nil)
}

func (c *postgresConn) commit() (doubt bool, err error) {
	_, err = c.count("COMMIT", nil)
	return err != nil && !refused(err), err
}

func (c *postgresConn) rollback() error {
	c.stopWaiting()
	if c.batch, c.queued, c.length, c.asked = nil, 0, 0, nil; c.TxStatus() == 'I' && !c.IsClosed() {
		return nil
	}
	return c.script("ROLLBACK")
}

func (c *postgresConn) prepare(query string) (*statement, error) {
	if s := c.prepared[query]; s != nil {
		return s, nil
	}
	if _, err := c.flush(); err != nil { // as it may need what those make
		return nil, err
	}
	described, err := c.Prepare(c.await(), "s"+strconv.Itoa(len(c.prepared)), numberMarks(query), c.params.types)
	if err != nil {
		return nil, c.judge(err)
	}
	s := &statement{StatementDescription: described}
	for _, field := range described.Fields {
		s.formats = append(s.formats, formatOf(field.DataTypeOID))
	}
	c.prepared[query] = s
	return s, nil
}

// numberMarks spells each ? that is not in quotes as PostgreSQL does.
func numberMarks(query string) string {
	var text []byte
	quoted, n := false, int64(0)
	for _, c := range []byte(query) {
		if quoted = quoted != (c == '\''); c == '?' && !quoted {
			n++
			text = strconv.AppendInt(append(text, '$'), n, 10)
		} else {
			text = append(text, c)
		}
	}
	return string(text)
}

func (c *postgresConn) enqueue(query string, args []any) (*statement, error) {
	if err := c.params.set(args, c.db.skew.Load()); err != nil {
		return nil, err
	}
	s, err := c.prepare(query)
	if err != nil {
		return nil, err
	}
	if c.batch == nil {
		c.batch = new(pgconn.Batch)
	}
	c.batch.ExecStatement(s.StatementDescription, c.params.values, c.params.formats, s.formats)
	for _, value := range c.params.values {
		c.length += len(value)
	}
	c.queued++
	clear(c.params.values)
	return s, nil
}

// flush sends the batch, answers its questions, and returns how many rows its last statement changed.
// It reads all the rows first, so that the last question's yield may run statements of its own.
func (c *postgresConn) flush() (changed int64, err error) {
	if c.queued == 0 {
		return 0, nil
	}
	results, last, asked := c.ExecBatch(c.await(), c.batch), c.queued-1, c.asked
	c.batch, c.queued, c.length, c.asked = nil, 0, 0, nil
	for i, left := 0, asked; err == nil && results.NextResult(); i++ {
		r := results.ResultReader()
		if len(left) > 0 && left[0].index == i {
			for r.NextRow() {
				for _, cell := range r.Values() {
					left[0].cells = append(left[0].cells, bytes.Clone(cell))
				}
			}
			left = left[1:]
		}
		var tag pgconn.CommandTag
		if tag, err = r.Close(); i == last {
			changed = tag.RowsAffected()
		}
	}
	err = c.judge(cmp.Or(results.Close(), err))
	for i := 0; err == nil && i < len(asked); i++ {
		err = asked[i].answer(c.db.skew.Load())
	}
	return changed, err
}

func (q *question) answer(skew int64) error {
	for row := range slices.Chunk(q.cells, len(q.dest)) {
		for i, cell := range row {
			if err := scan(q.dest[i], q.Fields[i].DataTypeOID, cell, skew); err != nil {
				return err
			}
		}
		if !q.yield() {
			break
		}
	}
	return nil
}

func (c *postgresConn) exec(query string, args []any) error {
	if _, err := c.enqueue(query, args); err != nil {
		return err
	}
	return c.spill()
}

// spill sends a batch that has grown large.
func (c *postgresConn) spill() error {
	if c.queued < 512 && c.length < 128<<10 {
		return nil
	}
	return c.wait()
}

func (c *postgresConn) count(query string, args []any) (int64, error) {
	if _, err := c.enqueue(query, args); err != nil {
		return 0, err
	}
	return c.flush()
}

func (c *postgresConn) ask(query string, args, dest []any, yield func() bool) error {
	s, err := c.enqueue(query, args)
	if err != nil {
		return err
	} else if len(s.Fields) != len(dest) {
		return fmt.Errorf("expected %d columns but found %d", len(dest), len(s.Fields))
	}
	c.asked = append(c.asked, question{statement: s, index: c.queued - 1, dest: dest, yield: yield})
	return c.spill()
}

func (c *postgresConn) owes() bool { return len(c.asked) > 0 }

func (c *postgresConn) wait() error {
	_, err := c.flush()
	return err
}

func (c *postgresConn) query(query string, args, dest []any, yield func() bool) error {
	if err := c.ask(query, args, dest, yield); err != nil {
		return err
	}
	return c.wait()
}
