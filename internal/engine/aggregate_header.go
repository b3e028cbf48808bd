package engine

import (
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/envelope"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/pipeline"
)

// layout checks that each value for the header has a field to go in, and finds those for the count.
func (c *compiler) layout(a *aggregator) {
	for _, h := range a.header {
		c.needField(a, "header", h.Property)
	}
	for _, h := range a.Header {
		if h.Has("type") {
			c.fail(&h.Place, "type", "a field has the type that its schema gives it; remove this")
		}
	}
	given := func(names []string) []string {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "" })
	}
	counts, kept := given(a.Count), given(a.Keep)
	c.findFields(a, "keep", kept)
	if a.counts = c.findFields(a, "count", counts); len(counts) == 0 {
		if p := a.defaultCount(c.feeding(a, kept...)); p != nil {
			a.counts, counts = []*message.Property{p}, []string{p.Key}
		}
	}
	for _, p := range a.counts {
		if a.sets(p) {
			c.fail(&a.Place, "header", "%s takes the number of members; remove it here", p.Key)
		}
	}
	counted := c.feeding(a, counts...)
	for _, name := range kept {
		if slices.Contains(counts, name) || slices.ContainsFunc(c.feeding(a, name), func(p *message.Property) bool { return slices.Contains(counted, p) }) {
			c.fail(&a.Place, "keep", "%s takes the number of members; remove it here, or from count", name)
		}
	}
	if a.flat != nil {
		a.flat.Counts, a.flat.Kept = counts, kept
	}
	c.refuseCopiedCounts(a, counts, kept)
	trial, err := pipeline.Assemble(io.Discard, a.layoutOf(nil, 1))
	if c.check(&a.Place, "envelope", err); err == nil {
		_, a.verbatim = trial.(*envelope.Wrapper)
		trial.Abandon()
	}
}

func (c *compiler) needField(a *aggregator, key string, p *message.Property) {
	if p != nil && !slices.Contains(a.envelope.Properties, p) {
		c.fail(&a.Place, key, "%s has no field for property %s; promote one in its schema", cmp.Or(a.envelope.Type, "the header or trailer"), p.Key)
	}
}

// findFields returns the properties of the fields that a key names. In a flat file a field may go by its own name, and have none.
func (c *compiler) findFields(a *aggregator, key string, names []string) (all []*message.Property) {
	for _, name := range names {
		switch p := c.Catalog.Property(name); {
		case slices.Contains(a.envelope.Properties, p):
			all = append(all, p)
		case a.flat == nil:
			c.needField(a, key, c.property(&a.Place, key, name))
		case a.flat.Header != nil || !c.preserves: // or else the members may bring a header
			c.check(&a.Place, key, a.flat.CheckField(name))
		}
	}
	return all
}

// defaultCount returns the property that takes the number of members if count names none, or nil.
func (a *aggregator) defaultCount(kept []*message.Property) *message.Property {
	fields := a.envelope.Properties
	if slices.Contains(fields, a.expected) && !slices.Contains(kept, a.expected) {
		return a.expected
	}
	i := slices.IndexFunc(fields, func(p *message.Property) bool { return strings.EqualFold(p.Key, "Count") })
	if i < 0 || a.sets(fields[i]) || slices.Contains(kept, fields[i]) {
		return nil
	}
	return fields[i]
}

// fields yields the promoted and distinguished fields of what goes around the members, each with its schema.
func (a *aggregator) fields(yield func(*catalog.Spec, catalog.Field) bool) {
	frames := []*catalog.Spec{a.envelope}
	if a.flat != nil {
		frames = []*catalog.Spec{a.flat.Header, a.flat.Trailer}
	}
	for _, frame := range frames {
		for i := 0; frame != nil && i < len(frame.Fields); i++ {
			if !yield(frame, frame.Fields[i]) {
				return
			}
		}
	}
}

// feeding returns every property of the named fields, as one field may have several.
func (c *compiler) feeding(a *aggregator, names ...string) (all []*message.Property) {
	for frame, field := range a.fields {
		if a.flat != nil && a.flat.Names(frame, field.Path, names...) || slices.ContainsFunc(frame.Fields, func(f catalog.Field) bool {
			return slices.Equal(f.Path, field.Path) && slices.ContainsFunc(names, func(name string) bool { return c.Catalog.Property(name) == f.Property })
		}) {
			all = append(all, field.Property)
		}
	}
	return all
}

// refuseCopiedCounts is for what looks like a count and comes unasked from the first member. One that counted an input's records would go out untrue.
func (c *compiler) refuseCopiedCounts(a *aggregator, counts, kept []string) {
	names := slices.Concat(counts, kept)
	for _, h := range a.Header {
		names = append(names, h.Name)
	}
	chosen := c.feeding(a, names...)
	for _, f := range a.fields {
		if p := f.Property; (p.MayCount || p == a.expected) && !slices.Contains(chosen, p) && (f.Default == nil || !f.Default.Fixed) {
			c.fail(&a.Place, "", "if %s counts the records, set count: %s; if it is the first member's, set keep: %s", p.Key, listOf(counts, p.Key), listOf(kept, p.Key))
			return
		}
	}
}

// checkHeader warns of fields that would go out empty whatever the members hold.
func (a *aggregator) checkHeader(locations []*location, warn warner) {
	key := "envelope"
	if a.flat != nil {
		key = "flat_file"
	}
	var all []message.Value
	for _, p := range a.envelope.Properties {
		all = append(all, message.Value{Property: p, Text: []byte("1")})
	}
	layout := a.layoutOf(all, 1)
	if a.flat != nil && slices.ContainsFunc(locations, func(l *location) bool { return l.options.Flat.PreserveHeader && l.options.Flat.Header == a.flat.Header }) {
		layout.Flat = a.flat.WithoutHeader() // the members bring theirs
	}
	if trial, err := pipeline.Assemble(io.Discard, layout); err == nil {
		warnings, _ := trial.Close() // a failure may be down to the values above
		for _, warning := range warnings {
			warn(&a.Place, key, "%s", warning)
		}
	}
}

func (a *aggregator) sets(p *message.Property) bool {
	return slices.ContainsFunc(a.header, func(h assignment) bool { return h.Property == p })
}

func (a *aggregator) layoutOf(header []message.Value, members int64) pipeline.Layout {
	return pipeline.Layout{Envelope: a.envelope, Flat: a.flat, Header: header, Counts: a.counts, Records: members}
}

// listOf spells names, and one more, as a setting's value.
func listOf(names []string, last string) string {
	names = append(slices.Clone(names), last)
	for i, name := range names {
		if strings.ContainsAny(name, ":#,[") {
			names[i] = strconv.Quote(name)
		}
	}
	if len(names) == 1 {
		return names[0]
	}
	return "[" + strings.Join(names, ", ") + "]"
}
