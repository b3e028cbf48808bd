package catalog

import (
	"fmt"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/annotation"
	"github.com/sheaf-engine/sheaf/internal/flatfile"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// A Spec is BizTalk's document spec: one root element and what to do with it.
type Spec struct {
	Type    string
	Element *xsd.Element // nil if no schema describes it
	// Given is set if its file was named, or in a folder that was, and not merely referred to.
	Given bool
	// Err is why the spec cannot be used.
	Err error

	// Flat is set on the root of a flat-file schema, and Header if that schema names its own header.
	Flat   *flatfile.Schema
	Header *Spec

	// Flagged is the schema's is_envelope. An Envelope needs that and a body XPath.
	Flagged, Envelope bool
	BodyXPath         string
	Body              Path
	// Declared holds the records that an envelope's schema puts in its body.
	Declared map[tree.Name]*Spec
	shelf    *shelf // of those
	// Wildcards are those of its body.
	Wildcards []*xsd.Wildcard
	header    map[tree.Name]bool // what it declares outside its body
	// HeaderWildcards are those outside its body, by the local name of the element that they are in.
	HeaderWildcards map[string]*xsd.Wildcard
	// AnyRecord is set when the body was chosen by hand: every child is a record, known or not.
	AnyRecord bool

	Fields  []Field
	Queries []Query
	// Properties has the property of each field and query.
	Properties []*message.Property
	// Steps is Body and the paths of Fields as one tree. These are its steps for the root.
	Steps []*Step
}

// A Field is a node that feeds a property.
type Field struct {
	Property *message.Property
	Path     Path
	Default  *xsd.Constraint
}

// A Step is a test that paths have in common.
type Step struct {
	Test
	Elements, Attributes []*Step
	Fields               []int // that take this node's value
	Body                 bool  // its children are records
	// Watches are its Elements, but where there are many, those that ask only for a name are one step with Named set.
	Watches []*Step
	Named   map[string][]*Step

	// What is found here or deeper. A step with none of it still wanted can be passed over.
	FieldsBelow []int
	BodyBelow   bool
}

// At returns a spec that cuts at body, whatever root's own schema says. Root may be nil.
func At(body Path, root *Spec, messageType string) *Spec {
	s := &Spec{Type: messageType, Envelope: true, AnyRecord: true, Body: body, BodyXPath: body.String()}
	if root != nil {
		s.Element, s.Fields, s.Queries = root.Element, root.Fields, root.Queries
		s.findHeader(s.Body.Declarations(s.Element))
	}
	s.compileSteps()
	return s
}

// InHeader reports whether this envelope's schema has such an element outside its body.
func (s *Spec) InHeader(name tree.Name) bool { return s.header[name] }

// NamesBody reports whether an element has the name of this envelope's body, in any namespace.
func (s *Spec) NamesBody(name tree.Name) bool {
	return len(s.Body) > 1 && name.Local == s.Body[len(s.Body)-1].Name.Local
}

// DescribeBody names an envelope's body path and where it comes from, for a message.
func (s *Spec) DescribeBody() string {
	if s.AnyRecord {
		return "the path " + s.Body.String()
	}
	return fmt.Sprintf("the body XPath %s in %s", s.Body, s.Element.Where())
}

// AsDocument returns a spec that promotes what s does but unwraps nothing.
func (s *Spec) AsDocument() *Spec {
	whole := &Spec{Type: s.Type, Element: s.Element, Fields: s.Fields, Queries: s.Queries}
	whole.compileSteps()
	return whole
}

func (s *Spec) compileSteps() {
	type branch struct {
		from *Step
		Test
	}
	top, branches := new(Step), map[branch]*Step{}
	add := func(p Path, visit func(*Step)) *Step {
		at := top
		for _, t := range p {
			list := &at.Elements
			if t.Attribute {
				list = &at.Attributes
			}
			b := branch{at, t}
			if at = branches[b]; at == nil {
				at = &Step{Test: t}
				branches[b], *list = at, append(*list, at)
			}
			visit(at)
		}
		return at
	}
	if s.Envelope {
		add(s.Body, func(step *Step) { step.BodyBelow = true }).Body = true
	}
	for i, f := range s.Fields {
		s.Properties = append(s.Properties, f.Property)
		last := add(f.Path, func(step *Step) { step.FieldsBelow = append(step.FieldsBelow, i) })
		last.Fields = append(last.Fields, i)
	}
	for _, q := range s.Queries {
		s.Properties = append(s.Properties, q.Property)
	}
	s.Steps = top.Elements
	for _, step := range branches {
		step.gatherWatches()
	}
}

func (s *Step) gatherWatches() {
	if len(s.Elements) <= 16 {
		s.Watches = s.Elements
		return
	}
	all := &Step{Named: map[string][]*Step{}}
	for _, e := range s.Elements {
		if e.AnyLocal || e.Position > 0 {
			s.Watches = append(s.Watches, e)
			continue
		}
		all.Named[e.Name.Local] = append(all.Named[e.Name.Local], e)
		all.FieldsBelow, all.BodyBelow = append(all.FieldsBelow, e.FieldsBelow...), all.BodyBelow || e.BodyBelow
	}
	s.Watches = append(s.Watches, all)
}

type builder struct {
	specs      map[*xsd.Element]*Spec
	properties *propertyTable
}

func (b *builder) spec(e *xsd.Element) *Spec {
	if s := b.specs[e]; s != nil {
		return s
	}
	s := &Spec{Type: message.Type(e.Name), Element: e, Flagged: annotation.Schema(e.Schema).Yes("is_envelope")}
	b.specs[e] = s
	b.flat(s)
	xpath, node := annotation.Of("recordInfo", e.Source).Find("body_xpath")
	if s.BodyXPath = strings.TrimSpace(xpath); s.BodyXPath != "" && s.Flagged {
		b.body(s, xsd.Source{Schema: e.Schema, Node: node})
	}
	for _, node := range annotation.Of("properties", e.Source).Items("property") {
		b.field(s, xsd.Source{Schema: e.Schema, Node: node})
	}
	s.compileSteps()
	return s
}

func (b *builder) field(s *Spec, src xsd.Source) {
	xpath := src.Node.Attr("xpath")
	path, err := parsePath(xpath, src.Node)
	if err != nil {
		b.query(s, src, xpath)
		return
	}
	path.adopt(src.Schema, s.Element)
	f, nodeType, declarations := Field{Path: path}, xsd.String, path.Declarations(s.Element)
	for i, d := range declarations {
		if s.Envelope && d.Repeats && i < len(s.Body) && d.Element != nil && s.Body[i].Matches(d.Element.Name) && path[i].Position == 0 {
			s.Err = fmt.Errorf("%s: %s lies in %s, which repeats around the records, so they would all get the first one's value; "+
				"make %[3]s an envelope of its own and promote the field there", src.Where(), path, d.Element.Name.Local)
		}
	}
	if len(declarations) == len(path) {
		if d := declarations[len(path)-1]; d.Attribute != nil {
			f.Default, nodeType = d.Attribute.Default, d.Attribute.Type.Value()
		} else {
			f.Default, nodeType = d.Element.Default, d.Element.Type.Value()
		}
	}
	counts := message.LooksLikeCount(path[len(path)-1].Name.Local, nodeType)
	if isDistinguished(src) {
		f.Property = b.properties.distinguished(xpath, path)
		f.Property.MayCount = counts
		s.Fields = append(s.Fields, f)
	}
	if qname := src.Node.Attr("name"); qname != "" {
		if f.Property, err = b.properties.promoted(src, qname, nodeType); err != nil {
			s.Err = err
			return
		}
		f.Property.MayCount = f.Property.MayCount || counts || message.LooksLikeCount(f.Property.Name.Local, f.Property.Type)
		s.Fields = append(s.Fields, f)
	}
}
