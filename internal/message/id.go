package message

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sheaf-engine/sheaf/internal/lazy"
)

// An InterchangeID is the first four groups of a version 8 GUID: the time in
// milliseconds, then 26 bits that tell it from others. Those of one process sort in order of making.
type InterchangeID string

// Slots is how many processes can make IDs at once that are sure to differ.
const Slots = 1 << 10

// The bits that a slot leaves are random at first, and then count.
const countBits = 26 - 10

var lastID struct {
	sync.Mutex
	millis, count int64
	slot          int64 // plus one, or zero to use any
	chosen        int64
	ahead         time.Duration
}

// SetIDSlot keeps this process's IDs apart from those of processes in other slots, and dates them by a clock that they share.
func SetIDSlot(slot int64, ahead time.Duration) {
	lastID.Lock()
	defer lastID.Unlock()
	if lastID.slot != slot+1 {
		lastID.count = 1<<countBits - 1 // so the next begins a millisecond
	}
	lastID.slot, lastID.ahead = slot+1, ahead
}

// NewInterchangeID returns an identity that has not been used.
func NewInterchangeID() InterchangeID {
	lastID.Lock()
	defer lastID.Unlock()
	lastID.count++
	if now := time.Now().Add(lastID.ahead).UnixMilli(); now > lastID.millis || lastID.count >= 1<<countBits {
		lastID.millis, lastID.count, lastID.chosen = max(now, lastID.millis+1), rand.Int64N(1<<(countBits-1)), cmp.Or(lastID.slot, 1+rand.Int64N(Slots))-1
	}
	ms, r := lastID.millis, lastID.chosen<<countBits|lastID.count
	text := appendHex(make([]byte, 0, 23), ms>>16, 8)
	for _, group := range [...]int64{ms, 0x8000 | r>>14, 0x8000 | r&0x3FFF} {
		text = appendHex(append(text, '-'), group, 4)
	}
	return InterchangeID(text)
}

func appendHex(dst []byte, n int64, digits int) []byte {
	for shift := 4 * (digits - 1); shift >= 0; shift -= 4 {
		dst = append(dst, "0123456789ABCDEF"[n>>shift&15])
	}
	return dst
}

// IDsAfter sorts after the IDs that were made up to t, and before those made about a minute later.
func IDsAfter(t time.Time) InterchangeID {
	lastID.Lock()
	defer lastID.Unlock()
	return InterchangeID(fmt.Sprintf("%08X", max(0, t.Add(lastID.ahead).UnixMilli())>>16+1))
}

// GUID returns the interchange's identity as people see it.
func (id InterchangeID) GUID() string { return ID{Interchange: id}.String() }

// An ID names a message. It is worked out, so none is stored and a retry cannot change it.
type ID struct {
	Interchange InterchangeID
	// Position counts records from 1. Zero stands for the input as a whole.
	Position int64
	// Copy tells apart the copies of a record that go to one address.
	Copy int
}

// The last group of a message's GUID holds its copy and its position.
const (
	positionBits = 36
	// MaxCopies is how many subscriptions may lead to one address.
	MaxCopies = 1 << (48 - positionBits)
)

// Append appends the GUID, in upper case and without braces.
func (id ID) Append(dst []byte) []byte {
	dst = append(append(dst, id.Interchange...), '-')
	return appendHex(dst, int64(id.Copy)<<positionBits|id.Position, 12)
}

func (id ID) String() string { return string(id.Append(nil)) }

var guid = lazy.Regexp(`([0-9A-F]{8}(?:-[0-9A-F]{4}){3})-([0-9A-F]{12})`)

// ParseID finds a GUID in text, so that braces or the rest of a file's name may surround it.
func ParseID(text string) (ID, error) {
	m := guid().FindStringSubmatch(strings.ToUpper(text))
	if m == nil {
		return ID{}, fmt.Errorf("expected an ID such as 01A2B3C4-D5E6-8000-8000-000000000001 but found %q", text)
	}
	last, err := strconv.ParseInt(m[2], 16, 64)
	return ID{InterchangeID(m[1]), last & (1<<positionBits - 1), int(last >> positionBits)}, err
}
