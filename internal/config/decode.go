package config

import (
	"os"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"github.com/sheaf-engine/sheaf/internal/lazy"
	"github.com/sheaf-engine/sheaf/internal/spelling"
)

// A setting is what a field's tags say.
type setting struct {
	reflect.StructField
	key                                               string
	named, required, positive, path, alone, transport bool
	enum                                              []string
}

func settings(t reflect.Type) (all []setting) {
	for _, f := range reflect.VisibleFields(t) {
		if tag, ok := f.Tag.Lookup("key"); ok {
			words := strings.Split(tag, ",")
			has := func(option string) bool { return slices.Contains(words[1:], option) }
			all = append(all, setting{
				f, words[0], has("named"), has("required"), has("positive"), has("path"), has("alone"), has("transport"), strings.Fields(f.Tag.Get("enum")),
			})
		}
	}
	return all
}

// decoder fills structs from YAML nodes, and goes on after a mistake so as to report them all.
type decoder struct {
	only    string // the one top-level key to read, or empty
	anchors map[string]ast.Node
	visits  int
	errs    []error
}

// mostVisits bounds what aliases can multiply a small file into.
const mostVisits = 1 << 20

func (d *decoder) fail(at Place, format string, args ...any) {
	if len(d.errs) < 50 {
		d.errs = append(d.errs, at.Errorf("", format, args...))
	}
}

// resolve sees through anchors and aliases. It returns nil for no value.
func (d *decoder) resolve(node ast.Node, at Place) ast.Node {
	if d.visits++; d.visits > mostVisits {
		d.fail(at, "aliases repeat too much of the file; write fewer")
		return nil
	}
	switch n := node.(type) {
	case *ast.AnchorNode:
		value := d.resolve(n.Value, at)
		d.anchors[n.Name.String()] = value
		return value
	case *ast.AliasNode:
		value, ok := d.anchors[n.Value.String()]
		if !ok {
			d.fail(at, "YAML reads *%s as an alias, and there is no such anchor; put the value in quotes", n.Value)
		}
		return value
	case *ast.TagNode:
		d.fail(at, "YAML reads a value that starts with ! as a tag; put it in quotes")
		return nil
	case *ast.NullNode:
		return nil
	}
	return node
}

func (d *decoder) decode(node ast.Node, v reflect.Value, s setting, at Place) {
	before := len(d.errs)
	if node = d.resolve(node, at); len(d.errs) > before {
		return
	}
	if kind, ok := scalars()[v.Type()]; ok {
		if text, ok := scalarText(node); node == nil {
			d.fail(at, "expected %s but found nothing; if the value starts with ! or #, put it in quotes", kind.expected)
		} else if !ok {
			d.fail(at, "expected %s but found %s", kind.expected, describe(node))
		} else if text, ok = d.expand(text, at); ok {
			d.set(text, v, s, at)
		}
		return
	}
	switch {
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.fields(node, v.Elem(), at)
	case v.Kind() == reflect.Struct:
		d.fields(node, v, at)
	case s.named:
		d.named(node, v, at)
	case node != nil:
		items := []ast.Node{node} // a list of one may go without its brackets
		if list, ok := node.(*ast.SequenceNode); ok {
			items = list.Values
		}
		v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
		for i, item := range items {
			d.decode(item, v.Index(i), setting{}, at)
		}
	}
}

func (d *decoder) set(text string, v reflect.Value, s setting, at Place) {
	kind := scalars()[v.Type()]
	if len(s.enum) > 0 {
		if text = strings.ToLower(text); !slices.Contains(s.enum, text) {
			d.fail(at, "expected one of %s but found %q; %s", strings.Join(s.enum, ", "), text, spelling.Advice(text, s.enum))
		}
	}
	for _, mistake := range pathMistakes {
		if s.path && !isPostgres(text) && mistake.pattern().MatchString(text) && (mistake.evenOnWindows || runtime.GOOS != "windows") {
			d.fail(at, "%q would be a folder of just that name; %s", text, mistake.advice)
			return
		}
	}
	value, err := kind.parse(text)
	switch {
	case err != nil:
		d.fail(at, "expected %s but found %q", kind.expected, text)
	case s.positive && value.IsZero():
		d.fail(at, "expected more than zero")
	default:
		v.Set(value)
	}
}

var pathMistakes = []struct {
	pattern       func() *regexp.Regexp
	evenOnWindows bool
	advice        string
}{
	{lazy.Regexp(`^~|(^|[/\\])\$\w`), true, "write a variable as ${HOME}"},
	{lazy.Regexp(`%[\w.]+%`), true, "macros go only in a file's name, and a variable is written ${NAME}"},
	{lazy.Regexp(`^\\\\|^[A-Za-z]:[/\\]`), false, "mount the share or drive, and give the path that it has here"},
	{lazy.Regexp(`\\`), false, "put / between folders"},
}

var variable = lazy.Regexp(`\$?\$\{(\w+)\}`)

// expand reads the environment into a value that YAML has already parsed, so what it reads stays text.
func (d *decoder) expand(text string, at Place) (string, bool) {
	before := len(d.errs)
	text = variable().ReplaceAllStringFunc(text, func(reference string) string {
		if reference[1] == '$' {
			return reference[1:]
		}
		value := os.Getenv(reference[2 : len(reference)-1])
		if value == "" { // in a path, that would silently mean another folder
			d.fail(at, "the environment has no value for %s; set it", reference)
		}
		return value
	})
	return text, len(d.errs) == before
}

type entry struct {
	key   string
	line  int
	value ast.Node
}

// entries lists a mapping's keys: its own, then those that it merges in and does not have.
func (d *decoder) entries(node ast.Node, at Place, depth int) (own []entry, ok bool) {
	mapping, ok := node.(*ast.MappingNode)
	if !ok || depth > 10 {
		return nil, node == nil
	}
	var merged []entry
	for _, pair := range mapping.Values {
		if pair.Key.IsMergeKey() {
			more, ok := d.entries(d.resolve(pair.Value, at), at, depth+1)
			if merged = append(merged, more...); !ok {
				return nil, false
			}
		} else {
			key, _ := scalarText(pair.Key)
			own = append(own, entry{key, pair.Key.GetToken().Position.Line, pair.Value})
		}
	}
	for _, e := range merged {
		if !slices.ContainsFunc(own, func(other entry) bool { return other.key == e.key }) {
			own = append(own, e)
		}
	}
	return own, true
}

func (d *decoder) named(node ast.Node, v reflect.Value, at Place) {
	entries, ok := d.entries(node, at, 0)
	if !ok {
		d.fail(at, "expected names, each with a colon and its settings indented below, but found %s", describe(node))
	}
	v.Set(reflect.MakeSlice(v.Type(), len(entries), len(entries)))
	for i, e := range entries {
		item := at.child(e.key)
		if item.line = e.line; e.key == "" {
			d.fail(item, "expected a name before the colon")
		}
		d.decode(e.value, v.Index(i), setting{}, item)
	}
}

func (d *decoder) fields(node ast.Node, v reflect.Value, at Place) {
	all, before := settings(v.Type()), len(d.errs)
	var keys []string
	for _, s := range all {
		keys = append(keys, s.key)
	}
	entries, ok := d.entries(node, at, 0)
	if _, scalar := scalarText(node); scalar && all[0].alone {
		entries = []entry{{all[0].key, node.GetToken().Position.Line, node}}
	} else if !ok {
		d.fail(at, "expected keys, such as {%s: ...}, but found %s", keys[0], describe(node))
	}
	here := v.Addr().Interface().(interface{ place() *Place }).place()
	*here, at.lines = at, map[string]int{}
	here.lines = at.lines
	for _, e := range entries {
		i := slices.IndexFunc(all, func(s setting) bool { return s.key == e.key })
		switch at.lines[e.key] = e.line; {
		case at.path == "" && d.only != "" && e.key != d.only:
		case i < 0:
			d.fail(at.child(e.key), "there is no such key here; %s", spelling.Advice(e.key, keys))
		default:
			d.decode(e.value, v.FieldByIndex(all[i].Index), all[i], at.child(e.key))
		}
	}
	for _, s := range all {
		field := v.FieldByIndex(s.Index)
		text, hasDefault := s.Tag.Lookup("default")
		switch {
		case s.required && len(d.errs) == before && (field.IsZero() || field.Kind() == reflect.Slice && field.Len() == 0):
			d.fail(at, "%s is missing or empty; add it", s.key)
		case at.Has(s.key):
		case hasDefault:
			d.set(text, field, s, at)
		case field.Kind() == reflect.Struct && scalars()[field.Type()].parse == nil:
			d.fields(nil, field, at.child(s.key))
		}
	}
}

func scalarText(node ast.Node) (string, bool) {
	switch n := node.(type) {
	case *ast.StringNode:
		return n.Value, true
	case *ast.LiteralNode:
		return n.Value.Value, true
	case ast.ScalarNode:
		return n.GetToken().Value, true
	}
	return "", false
}

func describe(node ast.Node) string {
	switch n := node.(type) {
	case nil:
		return "nothing"
	case *ast.SequenceNode:
		if len(n.Values) == 0 {
			return "an empty list"
		}
		return "a list"
	case *ast.MappingNode:
		if len(n.Values) == 0 {
			return "no keys"
		}
		return "keys"
	}
	text, _ := scalarText(node)
	if password().MatchString(text) {
		return "a URL"
	}
	return `"` + text + `"`
}

var password = lazy.Regexp(`(?is)://.*@|(password|pwd)=`)
