package envelope

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// A skeleton is an envelope with no records in it.
type skeleton struct {
	head, tail []byte
	// blank lists the required fields that have neither a value nor a default.
	blank []string
	// took has the properties whose values went into it.
	took map[*message.Property]bool
}

// maxSkeleton stops a schema that requires itself.
const maxSkeleton = 10_000

// node is an element that the skeleton must have: it leads to the body or to a value.
type node struct {
	name     tree.Name
	decl     *xsd.Element // nil under a wildcard
	children []*node
	named    map[tree.Name]*node // its children
	attrs    []tree.Attr
	hasAttr  map[tree.Name]bool
	value    *string
	body     bool
	written  bool
}

// buildSkeleton writes what an envelope's schema requires, what has a default,
// and what values demote into. It uses prefixes and no default namespace, so a
// record means the same inside it as outside.
func buildSkeleton(spec *catalog.Spec, values []message.Value) (skeleton, error) {
	root := &node{name: spec.Element.Name, decl: spec.Element}
	body := root.reach(spec.Body)
	if body == nil {
		return skeleton{}, fmt.Errorf("%s: cannot build %s, because its body XPath %s does not name a place in it; correct the path",
			spec.Element.Where(), spec.Type, spec.BodyXPath)
	}
	body.body = true
	paths := map[*message.Property][]catalog.Path{}
	for _, f := range spec.Fields {
		if f.Default == nil || !f.Default.Fixed {
			paths[f.Property] = append(paths[f.Property], f.Path)
		}
	}
	took := map[*message.Property]bool{}
	for _, v := range values { // one node may feed several properties, and takes the first value
		for _, path := range paths[v.Property] {
			if root.demote(path, string(v.Text)) {
				took[v.Property] = true
			}
		}
	}
	w := skeletonWriter{steps: -2 * len(spec.Fields)} // promoted fields do not count
	if w.element(root, ""); w.steps > maxSkeleton {
		return skeleton{}, fmt.Errorf("%s: cannot build %s, because it requires more than %d elements; "+
			"look for an element that must contain itself", spec.Element.Where(), spec.Type, maxSkeleton)
	}
	head := slices.Clone(w.out[:w.rootName])
	for i, space := range w.spaces {
		head = scan.AppendAttr(head, "xmlns:ns"+strconv.Itoa(i), []byte(space))
	}
	return skeleton{append(head, w.out[w.rootName:w.cut]...), append(w.out[w.cut:], '\n'), w.blank, took}, nil
}

// reach returns the element that a path names, making it if need be. It returns
// nil if the path does not say enough to make one, or leads among the records.
func (n *node) reach(path catalog.Path) *node {
	declarations := path.Declarations(n.decl)
	if len(declarations) == 0 {
		return nil
	}
	for i, t := range path[1:] {
		next := &node{name: t.Name}
		if i+1 < len(declarations) {
			next.decl = declarations[i+1].Element
			next.name = next.decl.Name
		}
		if n.body || next.name.Local == "" || t.Position > 1 && !t.OfAll {
			return nil
		}
		if known := n.named[next.name]; known != nil {
			next = known
		} else {
			n.adopt(next)
		}
		n = next
	}
	return n
}

func (n *node) adopt(child *node) {
	if n.named == nil {
		n.named = map[tree.Name]*node{}
	}
	n.children, n.named[child.name] = append(n.children, child), child
}

func (n *node) demote(path catalog.Path, value string) (took bool) {
	last := path[len(path)-1]
	if !last.Attribute {
		target := n.reach(path)
		if took = target != nil && target.value == nil; took {
			target.value = &value
		}
		return took
	}
	name := last.Name
	if declarations := path.Declarations(n.decl); len(declarations) == len(path) {
		name = declarations[len(path)-1].Attribute.Name
	}
	owner := n.reach(path[:len(path)-1])
	if took = owner != nil && name.Local != "" && !owner.hasAttr[name]; took {
		owner.addAttr(name, value)
	}
	return took
}

func (n *node) addAttr(name tree.Name, value string) {
	if n.hasAttr == nil {
		n.hasAttr = map[tree.Name]bool{}
	}
	n.attrs, n.hasAttr[name] = append(n.attrs, tree.Attr{Name: name, Value: value}), true
}

type skeletonWriter struct {
	out           []byte
	spaces        []string
	rootName, cut int // where the root's name ends, and where the records go
	steps         int
	blank         []string
}

func (w *skeletonWriter) qname(name tree.Name) string {
	switch name.Space {
	case "":
		return name.Local
	case scan.XMLNamespace:
		return "xml:" + name.Local
	}
	if !slices.Contains(w.spaces, name.Space) {
		w.spaces = append(w.spaces, name.Space)
	}
	return "ns" + strconv.Itoa(slices.Index(w.spaces, name.Space)) + ":" + name.Local
}

func (w *skeletonWriter) element(n *node, path string) {
	qname, isRoot := w.qname(n.name), path == ""
	n.written, path = true, path+"/"+n.name.Local
	if w.out = append(append(w.out, '<'), qname...); isRoot {
		w.rootName = len(w.out)
	}
	if n.decl != nil {
		w.complete(n, path)
	}
	for _, a := range n.attrs {
		w.out = scan.AppendAttr(w.out, w.qname(a.Name), []byte(a.Value))
	}
	w.out = append(w.out, '>')
	open := len(w.out)
	switch {
	case n.body:
		w.out = append(w.out, '\n')
		w.cut = len(w.out)
	case n.value != nil && len(n.children) == 0:
		w.out = scan.EscapeText(w.out, []byte(*n.value))
	default:
		if n.decl != nil {
			for _, p := range n.decl.Type.Particles() {
				w.particle(p, n, path)
			}
		}
		w.undeclared(n, path)
	}
	if len(w.out) == open {
		w.out = append(w.out[:open-1], "/>"...)
	} else {
		w.out = append(w.out, "</"+qname+">"...)
	}
}

// complete gives a node the attributes and text that its declaration calls for.
func (w *skeletonWriter) complete(n *node, path string) {
	for _, a := range n.decl.Type.AllAttributes() {
		switch {
		case n.hasAttr[a.Name]:
		case a.Default != nil:
			n.addAttr(a.Name, a.Default.Value)
		case a.Required:
			n.addAttr(a.Name, "")
			w.blank = append(w.blank, path+"/@"+a.Name.Local)
		}
	}
	switch {
	case n.value != nil || n.body || len(n.children) > 0:
	case n.decl.Default != nil:
		n.value = &n.decl.Default.Value
	case n.decl.Nillable:
		n.attrs = append(n.attrs, tree.Attr{Name: tree.Name{Space: xsd.InstanceNamespace, Local: "nil"}, Value: "true"})
		n.value = new("")
	case n.decl.Type.HoldsText():
		w.blank = append(w.blank, path)
	}
}

func (w *skeletonWriter) particle(p *xsd.Particle, parent *node, path string) {
	if w.steps++; w.steps > maxSkeleton || p.Max == 0 {
		return
	}
	switch {
	case p.Any != nil:
		w.undeclared(parent, path)
	case p.Element != nil:
		times := p.Min
		if n := parent.named[p.Element.Name]; n != nil && !n.written {
			w.element(n, path)
			times--
		} else if p.Element.Default != nil {
			times = max(times, 1)
		}
		for ; times > 0 && w.steps <= maxSkeleton; times-- {
			w.steps++
			w.element(&node{name: p.Element.Name, decl: p.Element}, path)
		}
	case p.Min > 0 || w.awaits(p, parent):
		members := p.Group.Particles
		if p.Group.Kind == "choice" && len(members) > 0 {
			chosen := slices.DeleteFunc(slices.Clone(members), func(m *xsd.Particle) bool { return !w.awaits(m, parent) })
			if members = members[:1]; len(chosen) > 0 {
				members = chosen
			}
		}
		for _, member := range members {
			w.particle(member, parent, path)
		}
	}
}

// awaits reports whether a particle declares a child that parent has yet to write.
func (w *skeletonWriter) awaits(p *xsd.Particle, parent *node) bool {
	if w.steps++; w.steps > maxSkeleton || p.Any != nil {
		return false
	}
	if p.Element != nil {
		n := parent.named[p.Element.Name]
		return n != nil && !n.written
	}
	return slices.ContainsFunc(p.Group.Particles, func(m *xsd.Particle) bool { return w.awaits(m, parent) })
}

func (w *skeletonWriter) undeclared(parent *node, path string) {
	for _, n := range parent.children {
		if n.decl == nil && !n.written {
			w.element(n, path)
		}
	}
}
