package messagebox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sheaf-engine/sheaf/internal/folder"
)

// Backup copies a MessageBox in SQLite, as it is at one moment, to a new folder. That appears whole, once adjust has had its say.
func (b *Box) Backup(dir string, adjust func(*Box) error) error {
	q, ok := b.database.(*sqlite)
	if !ok {
		return fmt.Errorf("the MessageBox is in %s; back it up with PostgreSQL's own tools, such as pg_dump --schema", b)
	} else if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is there already; name a new folder", dir)
	}
	if err := q.copyTo(filepath.Clean(dir), adjust); err != nil {
		return fmt.Errorf("cannot write a backup to %s: %w", dir, err)
	}
	return nil
}

// copyFile copies the store, as it is at one moment, into a folder.
func (q *sqlite) copyFile(dir string) error {
	file := folder.Absolute(filepath.Join(dir, fileName))
	err := os.WriteFile(file, nil, 0o600)
	if err == nil {
		_, err = q.pool().Exec("VACUUM INTO ?", file)
	}
	return err
}

func (q *sqlite) copyTo(dir string, adjust func(*Box) error) error {
	parent := filepath.Dir(dir)
	if err := folder.Make(parent, 0o777); err != nil {
		return err
	}
	stage, err := os.MkdirTemp(parent, folder.Hidden) // which only its owner can enter
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(stage) }() // which is gone, unless something has failed
	if err := q.copyFile(stage); err != nil {
		return err
	}
	copied, err := Open(stage)
	if err != nil {
		return err
	}
	if err := cmp.Or(adjust(copied), copied.Close(), folder.Sync(stage)); err != nil {
		return err
	}
	return cmp.Or(os.Rename(stage, dir), folder.Sync(parent))
}
