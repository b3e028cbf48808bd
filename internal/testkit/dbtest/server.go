// Package dbtest starts throwaway database servers on loopback, for tests and benchmarks.
package dbtest

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	_ "github.com/go-sql-driver/mysql" // for database/sql
	_ "github.com/jackc/pgx/v5/stdlib" // likewise

	"github.com/sheaf-engine/sheaf/internal/testkit"
)

// The engines.
const (
	SQLite    = "sqlite"
	Postgres  = "postgres"
	MariaDB   = "mysql"
	SQLServer = "sqlserver"
	Oracle    = "oracle"
)

// ErrNotInstalled means that a server's programs were not found.
var ErrNotInstalled = errors.New("its server is not installed")

// A Server is PostgreSQL or MariaDB, with its data in a temporary folder.
type Server struct {
	Engine, Password string

	dir, port string
	command   []string
	process   *exec.Cmd
	exited    chan struct{}
}

// MySQLItself is the path of a mysqld that takes MariaDB's place, or else empty.
func MySQLItself() string { return os.Getenv("SHEAF_TEST_MYSQLD") }

// Program finds one of a server's programs, which Debian keeps off an ordinary user's PATH.
func Program(name string) (string, error) {
	if path, err := exec.LookPath(name); err == nil {
		return path, nil
	}
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + name)
	if slices.Reverse(found); len(found) > 0 {
		return found[0], nil
	} else if path, err := exec.LookPath("/usr/sbin/" + name); err == nil {
		return path, nil
	}
	return "", fmt.Errorf("%s: %w", name, ErrNotInstalled)
}

// NewServer makes and starts one, in a new folder under parent or, if that is empty, the temporary folder.
func NewServer(engine, parent string) (s *Server, err error) {
	s = &Server{Engine: engine, Password: "pw-" + rand.Text()}
	if s.dir, err = os.MkdirTemp(parent, "sheaf-"+engine); err != nil {
		return nil, err
	}
	if err = s.install(); err == nil {
		err = s.Start()
	}
	if err != nil {
		s.Remove()
	}
	return s, err
}

func (s *Server) install() error {
	address, err := testkit.UnusedAddress()
	if err != nil {
		return err
	}
	_, s.port, _ = strings.Cut(address, ":")
	data, secret, text := filepath.Join(s.dir, "data"), filepath.Join(s.dir, "secret"), s.Password
	install := []string{"initdb", "-D", data, "-U", "sheaf", "--pwfile", secret, "-A", "scram-sha-256", "-E", "UTF8", "--no-locale", "--no-sync"}
	s.command = []string{"postgres", "-D", data, "-h", "127.0.0.1", "-p", s.port, "-k", "",
		"-c", "timezone=Australia/Adelaide", "-c", "dynamic_shared_memory_type=mmap", "-c", "max_connections=400"}
	if s.Engine == MariaDB {
		text = "CREATE USER IF NOT EXISTS sheaf@'127.0.0.1' IDENTIFIED BY '" + s.Password + "';\nGRANT ALL ON *.* TO sheaf@'127.0.0.1' WITH GRANT OPTION;\n"
		shared := []string{"--no-defaults", "--datadir=" + data, "--skip-name-resolve", "--loose-innodb-log-file-size=32M", "--loose-mysqlx=OFF"}
		install = slices.Concat([]string{"mariadb-install-db"}, shared, []string{"--skip-test-db"})
		if MySQLItself() != "" {
			install = slices.Concat([]string{MySQLItself()}, shared, []string{"--initialize-insecure"})
		}
		s.command = slices.Concat([]string{cmp.Or(MySQLItself(), "mariadbd")}, shared, []string{"--bind-address=127.0.0.1", "--port=" + s.port,
			"--init-file=" + secret, "--socket=" + filepath.Join(s.dir, "socket"), "--character-set-server=utf8mb4"})
	}
	if err := errors.Join(os.WriteFile(secret, []byte(text), 0o600), own(s.dir), own(secret)); err != nil {
		return err
	}
	cmd, err := s.run(install)
	if err != nil {
		return err
	} else if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", install[0], err, out)
	}
	return nil
}

func (s *Server) run(args []string) (*exec.Cmd, error) {
	path, err := Program(args[0])
	cmd := exec.Command(path, args[1:]...)
	cmd.Dir, cmd.SysProcAttr, cmd.Env = s.dir, confined(), []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + s.dir}
	return cmd, err
}

// Start starts it, or starts it again, and waits until it answers.
func (s *Server) Start() (err error) {
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	db := s.Open("")
	defer db.Close() //nolint:errcheck // it only pinged
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if s.process == nil {
			cmd, err := s.run(s.command)
			if cmd.Stdout, cmd.Stderr = log, log; err != nil {
				return err
			} else if err := cmd.Start(); err != nil {
				return err
			}
			exited := make(chan struct{})
			s.process, s.exited = cmd, exited
			go func() {
				_ = cmd.Wait() // the log says why
				close(exited)
			}()
		}
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		err = db.PingContext(ctx)
		if cancel(); err == nil {
			return nil
		}
		select {
		case <-s.exited: // as when something has its port for a moment
			s.process = nil
		default:
		}
	}
	text, _ := os.ReadFile(log.Name())
	return fmt.Errorf("%s did not start: %w\n%.2000s", s.Engine, err, text)
}

// Crash stops it at once, so that it forgets what it has not written.
func (s *Server) Crash() {
	if s.process != nil {
		_ = s.process.Process.Signal(map[string]syscall.Signal{Postgres: syscall.SIGQUIT, MariaDB: syscall.SIGKILL}[s.Engine]) // it may have gone
		<-s.exited
		s.process = nil
	}
}

// Remove stops it and deletes its data.
func (s *Server) Remove() {
	s.Crash()
	_ = os.RemoveAll(s.dir) // it is temporary anyway
}

// URL is that of one of its databases.
func (s *Server) URL(database string) string {
	return fmt.Sprintf("%s://sheaf:%s@127.0.0.1:%s/%s", s.Engine, s.Password, s.port, database)
}

// Open connects to one of its databases or, given "", to the server.
func (s *Server) Open(database string) *sql.DB {
	driver, name := "mysql", fmt.Sprintf("sheaf:%s@tcp(127.0.0.1:%s)/%s?multiStatements=true", s.Password, s.port, database)
	if s.Engine == Postgres {
		driver, name = "pgx", s.URL(cmp.Or(database, "postgres"))+"?default_query_exec_mode=simple_protocol"
	}
	db, _ := sql.Open(driver, name) // both drivers are linked in
	return db
}
