package valid

import (
	"iter"

	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// A model is a content model as a tree, whose leaves are elements and wildcards.
//
// A place in it is the leaf that matched last, and a count for each node above that
// whose bounds need one. Nothing is unrolled, and no table of moves is built for a large
// model: whether one leaf can follow another is read off the tree.
type model struct {
	root      *node
	leaves    []*node
	byLocal   map[string][]term
	wildcards []term
	all       bool // it is an xs:all
	required  int  // leaves of an xs:all
	// A plain model counts only leaves, in one way, and its leaves have their predecessors listed.
	plain    bool
	counters int // the most that one place has
}

type node struct {
	*xsd.Particle
	parent       *node
	depth, index int
	min, max     int // min is 0 if a round may be empty
	counter      int // its place among the counts, or -1
	sequence     bool
	repeats      bool // by its own bounds or those of a node above
	reach        int  // the last sibling that can come straight after it

	// Whether it can begin and end a round of its parent.
	begins, ends bool

	// Of a leaf:
	number      int      // from 1, since 0 stands for the start
	first, last int      // the depth of the outermost node that it can begin, and end
	after       []uint64 // a bit for each number that it can follow
}

// A term is a leaf and the declaration that it gives a child, which is nil for a wildcard.
type term struct {
	leaf    *node
	element *element
}

// mostPlain is how many leaves a plain model may have, since its lists grow as their square.
const mostPlain = 512

// mostUnfolded bounds the particles of all the models of one file, as each type has its own copy of a group.
const mostUnfolded = 1_000_000

func (c *compiler) buildModel(k *kind) {
	if k.content == nil {
		return
	}
	if k.model = c.models[k.content]; k.model != nil {
		return
	}
	if c.unfolded[k.def.Schema] > mostUnfolded {
		k.def.Refuse("the content models of this file unfold to more than the limit of %d particles in all; "+
			"put an element around a large group that many types use", mostUnfolded)
		return
	}
	m := &model{byLocal: map[string][]term{}, all: k.content.Group != nil && k.content.Group.Kind == "all", plain: true}
	m.root = c.node(m, k, k.content, nil, 0)
	for _, leaf := range m.leaves {
		for n := leaf; n != nil; n = n.parent {
			if leaf.first == n.depth && n.begins {
				leaf.first--
			}
			if leaf.last == n.depth && n.ends {
				leaf.last--
			}
		}
		if leaf.min > 0 {
			m.required++
		}
	}
	m.listPredecessors()
	contested := m.contested()
	checkConsistent(k.def, contested)
	m.checkUnambiguous(k.def, append(contested, m.wildcards...))
	k.model, c.models[k.content] = m, m
}

func (c *compiler) node(m *model, k *kind, p *xsd.Particle, parent *node, counters int) *node {
	n := &node{Particle: p, parent: parent, min: p.Min, max: p.Max, counter: -1, repeats: p.Max > 1}
	if c.unfolded[k.def.Schema]++; p.Element != nil {
		c.unfolded[k.def.Schema] += len(c.elements[p.Element].substitutes) / 8 // which take much less room
	}
	if parent != nil {
		n.depth, n.repeats = parent.depth+1, n.repeats || parent.repeats
	}
	if p.Min > 1 || p.Max > 1 && p.Max != xsd.Unbounded {
		n.counter, counters = counters, counters+1
		m.counters, m.plain = max(m.counters, counters), m.plain && p.Group == nil
	}
	if p.Group == nil {
		c.addLeaf(m, n)
		return n
	}
	if p.Group.Kind == "all" && (parent != nil || p.Max > 1) {
		k.def.RefuseUnless(len(p.Group.Particles) == 0, misplacedAll)
	}
	var children []*node
	for _, member := range p.Group.Particles {
		if member.Max > 0 {
			children = append(children, c.node(m, k, member, n, counters))
		}
	}
	if n.arrange(children) {
		n.min = 0
	}
	return n
}

// arrange tells a group's children where they stand, and reports whether a round may be empty.
func (n *node) arrange(children []*node) (empty bool) {
	n.sequence = n.Group.Kind == "sequence"
	optional, lastRequired := 0, -1
	for i, child := range children {
		if child.index, child.begins = i, !n.sequence || lastRequired < 0; child.min == 0 {
			optional++
		} else {
			lastRequired = i
		}
	}
	for i, reach := len(children)-1, len(children); i >= 0; i-- {
		child := children[i]
		if child.reach, child.ends = reach, !n.sequence || i >= lastRequired; child.min > 0 {
			reach = i
		}
	}
	// As in .NET, a choice of nothing is met by nothing.
	return optional == len(children) || n.Group.Kind == "choice" && optional > 0
}

func (c *compiler) addLeaf(m *model, n *node) {
	m.leaves = append(m.leaves, n)
	if n.number, n.first, n.last = len(m.leaves), n.depth, n.depth; n.Any != nil {
		m.wildcards = append(m.wildcards, term{leaf: n})
		return
	}
	head := c.elements[n.Element]
	for _, e := range append([]*element{head}, head.substitutes...) {
		m.byLocal[e.Name.Local] = append(m.byLocal[e.Name.Local], term{n, e})
	}
}

func (m *model) listPredecessors() {
	if m.plain = m.plain && !m.all && len(m.leaves) <= mostPlain; !m.plain {
		return
	}
	for _, to := range m.leaves {
		to.after = make([]uint64, len(m.leaves)/64+1)
		for number := range len(m.leaves) + 1 {
			for move := range moves(m.leaf(number), to) {
				to.after[number/64] |= 1 << (number % 64)
				m.plain = m.plain && (number != to.number || to.counter < 0 || move.pivot == to)
			}
		}
	}
}

// leaf returns nil for the start.
func (m *model) leaf(number int) *node {
	if number == 0 {
		return nil
	}
	return m.leaves[number-1]
}

// A move is one way from a leaf to the next: on through a sequence, or into another round of a node.
type move struct {
	pivot *node // nil from the start
	again bool
}

// moves yields the ways from one leaf, or from the start, to another, whatever the counts.
func moves(from, to *node) iter.Seq[move] {
	return func(yield func(move) bool) {
		if from == nil {
			_ = to.first == 0 && yield(move{})
			return
		}
		a, b := from, to
		var left, right *node
		for a != b {
			if a.depth >= b.depth {
				left, a = a, a.parent
			} else {
				right, b = b, b.parent
			}
		}
		inner := max(from.last, to.first)
		if a.sequence && inner <= a.depth+1 && left.index < right.index && right.index <= left.reach && !yield(move{pivot: a}) {
			return
		}
		for ; a != nil && inner <= a.depth; a = a.parent {
			if a.max > 1 && !yield(move{a, true}) {
				return
			}
		}
	}
}

// terms appends those that a name can match somewhere in the model, elements first.
func (m *model) terms(dst []term, space, local []byte) []term {
	for _, t := range m.byLocal[string(local)] {
		if t.element.Name.Space == string(space) {
			dst = append(dst, t)
		}
	}
	for _, t := range m.wildcards {
		if t.leaf.Any.Allows(string(space)) {
			dst = append(dst, t)
		}
	}
	return dst
}
