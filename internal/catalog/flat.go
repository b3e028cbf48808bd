package catalog

import (
	"fmt"
	"os"
	"slices"

	"github.com/sheaf-engine/sheaf/internal/annotation"
	"github.com/sheaf-engine/sheaf/internal/flatfile"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// The properties that a pipeline gives, and no schema need declare.
var (
	// GroupKey is the value that the members of a group have in common.
	GroupKey = &message.Property{Name: tree.Name{Space: annotation.SheafNamespace, Local: "GroupKey"}, Key: "Sheaf.GroupKey", Type: xsd.String}
	// HeaderDocument is a flat file's header, as XML.
	HeaderDocument = &message.Property{
		Name: tree.Name{Space: annotation.Namespace + "/xmlnorm-properties", Local: "FlatFileHeaderDocument"},
		Key:  "XMLNORM.FlatFileHeaderDocument", Type: xsd.String,
	}
)

func pipelineProperty(name string) *message.Property {
	for _, p := range []*message.Property{GroupKey, HeaderDocument} {
		if name == p.Key || name == message.Type(p.Name) {
			return p
		}
	}
	return nil
}

// flat notes that a spec is the root of a flat-file schema, and the header that the schema names for itself.
func (b *builder) flat(s *Spec) {
	schema := s.Element.Schema
	if !s.Element.Global || !flatfile.Describes(schema) {
		return
	}
	s.Flat = &flatfile.Schema{Root: s.Element}
	name := annotation.Schema(schema).Added("header")
	if name == s.Element.Name.Local {
		s.Flat.ColumnNames = true
	} else if i := slices.IndexFunc(schema.Elements, func(e *xsd.Element) bool { return e.Name.Local == name }); i >= 0 {
		s.Header = b.spec(schema.Elements[i])
	} else if name != "" {
		s.Err = fmt.Errorf("%s: the header is %q but the schema has no such global element; correct it or remove it", schema.Path, name)
	}
}

// FlatFile finds a flat-file schema by its file, its message type or its root's name.
func (c *Catalog) FlatFile(name string) (*Spec, error) {
	var found []*Spec
	if file, err := os.Stat(name); err == nil {
		found = filter(c.Specs, func(s *Spec) bool {
			own, err := os.Stat(s.Element.Schema.Path)
			return err == nil && os.SameFile(file, own)
		})
	}
	if len(found) == 0 {
		var err error
		if found, err = c.Listed(name, false); err != nil {
			return nil, err
		}
	}
	if found[0].Flat == nil {
		return nil, fmt.Errorf(`expected a flat-file schema but %s lacks standard="Flat File" in its b:schemaInfo`, found[0].Element.Schema.Path)
	} else if found[0].Err != nil {
		return nil, found[0].Err
	}
	return found[0], found[0].Flat.Check()
}

// FlatBodies returns the schemas that a flat file's records might have: those that are listed, if any are, or
// else those that were named as files, or found in a folder. Of the roots of one schema, the first stands.
func (c *Catalog) FlatBodies(listed []*Spec, frames ...*Spec) (bodies []*Spec) {
	candidates := listed
	if len(listed) == 0 {
		candidates = c.flat
	}
	for _, s := range candidates {
		if s.Flat != nil && !slices.Contains(frames, s) && (len(bodies) == 0 || bodies[len(bodies)-1].Element.Schema != s.Element.Schema) {
			bodies = append(bodies, s)
		}
	}
	for _, preferred := range []func(*Spec) bool{
		func(s *Spec) bool { return s.Given }, func(s *Spec) bool { return slices.Contains(c.named, s.Element.Schema) },
	} {
		if few := filter(bodies, preferred); len(few) > 0 && len(listed) == 0 {
			bodies = few
		}
	}
	return bodies
}

// OnlyFlatBody refuses a choice of several.
func OnlyFlatBody(bodies []*Spec) (*Spec, error) {
	if len(bodies) > 1 {
		return nil, fmt.Errorf("this is not XML, and as a flat file it could be %s; name one with --document, or in a pipeline's documents",
			describe(bodies))
	}
	return bodies[0], bodies[0].Err
}

// HasXML reports whether any schema is for XML alone.
func (c *Catalog) HasXML() bool { return len(c.flat) < len(c.Specs) }

// LastPosition returns the highest position that a field's path asks for at a place's last step, or 0.
func (s *Spec) LastPosition(place flatfile.Place) (last int) {
	n := len(place) - 1
	for _, f := range s.Fields {
		if len(f.Path) > n && f.Path[n].Position > last && !f.Path[n].OfAll && f.Path[n].Matches(place[n].Name) && f.Path[:n].Leads(place[:n]) {
			last = f.Path[n].Position
		}
	}
	return last
}
