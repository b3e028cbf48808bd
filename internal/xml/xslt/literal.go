package xslt

import (
	"slices"

	"github.com/sheaf-engine/sheaf/internal/xml/tree"
	"github.com/sheaf-engine/sheaf/internal/xml/xpath"
)

func (c *compiler) literalElement(e element) instruction {
	type literalAttribute struct {
		name  *xpath.Name
		value func(*xpath.Context) string
	}
	at, name, sets, hasSets := c.place(e), c.aliased(e.Name()), instruction(nothing), false
	var attributes []literalAttribute
	for a := range e.Attributes {
		switch n := a.Name(); {
		case n.Name == tree.Name{Space: Namespace, Local: "use-attribute-sets"}:
			sets, hasSets = c.useSets(e, a.Value()), true
		case n.Space == "":
			attributes = append(attributes, literalAttribute{n, c.textTemplate(e, a.Value()).String})
		case n.Space != Namespace:
			attributes = append(attributes, literalAttribute{c.aliased(n), c.textTemplate(e, a.Value()).String})
		}
	}
	spaces := c.namespacesAt(e)
	if len(c.aliases) > 0 { // the name's prefix may then mean something else among them
		spaces = &namespaces{copied: slices.DeleteFunc(slices.Clone(spaces.copied), func(b binding) bool { return b.prefix == name.Prefix })}
	}
	children := e.children()
	if len(attributes) == 0 && !hasSets && len(children) == 1 && children[0].is("value-of") {
		if text := c.plainText(children); text != nil {
			at, text := c.place(children[0]), text.String
			return func(r *run) {
				r.at = at
				mark := r.Mark()
				r.out.leaf(name, spaces, text(&r.Context))
				r.Release(mark)
			}
		}
	}
	body := c.sequence(children, midway)
	return func(r *run) {
		r.at = at
		r.out.startLiteral(name, spaces)
		sets(r)
		for _, a := range attributes {
			r.at = at
			mark := r.Mark()
			r.out.attribute(a.name, a.value(&r.Context))
			r.Release(mark)
		}
		body(r)
		r.out.end()
	}
}

func (c *compiler) aliased(n *xpath.Name) *xpath.Name {
	if alias, ok := c.aliases[n.Space]; ok {
		return xpath.NewName(alias.prefix, n.Local, alias.space)
	}
	return n
}

// namespaces are those of a stretch of a stylesheet in which none is declared or excluded. Its elements share them.
type namespaces struct {
	extensions map[string]bool
	copied     []binding // what a literal element takes into the result
}

func (c *compiler) namespacesAt(e element) *namespaces {
	for !e.outermost() && !e.setsNamespaces() {
		e.Node, _ = e.Parent()
	}
	if known := c.namespaces[e]; known != nil {
		return known
	}
	spaces := &namespaces{extensions: e.listed("extension-element-prefixes")}
	excluded, taken := e.listed("exclude-result-prefixes"), map[string]bool{}
	for _, n := range e.AppendNamespaces(nil) {
		b := binding{n.Name().Local, n.Value()}
		if b.space == Namespace || excluded[b.space] || spaces.extensions[b.space] {
			continue
		}
		if alias, ok := c.aliases[b.space]; ok {
			b = alias
		}
		if b.space != "" && !taken[b.prefix] {
			spaces.copied, taken[b.prefix] = append(spaces.copied, b), true
		}
	}
	c.namespaces[e] = spaces
	return spaces
}

func (e element) setsNamespaces() bool {
	for range e.Declarations {
		return true
	}
	_, excludes := e.Attr(tree.Name{Space: Namespace, Local: "exclude-result-prefixes"})
	_, extends := e.Attr(tree.Name{Space: Namespace, Local: "extension-element-prefixes"})
	return excludes || extends
}
