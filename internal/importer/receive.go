package importer

import (
	"slices"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/btproj"
)

func (im *importer) receivePort(e *element) {
	p := im.port(receivePort, e)
	s, locations := p.settingsOf(e), group("locations")
	p.node.add(locations, im.portMaps(p, e.all("Transforms/Transform")), unless("route_failed", s.flag("RouteFailedMessage", false), false))
	if strings.EqualFold(e.attr("IsTwoWay"), "true") {
		p.hold("it is a request-response port, and sheaf's locations give no replies; put a service in front of a one-way location")
	}
	if s.number("Authentication", 0) != 0 {
		p.hold("it takes messages only from known parties, which sheaf cannot tell; restrict who can reach its locations")
	}
	for _, l := range e.all("ReceiveLocations/ReceiveLocation") {
		if locations.find(nameOf(l)) != nil {
			p.hold("two of its locations are named %s, and only the first is here; rename one", nameOf(l))
		} else {
			locations.add(im.location(l, len(e.all("Transforms/Transform")) > 0))
		}
	}
	if len(locations.keys) == 0 {
		p.note("it has no locations")
	}
	if p.held {
		holdLocations(p)
	}
	im.receivePorts.add(p.node)
}

func holdLocations(port *part) {
	for _, l := range port.node.find("locations").keys {
		l.part.hold("its port, %s, needs work", port.Name)
	}
}

func (im *importer) location(e *element, mapped bool) *node {
	p := im.port(location, e)
	s := p.settingsOf(e)
	t := p.transport(e, "ReceiveLocationTransportType")
	pipeline := im.receivePipeline(p, e.one("ReceivePipeline"), e.one("ReceivePipelineData"))
	switch t.adapter {
	case fileAdapter:
		p.node.add(im.fileSource(t))
	case httpAdapter:
		p.node.add(im.httpSource(t))
	case sftpAdapter:
		p.node.add(im.sftpSource(t))
	case oldSQL, wcfSQL, wcfOracle:
		p.node.add(im.sqlSource(t, pipeline)...)
	default:
		p.hold("%s; have something else put its input in a folder or a table", t.lacking())
	}
	p.node.off = len(p.node.keys) == 0
	if len(pipeline.keys) > 0 || pipeline.awaitsSchemas {
		p.node.add(pipeline)
	}
	if mapped && pipeline.find("pass_through") != nil && !p.held {
		p.note("it passes input through, so that has no message type and gets none of the port's maps")
	}
	if p.node.add(receiveWindow(s)); !s.flag("Enable", true) {
		p.node.add(bare("enabled", false))
		p.note("it is disabled in the binding file")
	}
	return p.node
}

// The adapters that sheaf has the work of.
const (
	fileAdapter = "FILE"
	httpAdapter = "HTTP"
	sftpAdapter = "SFTP"
	oldSQL      = "SQL"
	wcfSQL      = "WCF-SQL"
	wcfOracle   = "WCF-OracleDB"
)

// A transport is an adapter, an address and the adapter's settings.
type transport struct {
	adapter, address string
	settings
}

// transport reads a location's or a port's. Some adapters get their names when they are registered, so the address counts too.
func (p *part) transport(e *element, typeKey string) transport {
	kind := e.one(typeKey)
	t := transport{nameOf(kind), e.one("Address").text(), p.settingsOf(p.inner(e.one(typeKey + "Data")))}
	scheme, _, _ := strings.Cut(strings.ToLower(t.address), "://")
	switch binding := strings.ToLower(t.text("BindingType")); {
	case slices.Contains([]string{fileAdapter, oldSQL, httpAdapter, sftpAdapter}, strings.ToUpper(t.adapter)):
		t.adapter = strings.ToUpper(t.adapter)
	case scheme == "sftp" && t.text("ServerAddress") != "" && t.text("ClientAuthenticationMode") != "":
		t.adapter = sftpAdapter
	case binding == "sqlbinding", scheme == "mssql", strings.EqualFold(kind.attr("ConfigurationClsid"), "59b35d03-6a06-4734-a249-ef561254ecf7"):
		t.adapter = wcfSQL
	case binding == "oracledbbinding", scheme == "oracledb":
		t.adapter = wcfOracle
	}
	return t
}

func (t transport) lacking() string {
	if t.adapter == "" {
		return "the binding file gives it no adapter"
	}
	return "sheaf has no " + t.adapter + " adapter" + hostOf(t.address)
}

// inventPorts gives a solution that has no bindings a location for each way in which it reads input, and one port that takes all.
func (im *importer) inventPorts() {
	im.part("binding file", "of the solution").todo("none was found, so the ports here are made up, to try the schemas and pipelines; " +
		"export one from BizTalk, and name it after the solution")
	pipelines := []string{defaultPipelines + "XMLReceive"}
	for _, path := range im.artefacts(btproj.Pipeline) {
		if btp, err := readFile(path); err != nil || !strings.Contains(btp.attr("PolicyFilePath"), "Transmit") {
			pipelines = append(pipelines, im.typeName(path))
		}
	}
	locations := &element{name: "ReceiveLocations"}
	for _, pipeline := range pipelines {
		name := pipeline[strings.LastIndexByte(pipeline, '.')+1:]
		if named(locations.children, name) != nil {
			name = pipeline
		}
		l := namedElement("ReceiveLocation", name)
		l.children = []*element{
			{name: "Address", content: []byte("in/" + name + "/*")},
			namedElement("ReceiveLocationTransportType", fileAdapter), namedElement("ReceivePipeline", pipeline),
		}
		locations.children = append(locations.children, l)
	}
	port := namedElement("ReceivePort", "Trial")
	port.children, im.receive = []*element{locations}, append(im.receive, port)
	out := im.part(sendPort, "Everything")
	out.node.add(bare("filter", true), group("file", text("path", "out")))
	im.sendPorts.add(out.node)
}

func namedElement(tag, name string) *element {
	return &element{name: tag, attrs: map[string]string{"Name": name}}
}
