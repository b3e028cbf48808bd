package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// propertyTable gathers the properties that schemas promote, one for each name.
type propertyTable struct {
	declared map[tree.Name]*xsd.Builtin // by property schemas
	byName   map[tree.Name]*propertyEntry
	entries  []*propertyEntry
	schemas  map[string]*xsd.Schema // property schemas, by namespace
	problems []error
}

type propertyEntry struct {
	message.Property
	names []string // that it might go by, shortest first; the last is unique
}

func newPropertyTable(set *xsd.Set) *propertyTable {
	t := &propertyTable{declared: map[tree.Name]*xsd.Builtin{}, byName: map[tree.Name]*propertyEntry{}, schemas: map[string]*xsd.Schema{}}
	for _, schema := range set.Schemas {
		if isPropertySchema(schema) {
			t.schemas[schema.TargetNamespace] = schema
			for _, e := range schema.Elements {
				t.declared[e.Name] = e.Type.Value()
			}
		}
	}
	return t
}

func (t *propertyTable) entry(name tree.Name, valueType *xsd.Builtin, names ...string) *message.Property {
	e := t.byName[name]
	if e == nil {
		e = &propertyEntry{message.Property{Name: name, Type: valueType}, names}
		t.byName[name], t.entries = e, append(t.entries, e)
	}
	if e.Type != valueType {
		e.Type = xsd.String // nodes of different types feed it, and no property schema decides
	}
	return &e.Property
}

// promoted returns the property that a b:property names. Its type is the one in
// its property schema or, where that is compiled into an assembly, the node's.
func (t *propertyTable) promoted(src xsd.Source, qname string, nodeType *xsd.Builtin) (*message.Property, error) {
	name, ok := src.Node.Resolve(qname)
	prefix, _, _ := strings.Cut(qname, ":")
	location := ""
	for _, namespace := range propertyImports(src.Schema) {
		if namespace.Attr("prefix") == prefix {
			name.Space, location, ok = namespace.Attr("uri"), namespace.Attr("location"), true
		}
	}
	if !ok {
		return nil, fmt.Errorf("%s: the prefix of property %s is not declared; add its property schema to b:imports", src.Where(), qname)
	}
	if schema := t.schemas[name.Space]; schema != nil && t.declared[name] == nil {
		t.problems = append(t.problems, fmt.Errorf("%s: property %s is not in %s, so it takes its field's type; add it, or correct the name",
			src.Where(), name.Local, schema.Path))
	} else if schema == nil && strings.HasSuffix(strings.ToLower(location), ".xsd") {
		t.problems = append(t.problems, fmt.Errorf("%s: no property schema for %s is at %s, so %s takes its field's type; supply it",
			src.Where(), name.Space, location, name.Local))
	}
	return t.entry(name, cmp.Or(t.declared[name], nodeType), name.Local, qname, message.Type(name)), nil
}

func (t *propertyTable) distinguished(xpath string, path Path) *message.Property {
	name := tree.Name{Space: message.DistinguishedNamespace, Local: xpath}
	return t.entry(name, xsd.String, path[len(path)-1].Name.Local, path.String(), xpath)
}

// assignKeys gives each property its shortest name that is unique, and returns
// the properties by all their unique names. A promoted property never loses a
// name to a distinguished field.
func (t *propertyTable) assignKeys() map[string]*message.Property {
	claims := map[string][]*message.Property{}
	for _, distinguished := range []bool{false, true} {
		for _, e := range t.entries {
			if e.Distinguished() != distinguished {
				continue
			}
			for _, name := range e.names {
				if rivals := claims[name]; len(rivals) == 0 ||
					rivals[0].Distinguished() == distinguished && !slices.Contains(rivals, &e.Property) {
					claims[name] = append(rivals, &e.Property)
				}
			}
		}
	}
	byName := map[string]*message.Property{}
	for _, e := range t.entries {
		for i, name := range slices.Backward(e.names) {
			if rivals := claims[name]; i == len(e.names)-1 || name != "" && len(rivals) == 1 && rivals[0] == &e.Property {
				e.Key, byName[name] = name, &e.Property
			}
		}
	}
	return byName
}
