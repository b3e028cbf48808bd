package messagebox

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"maps"
	"slices"
	"time"

	"github.com/sheaf-engine/sheaf/internal/message"
)

// A Keyed draft is one whose sender may offer it again. Without a Draft it only marks a place in a log.
type Keyed struct {
	*Draft
	// These are as in adapter.Offer.
	Key, Log string
	Sequence int64
	Digest   []byte

	// Repeat is set in place of publishing it. If that was for its key, First had the key, and Differs means with another digest.
	Repeat, Differs bool
	First           message.InterchangeID
}

// Publish stores and publishes drafts in order, but for the repeats, which must then be abandoned.
// It returns the ports that have new messages.
func (l *Lease) Publish(drafts []Keyed) (ports map[string]bool, err error) {
	need, room := 0, func(int) error { return nil }
	for _, d := range drafts {
		if d.Draft != nil {
			need, room, err = need+d.waiting.size, d.room, cmp.Or(err, d.land())
		}
	}
	if err := cmp.Or(err, room(need)); err != nil {
		return nil, err
	}
	ports = map[string]bool{}
	return ports, l.write(func(s *session, now time.Time) {
		taken := s.takenKeys(drafts)
		s.markLogs(drafts, now)
		for i := range drafts {
			if d := &drafts[i]; !d.Repeat && d.Draft != nil && (d.Key == "" || s.takeKey(d, taken, now)) {
				s.publishDraft(d.Draft, now, ports)
			}
		}
	})
}

// keyName is the name of a key's row. A short key is kept as it is, so that those which count up lie together.
func keyName(key string) string {
	if len(key) <= 200 {
		return "k" + key
	}
	return hashedName('h', key)
}

func logName(log string) []byte { return []byte(hashedName('l', log)) }

func hashedName(kind byte, text string) string {
	sum := sha256.Sum256([]byte(text))
	return string(append([]byte{kind}, sum[:]...))
}

// Reached returns the last place that was published or marked in a log, or zero.
func (b *Box) Reached(log string) (sequence int64, err error) {
	err = b.read(func(s *session) { sequence = s.reached(log) })
	return sequence, err
}

func (s *session) reached(log string) (sequence int64) {
	s.row("SELECT sequence FROM input_keys WHERE name = ?", with(logName(log)), &sequence)
	return sequence
}

// markLogs finds the drafts whose place had been reached already, and moves each log's mark past the others.
func (s *session) markLogs(drafts []Keyed, now time.Time) {
	marks := map[string]int64{}
	for i := range drafts {
		d := &drafts[i]
		if d.Repeat, d.Differs, d.First = false, false, ""; d.Log == "" {
			continue
		}
		mark, known := marks[d.Log]
		if !known {
			mark = s.reached(d.Log)
		}
		d.Repeat, marks[d.Log] = d.Sequence <= mark, max(mark, d.Sequence)
	}
	for _, log := range slices.Sorted(maps.Keys(marks)) {
		if marks[log] > 0 {
			s.exec("INSERT INTO input_keys VALUES (?, ?, NULL, '', ?) ON CONFLICT (name) DO UPDATE SET sequence = excluded.sequence, at = excluded.at",
				logName(log), marks[log], millis{&now})
		}
	}
}

type takenKey struct {
	by     message.InterchangeID
	digest []byte
}

// takenKeys reads those of the drafts' keys that the store has, by name.
func (s *session) takenKeys(drafts []Keyed) map[string]takenKey {
	var names []any
	for i := range drafts {
		if drafts[i].Key != "" {
			names = append(names, []byte(keyName(drafts[i].Key)))
		}
	}
	taken := make(map[string]takenKey, len(names))
	for list, some := range inLists(names) {
		var name []byte
		var key takenKey
		for range s.rows("SELECT name, interchange, digest FROM input_keys WHERE name IN "+list, some, &name, &key.by, &key.digest) {
			taken[string(name)] = takenKey{key.by, bytes.Clone(key.digest)}
		}
	}
	return taken
}

// takeKey reports whether a draft is the first with its key.
func (s *session) takeKey(d *Keyed, taken map[string]takenKey, now time.Time) bool {
	name := keyName(d.Key)
	if first, found := taken[name]; found {
		d.Repeat, d.First, d.Differs = true, first.by, !bytes.Equal(first.digest, d.Digest)
		return false
	}
	taken[name] = takenKey{d.Interchange.ID, d.Digest}
	s.exec("INSERT INTO input_keys VALUES (?, 0, ?, ?, ?)", []byte(name), d.Digest, d.Interchange.ID, millis{&now})
	return true
}

// ForgetKeys drops keys, up to a number, that were taken before a time. The place reached in a log is kept for good.
func (l *Lease) ForgetKeys(takenBefore time.Time, most int) (forgotten int64, err error) {
	const old = "SELECT name FROM input_keys WHERE sequence = 0 AND at < ? LIMIT ?"
	var name []byte
	if err = l.box.read(func(s *session) { s.row(old, with(millis{&takenBefore}, 1), &name) }); err != nil || name == nil {
		return 0, err
	}
	err = l.write(func(s *session, _ time.Time) {
		forgotten = s.count("DELETE FROM input_keys WHERE name IN ("+old+")", millis{&takenBefore}, most)
	})
	return forgotten, err
}
