package filter

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"

	"github.com/sheaf-engine/sheaf/internal/lazy"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// A Lookup finds a property by the name that a user has typed.
type Lookup func(name string) (*message.Property, error)

const syntax = `a filter compares properties with constants, as in Region == "EU" && (Total >= 100 || exists(Urgent))`

// prefixColon finds p:Name, and the strings in which a colon must be left alone.
var prefixColon = lazy.Regexp(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` + "`[^`]*`" + `|\w:[\pL_]`)

// slips are what people bring from other languages, by the parser's words for them.
var slips = []struct {
	pattern func() *regexp.Regexp
	advice  string
}{
	{lazy.Regexp(`\("="\)`), "compare with =="},
	{lazy.Regexp(`\(">"\)`), "write != for not equal"},
	{lazy.Regexp(`(?i)\("(and|or|&|\|)"\)`), "join conditions with && and ||"},
	{lazy.Regexp(`(?i)\("exists"\)`), "write exists(Name)"},
	{lazy.Regexp(`out of range`), "put so long a number in quotes"},
	{lazy.Regexp(`not terminated`), "close the quotes or, if the text has a #, put single quotes around the whole filter"},
}

// Parse compiles a subscription's filter.
func Parse(text string, lookup Lookup) (Filter, error) {
	return ParseCondition(text, func(name string) (*message.Property, error) {
		p, err := lookup(name)
		if err == nil && p.Distinguished() {
			err = fmt.Errorf("%s is a distinguished field, and only promoted properties can be routed on; promote it in its schema", p.Key)
		}
		return p, err
	})
}

// ParseCondition compiles a filter that routes nothing, and so may name distinguished fields.
func ParseCondition(text string, lookup Lookup) (Filter, error) {
	text = prefixColon().ReplaceAllStringFunc(text, func(s string) string {
		if strings.ContainsRune("\"'`", rune(s[0])) {
			return s
		}
		return s[:1] + "." + s[2:]
	})
	tree, err := parser.Parse(text)
	if e, ok := errors.AsType[*file.Error](err); ok {
		advice := syntax
		for _, slip := range slips {
			if slip.pattern().MatchString(e.Message) {
				advice = slip.advice
			}
		}
		return Filter{}, fmt.Errorf("%s at character %d of the filter; %s", e.Message, e.From+1, advice)
	} else if err != nil {
		return Filter{}, fmt.Errorf("%w; %s", err, syntax)
	}
	c := compiler{[]rune(text), lookup}
	groups, err := c.groups(tree.Node, false)
	return Filter{groups}, err
}

type compiler struct {
	source []rune
	lookup Lookup
}

// groups returns the AND-groups of a condition, or of its negation.
func (c *compiler) groups(node ast.Node, negated bool) ([]group, error) {
	switch n := node.(type) {
	case *ast.UnaryNode:
		if in, ok := n.Node.(*ast.BinaryNode); ok && in.Operator == "in" && in.Left.Location().From < n.Location().From {
			in.Operator, node = "not in", in // a comparison, which a missing property fails
		} else if n.Operator == "!" || n.Operator == "not" {
			return c.groups(n.Node, !negated)
		}
	case *ast.BinaryNode:
		if and := n.Operator == "&&" || n.Operator == "and"; and || n.Operator == "||" || n.Operator == "or" {
			return c.combine(n, and != negated, negated)
		}
	case *ast.BoolNode:
		if n.Value != negated {
			return []group{{}}, nil
		}
		return nil, nil
	}
	p, err := c.predicate(node)
	if p.negated = negated; negated {
		p.text = "!(" + p.text + ")"
	}
	return []group{{p}}, err
}

func (c *compiler) combine(n *ast.BinaryNode, both, negated bool) ([]group, error) {
	left, err := c.groups(n.Left, negated)
	if err != nil {
		return nil, err
	}
	right, err := c.groups(n.Right, negated)
	switch {
	case err != nil:
		return nil, err
	case both && len(left)*len(right) > mostGroups || len(left)+len(right) > mostGroups:
		return nil, fmt.Errorf(`the filter has more than %d alternatives; write a run of them as Region in ["EU", "US"]`, mostGroups)
	case !both:
		return append(left, right...), nil
	}
	var product []group
	for _, l := range left {
		for _, r := range right {
			product = append(product, slices.Concat(l, r))
		}
	}
	return product, nil
}

var mirrored = map[operator]operator{oneOf: oneOf, differs: differs, less: greater, atMost: atLeast, greater: less, atLeast: atMost}

func (c *compiler) predicate(node ast.Node) (p predicate, err error) {
	if arg := argument(node, "exists"); arg != nil {
		if p.property, err = c.property(arg); err == nil {
			p.operator, p.text = exists, "exists("+p.property.Key+")"
		}
		return p, err
	}
	n, ok := node.(*ast.BinaryNode)
	if !ok {
		return p, c.unexpected("a comparison", node)
	}
	subject, constants := n.Left, []ast.Node{n.Right}
	list, listed := n.Right.(*ast.ArrayNode)
	switch p.operator = operator(n.Operator); {
	case (n.Operator == "in" || n.Operator == "not in") && listed:
		if p.operator, constants, p.set = oneOf, list.Nodes, map[string]bool{}; n.Operator != "in" {
			p.operator = differs
		}
	case mirrored[p.operator] == "":
		return p, fmt.Errorf("expected one of == != < <= > >= or in [...] but found %s; %s", n.Operator, syntax)
	case name(n.Left) == "" && name(n.Right) != "":
		subject, constants[0], p.operator = n.Right, n.Left, mirrored[p.operator]
	}
	if p.property, err = c.property(subject); err != nil {
		return p, err
	}
	shown := make([]string, len(constants))
	for i, node := range constants {
		v, err := c.constant(&p, node)
		if err != nil {
			return p, err
		}
		if p.constants, shown[i] = append(p.constants, v), show(p.property, v.text); p.set != nil {
			p.set[string(v.key)] = true
		}
	}
	if p.set != nil {
		p.text = fmt.Sprintf("%s %s [%s]", p.property.Key, n.Operator, scan.Clip(strings.Join(shown, ", ")))
	} else {
		p.text = fmt.Sprintf("%s %s %s", p.property.Key, p.operator, shown[0])
	}
	return p, nil
}

func show(p *message.Property, text []byte) string {
	if p.Type.Family == xsd.Textual || p.Type.Family == xsd.Temporal {
		return strconv.Quote(scan.Clip(text))
	}
	return scan.Clip(text)
}

// argument returns what a call of the named function is given, or nil if node is no such call.
func argument(node ast.Node, function string) ast.Node {
	if call, ok := node.(*ast.CallNode); ok && name(call.Callee) == function && len(call.Arguments) == 1 {
		return call.Arguments[0]
	}
	return nil
}

// name returns the dotted name that node spells, or "".
func name(node ast.Node) string {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		return n.Value
	case *ast.MemberNode:
		if member, ok := n.Property.(*ast.StringNode); ok && name(n.Node) != "" {
			return name(n.Node) + "." + member.Value
		}
	case *ast.CallNode:
		if quoted, ok := argument(n, "property").(*ast.StringNode); ok {
			return quoted.Value
		}
	}
	return ""
}

func (c *compiler) property(node ast.Node) (*message.Property, error) {
	if name(node) == "" {
		return nil, c.unexpected(`a property's name (or property("odd-name"))`, node)
	}
	return c.lookup(name(node))
}

func (c *compiler) constant(p *predicate, node ast.Node) (value, error) {
	var sign, text string
	if n, ok := node.(*ast.UnaryNode); ok && n.Operator == "-" {
		sign, node = "-", n.Node
	}
	ordering := p.operator != oneOf && p.operator != differs
	switch n := node.(type) {
	case *ast.StringNode:
		text = n.Value
	case *ast.BoolNode:
		text = strconv.FormatBool(n.Value)
	case *ast.IntegerNode, *ast.FloatNode:
		text = string(c.source[n.Location().From:n.Location().To]) // as typed, so no digit is rounded
		if ordering && p.property.Type.Family == xsd.Textual {
			return value{}, fmt.Errorf("%s is text, which does not sort as numbers do; give it a numeric type in its property schema, or write %q",
				p.property.Key, text)
		}
	default:
		return value{}, c.unexpected(`a constant, with text in quotes,`, node)
	}
	if ordering && p.property.Type.Family == xsd.Boolean {
		return value{}, fmt.Errorf("%s is true or false, so compare it with == or !=", p.property.Key)
	}
	parsed, err := p.property.Parse([]byte(sign + text))
	v := value{text: parsed.Text}
	if v.read(p.property.Type); err == nil && !v.valid {
		err = fmt.Errorf("nothing can be compared with %s", text)
	}
	return v, err
}

func (c *compiler) unexpected(what string, node ast.Node) error {
	return fmt.Errorf("expected %s but found %s; %s", what, scan.Clip(node.String()), syntax)
}
