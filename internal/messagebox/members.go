package messagebox

import (
	"cmp"
	"errors"
	"io"
	"runtime"
	"slices"
	"sort"
	"sync"

	"github.com/klauspost/compress/s2"
	"golang.org/x/sync/errgroup"

	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/spool"
)

// A holder is a chunk that members are in, as one of the deliveries that are parked on it, and its interchange.
type holder struct {
	Delivery
	origin message.Interchange
	wants  []*want
}

// A stretch is members of one group that follow each other in one chunk.
type stretch struct {
	group *Group
	*holder
	Positions
}

// before orders by interchange and position. What a process has split out of a message stands in that message's place.
func (a *stretch) before(b *stretch) bool {
	if a.Interchange == b.Interchange {
		return a.Positions[0].From < b.Positions[0].From
	} else if a.origin.Root == "" && b.origin.Root == "" {
		return a.Interchange < b.Interchange
	}
	return cmp.Or(
		cmp.Compare(cmp.Or(a.origin.Root, a.Interchange), cmp.Or(b.origin.Root, b.Interchange)),
		slices.Compare(a.origin.Within(a.Positions[0].From), b.origin.Within(b.Positions[0].From)),
	) < 0
}

// holders reads those of the deliveries that pieces are in, by ID.
func (s *session) holders(pieces [][]piece) map[int64]*holder {
	type form struct {
		chunk int64
		trail message.Trail
		copy  int
	}
	holders, byForm := map[int64]*holder{}, map[form]*holder{} // groups that were suspended have a delivery each
	for _, ofGroup := range pieces {
		for _, p := range ofGroup {
			if holders[p.delivery] != nil {
				continue
			}
			h := new(holder)
			holders[p.delivery] = h
			s.askDelivery(p.delivery, &h.Delivery)
			s.then(func() {
				if f := (form{h.chunk.id, h.Trail, h.Copy}); byForm[f] != nil {
					holders[p.delivery] = byForm[f]
				} else {
					byForm[f] = h
					s.ask("SELECT "+interchangeColumns+" FROM interchanges i WHERE id = ?", with(h.Interchange), interchangeFields(&h.origin), nil)
				}
			})
		}
	}
	s.drain()
	return holders
}

// stretches returns the members of groups, a group at a time and each in order.
func (s *session) stretches(groups []*Group) (all []stretch) {
	pieces := make([][]piece, len(groups))
	for i, g := range groups {
		pieces[i] = s.pieces(g)
	}
	holders := s.holders(pieces)
	var buffer []stretch
	for i := 0; i < len(groups) && s.err == nil; i++ {
		g, left := groups[i], buffer[:0]
		for _, p := range pieces[i] {
			left = append(left, stretch{g, holders[p.delivery], p.positions})
		}
		buffer = left
		sort.SliceStable(left, func(i, j int) bool { return left[i].before(&left[j]) })
		for len(left) > 1 { // pieces interleave where some records were resumed, or took another way
			first, n := left[0], 1
			for n < len(first.Positions) && (&stretch{g, first.holder, first.Positions[n:]}).before(&left[1]) {
				n++
			}
			if all = append(all, stretch{g, first.holder, first.Positions[:n]}); n == len(first.Positions) {
				left = left[1:]
				continue
			}
			first.Positions = first.Positions[n:]
			at := sort.Search(len(left)-1, func(i int) bool { return first.before(&left[i+1]) })
			left[copy(left, left[1:at+1])] = first
		}
		all = append(all, left...)
	}
	return all
}

// A Lot is the next few members of a group, or why they cannot be read.
type Lot struct {
	Group   *Group
	Members []message.Message
	// Lines, unless nil, stands in for the Members.
	Lines  *Lines
	Damage error
}

// Lines are the bodies of all of a chunk, each followed by a newline, still compressed.
type Lines struct {
	data []byte
	size int
}

// windowSize is about how much memory the members that are read together may take.
const windowSize = 4 << 20

// A groupReader reads members a window at a time. It decodes each chunk once, however many groups have a
// part of it: what windows far ahead want of it waits in a spool.
type groupReader struct {
	box        *Box
	takesLines bool
	stretches  []stretch
	// windows has for each what it wants of the holders, and starts its first stretch. The last is empty.
	windows [][]*want
	starts  []int
	// chunkBytes is the size of all the chunks that it reads, and memberBytes that of what it wants of them.
	chunkBytes, memberBytes int64

	mu    sync.Mutex
	spool spool.Spool
}

// A want is the stretches of one holder that are in one window.
type want struct {
	*holder
	window    int
	stretches []int32
	// offset and size are where its records are in the spool, if they are.
	offset, size int64
}

func (r *groupReader) each(visit func(Lot) error) error {
	defer r.spool.Close()
	var ready []Lot
	for n, from := range r.starts { // each is read while the one before is visited
		var next []Lot
		var reading errgroup.Group
		reading.Go(func() (err error) {
			next, err = r.read(n, from)
			return err
		})
		var err error
		for i := 0; i < len(ready) && err == nil; i++ {
			err, ready[i] = visit(ready[i]), Lot{}
		}
		if err = cmp.Or(err, reading.Wait()); err != nil {
			return err
		}
		ready = next
	}
	return nil
}

// plan shares the stretches among windows.
func (r *groupReader) plan(stretches []stretch) {
	size := int64(windowSize)
	for i, s := range stretches {
		if size >= windowSize {
			size, r.starts, r.windows = 0, append(r.starts, i), append(r.windows, nil)
		}
		n := len(r.windows) - 1
		if len(s.wants) == 0 {
			r.chunkBytes += s.chunk.size
		}
		if len(s.wants) == 0 || s.wants[len(s.wants)-1].window != n {
			w := &want{holder: s.holder, window: n}
			s.wants, r.windows[n] = append(s.wants, w), append(r.windows[n], w)
		}
		w := s.wants[len(s.wants)-1]
		share := s.chunk.share(s.Positions.Count())
		w.stretches, size, r.memberBytes = append(w.stretches, int32(i)), size+share+256*s.Positions.Count(), r.memberBytes+share
	}
	r.stretches, r.windows, r.starts = stretches, append(r.windows, nil), append(r.starts, len(stretches))
}

// read returns the lots of a window, whose first stretch is given.
func (r *groupReader) read(window, first int) ([]Lot, error) {
	n := 0
	for _, w := range r.windows[window] {
		n += len(w.stretches)
	}
	lots := make([]Lot, n)
	var readers errgroup.Group
	readers.SetLimit(runtime.GOMAXPROCS(0))
	for _, w := range r.windows[window] {
		readers.Go(func() error {
			if i := int(w.stretches[0]); r.copies(i) {
				return r.readLines(w.chunk.id, r.stretches[i].group, &lots[i-first])
			}
			messages, err := r.fetch(w)
			if err != nil && !errors.Is(err, ErrDamaged) {
				return err
			}
			for _, i := range w.stretches {
				lot := &lots[int(i)-first]
				if lot.Group, lot.Damage = r.stretches[i].group, err; err == nil {
					lot.Members = pickOut(messages, r.stretches[i].Positions)
				}
			}
			return nil
		})
	}
	return lots, readers.Wait()
}

// copies reports whether a stretch is all of a chunk that is large, but stored in one piece, and need not be decoded.
func (r *groupReader) copies(i int) bool {
	s := &r.stretches[i]
	return r.takesLines && i > 0 && r.stretches[i-1].group == s.group && s.Positions.Count() == s.chunk.records &&
		s.chunk.records > 1 && s.chunk.size >= partSize/4 && s.chunk.size <= 2*partSize
}

func (r *groupReader) readLines(chunk int64, g *Group, lot *Lot) error {
	lines := new(Lines)
	err := r.box.read(func(s *session) { s.row("SELECT data FROM chunks WHERE id = ?", with(chunk), &lines.data) })
	*lot = Lot{Group: g, Lines: lines}
	if lines.size, lot.Damage = s2.DecodedLen(lines.data[min(headerSize, len(lines.data)):]); lot.Damage != nil { // the checksum goes with them
		lot.Damage = ErrDamaged
	}
	return err
}

func (r *groupReader) positions(w *want) Positions {
	runs := make([]Run, 0, len(w.stretches))
	for _, i := range w.stretches {
		runs = append(runs, r.stretches[i].Positions...)
	}
	return Merge(runs)
}

func (r *groupReader) fetch(w *want) (messages []message.Message, err error) {
	if len(w.wants) > 2 { // spooling costs about as much as decoding twice
		if w.size == 0 {
			if err := r.enspool(w.holder); err != nil {
				return nil, err
			}
		}
		return r.unspool(w)
	}
	var c *chunk
	if r.chunkBytes > mostRead { // so much would only sweep the cache clean
		c, err = r.box.load(w.chunk.id, new([]byte))
	} else {
		c, err = r.box.chunk(w.chunk.id, w.chunk.size)
	}
	if err != nil {
		return nil, err
	}
	d := w.Delivery
	d.Positions = r.positions(w)
	messages = make([]message.Message, 0, d.Positions.Count())
	c.read(&d, func(m message.Message) { messages = append(messages, m) })
	return messages, nil
}

// enspool shares out a holder's members among the windows that want them.
func (r *groupReader) enspool(h *holder) error {
	bodies, data := scratch.Get().(*[]byte), scratch.Get().(*[]byte)
	defer recycle(bodies)
	defer recycle(data)
	c, err := r.box.load(h.chunk.id, bodies)
	if err != nil {
		return err
	}
	*data = (*data)[:0]
	var picked message.Chunk
	for _, w := range h.wants {
		picked.Records = picked.Records[:0]
		c.each(r.positions(w), func(at int) { picked.Records = append(picked.Records, c.records[at]) })
		w.offset, *data = int64(len(*data)), message.Codec{}.Append(*data, picked)
		w.size = int64(len(*data)) - w.offset
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, w := range h.wants {
		w.offset += r.spool.Size()
	}
	_, err = r.spool.Write(*data)
	return err
}

func (r *groupReader) unspool(w *want) ([]message.Message, error) {
	data := make([]byte, w.size)
	r.mu.Lock()
	_, err := io.ReadFull(r.spool.Section(w.offset, w.size), data)
	if r.mu.Unlock(); err != nil {
		return nil, err
	}
	records := message.Codec{Counterpart: r.box.Counterpart}.Read(data).Records
	messages := make([]message.Message, 0, len(records))
	for position := range r.positions(w).All {
		messages = append(messages, w.message(&records[len(messages)], &w.origin, position, nil))
	}
	return messages, nil
}

// pickOut returns those of the messages that are at some positions.
func pickOut(messages []message.Message, positions Positions) (picked []message.Message) {
	for _, run := range positions {
		from := sort.Search(len(messages), func(i int) bool { return messages[i].Position >= run.From })
		to := from + int(run.To-run.From)
		if len(positions) == 1 {
			return messages[from:to]
		}
		picked, messages = append(picked, messages[from:to]...), messages[to:]
	}
	return picked
}
