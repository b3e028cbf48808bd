package envelope

import (
	"fmt"
	"slices"

	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

// checkHeader refuses a record with a value that would be lost, as the header has taken another from the first.
func (a *Assembler) checkHeader(r *message.Record) error {
	if len(a.open) == 0 {
		return nil
	}
	for v := range a.differences(&a.open[0], &a.wanted[0], r) {
		if len(v.Text) == 0 || !a.copies(v.Property) {
			continue
		}
		kept := a.wanted[0].source == nil && (a.holds(r.Type, v.Property) ||
			slices.ContainsFunc(a.wanted[1:], func(inner building) bool { return slices.Contains(inner.spec.Properties, v.Property) }))
		if kept && a.conflict {
			continue
		}
		err := OtherHeader(a.records, v)
		if !kept {
			return err
		}
		a.conflict, a.warnings = true, append(a.warnings, err.Error())
	}
	return nil
}

// OtherHeader is the error for a record with a value that its header cannot have.
func OtherHeader(record int64, v *message.Value) error {
	return fmt.Errorf("record %d has %s=%q, which is not what the header took from the first record; "+
		"join each batch on its own, or choose the value with --set or --count", record, v.Property.Key, scan.Clip(v.Text))
}

// copies reports whether the outermost header takes p from the first record. It does not if p's field
// has been given a value, under any name, or is not one that can be written.
func (a *Assembler) copies(p *message.Property) bool {
	if a.copied == nil {
		spec, values, chosen := a.open[0].spec, slices.Clip(a.opts.Set), len(a.opts.Set)+len(a.opts.Counts)
		for _, p := range slices.Concat(a.opts.Counts, spec.Properties) {
			values = append(values, message.Value{Property: p})
		}
		parts, _ := buildSkeleton(spec, values) // writeHead reports a failure
		for _, v := range values[:chosen] {
			delete(parts.took, v.Property)
		}
		a.copied = parts.took
	}
	return a.copied[p]
}

// holds reports whether records of a type have a field of their own for p.
func (a *Assembler) holds(messageType string, p *message.Property) bool {
	own, known := a.own[messageType]
	if !known {
		spec, _ := a.opts.Catalog.Lookup(message.Root(messageType), a.open[0].spec)
		if spec == nil {
			return false
		}
		own = map[*message.Property]bool{}
		for _, p := range spec.Properties {
			own[p] = true
		}
		a.own[messageType] = own
	}
	return own[p]
}
