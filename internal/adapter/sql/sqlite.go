package sql

import (
	"context"
	"errors"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"
)

var sqlite = &dialect{
	name: "SQLite", dial: dialSQLite, judge: judgeSQLite,
	isolations: map[string]string{"serializable": ""}, polling: "serializable",
	syntax: syntax{opaque: opaque(standardOpaque + "|`[^`]*`|\\[[^]]*]")},
	mark:   questionMark, quote: `""`,
	// A time is text there, which keeps whatever zone it has.
	types: map[string]kind{"datetime": zoned, "timestamp": zoned},

	savepoint: standardSavepoint, release: standardRelease, rollbackTo: standardRollback,
	rowsAtOnce: 32, paramsAtOnce: 32766, onConflict: true, defaults: "DEFAULT VALUES", identity: returning,
	special: `WITH c AS (SELECT * FROM pragma_table_xinfo(:object))
		SELECT name, 'computed' FROM c WHERE hidden > 1 UNION ALL
		SELECT name, 'required' FROM c WHERE "notnull" AND dflt_value IS NULL AND hidden = 0 AND NOT pk UNION ALL
		SELECT name, 'identity' FROM c WHERE pk AND upper(type) = 'INTEGER' AND (SELECT max(pk) FROM c) = 1`,
}

func judgeSQLite(err error) trouble {
	var code sqlite3.ErrorCode
	if !errors.As(err, &code) {
		return lost
	}
	switch code {
	case sqlite3.CONSTRAINT, sqlite3.MISMATCH, sqlite3.TOOBIG, sqlite3.ERROR:
		return bad
	case sqlite3.IOERR:
		return lost
	default:
		return busy
	}
}

// sqliteConn uses the library's own interface, as its driver would read text that looks like a time as one.
type sqliteConn struct {
	*sqlite3.Conn
	dialect  *dialect
	prepared map[string]*sqlite3.Stmt
}

func dialSQLite(a *address) (func(context.Context) (conn, error), error) {
	path, err := filepath.Abs(a.file)
	if a.Path == "" || a.Path == ":memory:" {
		return nil, errors.New("expected a file, as in sqlite:orders.db")
	}
	name := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(path), RawQuery: strings.Replace(a.RawQuery, "mode=rwc", "mode=rw", 1)}
	return func(context.Context) (conn, error) {
		c, err := sqlite3.OpenFlags(name.String(), sqlite3.OPEN_READWRITE|sqlite3.OPEN_URI)
		if err != nil {
			return nil, err
		}
		opened := &sqliteConn{c, a.dialect, map[string]*sqlite3.Stmt{}}
		// With FULL, a power cut may bring a deleted journal back, which undoes its commit.
		if err = errors.Join(c.BusyTimeout(10*time.Second), c.Exec("PRAGMA synchronous = EXTRA")); err != nil {
			opened.close()
		}
		return opened, err
	}, err
}

func (c *sqliteConn) begin(ctx context.Context, _ string) error {
	return c.queue(ctx, statement{text: "BEGIN IMMEDIATE"})
}

func (c *sqliteConn) end(ctx context.Context, commit bool) error {
	if commit {
		return c.queue(ctx, statement{text: "COMMIT"})
	}
	return c.queue(ctx, statement{text: "ROLLBACK"})
}

func (c *sqliteConn) forget() {
	for _, s := range c.prepared {
		_ = s.Close() // which repeats its last error
	}
	clear(c.prepared)
}

func (c *sqliteConn) close() {
	c.forget()
	_ = c.Close() // which rolls back
}

func (c *sqliteConn) prepare(text string) (*sqlite3.Stmt, error) {
	if s := c.prepared[text]; s != nil {
		return s, nil
	}
	if len(c.prepared) == mostPrepared {
		c.forget()
	}
	s, _, err := c.Prepare(text)
	if errors.Is(err, sqlite3.ERROR) {
		return nil, refusal{err, wrong}
	} else if err == nil {
		c.prepared[text] = s
	}
	return s, err
}

func (c *sqliteConn) describe(_ context.Context, text string) ([]column, error) {
	s, err := c.prepare(text)
	if err != nil {
		return nil, err
	}
	columns := make([]column, s.ColumnCount())
	for i := range columns {
		columns[i] = column{s.ColumnName(i), c.dialect.kindOf(s.ColumnDeclType(i))}
	}
	return columns, nil
}

func (c *sqliteConn) queue(ctx context.Context, s statement) error {
	_, err := c.run(ctx, s, nil)
	return err
}

func (c *sqliteConn) run(ctx context.Context, s statement, out results) (changed int64, err error) {
	defer c.SetInterrupt(c.SetInterrupt(ctx))
	stmt, err := c.prepare(s.text)
	if err != nil {
		return 0, err
	} else if stmt.BindCount() != len(s.args) {
		return 0, wrongf("write each parameter as :name")
	}
	for i, v := range s.args {
		if err := bindSQLite(stmt, i+1, v); err != nil {
			return 0, err
		}
	}
	if out == nil || stmt.ColumnCount() == 0 {
		err = stmt.Exec()
		return c.Changes(), err
	}
	columns, _ := c.describe(ctx, s.text) // it is prepared
	row, scratch := make([]value, len(columns)), make([]byte, 0, 256)
	for err = out.set(columns); err == nil && stmt.Step(); err = out.row(row) {
		scratch = scratch[:0]
		for i := range row {
			row[i], scratch = readSQLite(stmt, i, columns[i].kind, scratch)
		}
	}
	if resetErr := stmt.Reset(); err == nil {
		err = resetErr
	}
	return 0, err
}

func bindSQLite(stmt *sqlite3.Stmt, i int, v value) error {
	switch {
	case v.text == nil:
		return stmt.BindNull(i)
	case v.kind == binary:
		return stmt.BindBlob(i, v.text)
	case v.kind == integer || v.kind == boolean:
		if n, err := strconv.ParseInt(string(v.text), 10, 64); err == nil {
			return stmt.BindInt64(i, n)
		}
	}
	return stmt.BindRawText(i, v.text)
}

// readSQLite goes by the type of the value, since a column there may hold any.
func readSQLite(stmt *sqlite3.Stmt, i int, k kind, scratch []byte) (value, []byte) {
	from := len(scratch)
	switch stmt.ColumnType(i) {
	case sqlite3.INTEGER:
		if n := stmt.ColumnInt64(i); k == boolean && (n == 0 || n == 1) {
			scratch = strconv.AppendBool(scratch, n == 1)
		} else {
			scratch = strconv.AppendInt(scratch, n, 10)
		}
	case sqlite3.FLOAT:
		scratch = appendFloat(scratch, stmt.ColumnFloat(i), k, 64)
	case sqlite3.TEXT:
		if scratch = append(scratch, stmt.ColumnRawText(i)...); k == zoned {
			joinDateTime(scratch[from:])
		}
		k = textual
	case sqlite3.BLOB:
		scratch, k = append(scratch, stmt.ColumnRawBlob(i)...), binary
	case sqlite3.NULL:
		return value{kind: k}, scratch
	}
	return value{scratch[from:], k}, scratch
}
