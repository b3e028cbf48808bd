package catalog

import (
	"fmt"

	"github.com/sheaf-engine/sheaf/internal/lazy"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
	"github.com/sheaf-engine/sheaf/internal/xml/xpath"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// A Query is a promotion whose XPath cannot be followed as the input streams by, and so needs a tree.
type Query struct {
	Property *message.Property
	Expr     *xpath.Expr
}

var noNamespace = lazy.Regexp(`namespace-uri\(\s*\.?\s*\)\s*=\s*(''|"")`)

func (b *builder) query(s *Spec, src xsd.Source, text string) {
	adopted := text
	if src.Schema.Chameleon {
		adopted = noNamespace().ReplaceAllLiteralString(text, `(namespace-uri()='' or namespace-uri()="`+src.Schema.TargetNamespace+`")`)
	}
	expr, err := xpath.Compile(adopted, xpath.Scope{Namespace: func(prefix string) (string, bool) {
		name, ok := src.Node.Resolve(prefix + ":any")
		return name.Space, ok
	}})
	if err != nil {
		s.Err = fmt.Errorf("%s: cannot follow the property XPath %s: %w", src.Where(), text, err)
		return
	}
	if isDistinguished(src) {
		s.Queries = append(s.Queries, Query{b.properties.entry(tree.Name{Space: message.DistinguishedNamespace, Local: text}, xsd.String, text), expr})
	}
	if qname := src.Node.Attr("name"); qname != "" {
		p, err := b.properties.promoted(src, qname, xsd.String)
		if s.Queries = append(s.Queries, Query{p, expr}); err != nil {
			s.Err = err
		}
	}
}
