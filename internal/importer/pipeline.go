package importer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/btproj"
	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/flatfile"
	"github.com/sheaf-engine/sheaf/internal/lazy"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

// The components that sheaf has the work of.
const (
	xmlDisassembler  = "Microsoft.BizTalk.Component.XmlDasmComp"
	flatDisassembler = "Microsoft.BizTalk.Component.FFDasmComp"
	xmlValidator     = "Microsoft.BizTalk.Component.XmlValidator"
	partyResolver    = "Microsoft.BizTalk.Component.PartyRes"
	xmlAssembler     = "Microsoft.BizTalk.Component.XmlAsmComp"
	flatAssembler    = "Microsoft.BizTalk.Component.FFAsmComp"
)

const defaultPipelines = "Microsoft.BizTalk.DefaultPipelines."

var builtIn = map[string][]string{
	defaultPipelines + "PassThruReceive": {}, defaultPipelines + "XMLReceive": {xmlDisassembler},
	defaultPipelines + "PassThruTransmit": {}, defaultPipelines + "XMLTransmit": {xmlAssembler},
}

type component struct {
	name string
	settings
}

// designed returns the components of a .btp file.
func (p *part) designed(btp *element) (all []component) {
	for _, e := range btp.all("Stages/Stage/Components/Component") {
		properties := new(element)
		for _, property := range e.all("Properties/Property") {
			properties.children = append(properties.children, &element{name: nameOf(property), content: []byte(property.one("Value").text())})
		}
		all = append(all, component{typeOf(e.one("Name").text()), p.settingsOf(properties)})
	}
	return all
}

// components returns those of the pipeline that ref names, with the settings that data changes for one port.
// If the pipeline is not known, they are those that data mentions.
func (im *importer) components(p *part, ref, data *element) (all []component, known bool) {
	name := cmp.Or(ref.attr("FullyQualifiedName"), nameOf(ref))
	standard, known := builtIn[typeOf(name)]
	for _, name := range standard {
		all = append(all, component{name, p.settingsOf()})
	}
	if name == "" {
		p.hold("the binding file gives it no pipeline; choose one")
	} else if !known {
		btp, err := im.readPipeline(name)
		if all, known = p.designed(btp), err == nil; !known {
			p.hold("pipeline %s: %v", typeOf(name), err)
		}
	}
	unchanged := slices.Clone(all)
	for _, e := range p.inner(data).all("Stages/Stage/Components/Component") {
		changes := component{typeOf(nameOf(e)), p.settingsOf(e.one("Properties"))}
		if i := slices.IndexFunc(unchanged, func(c component) bool { return c.name == changes.name }); i >= 0 {
			maps.Copy(unchanged[i].values, changes.values)
			unchanged = slices.Delete(unchanged, i, i+1)
		} else if !known {
			all = append(all, changes)
		} else if changes.name != partyResolver && len(changes.values) > 0 {
			p.note("its settings for %s are left out, as pipeline %s has no such component", changes.name, typeOf(name))
		}
	}
	for _, c := range all {
		c.ignore("HiddenProperties EnvelopeSpecTargetNamespaces DocumentSpecTargetNamespaces")
	}
	return all, known
}

func (im *importer) readPipeline(name string) (*element, error) {
	path, err := im.find(btproj.Pipeline, name)
	if err != nil {
		return nil, err
	}
	btp, err := readFile(shown(path))
	if err == nil && btp.one("Stages") == nil {
		return nil, fmt.Errorf("expected Stages in %s but found none; supply the pipeline's .btp file", shown(path))
	}
	return btp, err
}

func (p *part) lacks(c component) {
	p.hold("sheaf has no pipeline component %s; do its work in a map, a process or another program, or do without it", c.name)
}

// receivePipeline converts one. The result has no keys if it is the default.
func (im *importer) receivePipeline(p *part, ref, data *element) *node {
	var disassembler, validator *component
	components, known := im.components(p, ref, data)
	for _, c := range components {
		switch {
		case c.name == partyResolver:
		case c.name == xmlValidator:
			validator = &c
		case c.name != xmlDisassembler && c.name != flatDisassembler:
			p.lacks(c)
		case disassembler != nil:
			p.hold("its pipeline tries several disassemblers, and only the first is here; give each format a location, with its own mask")
		default:
			disassembler = &c
		}
	}
	if disassembler == nil {
		if validator != nil {
			p.hold("its pipeline validates without disassembling; if no input is an envelope, replace pass_through with validate")
		}
		n := group("pipeline", bare("pass_through", true))
		if !known {
			n.beside = "a stand-in"
		}
		return n
	}
	n := im.disassemble(p, *disassembler, validator)
	if im.Schemas == 0 && (len(n.keys) > 1 || n.find("allow_unrecognized") == nil) && (len(n.keys) > 0 || p.Kind == location) {
		p.todo("it needs schemas, and none were found; list their folder under schemas, or add it to the import")
		n.awaitsSchemas, im.schemaList = true, list("schemas", []string{"FOLDER"})
		im.schemaList.off, im.schemaList.above = true, []string{"TODO: no schemas were found, and a pipeline below needs them"}
	}
	return n
}

func (im *importer) disassemble(p *part, c component, validator *component) *node {
	n, validates, recoverable := group("pipeline"), validator != nil, c.flag("RecoverableInterchangeProcessing", false)
	if c.name == xmlDisassembler {
		n.add(list("envelopes", im.specs(p, c.text("EnvelopeSpecNames"))), list("documents", im.specs(p, c.text("DocumentSpecNames"))),
			unless("allow_unrecognized", c.flag("AllowUnrecognizedMessage", false), false))
		if dtd := c.text("DtdProcessing"); dtd != "" && !strings.EqualFold(dtd, "Parse") {
			p.note("DtdProcessing was %s; sheaf honours a DOCTYPE's internal subset, and never reads an external one", dtd)
		}
		if slices.ContainsFunc(im.catalog.Specs, func(spec *catalog.Spec) bool { return flatfile.Describes(spec.Element.Schema) }) {
			say(&im.differences, "a location with the XML disassembler may read input that is not XML by a flat-file schema, where BizTalk suspended it")
		}
		validates = c.flag("ValidateDocument", false) || validates
	} else {
		if c.text("DocumentSpecName") == "" {
			p.hold("its flat-file disassembler names no schema; name one under documents")
		}
		n.add(list("documents", im.specs(p, c.text("DocumentSpecName"))))
		n.add(im.frames(p, c)...)
		n.add(unless("preserve_header", c.flag("PreserveHeader", false), false))
		validates = c.flag("ValidateDocumentStructure", false) || validates
	}
	if validator != nil {
		if validator.text("DocumentSpecName") != "" {
			p.note("its validator checked only the schemas that it listed; sheaf validates every record")
		}
		if validator.flag("RecoverableInterchangeProcessing", false) != recoverable {
			p.note("its validator and its disassembler differed on recoverable processing; the disassembler's setting now holds for both")
		}
		validator.noteRest("the validator")
	}
	n.add(unless("validate", validates, false), unless("recoverable", recoverable, false))
	c.noteRest("the disassembler")
	return n
}

func (im *importer) frames(p *part, c component) (keys []*node) {
	for _, frame := range []string{"Header", "Trailer"} {
		if found := im.specs(p, c.text(frame+"SpecName")); len(found) > 0 {
			keys = append(keys, text(strings.ToLower(frame), found[0]))
		}
	}
	return keys
}

// sendPipeline converts one, and returns nil if it passes messages through.
func (im *importer) sendPipeline(p *part, ref, data *element) (n *node) {
	components, _ := im.components(p, ref, data)
	for _, c := range components {
		switch c.name {
		case xmlAssembler:
			n = im.assembleXML(p, c)
		case flatAssembler:
			im.specs(p, c.text("DocumentSpecName")) // it must be there, though a message's type finds it
			flat := group("flat_file", im.frames(p, c)...)
			flat.add(optional("encoding", c.encoding()), unless("bom", c.flag("PreserveBom", false), false))
			n = group("pipeline", flat)
		default:
			p.lacks(c)
			continue
		}
		c.noteRest("the assembler")
	}
	return n
}

func (im *importer) assembleXML(p *part, c component) *node {
	if c.text("XmlAsmProcessingInstructions") != "" || c.number("ProcessingInstructionsOptions", 0) != 0 {
		p.hold("its assembler adds or removes processing instructions, which sheaf's does not; do that in a map, or do without it")
	}
	if c.ignore("ProcessingInstructionsScope"); c.text("DocumentSpecNames") != "" {
		p.note("its assembler refused all but the schemas that it listed; sheaf sends whatever the filter matches")
	}
	encoding := c.encoding()
	if charset, err := scan.CodePage(encoding); err == nil {
		encoding = strings.ToLower(charset.String())
	}
	if encoding == "" {
		say(&im.differences, "with no TargetCharset, XML is written in UTF-8, where BizTalk kept the input's encoding")
	}
	if encoding == "utf-8" {
		encoding = ""
	}
	n := group("pipeline", list("envelopes", im.specs(p, c.text("EnvelopeDocSpecNames"))), optional("encoding", encoding),
		unless("declaration", c.flag("AddXmlDeclaration", true), true), unless("bom", c.flag("PreserveBom", true), true))
	if len(n.keys) == 0 {
		n.beside = "a byte order mark and an XML declaration"
	}
	return n
}

var pageInName = lazy.Regexp(`\((\d+)\)`)

// encoding is an assembler's, as a name or a code page, or "". The designer sets both, and a binding only the name.
func (c component) encoding() string {
	name, page := c.text("TargetCharset"), c.number("TargetCodePage", 0)
	if _, err := scan.CharsetNamed(name); err == nil && name != "" {
		return strings.ToLower(name)
	} else if m := pageInName().FindStringSubmatch(name); m != nil {
		return m[1]
	} else if page != 0 {
		return strconv.Itoa(page)
	} else if strings.EqualFold(strings.Trim(name, "()"), "none") {
		return ""
	}
	return name
}
