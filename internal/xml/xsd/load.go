package xsd

import (
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"github.com/sheaf-engine/sheaf/internal/xml/tree"
)

// MaxFileSize bounds one schema file.
const MaxFileSize = 64 << 20

// A Set is schemas that were loaded together. Add the files, then Link.
type Set struct {
	Schemas []*Schema
	// Unreadable holds why each file that is not among Schemas could not be read.
	Unreadable []error

	files     map[string]file // by real path
	instances map[instance]*Schema
	folders   folders
	linker    *linker
}

type file struct {
	root *tree.Element
	err  error
}

// instance is one file in one target namespace.
type instance struct {
	root      *tree.Element
	namespace string
}

// A symbol names a global definition. Kind is element, attribute, type, group, attributeGroup or notation.
type symbol struct {
	kind string
	name tree.Name
}

// NewSet returns an empty set.
func NewSet() *Set {
	return &Set{files: map[string]file{}, instances: map[instance]*Schema{}, folders: folders{}}
}

// Add loads a schema file and those it includes and imports, each once. It
// returns nil, and notes why in Unreadable, if the file is not a schema.
func (set *Set) Add(path string) *Schema { return set.add(path, "") }

// AddReferenced is Add for a location that from mentions, if there is such a file.
func (set *Set) AddReferenced(from *Schema, location string) {
	if path, ok := set.folders.locate(filepath.Dir(from.Path), location); ok {
		set.Add(path)
	}
}

// AddTree is Add for a schema that stands within another file.
func (set *Set) AddTree(path string, root *tree.Element) *Schema { return set.addTree(path, root, "") }

// Leads reports whether a location that from mentions is that of a file.
func (set *Set) Leads(from *Schema, location string) bool {
	_, ok := set.folders.locate(filepath.Dir(from.Path), location)
	return ok
}

func (set *Set) add(path, includerNamespace string) *Schema {
	return set.addTree(path, set.parse(path).root, includerNamespace)
}

func (set *Set) addTree(path string, root *tree.Element, includerNamespace string) *Schema {
	if root == nil {
		return nil
	}
	s := &Schema{Path: path, TargetNamespace: root.Attr("targetNamespace"), definitions: map[symbol]*tree.Element{}}
	if s.TargetNamespace == "" && includerNamespace != "" {
		s.TargetNamespace, s.Chameleon = includerNamespace, true
	}
	key := instance{root, s.TargetNamespace}
	if known := set.instances[key]; known != nil {
		return known
	}
	s.Source, s.redefines, s.appInfo = Source{s, root}, map[*tree.Element]*Schema{}, slices.Clip(appInfoOf(root))
	set.instances[key], set.Schemas = s, append(set.Schemas, s)
	s.define(root)
	for node := range children(root, "include", "redefine", "import") {
		// If it leads nowhere, Link looks among the other schemas, as it must for a .NET type name.
		if path, found := set.folders.locate(filepath.Dir(s.Path), node.Attr("schemaLocation")); found {
			set.AddFor(s, node, path)
		}
		s.define(node)
	}
	return s
}

// AddFor loads the file that an include, redefine or import of s means.
func (set *Set) AddFor(s *Schema, node *tree.Element, path string) {
	location, imports := node.Attr("schemaLocation"), node.Name.Local == "import"
	inherited, want := s.TargetNamespace, s.TargetNamespace
	if imports {
		inherited, want = "", node.Attr("namespace")
	}
	target := set.add(path, inherited)
	if target == nil {
		s.problem(node, fmt.Sprintf("%s could not be read: %v", location, set.parse(path).err))
		return
	}
	if target.TargetNamespace != want {
		s.problem(node, fmt.Sprintf("expected %s to have the target namespace %q but found %q; make the two agree",
			location, want, target.TargetNamespace))
	}
	if s.references = append(s.references, target); node.Name.Local == "redefine" {
		s.redefines[node] = target
	}
}

func (set *Set) parse(path string) file {
	key := path
	if absolute, err := filepath.Abs(path); err == nil {
		key = absolute
	}
	if resolved, err := filepath.EvalSymlinks(key); err == nil {
		key = resolved
	}
	if f, known := set.files[key]; known {
		return f
	}
	root, err := parseFile(path)
	if err != nil {
		set.Unreadable = append(set.Unreadable, err)
	}
	set.files[key] = file{root, err}
	return set.files[key]
}

func parseFile(path string) (*tree.Element, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.Size() > MaxFileSize {
		return nil, fmt.Errorf("%s: the file is larger than the limit of %d MiB for a schema", path, MaxFileSize>>20)
	}
	root, err := tree.Parse(f)
	if err != nil {
		return nil, fmt.Errorf("%s:%w", path, err)
	}
	if root.Name != (tree.Name{Space: Namespace, Local: "schema"}) {
		return nil, fmt.Errorf("%s:%d: expected a schema, with the root <schema> in namespace %s, but found <%s> in %q",
			path, root.Line, Namespace, root.Name.Local, root.Name.Space)
	}
	return root, nil
}

var definitionKinds = []string{"element", "attribute", "simpleType", "complexType", "group", "attributeGroup", "notation"}

func (s *Schema) symbol(definition *tree.Element) symbol {
	key := symbol{definition.Name.Local, tree.Name{Space: s.TargetNamespace, Local: definition.Attr("name")}}
	if key.kind == "simpleType" || key.kind == "complexType" {
		key.kind = "type"
	}
	return key
}

// define indexes the global definitions among parent's children.
func (s *Schema) define(parent *tree.Element) {
	for node := range children(parent, definitionKinds...) {
		key := s.symbol(node)
		if first := s.definitions[key]; first != nil {
			s.problem(node, fmt.Sprintf("%s %s is already defined on line %d; remove one", key.kind, key.name.Local, first.Line))
			continue
		}
		s.definitions[key] = node
	}
}

func (s *Schema) problem(node *tree.Element, text string) {
	s.Problems = append(s.Problems, fmt.Errorf("%s: %s", Source{s, node}.Where(), text))
}

// children yields the children of node that are XML Schema elements with one of these names.
func children(node *tree.Element, locals ...string) iter.Seq[*tree.Element] {
	return func(yield func(*tree.Element) bool) {
		if node == nil {
			return
		}
		for _, child := range node.Children {
			if child.Name.Space == Namespace && slices.Contains(locals, child.Name.Local) && !yield(child) {
				return
			}
		}
	}
}

func firstChild(node *tree.Element, locals ...string) *tree.Element {
	for child := range children(node, locals...) {
		return child
	}
	return nil
}
