package valid

import "hash/maphash"

// A digest stands for a key, so that a table's size does not depend on its values' lengths.
type digest [2]uint64

var digestSeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func digestOf(key []byte) digest {
	return digest{maphash.Bytes(digestSeeds[0], key), maphash.Bytes(digestSeeds[1], key)}
}

// A keySet has the line of each of some keys. A map would hash them again, and take three times as long.
type keySet struct {
	slots []keySlot // a power of two, of which at most three in four are taken
	count int
}

type keySlot struct {
	key  digest
	line int64 // 0 if it is free
}

func (s *keySet) slot(key digest) *keySlot {
	// Sets of different sizes order their keys differently, or copying one into another would pile them up.
	for i := key[0] + key[1]*uint64(len(s.slots))>>32; ; i++ {
		if at := &s.slots[i&uint64(len(s.slots)-1)]; at.line == 0 || at.key == key {
			return at
		}
	}
}

func (s *keySet) has(key digest) bool { return s.count > 0 && s.slot(key).line != 0 }

// add returns the line where the key was met before, or 0.
func (s *keySet) add(key digest, line int64) (earlier int64) {
	if old := s.slots; 4*s.count >= 3*len(old) {
		s.slots = make([]keySlot, max(16, 2*len(old)))
		for _, taken := range old {
			if taken.line != 0 {
				*s.slot(taken.key) = taken
			}
		}
	}
	at := s.slot(key)
	if earlier = at.line; earlier == 0 {
		*at = keySlot{key, line}
		s.count++
	}
	return earlier
}

// emptied keeps a few slots, since a batch may need a set for each record.
func (s *keySet) emptied() keySet {
	if len(s.slots) > 64 {
		return keySet{}
	} else if s.count > 0 {
		clear(s.slots)
	}
	return keySet{slots: s.slots}
}
