package messagebox

import (
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A move is the mark that keeps a store from being used. At no moment can both the old and the new one run:
//
//	mark the new | copy and compare | mark the old | unmark the new
//
// Until the old one is marked it is still the real one, and a second try copies it afresh.
type move struct {
	ID string
	// To is set in the old store, and Arrived in the new one.
	To      string `json:",omitzero"`
	Arrived bool   `json:",omitzero"`
}

func (s *session) move() (m *move) {
	s.row("SELECT move FROM counters", nil, asJSON[*move]{&m})
	return m
}

func (s *session) mark(m *move) { s.exec("UPDATE counters SET move = ?", asJSON[*move]{&m}) }

// barred says why a store may not be used, if it may not.
func (s *session) barred() error {
	switch m := s.move(); {
	case m == nil || m.Arrived:
		return nil
	case m.To != "":
		return fmt.Errorf("it has been moved to %s; set store to that URL in sheaf.yaml", m.To)
	}
	return errors.New("a move into it has not finished; run sheaf store move again")
}

// Moved is what a move did.
type Moved struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Rows and Bytes were copied and compared. There are none if an earlier try had done that.
	Rows  int64 `json:"rows"`
	Bytes int64 `json:"bytes"`
}

// InSQLite reports whether a folder has a MessageBox that has not been moved.
func InSQLite(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, fileName))
	_, moved := os.Stat(filepath.Join(dir, movedName))
	return err == nil && moved != nil
}

// Unfinished reports whether any message is pending or suspended, or has been taken from its source but not yet published.
func (b *Box) Unfinished() (found bool, err error) {
	err = b.read(func(s *session) {
		found = s.row("SELECT 1 FROM deliveries WHERE state = 'pending' UNION ALL SELECT 1 FROM deliveries WHERE state = 'suspended' "+
			"UNION ALL SELECT 1 FROM interchanges WHERE state <> 'published' AND state = 'stored' LIMIT 1", nil, new(int64))
	})
	return found, err
}

// movedName is a note for people. The mark that counts is in the store.
const movedName = "moved.txt"

// Move moves a stopped MessageBox from a folder into PostgreSQL. It may be interrupted, and repeated.
func Move(dir, url string) (moved *Moved, err error) {
	if err := CheckURL(url); err != nil {
		return nil, err
	} else if _, err := os.Stat(filepath.Join(dir, fileName)); err != nil {
		return nil, fmt.Errorf("there is no MessageBox in %s, so nothing to move", dir)
	}
	from, err := Own(dir)
	if err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, from.Close()) }()
	to, err := Own(url)
	if err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, to.Close()) }()
	moved = &Moved{From: dir, To: to.String()}
	var m *move
	var failure error
	err = from.write(func(old *session) { // which keeps operators out meanwhile
		if m = old.move(); m == nil && old.err == nil {
			m = &move{ID: rand.Text(), To: to.String()}
			failure = moved.copy(old, to, m.ID)
			old.fail(failure)
			old.mark(m)
		}
	})
	if err := cmp.Or(failure, err); err != nil {
		return nil, err
	}
	err = to.write(func(s *session) {
		if there := s.move(); there == nil || there.ID != m.ID {
			failure = fmt.Errorf("the MessageBox in %s has been moved already, to %s", dir, m.To)
			return
		}
		s.mark(&move{ID: m.ID, Arrived: true})
	})
	if err := cmp.Or(err, failure); err != nil {
		return nil, err
	}
	return moved, os.WriteFile(filepath.Join(dir, movedName), []byte("This MessageBox has been moved to "+m.To+", and may be deleted.\n"), 0o600)
}

func (moved *Moved) copy(old *session, to *Box, id string) error {
	used := false
	err := to.write(func(s *session) {
		m := s.move()
		s.row("SELECT serial > 0 OR EXISTS (SELECT 1 FROM interchanges) OR EXISTS ("+anyConnected+") FROM counters", nil, &used)
		if used = used && (m == nil || m.Arrived); !used {
			s.mark(&move{ID: id})
		}
	})
	if err != nil {
		return err
	} else if used {
		return fmt.Errorf("the MessageBox in %s is in use or has had messages, and two cannot be merged; choose another schema, as with ?schema=NAME", to)
	}
	old.dismissAll()
	return to.write(func(s *session) {
		var name string
		for range old.rows("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name NOT LIKE 'goose%'", nil, &name) {
			moved.copyTable(old, s, name)
		}
		s.fail(old.err)
		s.mark(&move{ID: id})
	})
}

// copyTable goes by the columns that it finds, so that no migration can be forgotten here.
func (moved *Moved) copyTable(old, s *session, table string) {
	var names []string
	var row []any
	var name, kind, identity string
	for range s.rows("SELECT column_name, data_type, is_identity FROM information_schema.columns WHERE table_schema = current_schema() AND table_name = ?",
		with(table), &name, &kind, &identity) {
		names, row = append(names, name), append(row, map[string]any{"bigint": new(int64), "text": new(string), "boolean": new(bool), "bytea": new([]byte)}[kind])
		if identity == "YES" {
			defer s.exec(fmt.Sprintf("SELECT setval(pg_get_serial_sequence('%s', '%s'), max(%[2]s)) FROM %[1]s", table, name))
		}
	}
	var count int
	if old.row("SELECT count(*) FROM pragma_table_info(?)", with(table), &count); count != len(names) || slices.Contains(row, nil) {
		s.fail(fmt.Errorf("table %s has other columns in SQLite", table))
		return
	}
	columns, seed := strings.Join(names, ", "), maphash.MakeSeed()
	query, insert := "SELECT "+columns+" FROM "+table, "INSERT INTO "+table+" ("+columns+") VALUES (?"+strings.Repeat(", ?", len(names)-1)+")"
	var sent, found checksum
	s.exec("DELETE FROM " + table)
	for range old.rows(query, nil, row...) {
		if s.exec(insert, row...); s.err != nil {
			return
		}
		sent.add(seed, row)
	}
	s.exec("DECLARE all_" + table + " NO SCROLL CURSOR FOR " + query)
	page := "FETCH 1024 FROM all_"
	if slices.Contains(names, "data") { // which may be megabytes
		page = "FETCH 16 FROM all_"
	}
	for before := int64(-1); found.rows > before; {
		before = found.rows
		for range s.rows(page+table, nil, row...) {
			found.add(seed, row)
		}
	}
	if s.exec("CLOSE all_" + table); found != sent && old.err == nil {
		s.fail(fmt.Errorf("table %s does not read back as it was written", table))
	}
	moved.Rows, moved.Bytes = moved.Rows+sent.rows, moved.Bytes+sent.bytes
}

// A checksum sums up rows, in whatever order.
type checksum struct {
	rows, bytes int64
	sum         uint64
}

func (d *checksum) add(seed maphash.Seed, row []any) {
	var h maphash.Hash
	h.SetSeed(seed)
	for _, value := range row {
		var data []byte
		switch v := value.(type) {
		case *int64:
			data = binary.AppendVarint(nil, *v)
		case *bool:
			data = fmt.Append(nil, *v)
		case *string:
			data = []byte(*v)
		case *[]byte:
			data = *v
		}
		_, _ = h.Write(data) // never fails
		maphash.WriteComparable(&h, len(data))
		d.bytes += int64(len(data))
	}
	d.rows, d.sum = d.rows+1, d.sum+h.Sum64()
}
