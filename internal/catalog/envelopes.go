package catalog

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// Envelope finds an envelope by its message type or by its root's name alone.
func (c *Catalog) Envelope(name string) (*Spec, error) {
	all, err := c.envelopes()
	if err != nil {
		return nil, err
	}
	found := filter(all, func(s *Spec) bool { return s.Type == name })
	if len(found) == 0 {
		found = filter(all, func(s *Spec) bool { return s.Element.Name.Local == name })
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("no envelope schema has the message type %s; the schemas given have %s", name, describe(all))
	}
	return only(found)
}

// EnvelopeFor finds the one envelope that holds records of a message type: one that
// declares them, or else one whose body takes anything. For an empty batch, pass "".
func (c *Catalog) EnvelopeFor(messageType string) (*Spec, error) {
	all, err := c.envelopes()
	if err != nil {
		return nil, err
	}
	root := message.Root(messageType)
	found := filter(all, func(s *Spec) bool { return s.Declared[root] != nil })
	if len(found) == 0 {
		found = filter(all, func(s *Spec) bool {
			return slices.ContainsFunc(s.Wildcards, func(w *xsd.Wildcard) bool { return w.Allows(root.Space) })
		})
	}
	if len(found) == 0 {
		found = all
	}
	return only(found)
}

// HasEnvelope reports whether a message type belongs to one schema, which is an envelope.
func (c *Catalog) HasEnvelope(messageType string) bool {
	spec, _ := c.Lookup(message.Root(messageType), nil)
	return spec != nil && spec.Envelope
}

// Implies reports whether a record's type is enough to find the envelope that it came out of.
func (c *Catalog) Implies(recordType, envelopeType string) bool {
	if !c.HasEnvelope(envelopeType) {
		return true // it was cut by hand, and has no envelope to go back into
	}
	implied, _ := c.EnvelopeFor(recordType)
	return implied != nil && implied.Type == envelopeType
}

// Holder returns an envelope whose schema declares a record of this name in its body, or nil.
func (c *Catalog) Holder(name tree.Name) *Spec {
	if i := slices.IndexFunc(c.Specs, func(s *Spec) bool { return s.Declared[name] != nil }); i >= 0 {
		return c.Specs[i]
	}
	return nil
}

func (c *Catalog) envelopes() ([]*Spec, error) {
	if all := filter(c.Specs, func(s *Spec) bool { return s.Envelope }); len(all) > 0 {
		return all, nil
	}
	errs := []error{errors.New(`none of the schemas is an envelope, which has is_envelope="yes" and a body_xpath; ` +
		"add one, or write one with: sheaf schema envelope")}
	for _, s := range filter(c.Specs, func(s *Spec) bool { return s.Flagged }) {
		errs = append(errs, s.Err)
	}
	return nil, errors.Join(append(errs, c.Problems...)...)
}

func only(specs []*Spec) (*Spec, error) {
	if len(specs) > 1 {
		return nil, fmt.Errorf("the envelope is ambiguous: it could be %s; name one with --envelope, or give only its schema", describe(specs))
	}
	return specs[0], specs[0].Err
}

func filter(specs []*Spec, keep func(*Spec) bool) []*Spec {
	return slices.DeleteFunc(slices.Clone(specs), func(s *Spec) bool { return !keep(s) })
}

func describe(specs []*Spec) string {
	const most = 5
	var parts []string
	for _, s := range specs[:min(most, len(specs))] {
		parts = append(parts, fmt.Sprintf("%s (%s)", s.Type, s.Element.Schema.Path))
	}
	if len(specs) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(specs)-most))
	}
	return strings.Join(parts, ", ")
}
