package engine

import (
	"cmp"
	"io"
	"slices"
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
	counts := slices.Clone(a.Count)
	if a.counts, a.kept = c.fields(a, "count", a.Count), c.fields(a, "keep", a.Keep); len(counts) == 0 {
		if p := a.defaultCount(); p != nil {
			a.counts, counts = []*message.Property{p}, []string{p.Key}
		}
	}
	for _, p := range a.counts {
		if a.sets(p) {
			c.fail(&a.Place, "header", "%s takes the number of members; remove it here", p.Key)
		}
	}
	for _, name := range a.Keep {
		if slices.Contains(counts, name) {
			c.fail(&a.Place, "keep", "%s takes the number of members; remove it here, or from count", name)
		}
	}
	if a.flat != nil {
		a.flat.Counts, a.flat.Kept = counts, a.Keep
	}
	c.refuseCopiedCounts(a)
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

// fields returns the properties of the fields that a key names. In a flat file a field may go by its own name, and have none.
func (c *compiler) fields(a *aggregator, key string, names []string) (all []*message.Property) {
	for _, name := range names {
		switch p := c.Catalog.Property(name); {
		case slices.Contains(a.envelope.Properties, p):
			all = append(all, p)
		case a.flat == nil:
			c.needField(a, key, c.property(&a.Place, key, name))
		case a.flat.Header != nil: // with no header, the members may bring one
			c.check(&a.Place, key, a.flat.CheckField(name))
		}
	}
	return all
}

// defaultCount returns the property that takes the number of members if count names none, or nil.
func (a *aggregator) defaultCount() *message.Property {
	fields := a.envelope.Properties
	if slices.Contains(fields, a.expected) && !slices.Contains(a.kept, a.expected) {
		return a.expected
	}
	i := slices.IndexFunc(fields, func(p *message.Property) bool { return strings.EqualFold(p.Key, "Count") })
	if i < 0 || a.sets(fields[i]) || slices.Contains(a.kept, fields[i]) {
		return nil
	}
	return fields[i]
}

// refuseCopiedCounts is for what looks like a count and comes unasked from the first member. One that counted an input's records would go out untrue.
func (c *compiler) refuseCopiedCounts(a *aggregator) {
	frames := []*catalog.Spec{a.envelope}
	if a.flat != nil {
		frames = []*catalog.Spec{a.flat.Header, a.flat.Trailer}
	}
	for _, frame := range frames {
		if frame == nil {
			continue
		}
		i := slices.IndexFunc(frame.Fields, func(f catalog.Field) bool {
			return (f.Property.MayCount || f.Property == a.expected) && a.copies(frame, f)
		})
		if i < 0 {
			continue
		}
		key := frame.Fields[i].Property.Key
		counts := slices.Clone(a.Count)
		if len(counts) == 0 && len(a.counts) > 0 {
			counts = []string{a.counts[0].Key}
		}
		c.fail(&a.Place, "", "if %s counts the records, set count: %s; if it is the first member's, set keep: %s",
			key, listOf(append(counts, key)), listOf(append(slices.Clip(a.Keep), key)))
		return
	}
}

// copies reports whether nothing says what goes in a field, by its own name or that of any property that it feeds.
func (a *aggregator) copies(frame *catalog.Spec, field catalog.Field) bool {
	if field.Default != nil && field.Default.Fixed || a.flat != nil && a.flat.Chooses(frame, field.Path) {
		return false
	}
	return !slices.ContainsFunc(frame.Fields, func(f catalog.Field) bool {
		p := f.Property
		return slices.Equal(f.Path, field.Path) && (a.sets(p) || slices.Contains(slices.Concat(a.counts, a.kept, a.correlate), p))
	})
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

// listOf spells names as a setting's value.
func listOf(names []string) string {
	if len(names) == 1 {
		return names[0]
	}
	return "[" + strings.Join(names, ", ") + "]"
}
