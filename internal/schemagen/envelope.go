package schemagen

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// EnvelopeOptions describe an envelope to write.
type EnvelopeOptions struct {
	// Root defaults to the first record's name and "Batch", and Namespace to that record's.
	Root      string
	Namespace *string
	// Body names the element that holds the records. If it is empty they stand in
	// the root, unless there are Header fields, which make it Records.
	Body string
	// Header lists promoted fields, each as Name, Name:type or @Name:type.
	Header []string
	// Dir is where the schema will be saved, since it refers to others by relative path.
	Dir string
	// Separate writes a property schema as a second file.
	Separate bool
}

// Envelope writes an envelope schema for records. The first file is the envelope's.
func Envelope(records []*catalog.Spec, opts EnvelopeOptions) ([]File, error) {
	if len(records) == 0 {
		return nil, errors.New("expected a record schema with a global element but found none")
	}
	first := records[0].Element.Name
	root := tree.Name{Space: *cmp.Or(opts.Namespace, &first.Space), Local: cmp.Or(opts.Root, first.Local+"Batch")}
	if opts.Body == "" && slices.ContainsFunc(opts.Header, func(field string) bool { return !strings.HasPrefix(field, "@") }) {
		opts.Body = "Records"
	}
	for _, name := range []string{root.Local, cmp.Or(opts.Body, root.Local)} {
		if !scan.IsName(name) {
			return nil, fmt.Errorf("expected an element name but found %q", name)
		}
	}
	d := &document{
		name: root.Local + ".xsd", namespace: root.Space,
		info: newTag("b:schemaInfo", "is_envelope", "yes", "root_reference", root.Local),
	}
	content, err := d.recordChoice(records, root, opts.Dir)
	if err != nil {
		return nil, err
	}

	body, properties := catalog.Path{{Name: root}}, newPropertySchema(root, opts.Separate)
	sequence, attributes, promotions := newTag("xs:sequence"), []*tag(nil), []*tag(nil)
	for i, field := range opts.Header {
		step, valueType, err := headerField(field)
		if err != nil {
			return nil, err
		}
		if step.Name.Local == opts.Body || properties.types[step.Name.Local] != nil {
			return nil, fmt.Errorf("header field %d reuses the name %s; give it another", i+1, step.Name.Local)
		}
		promotion, _ := properties.promote(append(body[:1:1], step), valueType) // a new name cannot clash
		d.properties, promotions = properties, append(promotions, promotion)
		if attrs := []string{"name", step.Name.Local, "type", "xs:" + valueType.Name}; step.Attribute {
			attributes = append(attributes, newTag("xs:attribute", attrs...))
		} else {
			sequence.add(newTag("xs:element", attrs...))
		}
	}
	if opts.Body != "" {
		body = append(body, catalog.Test{Name: tree.Name{Local: opts.Body}})
		content = sequence.add(newTag("xs:element", "name", opts.Body).add(newTag("xs:complexType").add(content)))
	}
	d.elements = []*tag{
		newTag("xs:element", "name", root.Local).add(rootInfo(body, promotions), newTag("xs:complexType").add(content).add(attributes...)),
	}
	return append([]File{d.file()}, properties.files()...), nil
}

func (d *document) recordChoice(records []*catalog.Spec, root tree.Name, dir string) (*tag, error) {
	choice := newTag("xs:choice", "minOccurs", "0", "maxOccurs", "unbounded")
	for _, spec := range records {
		if spec.Element.Name == root {
			return nil, fmt.Errorf("the envelope would have the same message type as its record, %s; give it another root name", spec.Type)
		}
		location, err := relativePath(dir, spec.Element.Schema.Path)
		if err != nil {
			return nil, err
		}
		d.refer(spec.Element.Name.Space, strings.ReplaceAll(filepath.ToSlash(location), " ", "%20"))
		choice.add(newTag("xs:element", "ref", d.qname(spec.Element.Name)))
	}
	return choice, nil
}

func relativePath(dir, path string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if path, err = filepath.Abs(path); err != nil {
		return "", err
	}
	return filepath.Rel(dir, path)
}

func headerField(field string) (catalog.Test, *xsd.Builtin, error) {
	name, typeName, _ := strings.Cut(field, ":")
	name, attribute := strings.CutPrefix(name, "@")
	valueType := xsd.BuiltinNamed(cmp.Or(strings.TrimPrefix(typeName, "xs:"), "string"))
	if valueType == nil || !scan.IsName(name) {
		return catalog.Test{}, nil, fmt.Errorf("expected a header field such as BatchID, Count:int or @sent:dateTime but found %q", field)
	}
	return catalog.Test{Name: tree.Name{Local: name}, Attribute: attribute}, valueType, nil
}
