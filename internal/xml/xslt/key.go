package xslt

import (
	"slices"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/xml/xpath"
)

// A key is all the xsl:key elements of one name.
type key struct {
	name  string
	parts []keyPart
	// varies means that one document may have another index in the next transformation.
	varies bool
}

type keyPart struct {
	patterns []*xpath.Pattern
	use      *xpath.Expr
}

func (c *compiler) key(e element) (body func()) {
	name := e.name()
	if c.keys[name] == nil {
		c.keys[name] = &key{name: e.word("name")}
	}
	e.empty()
	return func() {
		k, before := c.keys[name], c.varying
		k.parts = append(k.parts, keyPart{c.patterns(e, e.word("match")), c.expr(e, "use")})
		k.varies = k.varies || c.varying > before
	}
}

// An index has the nodes for each value of a key, in document order. It is nil while it is being built.
type index map[string]*[]xpath.Node

// indexesOf returns a document's, which it holds itself so that they go when it does.
func indexesOf(doc *xpath.Document) map[*key]index {
	if doc.Host == nil {
		doc.Host = map[*key]index{}
	}
	return doc.Host.(map[*key]index)
}

func matchesAny(c *xpath.Context, patterns []*xpath.Pattern, n xpath.Node) bool {
	for _, p := range patterns {
		if p.Kinds>>n.Kind()&1 != 0 && p.Matches(c, n) {
			return true
		}
	}
	return false
}

func (r *run) index(k *key, doc *xpath.Document) index {
	indexes := indexesOf(doc)
	if built, begun := indexes[k]; built != nil {
		return built
	} else if begun {
		xpath.Fail("the key %s is defined by way of itself", k.name)
	}
	indexes[k] = nil
	built, size, outer, mark := index{}, 0, r.focus(), r.Mark()
	for n := range doc.All {
		for _, part := range k.parts {
			if r.current = n; !matchesAny(&r.Context, part.patterns, n) {
				continue
			}
			r.restore(focus{n, n, 1, 1})
			value := part.use.Value(&r.Context)
			for text := range value.Texts {
				if nodes := built[text]; nodes == nil {
					built[strings.Clone(text)], size = &[]xpath.Node{n}, size+80+len(text)
				} else if (*nodes)[len(*nodes)-1] != n {
					*nodes, size = append(*nodes, n), size+16
				}
			}
			r.checkTable("the values of a key", size, doc)
			r.Release(mark)
		}
	}
	r.restore(outer)
	if indexes[k] = built; doc != &r.source && (r.loaded[doc.Path] == nil || r.loaded[doc.Path].doc != doc) { // a fragment
		r.Hold(size)
	}
	return built
}

func (x index) nodes(text string) []xpath.Node {
	if nodes := x[text]; nodes != nil {
		return slices.Clip(*nodes)
	}
	return nil
}

// keyFunction gives a group as it stands in the index, so that asking for its first node, or its size, takes no time.
func keyFunction(c *compiler, e element, args []*xpath.Expr) *xpath.Expr {
	c.varying++
	which := lookUp(e, "key", args[0], c.keys)
	return xpath.NodesExpr(func(c *xpath.Context) []xpath.Node {
		x, value := runOf(c).index(which(c), c.Node.Doc), args[1].Value(c)
		if value.Type != xpath.NodeSet || len(value.Nodes) == 1 {
			return x.nodes(value.String())
		}
		mark, seen := c.Mark(), map[string]bool{}
		for text := range value.Texts {
			if !seen[text] {
				seen[text] = true
				c.PushAll(x.nodes(text))
			}
		}
		return c.Ordered(mark)
	}).Using(xpath.UsesNode)
}
