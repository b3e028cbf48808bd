package messagebox

import (
	"slices"
	"strings"
)

// An insert gathers the rows of one INSERT, as a statement costs about as much to begin and end as a small row does
// to store. Rows go in before any statement that could see them. No table has a trigger or a foreign key, so tables need no order.
type insert struct {
	table string
	texts [len(lots)]string
	width int
	rows  []value
}

// lots are how many rows one statement takes.
var lots = [...]int{32, 4, 1}

// newInsert returns nil unless a statement inserts one row that depends on nothing but its values.
func newInsert(query string) *insert {
	head, rest, _ := strings.Cut(query, "VALUES (")
	row, tail, found := strings.Cut(rest, ")")
	if !found || !strings.HasPrefix(head, "INSERT INTO ") || strings.Contains(row, "(") || !strings.Contains(row, "?") ||
		strings.Contains(tail, "?") || strings.Contains(tail, "SELECT") {
		return nil
	}
	in := &insert{table: strings.Fields(head)[2], width: strings.Count(row, "?")}
	for i, n := range lots {
		in.texts[i] = head + "VALUES (" + strings.Repeat(row+"), (", n-1) + rest
	}
	return in
}

func (c *sqliteConn) exec(query string, args []any) (err error) {
	in, known := c.inserts[query]
	if !known {
		in = newInsert(query)
		c.inserts[query] = in
	}
	if in == nil || in.width != len(args) || c.raw.GetAutocommit() {
		_, err = c.count(query, args)
		return err
	}
	if !slices.Contains(c.gathering, in) {
		if slices.ContainsFunc(c.gathering, func(other *insert) bool { return other.table == in.table }) {
			if err = c.flush(); err != nil {
				return err
			}
		}
		c.gathering = append(c.gathering, in)
	}
	var large bool
	if in.rows, large, err = appendValues(in.rows, args); err == nil && (large || len(in.rows) == lots[0]*in.width) {
		err = c.putRows(in)
	}
	return err
}

func (c *sqliteConn) putRows(in *insert) error {
	defer in.drop()
	rows := in.rows
	for i, n := range lots {
		for n *= in.width; len(rows) >= n; rows = rows[n:] {
			cmd, err := c.command(in.texts[i])
			if err != nil {
				return err
			} else if err := cmd.run(rows[:n]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (in *insert) drop() {
	clear(in.rows)
	in.rows = in.rows[:0]
}

func (c *sqliteConn) flush() error {
	for _, in := range c.gathering {
		if err := c.putRows(in); err != nil {
			return err
		}
	}
	c.gathering = c.gathering[:0]
	return nil
}
