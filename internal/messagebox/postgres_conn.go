package messagebox

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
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
	params         params
}

type statement struct {
	*pgconn.StatementDescription
	formats []int16 // of its columns
}

const (
	// patience is how long an answer may take before the connection counts as cut.
	patience = time.Minute
	// stalled is how long the holder of the write lock may keep the server waiting before another ends its session.
	stalled = 4 * time.Second

	// The tables grow faster than their statistics, and a plan is kept, so none may rely on a table being small.
	// A bitmap scan would never learn that the rows at a queue's head are dead.
	sessionSettings = `SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off; SET max_parallel_workers_per_gather = 0;
		SET plan_cache_mode = force_generic_plan; SET standard_conforming_strings = on; SET default_transaction_isolation = 'read committed';
		SET statement_timeout = 0; SET lock_timeout = '2s'; SET idle_in_transaction_session_timeout = '15s';
		SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
		SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`
)

// ErrUnreachable is part of an error that a database gives while it is down or cut off.
var ErrUnreachable = errors.New("no connection")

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
	c := &postgresConn{PgConn: conn, db: p, prepared: map[string]*statement{}, patience: patience}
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
	if _, err := c.flush(nil); err != nil {
		return err
	}
	return c.judge(c.Exec(c.await(), text).Close())
}

func (c *postgresConn) begin(m mode) error {
	if m == reading {
		return c.exec("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", nil)
	}
	for start := time.Now(); ; {
		err := c.exec("BEGIN", nil)
		if err == nil && m == jotting {
			err = c.exec("SET LOCAL synchronous_commit = off", nil)
		}
		if err == nil {
			_, err = c.count("SELECT pg_advisory_xact_lock(?), set_config('lock_timeout', '30s', true)", with(c.db.key))
		}
		if e, ok := errors.AsType[*pgconn.PgError](err); !ok || e.Code != "55P03" || time.Since(start) > patience { // lock_not_available
			return err
		} else if err := c.rollback(); err != nil {
			return err
		}
		_, _ = c.count(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event IN ('ClientRead', 'ClientWrite')
			AND greatest(state_change, query_start) < clock_timestamp() - ? * interval '1 ms' AND pid IN (SELECT pid FROM `+locks+" WHERE key = ?)",
			with(stalled.Milliseconds(), c.db.key)) // if it may not, the server's own time-out does the same later
	}
}

func (c *postgresConn) commit() (doubt bool, err error) {
	_, err = c.count("COMMIT", nil)
	return err != nil && !refused(err), err
}

func (c *postgresConn) rollback() error {
	if c.batch, c.queued, c.length = nil, 0, 0; c.TxStatus() == 'I' && !c.IsClosed() {
		return nil
	}
	return c.script("ROLLBACK")
}

func (c *postgresConn) prepare(query string) (*statement, error) {
	if s := c.prepared[query]; s != nil {
		return s, nil
	}
	if _, err := c.flush(nil); err != nil { // as it may need what those make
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

// flush sends the batch. It returns how many rows the last statement changed, and gives those that it read to keep.
func (c *postgresConn) flush(keep func(row [][]byte)) (changed int64, err error) {
	if c.queued == 0 {
		return 0, nil
	}
	results, left := c.ExecBatch(c.await(), c.batch), c.queued
	c.batch, c.queued, c.length = nil, 0, 0
	for ; err == nil && results.NextResult(); left-- {
		r := results.ResultReader()
		for left == 1 && keep != nil && r.NextRow() {
			keep(r.Values())
		}
		var tag pgconn.CommandTag
		if tag, err = r.Close(); left == 1 {
			changed = tag.RowsAffected()
		}
	}
	return changed, c.judge(cmp.Or(results.Close(), err))
}

func (c *postgresConn) exec(query string, args []any) error {
	_, err := c.enqueue(query, args)
	if err == nil && (c.queued >= 512 || c.length >= 128<<10) {
		_, err = c.flush(nil)
	}
	return err
}

func (c *postgresConn) count(query string, args []any) (int64, error) {
	if _, err := c.enqueue(query, args); err != nil {
		return 0, err
	}
	return c.flush(nil)
}

// query reads all the rows first, so that yield may run statements of its own.
func (c *postgresConn) query(query string, args, dest []any, yield func() bool) error {
	s, err := c.enqueue(query, args)
	if err != nil {
		return err
	} else if len(s.Fields) != len(dest) {
		return fmt.Errorf("expected %d columns but found %d", len(dest), len(s.Fields))
	}
	var cells [][]byte
	_, err = c.flush(func(row [][]byte) {
		for _, cell := range row {
			cells = append(cells, bytes.Clone(cell))
		}
	})
	for skew := c.db.skew.Load(); err == nil && len(cells) > 0; cells = cells[len(dest):] {
		for i := 0; i < len(dest) && err == nil; i++ {
			err = scan(dest[i], s.Fields[i].DataTypeOID, cells[i], skew)
		}
		if err == nil && !yield() {
			break
		}
	}
	return err
}
