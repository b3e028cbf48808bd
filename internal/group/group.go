// Package group gathers the records that share a value into one message each, in the order in
// which the values first appear. Memory follows the largest group; the rest waits on disk.
//
// Each group has a rank, which is the position of its first record, and a stable sort by rank brings its members together.
// The ranks of the first keys are kept in a table. Records with later keys are sorted by key first, to learn theirs.
package group

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/sheaf-engine/sheaf/internal/inorder"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/seen"
	"github.com/sheaf-engine/sheaf/internal/spool"
)

// Options say how to group.
type Options struct {
	Fields []Field
	// Flat says that the records are those of a flat file.
	Flat bool
	// Merge puts the content of the members' roots, which must all be alike, under one. Otherwise a Group element holds the members.
	Merge bool
	// Reject is given, in order, the records that have a Fault or no key.
	Reject func(*message.Chunk) error
	// MaxSize bounds a group, as it does a record.
	MaxSize int
	// Memory, unless zero, replaces the budget of each sort. The table has twice as much.
	Memory int
	Cores  int
}

// A Gatherer groups one interchange. Close it.
type Gatherer struct {
	Options

	mu         sync.Mutex
	properties []*message.Property
	numbered   map[*message.Property]int

	// Only the worker whose turn it is uses these.
	ranks           seen.Set
	byRank, byKey   spool.Sorter
	opening, ending []byte // of a merged root
	rootType        string
}

// New returns one.
func New(opts Options) *Gatherer {
	opts.Memory = cmp.Or(opts.Memory, 24<<20)
	return &Gatherer{Options: opts, numbered: map[*message.Property]int{}, byRank: spool.Sorter{Budget: opts.Memory}, byKey: spool.Sorter{Budget: opts.Memory}}
}

// Close frees its temporary files.
func (g *Gatherer) Close() {
	g.byRank.Close()
	g.byKey.Close()
}

// NewSink returns one worker's sink.
func (g *Gatherer) NewSink() message.Sink {
	return (&collector{Gatherer: g, finder: finder{doubtsProperties: g.Flat && !g.Merge}}).take
}

// A collector turns chunks into stretches: adjacent records with one key.
type collector struct {
	*Gatherer
	finder
	numbers map[*message.Property]int

	stretches    []stretch
	heads, lines []byte
	rejected     message.Builder
	root         message.Record // one that is to be merged

	key, previous []byte
	context       []message.Value
	shared        shared
}

// A stretch has the ends of its head, which is its key and its shared values, and of its lines.
type stretch struct {
	position        int64
	key, head, body int
}

func (c *collector) take(chunks []message.Chunk, turn inorder.Turn) error {
	c.stretches, c.heads, c.lines = c.stretches[:0], c.heads[:0], c.lines[:0]
	c.rejected.Reset()
	for i := range chunks {
		for j := range chunks[i].Records {
			c.record(chunks[i].First+int64(j), &chunks[i].Records[j])
		}
	}
	c.endStretch()
	if err := turn(); err != nil {
		return err
	}
	if rejected := c.rejected.All(); len(rejected.Records) > 0 {
		if err := c.Reject(&rejected); err != nil {
			return err
		}
	}
	if c.Merge && c.opening == nil && len(c.stretches) > 0 {
		opening, _, ending := SplitRoot(c.root.Body)
		c.opening, c.ending, c.rootType = bytes.Clone(opening), bytes.Clone(ending), c.root.Type
	}
	head, body := 0, 0
	for _, s := range c.stretches {
		if err := c.add(s.position, c.heads[head:s.key], c.heads[s.key:s.head], c.lines[body:s.body]); err != nil {
			return err
		}
		head, body = s.head, s.body
	}
	return nil
}

// SplitRoot cuts a flat file's record, whose root has no attribute but its namespace, into its tags and its content.
func SplitRoot(body []byte) (opening, content, ending []byte) {
	from, to := bytes.IndexByte(body, '>')+1, bytes.LastIndexByte(body, '<')
	if to == 0 {
		name := body[1:bytes.IndexAny(body, " /")]
		return slices.Concat(body[:len(body)-len("/>")], []byte(">")), nil, slices.Concat([]byte("</"), name, []byte(">"))
	}
	return body[:from], body[from:to], body[to:]
}

func (c *collector) record(position int64, r *message.Record) {
	if r.Fault != nil {
		c.rejected.Copy(r)
		return
	}
	c.key, c.context = c.key[:0], r.Context(c.context[:0])
	for i := range c.Fields {
		var err error
		if c.key, err = c.appendKey(c.key, &c.Fields[i], r.Body, c.context); err != nil {
			c.rejected.Add(append(c.rejected.Lines(), r.Body...), r.Type, r.Values, r.Envelope, &message.Fault{Record: position, Cause: err.Error()})
			return
		}
		c.key = append(c.key, 0)
	}
	if len(c.stretches) == 0 || !bytes.Equal(c.key, c.previous) {
		c.endStretch()
		c.heads, c.previous = append(c.heads, c.key...), append(c.previous[:0], c.key...)
		c.stretches = append(c.stretches, stretch{position: position, key: len(c.heads)})
	}
	for _, v := range c.context {
		c.shared.add(c.number(v.Property), v.Text, false)
	}
	content := r.Body
	if c.Merge {
		_, content, _ = SplitRoot(r.Body)
		c.root.Type, c.root.Body = r.Type, r.Body
	}
	c.lines = append(c.lines, content...)
}

func (c *collector) endStretch() {
	if n := len(c.stretches); n > 0 {
		c.heads = c.shared.encode(c.heads)
		c.stretches[n-1].head, c.stretches[n-1].body = len(c.heads), len(c.lines)
	}
	c.shared.reset()
}

// number returns a property's place in the gatherer's list.
func (c *collector) number(p *message.Property) int {
	n, known := c.numbers[p]
	if !known {
		c.mu.Lock()
		defer c.mu.Unlock()
		if n, known = c.numbered[p]; !known {
			n, c.properties = len(c.properties), append(c.properties, p)
			c.numbered[p] = n
		}
		if c.numbers == nil {
			c.numbers = map[*message.Property]int{}
		}
		c.numbers[p] = n
	}
	return n
}

// add files a stretch, whose value is its key, its shared values and its lines.
func (g *Gatherer) add(position int64, key, values, lines []byte) error {
	digest := seen.DigestOf(key)
	rank := g.ranks.Place(digest)
	var head [8 + binary.MaxVarintLen32]byte
	length := binary.AppendUvarint(head[8:8], uint64(len(key)))
	if rank == 0 && !g.ranks.HasRoom(2*g.Memory) {
		binary.BigEndian.PutUint64(head[:], uint64(position))
		return g.byKey.Add(key, head[:8], length, key, values, lines)
	} else if rank == 0 {
		rank = position
		g.ranks.Add(digest, rank)
	}
	binary.BigEndian.PutUint64(head[:], uint64(rank))
	return g.byRank.Add(head[:8], length, key, values, lines)
}

// rankTheRest gives each key that the table had no room for the position of its first stretch.
func (g *Gatherer) rankTheRest() error {
	g.ranks.Clear()
	defer g.byKey.Close()
	next, err := g.byKey.Sorted()
	for key, rank := []byte(nil), make([]byte, 8); err == nil; {
		var e spool.Entry
		if e, err = next(); e == nil {
			break
		}
		if !bytes.Equal(e.Key(), key) {
			key = append(key[:0], e.Key()...)
			copy(rank, e.Value())
		}
		err = g.byRank.Add(rank, e.Value()[8:])
	}
	return err
}
