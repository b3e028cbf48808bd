package importer

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sheaf-engine/sheaf/internal/btproj"
	"github.com/sheaf-engine/sheaf/internal/config"
)

func (im *importer) sendPort(e *element) {
	p := im.port(sendPort, e)
	s, primary := p.settingsOf(e), p.settingsOf(e.one("PrimaryTransport"))
	im.sendPorts.add(p.node)
	p.node.add(im.filter(p, e.one("Filter")), im.portMaps(p, e.all("Transforms/Transform")))
	im.noteSenders(p, e, "SendPortRef")
	pipeline := im.sendPipeline(p, e.one("TransmitPipeline"), e.one("SendPipelineData"))
	twoWay := strings.EqualFold(e.attr("IsTwoWay"), "true")
	var target *node
	if strings.EqualFold(e.attr("IsStatic"), "false") {
		p.hold("it is a dynamic port, and sheaf's have fixed addresses; make a port for each, with a filter. A file's name may use any property")
	} else {
		target = im.target(p, e.one("PrimaryTransport"), twoWay)
	}
	if pipeline != nil && pipeline.find("flat_file") == nil && target != nil && target.find("mode") != nil && target.find("mode").value.texts[0] == config.Append {
		for _, key := range []string{"declaration", "bom"} { // BizTalk appends these with each message, which sheaf does only if told to
			if pipeline.find(key) == nil {
				pipeline.add(bare(key, true))
			}
		}
	}
	// A database is given elements, and never sees how they are spelt.
	if target == nil || target.key != "sql" || pipeline != nil && (pipeline.find("envelopes") != nil || pipeline.find("flat_file") != nil) {
		p.node.add(pipeline)
	}
	if p.node.add(target); twoWay {
		p.node.add(im.response(p, e))
	}
	if target == nil {
		p.standIn()
	}
	p.node.add(retry(primary), sendWindow(primary), im.backup(p, e.one("SecondaryTransport"), twoWay))
	if s.flag("OrderedDelivery", false) || primary.flag("OrderedDelivery", false) {
		p.node.add(bare("ordered", true), unless("skip_failed", !s.flag("StopSendingOnFailure", false), false))
	}
	p.node.add(unless("route_failed", s.flag("RouteFailedMessage", false), false))
	if priority := s.text("Priority"); priority != "" && priority != "5" {
		p.note("its priority of %.20s is not carried over; no port waits for another", priority)
	}
	if primary.text("DeliveryNotification") == "2" {
		p.note("it publishes no delivery notifications; for failures, use route_failed")
	}
}

// target converts one of a port's transports, or returns nil.
func (im *importer) target(p *part, e *element, twoWay bool) *node {
	switch t := p.transport(e, "TransportType"); t.adapter {
	case fileAdapter:
		return im.fileTarget(t)
	case httpAdapter:
		return im.httpTarget(t)
	case sftpAdapter:
		return im.sftpTarget(t)
	case oldSQL, wcfSQL:
		return im.sqlTarget(t, twoWay)
	case wcfOracle:
		p.hold("sheaf does not take the requests of the %s adapter; give the port a sql transport with a statement, a procedure or a table", t.adapter)
	default:
		p.hold("%s; have something else take its output from a folder or a table", t.lacking())
	}
	return nil
}

const standsIn = "a stand-in, so that its messages are kept"

// standIn gives a port that is held a transport, without which it could not subscribe.
func (p *part) standIn() {
	n := group("file", text("path", "waiting/"+strings.Trim(notInName().ReplaceAllString(p.Name, "_"), "_")))
	n.beside = standsIn
	if response := p.node.find("response"); response != nil {
		response.off = true
	}
	p.node.add(n)
}

// retry keeps BizTalk's fixed interval, which is in minutes. From half a minute up, sheaf's does not grow either.
func retry(s settings) *node {
	count, interval := s.number("RetryCount", 3), time.Duration(s.number("RetryInterval", 5))*time.Minute
	n := group("retry", bare("count", count))
	if count > 0 && interval > 0 {
		n.add(duration("interval", interval))
	} else if count > 0 {
		n.add(duration("interval", time.Second), duration("max_interval", time.Second))
	}
	return n
}

// backup converts a secondary transport. Without one, a port does no harm: what fails is suspended.
func (im *importer) backup(port *part, e *element, twoWay bool) *node {
	if e.one("Address").text() == "" {
		return nil
	}
	p := &part{Item: &Item{Kind: port.Kind, Name: port.Name + " (backup)"}}
	s := p.settingsOf(e)
	n := group("backup", im.target(p, e, twoWay), retry(s))
	if sendWindow(s) != nil {
		p.hold("it has a service window of its own, which sheaf's cannot; decide whether it may do without")
	}
	for _, work := range p.Work {
		port.todo("its backup transport: %s", work)
	}
	for _, note := range p.Notes {
		port.note("its backup transport: %s", note)
	}
	if n.off = p.held; n.off {
		port.todo("its backup transport is commented out, so a message is suspended when its retries are spent")
	}
	return n
}

func (im *importer) response(p *part, e *element) *node {
	n := group("response")
	if pipeline := im.receivePipeline(p, e.one("ReceivePipeline"), e.one("ReceivePipelineData")); len(pipeline.keys) > 0 {
		n.add(pipeline)
	}
	n.add(im.portMaps(p, e.all("InboundTransforms/Transform")))
	return n
}

// noteSenders says what a port or a group no longer gets.
func (im *importer) noteSenders(p *part, e *element, ref string) {
	inGroup := slices.ContainsFunc(im.groups, func(g *element) bool { return named(g.all("SendPorts/SendPortRef"), p.Name) != nil })
	if senders := names(im.boundTo(ref, p.Name)); len(senders) > 0 {
		p.todo(`it is bound to the orchestration %s; once that is a process, add Sheaf.Process == "its name" to the filter`, and(senders))
	} else if filter, _ := e.one("Filter").inner(); len(filter.all("Group/Statement")) == 0 && !inGroup && !strings.EqualFold(e.attr("IsStatic"), "false") {
		p.note("it has no filter and is bound to nothing, so it gets no messages")
	}
}

func (im *importer) portGroup(e *element) {
	p := im.port(portGroup, e)
	var members []string
	for _, name := range names(e.all("SendPorts/SendPortRef")) {
		if port := named(im.send, name); port == nil {
			p.todo("its port %s is not in the binding file, and gets no copies; add the binding file that has it to the import", name)
		} else {
			members = append(members, nameOf(port))
		}
	}
	filter := im.filter(p, e.one("Filter"))
	im.noteSenders(p, e, "DistributionListRef")
	if p.node.add(filter, list("ports", members)); len(members) == 0 {
		p.note("it has no ports")
	}
	p.node.off = filter == nil || len(members) == 0
	im.portGroups.add(p.node)
}

// nameOrchestrations lists them. A stopped port subscribes for each that took from a receive port, or those messages would be lost unseen.
func (im *importer) nameOrchestrations() {
	const rewrite = "sheaf does not run orchestrations; write it as a process or an aggregator"
	for _, o := range im.orchestrations {
		p := im.part("orchestration", nameOf(o))
		p.todo(rewrite)
		var sources []string
		for _, name := range names(o.all("Ports/Port/ReceivePortRef")) {
			if port := named(im.receive, name); port != nil {
				sources = append(sources, nameOf(port))
			}
		}
		if targets := names(slices.Concat(o.all("Ports/Port/SendPortRef"), o.all("Ports/Port/DistributionListRef"))); len(targets) > 0 {
			p.note("it sent to %s", and(targets))
		}
		switch {
		case len(sources) == 0:
			p.note("it is bound to no receive port here; if it subscribed directly, nothing keeps its messages for it")
		case o.attr("State") == "Unenlisted":
			p.note("it is bound to %s, but was not enlisted", and(sources))
		default:
			im.keepFor(p, sources)
		}
	}
	for _, path := range im.artefacts(btproj.Orchestration) {
		isBound := func(o *element) bool {
			found, _ := im.Find(btproj.Orchestration, nameOf(o)) // one that is not found is no file
			return found == path
		}
		if !slices.ContainsFunc(im.orchestrations, isBound) {
			im.part("orchestration", im.typeName(path)).todo(rewrite)
		}
	}
}

func (im *importer) keepFor(orchestration *part, ports []string) {
	name := orchestration.Name
	for im.sendPorts.find(name) != nil || im.portGroups.find(name) != nil {
		name += "_"
	}
	p := im.part(sendPort, name)
	p.hold("it stands in for the orchestration of this name, and keeps a copy of all that comes from %s; replace it with a process", and(ports))
	p.node.add(text("filter", oneOf("BTS.ReceivePortName", ports)))
	p.standIn()
	im.sendPorts.add(p.node)
}

// oneOf spells a test for any of some texts.
func oneOf(property string, texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = strconv.Quote(text)
	}
	if len(quoted) == 1 {
		return property + " == " + quoted[0]
	}
	return property + " in [" + strings.Join(quoted, ", ") + "]"
}
