package sql

import (
	"context"
	"errors"
	"strings"
)

// A dialect is all that one kind of database does differently.
type dialect struct {
	name string
	// dial checks an address, and returns what connects to it.
	dial func(a *address) (func(context.Context) (conn, error), error)
	// judge says what an error means. One that did not come from the database is lost.
	judge func(error) trouble

	// isolations gives the words for each level that it has. Polling is the
	// weakest at which a SELECT and a following UPDATE see the same rows.
	isolations map[string]string
	polling    string
	// strict is run on a send port's connections, so that no value is cut to fit.
	strict string

	syntax
	// mark appends the placeholder of parameter n, from 1.
	mark  func(text []byte, n int) []byte
	quote string // the brackets around a name
	upper bool   // names without brackets are in upper case
	types map[string]kind

	savepoint, release, rollbackTo string
	// rowsAtOnce and paramsAtOnce bound one INSERT.
	rowsAtOnce, paramsAtOnce int
	onConflict               bool   // it has INSERT ... ON CONFLICT
	defaults                 string // follows the table in an INSERT of no columns
	// A statement's identity and row count come from adding these to it. RETURNING is followed by the column.
	identity, rowCount string

	// These queries may use :name, as it was written, and its parts :catalog, :schema and :object.
	// Special lists a table's columns that are "computed" or an "identity", or says "untransactional".
	// With onConflict it also lists those that are "required", having no default.
	special string
	// Signature lists a routine's parameters: name, mode, type and kind of routine. One that has none gives a row of NULLs.
	signature string
	call      func(c *call) []statement
	// unmatched is in the error for a call that lacks a parameter with no default, if that would be judged wrong.
	unmatched string

	// Signing marks a transaction as a host's, signed lists the sessions that have that mark, and kill ends one. Each has a %s.
	signing, signed, kill string
}

// A trouble is what an error says about its cause.
type trouble int

const (
	lost      trouble = iota // the database did not answer, so nothing is known
	contended                // it chose another transaction over this one
	busy                     // it refused for now, as with a full disk
	wrong                    // it would refuse this statement with any values
	bad                      // it refused these values
)

// A refusal is a fault that sheaf found itself, before the database could.
type refusal struct {
	error
	trouble trouble
}

func (d *dialect) troubleOf(err error) trouble {
	if r, ok := errors.AsType[refusal](err); ok {
		return r.trouble
	}
	return d.judge(err)
}

func (d *dialect) quoted(name string) string {
	return d.quote[:1] + strings.ReplaceAll(name, d.quote[1:], d.quote[1:]+d.quote[1:]) + d.quote[1:]
}

const (
	returning         = " RETURNING "
	standardSavepoint = "SAVEPOINT sheaf"
	standardRelease   = "RELEASE SAVEPOINT sheaf"
	standardRollback  = "ROLLBACK TO SAVEPOINT sheaf"
)

func questionMark(text []byte, _ int) []byte { return append(text, '?') }

// A conn is one connection. One goroutine uses it at a time.
type conn interface {
	// begin takes the words for an isolation level, or none for the database's own.
	begin(ctx context.Context, isolation string) error
	end(ctx context.Context, commit bool) error
	// run gives a statement's result sets to out. If that is nil, it counts the rows that were changed.
	run(ctx context.Context, s statement, out results) (changed int64, err error)
	// queue is run without results. Its error may come from any later call, up to the next run.
	queue(ctx context.Context, s statement) error
	// describe checks a statement as far as it can without running it, and returns its columns if it knows them.
	describe(ctx context.Context, text string) ([]column, error)
	close()
}

// A statement is SQL and the values for its placeholders.
type statement struct {
	text string
	args []value
}

// results takes result sets. A row is valid until it returns.
type results interface {
	set(columns []column) error
	row(values []value) error
}

type column struct {
	name string
	kind kind
}

// A grid keeps a small result as text.
type grid struct {
	columns []column
	rows    [][]string
}

func (g *grid) set(columns []column) error {
	g.columns = columns
	return nil
}

const mostKept = 10_000

func (g *grid) row(values []value) error {
	if len(g.rows) < mostKept {
		row := make([]string, len(values))
		for i, v := range values {
			row[i] = string(v.text)
		}
		g.rows = append(g.rows, row)
	}
	return nil
}

func (g *grid) first() string {
	if len(g.rows) == 0 || len(g.rows[0]) == 0 {
		return ""
	}
	return g.rows[0][0]
}

// mostPrepared bounds the statements that a connection keeps. All go with their transaction, so none outlives a change to a table.
const mostPrepared = 128
