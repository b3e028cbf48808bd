package valid

import (
	"cmp"
	"slices"

	"github.com/sheaf-engine/sheaf/internal/seen"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// A Validator follows the tokens of one element at a time. The zero value is ready for Begin.
type Validator struct {
	// MaxValue bounds the text of one element that has to be checked. Zero means scan.DefaultMaxSize.
	MaxValue int

	root    *Root
	anyType *kind
	frames  []frame
	skipped int  // open elements whose content a wildcard skips
	partial bool // some content was left out, so what is referred to may have been too

	reader
	identities
	scope   tagPrefixes
	text    []byte // of the innermost element, if it gathers any
	scratch []byte
	terms   []term
	seen    []*attribute

	replayed    []replayed
	replayScope tagPrefixes
	replaying   int // the place in the trail
	met         []metID
	metKeys     seen.Set // of those, if they are many
	metRefs     []seen.Digest
	rows        []*rows
}

// A frame is an open element.
type frame struct {
	name    tree.Name
	element *element // nil if it has no declaration
	kind    *kind
	cursor  cursor
	start   scan.Position // set if it gathers text
	offset  int64
	state
}

type state struct {
	nilled, hollow bool
	hasChild       bool
	keyed          bool // its value is wanted as a key
	gathers        bool
	rows           int // children that may repeat, so far
}

// source returns where the schema says what the element may hold.
func (f *frame) source() xsd.Source {
	if f.element != nil {
		return f.element.Source
	}
	return f.kind.def.Source
}

// Begin starts on an element, whose start tag is the next token to pass to Token.
func (v *Validator) Begin(root *Root) {
	if v.root != root {
		v.root, v.anyType, v.notations = root, root.schemas.kinds[xsd.AnyType], root.schemas.notations
	}
	v.frames, v.skipped, v.partial, v.prefixes = v.frames[:0], 0, false, &v.scope
	v.tables, v.targets = v.tables[:0], v.targets[:0]
	v.ids.reset(nil, 0)
}

// Token takes the scanner's current token. After a fault, only Begin may follow.
func (v *Validator) Token(s *scan.Scanner, k scan.Kind) *scan.Error {
	switch k {
	case scan.StartTag:
		return v.start(s)
	case scan.EndTag:
		return v.end(s)
	case scan.Text, scan.CData:
		return v.characters(s, k)
	default:
		return nil
	}
}

// Hollow leaves the innermost element's content out: the next token to pass is its end tag.
func (v *Validator) Hollow() {
	if v.partial = true; v.skipped == 0 {
		v.frames[len(v.frames)-1].hollow = true
	}
}

func (v *Validator) push() *frame {
	if len(v.frames) == cap(v.frames) {
		v.frames = slices.Grow(v.frames, 1)
	}
	v.frames = v.frames[:len(v.frames)+1] // with the buffers of the last frame to stand there
	f := &v.frames[len(v.frames)-1]
	f.state = state{}
	f.cursor.reset()
	return f
}

func (v *Validator) characters(s *scan.Scanner, k scan.Kind) *scan.Error {
	if v.skipped > 0 || len(v.frames) == 0 {
		return nil
	}
	switch f := &v.frames[len(v.frames)-1]; {
	case f.nilled:
		return v.fault(s.OpenPosition(), "", f.source(), nilledContent)
	case f.gathers:
		if v.text = s.AppendText(v.text); len(v.text) > cmp.Or(v.MaxValue, scan.DefaultMaxSize) {
			return v.fault(f.start, "", xsd.Source{}, "this value is larger than the limit on a record; raise the record size limit")
		}
	case f.kind.mixed || f.kind.text != nil:
	case f.kind.content == nil:
		return v.fault(s.OpenPosition(), "", f.source(), "expected no content, not even whitespace, but found text; remove it")
	case k == scan.CData || len(scan.TrimSpace(s.Raw())) > 0:
		if v.scratch = s.AppendText(v.scratch[:0]); len(scan.TrimSpace(v.scratch)) > 0 {
			return v.fault(s.OpenPosition(), "", f.source(), "expected only elements here but found text among them; remove it")
		}
	}
	return nil
}

const nilledContent = "expected no content, since xsi:nil is true, but found some; remove the one or the other"

func (v *Validator) end(s *scan.Scanner) (err *scan.Error) {
	if v.skipped > 0 {
		v.skipped--
		return nil
	}
	f := &v.frames[len(v.frames)-1]
	var text []byte
	switch m := f.kind.model; {
	case f.hollow || f.nilled:
		f.keyed = f.keyed && f.nilled
	case m != nil && !f.cursor.complete(m):
		return v.unexpected(s.Position(), f, nil)
	case f.gathers:
		v.scope.Scanner = s
		if text, err = v.endText(f); err != nil {
			return err
		}
	}
	if len(v.tables) > 0 {
		err = v.leaveConstraints(f, text)
	}
	if v.frames = v.frames[:len(v.frames)-1]; err == nil && len(v.frames) == 0 && !v.partial {
		err = v.ids.firstDangling(func(seen.Digest) bool { return false })
	}
	return err
}

// endText checks the text that an element has gathered, and returns its value.
func (v *Validator) endText(f *frame) (text []byte, _ *scan.Error) {
	e, t := f.element, f.kind.text
	if text = v.text; len(text) == 0 && !f.hasChild && e != nil && e.Default != nil {
		if text = []byte(e.Default.Value); t != nil && t.contextual {
			v.prefixes = schemaPrefixes{e.Node}
			defer func() { v.prefixes = &v.scope }()
		}
	}
	fixed := e != nil && e.fixed
	if t == nil {
		if v.key = append(append(v.key[:0], byte(textual)), text...); fixed && (f.hasChild || string(text) != e.Default.Value) {
			return nil, v.badValue(f.start, "", e.Source, fixedAt(e.Default), text)
		}
		return text, nil
	}
	want := v.read(t, text, f.keyed || fixed)
	if want == "" && fixed {
		key := e.key
		if f.kind != e.kind {
			key, _ = v.root.schemas.keyOf(e.Source, t, e.Default.Value)
		}
		if string(v.key) != key {
			want = fixedAt(e.Default)
		}
	}
	if want != "" {
		return nil, v.badValue(f.start, "", f.source(), want, text)
	}
	if t.contextual {
		return text, v.noteIDs(f.start, "", f)
	}
	return text, nil
}
