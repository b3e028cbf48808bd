package xsd

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
)

// linker turns schema documents into components. Each is recorded before it is
// filled in, so that recursive definitions find it.
type linker struct {
	everywhere map[symbol][]Source
	elements   map[Source]*Element
	types      map[Source]*Type
	groups     map[Source]*Group
	globals    map[Source]*Attribute

	originals, replacements map[Source]Source // of redefinitions, and the other way round
	untyped                 []*Element        // take the type of their substitution group's head
	all                     Components
}

// Link builds the global elements of every schema, and all that they refer to.
func (set *Set) Link() {
	l := &linker{
		everywhere: map[symbol][]Source{}, elements: map[Source]*Element{}, types: map[Source]*Type{}, groups: map[Source]*Group{},
		globals: map[Source]*Attribute{}, originals: map[Source]Source{}, replacements: map[Source]Source{},
	}
	set.linker = l
	for _, s := range set.Schemas {
		for key, node := range s.definitions {
			l.everywhere[key] = append(l.everywhere[key], Source{s, node})
		}
		l.noteRedefinitions(s)
	}
	for _, s := range set.Schemas {
		for node := range children(s.Node, "element") {
			if s.definitions[symbol{"element", tree.Name{Space: s.TargetNamespace, Local: node.Attr("name")}}] == node {
				s.Elements = append(s.Elements, l.element(Source{s, node}, true))
			}
		}
	}
	// A head may hold its own members, so its type is known only now.
	for _, e := range l.untyped {
		seen := map[*Element]bool{}
		for head := e.SubstitutionGroup; head != nil && !seen[head] && len(seen) <= MaxDerivation; head = head.SubstitutionGroup {
			if seen[head], e.Type = true, head.Type; head.hasOwnType() {
				break
			}
		}
	}
}

func (e *Element) hasOwnType() bool {
	return e.Node.Attr("type") != "" || firstChild(e.Node, "simpleType", "complexType") != nil
}

func (s Source) at(node *tree.Element) Source { return Source{s.Schema, node} }

func (s Source) resolve(qname string) tree.Name {
	name, ok := s.Node.Resolve(qname)
	if !ok {
		s.Schema.problem(s.Node, fmt.Sprintf("the prefix of %s is not declared", qname))
	}
	if name.Space == "" && s.Schema.Chameleon {
		name.Space = s.Schema.TargetNamespace
	}
	return name
}

// declaredName applies form and the schema's default for it.
func (s Source) declaredName(global bool, formDefault string) tree.Name {
	name := tree.Name{Local: s.Node.Attr("name")}
	if !scan.IsName(name.Local) {
		s.Schema.problem(s.Node, fmt.Sprintf("expected a name for this %s but found %q", s.Node.Name.Local, name.Local))
	}
	if global || cmp.Or(s.Node.Attr("form"), s.Schema.Node.Attr(formDefault)) == "qualified" {
		name.Space = s.Schema.TargetNamespace
	}
	return name
}

func (s Source) constraint() *Constraint {
	if value, ok := s.Node.Lookup("fixed"); ok {
		return &Constraint{value, true}
	}
	if value, ok := s.Node.Lookup("default"); ok {
		return &Constraint{value, false}
	}
	return nil
}

func (l *linker) element(src Source, global bool) *Element {
	if e := l.elements[src]; e != nil {
		return e
	}
	if ref := src.Node.Attr("ref"); ref != "" && !global {
		if target, ok := l.find(src, "element", ref); ok {
			return l.element(target, true)
		}
		return nil
	}
	e := &Element{
		Source: src, Name: src.declaredName(global, "elementFormDefault"), Type: AnyType, Default: src.constraint(),
		Global: global, Nillable: src.Flag("nillable"), Abstract: src.Flag("abstract"),
	}
	l.elements[src], l.all.Elements = e, append(l.all.Elements, e)
	if head := src.Node.Attr("substitutionGroup"); head != "" {
		if target, ok := l.find(src, "element", head); ok {
			if e.SubstitutionGroup = l.element(target, true); !e.hasOwnType() {
				l.untyped = append(l.untyped, e)
			}
		}
	}
	e.Type = l.typeOf(src, "type", e.Type)
	for node := range children(src.Node, "unique", "key", "keyref") {
		e.Identities = append(e.Identities, src.at(node).identity())
	}
	return e
}

func (s Source) identity() Identity {
	id := Identity{Source: s, Kind: s.Node.Name.Local, Name: s.declaredName(true, "")}
	if refer := s.Node.Attr("refer"); refer != "" {
		id.Refer = s.resolve(refer)
	}
	if selector := firstChild(s.Node, "selector"); selector != nil {
		id.Selector = selector.Attr("xpath")
	}
	for field := range children(s.Node, "field") {
		id.Fields = append(id.Fields, field.Attr("xpath"))
	}
	return id
}

// typeOf returns the type that src names in an attribute or defines in place.
func (l *linker) typeOf(src Source, attribute string, otherwise *Type) *Type {
	if qname := src.Node.Attr(attribute); qname != "" {
		return cmp.Or(l.namedType(src, qname), otherwise)
	}
	if node := firstChild(src.Node, "simpleType", "complexType"); node != nil {
		return l.defineType(src.at(node))
	}
	return otherwise
}

func (l *linker) namedType(from Source, qname string) *Type {
	if name, _ := from.Node.Resolve(qname); name.Space == Namespace && builtins[name.Local] != nil {
		return builtins[name.Local]
	}
	if target, ok := l.find(from, "type", qname); ok {
		return l.defineType(target)
	}
	return nil
}

func (l *linker) defineType(src Source) *Type {
	if t := l.types[src]; t != nil {
		return t
	}
	t := &Type{Source: src, Base: builtins["anySimpleType"]}
	l.types[src], l.all.Types = t, append(l.all.Types, t)
	if name := src.Node.Attr("name"); name != "" {
		t.Name = tree.Name{Space: src.Schema.TargetNamespace, Local: name}
	}
	if src.Node.Name.Local == "complexType" {
		l.complexType(t)
		return t
	}
	switch how := src.at(firstChild(src.Node, "restriction", "list", "union")); {
	case how.Node == nil:
		src.Schema.problem(src.Node, "expected a restriction, list or union in this simple type")
	case how.Node.Name.Local == "restriction":
		l.derive(t, how)
	case how.Node.Name.Local == "list":
		t.Derivation, t.Members = List, []*Type{l.typeOf(how, "itemType", t.Base)}
	default:
		t.Derivation = Union
		for qname := range strings.FieldsSeq(how.Node.Attr("memberTypes")) {
			t.Members = append(t.Members, cmp.Or(l.namedType(how, qname), t.Base))
		}
		for node := range children(how.Node, "simpleType") {
			t.Members = append(t.Members, l.defineType(src.at(node)))
		}
	}
	return t
}

// MaxDerivation bounds a chain of types, or of substitution groups, in which each link costs as much as all before it.
const MaxDerivation = 200

// derive reads an xs:restriction or xs:extension.
func (l *linker) derive(t *Type, how Source) {
	if how.Node.Name.Local == "extension" {
		t.Derivation = Extension
	}
	base := l.typeOf(how, "base", t.Base)
	for ancestor, depth := base, 1; ancestor != nil; ancestor, depth = ancestor.Base, depth+1 {
		if ancestor == t {
			how.Schema.problem(how.Node, fmt.Sprintf("type %s derives from itself", t.Name.Local))
			return
		} else if depth > MaxDerivation && ancestor.Node != nil {
			how.Schema.problem(how.Node, fmt.Sprintf("type %s ends a chain of more than the limit of %d derivations; derive it from an earlier type",
				t.Name.Local, MaxDerivation))
			return
		}
	}
	t.Base = base
	for node := range children(how.Node, "length", "minLength", "maxLength", "pattern", "enumeration", "whiteSpace",
		"minInclusive", "maxInclusive", "minExclusive", "maxExclusive", "totalDigits", "fractionDigits") {
		value, _ := node.Lookup("value")
		t.Facets = append(t.Facets, Facet{how.at(node), node.Name.Local, value})
	}
}

func (l *linker) complexType(t *Type) {
	body := t.Source
	t.Complex, t.Base, t.Mixed, t.Abstract = true, AnyType, body.Flag("mixed"), body.Flag("abstract")
	if content := firstChild(body.Node, "simpleContent", "complexContent"); content != nil {
		if t.Textual = content.Name.Local == "simpleContent"; content.Attr("mixed") != "" {
			t.Mixed = body.at(content).Flag("mixed")
		}
		if body.Node = firstChild(content, "restriction", "extension"); body.Node == nil {
			body.Schema.problem(content, "expected a restriction or extension here")
			return
		}
		l.derive(t, body)
		if node := firstChild(body.Node, "simpleType"); node != nil {
			t.SimpleContent = l.defineType(body.at(node))
		}
	}
	if node := firstChild(body.Node, "sequence", "choice", "all", "group"); node != nil {
		t.Content = l.particle(body.at(node))
	}
	l.attributes(t, body, map[Source]bool{})
}

func (l *linker) attributes(t *Type, parent Source, seen map[Source]bool) {
	for node := range children(parent.Node, "attribute", "attributeGroup", "anyAttribute") {
		switch src := parent.at(node); node.Name.Local {
		case "attribute":
			t.Attributes = append(t.Attributes, l.attribute(src))
		case "anyAttribute":
			t.AnyAttributes = append(t.AnyAttributes, src.wildcard())
		default:
			if group, ok := l.find(src, "attributeGroup", node.Attr("ref")); ok && !seen[group] {
				seen[group] = true
				l.attributes(t, group, seen)
			}
		}
	}
}

func (l *linker) attribute(src Source) *Attribute {
	use := src.Node.Attr("use")
	a := &Attribute{
		Source: src, Type: builtins["anySimpleType"], Default: src.constraint(),
		Required: use == "required", Prohibited: use == "prohibited",
	}
	ref := src.Node.Attr("ref")
	if ref == "" {
		a.Name, a.Type = src.declaredName(false, "attributeFormDefault"), l.typeOf(src, "type", a.Type)
		return a
	}
	a.Name = src.resolve(ref)
	if target, ok := l.find(src, "attribute", ref); ok {
		a.Global = l.globalAttribute(target)
		a.Type, a.Default = a.Global.Type, cmp.Or(a.Default, a.Global.Default)
	}
	return a
}

func (l *linker) globalAttribute(src Source) *Attribute {
	if a := l.globals[src]; a != nil {
		return a
	}
	a := &Attribute{Source: src, Name: src.declaredName(true, ""), Type: builtins["anySimpleType"], Default: src.constraint()}
	l.globals[src], l.all.Attributes = a, append(l.all.Attributes, a)
	a.Type = l.typeOf(src, "type", a.Type)
	return a
}

// particle returns nil for a reference that leads nowhere.
func (l *linker) particle(src Source) *Particle {
	p := &Particle{Source: src, Min: src.occurs("minOccurs"), Max: src.occurs("maxOccurs")}
	switch src.Node.Name.Local {
	case "element":
		if p.Element = l.element(src, false); p.Element == nil {
			return nil
		}
	case "any":
		p.Any = src.wildcard()
	case "group":
		target, _ := l.find(src, "group", src.Node.Attr("ref"))
		if target.Node = firstChild(target.Node, "sequence", "choice", "all"); target.Node == nil {
			return nil
		}
		p.Group = l.group(target)
	default:
		p.Group = l.group(src)
	}
	return p
}

func (l *linker) group(src Source) *Group {
	if g := l.groups[src]; g != nil {
		return g
	}
	g := &Group{Source: src, Kind: src.Node.Name.Local}
	l.groups[src], l.all.Groups = g, append(l.all.Groups, g)
	for node := range children(src.Node, "element", "any", "group", "sequence", "choice") {
		if p := l.particle(src.at(node)); p != nil {
			g.Particles = append(g.Particles, p)
		}
	}
	return g
}

func (s Source) occurs(attribute string) int {
	value := cmp.Or(s.Node.Attr(attribute), "1")
	if value == "unbounded" && attribute == "maxOccurs" {
		return Unbounded
	}
	if !BuiltinNamed("nonNegativeInteger").Parses([]byte(value)) {
		s.Schema.problem(s.Node, fmt.Sprintf("expected a count for %s but found %q", attribute, value))
		return 1
	}
	n, _ := strconv.Atoi(value) // a count out of range comes back as the largest int
	return n
}

func (s Source) wildcard() *Wildcard {
	w := &Wildcard{Process: cmp.Or(s.Node.Attr("processContents"), "strict")}
	list, listed := s.Node.Lookup("namespace")
	w.Except = !listed
	for token := range strings.FieldsSeq(list) {
		switch token {
		case "##any":
			w.Except = true
		case "##other":
			w.Except, w.Namespaces = true, []string{s.Schema.TargetNamespace, ""}
		case "##targetNamespace":
			w.Namespaces = append(w.Namespaces, s.Schema.TargetNamespace)
		case "##local":
			w.Namespaces = append(w.Namespaces, "")
		default:
			w.Namespaces = append(w.Namespaces, token)
		}
	}
	return w
}
