// Package csharp interprets the C# that maps hold. It is compiled once, to closures whose overloads, conversions
// and operators have been settled by their types. Only what is called is compiled, and what sheaf lacks is refused then.
package csharp

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A Source is C# text, which starts at a line of a file.
type Source struct {
	File string
	Line int
	Text string
}

// A Library stands in for the .NET assemblies that maps call.
type Library struct {
	// Sources hold classes.
	Sources []Source
	// Functions are Go functions, each by the full name of a class, a dot and the name of a method.
	Functions map[string]any
}

// AddFiles reads sources.
func (l *Library) AddFiles(paths ...string) error {
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		l.Sources = append(l.Sources, Source{path, 1, decode(text)})
	}
	return nil
}

// decode reads UTF-8, or what else Visual Studio saves.
func decode(text []byte) string {
	fallback := charmap.Windows1252.NewDecoder()
	if utf8.Valid(text) {
		fallback = unicode.UTF8.NewDecoder()
	}
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(fallback), text) // which replace what they cannot read
	return string(decoded)
}

// An Error is a fault in some C#, or something in it that sheaf does not have.
type Error struct {
	File  string
	Line  int
	Cause string
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Cause) }

func catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case *Error:
		*err = r
	default:
		panic(r)
	}
}

// A Program is the C# of one stylesheet.
type Program struct {
	compiler
	scripts map[string]*class // by their namespaces in XML
}

type compiler struct {
	classes   map[string]*class
	functions map[string][]*method
	layouts   map[*class]*layout
	waiting   []*method
	constants int // bytes of the strings that compiling has joined
}

// NewProgram begins one with the classes of a library.
func NewProgram(library Library) (_ *Program, err error) {
	defer catch(&err)
	p := &Program{compiler{classes: map[string]*class{}, functions: map[string][]*method{}, layouts: map[*class]*layout{}}, map[string]*class{}}
	for _, source := range library.Sources {
		p.unit(source).contents("", nil, false)
	}
	for _, name := range slices.Sorted(maps.Keys(library.Functions)) {
		if err := p.addFunction(name, library.Functions[name]); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (c *compiler) unit(source Source) *unit {
	return &unit{parser{tokens: lex(source)}, &imports{aliases: map[string]*typeName{}}, c.classes}
}

// AddScript adds a block of members to the class of a namespace. All the blocks of one share their usings.
func (p *Program) AddScript(space string, source Source, usings []string) (err error) {
	defer catch(&err)
	k := p.scripts[space]
	if k == nil {
		k = newClass(&place{source.File, source.Line}, fmt.Sprint("Script", len(p.scripts)+1), nil)
		k.typ.alias, k.shared, p.scripts[space] = "the script", &imports{aliases: map[string]*typeName{}}, k
	}
	u := p.unit(source)
	u.imports, k.shared.spaces = k.shared, append(k.shared.spaces, usings...)
	u.contents(k.typ.name+".", k, false)
	return nil
}

// FirstMethod returns the name of the first public method of a script or, if none is public, of its first.
func FirstMethod(text string) (name string, ok bool) {
	p, _ := NewProgram(Library{})
	_ = p.AddScript("", Source{Text: text}, nil) // what comes before a fault will do, and that is reported when the script is loaded
	for _, public := range []bool{true, false} {
		for _, d := range p.scripts[""].members {
			if d.form == isMethod && d.result != nil && (d.has("public") || !public) {
				return d.name, true
			}
		}
	}
	return "", false
}

// A Class is one whose methods a stylesheet can call.
type Class struct {
	*compiler
	class *class
}

// Script returns the class of a namespace's blocks, if it has any.
func (p *Program) Script(space string) (Class, bool) {
	return Class{&p.compiler, p.scripts[space]}, p.scripts[space] != nil
}

// Supplied returns the library's class that has a method. It has a full name or, if that is empty, is the only one that does.
func (p *Program) Supplied(className, method string) (Class, error) {
	var found []string
	for name, k := range p.classes {
		if k.has(method) && (className == "" && k.outer == nil || name == strings.ReplaceAll(className, "+", ".")) {
			found = append(found, name)
		}
	}
	slices.Sort(found)
	switch {
	case len(found) == 1:
		return Class{&p.compiler, p.classes[found[0]]}, nil
	case len(found) > 1:
		return Class{}, fmt.Errorf("%s each have a method %s; say which class the namespace stands for, in a file of extension objects",
			strings.Join(found, " and "), method)
	case className == "":
		return Class{}, fmt.Errorf("if it is from a .NET assembly, %s", howToSupply)
	}
	return Class{}, fmt.Errorf("it is %s.%s, from a .NET assembly; %s", className, method, howToSupply)
}

// Takes reports whether it has a method of some name that takes so many arguments, or any number if that is -1.
func (k Class) Takes(name string, count int) bool {
	return slices.ContainsFunc(k.class.named(name), func(d *declaration) bool {
		return d.form == isMethod && (count < 0 || len(d.params) == count)
	})
}
