// Package seen remembers where each of very many keys was first met.
package seen

import (
	"hash/maphash"
	"unsafe"
)

// A Digest stands for a key, so that a set's size does not depend on the keys' lengths.
type Digest struct{ first, second uint64 }

var seeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

// DigestOf returns a key's, which is good within this process.
func DigestOf(key []byte) Digest {
	return Digest{maphash.Bytes(seeds[0], key), maphash.Bytes(seeds[1], key)}
}

// A Set has a place, such as a line, for each of its keys. Places count from 1, and 0 is none. A map would
// hash the keys again, and take three times as long. The zero value is ready.
type Set struct {
	// A slot has the top half of a key's first word, which says where it belongs, above the number of its entry.
	// So a new key meets only one slot that is not in the cache, and growing goes through them in order.
	slots []uint64 // a power of two, of which at most three in four are taken
	pages [][]entry
	block []entry // room for more pages
	count int
}

type entry struct {
	key   Digest
	place int64
}

const pageSize = 1 << 12

// newPage cuts one from a block. Blocks grow with the set, so that a large one can have huge pages of memory.
func (s *Set) newPage() (page []entry) {
	if s.count == 0 {
		return nil // the first grows as it fills
	}
	if len(s.block) == 0 {
		s.block = make([]entry, min(s.count, 128*pageSize))
		preferHugePages(s.block)
	}
	page, s.block = s.block[:0:pageSize], s.block[pageSize:]
	return page
}

func (s *Set) home(word uint64) uint64 { return word >> 32 * uint64(len(s.slots)) >> 32 }

// find returns a key's slot and place, or else the free slot for it and 0.
func (s *Set) find(key Digest) (slot *uint64, place int64) {
	for i := s.home(key.first); ; i++ {
		if slot = &s.slots[i&uint64(len(s.slots)-1)]; *slot == 0 {
			return slot, 0
		} else if n := uint32(*slot) - 1; *slot>>32 == key.first>>32 && s.pages[n/pageSize][n%pageSize].key == key {
			return slot, s.pages[n/pageSize][n%pageSize].place
		}
	}
}

// Warm starts to fetch a key's slot, so that there is no wait when it is needed.
func (s *Set) Warm(key Digest) {
	if s.count > 0 {
		prefetch(&s.slots[s.home(key.first)])
	}
}

// Place returns a key's.
func (s *Set) Place(key Digest) (place int64) {
	if s.count > 0 {
		_, place = s.find(key)
	}
	return place
}

func (s *Set) full() bool { return 4*s.count >= 3*len(s.slots) }

// HasRoom reports whether another key would leave the set within so many bytes.
func (s *Set) HasRoom(bytes int) bool {
	return !s.full() || 2*len(s.slots)*(8+int(unsafe.Sizeof(entry{}))*3/4) <= bytes
}

func (s *Set) grow() {
	old := s.slots
	s.slots = make([]uint64, max(16, 2*len(old)))
	preferHugePages(s.slots)
	clear(s.slots) // a fresh page that is read before it is written faults twice
	for _, slot := range old {
		for i := s.home(slot); slot != 0; i++ {
			if free := &s.slots[i&uint64(len(s.slots)-1)]; *free == 0 {
				*free, slot = slot, 0
			}
		}
	}
}

// Add gives a key a place, unless it has one already, which it returns.
func (s *Set) Add(key Digest, place int64) (earlier int64) {
	if s.full() {
		s.grow()
	}
	slot, earlier := s.find(key)
	if earlier == 0 {
		page := s.count / pageSize
		if page == len(s.pages) {
			s.pages = append(s.pages, s.newPage())
		}
		s.count++
		*slot, s.pages[page] = key.first>>32<<32|uint64(s.count), append(s.pages[page], entry{key, place})
	}
	return earlier
}

// All yields the keys and their places, as they were added.
func (s *Set) All(yield func(Digest, int64) bool) {
	for _, page := range s.pages {
		for _, e := range page {
			if !yield(e.key, e.place) {
				return
			}
		}
	}
}

// Clear keeps a few slots, since a batch may need a set for each record.
func (s *Set) Clear() {
	if len(s.slots) > 64 {
		*s = Set{}
	} else if s.count > 0 {
		clear(s.slots)
		s.pages[0], s.count = s.pages[0][:0], 0
	}
}
