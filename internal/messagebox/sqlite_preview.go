package messagebox

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/sheaf-engine/sheaf/internal/folder"
)

// A preview is a copy of an older store, brought up to date, which an operator reads in its
// place. So a look leaves the store fit for the older sheaf, and only a change upgrades it.
type preview struct {
	copied  *sql.DB // or nil
	stage   string
	left    atomic.Bool
	leaving sync.Mutex
}

const previewPrefix = folder.Hidden + "preview"

// pool is where new connections come from.
func (q *sqlite) pool() *sql.DB {
	if q.copied != nil && !q.left.Load() {
		return q.copied
	}
	return q.db
}

func (q *sqlite) makePreview() (err error) {
	if q.stage, err = os.MkdirTemp(q.dir, previewPrefix); err == nil {
		err = q.copyFile(q.stage)
	}
	if err == nil {
		q.copied, err = openFile(q.stage)
	}
	if err == nil {
		err = migrate(q.copied)
	}
	if err != nil {
		return fmt.Errorf("it has an older format, and no copy could be made to read: %w; sheaf run will bring it up to date", err)
	}
	return nil
}

func (p *preview) closePreview() (err error) {
	if p.copied != nil {
		err = p.copied.Close()
	}
	return errors.Join(err, os.RemoveAll(p.stage))
}

// removePreviews removes those of commands that were killed.
func (q *sqlite) removePreviews() {
	entries, _ := os.ReadDir(q.dir) // they only take space
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), previewPrefix) {
			_ = os.RemoveAll(filepath.Join(q.dir, entry.Name()))
		}
	}
}

// leavePreview turns to the store itself, if that is to be changed or an engine has started with it.
func (b *Box) leavePreview(m mode) error {
	q := b.previewed
	if q == nil || q.left.Load() || m == reading && !q.running(b) {
		return nil
	}
	q.leaving.Lock()
	defer q.leaving.Unlock()
	if err := q.upgrade(); err != nil {
		return fmt.Errorf("cannot open the MessageBox in %s: %w", b, err)
	}
	q.left.Store(true)
	return b.classifyAll()
}

// upgrade is for an operator, who must not do it beside an engine.
func (q *sqlite) upgrade() error {
	if has, wants, err := formats(q.db); err != nil || has == wants {
		return err
	} else if q.own() == nil {
		return errors.Join(migrate(q.db), q.owner.Unlock())
	}
	has, wants, err := formats(q.db)
	if err != nil || has == wants { // the engine has just seen to it
		return err
	}
	return olderFormat(has, wants)
}
