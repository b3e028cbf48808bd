package xslt

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/xpath"
)

// construction compiles one of the instructions that make nodes.
func (c *compiler) construction(e element) instruction {
	at := c.place(e)
	switch e.Name().Local {
	case "text":
		return writeText(textOf(e), e.yes("disable-output-escaping"))
	case "value-of":
		e.empty()
		text, raw := c.expr(e, "select").String, e.yes("disable-output-escaping")
		return func(r *run) {
			r.at = at
			mark := r.Mark()
			r.out.text(text(&r.Context), raw)
			r.Release(mark)
		}
	case "element":
		name, sets, body := c.computedName(e), c.useSets(e, e.word("use-attribute-sets")), c.sequence(e.children(), midway)
		return func(r *run) {
			r.at = at
			r.out.start(name(r))
			sets(r)
			body(r)
			r.out.end()
		}
	case "attribute":
		name, content := c.computedName(e), c.textContent(e)
		return func(r *run) {
			r.at = at
			mark := r.Mark()
			n, value := name(r), content(r)
			r.at = at
			r.out.attribute(n, value)
			r.Release(mark)
		}
	case "comment", "processing-instruction":
		return c.remark(e, at)
	case "copy":
		return c.copy(e, at)
	}
	e.empty()
	value := c.expr(e, "select").Value
	return func(r *run) {
		r.at = at
		mark := r.Mark()
		r.out.copyValue(value(&r.Context))
		r.Release(mark)
	}
}

func textOf(e element) string {
	for _, child := range e.children() {
		if child.Kind() != xpath.Text {
			child.fail("%s can hold only text, not %s", e, child)
		}
	}
	return e.Value()
}

func writeText(text string, raw bool) instruction {
	if text == "" {
		return nothing
	}
	return func(r *run) { r.out.text(text, raw) }
}

func (c *compiler) remark(e element, at int) instruction {
	content := c.textContent(e)
	if e.is("comment") {
		return func(r *run) { r.out.remark(xpath.Comment, "", content(r)) }
	}
	target := derived(e, func(name []string) (string, error) {
		if prefix, _, ok := splitName(name[0]); !ok || prefix != "" || strings.EqualFold(name[0], "xml") {
			return "", fmt.Errorf("%q cannot be the name of a processing instruction", scan.Clip(name[0]))
		}
		return name[0], nil
	}, c.attributeTemplate(e, "name", ""))
	return func(r *run) {
		r.at = at
		r.out.remark(xpath.ProcInst, target(&r.Context), content(r))
	}
}

func (c *compiler) copy(e element, at int) instruction {
	sets, body := c.useSets(e, e.word("use-attribute-sets")), c.sequence(e.children(), midway)
	return func(r *run) {
		switch r.at = at; r.Node.Kind() {
		case xpath.Root:
			sets(r)
			body(r)
		case xpath.Element:
			r.out.startCopy(r.Node)
			sets(r)
			body(r)
			r.out.end()
		default:
			r.out.copyNode(r.Node, false)
		}
	}
}

// computedName compiles the name of an xsl:element or xsl:attribute.
func (c *compiler) computedName(e element) func(*run) *xpath.Name {
	qualified, space := c.attributeTemplate(e, "name", ""), c.attributeTemplate(e, "namespace", "")
	given, isElement := e.has("namespace"), e.is("element")
	resolve := func(names *xpath.Names, qualified, space string) (*xpath.Name, error) {
		prefix, local, ok := splitName(qualified)
		if !ok || !isElement && qualified == "xmlns" {
			return nil, fmt.Errorf("%q cannot be the name of an %s", scan.Clip(qualified), e.Name().Local)
		}
		if !given && (prefix != "" || isElement) {
			if space, ok = e.Lookup(prefix); !ok {
				return nil, fmt.Errorf("the prefix of %s is not declared; add xmlns:%s, or give a namespace", qualified, prefix)
			}
		}
		switch {
		case space == scan.XMLNSNamespace:
			return nil, errors.New("a namespace declaration cannot be made as an element or attribute")
		case space == scan.XMLNamespace:
			qualified = "xml:" + local
		case space == "" || prefix == "xml" || prefix == "xmlns":
			qualified = local
		}
		return names.Get(qualified, space), nil
	}
	if qualified.Constant != nil && space.Constant != nil {
		name, err := resolve(new(xpath.Names), qualified.Constant.String(), space.Constant.String())
		if err != nil {
			e.fail("%v", err)
		}
		return func(*run) *xpath.Name { return name }
	}
	return func(r *run) *xpath.Name {
		name, err := resolve(&r.reader.Names, qualified.String(&r.Context), space.String(&r.Context))
		if err != nil {
			xpath.Fail("%v", err)
		}
		r.checkTable("the names that it makes", r.reader.Names.Size(), &r.source)
		return name
	}
}

// plainText compiles children that are only text and values, and returns nil for any others.
func (c *compiler) plainText(children []element) *xpath.Expr {
	if slices.ContainsFunc(children, func(e element) bool {
		return e.Kind() != xpath.Text && (!e.is("text") && !e.is("value-of") || e.has("disable-output-escaping"))
	}) {
		return nil
	}
	parts := make([]*xpath.Expr, len(children))
	for i, e := range children {
		if e.isXSLT() {
			e.check()
		}
		if e.is("value-of") {
			e.empty()
			parts[i] = c.expr(e, "select")
		} else {
			parts[i] = xpath.Literal(textOf(e))
		}
	}
	return joined(parts)
}

// captured compiles a body for capture, which takes the stack of three levels.
func (c *compiler) captured(children []element) instruction {
	c.frame.nesting += 2
	body := c.sequence(children, midway)
	c.frame.nesting -= 2
	return body
}

// textContent compiles the content of an attribute, a comment or a processing instruction.
func (c *compiler) textContent(e element) func(*run) string {
	if text := c.plainText(e.children()); text != nil {
		return func(r *run) string { return text.String(&r.Context) }
	}
	body, within := c.captured(e.children()), e.String()
	return func(r *run) string { return r.capture(body, within).Text }
}

func (c *compiler) fragment(e element, children []element) func(*run) xpath.Value {
	at := c.place(e)
	if text := c.plainText(children); text != nil {
		hollow := slices.ContainsFunc(children, func(e element) bool { return e.is("value-of") })
		return func(r *run) xpath.Value {
			r.at = at
			mark := r.Mark()
			v := r.textFragment(text.String(&r.Context), hollow)
			r.Shrink(mark, &v)
			return v
		}
	}
	body := c.captured(children)
	return func(r *run) xpath.Value { return r.capture(body, "") }
}
