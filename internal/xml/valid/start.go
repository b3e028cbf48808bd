package valid

import (
	"slices"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// What a validator does with a start tag.

func nameOf(space, local []byte) tree.Name {
	return tree.Name{Space: string(space), Local: string(local)}
}

func (v *Validator) start(s *scan.Scanner) *scan.Error {
	if v.skipped > 0 {
		v.skipped++
		return nil
	}
	if len(v.frames) == 0 {
		return v.enter(s, v.root.element, true)
	}
	t, err := v.child(s)
	if err != nil {
		return err
	}
	if t.processes("skip") {
		v.skipped = 1
		return nil
	}
	e, broken := v.root.declaration(t, s)
	if broken != nil {
		return v.broken(s, broken)
	}
	return v.enter(s, e, t.processes("strict"))
}

func (t term) processes(how string) bool { return t.element == nil && t.leaf.Any.Process == how }

// child moves the innermost element's cursor over the current start tag.
func (v *Validator) child(s *scan.Scanner) (term, *scan.Error) {
	parent := &v.frames[len(v.frames)-1]
	if parent.hasChild, parent.gathers = true, parent.gathers && parent.kind.model != nil; parent.nilled {
		return term{}, v.fault(s.Position(), "", parent.source(), nilledContent)
	}
	if m := parent.kind.model; m != nil {
		v.terms = m.terms(v.terms[:0], s.Space(), s.Local())
		for _, t := range v.terms {
			if !parent.cursor.step(m, t.leaf) {
				continue
			}
			if parent.cursor.crowded(m) {
				return t, v.fault(s.Position(), "", parent.source(),
					"nested counts leave more than the limit of %d ways to read these children; lower the minOccurs of the outer group", mostRows)
			}
			return t, nil
		}
	}
	return term{}, v.unexpected(s.Position(), parent, new(nameOf(s.Space(), s.Local())))
}

// declaration returns that of a start tag which has matched a term, or nil if it has none.
func (r *Root) declaration(t term, s *scan.Scanner) (e *element, broken error) {
	switch e = t.element; {
	case e == nil:
		// A name with no namespace says too little for a lax wildcard to look beyond the root's own schemas.
		space := s.Space()
		return choose(r, r.schemas.globalElements[tree.Name{Space: string(space), Local: string(s.Local())}], t.processes("strict") || len(space) > 0)
	case t.substitutes(): // a substitute may come from any schema
		return choose(r, []*element{e}, true)
	}
	return e, nil
}

// enter opens an element. If it has no declaration and strict is set, it must name its type.
func (v *Validator) enter(s *scan.Scanner, e *element, strict bool) *scan.Error {
	f := v.push()
	if f.element, f.kind, f.offset = e, v.anyType, s.Offset(); e != nil {
		f.name, f.kind = e.Name, e.kind
	} else {
		f.name = nameOf(s.Space(), s.Local())
	}
	v.scope.Scanner, v.scope.own = s, v.scope.own[:0]
	typed := false
	for i := range s.NumAttrs() {
		if local := s.AttrLocal(i); (string(local) == "type" || string(local) == "nil") && string(s.Attr(i).Space) == xsd.InstanceNamespace {
			v.scratch = scan.AppendValue(v.scratch[:0], s.Attr(i).Raw)
			apply := v.applyNil
			if string(local) == "type" {
				apply, typed = v.applyType, true
			}
			if err := apply(s, f, scan.TrimSpace(v.scratch)); err != nil {
				return err
			}
		}
	}
	if err := v.checkConcrete(s, f, strict && !typed); err != nil {
		return err
	}
	if len(v.tables) > 0 || f.element != nil && f.element.constraints != nil {
		if err := v.enterConstraints(s, f); err != nil {
			return err
		}
	}
	t := f.kind.text
	if f.gathers = t != nil && !t.free || f.keyed || f.element != nil && f.element.fixed; f.gathers {
		if v.text, f.start = v.text[:0], s.Position(); t != nil && t.contextual {
			v.scope.keepOwn()
		}
	}
	if s.NumAttrs() == 0 && len(f.kind.attributes) == 0 {
		return nil
	}
	return v.attributes(s, f)
}

func (v *Validator) checkConcrete(s *scan.Scanner, f *frame, needsDeclaration bool) *scan.Error {
	switch e := f.element; {
	case e == nil && needsDeclaration:
		return v.fault(s.Position(), "", xsd.Source{}, "no schema declares the element %s; add its schema", describeName(f.name))
	case e != nil && e.Abstract:
		return v.fault(s.Position(), "", e.Source, "this element is abstract; use a member of its substitution group")
	case f.kind.def.Abstract:
		return v.fault(s.Position(), "", f.source(), "%s is abstract; name a type that derives from it with xsi:type", typeName(f.kind.def))
	}
	return nil
}

var booleanType = xsd.BuiltinNamed("boolean")

func (v *Validator) applyNil(s *scan.Scanner, f *frame, value []byte) *scan.Error {
	switch e := f.element; {
	case !booleanType.Parses(value):
		return v.badValue(s.Position(), "xsi:nil", xsd.Source{}, "true or false", value)
	case e == nil:
	case !e.Nillable:
		return v.fault(s.Position(), "xsi:nil", e.Source, "this element is not nillable; remove the attribute")
	case e.fixed && xsd.IsTrue(value):
		return v.fault(s.Position(), "xsi:nil", e.Source, "this element has a fixed value, so it cannot be nil; remove the attribute")
	default:
		f.nilled = xsd.IsTrue(value)
	}
	return nil
}

func (v *Validator) applyType(s *scan.Scanner, f *frame, value []byte) *scan.Error {
	name, declared := v.scope.resolve(string(value))
	if !declared || !isQName(value) {
		return v.badValue(s.Position(), "xsi:type", xsd.Source{}, "a type's name with a prefix that is declared", value)
	}
	k, broken := choose(v.root, v.root.schemas.globalTypes[name], true)
	switch e := f.element; {
	case broken != nil:
		return v.broken(s, broken)
	case k == nil:
		return v.fault(s.Position(), "xsi:type", xsd.Source{}, "no schema defines the type %s; correct the name, or add its schema", describeName(name))
	case e != nil && !v.root.schemas.derives(k.def, e.Type, e.blocked|e.kind.blocked):
		return v.badValue(s.Position(), "xsi:type", e.Source, "a type that derives from "+typeName(e.Type)+" in a way that is not blocked", value)
	}
	f.kind = k
	return nil
}

// use returns the declaration for an attribute of this kind of element. It is nil for one that is allowed unchecked.
func (r *Root) use(k *kind, a scan.Attr, next *int) (use *attribute, allowed bool, broken error) {
	if use = k.attributeFrom(next, a.Space, a.Local); use != nil || string(a.Space) == scan.XMLNSNamespace {
		return use, true, nil
	}
	if string(a.Space) == xsd.InstanceNamespace && xsd.IsInstanceAttribute(tree.Name{Space: xsd.InstanceNamespace, Local: string(a.Local)}) {
		return nil, true, nil
	}
	// As in .NET, xml:lang and its kin need no declaration.
	w, reserved := k.wildcard, string(a.Space) == scan.XMLNamespace && xsd.IsXMLAttribute(nameOf(a.Space, a.Local))
	if w == nil || !w.Allows(string(a.Space)) {
		return nil, reserved, nil
	}
	if w.Process != "skip" {
		use, broken = choose(r, r.schemas.globalAttributes[nameOf(a.Space, a.Local)], w.Process == "strict" || len(a.Space) > 0)
	}
	return use, use != nil || w.Process != "strict" || reserved, broken
}

func (v *Validator) attributes(s *scan.Scanner, f *frame) *scan.Error {
	required, ids, next, keyed := 0, 0, 0, len(v.targets) > 0
	v.seen = v.seen[:0]
	for i := range s.NumAttrs() {
		a := s.Attr(i)
		use, allowed, broken := v.root.use(f.kind, a, &next)
		switch {
		case broken != nil:
			return v.broken(s, broken)
		case !allowed:
			return v.unknownAttribute(s.Position(), f, a)
		case use != nil:
			if v.seen = append(v.seen, use); use.Required {
				required++
			}
			if use.text.role == identifies {
				if ids++; ids > 1 || f.kind.hasID && !slices.Contains(f.kind.attributes, use) {
					return v.fault(s.Position(), string(a.Name), f.source(), "this element or its type has another attribute of type xs:ID; remove this one")
				}
			}
		}
		if keyed && string(a.Space) != scan.XMLNSNamespace || use != nil && (use.fixed || !use.text.surely(a.Raw)) {
			v.scratch = scan.AppendValue(v.scratch[:0], a.Raw)
			if err := v.attributeValue(s, f, a, use); err != nil {
				return err
			}
		}
	}
	if required < f.kind.required || f.kind.defaults || keyed {
		return v.absentAttributes(s, f)
	}
	return nil
}

// readAttribute returns what was expected of a value, or "".
func (r *reader) readAttribute(use *attribute, text []byte, keyed bool) (want string) {
	if want = r.read(use.text, text, keyed || use.fixed); want == "" && use.fixed && string(r.key) != use.key {
		return fixedAt(use.Default)
	}
	return want
}

// attributeValue checks the value in scratch. Use is nil for an attribute that has no declaration.
func (v *Validator) attributeValue(s *scan.Scanner, f *frame, a scan.Attr, use *attribute) *scan.Error {
	keyed := len(v.targets) > 0
	if use == nil {
		v.key = append(append(v.key[:0], byte(textual)), v.scratch...)
		return v.offerAttribute(s.Position(), nameOf(a.Space, a.Local), v.scratch)
	}
	if want := v.readAttribute(use, v.scratch, keyed); want != "" {
		return v.badValue(s.Position(), string(a.Name), use.Source, want, v.scratch)
	}
	if use.text.contextual {
		if err := v.noteIDs(s.Position(), string(a.Name), f); err != nil {
			return err
		}
	}
	if keyed {
		return v.offerAttribute(s.Position(), use.Name, v.scratch)
	}
	return nil
}

// absentAttributes reports one that is required, and supplies defaults.
func (v *Validator) absentAttributes(s *scan.Scanner, f *frame) *scan.Error {
	defer func() { v.prefixes = &v.scope }()
	seen := func(use *attribute) bool { return slices.Contains(v.seen, use) }
	if len(v.seen) > 64 {
		set := map[*attribute]bool{}
		for _, use := range v.seen {
			set[use] = true
		}
		seen = func(use *attribute) bool { return set[use] }
	}
	for _, use := range f.kind.attributes {
		switch {
		case !use.Required && use.Default == nil || seen(use):
		case use.Required:
			return v.fault(s.Position(), "", use.Source, "expected the attribute %s but it is missing; add it", describeName(use.Name))
		default:
			v.scratch, v.prefixes = append(v.scratch[:0], use.Default.Value...), schemaPrefixes{use.DefaultSource().Node}
			if err := v.attributeValue(s, f, scan.Attr{Name: []byte(use.Name.Local)}, use); err != nil {
				return err
			}
		}
	}
	return nil
}

// tagPrefixes resolves prefixes as the latest start tag would, even once its end tag has unbound them.
type tagPrefixes struct {
	*scan.Scanner
	own [][2]string // prefixes and namespaces
}

func (p *tagPrefixes) keepOwn() {
	for i := range p.NumAttrs() {
		if a := p.Attr(i); string(a.Space) == scan.XMLNSNamespace {
			_, prefix, _ := strings.Cut(string(a.Name), ":")
			p.own = append(p.own, [2]string{prefix, string(scan.AppendValue(nil, a.Raw))})
		}
	}
}

func (p *tagPrefixes) declares(prefix []byte) bool {
	return len(p.Namespace(prefix)) > 0 || slices.ContainsFunc(p.own, func(binding [2]string) bool { return binding[0] == string(prefix) })
}

func (p *tagPrefixes) resolve(qname string) (tree.Name, bool) {
	prefix, local, prefixed := strings.Cut(qname, ":")
	if !prefixed {
		prefix, local = "", qname
	}
	for _, binding := range p.own {
		if binding[0] == prefix {
			return tree.Name{Space: binding[1], Local: local}, true
		}
	}
	space := p.Namespace([]byte(prefix))
	return tree.Name{Space: string(space), Local: local}, !prefixed || len(space) > 0
}
