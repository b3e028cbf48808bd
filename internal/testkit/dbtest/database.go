package dbtest

import (
	"crypto/rand"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-sql-driver/mysql"
	_ "github.com/microsoft/go-mssqldb"      // for database/sql
	_ "github.com/ncruces/go-sqlite3/driver" // likewise
	_ "github.com/sijms/go-ora/v2"           // likewise

	"github.com/sheaf-engine/sheaf/internal/testkit"
)

// A Database is an empty one, for one test.
type Database struct {
	*sql.DB
	Engine, URL string
	tb          testing.TB
}

var (
	mu      sync.Mutex
	servers = map[string]*Server{}
)

// Run is m.Run, after which it removes the servers that the tests shared.
func Run(m interface{ Run() int }) int {
	_ = mysql.SetLogger(new(mysql.NopLogger)) // fails only for nil
	defer func() {
		for _, s := range servers {
			s.Remove()
		}
	}()
	return m.Run()
}

func start(tb testing.TB, engine string) *Server {
	tb.Helper()
	s, err := NewServer(engine, "")
	if errors.Is(err, ErrNotInstalled) {
		testkit.Missing(tb, "a server for "+engine)
	} else if err != nil {
		tb.Fatal(err)
	}
	return s
}

// OwnServer starts one that the test may crash.
func OwnServer(tb testing.TB, engine string) *Server {
	tb.Helper()
	s := start(tb, engine)
	tb.Cleanup(s.Remove)
	return s
}

// variable names the setting that gives a database which cannot be started here.
func variable(engine string) string { return "SHEAF_TEST_" + strings.ToUpper(engine) }

// Each runs a test on a new database of each of these engines, or else of all. SQL Server
// and Oracle take part only if SHEAF_TEST_SQLSERVER or SHEAF_TEST_ORACLE has a URL.
func Each(t *testing.T, test func(*testing.T, *Database), engines ...string) {
	for _, engine := range Engines() {
		if len(engines) == 0 || slices.Contains(engines, engine) {
			t.Run(engine, func(t *testing.T) { test(t, New(t, engine)) })
		}
	}
}

// Engines lists those that tests can use.
func Engines() []string {
	named := slices.DeleteFunc([]string{SQLServer, Oracle}, func(e string) bool { return os.Getenv(variable(e)) == "" })
	return append([]string{SQLite, Postgres, MariaDB}, named...)
}

// New makes a database on a server that tests share. One that the environment names is
// used as it is, so tests name their tables and procedures t_..., and those are dropped first.
func New(tb testing.TB, engine string) *Database {
	tb.Helper()
	switch engine {
	case SQLite:
		path := filepath.Join(tb.TempDir(), "test.db")
		d := opened(tb, engine, "sqlite:"+path, "sqlite3", "file:"+path)
		d.Do("PRAGMA user_version = 1")
		return d
	case SQLServer, Oracle:
		url := os.Getenv(variable(engine))
		d := opened(tb, engine, url, engine, url)
		d.Do(d.Rows(map[string]string{
			SQLServer: `SELECT IIF(type = 'U', 'DROP TABLE ', 'DROP PROCEDURE ') + name FROM sys.objects WHERE type IN ('U', 'P') AND name LIKE 't[_]%'`,
			Oracle: `SELECT 'DROP ' || object_type || ' ' || object_name FROM user_objects
				WHERE object_type IN ('TABLE', 'PROCEDURE') AND object_name LIKE 'T\_%' ESCAPE '\'`,
		}[engine])...)
		return d
	}
	return shared(tb, engine).New(tb)
}

func shared(tb testing.TB, engine string) *Server {
	tb.Helper()
	mu.Lock()
	defer mu.Unlock()
	if servers[engine] == nil {
		servers[engine] = start(tb, engine)
	}
	return servers[engine]
}

// Store returns a URL for a new MessageBox, on the PostgreSQL server that tests share.
func Store(tb testing.TB) string {
	tb.Helper()
	return shared(tb, Postgres).URL("postgres") + "?schema=s" + strings.ToLower(rand.Text()[:10])
}

func opened(tb testing.TB, engine, url, driver, name string) *Database {
	tb.Helper()
	db, err := sql.Open(driver, name)
	if err != nil {
		tb.Fatal(err)
	}
	return kept(tb, engine, url, db)
}

func kept(tb testing.TB, engine, url string, db *sql.DB) *Database {
	tb.Helper()
	tb.Cleanup(func() { _ = db.Close() }) // nothing is left to write
	return &Database{db, engine, url, tb}
}

// New makes a database on this server.
func (s *Server) New(tb testing.TB) *Database {
	tb.Helper()
	name, server := "d"+strings.ToLower(rand.Text()[:10]), s.Open("")
	if _, err := server.Exec("CREATE DATABASE " + name); errors.Join(err, server.Close()) != nil {
		tb.Fatal(err)
	}
	return kept(tb, s.Engine, s.URL(name), s.Open(name))
}

// Do runs statements.
func (d *Database) Do(statements ...string) {
	d.tb.Helper()
	for _, text := range statements {
		if _, err := d.Exec(text); err != nil {
			d.tb.Fatalf("%.200s: %v", text, err)
		}
	}
}

// Rows returns a query's rows, each with | between its values, and NULL as that word.
func (d *Database) Rows(query string) (all []string) {
	d.tb.Helper()
	rows, err := d.Query(query)
	if err != nil {
		d.tb.Fatalf("%s: %v", query, err)
	}
	names, _ := rows.Columns() // the rows are open
	values, cells := make([]sql.NullString, len(names)), make([]any, len(names))
	for i := range cells {
		cells[i] = &values[i]
	}
	for err == nil && rows.Next() {
		err = rows.Scan(cells...)
		for i, v := range values {
			if names[i] = v.String; !v.Valid {
				names[i] = "NULL"
			}
		}
		all = append(all, strings.Join(names, "|"))
	}
	if err = errors.Join(err, rows.Err(), rows.Close()); err != nil {
		d.tb.Fatalf("%s: %v", query, err)
	}
	return all
}

// Expect checks a query's rows.
func (d *Database) Expect(query string, want ...string) {
	d.tb.Helper()
	if got := d.Rows(query); !slices.Equal(got, want) {
		d.tb.Errorf("%s:\n got %.300q\nwant %.300q", query, got[:min(len(got), 50)], want[:min(len(want), 50)])
	}
}

// Serial spells a column of that name which numbers the rows.
func (d *Database) Serial(name string) string {
	return name + map[string]string{
		SQLite: " integer", Postgres: " serial", MariaDB: " int AUTO_INCREMENT", SQLServer: " int IDENTITY", Oracle: " int GENERATED BY DEFAULT AS IDENTITY",
	}[d.Engine] + " PRIMARY KEY"
}

// Text spells the type for text of any length.
func (d *Database) Text() string {
	return map[string]string{SQLite: "text", Postgres: "text", MariaDB: "longtext", SQLServer: "nvarchar(max)", Oracle: "clob"}[d.Engine]
}

// OpenStore connects to the database of a URL that Store gave, and returns its schema's name too.
func OpenStore(tb testing.TB, url string) (d *Database, schema string) {
	tb.Helper()
	_, schema, _ = strings.Cut(url, "?schema=")
	return kept(tb, Postgres, url, shared(tb, Postgres).Open("")), schema
}
