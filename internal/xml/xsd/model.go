// Package xsd reads XML Schema 1.0 documents into linked components.
//
// Loading is lenient: a fault is recorded against its schema and the rest is
// still linked, so that a caller can refuse only what it goes on to use.
package xsd

import (
	"fmt"
	"math"

	"github.com/sheaf-engine/sheaf/internal/xml/tree"
)

// The namespaces of schemas and of their attributes in instances.
const (
	Namespace         = "http://www.w3.org/2001/XMLSchema"
	InstanceNamespace = "http://www.w3.org/2001/XMLSchema-instance"
)

// Unbounded is the Max of a particle that may repeat without end.
const Unbounded = math.MaxInt

// A Schema is one schema document.
type Schema struct {
	Source
	Path string
	// TargetNamespace is the includer's, for an included document that has none.
	TargetNamespace string
	// Chameleon is set on such a document.
	Chameleon bool
	// Elements are the global elements that this document declares.
	Elements []*Element
	// Problems are references that lead nowhere and values that cannot be read.
	Problems []error
	// Lapses break rules of XML Schema that .NET does not enforce, so schemas in use have them.
	Lapses []error

	appInfo     []*tree.Element // kept, since it may stand anywhere among thousands of definitions
	references  []*Schema       // included, redefined and imported
	borrowed    []*Schema       // define what it names, though no location leads there
	redefines   map[*tree.Element]*Schema
	definitions map[symbol]*tree.Element
}

// Source is where a component is declared.
type Source struct {
	Schema *Schema
	Node   *tree.Element
}

// Where returns the file and line.
func (s Source) Where() string { return fmt.Sprintf("%s:%d", s.Schema.Path, s.Node.Line) }

// Flag reads a boolean attribute.
func (s Source) Flag(attribute string) bool { return IsTrue(s.Node.Attr(attribute)) }

// Refuse records a fault of the component against its schema.
func (s Source) Refuse(format string, args ...any) {
	s.Schema.problem(s.Node, fmt.Sprintf(format, args...))
}

// RefuseUnless is Refuse, unless the fault is one that .NET overlooks. That is recorded as a lapse.
func (s Source) RefuseUnless(overlooked bool, format string, args ...any) {
	if overlooked {
		s.Schema.Lapses = append(s.Schema.Lapses, fmt.Errorf("%s: %s", s.Where(), fmt.Sprintf(format, args...)))
	} else {
		s.Refuse(format, args...)
	}
}

// AppInfo returns the children of the component's xs:appinfo annotations.
func (s Source) AppInfo() []*tree.Element {
	if s.Schema != nil && s.Node == s.Schema.Node {
		return s.Schema.appInfo
	}
	return appInfoOf(s.Node)
}

func appInfoOf(node *tree.Element) (nodes []*tree.Element) {
	for annotation := range children(node, "annotation") {
		for info := range children(annotation, "appinfo") {
			nodes = append(nodes, info.Children...)
		}
	}
	return nodes
}

// A Constraint is a default or fixed value.
type Constraint struct {
	Value string
	Fixed bool
}

// An Element is an element declaration.
type Element struct {
	Source
	Name              tree.Name
	Type              *Type
	Default           *Constraint
	Global            bool
	Nillable          bool
	Abstract          bool
	SubstitutionGroup *Element
	Identities        []Identity
}

// An Identity is an xs:unique, xs:key or xs:keyref.
type Identity struct {
	Source
	Kind        string
	Name, Refer tree.Name
	Selector    string
	Fields      []string
}

// An Attribute is an attribute declaration as one type uses it.
type Attribute struct {
	Source
	Name                 tree.Name
	Type                 *Type
	Default              *Constraint
	Required, Prohibited bool
	Global               *Attribute // that it refers to, or nil
}

// DefaultSource returns where the attribute's default or fixed value is written.
func (a *Attribute) DefaultSource() Source {
	if a.Global != nil && a.Global.Default == a.Default {
		return a.Global.Source
	}
	return a.Source
}

// Derivation says how a type is made from others.
type Derivation uint8

// The ways to derive a type.
const (
	Restriction Derivation = iota
	Extension
	List
	Union
)

// A Type is a simple or complex type. It holds what its own definition says;
// its methods add what it inherits.
type Type struct {
	Source
	Name       tree.Name // zero if anonymous
	Base       *Type     // nil only for xs:anyType
	Derivation Derivation
	Builtin    *Builtin // set on the built-in simple types themselves

	Facets  []Facet
	Members []*Type // of a union, or the item type of a list

	Complex, Mixed, Abstract bool
	Textual                  bool  // it is defined with xs:simpleContent
	SimpleContent            *Type // the type that xs:simpleContent restricts to, if it names one
	Content                  *Particle
	Attributes               []*Attribute
	AnyAttributes            []*Wildcard

	named namesakes
}

// A Facet restricts a simple type. Kind is the name of its element, such as maxLength.
type Facet struct {
	Source
	Kind, Value string
}

// A Particle is one of an element, a wildcard and a group, with its occurrence bounds.
type Particle struct {
	Source
	Min, Max int
	Element  *Element
	Any      *Wildcard
	Group    *Group
}

// A Group is an xs:sequence, xs:choice or xs:all, as Kind says.
type Group struct {
	Source
	Kind      string
	Particles []*Particle
}

// A Wildcard is an xs:any or xs:anyAttribute.
type Wildcard struct {
	// Namespaces are the ones allowed or, if Except is set, the only ones not allowed.
	Namespaces []string
	Except     bool
	Process    string // strict, lax or skip
}
