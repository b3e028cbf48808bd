package xslt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/spelling"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
	"github.com/sheaf-engine/sheaf/internal/xml/xpath"
)

// An element is a node of a stylesheet, which may also be text.
type element struct{ xpath.Node }

// grammar lists the attributes of XSLT's elements. Those that are required have a star, and
// the first word says whether it stands at the top level, in a template, or in both or neither.
var grammar = map[string]string{
	"stylesheet": "neither *version id extension-element-prefixes exclude-result-prefixes",
	"transform":  "neither *version id extension-element-prefixes exclude-result-prefixes",
	"import":     "top *href", "include": "top *href", "strip-space": "top *elements", "preserve-space": "top *elements",
	"output": "top method version encoding omit-xml-declaration standalone doctype-public doctype-system cdata-section-elements indent media-type",
	"key":    "top *name *match *use",
	"decimal-format": "top name decimal-separator grouping-separator infinity minus-sign NaN percent per-mille zero-digit digit " +
		"pattern-separator",
	"namespace-alias": "top *stylesheet-prefix *result-prefix", "attribute-set": "top *name use-attribute-sets",
	"template": "top match name priority mode", "variable": "both *name select", "param": "top *name select",
	"apply-templates": "template select mode", "apply-imports": "template", "call-template": "template *name", "with-param": "neither *name select",
	"for-each": "template *select", "sort": "neither select lang data-type order case-order",
	"if": "template *test", "choose": "template", "when": "neither *test", "otherwise": "neither",
	"value-of": "template *select disable-output-escaping", "text": "template disable-output-escaping",
	"element": "template *name namespace use-attribute-sets", "attribute": "template *name namespace",
	"comment": "template", "processing-instruction": "template *name", "copy": "template use-attribute-sets", "copy-of": "template *select",
	"number":  "template level count from value format lang letter-value grouping-separator grouping-size",
	"message": "template terminate", "fallback": "template",
}

// standsIn reports whether XSLT has an element of this name for the top level, or for templates.
func standsIn(local, where string) bool {
	rule := grammar[local]
	return strings.HasPrefix(rule, where) || strings.HasPrefix(rule, "both")
}

func (e element) fail(format string, args ...any) {
	panic(&Error{e.Doc.Path, e.Line(), fmt.Sprintf(format, args...)})
}

// object is fail, but for a later version of XSLT, in which the fault may be none.
func (e element) object(format string, args ...any) {
	if !e.lenient() {
		e.fail(format, args...)
	}
}

// is reports whether it is the XSLT element with this local name.
func (e element) is(local string) bool {
	return e.Kind() == xpath.Element && e.Name().Name == tree.Name{Space: Namespace, Local: local}
}

func (e element) isXSLT() bool { return e.Kind() == xpath.Element && e.Name().Space == Namespace }

func (e element) String() string {
	if e.Kind() == xpath.Text {
		return fmt.Sprintf("the text %q", scan.Clip(strings.TrimSpace(e.Value())))
	}
	return e.Name().Qualified
}

func (e element) children() (all []element) {
	for child := range e.Children {
		all = append(all, element{child})
	}
	return all
}

// parts is children for an element that holds no text, where xml:space may have kept some whitespace.
func (e element) parts() []element { return slices.DeleteFunc(e.children(), element.blank) }

// leading takes out of the children those XSLT elements of one name that have only whitespace before them.
func (e element) leading(local string) (those, rest []element) {
	all := e.children()
	for ; len(all) > 0 && (all[0].is(local) || all[0].blank()); all = all[1:] {
		if all[0].is(local) {
			those = append(those, all[0])
		} else {
			rest = append(rest, all[0])
		}
	}
	return those, append(rest, all...)
}

func (e element) blank() bool {
	return e.Kind() == xpath.Text && strings.Trim(e.Value(), " \t\r\n") == ""
}

func (e element) attr(local string) (value string, ok bool) { return e.Attr(tree.Name{Local: local}) }

func (e element) has(local string) bool {
	_, ok := e.attr(local)
	return ok
}

// word returns an attribute in which surrounding whitespace means nothing.
func (e element) word(local string) string {
	value, _ := e.attr(local)
	return strings.TrimSpace(value)
}

// inherited yields a setting of the stylesheet element, or of a literal one, from each that has it, innermost first.
func (e element) inherited(local string) func(yield func(element, string) bool) {
	return func(yield func(element, string) bool) {
		for n, more := e.Node, true; more; n, more = n.Parent() {
			at, name := element{n}, tree.Name{Space: Namespace, Local: local}
			if at.is("stylesheet") || at.is("transform") {
				name.Space = ""
			}
			if value, ok := n.Attr(name); ok && !yield(at, value) {
				return
			}
		}
	}
}

// lenient reports whether it belongs to a later version of XSLT, so that what is unknown fails only if it is used.
func (e element) lenient() bool {
	for _, version := range e.inherited("version") {
		return xpath.ParseNumber(version) != 1
	}
	return false
}

// listed returns the namespaces of the prefixes in an inherited setting.
func (e element) listed(setting string) map[string]bool {
	spaces := map[string]bool{}
	for at, prefixes := range e.inherited(setting) {
		for prefix := range strings.FieldsSeq(prefixes) {
			spaces[at.namespace(prefix)] = true
		}
	}
	return spaces
}

func (e element) outermost() bool {
	parent, _ := e.Parent()
	return parent.Kind() == xpath.Root
}

// outerPrefixes are those that a stylesheet's outermost element declares, which may be many. They are its document's Host.
type outerPrefixes map[string]string

// Lookup returns the namespace of a prefix.
func (e element) Lookup(prefix string) (space string, ok bool) {
	for ; !e.outermost(); e.Node, _ = e.Parent() {
		for d := range e.Declarations {
			if d.Name().Local == prefix {
				return d.Value(), true
			}
		}
	}
	space, ok = e.Doc.Host.(outerPrefixes)[prefix]
	return space, ok
}

// namespace returns that of a prefix, which may be #default.
func (e element) namespace(prefix string) string {
	space, ok := e.Lookup(strings.TrimPrefix(prefix, "#default"))
	if !ok {
		e.object("the prefix %s is not declared; add xmlns:%[1]s", prefix)
	}
	return space
}

// check refuses an XSLT element that lacks an attribute or has one too many.
func (e element) check() {
	words := strings.Fields(grammar[e.Name().Local])[1:]
	for i, word := range words {
		if words[i] = strings.TrimPrefix(word, "*"); word[0] != '*' || e.has(words[i]) {
			continue
		} else if !e.lenient() || word != "*select" && word != "*use" { // which later versions can do without
			e.fail("%s needs the attribute %s", e, words[i])
		}
	}
	for a := range e.Attributes {
		if name := a.Name(); name.Space == Namespace || name.Space == "" && !slices.Contains(words, name.Local) {
			e.object("%s has no attribute %s; %s", e, name.Qualified, spelling.Advice(name.Local, words))
		}
	}
}

func (e element) empty() {
	if parts := e.parts(); len(parts) > 0 {
		parts[0].object("%s must be empty, but holds %s", e, parts[0])
	}
}

// choice returns an attribute that must be one of some words, or else the first of them.
func (e element) choice(local string, words ...string) string {
	switch word := e.word(local); {
	case slices.Contains(words, word):
		return word
	case e.has(local):
		e.object("expected %s for %s but found %q", strings.Join(words, " or "), local, word)
	}
	return words[0]
}

func (e element) yes(local string) bool { return e.choice(local, "no", "yes") == "yes" }

// splitName checks a qualified name.
func splitName(qualified string) (prefix, local string, ok bool) {
	prefix, local, prefixed := strings.Cut(qualified, ":")
	if !prefixed {
		prefix, local = "", prefix
	}
	return prefix, local, scan.IsName(local) && !strings.Contains(local, ":") && (!prefixed || scan.IsName(prefix))
}

// expand resolves a qualified name, in which the default namespace has no part.
func (e element) expand(qualified string) (tree.Name, error) {
	prefix, local, ok := splitName(strings.TrimSpace(qualified))
	if !ok {
		return tree.Name{}, fmt.Errorf("expected a name but found %q", scan.Clip(qualified))
	} else if prefix == "" {
		return tree.Name{Local: local}, nil
	}
	space, ok := e.Lookup(prefix)
	if !ok {
		return tree.Name{}, fmt.Errorf("the prefix %s is not declared; add xmlns:%[1]s", prefix)
	}
	return tree.Name{Space: space, Local: local}, nil
}

// name returns what the element declares or refers to.
func (e element) name() tree.Name {
	name, err := e.expand(e.word("name"))
	if err != nil {
		e.fail("%v", err)
	}
	return name
}

// optionalName returns an attribute that is a qualified name. That is the zero name if it is absent, or is something that only a later version allows.
func (e element) optionalName(local string) tree.Name {
	name, err := e.expand(e.word(local))
	if err != nil && e.has(local) {
		e.object("%v", err)
	}
	return name
}
