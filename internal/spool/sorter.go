package spool

import (
	"bufio"
	"bytes"
	"cmp"
	"container/heap"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"
)

// A Sorter orders entries by key, and otherwise as they were added. What is over
// its Budget of bytes goes to disk, as sorted and compressed runs. Close it.
type Sorter struct {
	Budget int
	buffer []byte
	index  []place
	spool  Spool
	runs   []run
	packer *s2.Writer
}

// A place is an entry in the buffer: its lengths, its key and its value.
type place struct {
	prefix uint64 // of its key
	offset int
}

type run struct{ offset, length int64 }

// Each run that is being merged takes a few blocks of memory.
const (
	blockSize  = 64 << 10
	mostMerged = 256
)

func appendEntry(dst, key []byte, value ...[]byte) []byte {
	size := 0
	for _, part := range value {
		size += len(part)
	}
	dst = append(binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(dst, uint32(len(key))), uint32(size)), key...)
	for _, part := range value {
		dst = append(dst, part...)
	}
	return dst
}

// An Entry is a key and a value, after their lengths.
type Entry []byte

func (e Entry) keyEnd() int { return 8 + int(binary.LittleEndian.Uint32(e)) }
func (e Entry) size() int   { return e.keyEnd() + int(binary.LittleEndian.Uint32(e[4:])) }

// Key is what it is sorted by.
func (e Entry) Key() []byte { return e[8:e.keyEnd()] }

// Value is all its parts, end to end.
func (e Entry) Value() []byte { return e[e.keyEnd():e.size()] }

// Add copies an entry, whose value is given in parts.
func (s *Sorter) Add(key []byte, value ...[]byte) error {
	var prefix [8]byte
	copy(prefix[:], key)
	if len(s.buffer) > s.Budget/16 && cap(s.buffer) < s.Budget { // in one step, so as to leave little garbage
		s.buffer = slices.Grow(s.buffer, s.Budget+s.Budget/16-len(s.buffer))
	}
	s.index = append(s.index, place{binary.BigEndian.Uint64(prefix[:]), len(s.buffer)})
	if s.buffer = appendEntry(s.buffer, key, value...); len(s.buffer)+32*len(s.index) < s.Budget {
		return nil
	}
	return s.spill()
}

// A Source gives entries in order, each valid until the next call, and then nil.
type Source func() (Entry, error)

func (s *Sorter) buffered() Source {
	slices.SortFunc(s.index, func(a, b place) int {
		if a.prefix != b.prefix {
			return cmp.Compare(a.prefix, b.prefix)
		}
		return cmp.Or(bytes.Compare(Entry(s.buffer[a.offset:]).Key(), Entry(s.buffer[b.offset:]).Key()), a.offset-b.offset)
	})
	rest := s.index
	return func() (e Entry, _ error) {
		if len(rest) > 0 {
			e, rest = s.buffer[rest[0].offset:], rest[1:]
			e = e[:e.size()]
		}
		return e, nil
	}
}

func (s *Sorter) spill() error {
	r, err := s.write(s.buffered())
	s.runs, s.buffer, s.index = append(s.runs, r), s.buffer[:0], s.index[:0]
	return err
}

func (s *Sorter) write(next Source) (run, error) {
	if s.packer == nil {
		s.packer = s2.NewWriter(nil, s2.WriterBlockSize(blockSize))
	}
	offset := s.spool.Size()
	s.packer.Reset(&s.spool)
	e, err := next()
	for ; e != nil && err == nil; e, err = next() {
		if _, err = s.packer.Write(e); err != nil {
			break
		}
	}
	err = cmp.Or(err, s.packer.Close())
	return run{offset, s.spool.Size() - offset}, err
}

func (s *Sorter) read(r run) Source {
	in := bufio.NewReaderSize(s2.NewReader(s.spool.Section(r.offset, r.length), s2.ReaderMaxBlockSize(blockSize)), 4<<10)
	e := make(Entry, 8)
	return func() (Entry, error) {
		_, err := io.ReadFull(in, e[:8])
		if err == io.EOF {
			return nil, nil
		} else if size := e.size(); err == nil {
			e = slices.Grow(e[:8], size)[:size]
			_, err = io.ReadFull(in, e[8:])
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read sorted records back: %w", err)
		}
		return e, nil
	}
}

// Sorted returns all the entries. Nothing may be added after it.
func (s *Sorter) Sorted() (Source, error) {
	for len(s.runs) > mostMerged {
		var longer []run
		for runs := range slices.Chunk(s.runs, mostMerged) {
			r, err := s.write(s.merge(runs))
			if longer = append(longer, r); err != nil {
				return nil, err
			}
		}
		s.runs = longer
	}
	return s.merge(s.runs, s.buffered()), nil
}

// Close discards the entries.
func (s *Sorter) Close() {
	s.spool.Close()
	*s = Sorter{}
}

func (s *Sorter) merge(runs []run, later ...Source) Source {
	var sources []Source
	for _, r := range runs {
		sources = append(sources, s.read(r))
	}
	var h heads
	sources = append(sources, later...)
	return func() (e Entry, err error) {
		if len(h) > 0 {
			if h[0].Entry, err = h[0].next(); h[0].Entry == nil {
				heap.Pop(&h)
			} else {
				heap.Fix(&h, 0)
			}
		}
		for i := 0; i < len(sources) && err == nil; i++ {
			if e, err = sources[i](); e != nil {
				heap.Push(&h, &head{e, sources[i], i})
			}
		}
		if sources = nil; len(h) == 0 || err != nil {
			return nil, err
		}
		return h[0].Entry, nil
	}
}

type head struct {
	Entry
	next  Source
	order int
}

type heads []*head

func (h heads) Len() int      { return len(h) }
func (h heads) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h heads) Less(i, j int) bool {
	return cmp.Or(bytes.Compare(h[i].Key(), h[j].Key()), h[i].order-h[j].order) < 0
}
func (h *heads) Push(x any) { *h = append(*h, x.(*head)) }
func (h *heads) Pop() (last any) {
	*h, last = (*h)[:len(*h)-1], (*h)[len(*h)-1]
	return last
}
