package messagebox

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/ncruces/go-sqlite3"
)

// A command is a prepared statement. It is run without database/sql, and keeps the values
// that it had last, since binding them is much of the cost of a small row and most stay the same.
type command struct {
	*sqlite3.Stmt
	bound []value
	large bool // it holds a value that is not to be kept
}

func (c *sqliteConn) command(query string) (*command, error) {
	if cmd := c.commands[query]; cmd != nil {
		return cmd, nil
	}
	// SQLite compiles a statement again each time that a value is given to a bare LIMIT, or to a column that a partial index tests.
	text := strings.NewReplacer("LIMIT ?", "LIMIT ? + 0", "stage = ?", "stage = +?").Replace(query)
	// Any failure ends the whole transaction, so no statement needs a copy of each page that it changes.
	if verb, rest, _ := strings.Cut(text, " "); verb == "INSERT" || verb == "UPDATE" {
		text = verb + " OR FAIL " + rest
	}
	statement, _, err := c.raw.Prepare(text)
	if err != nil {
		return nil, err
	}
	c.commands[query] = &command{Stmt: statement, bound: make([]value, statement.BindCount())}
	return c.commands[query], nil
}

func (c *command) bind(values []value) error {
	if len(values) != len(c.bound) {
		return fmt.Errorf("expected %d values but found %d", len(c.bound), len(values))
	}
	for i := range values {
		if v := &values[i]; *v != c.bound[i] {
			if err := v.bind(c.Stmt, i+1); err != nil {
				return err
			}
			c.bound[i], c.large = *v, c.large || v.isLarge()
		}
	}
	return nil
}

// finish follows each use.
func (c *command) finish(err error) error {
	if err == nil && !c.large {
		return nil
	}
	clear(c.bound)
	c.large = false
	return errors.Join(err, c.ClearBindings())
}

func (c *command) run(values []value) error {
	err := c.bind(values)
	if err == nil {
		err = c.Exec()
	}
	return c.finish(err)
}

func appendValues(values []value, args []any) (_ []value, large bool, err error) {
	for _, arg := range args {
		v, err := valueOf(arg)
		if err != nil {
			return values, false, err
		}
		values, large = append(values, v), large || v.isLarge()
	}
	return values, large, nil
}

// start binds a statement, once the rows that were gathered before it are in.
func (c *sqliteConn) start(query string, args []any) (cmd *command, err error) {
	if err = c.flush(); err != nil {
		return nil, err
	} else if cmd, err = c.command(query); err != nil {
		return nil, err
	}
	if c.values, _, err = appendValues(c.values[:0], args); err == nil {
		err = cmd.bind(c.values)
	}
	if clear(c.values); err != nil {
		return nil, cmd.finish(err)
	}
	return cmd, nil
}

func (c *sqliteConn) count(query string, args []any) (changed int64, err error) {
	cmd, err := c.start(query, args)
	if err != nil {
		return 0, err
	}
	err = cmd.finish(cmd.Exec())
	return c.raw.Changes(), err
}

func (c *sqliteConn) query(query string, args, dest []any, yield func() bool) error {
	cmd, err := c.start(query, args)
	if err != nil {
		return err
	}
	for more := true; more && cmd.Step(); more = err == nil && yield() {
		if n := cmd.ColumnCount(); n != len(dest) {
			err = fmt.Errorf("expected %d columns but found %d", len(dest), n)
		}
		for i := 0; i < len(dest) && err == nil; i++ {
			err = readColumn(cmd.Stmt, i, dest[i])
		}
	}
	return cmd.finish(cmp.Or(err, cmd.Err(), cmd.Reset()))
}

func (c *sqliteConn) ask(query string, args, dest []any, yield func() bool) error {
	return c.query(query, args, dest, yield)
}

func (*sqliteConn) owes() bool  { return false }
func (*sqliteConn) wait() error { return nil }

func (c *sqliteConn) closeCommands() {
	for _, cmd := range c.commands {
		_ = cmd.Close() // repeats the error of its last use
	}
	clear(c.commands)
}
