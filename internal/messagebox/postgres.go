package messagebox

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"io/fs"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// postgres is a MessageBox in one schema of a PostgreSQL database.
type postgres struct {
	settings      *pgconn.Config
	shown, schema string
	// key is that of the advisory lock which a transaction takes before it changes anything.
	key int64
	// skew is how many milliseconds the database's clock is ahead of this one. Times are stored by the first, and used by the second.
	skew atomic.Int64
	// The store is taken to be under its limit until roomy, in Unix milliseconds, or until this host has written its allowance of bytes.
	roomy, allowance atomic.Int64
	conns            sync.Map // those that are open, as keys
}

func (p *postgres) String() string { return p.shown }

func (*postgres) advice() string { return "check the server, its log and its disk" }

func (*postgres) close() error { return nil }

// CheckURL says what is wrong with the form of a store's URL, without quoting it.
func CheckURL(address string) error {
	_, _, err := splitURL(address)
	return err
}

// splitURL takes the schema's name out of a URL.
func splitURL(address string) (u *url.URL, schema string, err error) {
	scheme, rest, _ := strings.Cut(address, "://")
	if scheme != "postgres" && scheme != "postgresql" {
		return nil, "", errors.New("expected a folder, or a URL such as postgres://user:password@host/database")
	}
	u, err = url.Parse(address)
	// Such a character in a password ends the host early, and the rest would be shown as a path.
	if end := strings.IndexAny(rest, "/?#"); err != nil || end >= 0 && strings.Contains(rest[end:], "@") || u.Fragment != "" {
		return nil, "", errors.New("this is not a valid URL; check its port, and percent-encode any @ : / ? # % or space in a value")
	}
	options, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, "", errors.New("expected the URL's options as ?name=value&name=value, with any ; or % in a value percent-encoded")
	}
	schema = cmp.Or(options.Get("schema"), options.Get("search_path"), "sheaf")
	if !regexp.MustCompile(`^[a-z_][a-z0-9_]{0,62}$`).MatchString(schema) {
		return nil, "", fmt.Errorf("expected one schema, named with up to 63 small letters, digits and _, but found %.80q", schema)
	}
	options.Del("schema")
	options.Del("search_path")
	u.RawQuery, u.Path = strings.ReplaceAll(options.Encode(), "+", "%20"), cmp.Or(u.Path, "/")
	return u, schema, nil
}

func newPostgres(address string) (*postgres, error) {
	u, schema, err := splitURL(address)
	if err != nil {
		return nil, fmt.Errorf("store: %w", err)
	}
	settings, err := pgconn.ParseConfig(u.String())
	if e, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		e.ConnString = "postgres://" + u.Host + u.Path
	}
	if err != nil {
		return nil, fmt.Errorf("store: %w", err)
	}
	settings.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend { // its own buffer takes a system call for every 8 KiB
		return pgproto3.NewFrontend(bufio.NewReaderSize(r, 128<<10), w)
	}
	settings.ConnectTimeout = cmp.Or(settings.ConnectTimeout, 5*time.Second)
	settings.DialFunc = (&net.Dialer{KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 5 * time.Second, Interval: 2 * time.Second, Count: 3}}).DialContext
	if settings.ValidateConnect == nil && strings.Contains(u.Host, ",") {
		settings.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
	settings.RuntimeParams["client_encoding"] = "UTF8"
	settings.RuntimeParams["application_name"] = cmp.Or(settings.RuntimeParams["application_name"], "sheaf")
	server := cmp.Or(u.Host, net.JoinHostPort(settings.Host, strconv.Itoa(int(settings.Port))))
	p := &postgres{settings: settings, schema: schema, shown: fmt.Sprintf("postgres://%s/%s?schema=%s", server, cmp.Or(settings.Database, settings.User), schema)}
	p.key = lockKey(schema)
	return p, nil
}

// lockKey numbers an advisory lock, by a name that no other program will use.
func lockKey(schema string) int64 {
	h := fnv.New64a()
	_, _ = io.WriteString(h, "sheaf "+schema) // never fails
	return int64(h.Sum64() >> 1)
}

func openPostgres(r role, address string) (database, error) {
	p, err := newPostgres(address)
	if err != nil {
		return nil, err
	}
	s := &session{db: p}
	defer s.close()
	if p.migrate(r, s); errors.Is(s.err, ErrNoStore) {
		return nil, s.err
	} else if s.err != nil {
		return nil, fmt.Errorf("cannot open the MessageBox in %s: %w", p, s.err)
	}
	return p, nil
}

// format returns that of the store, or 0 if there is none.
func (p *postgres) format(s *session) (has int64) {
	if s.row("SELECT 1 FROM pg_tables WHERE schemaname = ? AND tablename = 'sheaf_migrations'", with(p.schema), &has) {
		s.row("SELECT coalesce(max(version_id), 0) FROM sheaf_migrations", nil, &has)
	}
	return has
}

// migrate does all in one transaction, so that hosts may start together and be killed at any moment.
func (p *postgres) migrate(r role, s *session) {
	steps, _ := fs.Glob(migrations, "migrations/postgres/*.sql") // the pattern is sound
	version := func(step string) int64 {
		n, _ := strconv.ParseInt(strings.TrimPrefix(step, "migrations/postgres/")[:4], 10, 64) // they are named so
		return n
	}
	wants := version(steps[len(steps)-1])
	if has := p.format(s); has == 0 && r == anOperator {
		s.fail(ErrNoStore)
	} else if has == wants {
		return
	} else if has < wants && r == anOperator {
		s.fail(fmt.Errorf("it has format %d, and this sheaf uses %d; use the sheaf that its hosts have, or let sheaf run bring it up to date", has, wants))
	}
	s.transaction(writing, func() {
		s.conn.(*postgresConn).patience = 24 * time.Hour // for an index on a large table
		p.lock(s)
		has := p.format(s)
		switch {
		case has > wants:
			s.fail(newerFormat(has, wants))
		case has == 0:
			p.create(s)
		case has < wants && s.row(anyConnected, nil, new(int64)):
			s.fail(olderFormat(has, wants))
		}
		for _, step := range steps {
			if text, _ := migrations.ReadFile(step); version(step) > has && s.err == nil { // it is embedded
				s.fail(s.conn.(*postgresConn).script(string(text) + fmt.Sprintf("\nINSERT INTO sheaf_migrations VALUES (%d)", version(step))))
			}
		}
	})
}

func (p *postgres) create(s *session) {
	var encoding string
	if s.row("SHOW server_encoding", nil, &encoding); encoding != "UTF8" && encoding != "SQL_ASCII" {
		s.fail(fmt.Errorf("expected a database in UTF8 but found %s; make one with CREATE DATABASE ... ENCODING 'UTF8' TEMPLATE template0", encoding))
	}
	if s.err == nil && !s.row("SELECT 1 FROM pg_namespace WHERE nspname = ?", with(p.schema), new(int64)) {
		if s.count(`CREATE SCHEMA "` + p.schema + `"`); s.err != nil {
			s.err = fmt.Errorf("%w; have this run: CREATE SCHEMA %s AUTHORIZATION %s", s.err, p.schema, p.settings.User)
		}
	}
	s.count("CREATE TABLE sheaf_migrations (version_id BIGINT PRIMARY KEY)")
}

const (
	// clock is the database's, in the form in which times are stored.
	clock = "(extract(epoch FROM clock_timestamp()) * 1000)::bigint"
	// locks are the advisory locks that are held, each with its key.
	locks = `(SELECT pid, classid::bigint << 32 | objid::bigint AS key FROM pg_locks WHERE locktype = 'advisory' AND granted AND objsubid = 1
		AND database = (SELECT oid FROM pg_database WHERE datname = current_database())) AS locks`
	connected    = "id IN (SELECT to_hex(key) FROM " + locks + ")"
	anyConnected = "SELECT 1 FROM hosts WHERE " + connected + " LIMIT 1"
)

func (p *postgres) stash(s *session, group []*write) {
	s.chunkIDs, s.stashed = Run{}, &stash{map[*Parcel]chunkRef{}, map[*part]bool{}}
	for _, w := range group {
		if w.stash != nil {
			w.stash(s)
		}
	}
	if s.chunkIDs.To == 0 { // so that it need not be asked for under the lock
		p.reserveChunkIDs(s)
	}
}

func (*postgres) reserveChunkIDs(s *session) {
	const step = 1024 // of the sequence
	s.ask("SELECT nextval('chunks_id_seq')", nil, with(&s.chunkIDs.From), func() { s.chunkIDs.To = s.chunkIDs.From + step })
}

func (p *postgres) chunkID(s *session) int64 {
	if s.chunkIDs.From >= s.chunkIDs.To {
		if p.reserveChunkIDs(s); s.err == nil {
			s.err = s.conn.wait()
		}
	}
	s.chunkIDs.From++
	return s.chunkIDs.From - 1
}

// stalled is how long the holder of the lock may keep the server waiting before another ends its session.
const stalled = 4 * time.Second

func (p *postgres) lock(s *session) {
	if s.err != nil {
		return
	}
	waiting, stop := context.WithCancel(context.Background())
	timer := time.AfterFunc(time.Second, func() { p.evictStalled(waiting) })
	c := s.conn.(*postgresConn)
	c.stopWaiting = func() {
		timer.Stop()
		stop()
	}
	s.ask("SELECT pg_advisory_xact_lock(?)", with(p.key), with(new(string)), c.stopWaiting)
}

// evictStalled frees the lock from a process that was paused or cut off while it had it, even in the middle of a statement.
// If that one has another user name it may not, and the server's own time-out does the same later.
func (p *postgres) evictStalled(waiting context.Context) {
	s := &session{db: p}
	defer s.close()
	for waiting.Err() == nil {
		s.reset()
		s.count(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event IN ('ClientRead', 'ClientWrite')
			AND greatest(state_change, query_start) < clock_timestamp() - ? * interval '1 ms' AND pid IN (SELECT pid FROM `+locks+" WHERE key = ?)",
			stalled.Milliseconds(), p.key)
		select {
		case <-waiting.Done():
		case <-time.After(stalled / 8):
		}
	}
}

func (*postgres) vitals() string { return connected + ", " + clock + " - seen" }

func (*postgres) running(b *Box) (found bool) {
	_ = b.read(func(s *session) { found = s.row(anyConnected, nil, new(int64)) }) // the next read will say what is wrong
	return found
}

// cut fails whatever waits for an answer, when it is known that none will come.
func (p *postgres) cut() {
	for conn := range p.conns.Range {
		_ = conn.(net.Conn).Close() // it may be closed already
	}
}

func (p *postgres) usage(s *session) (used, spare int64) {
	s.row("SELECT sum(pg_total_relation_size(oid)) FROM pg_class WHERE relkind = 'r' AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = ?)",
		with(p.schema), &used)
	return used, 0
}

// room goes by the rows that are there, as the files keep their size after a purge. It cannot see the server's disk.
func (p *postgres) room(b *Box, limit int64, need int) error {
	start, allowed := time.Now(), p.allowance.Add(-int64(need)) > 0
	if limit == 0 || allowed && start.UnixMilli() < p.roomy.Load() {
		return nil
	}
	var used int64
	err := b.read(func(s *session) {
		if used, _ = s.usage(); used >= limit {
			s.row(`SELECT (SELECT coalesce(sum(octet_length(data) + octet_length(context) + 200), 0) FROM chunks)
				+ (SELECT coalesce(sum(octet_length(data)), 0) FROM parts)
				+ 500 * ((SELECT count(*) FROM deliveries) + (SELECT count(*) FROM interchanges) + (SELECT count(*) FROM events))`, nil, &used)
		}
	})
	if err == nil && used >= limit {
		return overLimit(limit)
	} else if err == nil && used < limit/10*9 { // so that measuring takes little of the time
		p.allowance.Store((limit - used) / 2) // rows take more than their bytes
		p.roomy.Store(time.Now().Add(10 * time.Since(start)).UnixMilli())
	}
	return err
}
