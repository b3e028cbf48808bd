package config

import (
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

type schema struct {
	Dialect     string             `json:"$schema,omitzero"`
	Ref         string             `json:"$ref,omitzero"`
	Description string             `json:"description,omitzero"`
	Type        []string           `json:"type,omitzero"`
	Enum        []string           `json:"enum,omitzero"`
	Pattern     string             `json:"pattern,omitzero"`
	Default     jsontext.Value     `json:"default,omitzero"`
	AnyOf       []*schema          `json:"anyOf,omitzero"`
	Items       *schema            `json:"items,omitzero"`
	Required    []string           `json:"required,omitzero"`
	Properties  map[string]*schema `json:"properties,omitzero"`
	Named       map[string]*schema `json:"patternProperties,omitzero"`
	Definitions map[string]*schema `json:"definitions,omitzero"`
	Open        *bool              `json:"additionalProperties,omitzero"`
}

// Schema returns a JSON Schema of sheaf.yaml, for editors.
func Schema() ([]byte, error) {
	root := schemaOf(reflect.TypeFor[App](), setting{})
	root.Dialect, root.Description = "http://json-schema.org/draft-07/schema#", "A sheaf application."
	root.Definitions = map[string]*schema{"step": schemaOf(reflect.TypeFor[Step](), setting{})}
	text, err := json.Marshal(root, json.Deterministic(true), jsontext.WithIndent("  "))
	return append(text, '\n'), err
}

func schemaOf(t reflect.Type, s setting) *schema {
	if kind, ok := scalars()[t]; ok {
		return scalarSchema(kind, s)
	}
	switch {
	case t.Kind() == reflect.Pointer:
		return schemaOf(t.Elem(), s)
	case s.named:
		return &schema{Type: []string{"object"}, Named: map[string]*schema{"": schemaOf(t.Elem(), setting{})}}
	case t == reflect.TypeFor[[]Step](): // which hold more of themselves
		step := &schema{Ref: "#/definitions/step"}
		return &schema{AnyOf: []*schema{{Type: []string{"array"}, Items: step}, step}}
	case t.Kind() == reflect.Slice:
		item := schemaOf(t.Elem(), setting{})
		return &schema{AnyOf: []*schema{{Type: []string{"array"}, Items: item}, item}}
	}
	object := &schema{Type: []string{"object"}, Properties: map[string]*schema{}, Open: new(false)}
	for _, field := range settings(t) {
		object.Properties[field.key] = schemaOf(field.Type, field)
		if object.Properties[field.key].Description = field.Tag.Get("doc"); field.required {
			object.Required = append(object.Required, field.key)
		}
	}
	if first := settings(t)[0]; first.alone {
		return &schema{AnyOf: []*schema{schemaOf(first.Type, first), object}}
	}
	return object
}

func scalarSchema(kind scalar, s setting) *schema {
	out, textual := &schema{Type: kind.json}, kind.json[0] == "string"
	if len(s.enum) > 0 {
		out.Enum = s.enum
	}
	if !textual || len(s.enum) > 0 {
		out = &schema{AnyOf: []*schema{out, {Type: []string{"string"}, Pattern: `\$\{`}}}
	}
	if text, ok := s.Tag.Lookup("default"); ok {
		if out.Default = []byte(text); textual {
			out.Default, _ = jsontext.AppendQuote(nil, text) // fails only for invalid UTF-8
		}
	}
	return out
}
