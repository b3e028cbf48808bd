package sql

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/lazy"
)

// A claim is a poll's UPDATE ... RETURNING, taken apart for MySQL, which has no such statement.
type claim struct {
	table object
	// Target is the table and any alias. Choice is its WHERE, ORDER BY and LIMIT.
	target, assignments, choice, columns string
}

var (
	claimClause = lazy.Regexp(`(?i)^(update|set|where|order|limit|returning)$`)
	claimTarget = lazy.Regexp("(?i)^\\s*((?:`[^`]*`|[^\\s,`])+)(?:\\s+(?:as\\s+)?\\w+)?\\s*$")
)

// claimOf returns nil for any other statement, and for one on several tables.
func (d *dialect) claimOf(t template) *claim {
	if d != mySQL || t.verb != "UPDATE" {
		return nil
	}
	c := new(claim)
	part := new(string)
	parts := map[string]*string{"UPDATE": &c.target, "SET": &c.assignments, "RETURNING": &c.columns}
	for rest, depth := t.text, 0; rest != ""; {
		token := rest[:max(1, d.skip(rest), len(word().FindString(rest)))]
		switch rest = rest[len(token):]; {
		case token == "(":
			depth++
		case token == ")":
			depth--
		case token[0] == '#' || strings.HasPrefix(token, "--") || strings.HasPrefix(token, "/*"):
			token = " "
		case depth == 0 && claimClause().MatchString(token) && !strings.HasSuffix(*part, "."):
			if part = parts[strings.ToUpper(token)]; part != nil {
				continue
			}
			part = &c.choice
		}
		*part += token
	}
	m := claimTarget().FindStringSubmatch(c.target)
	if m == nil || c.columns == "" {
		return nil
	}
	var err error
	if c.table, err = d.object(m[1]); err != nil {
		return nil
	}
	return c
}

func (c *claim) selection() string { return "SELECT " + c.columns + " FROM " + c.target }

func (c *claim) update() string { return "UPDATE " + c.target + " SET " + c.assignments }

// key lists the columns of the table's primary key.
func (c *claim) key(ctx context.Context, tx *transaction) (string, error) {
	g, err := tx.ask(ctx, statement{text: "SHOW KEYS FROM " + c.table.written + " WHERE Key_name = 'PRIMARY'"})
	if err == nil && len(g.rows) == 0 {
		err = wrongf("MySQL has no UPDATE ... RETURNING, and sheaf can stand in for it only on a table with a primary key; "+
			"give %s one, or poll with a SELECT and put the UPDATE in after", c.table.written)
	}
	var names []string
	for _, row := range g.rows {
		names = append(names, tx.quoted(row[4]))
	}
	return strings.Join(names, ", "), err
}

func (c *claim) examine(ctx context.Context, tx *transaction) error {
	if _, err := c.key(ctx, tx); err != nil {
		return err
	} else if _, err := tx.describe(ctx, c.selection()); err != nil {
		return err
	}
	_, err := tx.describe(ctx, c.update()+" "+c.choice)
	return err
}

// run locks the rows, and then changes and reads them by their keys. So at any isolation it gives just those that it changed, as they are afterwards.
func (c *claim) run(ctx context.Context, tx *transaction, out results) error {
	key, err := c.key(ctx, tx)
	if err != nil {
		return err
	}
	keys, rows := new(keyList), &oneSet{results: out}
	if _, err := tx.run(ctx, statement{text: "SELECT " + key + " FROM " + c.target + " " + c.choice + " FOR UPDATE"}, keys); err != nil {
		return err
	} else if len(keys.values) == 0 {
		_, err = tx.run(ctx, statement{text: c.selection() + " LIMIT 0"}, out)
		return err
	}
	marks := ", (?" + strings.Repeat(", ?", keys.width-1) + ")"
	for some := range slices.Chunk(keys.values, 512*keys.width) {
		where := " WHERE (" + key + ") IN (" + strings.Repeat(marks, len(some)/keys.width)[2:] + ")"
		if _, err := tx.run(ctx, statement{c.update() + where, some}, nil); err != nil {
			return err
		} else if _, err := tx.run(ctx, statement{c.selection() + where + " FOR UPDATE", some}, rows); err != nil {
			return err
		}
	}
	if rows.count*keys.width != len(keys.values) {
		return wrongf("the rows that the poll changed cannot be found again by their primary key, so it was rolled back; " +
			"poll with a SELECT and put the UPDATE in after")
	}
	return nil
}

// A keyList is results that are kept to be given back as parameters.
type keyList struct {
	width  int
	values []value
}

func (k *keyList) set(columns []column) error {
	k.width = len(columns)
	return nil
}

func (k *keyList) row(values []value) error {
	for _, v := range values {
		k.values = append(k.values, value{bytes.Clone(v.text), v.kind})
	}
	return nil
}

// oneSet joins result sets that have the same columns.
type oneSet struct {
	results
	begun bool
	count int
}

func (s *oneSet) set(columns []column) error {
	if s.begun {
		return nil
	}
	s.begun = true
	return s.results.set(columns)
}

func (s *oneSet) row(values []value) error {
	s.count++
	return s.results.row(values)
}
