package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/xml/outline"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// shape points out fields that a record spells one way and its schema another.
// The record still splits, but nothing that follows the schema will find them.
func (d *diagnosis) shape(node *outline.Node, decl *xsd.Element) {
	element := func(local string) *xsd.Element {
		if children := decl.Type.Named(local).Children; len(children) > 0 {
			return children[0].Element
		}
		return nil
	}
	isAttribute := func(local string) bool { return len(decl.Type.Named(local).Attributes) > 0 }

	var asAttributes, asElements []string
	for _, a := range node.Attrs {
		if !isAttribute(a.Name) && element(a.Name) != nil {
			asAttributes = append(asAttributes, a.Name)
		}
	}
	misplaced := false
	for _, c := range node.Children {
		namesake := element(c.Name.Local)
		switch {
		case namesake == nil && isAttribute(c.Name.Local):
			asElements = append(asElements, c.Name.Local)
		case namesake == nil:
		case namesake.Name == c.Name:
			d.shape(c.Node, namesake)
		case !misplaced && !slices.ContainsFunc(decl.Type.Named(c.Name.Local).Children, func(other xsd.Child) bool { return other.Element.Name == c.Name }):
			misplaced = true
			d.add(Warning, fmt.Sprintf("field %s of %s does not match %s: %s; %s", c.Name.Local, node.Name.Local,
				namesake.Where(), catalog.Difference(c.Name, namesake.Name), formFix(c.Name, namesake)))
		}
	}
	if len(asAttributes) > 0 {
		d.add(Warning, fmt.Sprintf("%s has %s as attributes, but %s declares elements; declare attributes in the schema, "+
			"or have the source write elements (in SQL, FOR XML AUTO, ELEMENTS)", node.Name.Local, strings.Join(asAttributes, ", "), decl.Where()))
	}
	if len(asElements) > 0 {
		d.add(Warning, fmt.Sprintf("%s has %s as elements, but %s declares attributes; declare elements in the schema, "+
			"or have the source write attributes (in SQL, leave out ELEMENTS)", node.Name.Local, strings.Join(asElements, ", "), decl.Where()))
	}
}

func formFix(found tree.Name, decl *xsd.Element) string {
	switch {
	case decl.Global:
	case found.Space == decl.Schema.TargetNamespace:
		return `set elementFormDefault="qualified" in the schema`
	case found.Space == "":
		return `set elementFormDefault="unqualified" in the schema`
	}
	return "make the namespaces agree"
}

// properties points out promotions whose paths find nothing.
func (d *diagnosis) properties(node *outline.Child, spec *catalog.Spec) {
	for _, f := range spec.Fields {
		reached, steps := follow(&place{Child: node}, f.Path)
		if len(d.findings) == mostFindings {
			return
		} else if steps == len(f.Path) {
			continue
		}
		want, options := f.Path[steps], []tree.Name{node.Name}
		if want.Attribute && (f.Default != nil || want.Name.Space != "" ||
			steps > 0 && (reached[0].HasAttr(want.Name.Local) || want.AnyLocal && len(reached[0].Attrs) > 0)) {
			continue
		} else if steps > 0 {
			options = optionsAt(reached[0].Node, want.Attribute)
		}
		weight, why := Note, "the records that were looked at have no such node"
		for _, option := range options {
			if strings.EqualFold(option.Local, want.Name.Local) {
				if want.AnySpace {
					want.Name.Space = option.Space
				}
				weight, why = Warning, catalog.Difference(option, want.Name)+"; correct the property's XPath"
			}
		}
		d.add(weight, fmt.Sprintf("property %s gets no value from %s (%s): %s", f.Property.Key, f.Path, spec.Element.Where(), why))
	}
}

func optionsAt(node *outline.Node, attributes bool) (names []tree.Name) {
	if attributes {
		for _, a := range node.Attrs {
			names = append(names, tree.Name{Local: a.Name})
		}
		return names
	}
	for _, c := range node.Children {
		names = append(names, c.Name)
	}
	return names
}
