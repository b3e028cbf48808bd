// Package valid validates XML against XML Schema 1.0, a token at a time.
//
//	schemas.go      compiles a set of schemas once, and says which are sound
//	simple.go       simple types, with facets.go; summary.go, value.go and primitive.go read their values
//	complex.go      complex types, with attributes.go, derivation.go and restriction.go
//	model.go        content models; cursor.go steps through one, and ambiguity.go checks it
//	validator.go    follows one element's tokens, with start.go, identity.go and faults.go
//	shape.go        does the same for an element that scan.Shapes has matched; rows.go uses it on long rows
//	document.go     validates a whole input
package valid

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/sheaf-engine/sheaf/internal/xml/tree"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// Schemas is a compiled set of schemas. Goroutines may share one.
type Schemas struct {
	elements  map[*xsd.Element]*element
	kinds     map[*xsd.Type]*kind
	notations map[tree.Name]bool
	scopes    map[*xsd.Schema]func() *scope

	// Global components by name. Schemas that have nothing to do with each other may share one.
	globalElements   map[tree.Name][]*element
	globalAttributes map[tree.Name][]*attribute
	globalTypes      map[tree.Name][]*kind
}

// A scope is one schema with all that it depends on.
type scope struct {
	holds map[*xsd.Schema]bool
	err   error // the first fault in any of them
	lapse error // the first that .NET overlooks
}

type compiler struct {
	*Schemas
	*xsd.Components
	simples  map[*xsd.Type]*simple // nil while it is being compiled
	patterns map[string]compiledPattern
	endless  map[*xsd.Group]bool
	models   map[*xsd.Particle]*model
	unfolded map[*xsd.Schema]int // the size of each file's models so far
}

// Compile checks and compiles a linked set. A broken schema fails only the calls that need it.
func Compile(set *xsd.Set) *Schemas {
	c := compiler{
		Components: set.Complete(), simples: map[*xsd.Type]*simple{}, patterns: map[string]compiledPattern{},
		endless: map[*xsd.Group]bool{}, models: map[*xsd.Particle]*model{}, unfolded: map[*xsd.Schema]int{},
	}
	c.Schemas = &Schemas{
		elements: map[*xsd.Element]*element{}, kinds: map[*xsd.Type]*kind{}, notations: c.Notations, scopes: map[*xsd.Schema]func() *scope{},
		globalElements: map[tree.Name][]*element{}, globalAttributes: map[tree.Name][]*attribute{}, globalTypes: map[tree.Name][]*kind{},
	}
	c.findEndlessGroups()
	c.declareElements()
	for _, t := range slices.Concat(xsd.BuiltinTypes(), c.Types, c.AttributeGroups) {
		if k := c.kind(t); t.Name.Local != "" && !c.Replaced[t] {
			c.globalTypes[t.Name] = append(c.globalTypes[t.Name], k)
		}
	}
	for _, a := range c.Attributes {
		c.globalAttributes[a.Name] = append(c.globalAttributes[a.Name], c.attribute(a))
	}
	c.completeElements()
	for _, t := range slices.Concat([]*xsd.Type{xsd.AnyType}, c.Types) {
		c.buildModel(c.kinds[t])
	}
	c.checkRestrictions()
	for _, s := range set.Schemas {
		c.scopes[s] = sync.OnceValue(func() *scope { return newScope(set, s) })
	}
	return c.Schemas
}

func newScope(set *xsd.Set, s *xsd.Schema) *scope {
	sc := &scope{holds: map[*xsd.Schema]bool{}}
	for needed := range s.Needs() {
		if sc.holds[needed] = true; sc.err == nil && len(needed.Problems) > 0 {
			sc.err = needed.Problems[0]
		}
		if sc.lapse == nil && len(needed.Lapses) > 0 {
			sc.lapse = fmt.Errorf("%w (.NET overlooks this, and so does a split)", needed.Lapses[0])
		}
	}
	if sc.err == nil {
		sc.err = set.Clash(s)
	}
	return sc
}

// Check returns the first fault in a schema or in any that it depends on, even one that .NET overlooks.
func (s *Schemas) Check(schema *xsd.Schema) error {
	sc := s.scopes[schema]()
	return cmp.Or(sc.err, sc.lapse)
}

// A Root is a declaration that validation can start from.
type Root struct {
	schemas *Schemas
	element *element // nil if the document's xsi:type is to say
	scope   *scope
}

// Root prepares a declaration, unless its schema has a fault that .NET refuses too.
func (s *Schemas) Root(e *xsd.Element) (*Root, error) { return s.RootWithin(e, e.Schema) }

// RootWithin is Root for a declaration that schema includes or imports. With a nil
// declaration, the element that is validated must name its type with xsi:type.
func (s *Schemas) RootWithin(e *xsd.Element, schema *xsd.Schema) (*Root, error) {
	sc := s.scopes[schema]()
	if sc.err != nil {
		return nil, sc.err
	}
	return &Root{s, s.elements[e], sc}, nil
}

// A component is a global one, which an input can name.
type component interface {
	comparable
	schema() *xsd.Schema // nil for one that is built in
}

// choose picks among the components of one name. The root's own schemas come first.
// Then, if others will do, come those that were merely loaded with them.
func choose[C component](r *Root, candidates []C, others bool) (chosen C, err error) {
	for _, c := range candidates {
		if c.schema() == nil || r.scope.holds[c.schema()] {
			return c, nil
		}
	}
	for i := 0; others && i < len(candidates); i++ {
		if err = r.schemas.scopes[candidates[i].schema()]().err; err == nil {
			return candidates[i], nil
		}
	}
	return chosen, err
}
