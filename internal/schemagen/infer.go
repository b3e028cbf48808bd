package schemagen

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/xml/outline"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
)

// InferOptions adjust an inferred schema.
type InferOptions struct {
	// At makes it an envelope whose records are the children at this path.
	At catalog.Path
	// Promote lists fields to promote, by their paths from the sample's root.
	Promote []catalog.Path
	// Separate allows a file for each namespace, and a property schema. Without
	// it there is one file, and wildcards stand for other namespaces.
	Separate bool
}

// Infer writes schemas that the samples in o are valid against. The outline must
// have ShareForeign set. Omitted lists the namespaces that are left to wildcards.
func Infer(o *outline.Outline, opts InferOptions) (files []File, omitted []string, err error) {
	g := inference{
		InferOptions: opts, root: o.Root().Node, properties: newPropertySchema(o.Root().Name, opts.Separate),
		promotions: map[*outline.Node][]*tag{}, globals: map[tree.Name]*outline.Node{},
	}
	if err := g.annotate(); err != nil {
		return nil, nil, err
	}
	for _, root := range o.Top.Children {
		if root.Owner == g.root.Owner || opts.Separate {
			g.global(root.Node)
		} else {
			g.omit(root.Owner)
		}
	}
	if g.body != nil {
		g.documents[0].info = newTag("b:schemaInfo", "is_envelope", "yes")
	}
	for _, d := range g.documents {
		files = append(files, d.file())
	}
	return append(files, g.properties.files()...), g.omitted, nil
}

type inference struct {
	InferOptions
	root, body *outline.Node
	bodyPath   catalog.Path
	promotions map[*outline.Node][]*tag
	properties *propertySchema

	documents []*document
	globals   map[tree.Name]*outline.Node
	omitted   []string
}

// find follows a path of local names. It returns the elements on it, and the path with namespaces.
func (g *inference) find(path catalog.Path) (steps []*outline.Child, exact catalog.Path, value *outline.Values, err error) {
	options := []*outline.Child{{Node: g.root}}
	for n, t := range path {
		if t.Attribute {
			attrs := steps[n-1].Attrs
			if i := slices.IndexFunc(attrs, func(a *outline.Attr) bool { return a.Name == t.Name.Local }); i >= 0 {
				return steps, append(exact, catalog.Test{Name: t.Name, Attribute: true}), &attrs[i].Values, nil
			}
		} else if i := slices.IndexFunc(options, func(c *outline.Child) bool { return t.Matches(c.Name) }); i >= 0 {
			steps, exact = append(steps, options[i]), append(exact, catalog.Test{Name: options[i].Name})
			options = options[i].Children
			continue
		}
		var names []string
		for _, option := range options[:min(len(options), 12)] {
			names = append(names, option.Name.Local)
		}
		return nil, nil, nil, fmt.Errorf("the sample has no %s; the elements at that level are: %s", path[:n+1], strings.Join(names, ", "))
	}
	return steps, exact, &steps[len(steps)-1].Values, nil
}

func (g *inference) annotate() error {
	if g.At != nil {
		steps, exact, _, err := g.find(g.At)
		if err != nil {
			return err
		}
		if g.body, g.bodyPath = steps[len(steps)-1].Node, exact; g.body.Owner != g.root.Owner && !g.Separate {
			return fmt.Errorf("%s is in another namespace than the root, which takes a second schema file; use -o DIR", g.At)
		}
	}
	for _, path := range g.Promote {
		steps, exact, value, err := g.find(path)
		if err != nil {
			return err
		}
		if n := len(g.bodyPath); n > 0 && len(steps) > n && steps[n-1].Node == g.body {
			steps, exact = steps[n:], exact[n:] // a field of a record
		}
		switch last := steps[len(steps)-1]; {
		case slices.ContainsFunc(steps[1:], func(c *outline.Child) bool { return c.Repeats }):
			return fmt.Errorf("%s repeats, and a property has one value; promote a field that does not, or split above it with --at", path)
		case len(last.Children) > 0 && len(exact) == len(steps):
			return fmt.Errorf("%s holds elements, and a property is one value; promote one of its fields", path)
		case steps[0].Owner != g.root.Owner && !g.Separate:
			return fmt.Errorf("%s is in a record of another namespace, which takes a second schema file; use -o DIR", path)
		}
		promotion, err := g.properties.promote(exact, value.Type())
		if err != nil {
			return err
		}
		g.promotions[steps[0].Node] = append(g.promotions[steps[0].Node], promotion)
	}
	return nil
}

func (g *inference) omit(namespace string) {
	if !slices.Contains(g.omitted, namespace) {
		g.omitted = append(g.omitted, namespace)
	}
}

// documentFor returns the schema of a node's namespace, which is named after its first element.
func (g *inference) documentFor(n *outline.Node) *document {
	for _, d := range g.documents {
		if d.namespace == n.Name.Space {
			return d
		}
	}
	d := &document{name: n.Name.Local + ".xsd", namespace: n.Name.Space}
	for _, other := range g.documents {
		if strings.EqualFold(other.name, d.name) {
			d.name = n.Name.Local + "-" + strconv.Itoa(len(g.documents)+1) + ".xsd"
		}
	}
	d.qualified = d.namespace != "" && slices.ContainsFunc(n.Children, func(c *outline.Child) bool { return c.Name.Space == d.namespace })
	g.documents = append(g.documents, d)
	return d
}

// global declares n at the top of its namespace's schema, once.
func (g *inference) global(n *outline.Node) *document {
	d := g.documentFor(n)
	if g.globals[n.Name] == nil {
		g.globals[n.Name] = n
		element := newTag("xs:element", "name", n.Name.Local)
		d.elements = append(d.elements, element)
		g.define(d, element, n)
	}
	return d
}

func (g *inference) define(d *document, element *tag, n *outline.Node) {
	var body catalog.Path
	if n == g.root {
		body = g.bodyPath
	}
	if len(g.promotions[n]) > 0 {
		d.properties = g.properties
	}
	element.set("nillable", when(n.Nil, "true")).add(rootInfo(body, g.promotions[n]))
	valueType := "xs:" + n.Type().Name
	plain := len(n.Attrs) == 0 && !n.ForeignAttrs
	switch {
	case n.Retyped: // xsi:type picks among types that a sample does not show
	case len(n.Children) > 0 || n == g.body:
		element.add(newTag("xs:complexType", "mixed", when(n.HasText, "true")).add(g.content(d, n)).add(attributes(n)...))
	case plain:
		element.set("type", valueType)
	case !n.Filled:
		element.add(newTag("xs:complexType").add(attributes(n)...))
	default:
		element.add(newTag("xs:complexType").add(newTag("xs:simpleContent").add(newTag("xs:extension", "base", valueType).add(attributes(n)...))))
	}
}

func attributes(n *outline.Node) (tags []*tag) {
	for _, a := range n.Attrs {
		tags = append(tags, newTag("xs:attribute", "name", a.Name, "type", "xs:"+a.Type().Name, "use", when(a.Count == n.Count, "required")))
	}
	if n.ForeignAttrs {
		tags = append(tags, newTag("xs:anyAttribute", "namespace", "##other", "processContents", "lax"))
	}
	return tags
}

func (g *inference) content(d *document, n *outline.Node) *tag {
	wild := func(c *outline.Child) bool { return c.Owner != n.Owner && !g.Separate }
	wildcards := 0
	for _, c := range n.Children {
		if wild(c) {
			wildcards++
		}
	}
	// Records come in any order and number, and two wildcards in a sequence could clash.
	anyOrder := n.Unordered || n == g.body || wildcards > 1
	group := newTag("xs:sequence")
	if anyOrder {
		group = newTag("xs:choice", "minOccurs", "0", "maxOccurs", "unbounded")
	}
	var wildSpaces []string
	for _, c := range n.Children {
		var particle *tag
		switch {
		case !wild(c):
			particle = g.particle(d, n, c.Node)
		case slices.Contains(wildSpaces, c.Owner):
			continue
		default:
			g.omit(c.Owner)
			wildSpaces = append(wildSpaces, c.Owner)
			particle = newTag("xs:any", "namespace", c.Owner, "processContents", "lax")
		}
		if group.add(particle); !anyOrder {
			particle.set("minOccurs", when(c.Parents < n.Count, "0"), "maxOccurs", when(c.Repeats, "unbounded"))
		}
	}
	if len(n.Children) == 0 {
		group.add(newTag("xs:any", "processContents", "lax"))
	}
	return group
}

func (g *inference) particle(d *document, parent, n *outline.Node) *tag {
	foreign := n.Owner != parent.Owner
	// BizTalk finds a record by its global declaration.
	record := parent == g.body && n.Name.Space == d.namespace && g.globals[n.Name] == nil
	if foreign || record {
		if home := g.global(n); home != d {
			d.refer(home.namespace, home.name)
		}
		return newTag("xs:element", "ref", d.qname(n.Name))
	}
	form := when(d.qualified && n.Name.Space == "", "unqualified") + when(!d.qualified && n.Name.Space != "", "qualified")
	element := newTag("xs:element", "name", n.Name.Local, "form", form)
	g.define(d, element, n)
	return element
}
