package xpath

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"sort"
	"strconv"
	"strings"
	"unsafe"
)

// A Type is that of a value.
type Type uint8

// The types.
const (
	// Any is the type of an expression whose value may have any of the others.
	Any Type = iota
	Boolean
	Number
	String
	NodeSet
	// Fragment is XSLT's result tree fragment.
	Fragment
)

func (t Type) String() string {
	return [...]string{"a value", "a boolean", "a number", "a string", "a node-set", "a result tree fragment"}[t]
}

// A Value is the result of an expression.
type Value struct {
	Type   Type
	Number float64   // 1 or 0 for a Boolean; 1 for a Fragment whose text is empty, yet was written
	Text   string    // also of a Fragment
	Nodes  []Node    // in document order; never to be changed
	Tree   *Document // a Fragment's, which may be nil or not yet built if it is only text
}

// A Context is the state of an evaluation. One goroutine uses it, for any number of expressions.
type Context struct {
	Node           Node
	Position, Size int
	// Host is for the functions and variables that a Scope gives.
	Host any
	// Limit bounds the bytes that the strings and node-sets in use may take.
	Limit int
	// Halves is set once a string has been cut within a surrogate pair, or may hold anything else that XML cannot.
	Halves bool
	// Stopped, unless nil, is asked now and then, as predicates within predicates can take any time.
	Stopped func() bool

	stack []Node // holds node-sets, until the Release of an earlier Mark
	text  []byte // new strings are appended here
	held  int
	steps int
	memos []*memo
	// sought has the value that each comparison in progress is looking for.
	sought []Value
	// measured is a long string, of so many units of UTF-16.
	measured string
	units    int

	translation struct {
		*translation
		from, to string
	}
}

// Step counts a piece of work, and fails if the evaluation has been stopped.
func (c *Context) Step() {
	if c.steps++; c.steps&0xFFF == 0 {
		c.poll()
	}
}

func (c *Context) poll() {
	if c.Stopped != nil && c.Stopped() {
		Fail("it was stopped")
	}
}

// A Mark is a point in an evaluation.
type Mark struct{ nodes, held int }

// Mark returns the present one.
func (c *Context) Mark() Mark { return Mark{len(c.stack), c.held} }

// Release ends the use of all the node-sets that were made since a mark.
func (c *Context) Release(m Mark) { c.stack, c.held = c.stack[:m.nodes], m.held }

// Shrink is Release for all but a value that is not a node-set.
func (c *Context) Shrink(m Mark, v *Value) {
	if c.stack = c.stack[:m.nodes]; c.held > m.held {
		c.held = min(c.held, m.held+v.size())
	}
}

// Retain is Release for all but what n values need. It returns how many bytes that frees.
func (c *Context) Retain(m Mark, n int, value func(i int) *Value) (freed int) {
	taken, needed := c.held-m.held, 0
	for i := range n {
		v := value(i)
		if len(v.Nodes) > 0 && c.pushedSince(m, &v.Nodes[0]) {
			v.Nodes, taken = slices.Clone(v.Nodes), taken+len(v.Nodes)*nodeSize
		}
		needed += v.size()
	}
	c.stack, c.held = c.stack[:m.nodes], m.held+min(taken, needed)
	return max(0, taken-needed)
}

const nodeSize = int(unsafe.Sizeof(Node{}))

func (c *Context) pushedSince(m Mark, n *Node) bool {
	free := c.stack[m.nodes:cap(c.stack)]
	return uintptr(unsafe.Pointer(n))-uintptr(unsafe.Pointer(unsafe.SliceData(free))) < uintptr(len(free)*nodeSize)
}

// size is the most memory that the value can keep in use.
func (v *Value) size() int {
	size := len(v.Text) + len(v.Nodes)*nodeSize
	if v.Tree != nil {
		size += v.Tree.Size()
	}
	for nodes := v.Nodes; len(nodes) > 0; {
		d := nodes[0].Doc
		size, nodes = size+d.Size(), nodes[sort.Search(len(nodes), func(i int) bool { return nodes[i].Doc != d }):]
	}
	return size
}

// Reset forgets all values, and whatever was remembered of documents.
func (c *Context) Reset() {
	c.stack, c.text, c.sought, c.held, c.Halves = c.stack[:0], c.text[:0], c.sought[:0], 0, false
	c.measured, c.units = "", 0
	for _, m := range c.memos {
		m.selections, m.nodes = m.selections[:0], m.nodes[:0]
	}
}

// Hold counts bytes as in use, until a Release.
func (c *Context) Hold(size int) {
	if c.held += size; c.held+len(c.stack)*nodeSize > c.Limit {
		Fail("its variables and parameters have passed the limit of %d MiB; look for a recursion that never ends", c.Limit>>20)
	}
}

// Buffer returns an empty buffer with room for size bytes, to append a string to and then Keep.
func (c *Context) Buffer(size int) []byte {
	if c.Hold(size); cap(c.text)-len(c.text) < size {
		c.text = make([]byte, 0, max(size+size/2, 32<<10))
	}
	return c.text[len(c.text):]
}

// Keep returns the string in what Buffer last gave. It is valid until Reset.
func (c *Context) Keep(b []byte) string {
	if free := c.text[len(c.text):]; unsafe.SliceData(b) == unsafe.SliceData(free) {
		c.text = c.text[:len(c.text)+len(b)]
	}
	return view(b)
}

// An Error stops an evaluation. It is raised by a panic, which whoever began the evaluation recovers.
type Error struct{ Cause string }

func (e *Error) Error() string { return e.Cause }

// Fail raises an Error.
func Fail(format string, args ...any) { panic(&Error{fmt.Sprintf(format, args...)}) }

// Evaluate gives an expression's value at the root of a document. That is valid until the next call.
func (c *Context) Evaluate(e *Expr, d *Document) (Value, error) { return c.EvaluateAt(e, d.Root()) }

// EvaluateAt is Evaluate at any node.
func (c *Context) EvaluateAt(e *Expr, n Node) (v Value, err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case *Error:
			err = r
		default:
			panic(r)
		}
	}()
	c.Reset()
	c.Node, c.Position, c.Size, c.Limit = n, 1, 1, MaxDocument
	return e.Value(c), nil
}

// BoolValue returns a Boolean.
func BoolValue(b bool) Value { return Value{Type: Boolean, Number: numberOf(b)} }

func numberOf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

func truth(f float64) bool { return f != 0 && !math.IsNaN(f) }

// Bool is XPath's boolean().
func (v *Value) Bool() bool {
	switch v.Type {
	case String:
		return v.Text != ""
	case NodeSet:
		return len(v.Nodes) > 0
	case Fragment:
		return true
	default:
		return truth(v.Number)
	}
}

// Float is XPath's number().
func (v *Value) Float() float64 {
	if v.Type <= Number {
		return v.Number
	}
	return ParseNumber(v.String())
}

// String is XPath's string().
func (v *Value) String() string {
	switch {
	case v.Type == Boolean:
		return strconv.FormatBool(v.Number != 0)
	case v.Type == Number:
		return string(AppendNumber(nil, v.Number))
	case v.Type == NodeSet && len(v.Nodes) > 0:
		return v.Nodes[0].Value()
	}
	return v.Text
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

func trimSpace(s string) string {
	if s == "" || s[0] > ' ' && s[len(s)-1] > ' ' {
		return s
	}
	return strings.Trim(s, " \n\t\r")
}

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// ParseNumber reads XPath's numerals, which have no exponent and no plus sign.
func ParseNumber(text string) float64 {
	text = trimSpace(text)
	unsigned, negative := strings.CutPrefix(text, "-")
	whole, digits, point := uint64(0), 0, -1
	for i := range len(unsigned) {
		switch c := unsigned[i]; {
		case c-'0' <= 9:
			whole, digits = whole*10+uint64(c-'0'), digits+1
		case c == '.' && point < 0:
			point = digits
		default:
			return math.NaN()
		}
	}
	if digits == 0 {
		return math.NaN()
	} else if digits >= len(powersOfTen) {
		f, _ := strconv.ParseFloat(text, 64) // too large is infinite
		return f
	}
	f := float64(whole) // exact, as is the divisor, so the quotient is rounded once
	if point >= 0 {
		f /= powersOfTen[digits-point]
	}
	if negative {
		return -f
	}
	return f
}

// AppendNumber spells a number with the fewest digits that read back as it.
func AppendNumber(dst []byte, f float64) []byte {
	switch size := math.Abs(f); {
	case size < 1e15 && f == math.Trunc(f):
		return strconv.AppendInt(dst, int64(f), 10)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	}
	from := len(dst)
	dst = strconv.AppendFloat(dst, f, 'f', -1, 64)
	if len(dst)-from > 15 {
		centre(dst[from:], f)
	}
	return dst
}

// centre settles a numeral's last digit as .NET does: of those that read back as f it takes the middle one, not the nearest.
func centre(numeral []byte, f float64) {
	last := &numeral[len(bytes.TrimRight(numeral, "0"))-1]
	furthest := func(digit byte, step int) byte {
		for *last = digit + byte(step); *last > '0' && *last <= '9'; *last += byte(step) {
			if back, _ := strconv.ParseFloat(view(numeral), 64); back != f {
				break
			}
		}
		return *last - byte(step)
	}
	nearest := *last
	low, high := furthest(nearest, -1), furthest(nearest, 1)
	*last = (low + high) / 2
}

// Round is XPath's, which takes a half upwards.
func Round(f float64) float64 {
	r := math.Floor(f)
	if f-r >= 0.5 {
		r++
	}
	return math.Copysign(r, f)
}
