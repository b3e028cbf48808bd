package csharp

import (
	"context"
	"fmt"
	"slices"
	"unsafe"

	"github.com/dlclark/regexp2/v2"
	"golang.org/x/text/collate"

	"github.com/sheaf-engine/sheaf/internal/dotnet"
	"github.com/sheaf-engine/sheaf/internal/xml/xpath"
)

// Limits, which no catch can catch.
const (
	// MaxSteps bounds one call from a stylesheet. A step is a call, a round of a loop, an item of a collection or 32 bytes of text.
	MaxSteps = 100_000_000
	// MaxDepth bounds how deeply methods call each other.
	MaxDepth = 1000
	// MaxMemory bounds what the C# of one message has in use.
	MaxMemory = 256 << 20
)

// slowSteps is what a slow operation counts for, such as formatting a date, so that an endless loop of them soon ends too.
const slowSteps = 30

// A Machine runs C# for one message after another, on one goroutine. The zero value is ready to be Reset.
type Machine struct {
	frame  []value
	frames [][]value // one for each depth, which are used again
	depth  int
	// pending has what is in use but in no variable yet, such as the parts of a concatenation, so that the census finds it.
	pending []value
	result  value
	at      *place

	steps, nextCheck int
	ctx              context.Context
	spent            int // bytes that were in use when they were last counted, and all that were taken since

	// statics and singletons are those of each class, and nil until they are needed.
	statics, singletons []*instance

	arena, scratch []byte
	wide           struct { // the last string that was not ASCII and had to be indexed
		of    value
		units []rune
	}
	collators [2]*collate.Collator
	dates     map[dateFormatKey]*dotnet.DateFormat
	documents int // how many it has read
}

// Reset forgets all fields. What it then runs stops if the context ends.
func (m *Machine) Reset(ctx context.Context) {
	for _, frame := range m.frames {
		clear(frame)
	}
	m.release(0)
	clear(m.statics)
	clear(m.singletons)
	m.documents = 0
	m.ctx, m.depth, m.spent, m.arena, m.wide.of, m.result = ctx, 0, 0, m.arena[:0], value{}, value{}
}

// A failure ends the run.
type failure string

func fail(format string, args ...any) { panic(failure(fmt.Sprintf(format, args...))) }

func (m *Machine) step(count int) {
	if m.steps += count; m.steps > m.nextCheck {
		m.check()
	}
}

func (m *Machine) check() {
	if m.nextCheck = min(m.steps+1<<14, MaxSteps); m.steps > MaxSteps {
		fail("it has passed the limit of %d million steps; look for a loop that never ends", MaxSteps/1_000_000)
	} else if m.ctx != nil && m.ctx.Err() != nil {
		fail("it was stopped")
	}
}

// scan counts the steps of going through some bytes.
func (m *Machine) scan(size int) { m.step(size >> 5) }

// spend is called before memory is taken.
func (m *Machine) spend(size int) {
	if m.afford(size); m.spent > MaxMemory+MaxMemory/2-size {
		m.spent = m.census()
		m.afford(m.spent + size)
	}
	m.spent += size
	m.scan(size)
}

func (*Machine) afford(size int) {
	if size > MaxMemory {
		fail("its strings and collections have passed the limit of %d MiB; look for a loop that never ends", MaxMemory>>20)
	}
}

// census returns how many bytes can be reached.
func (m *Machine) census() (size int) {
	const overhead = 48
	seen, waiting := map[any]bool{}, append([][]value{m.pending}, m.frames...)
	once := func(shared any, bytes int) {
		if !seen[shared] {
			seen[shared], size = true, size+bytes
		}
	}
	document := func(n xpath.Node) {
		if n.Doc != nil && n.Doc.Serial > ownDocuments {
			once(n.Doc, n.Doc.Size())
		}
	}
	for _, i := range slices.Concat(m.statics, m.singletons) {
		if i != nil {
			waiting = append(waiting, i.fields)
		}
	}
	for len(waiting) > 0 {
		values := waiting[len(waiting)-1]
		waiting, size = waiting[:len(waiting)-1], size+cap(values)*valueSize
		for _, v := range values {
			if _, text := v.r.(*byte); text && v.n < 256 { // which is not worth remembering
				size += v.int()
				continue
			} else if b, ok := v.r.(*box); ok && b.r == nil { // nor is this
				size += overhead
				continue
			} else if v.null() || seen[v.r] {
				continue
			}
			switch seen[v.r], size = true, size+overhead; r := v.r.(type) {
			case *byte:
				size += v.int()
			case *box:
				waiting = append(waiting, []value{r.value})
			case *instance:
				waiting = append(waiting, r.fields)
			case *list:
				waiting = append(waiting, r.items)
			case *table:
				waiting, size = append(waiting, r.keys, r.values), size+len(r.index)*entrySize
			case *exception:
				waiting = append(waiting, []value{r.message, r.inner})
			case *cursor:
				document(r.Node)
			case *nodeList:
				size += len(r.nodes) * valueSize / 2
				document(firstNode(r.nodes))
			case *group:
				if size += r.size(); r.search != nil {
					waiting = append(waiting, []value{r.search.input})
					once(unsafe.SliceData(r.search.units), 4*len(r.search.units))
				}
			case *holder[*regexp2.Regexp]:
				once(r.held, regexRatio*len(r.held.String()))
			case *holder[string]:
				size += len(r.held)
			case *builder:
				size += 4 * len(r.units)
			}
		}
	}
	return size
}

// retain makes a value pending, until the mark that it returns is released.
func (m *Machine) retain(v value) (mark int) {
	m.pending = append(m.pending, v)
	return len(m.pending) - 1
}

func (m *Machine) release(mark int) {
	clear(m.pending[mark:])
	m.pending = m.pending[:mark]
}

// concatPending joins and releases the strings since a mark.
func (m *Machine) concatPending(mark int) value {
	text := m.concat(m.pending[mark:]...)
	m.release(mark)
	return text
}

// enter returns the frame for a call, which becomes the current one when its arguments are in it.
func (m *Machine) enter(size int) []value {
	if m.step(1); m.depth == len(m.frames) {
		if m.frames = append(m.frames, nil); m.depth > MaxDepth {
			m.frames = m.frames[:m.depth]
			fail("its methods call each other more than %d deep; look for a recursion that never ends", MaxDepth)
		}
	}
	if len(m.frames[m.depth]) < size {
		m.spend(size * valueSize)
		m.frames[m.depth] = make([]value, size)
	}
	m.depth++
	return m.frames[m.depth-1]
}

// finish runs a method in the frame that enter gave.
func (m *Machine) finish(f *function, frame []value) value {
	outer, at := m.frame, m.at
	m.frame = frame
	f.body(m)
	m.frame, m.at, m.depth = outer, at, m.depth-1
	return m.result
}

// run calls a method that has no parameters.
func (m *Machine) run(f *function, this value) value {
	frame := m.enter(f.size)
	frame[0] = this
	return m.finish(f, frame)
}

// room returns an empty buffer for a string of some size, which is then given to keep.
func (m *Machine) room(size int) []byte {
	if m.spend(size); size > 1<<10 {
		return make([]byte, 0, size)
	} else if cap(m.arena)-len(m.arena) < size {
		m.arena = make([]byte, 0, 8<<10)
	}
	from := len(m.arena)
	m.arena = m.arena[:from+size]
	return m.arena[from : from : from+size]
}

func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// keep makes a string of a copy of some bytes, which are valid until Reset.
func (m *Machine) keep(b []byte) value { return stringValue(view(append(m.room(len(b)), b...))) }

// text makes a string of one that Go has allocated.
func (m *Machine) text(s string) value {
	m.spend(len(s))
	return stringValue(s)
}
