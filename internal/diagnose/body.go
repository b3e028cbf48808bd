package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/envelope"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/outline"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// A place is a node of the outline, with its declaration if it has one.
type place struct {
	*outline.Child
	parent  *place
	decl    *xsd.Element
	repeats bool // in the input or in the schema
}

func (p *place) children() []*place { return p.places(p.Children) }

func (p *place) places(children []*outline.Child) []*place {
	list := make([]*place, len(children))
	for i, c := range children {
		if list[i] = (&place{Child: c, parent: p, repeats: c.Repeats}); p.decl == nil {
			continue
		}
		for _, d := range p.decl.Type.Named(c.Name.Local).Children {
			if d.Element.Name == c.Name {
				list[i].decl, list[i].repeats = d.Element, c.Repeats || d.Repeats
			}
		}
	}
	return list
}

func (p *place) path() (path catalog.Path) {
	for ; p != nil; p = p.parent {
		path = append(path, catalog.Test{Name: p.Name})
	}
	slices.Reverse(path)
	return path
}

func (p *place) isField() bool { return len(p.Children) == 0 && len(p.Attrs) == 0 && !p.repeats }

// follow returns the places that the longest matching part of path leads to, and its length.
func follow(root *place, path catalog.Path) (places []*place, steps int) {
	for candidates := []*place{root}; steps < len(path); steps++ {
		candidates = slices.DeleteFunc(candidates, func(p *place) bool { return path[steps].Attribute || !path[steps].Matches(p.Name) })
		if len(candidates) == 0 {
			break
		}
		places, candidates = candidates, nil
		for _, p := range places {
			if next := steps + 1; next < len(path) && path[next].AnyLocal {
				candidates = append(candidates, p.children()...)
			} else if next < len(path) {
				candidates = append(candidates, p.places(p.Named(path[next].Name.Local))...)
			}
		}
	}
	return places, steps
}

// isDocument reports whether an element has a schema file of its own, apart from the outer envelope's.
func (d *diagnosis) isDocument(p *place, outer *catalog.Spec) bool {
	spec, _ := d.opts.Catalog.Lookup(p.Name, nil)
	return spec != nil && (outer.Element == nil || spec.Element.Schema != outer.Element.Schema)
}

// recordsBelow finds the outermost place, from start down, whose children look like records.
func (d *diagnosis) recordsBelow(start *place, outer *catalog.Spec) (body, record *place) {
	seen := map[*outline.Node]bool{}
	for queue := []*place{start}; len(queue) > 0; queue = queue[1:] {
		if seen[queue[0].Node] {
			continue
		}
		seen[queue[0].Node] = true
		children := queue[0].children()
		for _, c := range children {
			if c.repeats || d.isDocument(c, outer) {
				return queue[0], c
			}
		}
		queue = append(queue, children...)
	}
	return nil, nil
}

// likelyBody guesses where an unsplit root should be cut. It is sure where the
// root holds the records and nothing else.
func (d *diagnosis) likelyBody(node *outline.Child, spec *catalog.Spec) (path catalog.Path, sure bool) {
	body, record := d.recordsBelow(&place{Child: node, decl: spec.Element}, spec)
	if body == nil {
		return nil, false
	}
	wrapper := body.parent == nil && len(body.Children) == 1 && len(body.Attrs) == 0
	return body.path(), record.Repeats && (wrapper || d.isDocument(record, spec))
}

// LikelyBody returns the path whose children look like records, or nil.
func LikelyBody(root *outline.Child) catalog.Path {
	d := diagnosis{opts: &envelope.Options{Catalog: new(catalog.Catalog)}}
	path, _ := d.likelyBody(root, new(catalog.Spec))
	return path
}

// recordTakenForEnvelope points out a child of a body that has a body XPath but only fields.
func (d *diagnosis) recordTakenForEnvelope(node *outline.Child, spec *catalog.Spec) bool {
	if slices.ContainsFunc((&place{Child: node, decl: spec.Element}).children(), func(c *place) bool { return !c.isField() }) ||
		len(spec.Body) > 1 && spec.Body[0].Matches(node.Name) || len(node.Children)+len(node.Attrs) == 0 || len(spec.Wildcards) > 0 {
		return false
	}
	for _, c := range node.Children {
		if d.isDocument(&place{Child: c}, spec) {
			return false
		}
	}
	for _, record := range spec.Declared {
		if !record.Element.Type.HoldsText() {
			return false
		}
	}
	d.add(Loss, fmt.Sprintf("%s is taken for an inner envelope, because %s gives it a body XPath, but it holds only fields; "+
		"if it is a record, remove its body_xpath", node.Name.Local, spec.Element.Where()),
		append(d.refusals(&place{Child: node}, spec), envelope.NoBody(spec))...)
	return true
}

func (d *diagnosis) body(node *outline.Child, spec *catalog.Spec) {
	root := &place{Child: node, decl: spec.Element}
	bodies, steps := follow(root, spec.Body)
	if steps < len(spec.Body) {
		if len(node.Children) > 0 || steps == 0 {
			d.noMatch(root, spec, bodies, steps)
		}
		return
	}
	for _, body := range bodies {
		if d.tooLow(body, spec) || d.tooHigh(body, spec) {
			continue
		}
		if body.Repeats && len(body.Children) > 0 {
			d.add(Note, fmt.Sprintf("%s matches several %s elements, and their children come out; if it is a level too low and %[2]s is the record, %s",
				spec.DescribeBody(), body.Name.Local, aimAt(cmp.Or(body.parent, body), spec)))
		}
		for _, child := range body.Children {
			d.element(child, spec)
		}
	}
}

func aimAt(body *place, spec *catalog.Spec) string {
	if spec.AnyRecord {
		return "use --at " + body.path().String()
	}
	return fmt.Sprintf(`aim it at %s, the parent of the records: body_xpath="%s"`, body.path(), body.path().XPath())
}

func (d *diagnosis) noMatch(root *place, spec *catalog.Spec, reached []*place, steps int) {
	want, options, where := spec.Body[steps], []*place{root}, "the root is "+message.Type(root.Name)
	if steps > 0 {
		options = reached[0].children()
		where = fmt.Sprintf("%s has no %s; it holds %s", reached[0].path(), want.Name.Local, listNames(options))
	}
	for _, option := range options {
		if catalog.Resembles(option.Name.Local, want.Name.Local) {
			if want.AnySpace {
				want.Name.Space = option.Name.Space
			}
			where = fmt.Sprintf("at step %d, %s", steps+1, catalog.Difference(option.Name, want.Name))
			if spec.AnyRecord {
				where = fmt.Sprintf("at step %d the input has %s", steps+1, option.Name.Local)
			}
			if steps == len(spec.Body)-1 {
				root = option
			}
			break
		}
	}
	fix := "have it name the parent of the records"
	if body, _ := d.recordsBelow(root, spec); body != nil {
		fix = aimAt(body, spec)
	} else if len(root.path()) == len(spec.Body) {
		fix = aimAt(root, spec)
	}
	d.add(Refusal, fmt.Sprintf("%s matches nothing: %s; %s", spec.DescribeBody(), where, fix), envelope.NoBody(spec))
}

func listNames(places []*place) string {
	const most = 8
	names := []string{"nothing"}
	for i, p := range places[:min(most, len(places))] {
		names = append(names[:i], p.Name.Local)
	}
	if len(places) > most {
		names = append(names, "...")
	}
	return strings.Join(names, ", ")
}

// refusals returns why children of body are refused as records.
func (d *diagnosis) refusals(body *place, spec *catalog.Spec) (causes []string) {
	for _, child := range body.Children[:min(len(body.Children), 100)] {
		if err := d.opts.Resolve(child.Name, spec).Err; err != nil {
			causes = append(causes, err.Error())
		}
	}
	return causes
}

// tooLow reports a body that is itself a record, or lies inside one.
func (d *diagnosis) tooLow(body *place, spec *catalog.Spec) bool {
	children := body.children()
	if slices.ContainsFunc(children, func(c *place) bool { return d.isDocument(c, spec) }) {
		return false
	}
	refusals := d.refusals(body, spec)
	refused := len(refusals) > 0
	if !refused && slices.ContainsFunc(children, func(c *place) bool { return c.repeats }) {
		return false
	}
	// With no children it may be an empty batch, unless it holds data or can never hold more.
	barren := len(children) == 0 && (body.Repeats && len(body.Attrs) > 0 || body.decl != nil && len(body.decl.Type.Children()) == 0)
	fields := slices.ContainsFunc(children, (*place).isField) ||
		len(children) > 1 && body.Repeats && !slices.ContainsFunc(children, func(c *place) bool { return c.Parents < body.Count })

	var record *place
	for p := body; p.parent != nil; p = p.parent {
		if d.isDocument(p, spec) || record == nil && p.repeats && (fields || barren) {
			record = p
		}
	}
	if record == nil && body.parent != nil && body.decl != nil && (barren && len(body.Attrs) > 0 ||
		refused && !slices.ContainsFunc(children, func(c *place) bool { return !c.isField() || c.decl == nil })) {
		record = body
	}
	if record == nil {
		return false
	}
	effect := "would become messages: " + listNames(children)
	if len(children) == 0 {
		effect = "would become messages, and it has none"
	}
	d.add(Loss, fmt.Sprintf("%s is %s too low: %s is a record, so its fields %s; %s",
		spec.DescribeBody(), levels(len(body.path())-len(record.parent.path())), record.Name.Local, effect, aimAt(record.parent, spec)), refusals...)
	return true
}

// tooHigh reports a body whose child is a wrapper around the records.
func (d *diagnosis) tooHigh(body *place, spec *catalog.Spec) bool {
	better, record := d.recordsBelow(body, spec)
	if better == nil || better == body {
		return false
	}
	wrapper := better
	for wrapper.parent != body {
		wrapper = wrapper.parent
	}
	found := d.opts.Resolve(wrapper.Name, spec)
	if found.Spec != nil && found.Spec.Envelope || found.Spec == nil && d.opts.Catalog.NearMiss(wrapper.Name, spec) != nil {
		return false
	}
	distance, refusals := levels(len(better.path())-len(body.path())), d.refusals(body, spec)
	// A lone record with a list inside it looks much like a wrapper, but has something of its own.
	own := found.Spec != nil && found.Spec.Element != nil && found.Spec.Element.Global
	for p := better; p != body; p = p.parent {
		own = own || len(p.Attrs) > 0 || slices.ContainsFunc(p.children(), (*place).isField)
	}
	if own && !d.isDocument(record, spec) {
		d.add(Note, fmt.Sprintf("%s gives one %s, with the %s elements inside it; if it is %s too high and those are the records, %s",
			spec.DescribeBody(), wrapper.Name.Local, record.Name.Local, distance, aimAt(better, spec)))
		return false
	}
	text := fmt.Sprintf("%s is %s too high: its child %s wraps the %s records, which would come out as one message; %s",
		spec.DescribeBody(), distance, wrapper.Name.Local, record.Name.Local, aimAt(better, spec))
	if wrapper.decl != nil {
		text += fmt.Sprintf(` (or, if %s is the record, give it maxOccurs="unbounded")`, wrapper.Name.Local)
	}
	d.add(Warning, text, refusals...)
	return true
}

func levels(n int) string {
	if n == 1 {
		return "a level"
	}
	return fmt.Sprintf("%d levels", n)
}
