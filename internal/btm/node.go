package btm

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/lazy"
	"github.com/sheaf-engine/sheaf/internal/spelling"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// A node is a place in the tree that the mapper draws of a schema. Types may recur, so the tree grows only as it is visited.
type node struct {
	parent *node
	depth  int
	size   *int // of the whole tree so far
	name   tree.Name
	// A wildcard is an xs:any or xs:anyAttribute. A derived node is its parent, seen as another type.
	attribute, wildcard, derived bool

	element           *xsd.Element
	content           *xsd.Type
	preset            *xsd.Constraint
	optional, repeats bool
	alternative       bool       // of a choice
	cycle             *xsd.Group // the outermost group around it that repeats
	// route is the groups that lead to it from its parent, and then itself.
	route    []step
	children []*node
	named    map[string][]*node // its children, by their local names
	expanded bool

	// The rest is for a target.
	links    []*link
	constant *string
	wants    []want
	used     bool // it or a descendant has a link or a constant
}

// A step is part of a link's path. Position, unless 0, tells apart siblings of one name.
type step struct {
	name, space string
	attribute   bool
	position    int
}

func elementNode(parent *node, e *xsd.Element) *node {
	return parent.adopt(&node{name: e.Name, element: e, content: e.Type, preset: e.Default})
}

func (n *node) adopt(child *node) *node {
	if child.parent = n; n == nil {
		child.size = new(int)
	} else {
		child.size, child.depth, n.children, n.named = n.size, n.depth+1, append(n.children, child), nil
	}
	return child
}

// isRecord tells a record from a field.
func (n *node) isRecord() bool {
	return n.parent == nil || n.content != nil && n.content.Complex && n.content != xsd.AnyType
}

func (n *node) nillable() bool { return n.element != nil && n.element.Nillable }

// up returns the element that holds it.
func (n *node) up() *node { return n.parent.actual() }

// actual returns the node that stands for it in a message.
func (n *node) actual() *node {
	for n != nil && n.derived {
		n = n.parent
	}
	return n
}

// lineage returns the nodes from the root down to it.
func (n *node) lineage() (all []*node) {
	for n = n.actual(); n != nil; n = n.up() {
		all = append(all, n)
	}
	slices.Reverse(all)
	return all
}

// holds reports whether another node is this one or lies within it.
func (n *node) holds(other *node) bool {
	for other != nil && other.depth > n.depth {
		other = other.parent
	}
	return other == n
}

// meet returns the deepest element that holds both.
func (n *node) meet(other *node) *node {
	for !n.holds(other) {
		n = n.parent
	}
	return n.actual()
}

func (n *node) String() string {
	var path []byte
	for _, level := range n.lineage() {
		if path = append(path, '/'); level.attribute {
			path = append(path, '@')
		}
		path = append(path, level.name.Local...)
	}
	return string(path)
}

// expand returns its attributes and then its elements.
func (n *node) expand() []*node {
	if n.expanded || n.content == nil {
		return n.children
	}
	n.expanded = true
	for _, a := range n.content.AllAttributes() {
		n.adopt(&node{name: a.Name, attribute: true, preset: a.Default, optional: !a.Required})
	}
	if len(n.content.AnyAttributes) > 0 {
		n.adopt(&node{name: tree.Name{Local: "<AnyAttribute>"}, attribute: true, wildcard: true, optional: true})
	}
	siblings := map[string]int{}
	for _, p := range n.content.Particles() {
		n.addParticle(p, node{}, siblings, nil)
	}
	return n.children
}

// namesakes returns its children that have a local name.
func (n *node) namesakes(local string) []*node {
	if n.expand(); n.named == nil {
		n.named = map[string][]*node{}
		for _, c := range n.children {
			n.named[c.name.Local] = append(n.named[c.name.Local], c)
		}
	}
	return n.named[local]
}

// addParticle adds the elements of a particle. Around holds what its groups say of them.
func (n *node) addParticle(p *xsd.Particle, around node, siblings map[string]int, open []*xsd.Group) {
	if p.Max == 0 || slices.Contains(open, p.Group) {
		return
	} else if *n.size += 1 + len(open)/4; *n.size > maxNodes {
		fail("its schema has too many nodes to be drawn, at %s; look for groups that hold each other many times over", n)
	}
	around.optional, around.repeats = around.optional || p.Min == 0, around.repeats || p.Max > 1
	name := "<Any>"
	switch {
	case p.Element != nil:
		name = p.Element.Name.Local
	case p.Group != nil && p.Node.Name.Local == "group":
		name = "<Group>"
	case p.Group != nil:
		name = "<" + strings.ToUpper(p.Group.Kind[:1]) + p.Group.Kind[1:] + ">"
	}
	siblings[name]++
	around.route = append(slices.Clip(around.route), step{name: name, position: siblings[name]})
	if p.Group == nil {
		child := n.adopt(&around)
		if child.name, child.wildcard = (tree.Name{Local: name}), p.Element == nil; !child.wildcard {
			child.name, child.element, child.content, child.preset = p.Element.Name, p.Element, p.Element.Type, p.Element.Default
		}
		return
	}
	if around.cycle == nil && p.Max > 1 {
		around.cycle = p.Group
	}
	around.alternative, siblings = around.alternative || p.Group.Kind == "choice" && len(p.Group.Particles) > 1, map[string]int{}
	for _, member := range p.Group.Particles {
		n.addParticle(member, around, siblings, append(open, p.Group))
	}
}

var stepPattern = lazy.Regexp(`^/(@?)\*\[local-name\(\)='([^']*)'(?: and namespace-uri\(\)='([^']*)'| and position\(\)='?(\d+)'?)*\]`)

// parsePath returns the steps of a link's path, from the root element on.
func parsePath(path string) (steps []step, ok bool) {
	for path != "" {
		m := stepPattern().FindStringSubmatch(path)
		if m == nil {
			return nil, false
		}
		position, _ := strconv.Atoi(m[4]) // 0 if there is none
		if path = path[len(m[0]):]; m[2] != "<Schema>" {
			steps = append(steps, step{name: m[2], space: m[3], attribute: m[1] != "", position: position})
		}
	}
	return steps, len(steps) > 0 && len(steps) <= maxDepth
}

// find returns the node that a link's path names.
func (s *schema) find(path string) (*node, error) {
	steps, ok := parsePath(path)
	if !ok {
		return nil, fmt.Errorf("%.200q is neither a functoid of its page nor a path in a schema", path)
	}
	// BizTalk follows a link that was drawn to an older schema, whose root was deeper or had another name.
	steps = steps[max(slices.IndexFunc(steps, func(st step) bool { return st.name == s.root.name.Local }), 0):]
	n, groups := s.root, []step(nil)
	for _, st := range steps[1:] {
		var next *node
		switch {
		case len(groups) > 0 && groups[len(groups)-1].name == "<Equivalent>" && strings.HasPrefix(st.name, "<"):
			next = s.derive(n, strings.Trim(st.name, "<>"))
		case strings.HasPrefix(st.name, "<") && !strings.HasPrefix(st.name, "<Any"):
			if strings.HasPrefix(st.name, "<Group") {
				st.name = "<Group>"
			}
			groups = append(groups, st)
			continue
		default:
			next = cmp.Or(n.child(groups, st), s.substitute(n, st))
		}
		if next == nil {
			return nil, s.lacks(n, st)
		}
		n, groups = next, nil
	}
	return n, nil
}

func (s *schema) lacks(n *node, st step) error {
	var names []string
	for _, child := range n.expand() {
		names = append(names, child.name.Local)
	}
	advice := spelling.Advice(st.name, names)
	if problem := s.problem(); problem != nil {
		advice = problem.Error()
	}
	return fmt.Errorf("%s has no %s in %s; %s", n, st.name, s.main.Path, advice)
}

// child picks, among those of one name, the one whose route ends most like the path.
func (n *node) child(groups []step, last step) (best *node) {
	path, most, nth := append(slices.Clip(groups), last), -1, 0
	for _, c := range n.namesakes(last.name) {
		if c.derived {
			continue
		}
		score := 0
		if c.attribute == last.attribute { // a field may have changed its kind since it was linked
			score, nth = 10_000, nth+1
		}
		if nth == last.position {
			score++
		}
		if c.name.Space == last.space && last.space != "" {
			score += 1000
		}
		for i := 1; i <= min(len(path), len(c.route)); i++ {
			if ours, theirs := c.route[len(c.route)-i], path[len(path)-i]; ours.name == theirs.name && ours.position == max(theirs.position, 1) {
				score += 4
			}
		}
		if len(c.route) <= len(path)+1 { // the outermost sequence is not drawn
			score += 2
		}
		if score > most {
			best, most = c, score
		}
	}
	return best
}

// derive returns a node seen as one of the types that its own allows.
func (s *schema) derive(n *node, name string) *node {
	name = name[strings.IndexByte(name, ':')+1:]
	for _, c := range n.namesakes(name) {
		if c.derived {
			return c
		}
	}
	for _, t := range s.types() {
		for base := t; base != nil && t.Name.Local == name; base = base.Base {
			if base == n.content {
				return n.adopt(&node{name: t.Name, derived: true, content: t})
			}
		}
	}
	return nil
}

// substitute adds a member of a substitution group, after its head.
func (s *schema) substitute(n *node, st step) *node {
	if len(n.namesakes(st.name)) > 0 {
		return nil
	}
	for _, other := range s.Schemas {
		for _, e := range other.Elements {
			for head, i := e.SubstitutionGroup, 0; head != nil && i < maxDepth && e.Name.Local == st.name; head, i = head.SubstitutionGroup, i+1 {
				if at := slices.IndexFunc(n.children, func(c *node) bool { return c.element == head }); at >= 0 {
					member := elementNode(n, e)
					member.alternative, member.optional, member.repeats = true, n.children[at].optional, n.children[at].repeats
					n.children = slices.Insert(n.children[:len(n.children)-1], at+1, member)
					return member
				}
			}
		}
	}
	return nil
}
