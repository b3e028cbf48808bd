package messagebox

import (
	"bytes"
	"cmp"
	"time"

	"github.com/sheaf-engine/sheaf/internal/message"
)

// A Keyed draft is one whose sender may offer it again.
type Keyed struct {
	*Draft
	// These are as in adapter.Offer.
	Key      string
	Sequence int64
	Digest   []byte

	// Repeats is set, in place of publishing it, to the interchange that has its key. Differs means that one had another digest.
	Repeats message.InterchangeID
	Differs bool
}

// Publish stores and publishes drafts in order, but for the repeats, which must then be abandoned.
// It returns the ports that have new messages.
func (l *Lease) Publish(drafts []Keyed) (ports map[string]bool, err error) {
	need := 0
	for _, d := range drafts {
		need, err = need+d.waiting.size, cmp.Or(err, d.land())
	}
	if err := cmp.Or(err, drafts[0].room(need)); err != nil {
		return nil, err
	}
	ports = map[string]bool{}
	return ports, l.write(func(s *session, now time.Time) {
		for i := range drafts {
			if d := &drafts[i]; d.Key == "" || s.takeKey(d, now) {
				s.publishDraft(d.Draft, now, ports)
			}
		}
	})
}

// takeKey reports whether a draft is the first with its key.
func (s *session) takeKey(d *Keyed, now time.Time) bool {
	d.Repeats, d.Differs = "", false
	if s.count(`INSERT INTO input_keys VALUES (?, ?, ?, ?, ?) ON CONFLICT (name) DO UPDATE
		SET sequence = excluded.sequence, interchange = excluded.interchange, at = excluded.at WHERE input_keys.sequence < excluded.sequence`,
		[]byte(d.Key), d.Sequence, d.Digest, d.Interchange.ID, millis{&now}) > 0 {
		return true
	}
	var digest []byte
	s.row("SELECT interchange, digest FROM input_keys WHERE name = ?", with([]byte(d.Key)), &d.Repeats, &digest)
	d.Differs = !bytes.Equal(digest, d.Digest)
	return false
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
