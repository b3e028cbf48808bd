// Package btm compiles BizTalk's maps to XSLT 1.0, by the rules that its own compiler is seen to follow.
package btm

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/btproj"
	"github.com/sheaf-engine/sheaf/internal/lazy"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// Limits on a map.
const (
	// maxDepth bounds a link's path and a chain of functoids.
	maxDepth = 200
	// maxNodes bounds the target's nodes that are visited, the functoids that are evaluated and the instructions that are written.
	maxNodes    = 1_000_000
	bytesInStep = 128
)

// A Map is a compiled .btm.
type Map struct {
	// Source and Target are zero if the map has custom XSLT and their schemas cannot be found.
	Source, Target Message
	// XSLT is the stylesheet, whose standard functoids are left to Function. It is nil if CustomXSLT names a file.
	XSLT       []byte
	CustomXSLT string
	// Classes has the .NET class of each namespace by which it calls an assembly.
	Classes map[string]string

	about     []string
	functoids string // in C#
}

// Portable returns the stylesheet with its standard functoids in C#, so that it runs on its own. Its other lines keep their numbers.
func (m *Map) Portable() []byte {
	if m.functoids == "" {
		return m.XSLT
	}
	end := bytes.LastIndex(m.XSLT, []byte("</"))
	return fmt.Appendf(nil, "%s  %s\n%s", m.XSLT[:end], scriptBlock(m.functoids), m.XSLT[end:])
}

// About returns the functoid or target node that a line of the stylesheet comes from, or "".
func (m *Map) About(line int) string {
	if line < 1 || line > len(m.about) {
		return ""
	}
	return m.about[line-1]
}

// Load compiles the map in a file. The given schemas may be the ones that it names, where no path leads to them.
func Load(path string, given []*xsd.Schema) (*Map, error) {
	data, err := btproj.ReadFile(path)
	if err != nil {
		return nil, err
	}
	m, err := compile(path, data, given)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

type compiler struct {
	*file
	source, target *schema
	refused        []string
	defaults       map[*xsd.Type]bool
	prefixes       *prefixes
	classes        map[string]string

	about    string   // what is being written
	branches []branch // that it lies in
	spelt    map[string]bool
	called   []string // of the standard functions
	arities  map[string][]int
	code     string // all the C# so far

	variables, accumulators, spent int
}

// A refusal ends a compilation, by a panic.
type refusal struct{ error }

func fail(format string, args ...any) { panic(refusal{fmt.Errorf(format, args...)}) }

// spend counts a step, and more for the text that it reads or writes.
func (c *compiler) spend(size int) {
	if c.spent += 1 + size/bytesInStep; c.spent > maxNodes {
		fail(`it takes more than %d steps to compile, at %.200s; if its target schema is large, set GenerateDefaultFixedNodes="No", `+
			"or else put functoids that feed each other many times into one script", maxNodes, c.about)
	}
}

// within says what is being written, until the function that it returns is called. A functoid is said to be for its target.
func (c *compiler) within(what string) (leave func()) {
	outer := c.about
	if c.about = what; !strings.HasPrefix(what, "/") {
		c.about += ", for " + outer[strings.LastIndexByte(outer, ' ')+1:]
	}
	c.spent += len(c.about) / bytesInStep
	return func() { c.about = outer }
}

func compile(path string, data []byte, given []*xsd.Schema) (m *Map, err error) {
	f, err := parse(data)
	if err != nil {
		return nil, err
	}
	c := &compiler{file: f, defaults: map[*xsd.Type]bool{}, classes: map[string]string{}, spelt: map[string]bool{}, arities: map[string][]int{}}
	defer func() {
		switch r := recover().(type) {
		case nil:
		case refusal:
			m, err = nil, r.error
		default:
			panic(r)
		}
	}()
	if objects := needFile(path, "file of extension objects", f.Custom.ExtObjXMLPath); objects != "" {
		if c.classes, err = ReadExtensionObjects(objects); err != nil {
			return nil, err
		}
	}
	m = &Map{Classes: c.classes}
	m.CustomXSLT = needFile(path, "custom XSLT", f.Custom.XsltPath)
	l := &locator{path: path, given: given}
	from, to := f.linkedRoots()
	source, sourceErr := l.load(&f.Source, "source", from)
	if c.source = source; source != nil {
		m.Source = messageOf(source.root.element)
	}
	if c.target, err = l.load(&f.Target, "target", to); c.target != nil {
		m.Target = messageOf(c.target.root.element)
	}
	if m.CustomXSLT != "" {
		return m, nil
	} else if err = cmp.Or(sourceErr, err); err != nil {
		return nil, err
	}
	c.connect()
	c.writeStylesheet(m)
	return m, nil
}

func needFile(from, what, location string) string {
	file, ok := beside(from, location)
	if location == "" {
		return ""
	} else if !ok {
		fail("cannot find its %s, %s; put that beside it", what, location)
	}
	return file
}

// linkedRoots returns the names that the links' paths start with, where the map names no root.
func (f *file) linkedRoots() (from, to string) {
	from, to = f.Source.Root, f.Target.Root
	for _, p := range f.Pages {
		for _, l := range p.Links {
			if steps, ok := parsePath(l.From); ok && from == "" {
				from = steps[0].name
			}
			if steps, ok := parsePath(l.To); ok && to == "" {
				to = steps[0].name
			}
		}
	}
	return from, to
}

var standardCall = lazy.Regexp(`userCSharp:(\w+)`)

func (c *compiler) writeStylesheet(m *Map) {
	var inline strings.Builder
	for fn := range c.scripts(inXSLT, inCallTemplate) {
		inline.WriteString(fn.script.Text)
	}
	c.prefixes = newPrefixes(c.source, c.target, inline.String())
	for space := range c.classes {
		if prefix, ok := strings.CutPrefix(space, bizTalk); ok {
			c.prefixes.bind(prefix, space)
		}
	}
	sheet, root := &block{}, c.pathThrough(nil, nil, c.source.root, nil)
	c.add(sheet, "xsl:output", c.output()...)
	start := c.add(sheet, "xsl:template", "match", "/")
	if c.is("CopyPIs", "Yes") {
		c.add(start, "xsl:copy-of", "select", "processing-instruction()")
	}
	c.add(start, "xsl:apply-templates", "select", root)
	body := c.add(sheet, "xsl:template", "match", root)
	body.at, body.hoists = c.source.root, true
	c.write(body, c.target.root)
	var helpers []string // that inline XSLT calls, and that are only in C#
	for _, call := range standardCall().FindAllStringSubmatch(inline.String(), -1) {
		if _, native := Function(tree.Name{Space: bizTalk + "userCSharp", Local: call[1]}); native {
			c.called = append(c.called, call[1])
		} else {
			helpers = append(helpers, call[1])
		}
	}
	c.writeDeclarations(sheet, helpers)
	c.about = ""
	whole := c.element(&block{depth: -1}, "xsl:stylesheet", append([]string{"version", "1.0"}, c.prefixes.declarations()...)...)
	whole.body = sheet.body
	var l listing
	l.write(whole)
	m.XSLT, m.about, m.functoids = l.text, l.about, c.helpers(c.called)
}

// output returns the attributes of xsl:output.
func (c *compiler) output() []string {
	attributes := []string{"omit-xml-declaration", strings.ToLower(cmp.Or(c.setting("OmitXmlDeclaration"), "yes"))}
	for name := range strings.FieldsSeq("method version encoding indent standalone doctype-public doctype-system media-type cdata-section-elements") {
		text := c.setting(cmp.Or(map[string]string{"version": "xmlVersion", "encoding": "XsltEncoding"}[name], name))
		if name == "method" || name == "indent" || name == "standalone" {
			text = strings.ToLower(text)
		}
		if text != "" && !strings.EqualFold(text, "none") {
			attributes = append(attributes, name, text)
		}
	}
	return attributes
}
