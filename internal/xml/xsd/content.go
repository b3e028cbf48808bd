package xsd

import (
	"slices"
	"sync"

	"github.com/sheaf-engine/sheaf/internal/xml/tree"
)

// Allows reports whether the wildcard admits names in a namespace.
func (w *Wildcard) Allows(namespace string) bool {
	return slices.Contains(w.Namespaces, namespace) != w.Except
}

// Value returns the built-in type that the type's text derives from. That is
// xs:string where it has element content or is a list or a union.
func (t *Type) Value() *Builtin {
	for ; t != nil && t.Derivation <= Extension; t = t.Base {
		if t.Builtin != nil {
			return t.Builtin
		}
	}
	return String
}

// HoldsText reports whether the type is simple or has simple content.
func (t *Type) HoldsText() bool {
	for t != nil && t.Complex {
		t = t.Base
	}
	return t != nil
}

// Particles returns the type's content model, after those of the types it extends.
func (t *Type) Particles() (all []*Particle) {
	if t.Derivation == Extension {
		all = t.Base.Particles()
	}
	if t.Content != nil {
		all = append(all, t.Content)
	}
	return all
}

// AllAttributes returns the type's attributes, inherited ones first.
func (t *Type) AllAttributes() []*Attribute {
	if t.Base == nil {
		return nil
	}
	all := t.Base.AllAttributes()
	if len(all) > 0 {
		own := map[tree.Name]bool{}
		for _, a := range t.Attributes {
			own[a.Name] = true
		}
		all = slices.DeleteFunc(all, func(inherited *Attribute) bool { return own[inherited.Name] })
	}
	return slices.DeleteFunc(append(all, t.Attributes...), func(a *Attribute) bool { return a.Prohibited })
}

// A Child is an element or wildcard that a content model allows.
type Child struct {
	*Particle
	Repeats bool // by its own bounds or those of a group around it
}

// Children lists what may stand directly inside an element of this type.
func (t *Type) Children() (all []Child) {
	seen := map[*Group]bool{}
	var visit func(p *Particle, repeats bool)
	visit = func(p *Particle, repeats bool) {
		switch repeats = repeats || p.Max > 1; {
		case p.Max == 0:
		case p.Group == nil:
			all = append(all, Child{p, repeats})
		case !seen[p.Group]:
			seen[p.Group] = true
			for _, member := range p.Group.Particles {
				visit(member, repeats)
			}
		}
	}
	for _, p := range t.Particles() {
		visit(p, false)
	}
	return all
}

// Namesakes are the child elements and the attributes of a type that have one local name.
type Namesakes struct {
	Children   []Child
	Attributes []*Attribute
}

type namesakes struct {
	once    sync.Once
	byLocal map[string]Namesakes
}

// Named returns those for a name. The type must have been linked.
func (t *Type) Named(local string) Namesakes {
	t.named.once.Do(func() {
		t.named.byLocal = map[string]Namesakes{}
		for _, c := range t.Children() {
			if c.Element != nil {
				n := t.named.byLocal[c.Element.Name.Local]
				t.named.byLocal[c.Element.Name.Local] = Namesakes{append(n.Children, c), nil}
			}
		}
		for _, a := range t.AllAttributes() {
			n := t.named.byLocal[a.Name.Local]
			t.named.byLocal[a.Name.Local] = Namesakes{n.Children, append(n.Attributes, a)}
		}
	})
	return t.named.byLocal[local]
}
