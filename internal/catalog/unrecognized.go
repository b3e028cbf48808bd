package catalog

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
)

// Unrecognized says why Lookup found no spec, naming one that nearly matches.
func (c *Catalog) Unrecognized(name tree.Name, envelope *Spec) error {
	return fmt.Errorf("no schema has the message type %s: %s", scan.Clip(message.Type(name)), c.reason(name, envelope))
}

// undeclared is Unrecognized for the root of a document that is validated whole.
func (c *Catalog) undeclared(name tree.Name) error {
	reason := "add its schema; the schemas given have " + cmp.Or(describe(c.Specs), "no root elements")
	if near := c.NearMiss(name, nil); near != nil {
		reason = nearMissReason(name, near, nil)
	}
	return fmt.Errorf("no schema declares the root element %s: %s", scan.Clip(message.Type(name)), reason)
}

func (c *Catalog) reason(name tree.Name, envelope *Spec) string {
	if spec := c.hidden[name]; spec != nil {
		return fmt.Sprintf("%s declares it, but that schema's root_reference is %q, which hides its other roots; "+
			"set root_reference to %q or remove it", spec.Element.Where(), rootReference(spec.Element.Schema), name.Local)
	}
	if near := c.NearMiss(name, envelope); near != nil {
		return nearMissReason(name, near, envelope)
	}
	return fmt.Sprintf("add its schema, or allow unrecognized messages (--allow-unrecognized, or allow_unrecognized in a pipeline); the schemas given have %s",
		cmp.Or(describe(c.Specs), "no root elements"))
}

// NearMiss returns the spec whose name is most like the one given, if any is like it at all.
func (c *Catalog) NearMiss(name tree.Name, envelope *Spec) (nearest *Spec) {
	candidates := c.shelf.near(name, func() []*Spec { return c.Specs })
	if envelope != nil && envelope.shelf != nil {
		candidates = slices.Concat(envelope.shelf.near(name, func() []*Spec {
			return slices.SortedFunc(maps.Values(envelope.Declared), func(a, b *Spec) int { return strings.Compare(a.Type, b.Type) })
		}), candidates)
	}
	best := math.MaxInt
	for _, spec := range candidates {
		other := spec.Element.Name
		// A root in an envelope's own namespace is that envelope, whatever it is called.
		renamedWrapper := envelope == nil && spec.Envelope && other.Space == name.Space && name.Space != ""
		if spec == envelope || !Resembles(name.Local, other.Local) && !renamedWrapper {
			continue
		}
		if score := 100*distance(name.Local, other.Local) + min(99, distance(name.Space, other.Space)); score < best {
			nearest, best = spec, score
		}
	}
	return nearest
}

// Resembles reports whether two local names differ only by letter case or a slip of the keys.
func Resembles(a, b string) bool {
	most := min(len(a), len(b)) / 4
	return max(len(a), len(b))-min(len(a), len(b)) <= most && distance(strings.ToLower(a), strings.ToLower(b)) <= min(most, 2)
}

func distance(a, b string) int { return levenshtein.ComputeDistance(scan.Clip(a), scan.Clip(b)) }

func nearMissReason(name tree.Name, near, envelope *Spec) string {
	other := near.Element.Name
	reason := fmt.Sprintf("%s nearly matches with %s, but %s", near.Element.Where(), near.Type, Difference(name, other))
	switch {
	case name.Space == other.Space:
		return reason + "; rename the element in the input or in the schema or, if it is another message, add its schema"
	case envelope != nil && envelope.Element != nil && name.Space == envelope.Element.Name.Space && name.Space != "":
		fix := fmt.Sprintf("set targetNamespace=%q in the record's schema", name.Space)
		if !near.Element.Global {
			fix = `set elementFormDefault="qualified" in the schema`
		}
		return reason + "; records with no namespace declaration of their own inherit the envelope's default namespace, so " + fix
	}
	return reason + "; make the namespace in the input and the schema's targetNamespace agree"
}

// Difference says how a name in the input differs from the one in a schema.
func Difference(input, schema tree.Name) string {
	var parts []string
	describe := func(what, found, want string) {
		if found == want {
			return
		}
		part := fmt.Sprintf("the %s is %s in the input and %s in the schema", what, quoteOrNone(found), quoteOrNone(want))
		switch {
		case strings.EqualFold(found, want):
			part += " (letter case counts)"
		case strings.TrimRight(found, "/ ") == strings.TrimRight(want, "/ "):
			part += " (a trailing slash or space counts)"
		}
		parts = append(parts, part)
	}
	describe("name", input.Local, schema.Local)
	describe("namespace", input.Space, schema.Space)
	return strings.Join(parts, ", and ")
}

func quoteOrNone(s string) string {
	if s == "" {
		return "absent"
	}
	return fmt.Sprintf("%q", s)
}
