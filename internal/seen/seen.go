// Package seen remembers where each of very many keys was first met.
package seen

import (
	"hash/maphash"
	"unsafe"
)

// A Digest stands for a key, so that a set's size does not depend on the keys' lengths.
type Digest [2]uint64

var seeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

// DigestOf returns a key's, which is good within this process.
func DigestOf(key []byte) Digest {
	return Digest{maphash.Bytes(seeds[0], key), maphash.Bytes(seeds[1], key)}
}

// A Set has a place, such as a line, for each of its keys. Places count from 1, and 0 is none. A map would
// hash the keys again, and take three times as long. The zero value is ready.
type Set struct {
	slots []slot // a power of two, of which at most three in four are taken
	count int
}

type slot struct {
	key   Digest
	place int64
}

func (s *Set) slot(key Digest) *slot {
	// Sets of different sizes order their keys differently, or copying one into another would pile them up.
	for i := key[0] + key[1]*uint64(len(s.slots))>>32; ; i++ {
		if at := &s.slots[i&uint64(len(s.slots)-1)]; at.place == 0 || at.key == key {
			return at
		}
	}
}

// Place returns a key's.
func (s *Set) Place(key Digest) int64 {
	if s.count == 0 {
		return 0
	}
	return s.slot(key).place
}

func (s *Set) full() bool { return 4*s.count >= 3*len(s.slots) }

// HasRoom reports whether another key would leave the set within so many bytes.
func (s *Set) HasRoom(bytes int) bool {
	return !s.full() || 2*len(s.slots)*int(unsafe.Sizeof(slot{})) <= bytes
}

// Add gives a key a place, unless it has one already, which it returns.
func (s *Set) Add(key Digest, place int64) (earlier int64) {
	if old := *s; s.full() {
		s.slots = make([]slot, max(16, 2*len(s.slots)))
		for key, place := range old.All {
			*s.slot(key) = slot{key, place}
		}
	}
	at := s.slot(key)
	if earlier = at.place; earlier == 0 {
		*at = slot{key, place}
		s.count++
	}
	return earlier
}

// All yields the keys and their places, in no order.
func (s *Set) All(yield func(Digest, int64) bool) {
	for _, at := range s.slots {
		if at.place != 0 && !yield(at.key, at.place) {
			return
		}
	}
}

// Clear keeps a few slots, since a batch may need a set for each record.
func (s *Set) Clear() {
	if len(s.slots) > 64 {
		s.slots = nil
	} else if s.count > 0 {
		clear(s.slots)
	}
	s.count = 0
}
