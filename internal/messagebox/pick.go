package messagebox

import (
	"math"
	"slices"
	"sort"
	"time"
)

// A Quota bounds one claim. At least one message is claimed, whatever it says.
type Quota struct {
	Messages int64
	Bytes    int64
	// Ordered claims nothing behind a message that waits for a retry nor, unless SkipFailed, behind a suspended one.
	Ordered, SkipFailed bool
	// Early claims retries that are not yet due.
	Early bool
	// Traceless means that the attempt leaves nothing outside the store until it has stored a plan.
	Traceless bool
}

// A Wait is why a claim got nothing from a queue that is not empty.
type Wait struct {
	// Until is when a retry falls due.
	Until time.Time
	// Blocked means that the next message is behind a suspended one.
	Blocked bool
}

const (
	// States are spelt out, since only then is a partial index used.
	pendingIn   = "state = 'pending' AND stage = ? AND port = ? AND attempt = ?"
	suspendedIn = "state = 'suspended' AND stage = ? AND port = ?"
	inOrder     = " ORDER BY sequence, first, id"

	// A claim takes more deliveries if its quota has room for them, at about deliverySize bytes of memory each.
	usualDeliveries, mostDeliveries, deliverySize = 1024, 4096, 2048
	// mostRead bounds the chunks of one claim, so that ports which want the same ones share the cache.
	mostRead = cacheSize / 4
)

// A share is the first so many messages of a delivery.
type share struct {
	Delivery
	messages int64
}

// A place is a point in the order of publication.
type place struct{ sequence, position int64 }

func (p place) before(other place) bool {
	return p.sequence < other.sequence || p.sequence == other.sequence && p.position < other.position
}

func (d *Delivery) start() place { return place{d.Sequence, d.Positions[0].From} }

// pick returns the messages at the head of a queue.
func (s *session) pick(q Queue, quota Quota, now time.Time) (picked []share, wait Wait) {
	if quota.Early {
		now = now.AddDate(1000, 0, 0)
	}
	most := min(mostDeliveries, max(usualDeliveries, quota.Bytes/deliverySize))
	rows := max(1, min(quota.Messages, most)) + 1 // the last shows where the claim ends
	head, end := s.deliveries(pendingIn+" AND due <= ?"+inOrder+" LIMIT ?", q.Stage, q.Port, "", millis{&now}, rows), place{math.MaxInt64, 0}
	if quota.Ordered {
		head = s.deliveries(pendingIn+inOrder+" LIMIT ?", q.Stage, q.Port, "", rows)
	}
	if quota.Ordered && !quota.SkipFailed {
		for d := range s.deliveries(suspendedIn+inOrder+" LIMIT 1", q.Stage, q.Port) {
			end = d.start()
		}
	}
	var messages, bytes, read, last int64
	for d := range head {
		if wait.Blocked = !d.start().before(end); wait.Blocked {
			break
		}
		full := messages >= quota.Messages || bytes >= quota.Bytes || read >= max(mostRead, quota.Bytes) || int64(len(picked)) == most
		if full || d.Due.After(now) {
			if wait.Until = d.Due; quota.Ordered {
				end = place{d.Sequence, d.Positions[0].From + 1} // another copy of the same record overtakes nothing
			}
			break
		}
		if d.chunk.id != last {
			read, last = read+d.chunk.size, d.chunk.id
		}
		if len(picked) == cap(picked) { // in few steps, as each is large
			picked = slices.Grow(picked, 1+3*len(picked))
		}
		n := d.Positions.Count()
		picked, messages, bytes = append(picked, share{d, n}), messages+n, bytes+d.chunk.share(n)
	}
	switch {
	case len(picked) > 0 && quota.Ordered:
		return cutInOrder(picked, end, quota.Messages), wait
	case len(picked) > 0:
		picked[len(picked)-1].messages -= max(0, messages-quota.Messages)
	case !quota.Ordered:
		s.row("SELECT min(due) FROM deliveries WHERE "+pendingIn, with(q.Stage, q.Port, ""), millis{&wait.Until})
	}
	return picked, wait
}

// cutInOrder keeps the earliest messages that come before end, up to a number. The deliveries of
// one interchange may interleave, as when a port subscribes twice or some records were resumed.
func cutInOrder(picked []share, end place, room int64) []share {
	sequence := picked[len(picked)-1].Sequence
	first, stop := slices.IndexFunc(picked, func(s share) bool { return s.Sequence == sequence }), int64(0)
	for i := range picked {
		if p := picked[i].Positions; i < first {
			room -= picked[i].messages
		} else {
			stop = max(stop, p.last()+1)
		}
	}
	if end.sequence == sequence {
		stop = min(stop, end.position)
	}
	cut := func(position int64) (n int64) {
		for i := first; i < len(picked); i++ {
			picked[i].messages = picked[i].Positions.below(position)
			n += picked[i].messages
		}
		return n
	}
	stop = int64(sort.Search(int(stop), func(position int) bool { return cut(int64(position)) >= room }))
	for i, over := len(picked)-1, cut(stop)-room; over > 0; i-- { // the last position has more copies than there is room for
		if picked[i].Positions.Has(stop - 1) {
			picked[i].messages--
			over--
		}
	}
	return slices.DeleteFunc(picked, func(s share) bool { return s.messages == 0 })
}

// Waiting reports whether a queue has any message that no attempt has claimed.
func (b *Box) Waiting(q Queue) (found bool, err error) {
	err = b.read(func(s *session) {
		found = s.row("SELECT id FROM deliveries WHERE "+pendingIn+" LIMIT 1", with(q.Stage, q.Port, ""), new(int64))
	})
	return found, err
}
