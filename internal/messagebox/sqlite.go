package messagebox

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/ncruces/go-sqlite3"
	sqlitedriver "github.com/ncruces/go-sqlite3/driver"
	"github.com/pressly/goose/v3"

	"github.com/sheaf-engine/sheaf/internal/folder"
)

const (
	fileName = "messagebox.db"
	lockName = "engine.lock"
)

// The page size is a balance: chunks load faster in large pages, and small commits in small ones.
var pragmas = []string{
	"busy_timeout(60000)", "page_size(16384)", "journal_mode(wal)", "synchronous(full)", "fullfsync(on)",
	"journal_size_limit(33554432)", "cache_size(-8000)", "temp_store(memory)",
}

// sqlite is a MessageBox in a folder. The operating system holds an engine's lock for as long as
// the process lives, so having the lock proves the last owner dead, and its work can be taken at once.
type sqlite struct {
	dir   string
	db    *sql.DB
	file  fs.FileInfo // as it was opened
	owner *flock.Flock
	preview
}

func (q *sqlite) String() string { return q.dir }

func (q *sqlite) advice() string {
	if q.moved() {
		return "put it back, or else stop sheaf and restore a backup"
	}
	return "check its disk's free space and permissions"
}

// moved reports whether the open file has lost its name. Writes to it would succeed, and be lost when the process ends.
func (q *sqlite) moved() bool {
	now, err := os.Stat(filepath.Join(q.dir, fileName))
	return errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(now, q.file)
}

func openSQLite(r role, dir string) (database, error) {
	q := &sqlite{dir: dir, owner: flock.New(filepath.Join(dir, lockName))}
	if r == anEngine {
		if err := q.own(); err != nil {
			return nil, err
		}
	} else if _, err := os.Stat(filepath.Join(dir, fileName)); errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNoStore
	} else if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("only its owner can read the MessageBox in %s; run this as the user that runs sheaf", dir)
	}
	err := q.open()
	switch {
	case err == nil:
		return q, nil
	case isMalformed(err):
		err = malformed(dir, err)
	case !errors.Is(err, ErrNoStore):
		err = fmt.Errorf("cannot open the MessageBox in %s: %w", dir, err)
	}
	_ = q.close() // nothing was written
	return nil, err
}

func (q *sqlite) own() error {
	if err := folder.Make(q.dir, 0o700); err != nil {
		return fmt.Errorf("cannot make the MessageBox: %w; correct the permissions, or set store to another folder", err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second) // a killed process takes a moment to go
	defer cancel()
	if _, err := q.owner.TryLockContext(ctx, 10*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("another sheaf is running with the MessageBox in %s; stop it first", q.dir)
	} else if err != nil {
		return fmt.Errorf("cannot lock the MessageBox in %s: %w", q.dir, err)
	}
	return nil
}

func (q *sqlite) open() (err error) {
	if q.db, err = openFile(q.dir); err != nil {
		return err
	} else if q.file, err = os.Stat(filepath.Join(q.dir, fileName)); err != nil {
		return err
	}
	var tables int
	if err := q.db.QueryRow("SELECT count(*) FROM sqlite_schema").Scan(&tables); err != nil {
		return err
	} else if tables == 0 && !q.owner.Locked() {
		return ErrNoStore
	}
	switch has, wants, err := formats(q.db); {
	case err != nil || has == wants:
		return err
	case q.owner.Locked():
		q.removePreviews()
		return migrate(q.db)
	case has == 0:
		return ErrNoStore
	case q.running(nil):
		return q.upgrade() // which says why it cannot
	}
	return q.makePreview()
}

func openFile(dir string) (*sql.DB, error) {
	path, err := filepath.Abs(filepath.Join(dir, fileName))
	if err != nil {
		return nil, err
	}
	// Payroll passes through here. With modeof, the log gets the same mode.
	if f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = errors.Join(f.Close(), folder.Sync(dir)) // what is wrong will fail again below
	}
	name := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(path), RawQuery: url.Values{"_pragma": pragmas, "modeof": {path}}.Encode()}
	return sqlitedriver.Open(name.String())
}

func migrator(db *sql.DB) (*goose.Provider, error) {
	steps, _ := fs.Sub(migrations, "migrations/sqlite") // the name is sound
	return goose.NewProvider(goose.DialectSQLite3, db, steps)
}

// formats returns a store's and this sheaf's, and fails if the first is newer.
func formats(db *sql.DB) (has, wants int64, err error) {
	provider, err := migrator(db)
	if err == nil {
		has, wants, err = provider.GetVersions(context.Background())
	}
	if err == nil && has > wants {
		err = newerFormat(has, wants)
	}
	return has, wants, err
}

func migrate(db *sql.DB) error {
	provider, err := migrator(db)
	if err == nil {
		_, err = provider.Up(context.Background())
	}
	return err
}

func (q *sqlite) close() (err error) {
	if q.db != nil {
		err = q.db.Close()
	}
	return errors.Join(err, q.closePreview(), q.owner.Unlock())
}

func (q *sqlite) running(*Box) bool {
	probe := flock.New(filepath.Join(q.dir, lockName), flock.SetFlag(os.O_RDONLY))
	free, err := probe.TryRLock()
	_ = probe.Unlock() // the end of the process would do it too
	return !free && err == nil
}

// Its transactions have the lock from their beginning.
func (*sqlite) stash(*session, []*write) {}
func (*sqlite) lock(*session)            {}

func (*sqlite) chunkID(s *session) int64 { return s.serial() }

func (*sqlite) vitals() string { return "TRUE, 0" }

func (*sqlite) usage(s *session) (used, spare int64) {
	var pages, free, size int64
	s.row("PRAGMA page_count", nil, &pages)
	s.row("PRAGMA freelist_count", nil, &free)
	s.row("PRAGMA page_size", nil, &size)
	return (pages - free) * size, free * size
}

// reserve is how much of a disk of this size is kept free.
func reserve(total int64) int64 { return min(total/4, 128<<20) }

// hasPlenty reports, without reading the store, whether there is room even if all of the log makes the file grow.
func (q *sqlite) hasPlenty(need int) bool {
	free, total, err := folder.Space(q.dir)
	log, statErr := os.Stat(filepath.Join(q.dir, fileName+"-wal"))
	return err == nil && statErr == nil && free-log.Size()-2*int64(need) >= reserve(total)
}

func (q *sqlite) room(b *Box, limit int64, need int) error {
	if limit == 0 && q.hasPlenty(need) {
		return nil
	}
	for checkpointed := false; ; checkpointed = true {
		var used int64
		if err := b.snapshot(func(s *session) { used, _ = s.usage() }); err != nil {
			return err
		}
		if limit > 0 && used >= limit {
			return overLimit(limit)
		}
		// A page takes space twice: in the log, and later in the file.
		free, total, err := folder.Space(q.dir)
		file, statErr := os.Stat(filepath.Join(q.dir, fileName))
		if errors.Join(err, statErr) != nil || free+file.Size()-used-2*int64(need) >= reserve(total) {
			return nil //nolint:nilerr // a disk that will not say is tried
		}
		if checkpointed {
			return fmt.Errorf("%w: the disk that holds %s has too little free space; input waits until there is more", ErrFull, q.dir)
		}
		_ = b.read(func(s *session) { s.exec("PRAGMA wal_checkpoint(TRUNCATE)") }) // gives the log's space back, if it can
	}
}

// A sqliteConn has a connection of the pool to itself, and so may keep hold of the driver's.
type sqliteConn struct {
	*sql.Conn
	raw      *sqlite3.Conn
	store    *sqlite
	pool     *sql.DB
	unsynced bool // its commits are not synced

	commands  map[string]*command
	inserts   map[string]*insert // nil for any other statement
	gathering []*insert
	values    []value
}

func (q *sqlite) connect() (connection, error) {
	pool := q.pool()
	conn, err := pool.Conn(context.Background())
	if err != nil {
		return nil, err
	}
	c := &sqliteConn{Conn: conn, store: q, pool: pool, commands: map[string]*command{}, inserts: map[string]*insert{}}
	return c, conn.Raw(func(inner any) error {
		c.raw = inner.(sqlitedriver.Conn).Raw()
		return nil
	})
}

func (c *sqliteConn) usable() bool { return c.pool == c.store.pool() }

func (c *sqliteConn) close() {
	c.closeCommands()
	_ = c.Close() // only returns it to the pool
}

func (c *sqliteConn) begin(m mode) error {
	if m == reading {
		return c.exec("BEGIN", nil)
	} else if c.store.moved() {
		return errors.New("its file was deleted or replaced while it was open")
	}
	if c.unsynced != (m == jotting) { // the log is one file, so a sync covers the commits before it that had none
		level := "full"
		if m == jotting {
			level = "normal"
		}
		_, err := c.ExecContext(context.Background(), "PRAGMA synchronous = "+level) // which acts as it is prepared, so it is not kept
		if c.unsynced = m == jotting || err != nil; err != nil {
			return err
		}
	}
	return c.exec("BEGIN IMMEDIATE", nil)
}

func (c *sqliteConn) commit() (doubt bool, err error) {
	if err = c.flush(); err != nil {
		return false, err
	}
	err = c.exec("COMMIT", nil)
	return err != nil, err
}

func (c *sqliteConn) rollback() error {
	for _, in := range c.gathering {
		in.drop()
	}
	_, err := c.ExecContext(context.Background(), "ROLLBACK")
	if err != nil {
		c.closeCommands()
		_ = c.Raw(func(any) error { return driver.ErrBadConn }) // keeps it out of the pool, and returns that error
	}
	return err
}
