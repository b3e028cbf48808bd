package messagebox

import (
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/ncruces/go-sqlite3"
)

// isMalformed reports whether the database found its own pages to be damaged. That is worse than ErrDamaged, which costs only the messages in one chunk.
func isMalformed(err error) bool {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code == "XX001" || e.Code == "XX002"
	}
	return errors.Is(err, sqlite3.CORRUPT) || errors.Is(err, sqlite3.NOTADB)
}

func malformed(store string, err error) error {
	return fmt.Errorf("the MessageBox in %s is damaged (%w), so it takes no input; keep a copy of it, check the disk, and restore a backup", store, err)
}

// condemn returns nil unless the failure shows damage. From then on Room refuses input, which is safer at its source; what can still be read is delivered.
func (b *Box) condemn(failure error) error {
	if !isMalformed(failure) {
		return nil
	}
	err := malformed(b.String(), failure)
	b.condemned.Store(&err)
	return err
}
