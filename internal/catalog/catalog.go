// Package catalog holds a set of BizTalk schemas and finds them by message type.
package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/spelling"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
	"github.com/sheaf-engine/sheaf/internal/xml/valid"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// A Catalog never changes once loaded, so goroutines may share it. The zero value is empty.
type Catalog struct {
	// Specs are the root elements that can be found by message type, in the order loaded.
	Specs []*Spec
	// Problems are faults in schema files. None stops a run that does not need that schema.
	Problems []error

	byName     map[tree.Name][]*Spec
	hidden     map[tree.Name]*Spec // global elements that a root reference leaves out
	properties map[string]*message.Property
	shelf      shelf // of Specs

	flat     []*Spec
	schemas  []*xsd.Schema
	named    []*xsd.Schema // given as files, not found in a folder
	unread   error         // of a file that was named but is no schema
	compiled func() *valid.Schemas
}

// Load reads schema files, the .xsd files anywhere under folders, and whatever they refer to.
func Load(paths ...string) (*Catalog, error) {
	set, given := xsd.NewSet(), map[*xsd.Schema]bool{}
	var named []*xsd.Schema
	var unread error
	for _, path := range paths {
		files, err := schemaFiles(path)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			schema := set.Add(file)
			if given[schema] = true; schema != nil && file == path {
				named = append(named, schema)
			} else if file == path {
				unread = errors.Join(set.Unreadable...)
			}
		}
	}
	if len(set.Schemas) == 0 && len(paths) > 0 {
		return nil, errors.Join(set.Unreadable...)
	}
	for _, schema := range slices.Clone(set.Schemas) {
		for _, namespace := range propertyImports(schema) {
			set.AddReferenced(schema, namespace.Attr("location"))
		}
	}
	set.Link()
	c := build(set)
	c.schemas, c.named, c.unread, c.compiled = set.Schemas, named, unread, sync.OnceValue(func() *valid.Schemas { return valid.Compile(set) })
	for _, spec := range c.Specs {
		if spec.Given = given[spec.Element.Schema]; spec.Flat != nil {
			c.flat = append(c.flat, spec)
		}
	}
	return c, nil
}

func schemaFiles(path string) (files []string, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the schemas: %w", err)
	}
	if !info.IsDir() {
		return []string{path}, nil
	}
	err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("cannot read the schemas in %s: %w", path, err)
		case entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case !entry.IsDir() && strings.EqualFold(filepath.Ext(name), ".xsd") && !strings.HasPrefix(entry.Name(), "."):
			files = append(files, filepath.Join(path, name))
		}
		return nil
	})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("expected schemas in %s but found no .xsd file there", path)
	}
	return files, err
}

func build(set *xsd.Set) *Catalog {
	c := &Catalog{Problems: set.Unreadable, byName: map[tree.Name][]*Spec{}, hidden: map[tree.Name]*Spec{}}
	b := builder{specs: map[*xsd.Element]*Spec{}, properties: newPropertyTable(set)}
	for _, schema := range set.Schemas {
		c.Problems = append(c.Problems, schema.Problems...)
		if isPropertySchema(schema) {
			continue
		}
		root := rootReference(schema)
		if root != "" && !slices.ContainsFunc(schema.Elements, func(e *xsd.Element) bool { return e.Name.Local == root }) {
			c.Problems = append(c.Problems, fmt.Errorf("%s: root_reference is %q but the schema has no such global element; "+
				"correct it or remove it", schema.Path, root))
		}
		for _, e := range schema.Elements {
			if spec := b.spec(e); root == "" || root == e.Name.Local {
				c.Specs, c.byName[e.Name] = append(c.Specs, spec), append(c.byName[e.Name], spec)
			} else {
				c.hidden[e.Name] = spec
			}
		}
	}
	c.properties, c.Problems = b.properties.assignKeys(), append(c.Problems, b.properties.problems...)
	return c
}

// Schemas returns all that were loaded, which is none for a nil catalog.
func (c *Catalog) Schemas() []*xsd.Schema {
	if c == nil {
		return nil
	}
	return c.schemas
}

// Property finds a property by its key, as prefix:name or namespace#name, or a
// distinguished field by its path.
func (c *Catalog) Property(name string) *message.Property {
	if p := c.properties[name]; p != nil {
		return p
	}
	return pipelineProperty(name)
}

// Counterpart returns this catalog's property of the same name as one from any catalog, or nil.
func (c *Catalog) Counterpart(p *message.Property) *message.Property {
	if same := c.properties[p.Key]; same == p {
		return p
	}
	if p.Distinguished() {
		return c.properties[p.Name.Local]
	}
	return c.Property(message.Type(p.Name))
}

// NeedProperty is Property for a name that a user has typed.
func (c *Catalog) NeedProperty(name string) (*message.Property, error) {
	if p := c.properties[name]; p != nil {
		return p, nil
	}
	return nil, fmt.Errorf("expected the name of exactly one property but found %q; the schemas promote %s",
		name, scan.Clip(cmp.Or(strings.Join(c.propertyKeys(), ", "), "none")))
}

func (c *Catalog) propertyKeys() (keys []string) {
	for alias, p := range c.properties {
		if alias == p.Key {
			keys = append(keys, alias)
		}
	}
	slices.Sort(keys)
	return keys
}

// ContextProperty finds a property that a filter or a macro names: one of the
// system's, or else of the schemas, with a dot or a colon after its prefix.
func (c *Catalog) ContextProperty(name string) (*message.Property, error) {
	var keys []string
	for _, p := range message.System {
		if keys = append(keys, p.Key); p.Key == name {
			return p, nil
		}
	}
	aliases := []string{name, strings.Replace(name, ".", ":", 1)}
	if prefix, local, _ := strings.Cut(name, "."); message.SystemNamespaces[prefix] != "" {
		aliases = append(aliases, message.SystemNamespaces[prefix]+"#"+local)
	}
	for _, alias := range aliases {
		if p := c.Property(alias); p != nil {
			return p, nil
		}
	}
	return nil, fmt.Errorf("expected a system property, or one that a schema promotes, but found %s; %s",
		scan.Clip(name), spelling.Advice(name, slices.Concat(c.propertyKeys(), keys, []string{GroupKey.Key})))
}

// Lookup returns the spec for an element that stands in the body of envelope or,
// if that is nil, at the root. It returns nil and no error if there is none, and
// then Unrecognized can say why.
func (c *Catalog) Lookup(name tree.Name, envelope *Spec) (*Spec, error) {
	specs := c.byName[name]
	if len(specs) == 0 && envelope != nil && envelope.Declared[name] != nil {
		specs = []*Spec{envelope.Declared[name]}
	}
	switch len(specs) {
	case 0:
		return nil, nil //nolint:nilnil // not finding one is not always a failure
	case 1:
		return specs[0], specs[0].Err
	}
	declarations := make([]*xsd.Element, len(specs))
	for i, spec := range specs {
		declarations[i] = spec.Element
	}
	return nil, ambiguous(name, declarations)
}

func ambiguous(name tree.Name, declarations []*xsd.Element) error {
	places := make([]string, len(declarations))
	for i, e := range declarations {
		places[i] = e.Where()
	}
	return fmt.Errorf("message type %s is ambiguous: it is declared at %s; "+
		"give only one of these schemas, or set root_reference in the others", message.Type(name), strings.Join(places, " and at "))
}
