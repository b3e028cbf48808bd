package messagebox

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"reflect"

	"github.com/ncruces/go-sqlite3"
	sqlitedriver "github.com/ncruces/go-sqlite3/driver"
)

// A command is a statement that returns no rows. It is run without database/sql, and keeps the
// values that it had last, since binding them is much of the cost of a small row and most stay the same.
type command struct {
	*sqlite3.Stmt
	bound []binding
}

type binding struct {
	kind   reflect.Kind // Invalid if it is not kept
	number int64
	text   string
}

// mostKept is the size of the largest value that stays bound.
const mostKept = 4 << 10

func (c *sqliteConn) count(query string, args []any) (changed int64, err error) {
	err = c.Raw(func(inner any) error {
		conn, cmd := inner.(sqlitedriver.Conn).Raw(), c.commands[query]
		if cmd == nil {
			statement, _, err := conn.Prepare(query)
			if err != nil {
				return err
			}
			cmd = &command{statement, make([]binding, statement.BindCount())}
			c.commands[query] = cmd
		}
		err := cmd.run(args)
		changed = conn.Changes()
		return err
	})
	return changed, err
}

func (c *command) run(args []any) (err error) {
	if len(args) != len(c.bound) {
		return fmt.Errorf("expected %d values but found %d", len(c.bound), len(args))
	}
	size := 0
	for i := 0; i < len(args) && err == nil; i++ {
		var n int
		n, err = c.bind(i, args[i])
		size = max(size, n)
	}
	if err == nil {
		err = c.Exec()
	}
	if err != nil || size > mostKept {
		clear(c.bound)
		err = errors.Join(err, c.ClearBindings())
	}
	return err
}

func (c *command) bind(i int, arg any) (size int, err error) {
	if valuer, ok := arg.(driver.Valuer); ok {
		if arg, err = valuer.Value(); err != nil {
			return 0, err
		}
	}
	before, v := c.bound[i], reflect.Indirect(reflect.ValueOf(arg))
	now := binding{kind: reflect.Int64}
	switch {
	case !v.IsValid():
		c.bound[i] = binding{}
		return 0, c.BindNull(i + 1)
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		c.bound[i] = binding{}
		return v.Len(), c.BindBlob(i+1, v.Bytes())
	case v.Kind() == reflect.String:
		now = binding{kind: reflect.String, text: v.String()}
	case v.CanInt():
		now.number = v.Int()
	case v.Kind() != reflect.Bool:
		return 0, fmt.Errorf("cannot store a %T", arg)
	case v.Bool():
		now.number = 1
	}
	switch c.bound[i] = now; {
	case now == before:
		return 0, nil
	case now.kind == reflect.String:
		return len(now.text), c.BindText(i+1, now.text)
	}
	return 0, c.BindInt64(i+1, now.number)
}

func (c *sqliteConn) closeCommands() {
	for _, cmd := range c.commands {
		_ = cmd.Close() // repeats the error of its last use
	}
	clear(c.commands)
}
