package envelope

import (
	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
	"github.com/sheaf-engine/sheaf/internal/xml/valid"
)

// A Resolution is what the disassembler makes of an element in a body, or at the root.
type Resolution struct {
	// Spec is nil if no schema describes the element.
	Spec *catalog.Spec
	// Err is why the element is refused.
	Err error

	validation *valid.Root // nil if it is not to be validated
}

// Resolve finds the spec for an element in the body of envelope or, if that is nil, at the root.
func (o *Options) Resolve(name tree.Name, envelope *catalog.Spec) Resolution {
	if o.Whole {
		envelope = o.Catalog.Holder(name)
	}
	spec, err := o.Catalog.Lookup(name, envelope)
	spec, err = o.Allowed.Apply(name, envelope, spec, err)
	byHand := envelope != nil && envelope.AnyRecord
	if byHand && o.Validate && spec == nil && err == nil {
		spec = envelope.LocalRecord(name)
	}
	switch {
	case envelope == nil && o.At != nil:
		spec, err = catalog.At(o.At, spec, message.Type(name)), nil
	case spec == nil && err == nil && !o.AllowUnrecognized && (!byHand || o.Validate):
		err = o.Catalog.Unrecognized(name, envelope)
	case spec != nil && spec.Envelope && (byHand || o.Whole):
		spec = spec.AsDocument()
	}
	found := Resolution{Spec: spec, Err: err}
	if o.Validate && err == nil && spec != nil && spec.Element != nil {
		found.validation, found.Err = o.Catalog.Validation(spec)
	}
	return found
}

// resolver remembers resolutions, so that a record costs no allocation.
type resolver struct {
	opts  *Options
	last  *resolved
	known map[*catalog.Spec]map[string]*resolved
	size  int
	key   []byte
}

type resolved struct {
	name        tree.Name
	within      *catalog.Spec
	messageType string
	spec        *catalog.Spec // never nil
	err         error
	validation  *valid.Root
	described   bool // by a schema, as more than a field
}

// mostRemembered is about how many bytes known may take, for input where every record has a name of its own.
const mostRemembered = 1 << 20

var noSchema = new(catalog.Spec)

func (r *resolver) resolve(s *scan.Scanner, within *catalog.Spec) *resolved {
	space, local := s.Space(), s.Local()
	if t := r.last; t != nil && t.within == within && t.name.Local == string(local) && t.name.Space == string(space) {
		return t
	}
	r.key = append(append(append(r.key[:0], space...), '#'), local...)
	if r.last = r.known[within][string(r.key)]; r.last != nil {
		return r.last
	}

	name := tree.Name{Space: string(space), Local: string(local)}
	found := r.opts.Resolve(name, within)
	described := found.Spec != nil && (found.Spec.Element == nil || !found.Spec.Element.Type.HoldsText())
	r.last = &resolved{name, within, message.Type(name), noSchema, found.Err, found.validation, described}
	if found.Spec != nil && found.Err == nil {
		r.last.spec = found.Spec
	}
	if r.size += 256 + len(r.key); r.known == nil || r.size > mostRemembered {
		r.known, r.size = map[*catalog.Spec]map[string]*resolved{}, 0
	}
	if r.known[within] == nil {
		r.known[within] = map[string]*resolved{}
	}
	r.known[within][string(r.key)] = r.last
	return r.last
}
