package catalog

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/flatfile"
	"github.com/sheaf-engine/sheaf/internal/lazy"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// A Path is an XPath that can be followed while streaming: child steps from the
// root, of which the last may be an attribute.
type Path []Test

// A Test is one step of a Path.
type Test struct {
	Name               tree.Name
	AnyLocal, AnySpace bool
	Attribute          bool
	// Position, if not zero, picks one of the matching children or, with OfAll, of all children.
	Position int
	OfAll    bool
}

// Matches reports whether a name passes the test, whatever its position.
func (t *Test) Matches(name tree.Name) bool {
	return (t.AnyLocal || name.Local == t.Name.Local) && (t.AnySpace || name.Space == t.Name.Space)
}

// String spells the path by local names, as in /Batch/Records.
func (p Path) String() string {
	var b strings.Builder
	for _, t := range p {
		if b.WriteByte('/'); t.Attribute {
			b.WriteByte('@')
		}
		if b.WriteString(t.Name.Local); t.AnyLocal {
			b.WriteByte('*')
		}
		if t.Position > 0 {
			b.WriteString("[" + strconv.Itoa(t.Position) + "]")
		}
	}
	return b.String()
}

// XPath spells a path of exact names and wildcards as BizTalk's schema editor does.
func (p Path) XPath() string {
	quote := func(s string) string {
		if strings.Contains(s, "'") {
			return `"` + s + `"`
		}
		return "'" + s + "'"
	}
	var b strings.Builder
	for _, t := range p {
		if b.WriteByte('/'); t.Attribute {
			b.WriteByte('@')
		}
		if b.WriteByte('*'); !t.AnyLocal {
			b.WriteString("[local-name()=" + quote(t.Name.Local) + " and namespace-uri()=" + quote(t.Name.Space) + "]")
		}
	}
	return b.String()
}

// LocalPath reads a path of local names, such as /Batch/Records or /Batch/@id.
func LocalPath(text string) (Path, error) {
	var p Path
	for step := range strings.SplitSeq(strings.TrimSuffix(strings.TrimPrefix(text, "/"), "/"), "/") {
		step, attribute := strings.CutPrefix(step, "@")
		if prefix, local, prefixed := strings.Cut(step, ":"); prefixed && scan.IsName(prefix) {
			step = local
		}
		if step != "*" && !scan.IsName(step) || len(p) > 0 && p[len(p)-1].Attribute || attribute && len(p) == 0 {
			return nil, fmt.Errorf("expected a path of element names from the root, such as /Batch/Records, but found %q", text)
		}
		t := Test{AnySpace: true, AnyLocal: step == "*", Attribute: attribute}
		if !t.AnyLocal {
			t.Name.Local = step
		}
		p = append(p, t)
	}
	return p, nil
}

// BodyPath is LocalPath for the parent of records.
func BodyPath(text string) (Path, error) {
	p, err := LocalPath(text)
	if err == nil && p[len(p)-1].Attribute {
		return nil, fmt.Errorf("expected the path of an element but %q ends in an attribute", text)
	}
	return p, err
}

var (
	pathStep      = lazy.Regexp(`^\s*/\s*(@?)\s*([^\s/\[\]()@|]+)`)
	pathText      = lazy.Regexp(`^\s*/\s*text\(\s*\)\s*$`)
	pathCondition = lazy.Regexp(`^\s*(?:(local-name|namespace-uri|position)\(\s*\.?\s*\)\s*=\s*)?('[^']*'|"[^"]*"|\d+)\s*(and\b|\])`)

	errUnsupportedPath = errors.New("only steps from the root like /*[local-name()='A' and namespace-uri()='urn:a'] " +
		"or /p:A, a position, and a last step to an attribute are supported")
)

// parsePath reads an XPath whose prefixes are those in scope at node.
func parsePath(xpath string, node *tree.Element) (p Path, err error) {
	for rest := xpath; strings.TrimSpace(rest) != "" && (len(p) == 0 || !pathText().MatchString(rest)); {
		m := pathStep().FindStringSubmatch(rest)
		if m == nil || len(p) > 0 && p[len(p)-1].Attribute || len(p) == 0 && m[1] != "" {
			return nil, errUnsupportedPath
		}
		t := Test{Attribute: m[1] != ""}
		if err = t.setName(m[2], node); err != nil {
			return nil, err
		}
		for rest = strings.TrimSpace(rest[len(m[0]):]); strings.HasPrefix(rest, "["); rest = strings.TrimSpace(rest) {
			if rest, err = t.addPredicate(rest[1:]); err != nil {
				return nil, err
			}
		}
		p = append(p, t)
	}
	if len(p) == 0 {
		return nil, errUnsupportedPath
	}
	return p, nil
}

func (t *Test) setName(qname string, node *tree.Element) error {
	prefix, local, prefixed := strings.Cut(qname, ":")
	if !prefixed {
		local = qname
	}
	if t.AnyLocal = local == "*"; !t.AnyLocal {
		if t.Name.Local = local; !scan.IsName(local) {
			return errUnsupportedPath
		}
	}
	if t.AnySpace = qname == "*"; prefixed {
		name, ok := node.Resolve(qname)
		if t.Name.Space = name.Space; !ok {
			return fmt.Errorf("its prefix %s is not declared", prefix)
		}
	}
	return nil
}

// addPredicate reads one predicate from just inside its bracket.
func (t *Test) addPredicate(text string) (rest string, err error) {
	before, position := *t, 0
	for first := true; ; first = false {
		m := pathCondition().FindStringSubmatch(text)
		if m == nil {
			return "", errUnsupportedPath
		}
		function, value, last := m[1], m[2], m[3] == "]"
		quoted := value[0] == '\'' || value[0] == '"'
		if text = text[len(m[0]):]; quoted {
			value = value[1 : len(value)-1]
		}
		switch {
		case function == "local-name" && t.AnyLocal:
			t.Name.Local, t.AnyLocal = value, false
		case function == "namespace-uri" && t.AnySpace:
			t.Name.Space, t.AnySpace = value, false
		case function == "position" && position == 0, function == "" && !quoted && first && last:
			if position, _ = strconv.Atoi(value); position < 1 || t.Attribute || t.Position != 0 {
				return "", errUnsupportedPath
			}
		default:
			return "", errUnsupportedPath
		}
		if last {
			break
		}
	}
	// A position counts the nodes that passed the tests before its own predicate.
	narrowed := t.AnyLocal != before.AnyLocal || t.AnySpace != before.AnySpace
	unfiltered := before.AnyLocal && before.AnySpace
	if position > 0 {
		t.Position, t.OfAll = position, unfiltered
	}
	if t.Position > 0 && narrowed && !t.OfAll {
		return "", errUnsupportedPath
	}
	return text, nil
}

// A Declaration is what a schema says about a node. It has one of Element and Attribute.
type Declaration struct {
	Element   *xsd.Element
	Attribute *xsd.Attribute
	Repeats   bool
}

// Declarations returns the declaration of each step of a path, as far as there is one.
func (p Path) Declarations(root *xsd.Element) []Declaration {
	if root == nil || !p[0].Matches(root.Name) {
		return nil
	}
	found := []Declaration{{Element: root}}
	for _, t := range p[1:] {
		next, ok := t.declaration(found[len(found)-1].Element.Type)
		if !ok {
			break
		}
		found = append(found, next)
	}
	return found
}

func (t *Test) declaration(parent *xsd.Type) (Declaration, bool) {
	among := parent.Named(t.Name.Local)
	if t.AnyLocal {
		among = xsd.Namesakes{Children: parent.Children(), Attributes: parent.AllAttributes()}
	}
	if t.Attribute {
		for _, a := range among.Attributes {
			if t.Matches(a.Name) {
				return Declaration{Attribute: a}, true
			}
		}
		return Declaration{}, false
	}
	for _, child := range among.Children {
		if child.Element != nil && t.Matches(child.Element.Name) {
			return Declaration{Element: child.Element, Repeats: child.Repeats}, true
		}
	}
	return Declaration{}, false
}

// adopt mends a path from a schema that has no namespace, and has been included into one.
// The steps to the names that have moved into it then ask for it too.
func (p Path) adopt(from *xsd.Schema, root *xsd.Element) {
	for i := 0; from.Chameleon && i < len(p); i++ {
		if t := &p[i]; !t.AnySpace && t.Name.Space == "" && len(p[:i+1].Declarations(root)) == i {
			if t.Name.Space = from.TargetNamespace; len(p[:i+1].Declarations(root)) == i {
				t.Name.Space = ""
			}
		}
	}
}

// Leads reports whether the path is that of a place in a flat file's header or trailer.
func (p Path) Leads(place flatfile.Place) bool {
	return slices.EqualFunc(p, place, func(t Test, s flatfile.Step) bool {
		position, wanted := s.Position, max(t.Position, 1)
		if t.OfAll && s.Among > 0 {
			position = s.Among
		} else if t.OfAll {
			wanted = 1
		}
		return t.Matches(s.Name) && t.Attribute == s.Attribute && position == wanted
	})
}
