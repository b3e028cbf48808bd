package sql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/config"
)

// A database is one location's or one transport's way to a database.
type database struct {
	*address
	settings *config.Database
	log      *slog.Logger
	connect  func(context.Context) (conn, error)
	level    string // of isolation, or empty for the database's own
	setup    string // run on each connection, unless empty
	// receipts is their table, or empty if none is used.
	receipts string
	host     atomic.Pointer[string] // that signs its transactions, or nil

	mu            sync.Mutex
	idle          []conn
	idleTimer     *time.Timer
	receiptsReady bool
	warned        map[string]bool
}

const (
	connectPatience = 15 * time.Second
	idlePatience    = time.Minute
)

func (a *Adapter) database(settings *config.Database) (*database, error) {
	address, err := parseAddress(settings.URL, settings.Password, a.resolve)
	if err != nil {
		return nil, settings.Errorf("url", "%v", err)
	}
	db := &database{address: address, settings: settings, log: a.log, level: settings.Isolation, warned: map[string]bool{}}
	if db.connect, err = db.dial(address); err != nil {
		return nil, settings.Errorf("url", "%s", address.discreet(err))
	}
	if _, has := db.isolations[db.level]; !has && db.level != "" {
		return nil, settings.Errorf("isolation", "%s has no such level; it has %s", db.name, strings.Join(slices.Sorted(maps.Keys(db.isolations)), ", "))
	}
	if settings.Receipts != config.NoReceipts && (db.dialect != postgres || settings.Has("receipts")) {
		table, err := db.object(settings.Receipts)
		if db.receipts = table.written; err != nil {
			return nil, settings.Errorf("receipts", "%v", err)
		}
	}
	a.databases = append(a.databases, db)
	return db, nil
}

// Address says which database it is. It holds no user and no password.
func (db *database) Address() string { return db.shown }

func (db *database) warnOnce(text string) {
	db.mu.Lock()
	defer db.mu.Unlock()
	if !db.warned[text] {
		db.warned[text] = true
		db.log.Warn("check this", "database", db.shown, "finding", text)
	}
}

// blame names the database in an error, and puts that on one line.
func (db *database) blame(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%s: no answer within %v; look for a lock that holds it up, or raise timeout", db.shown, db.settings.Timeout)
	case db.troubleOf(err) == contended:
		return fmt.Errorf("%s: %w: %s", db.shown, adapter.ErrContended, oneLine(err.Error()))
	}
	return fmt.Errorf("%s: %s", db.shown, oneLine(err.Error()))
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func (db *database) dialAfresh(ctx context.Context) (conn, error) {
	if _, err := os.Stat(db.file); db.file != "" && errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("there is no file %s; correct the path, or make the database", db.file)
	}
	ctx, cancel := context.WithTimeout(ctx, connectPatience)
	defer cancel()
	c, err := db.connect(ctx)
	switch {
	case errors.Is(timely(ctx, err), context.DeadlineExceeded):
		return nil, fmt.Errorf("cannot connect: no answer within %v; check that %s listens at this host and port, and any firewall", connectPatience, db.name)
	case errors.Is(err, io.EOF):
		return nil, fmt.Errorf("cannot connect: the server hung up; check that it is %s that listens on this port", db.name)
	case err != nil:
		return nil, fmt.Errorf("cannot connect: %s", db.discreet(err))
	}
	if db.setup != "" {
		if _, err = c.run(ctx, statement{text: db.setup}, nil); err != nil {
			c.close()
		}
	}
	return c, err
}

// take returns a connection on which first has succeeded. First is repeated if an idle one proves dead.
func (db *database) take(ctx context.Context, first func(conn) error) (c conn, err error) {
	for {
		db.mu.Lock()
		reused := len(db.idle) > 0
		if reused {
			c, db.idle = db.idle[len(db.idle)-1], db.idle[:len(db.idle)-1]
		}
		if db.mu.Unlock(); !reused {
			if c, err = db.dialAfresh(ctx); err != nil {
				return nil, err
			}
		}
		if err = first(c); err == nil {
			return c, nil
		}
		if c.close(); !reused || db.troubleOf(err) != lost || ctx.Err() != nil {
			return nil, err
		}
	}
}

// put keeps a connection for a while. SQLite's is never kept, as its file may be replaced.
func (db *database) put(c conn) {
	if db.dialect == sqlite {
		c.close()
		return
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.idle = append(db.idle, c); db.idleTimer == nil {
		db.idleTimer = time.AfterFunc(idlePatience, db.closeIdle)
	}
	db.idleTimer.Reset(idlePatience)
}

func (db *database) closeIdle() {
	db.mu.Lock()
	idle := db.idle
	db.idle = nil
	db.mu.Unlock()
	for _, c := range idle {
		c.close()
	}
}

// alone runs a statement that may be repeated, outside any transaction.
func (db *database) alone(ctx context.Context, s statement) (g *grid, err error) {
	c, err := db.take(ctx, func(c conn) error {
		g = new(grid)
		_, err := c.run(ctx, s, g)
		return err
	})
	if err == nil {
		db.put(c)
	}
	return g, err
}

// own makes one of the adapter's own statements, given its parameters' values by name. An empty one is NULL.
func (d *dialect) own(text string, values map[string]string) statement {
	compiled, _ := d.compile(text) // its names were read by object, and so their quotes are closed
	s := statement{text: compiled[0].text, args: make([]value, len(compiled[0].names))}
	for i, name := range compiled[0].names {
		if values[name] != "" {
			s.args[i] = textValue(values[name])
		}
	}
	return s
}

// A transaction has a connection to itself until it ends.
type transaction struct {
	*database
	conn
}

func (db *database) begin(ctx context.Context, level string) (*transaction, error) {
	c, err := db.take(ctx, func(c conn) error {
		if err := c.begin(ctx, db.isolations[level]); err != nil {
			return err
		}
		return db.sign(ctx, c)
	})
	return &transaction{db, c}, err
}

// finish commits or rolls back, even if its context has ended. It does nothing the second time.
func (tx *transaction) finish(commit bool) error {
	if tx == nil || tx.conn == nil {
		return nil
	}
	patience := connectPatience
	if commit {
		patience = tx.settings.Timeout
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	err := tx.end(ctx, commit)
	if err != nil {
		tx.close()
	} else {
		tx.put(tx.conn)
	}
	tx.conn = nil
	return err
}

func (tx *transaction) rollback() {
	_ = tx.finish(false) // failing that, closing the connection has done it
}

func (tx *transaction) ask(ctx context.Context, s statement) (*grid, error) {
	g := new(grid)
	_, err := tx.run(ctx, s, g)
	return g, err
}

// about runs one of the dialect's queries about a table or a procedure.
func (tx *transaction) about(ctx context.Context, query string, o *object) ([][]string, error) {
	g, err := tx.ask(ctx, tx.own(query, map[string]string{"name": o.written, "catalog": o.parts[0], "schema": o.parts[1], "object": o.parts[2]}))
	return g.rows, err
}

// examine checks a script as far as the database can without running it.
func (tx *transaction) examine(ctx context.Context, key string, s script) error {
	if len(s) == 0 {
		return nil
	}
	// The rest may need what the first makes, such as a temporary table.
	if _, err := tx.describe(ctx, s[0].text); err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}

// check connects and lets look examine things in a transaction that is rolled back. It returns a summary.
func (db *database) check(ctx context.Context, look func(*transaction) error) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, db.settings.Timeout)
	defer cancel()
	defer db.closeIdle()
	tx, err := db.begin(ctx, db.level)
	if err == nil {
		err = look(tx)
	}
	if tx.rollback(); err != nil {
		return "", db.blame(err)
	}
	proof := "the transaction's status"
	if db.receipts != "" {
		if proof = "a receipt in " + db.receipts; db.findReceipts(ctx) != nil {
			proof += ", a table that run will try to make"
		}
	} else if db.dialect != postgres {
		proof = "nothing, so what was under way is in doubt"
	}
	return fmt.Sprintf("%s, %s isolation; after a crash it goes by %s", db.shown, cmp.Or(db.level, "default"), proof), nil
}
