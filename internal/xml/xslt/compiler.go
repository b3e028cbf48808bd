package xslt

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/csharp"
	"github.com/sheaf-engine/sheaf/internal/lazy"
	"github.com/sheaf-engine/sheaf/internal/spelling"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
	"github.com/sheaf-engine/sheaf/internal/xml/xpath"
)

// A declaration is a top-level element. What its stylesheet imports has the precedences from imports up to its own.
type declaration struct {
	element
	precedence, imports int
}

type compiler struct {
	*Stylesheet
	opts Options
	// program has its C#, and foreign a script of each namespace that is in another language.
	program *csharp.Program
	foreign map[string]element

	reading      []string // files, to notice one that includes itself
	modules      int
	declarations []declaration
	precedence   int
	probes       bool // it asks what the processor is or has
	// effects counts what has been compiled that does more than give a value, and varying what may differ between transformations.
	effects, varying int
	// rootTemplate means that a template is for / alone, and anyRoot that it takes whatever element it finds.
	rootTemplate, anyRoot bool

	modes     map[tree.Name]*mode
	named     map[tree.Name]*template
	variables map[tree.Name]*global
	keys      map[tree.Name]*key
	formats   map[tree.Name]*decimalFormat
	sets      map[tree.Name]*attributeSet
	aliases   map[string]binding
	spaces    []spaceRule

	namespaces map[element]*namespaces // by the element that each stretch starts at
	noted      map[lead]bool

	// These belong to the template, or the like, that is being compiled.
	frame *frame
	leads func(name tree.Name, absolute bool)
}

// mostModules bounds what imports can multiply a few files into.
const mostModules = 2000

func newCompiler(opts Options) *compiler {
	return &compiler{
		Stylesheet: new(Stylesheet), opts: opts, foreign: map[string]element{}, namespaces: map[element]*namespaces{}, noted: map[lead]bool{},
		modes: map[tree.Name]*mode{}, named: map[tree.Name]*template{}, variables: map[tree.Name]*global{}, keys: map[tree.Name]*key{},
		formats: map[tree.Name]*decimalFormat{}, sets: map[tree.Name]*attributeSet{}, aliases: map[string]binding{},
	}
}

var probing = lazy.Regexp(`(function|element)-available|system-property`)

// read builds the stylesheet in a file, unless its text is given.
func (c *compiler) read(path string, text []byte) (_ element, err error) {
	reader := xpath.Reader{Stylesheet: true, Strip: func(n *xpath.Name) bool { return n.Name != tree.Name{Space: Namespace, Local: "text"} }}
	var d *xpath.Document
	if text != nil {
		d, err = readText(path, bytes.NewReader(text), &reader)
	} else {
		d, err = readFile(path, &reader)
	}
	if err != nil {
		return element{}, err
	}
	for n := range d.All {
		c.probes = c.probes || n.Kind() == xpath.Attribute && probing().MatchString(n.Value())
	}
	root, prefixes := element{d.Root()}.children()[0], outerPrefixes{"": "", "xml": scan.XMLNamespace}
	for ns := range root.Declarations {
		prefixes[ns.Name().Local] = ns.Value()
	}
	d.Host = prefixes
	return root, nil
}

// follow reads the stylesheet that an import or include names, for use.
func (c *compiler) follow(e element, use func(root element)) {
	e.check()
	e.empty()
	path, err := c.files.resolve(e.Doc.Path, e.word("href"))
	if err != nil {
		e.fail("%v", err)
	}
	if c.modules++; slices.Contains(c.reading, filepath.Clean(path)) || c.modules > mostModules {
		e.fail("%s imports or includes itself, or there are more than %d of them", path, mostModules)
	}
	root, err := c.read(path, nil)
	if fault, inside := errors.AsType[*Error](err); inside {
		panic(fault)
	} else if err != nil {
		e.fail("%v", err)
	}
	use(root)
}

// gather lists a stylesheet's declarations, after those of its imports.
func (c *compiler) gather(root element) {
	imports := c.precedence
	for _, e := range c.topLevel(root) {
		c.declarations = append(c.declarations, declaration{e, c.precedence, imports})
	}
	c.precedence++
}

func (c *compiler) topLevel(root element) (own []element) {
	c.reading = append(c.reading, filepath.Clean(root.Doc.Path))
	defer func() { c.reading = c.reading[:len(c.reading)-1] }()
	if !root.is("stylesheet") && !root.is("transform") {
		if _, simplified := root.Attr(tree.Name{Space: Namespace, Local: "version"}); !simplified || root.isXSLT() {
			root.fail("expected xsl:stylesheet, in the namespace %s, but found %s in %q", Namespace, root, root.Name().Space)
		}
		return []element{root}
	}
	root.check()
	root.listed("exclude-result-prefixes") // which refuses a prefix that is not declared
	root.listed("extension-element-prefixes")
	others := false
	for _, e := range root.parts() {
		switch name := e.Name().Name; {
		case e.is("import") && others:
			e.fail("xsl:import must come before all else in a stylesheet; move it up")
		case e.is("import"):
			c.follow(e, c.gather)
		case e.is("include"):
			c.follow(e, func(root element) { own = append(own, c.topLevel(root)...) })
		case e.isXSLT() && standsIn(name.Local, "top"):
			e.check()
			own = append(own, e)
		case name == tree.Name{Space: microsoft, Local: "script"}:
			c.script(e)
		case name.Space == "" || e.isXSLT() && !e.lenient():
			e.fail("%s cannot stand at the top level of a stylesheet; put it in a template", e)
		}
		others = others || !e.is("import")
	}
	return own
}

func (c *compiler) compile() {
	c.start = c.mode(tree.Name{})
	var bodies []func()
	for _, d := range c.declarations {
		if body := c.declare(d); body != nil {
			bodies = append(bodies, body)
		}
	}
	if c.formats[tree.Name{}] == nil {
		c.formats[tree.Name{}] = &usualFormat
	}
	for _, body := range bodies {
		body()
	}
	for _, m := range c.modes {
		m.index()
	}
	c.compileSpaces()
	c.refuseCircularSets()
	if len(c.Roots) > 0 && c.rootTemplate && !c.anyRoot {
		c.Mentioned = nil // none of them would be reached
	}
}

// declare enters a name. It returns the compiling of what may refer to other names, if there is any.
func (c *compiler) declare(d declaration) (body func()) {
	if !d.isXSLT() {
		return c.template(d)
	}
	switch d.Name().Local {
	case "template":
		return c.template(d)
	case "variable", "param":
		return c.global(d)
	case "key":
		return c.key(d.element)
	case "attribute-set":
		return c.attributeSet(d.element)
	case "output":
		c.Output.merge(d.element)
	case "decimal-format":
		c.decimalFormat(d.element)
	case "namespace-alias":
		prefix := d.word("result-prefix")
		c.aliases[d.namespace(d.word("stylesheet-prefix"))] = binding{strings.TrimPrefix(prefix, "#default"), d.namespace(prefix)}
	default:
		for test := range strings.FieldsSeq(d.word("elements")) {
			if _, _, ok := splitName(strings.TrimSuffix(test, ":*")); !ok && test != "*" {
				d.fail("expected names of elements but found %q", test)
			}
			c.spaces = append(c.spaces, spaceRule{c.patterns(d.element, test)[0], d.precedence, d.is("strip-space")})
		}
	}
	return nil
}

type spaceRule struct {
	*xpath.Pattern
	precedence int
	strip      bool
}

func (c *compiler) compileSpaces() {
	rules := c.spaces
	if !slices.ContainsFunc(rules, func(r spaceRule) bool { return r.strip }) {
		return
	}
	slices.SortStableFunc(rules, func(a, b spaceRule) int {
		return cmp.Or(a.precedence-b.precedence, cmp.Compare(a.Priority, b.Priority))
	})
	c.strip = func(name *xpath.Name) bool {
		for _, rule := range slices.Backward(rules) {
			if rule.MatchesName(name) {
				return rule.strip
			}
		}
		return false
	}
}

func (c *compiler) mode(name tree.Name) *mode {
	if c.modes[name] == nil {
		c.modes[name] = new(mode)
	}
	return c.modes[name]
}

func (c *compiler) template(d declaration) (body func()) {
	t, match := &template{declaration: d}, "/"
	if d.isXSLT() {
		match = d.word("match")
		if name := d.optionalName("name"); name.Local != "" {
			if other := c.named[name]; other != nil && other.precedence == d.precedence {
				d.fail("there is already a template named %s, at %s:%d", d.word("name"), other.Doc.Path, other.Line())
			}
			c.named[name] = t
		}
		if !d.has("match") && (!d.has("name") || d.has("mode")) {
			d.fail("%s needs the attribute match, unless it has a name and no mode", d.element)
		}
	}
	return func() {
		onRoot := false
		if !d.isXSLT() || d.has("match") {
			onRoot = c.rules(t, match)
		}
		c.rootTemplate = c.rootTemplate || onRoot
		c.leads = func(name tree.Name, absolute bool) { c.lead(name, absolute || onRoot, onRoot) }
		c.within(&t.frame, func() {
			if d.isXSLT() {
				c.templateBody(t)
			} else {
				t.body = c.sequence([]element{d.element}, midway)
			}
		})
		c.leads = nil
	}
}

type lead struct {
	name   tree.Name
	surely bool
}

// lead notes an element that a path starts with, which may be the source's root, or surely is.
func (c *compiler) lead(name tree.Name, may, surely bool) {
	switch {
	case name.Local == "":
		c.anyRoot = c.anyRoot || surely
	case surely && !c.noted[lead{name, true}]:
		c.Roots, c.noted[lead{name, true}] = append(c.Roots, name), true
	case may && !c.noted[lead{name, false}]:
		c.Mentioned, c.noted[lead{name, false}] = append(c.Mentioned, name), true
	}
}

// rules enters a template under each alternative of its pattern, and reports whether it is only for the root.
func (c *compiler) rules(t *template, match string) (onRoot bool) {
	m := c.start
	if t.isXSLT() {
		m = c.mode(t.optionalName("mode"))
	}
	c.leads = func(name tree.Name, absolute bool) { c.lead(name, true, absolute && m == c.start) }
	patterns := c.patterns(t.element, match)
	for _, p := range patterns {
		r := &rule{pattern: p, template: t, mode: m, priority: p.Priority}
		if given := looseNumber(t.word("priority")); t.isXSLT() && given-given == 0 { // it is finite
			r.priority = given
		} else if t.isXSLT() && t.has("priority") {
			t.object("expected a number for priority but found %q", t.word("priority"))
		}
		m.rules = append(m.rules, r)
	}
	return len(patterns) == 1 && patterns[0].Kinds == 1<<xpath.Root && m == c.start
}

func (c *compiler) templateBody(t *template) {
	params, rest := t.leading("param")
	for _, e := range params {
		e.check()
		value, _ := c.value(e)
		t.params = append(t.params, param{c.paramID(e), c.bind(e, xpath.Any, nil).slot, value})
	}
	t.body = c.sequence(rest, atEnd)
}

func locals[T any](names map[tree.Name]T) (all []string) {
	for name := range maps.Keys(names) {
		all = append(all, name.Local)
	}
	slices.Sort(all)
	return all
}

// find returns what a qualified name refers to.
func find[T any](e element, what, qualified string, among map[tree.Name]*T) (*T, error) {
	name, err := e.expand(qualified)
	if err == nil && among[name] == nil {
		err = fmt.Errorf("there is no %s named %s; %s", what, name.Local, spelling.Advice(name.Local, locals(among)))
	}
	return among[name], err
}

// place numbers an element, for errors at run time.
func (c *compiler) place(e element) int {
	c.places = append(c.places, place{e.Doc.Path, e.Line()})
	return len(c.places) - 1
}
