package xslt

import (
	"cmp"
	"math"
	"slices"

	"github.com/sheaf-engine/sheaf/internal/xml/xpath"
)

type rule struct {
	pattern *xpath.Pattern
	*template
	mode     *mode
	priority float64
	rank     int // among those of its mode, from the best
}

// A mode has its rules, best first, under what a node must be to have a chance with them.
type mode struct {
	rules  []*rule
	byName map[xpath.NameID]ruleList
	byKind [xpath.Namespace + 1]ruleList
}

type ruleList struct {
	rules []*rule
	sieve *xpath.Sieve // if they are many
}

func (l ruleList) with(r *rule) ruleList { return ruleList{rules: append(l.rules, r)} }

func (l ruleList) sieved() ruleList {
	if len(l.rules) > 16 {
		patterns := make([]*xpath.Pattern, len(l.rules))
		for i, r := range l.rules {
			patterns[i] = r.pattern
		}
		l.sieve = xpath.NewSieve(patterns)
	}
	return l
}

// likely returns those that the current node may match.
func (l ruleList) likely(r *run) []*rule {
	if l.sieve == nil {
		return l.rules
	}
	return l.sift(r)
}

func (l ruleList) sift(r *run) (rules []*rule) {
	for _, i := range l.sieve.Append(make([]int, 0, 16), &r.Context) {
		rules = append(rules, l.rules[i])
	}
	return rules
}

func (m *mode) index() {
	slices.SortStableFunc(m.rules, func(a, b *rule) int { return cmp.Or(a.precedence-b.precedence, cmp.Compare(a.priority, b.priority)) })
	slices.Reverse(m.rules) // of equals, the last wins
	m.byName = map[xpath.NameID]ruleList{}
	for rank, r := range m.rules {
		if r.rank = rank; r.pattern.Named {
			m.byName[r.pattern.ID] = m.byName[r.pattern.ID].with(r)
			continue
		}
		for kind := range m.byKind {
			if r.pattern.Kinds>>kind&1 != 0 {
				m.byKind[kind] = m.byKind[kind].with(r)
			}
		}
	}
	for id, list := range m.byName {
		m.byName[id] = list.sieved()
	}
	for kind, list := range m.byKind {
		m.byKind[kind] = list.sieved()
	}
}

// best returns the rule for the current node, or nil, among those with a precedence from least up to but not including most.
func (r *run) best(m *mode, least, most int) *rule {
	n := r.Node
	kind := n.Kind()
	unnamed, named := m.byKind[kind].likely(r), []*rule(nil)
	if kind != xpath.Text && len(m.byName) > 0 {
		named = m.byName[n.Name().ID].likely(r)
	}
	for len(named)+len(unnamed) > 0 {
		next := &unnamed
		if len(unnamed) == 0 || len(named) > 0 && named[0].rank < unnamed[0].rank {
			next = &named
		}
		rule := (*next)[0]
		*next = (*next)[1:]
		if least <= rule.precedence && rule.precedence < most && rule.pattern.Matches(&r.Context, n) {
			return rule
		}
	}
	return nil
}

func (r *run) apply(m *mode, nodes []xpath.Node, arguments []argument) {
	r.each(nodes, func(r *run) { r.follow(r.best(m, 0, math.MaxInt), m, arguments) })
}

// follow runs a rule on the current node or, for nil, the one that is built in.
func (r *run) follow(rule *rule, m *mode, arguments []argument) {
	switch n := r.Node; {
	case rule != nil:
		outer := r.rule
		r.rule = rule
		r.call(rule.template, arguments)
		r.rule = outer
	case n.Kind() <= xpath.Element:
		mark, outer := r.Mark(), r.enter(&noVariables)
		for child := range n.Children {
			r.Push(child)
		}
		r.apply(m, r.Ordered(mark), nil)
		r.leave(outer)
		r.Release(mark)
	case n.Kind() == xpath.Text || n.Kind() == xpath.Attribute:
		r.out.text(n.Value(), false)
	}
}

func (c *compiler) applyTemplates(e element, last bool) instruction {
	params, sorts := c.arguments(e)
	selection, m := c.selection(e, sorts), c.mode(e.optionalName("mode"))
	return func(r *run) {
		mark, top := r.Mark(), len(r.arguments)
		nodes := selection(r)
		arguments := r.pass(params)
		if !last || len(nodes) != 1 {
			r.apply(m, nodes, arguments)
		} else if r.handOver(m, nodes[0], arguments) {
			return
		}
		r.arguments = r.arguments[:top]
		r.Release(mark)
	}
}

// handOver applies templates to one node as the last act of a template. It reports whether it has left that to the caller.
func (r *run) handOver(m *mode, n xpath.Node, arguments []argument) bool {
	outer := r.focus()
	r.restore(focus{n, n, 1, 1})
	rule := r.best(m, 0, math.MaxInt)
	if rule == nil {
		r.follow(nil, m, arguments)
	} else {
		r.next = tailCall{rule.template, rule, n}
	}
	r.restore(outer)
	return rule != nil
}

func (c *compiler) applyImports(e element) instruction {
	e.empty()
	c.effects++
	at := c.place(e)
	return func(r *run) {
		if r.at = at; r.rule == nil {
			xpath.Fail("xsl:apply-imports cannot be used within xsl:for-each")
		}
		r.follow(r.best(r.rule.mode, r.rule.imports, r.rule.precedence), r.rule.mode, nil)
	}
}
