package valid

import (
	"slices"

	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// An element is a compiled declaration.
type element struct {
	*xsd.Element
	kind        *kind
	blocked     methods
	fixed       bool
	key         string     // of its default or fixed value
	substitutes []*element // that may stand in its place
	constraints []*constraint
}

func (e *element) schema() *xsd.Schema { return e.Schema }

func (c *compiler) declareElements() {
	for _, d := range c.Elements {
		e := &element{Element: d, blocked: methodsOf(d.Source, "block"), fixed: d.Default != nil && d.Default.Fixed}
		if c.elements[d] = e; d.Global {
			c.globalElements[d.Name] = append(c.globalElements[d.Name], e)
		}
	}
}

// completeElements follows the compiling of types.
func (c *compiler) completeElements() {
	for _, d := range c.Elements {
		e := c.elements[d]
		if e.kind = c.kind(d.Type); e.kind.text != nil {
			e.kind.text.checkUsable(d.Source)
		}
		c.joinGroups(e)
		switch {
		case d.Default == nil:
		case e.kind.text != nil:
			e.key = c.constant(d.Source, e.kind.text, d.Default.Value)
		case !e.kind.mixed || !emptiable(e.kind.content):
			d.Refuse("element %s cannot have a default or fixed value, since text alone is not valid in it; remove the value", d.Name.Local)
		}
	}
	c.compileConstraints()
}

// joinGroups makes an element a substitute for each head above it that allows that.
func (c *compiler) joinGroups(e *element) {
	if head := e.SubstitutionGroup; head != nil && !c.derives(e.Type, head.Type, methodsOf(head.Source, "final")) {
		overlooked := (head.Type == xsd.AnyType || head.Type == anySimpleType) && c.derives(e.Type, head.Type, 0)
		e.RefuseUnless(overlooked, "the type of %s does not derive from that of %s, the head of its substitution group, in a way that the head allows; "+
			"change its type, or the head's final", e.Name.Local, head.Name.Local)
		if !overlooked {
			return
		}
	}
	var seen []*xsd.Element
	for d := e.SubstitutionGroup; d != nil && !slices.Contains(seen, d); d = d.SubstitutionGroup {
		if seen = append(seen, d); d == e.Element {
			e.Refuse("element %s is in its own substitution group; remove the substitutionGroup that closes the circle", e.Name.Local)
			return
		} else if len(seen) > xsd.MaxDerivation {
			e.Refuse("element %s ends a chain of more than the limit of %d substitution groups; give it an earlier head", e.Name.Local, xsd.MaxDerivation)
			return
		}
		head := c.elements[d]
		blocked := head.blocked | c.kind(d.Type).blocked
		for t := e.Type; t != d.Type && t.Base != nil; t = t.Base {
			blocked |= c.kind(t.Base).blocked
		}
		if head.blocked&substitution == 0 && c.derives(e.Type, d.Type, blocked) {
			head.substitutes = append(head.substitutes, e)
		}
	}
}
