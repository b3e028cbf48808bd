package xpath

import (
	"slices"
)

// A Pattern is one alternative of an XSLT pattern.
type Pattern struct {
	// Priority is XSLT's default.
	Priority float64
	// Kinds has a bit for each kind of node that it can match. If Named, the node must have the name ID.
	Kinds uint8
	Named bool
	ID    NameID
	Uses  Uses

	absolute bool
	start    *Expr // a call of id or key
	steps    []patternStep
}

type patternStep struct {
	*step
	distant bool      // it follows //
	written []*syntax // its predicates
}

// CompilePattern returns the alternatives of a pattern.
func CompilePattern(text string, scope Scope) (_ []*Pattern, err error) {
	defer catch(&err)
	var alternatives []*Pattern
	x := parse(text, scope)
	for ; x.form == operation && x.text == "|"; x = x.args[0] {
		alternatives = append(alternatives, scope.pattern(x.args[1]))
	}
	alternatives = append(alternatives, scope.pattern(x))
	slices.Reverse(alternatives)
	return alternatives, nil
}

func (s Scope) pattern(x *syntax) *Pattern {
	if x.form == call {
		x = &syntax{form: path, args: []*syntax{x}}
	} else if x.form != path {
		refuse("a pattern is paths of child and attribute steps, joined by |")
	}
	s.lead(x)
	p := &Pattern{Priority: 0.5, Kinds: 1 << Root, absolute: x.absolute}
	if len(x.args) > 0 {
		start := x.args[0]
		if start.form != call || start.name.Space != "" || start.name.Local != "id" && start.name.Local != "key" ||
			slices.ContainsFunc(start.args, func(arg *syntax) bool { return arg.form != literal }) {
			refuse("a pattern can start with no other call than id() or key(), with strings as arguments")
		}
		p.start, p.Kinds = s.compile(start), 0xFF
	}
	for i, written := range x.steps {
		if written.shorthand {
			continue
		} else if written.axis > attribute {
			refuse("a pattern can use only the child and attribute axes, not %s", axisNames[written.axis])
		}
		st, uses := s.step(written)
		p.steps, p.Uses = append(p.steps, patternStep{st, i > 0 && x.steps[i-1].shorthand, written.predicates}), p.Uses|uses
		p.Kinds, p.Named, p.ID = st.stored.kinds, st.test.by == byName, st.test.id
	}
	if len(x.steps) == 1 && !x.absolute && p.start == nil && len(x.steps[0].predicates) == 0 {
		p.Priority = [...]float64{byKind: -0.5, byName: 0, bySpace: -0.25}[x.steps[0].test.by]
	}
	return p
}

// Matches reports whether a node matches.
func (p *Pattern) Matches(c *Context, n Node) bool { return p.matches(c, n, len(p.steps)) }

// matches tests n against the first so many steps.
func (p *Pattern) matches(c *Context, n Node, steps int) bool {
	switch {
	case steps == 0 && p.start != nil:
		node, mark := c.Node, c.Mark()
		c.Node = n
		found := Contains(p.start.Nodes(c), n)
		c.Node = node
		c.Release(mark)
		return found
	case steps == 0:
		return !p.absolute || n.Kind() == Root
	}
	s := &p.steps[steps-1]
	if !s.stored.passes(n) || s.plain() && len(s.filters) > 0 && !s.admits(c, n) {
		return false
	}
	up, more := n.Parent()
	if !s.plain() && !Contains(c.selected(s.step, up, p.Uses&UsesLocals == 0), n) {
		return false
	}
	for ; more; up, more = up.Parent() {
		if matched := p.matches(c, up, steps-1); matched || !s.distant {
			return matched
		}
	}
	return false
}

// A memo is what a step has lately selected, so that matching each of many siblings by position does not count them all again.
// It has a selection for each parent on the way down, as templates come back to a list after each member's own children.
type memo struct {
	step       *step
	selections []selection
	nodes      []Node // those of all the selections, end to end
}

type selection struct {
	parent Node
	from   int
}

// selected returns a step's nodes, which are valid until the next call.
func (c *Context) selected(s *step, parent Node, repeatable bool) []Node {
	i := slices.IndexFunc(c.memos, func(m *memo) bool { return m.step == s })
	if i < 0 {
		i, c.memos = len(c.memos), append(c.memos, &memo{step: s})
	}
	m := c.memos[i]
	for len(m.selections) > 0 {
		last := m.selections[len(m.selections)-1]
		if repeatable && last.parent == parent {
			return m.nodes[last.from:]
		} else if repeatable && last.parent.holds(parent) {
			break
		}
		m.selections, m.nodes = m.selections[:len(m.selections)-1], m.nodes[:last.from]
	}
	mark := c.Mark()
	s.from(c, parent)
	from := len(m.nodes)
	m.selections, m.nodes = append(m.selections, selection{parent, from}), append(m.nodes, c.stack[mark.nodes:]...)
	c.Release(mark)
	return m.nodes[from:]
}

// holds reports whether a node is above another.
func (n Node) holds(other Node) bool {
	return n.Doc == other.Doc && n.Kind() <= Element && n.at < other.at && other.at < n.Doc.nodes[n.at].end
}

// MatchesName is Matches for a pattern that is only a test of an element's name.
func (p *Pattern) MatchesName(name *Name) bool {
	t := &p.steps[0].test
	return t.by == byKind || t.passesName(name)
}
