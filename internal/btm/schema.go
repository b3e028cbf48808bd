package btm

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/sheaf-engine/sheaf/internal/annotation"
	"github.com/sheaf-engine/sheaf/internal/btproj"
	"github.com/sheaf-engine/sheaf/internal/flatfile"
	"github.com/sheaf-engine/sheaf/internal/folder"
	"github.com/sheaf-engine/sheaf/internal/spelling"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// PartsNamespace is that of the Root in which BizTalk wraps several messages.
const PartsNamespace = "http://schemas.microsoft.com/BizTalk/2003/aggschema"

// A Message is what a map reads or writes, or one part of that.
type Message struct {
	Root tree.Name
	// Schemas are the file that declares it, and then those which that needs.
	Schemas []string
	Flat    bool
	// Parts are the messages within a wrapper.
	Parts []Message
}

func messageOf(e *xsd.Element) Message {
	m := Message{Root: e.Name, Flat: flatfile.Describes(e.Schema)}
	for s := range e.Schema.Needs() {
		if btproj.KindOf(s.Path) != btproj.Map {
			m.Schemas = append(m.Schemas, s.Path)
		}
	}
	if e.Name.Space == PartsNamespace {
		for _, part := range e.Type.Children() {
			if part.Element == nil {
				continue
			} else if held := part.Element.Type.Children(); len(held) > 0 && held[0].Element != nil && held[0].Element.Name.Space != PartsNamespace {
				m.Parts = append(m.Parts, messageOf(held[0].Element))
			}
		}
	}
	return m
}

// A locator finds the files that a map refers to.
type locator struct {
	path  string // of the map
	given []*xsd.Schema
	index *btproj.Index
	// further are the folders around the map that are not yet in the index.
	further []string
}

// beside finds a file by a Windows path or, failing that, by its bare name.
func beside(from, location string) (string, bool) {
	if file, ok := (folder.Finder{}).Find(filepath.Dir(from), folder.Slashed(location)); ok {
		return file, true
	}
	return folder.Finder{}.Find(filepath.Dir(from), path.Base(folder.Slashed(location)))
}

// schema finds one by its path or its .NET type name. It asks the projects, then the schemas that were given, and then looks ever further.
func (l *locator) schema(from, location string) (string, error) {
	if file, ok := beside(from, location); ok {
		return file, nil
	} else if btproj.KindOf(location) == btproj.Schema {
		location = strings.ReplaceAll(strings.TrimSuffix(folder.Slashed(location), path.Ext(location)), "/", ".")
	}
	if l.index == nil {
		l.index, l.further = btproj.Scan(), btproj.Around(l.path)
		l.index.AddProjectsOf(l.path)
		for i, s := range l.given {
			if l.index.Add(s.Path); i == 0 || filepath.Dir(s.Path) != filepath.Dir(l.given[i-1].Path) {
				l.index.AddProjectsOf(s.Path)
			}
		}
	}
	for {
		file, err := l.index.Find(btproj.Schema, location)
		if !errors.Is(err, btproj.ErrNotFound) || len(l.further) == 0 {
			return file, err
		}
		l.index.Add(l.further[0])
		l.further = l.further[1:]
	}
}

// declaring returns the only one of the given schemas that has a root of this name.
func (l *locator) declaring(root string) (file string) {
	for _, s := range l.given {
		if slices.ContainsFunc(s.Elements, func(e *xsd.Element) bool { return e.Name.Local == root }) {
			if file != "" {
				return ""
			}
			file = s.Path
		}
	}
	return file
}

// A schema is one side's, with all that it needs.
type schema struct {
	*xsd.Set
	main *xsd.Schema
	root *node
	// types are all that it defines, which few maps need.
	types func() []*xsd.Type
}

// load reads the schema of a side. Linked is the root that its links start from, if it has any.
func (l *locator) load(s *side, role, linked string) (*schema, error) {
	loaded, location := &schema{Set: xsd.NewSet()}, s.Reference.Location
	loaded.types = sync.OnceValue(func() []*xsd.Type { return loaded.Complete().Types })
	_, nested, _ := strings.Cut(location, "+")
	root := cmp.Or(linked, s.Root, nested)
	switch {
	case s.inline != nil:
		loaded.main = loaded.AddTree(l.path, s.inline)
	case location == "":
		return nil, fmt.Errorf("it has no %s schema; choose one in Visual Studio", role)
	default:
		file, err := l.schema(l.path, location)
		if other := l.declaring(root); errors.Is(err, btproj.ErrNotFound) && other != "" {
			file = other
		} else if errors.Is(err, btproj.ErrNotFound) {
			return nil, fmt.Errorf("cannot find its %s schema, %s, by path, project or file name; give it with -s, or in the application's schemas", role, location)
		} else if err != nil {
			return nil, fmt.Errorf("its %s schema: %w", role, err)
		}
		if loaded.main = loaded.Add(file); loaded.main == nil {
			return nil, fmt.Errorf("its %s schema: %w", role, errors.Join(loaded.Unreadable...))
		}
	}
	missing := l.addReferences(loaded.Set)
	if loaded.Link(); len(missing) > 0 && loaded.problem() != nil {
		return nil, fmt.Errorf("its %s schema needs %s, which cannot be found; give that with -s, or in the application's schemas",
			role, strings.Join(missing, " and "))
	}
	root = cmp.Or(root, annotation.Schema(loaded.main).Get("root_reference"))
	var roots []string
	for candidate := range loaded.main.Needs() {
		for _, e := range candidate.Elements {
			if roots = append(roots, e.Name.Local); root == "" || e.Name.Local == root {
				loaded.root = elementNode(nil, e)
				return loaded, nil
			}
		}
	}
	return nil, fmt.Errorf("its %s schema, %s, has no root %s; %s", role, loaded.main.Path, root, spelling.Advice(root, roots))
}

// addReferences adds the imports and includes that no path leads to, and returns those that cannot be found.
func (l *locator) addReferences(set *xsd.Set) (missing []string) {
	for i := 0; i < len(set.Schemas); i++ { //nolint:intrange // the list grows
		s := set.Schemas[i]
		for _, e := range s.Node.Children {
			location, namespace := e.Attr("schemaLocation"), e.Attr("namespace")
			if !slices.Contains([]string{"import", "include", "redefine"}, e.Name.Local) || set.Leads(s, location) {
				continue
			}
			if file, err := l.schema(s.Path, location); location != "" && err == nil {
				set.AddFor(s, e, file)
				continue
			}
			known := len(set.Schemas)
			for _, other := range l.given {
				if e.Name.Local == "import" && other.TargetNamespace == namespace {
					set.Add(other.Path)
				}
			}
			if len(set.Schemas) == known && location != "" && !slices.Contains(missing, location) {
				missing = append(missing, location)
			}
		}
	}
	return missing
}

// problem returns the first fault of the schemas, which may explain a link that leads nowhere.
func (s *schema) problem() error {
	for needed := range s.main.Needs() {
		if len(needed.Problems) > 0 {
			return needed.Problems[0]
		}
	}
	return nil
}
