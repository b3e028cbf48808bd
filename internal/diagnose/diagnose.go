// Package diagnose compares the shape of an input with the schemas, and names the
// mistakes that keep it from splitting as its author meant.
package diagnose

import (
	"fmt"
	"slices"

	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/envelope"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/outline"
)

// Weight says when a finding is worth showing.
type Weight uint8

const (
	// Note is for someone who has asked for an explanation.
	Note Weight = iota
	// Refusal is what the disassembler says itself if it gets that far.
	Refusal
	// Warning is a likely mistake, even where the input splits.
	Warning
	// Loss is a Warning that becomes an error if no record comes out, since data was there.
	Loss
)

// A Finding is one mistake and its fix.
type Finding struct {
	Weight Weight
	Text   string
	// Explains lists causes that the disassembler may give, which are only symptoms of this.
	Explains []string
}

const mostFindings = 12

// Input returns the findings for an outline, which may cover only the start of the input.
func Input(opts *envelope.Options, o *outline.Outline) []Finding {
	d := diagnosis{opts: opts}
	if root := o.Root(); root != nil {
		d.element(root, nil)
	}
	return d.findings
}

type diagnosis struct {
	opts     *envelope.Options
	findings []Finding
}

func (d *diagnosis) add(weight Weight, text string, explains ...string) {
	if len(d.findings) < mostFindings && !slices.ContainsFunc(d.findings, func(f Finding) bool { return f.Text == text }) {
		d.findings = append(d.findings, Finding{weight, text, explains})
	}
}

// element looks at a root, or at a child of the body of parent.
func (d *diagnosis) element(node *outline.Child, parent *catalog.Spec) {
	found := d.opts.Resolve(node.Name, parent)
	switch spec := found.Spec; {
	case found.Err != nil:
		d.add(Refusal, found.Err.Error())
		d.schemaProblems()
		if near := d.opts.Catalog.NearMiss(node.Name, parent); spec == nil && near != nil && parent == nil {
			d.unsplit(node, near, Note)
		}
	case spec == nil:
		if parent == nil && d.opts.Catalog.NearMiss(node.Name, nil) != nil {
			d.add(Warning, "the whole input is one unrecognized message, because "+d.opts.Catalog.Unrecognized(node.Name, nil).Error())
		}
	case spec.Envelope:
		d.properties(node, spec)
		if parent == nil || !d.recordTakenForEnvelope(node, spec) {
			d.body(node, spec)
		}
	default:
		if parent == nil || spec.BodyXPath != "" && !parent.AnyRecord {
			d.unsplit(node, spec, Warning)
		}
		d.bypassed(node, spec)
		d.properties(node, spec)
		d.shape(node.Node, spec.Element)
	}
}

// bypassed points out a record schema that goes unused because the envelope declares a near namesake.
func (d *diagnosis) bypassed(node *outline.Child, spec *catalog.Spec) {
	if spec.Element.Global {
		return
	}
	near := d.opts.Catalog.NearMiss(node.Name, nil)
	if near != nil && near.Element.Name.Local == node.Name.Local && near.Element.Name != node.Name {
		weight := Note
		if len(near.Fields) > 0 {
			weight = Warning
		}
		d.add(weight, fmt.Sprintf("%s is taken as %s declares it, so %s and its promotions go unused: %s; make them agree to use it",
			node.Name.Local, spec.Element.Where(), near.Element.Where(), catalog.Difference(node.Name, near.Element.Name)))
	}
}

// schemaProblems lists faults in schema files, one of which may be why a schema is missing.
func (d *diagnosis) schemaProblems() {
	for _, problem := range d.opts.Catalog.Problems[:min(3, len(d.opts.Catalog.Problems))] {
		d.add(Warning, SchemaFault(problem))
	}
}

// SchemaFault words one of a catalog's problems as a finding.
func SchemaFault(problem error) string { return "a schema has a fault: " + problem.Error() }

// unsplit explains why an element that looks like a batch comes out whole.
func (d *diagnosis) unsplit(node *outline.Child, spec *catalog.Spec, weight Weight) {
	if spec.Envelope {
		return
	}
	whole := fmt.Sprintf("%s comes out as one message", message.Type(node.Name))
	const flag = `set the envelope flag, <b:schemaInfo is_envelope="yes"/>, in the schema's annotation`
	if spec.BodyXPath != "" {
		d.add(weight, fmt.Sprintf("%s: %s has a body XPath, but its envelope flag is off; %s", whole, spec.Element.Where(), flag))
		return
	}
	body, sure := d.likelyBody(node, spec)
	switch {
	case body == nil:
	case spec.Flagged:
		d.add(weight, fmt.Sprintf(`%s: %s is in an envelope schema but has no body XPath; to split under %s, add <b:recordInfo body_xpath="%s"/>`,
			whole, spec.Element.Where(), body, body.XPath()))
	default:
		if !sure {
			weight = Note
		}
		d.add(weight, fmt.Sprintf(`%s: %s is not an envelope; to split under %s, %s and give the root <b:recordInfo body_xpath="%s"/>, or use --at %[3]s`,
			whole, spec.Element.Where(), body, flag, body.XPath()))
	}
}
