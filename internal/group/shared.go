package group

import (
	"bytes"
	"encoding/binary"
)

// shared is the properties that some records have, and whether they agree on each.
type shared struct {
	values []sharedValue
	text   []byte
	places []int // by property: one more than its place in values, or zero
}

type sharedValue struct {
	property, from, to int
	disputed           bool
}

func (s *shared) reset() {
	for _, v := range s.values {
		s.places[v.property] = 0
	}
	s.values, s.text = s.values[:0], s.text[:0]
}

func (s *shared) add(property int, text []byte, disputed bool) {
	for len(s.places) <= property {
		s.places = append(s.places, 0)
	}
	if place := s.places[property]; place > 0 {
		v := &s.values[place-1]
		v.disputed = v.disputed || disputed || !bytes.Equal(s.text[v.from:v.to], text)
		return
	}
	s.places[property] = len(s.values) + 1
	s.values, s.text = append(s.values, sharedValue{property, len(s.text), len(s.text) + len(text), disputed}), append(s.text, text...)
}

func (s *shared) encode(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(s.values)))
	for _, v := range s.values {
		if dst = binary.AppendUvarint(dst, uint64(v.property)); v.disputed {
			dst = append(dst, 0)
		} else {
			dst = append(binary.AppendUvarint(dst, uint64(1+v.to-v.from)), s.text[v.from:v.to]...)
		}
	}
	return dst
}

// decode adds what encode wrote, and returns what follows it.
func (s *shared) decode(data []byte) []byte {
	count, data := cutNumber(data)
	for range count {
		var property, size int
		property, data = cutNumber(data)
		size, data = cutNumber(data)
		s.add(property, data[:max(0, size-1)], size == 0)
		data = data[max(0, size-1):]
	}
	return data
}

func cutNumber(data []byte) (int, []byte) {
	n, size := binary.Uvarint(data)
	return int(n), data[size:]
}
