package messagebox

import (
	"bytes"
	"cmp"
	"database/sql"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"slices"
	"strconv"
	"sync"
	"unsafe"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/klauspost/compress/s2"
	"golang.org/x/sync/singleflight"

	"github.com/sheaf-engine/sheaf/internal/message"
)

// A Parcel is a chunk that is ready to be stored, and where its records are bound.
type Parcel struct {
	Deliveries []Delivery

	positions Positions
	size      int
	context   []byte
	data      [][]byte // in segments, as SQLite needs several times a value's size in memory
	body      string
	bodySize  int64
}

var scratch = sync.Pool{New: func() any { return new([]byte) }}

// Pack encodes and compresses records, which stand at the given positions.
func Pack(positions Positions, chunks ...message.Chunk) *Parcel {
	buf := scratch.Get().(*[]byte)
	defer recycle(buf)
	*buf = message.Codec{}.Append((*buf)[:0], chunks...)
	_, lines, context := message.Cut(*buf)
	p := &Parcel{positions: positions, size: len(lines) + len(context), context: compress(context)}
	for segment := range slices.Chunk(lines, 2*partSize) {
		p.data = append(p.data, compress(segment))
	}
	return p
}

// PackFor packs consecutive chunks together with their deliveries. A subscriber to few of the
// records gets a copy of just those, so that a hundred such do not each read them all.
func PackFor(deliveries []Delivery, chunks []message.Chunk) (parcels []*Parcel) {
	const few, mostCopies = 8, 2 // under an eighth of them; and twice as many in all
	total := int64(0)
	for i := range chunks {
		total += int64(len(chunks[i].Records))
	}
	slices.SortStableFunc(deliveries, func(a, b Delivery) int { return cmp.Compare(a.Positions.Count(), b.Positions.Count()) })
	var shared []Delivery
	var picked message.Chunk
	copies := int64(0)
	for i, d := range deliveries {
		n := d.Positions.Count()
		if d.State != Pending || few*n >= total || copies+n > mostCopies*total {
			shared = append(shared, d)
			continue
		}
		copies, picked.Records = copies+n, picked.Records[:0]
		rest := chunks
		for position := range d.Positions.All {
			for position >= rest[0].First+int64(len(rest[0].Records)) {
				rest = rest[1:]
			}
			picked.Records = append(picked.Records, rest[0].Records[position-rest[0].First])
		}
		p := Pack(d.Positions, picked)
		p.Deliveries, parcels = deliveries[i:i+1], append(parcels, p)
	}
	if len(shared) > 0 {
		p := Pack(Span(chunks[0].First, total), chunks...)
		p.Deliveries, parcels = shared, append(parcels, p)
	}
	return parcels
}

func recycle(buf *[]byte) {
	if cap(*buf) <= 4*partSize {
		scratch.Put(buf)
	}
}

// Stored bytes are a format number, a checksum of what they stand for, and an S2 block.
const (
	format     = 1
	headerSize = 5
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func compress(plain []byte) []byte {
	buf := scratch.Get().(*[]byte)
	defer recycle(buf)
	*buf = slices.Grow((*buf)[:0], s2.MaxEncodedLen(len(plain)))
	header := binary.LittleEndian.AppendUint32([]byte{format}, crc32.Checksum(plain, castagnoli))
	return slices.Concat(header, s2.Encode((*buf)[:cap(*buf)], plain))
}

// ErrDamaged means that stored bytes are not those that were written.
var ErrDamaged = errors.New("its bytes in the MessageBox are damaged; check the disk")

func decompress(dst, data []byte) ([]byte, error) {
	if len(data) < headerSize || data[0] != format {
		return nil, ErrDamaged
	}
	plain, err := s2.Decode(dst, data[headerSize:])
	if err != nil || crc32.Checksum(plain, castagnoli) != binary.LittleEndian.Uint32(data[1:]) {
		return nil, ErrDamaged
	}
	return plain, nil
}

// store writes a parcel of an interchange, whose deliveries' states get a prefix.
func (s *session) store(p *Parcel, like Delivery, prefix State) chunkRef {
	like.chunk = s.putChunk(p, like.Interchange)
	for _, d := range p.Deliveries {
		d.id, d.attempt, d.Interchange, d.chunk, d.Sequence, d.Changed, d.State = 0, "", like.Interchange, like.chunk, like.Sequence, like.Changed, prefix+d.State
		s.put(d, like.Changed)
	}
	return like.chunk
}

func (s *session) putChunk(p *Parcel, interchange message.InterchangeID) chunkRef {
	if s.stashed != nil && s.stashed.chunks[p].id != 0 {
		return s.stashed.chunks[p]
	}
	c := chunkRef{s.db.chunkID(s), p.positions.Count(), int64(p.size) + p.bodySize}
	s.exec("INSERT INTO chunks VALUES (?, ?, ?, ?, ?, ?, ?, ?)", c.id, interchange, p.body, p.bodySize, p.positions, p.size, p.context, p.data[0])
	for i, data := range p.data[1:] {
		s.putPart(interchange, part{restOf(c.id), i, data})
	}
	if s.stashed != nil {
		s.stashed.chunks[p] = c
	}
	return c
}

func restOf(chunk int64) string { return "#" + strconv.FormatInt(chunk, 10) }

func (s *session) putPart(interchange message.InterchangeID, p part) {
	s.exec("INSERT INTO parts (interchange, body, number, data) VALUES (?, ?, ?, ?)", interchange, p.body, p.number, p.data)
}

// A chunk is one as it was read. Nothing in it may be changed, since ports share it.
type chunk struct {
	interchange message.Interchange
	records     []message.Record
	sizes       []int64 // of the bodies, if those were not read
	positions   []int64
	large       *message.LargeBody
	size        int
}

// A chunkRow is a chunk as it is stored. Its bytes are valid only until the next row is read.
type chunkRow struct {
	id           int64
	interchange  message.Interchange
	positions    Positions
	packed, data sql.RawBytes
	body         string
	bodySize     int64
	size         int

	context, plain []byte
}

const selectChunks = "SELECT " + interchangeColumns + ", chunks.id, body, body_size, positions, size, context, CASE WHEN ? THEN data END " +
	"FROM chunks JOIN interchanges i ON i.id = interchange WHERE chunks.id "

func (r *chunkRow) fields() []any {
	return append(interchangeFields(&r.interchange), &r.id, &r.body, &r.bodySize, &r.positions, &r.size, &r.packed, &r.data)
}

// unpack decompresses it. Its bodies go in a buffer, which grows to hold them, or are left unread if that is nil.
func (r *chunkRow) unpack(buffer *[]byte) (damage error) {
	if r.context, damage = decompress(nil, r.packed); buffer != nil && damage == nil {
		if need := r.size - len(r.context); cap(*buffer) < need {
			*buffer = make([]byte, need)
		}
		r.plain, damage = decompress((*buffer)[:cap(*buffer)], r.data)
	}
	return damage
}

// load reads a chunk, with a buffer as in unpack.
func (b *Box) load(id int64, buffer *[]byte) (*chunk, error) {
	var r chunkRow
	bodies, damage := buffer != nil, ErrDamaged
	err := b.read(func(s *session) {
		for range s.rows(selectChunks+"= ?", with(bodies, id), r.fields()...) {
			damage = r.unpack(buffer)
		}
	})
	if err = cmp.Or(err, damage); err == nil && bodies && len(r.plain)+len(r.context) < r.size {
		whole := bytes.NewBuffer(r.plain)
		err = b.writeBody(whole, r.interchange.ID, restOf(id), int64(r.size-len(r.plain)-len(r.context)))
		r.plain = whole.Bytes()
	}
	if err != nil {
		return nil, err
	}
	return b.decode(&r, bodies), nil
}

func (b *Box) decode(r *chunkRow, bodies bool) *chunk {
	c, codec := &chunk{interchange: r.interchange}, message.Codec{Counterpart: b.Counterpart}
	if bodies {
		c.records = codec.ReadCut(int(r.positions.Count()), r.plain, r.context).Records
	} else {
		c.records, c.sizes = codec.ReadContext(int(r.positions.Count()), r.context)
	}
	c.positions = slices.AppendSeq(make([]int64, 0, len(c.records)), r.positions.All)
	c.size = 1024 + r.size + len(c.records)*int(unsafe.Sizeof(message.Record{})+2*unsafe.Sizeof(message.Value{}))
	if body, size := r.body, r.bodySize; body != "" {
		c.large = &message.LargeBody{Name: body, Size: size, Write: func(w io.Writer) error { return b.writeBody(w, c.interchange.ID, body, size) }}
	}
	return c
}

// ReadAhead has each Read of an attempt's deliveries that are in small chunks find its chunk ready, having read them many at a time.
func (b *Box) ReadAhead(a *Attempt) {
	var ids []any
	for i := range a.Deliveries {
		if c := a.Deliveries[i].chunk; c.size < worthCaching {
			ids = append(ids, c.id)
		}
	}
	if len(ids) < 2 {
		return
	}
	read := make(map[int64]*chunk, len(ids))
	_ = b.read(func(s *session) { // Read will meet any failure or damage again
		var r chunkRow
		for list, some := range inLists(ids) {
			for range s.rows(selectChunks+"IN "+list, append(with(true), some...), r.fields()...) {
				if r.unpack(new([]byte)) == nil {
					read[r.id] = b.decode(&r, true)
				}
			}
		}
	})
	for i := range a.Deliveries {
		a.Deliveries[i].ahead = read[a.Deliveries[i].chunk.id]
	}
}

// A chunkCache lets all the ports that want a chunk decode it once.
type chunkCache struct {
	loading singleflight.Group
	mu      sync.Mutex
	recent  *simplelru.LRU[int64, *chunk]
	size    int

	prefetching sync.Mutex
}

const cacheSize = 40 << 20

// worthCaching is the size below which a chunk is read again about as quickly as it is found.
const worthCaching = 64 << 10

func (b *Box) chunk(id, size int64) (*chunk, error) {
	if size < worthCaching {
		return b.load(id, new([]byte))
	}
	cache := &b.cache
	loaded, err, _ := cache.loading.Do(strconv.FormatInt(id, 36), func() (any, error) {
		cache.mu.Lock()
		if cache.recent == nil {
			cache.recent, _ = simplelru.NewLRU(math.MaxInt, func(_ int64, c *chunk) { cache.size -= c.size }) // fails only for no size
		}
		c, found := cache.recent.Get(id)
		if cache.mu.Unlock(); found {
			return c, nil
		}
		c, err := b.load(id, new([]byte))
		if err != nil {
			return c, err
		}
		cache.mu.Lock()
		defer cache.mu.Unlock()
		cache.recent.Add(id, c)
		for cache.size += c.size; cache.size > cacheSize; {
			cache.recent.RemoveOldest()
		}
		return c, nil
	})
	return loaded.(*chunk), err
}

func (c *chunkCache) has(id int64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.recent != nil && c.recent.Contains(id)
}

// Uncache gives back the memory of the chunks that a settled attempt had most of, unless other deliveries wait for them.
func (b *Box) Uncache(a *Attempt) {
	for i := range a.Deliveries {
		d, wanted := &a.Deliveries[i], true
		if 2*d.Positions.Count() <= d.chunk.records || !b.cache.has(d.chunk.id) {
			continue
		}
		_ = b.read(func(s *session) { // a wrong answer costs only a read
			wanted = s.row("SELECT id FROM deliveries WHERE interchange = ? AND first BETWEEN ? AND ? AND chunk = ? AND state = 'pending' LIMIT 1",
				with(d.Interchange, d.Positions.last()-d.chunk.records, d.Positions[0].From+d.chunk.records, d.chunk.id), new(int64))
		})
		if !wanted {
			b.cache.mu.Lock()
			b.cache.recent.Remove(d.chunk.id)
			b.cache.mu.Unlock()
		}
	}
}

// Read calls visit with each message of a delivery, in order. It may keep them, but must not change their records.
func (b *Box) Read(d *Delivery, visit func(message.Message)) (err error) {
	c := d.ahead
	if c == nil {
		c, err = b.chunk(d.chunk.id, d.chunk.size)
	}
	if err == nil {
		c.read(d, visit)
	}
	return err
}

func (c *chunk) read(d *Delivery, visit func(message.Message)) {
	records, i := c.records, 0
	if n := d.Positions.Count(); 2*n < int64(len(records)) { // so that a few messages do not keep a whole chunk in memory
		few := message.Chunk{Records: make([]message.Record, 0, n)}
		c.each(d.Positions, func(at int) { few.Records = append(few.Records, c.records[at]) })
		records = few.Clone().Records
	}
	interchange := c.interchange
	c.each(d.Positions, func(at int) {
		if len(records) == len(c.records) {
			i = at
		}
		visit(d.message(&records[i], &interchange, c.positions[at], c.large))
		i++
	})
}

// A Skimmer reads messages without their bodies, which is several times as fast, for one goroutine.
type Skimmer struct {
	Box *Box

	id   int64
	last *chunk
}

// Skim is as Read, but a message is valid only during its visit.
func (s *Skimmer) Skim(d *Delivery, visit func(m *message.Message, size int64)) error {
	if s.id != d.chunk.id {
		c, err := s.Box.load(d.chunk.id, nil)
		if err != nil {
			return err
		}
		s.id, s.last = d.chunk.id, c
	}
	c := s.last
	var m message.Message
	c.each(d.Positions, func(at int) {
		m = d.message(&c.records[at], &c.interchange, c.positions[at], c.large)
		visit(&m, c.sizes[at]+m.Size())
	})
	return nil
}

func (d *Delivery) message(r *message.Record, i *message.Interchange, position int64, large *message.LargeBody) message.Message {
	return message.Message{Record: r, Interchange: i, Position: position, Copy: d.Copy, Trail: d.Trail, Large: large, Failure: d.Failure}
}

// each visits the index of each of some of the chunk's positions.
func (c *chunk) each(positions Positions, visit func(at int)) {
	for _, run := range positions {
		from, _ := slices.BinarySearch(c.positions, run.From)
		for i := range int(run.To - run.From) {
			visit(from + i)
		}
	}
}
