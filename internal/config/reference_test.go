package config

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/sheaf-engine/sheaf/internal/testkit"
)

func TestPublishedSchemaIsCurrent(t *testing.T) {
	text, err := Schema()
	if err != nil {
		t.Fatal(err)
	}
	testkit.Generated(t, "docs/sheaf.schema.json", string(text))
}

// A reference has a section for each group of settings, named after where that first stands.
type reference struct {
	groups []reflect.Type
	paths  map[reflect.Type]string
}

func (r *reference) value(t reflect.Type, s setting, path string) string {
	if kind, ok := scalars()[t]; len(s.enum) > 0 && ok {
		return "`" + strings.Join(s.enum, "`, `") + "`"
	} else if ok {
		text, _, _ := strings.Cut(kind.expected, ",")
		return strings.TrimSuffix(text, " with its unit")
	}
	switch {
	case t.Kind() == reflect.Pointer:
		return r.value(t.Elem(), s, path)
	case s.named:
		return "by name: " + r.value(t.Elem(), setting{}, path+".NAME")
	case t.Kind() == reflect.Slice:
		return "one or more: " + r.value(t.Elem(), s, path)
	case r.paths[t] == "":
		r.groups, r.paths[t] = append(r.groups, t), path[1:]
	}
	return fmt.Sprintf("[settings](#%s)", strings.ToLower(strings.ReplaceAll(r.paths[t], ".", "")))
}

func TestReferenceOfSettingsIsCurrent(t *testing.T) {
	var page strings.Builder
	page.WriteString("# Every setting\n\nThe keys of `sheaf.yaml`, generated from the code. [Applications](applications.md) explains how they fit together.\n")
	r := reference{[]reflect.Type{reflect.TypeFor[App]()}, map[reflect.Type]string{}}
	for i := 0; i != len(r.groups); i++ { // which grow
		path := r.paths[r.groups[i]]
		if path != "" {
			fmt.Fprintf(&page, "\n## %s\n", path)
			path = "." + path
		}
		page.WriteString("\n| Key | Value | Default | Meaning |\n|---|---|---|---|\n")
		for _, s := range settings(r.groups[i]) {
			usual := s.Tag.Get("default")
			if s.required {
				usual = "required"
			} else if usual != "" {
				usual = "`" + strings.ReplaceAll(usual, "\n", `\n`) + "`"
			}
			meaning := strings.NewReplacer("|", `\|`, "*", `\*`, "<", `\<`).Replace(s.Tag.Get("doc"))
			fmt.Fprintf(&page, "| `%s` | %s | %s | %s |\n", s.key, r.value(s.Type, s, path+"."+s.key), usual, meaning)
		}
	}
	testkit.Generated(t, "docs/settings.md", page.String())
}
