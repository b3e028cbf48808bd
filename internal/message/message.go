// Package message defines records and their context as they move between stages.
package message

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/inorder"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
)

// Type returns BizTalk's message type for a root element: namespace#name, or the
// bare name where there is no namespace.
func Type(root tree.Name) string {
	if root.Space == "" {
		return root.Local
	}
	return root.Space + "#" + root.Local
}

// Root is the inverse of Type.
func Root(messageType string) tree.Name {
	i := strings.LastIndexByte(messageType, '#')
	return tree.Name{Space: messageType[:max(0, i)], Local: messageType[i+1:]}
}

// A Chunk is a run of consecutive records of one interchange.
type Chunk struct {
	// First is the position of Records[0] in the interchange, from 1.
	First   int64
	Records []Record
	// Lines is the records' bodies, each followed by a newline.
	Lines []byte
	// Rejected counts the records that have a Fault.
	Rejected int
}

// A Record is one message.
type Record struct {
	Type     string
	Body     []byte
	Values   []Value   // its own; Context adds the inherited ones
	Envelope *Envelope // the innermost that held it, or nil
	Fault    *Fault    // why recoverable mode rejected it
	Mapped   bool      // a map wrote it
	Opens    bool      // it was the first of its batch, which is noted only for an assembler
}

// An Envelope is the context that the records of one envelope share.
type Envelope struct {
	Outer  *Envelope
	Type   string
	First  int64 // position of its first record, which tells it from its siblings
	Values []Value
	// Promotes lists the properties that it has a field for, with a value or not.
	Promotes []*Property
}

// A Sink takes chunks, which are valid until it returns. Each worker has a sink
// of its own; one that must act in input order waits for its turn first.
type Sink func(chunks []Chunk, turn inorder.Turn) error

// Context appends the record's properties, outermost first. Where several levels
// have one property, the innermost value that is not empty stands.
func (r *Record) Context(dst []Value) []Value {
	from := len(dst)
	return merge(r.Envelope.context(dst, from), from, r.Values)
}

func (e *Envelope) context(dst []Value, from int) []Value {
	if e == nil {
		return dst
	}
	return merge(e.Outer.context(dst, from), from, e.Values)
}

// Overlay lays values over dst, as an inner level of context does.
func Overlay(dst, values []Value) []Value { return merge(dst, 0, values) }

func merge(dst []Value, from int, inner []Value) []Value {
	outer := len(dst)
	var places Places
	for _, v := range inner {
		if i := places.Index(dst[from:outer], v.Property); i < 0 {
			dst = append(dst, v)
		} else if len(v.Text) > 0 {
			dst[from+i] = v
		}
	}
	return dst
}

// Slice returns the chunk of Records[from:to].
func (c *Chunk) Slice(from, to int) Chunk {
	part := Chunk{First: c.First + int64(from), Records: c.Records[from:to]}
	start, length := 0, 0
	for i := range c.Records[:to] {
		size := len(c.Records[i].Body) + 1
		if i < from {
			start += size
			continue
		}
		if length += size; c.Records[i].Fault != nil {
			part.Rejected++
		}
	}
	part.Lines = c.Lines[start : start+length]
	return part
}

// size is the length that Lines has, or would have if the records were picked from elsewhere.
func (c *Chunk) size() int {
	size := len(c.Lines)
	for i := 0; c.Lines == nil && i < len(c.Records); i++ {
		size += len(c.Records[i].Body) + 1
	}
	return size
}

// Clone returns a copy that outlives the call that passed c.
func (c *Chunk) Clone() Chunk {
	count, size := 0, 0
	for i := range c.Records {
		for _, v := range c.Records[i].Values {
			count, size = count+1, size+len(v.Text)
		}
	}
	clone := Chunk{c.First, slices.Clone(c.Records), slices.Clone(c.Lines), 0}
	if c.Lines == nil {
		clone.Lines = make([]byte, 0, c.size())
		for i := range c.Records {
			clone.Lines = append(append(clone.Lines, c.Records[i].Body...), '\n')
		}
	}
	lines, text, values := clone.Lines, make([]byte, 0, size), make([]Value, count)
	for i := range clone.Records {
		r := &clone.Records[i]
		if r.Body, lines = lines[:len(r.Body):len(r.Body)], lines[len(r.Body)+1:]; r.Fault != nil {
			clone.Rejected++
		}
		for j, v := range r.Values {
			text = append(text, v.Text...)
			values[j] = Value{v.Property, text[len(text)-len(v.Text) : len(text) : len(text)]}
		}
		if n := len(r.Values); n > 0 {
			r.Values, values = values[:n:n], values[n:]
		} else {
			r.Values = nil
		}
	}
	return clone
}

// A Fault says where and why input was refused.
type Fault struct {
	Source string
	// Position is meaningless unless Located is set.
	scan.Position
	Located bool
	// Record counts from 1. It is 0 for a fault outside any record.
	Record int64
	// After is how many records precede a fault outside any record.
	After int64
	Cause string
	// Findings are the mistakes that probably lie behind it, each with its fix.
	Findings []string
	Err      error
}

func (f *Fault) Error() string {
	where := f.Source
	if f.Located {
		where = strings.TrimPrefix(fmt.Sprintf("%s:%d:%d", f.Source, f.Line(), f.Column()), ":")
	}
	parts := []string{where, "", f.Cause}
	if f.Record > 0 {
		parts[1] = fmt.Sprintf("record %d", f.Record)
	} else if f.After > 0 {
		parts[1] = fmt.Sprintf("after record %d", f.After)
	}
	text := strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), ": ")
	return strings.Join(append([]string{text}, f.Findings...), "\n")
}

func (f *Fault) Unwrap() error { return f.Err }

// NotWellFormed turns a scanner's error into a fault.
func NotWellFormed(e *scan.Error) *Fault {
	return &Fault{Position: e.Position, Located: true, Cause: e.Cause, Err: e.Err}
}
