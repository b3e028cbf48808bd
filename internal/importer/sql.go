package importer

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sheaf-engine/sheaf/internal/btproj"
	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/dotnet"
	"github.com/sheaf-engine/sheaf/internal/lazy"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
)

const wcfNamespace = "http://schemas.microsoft.com/Sql/2008/05/"

// open brings the settings that an adapter keeps a level down among the others, and returns its database.
func (t transport) open() *database {
	if t.adapter == oldSQL {
		maps.Copy(t.values, t.part.settingsOf(t.part.inner(t.element("AdapterConfig"))).values)
		t.ignore("uri")
		return oleDB(t.text("connectionString"))
	}
	t.addAttributes(t.part.inner(t.element("BindingConfiguration")))
	for _, key := range []string{"InboundBodyLocation", "OutboundBodyLocation"} {
		if where := t.text(key); where != "" && where != "UseBodyElement" {
			t.part.hold("its %s is %.40s, and sheaf takes the body whole; do that with an envelope or a map", key, where)
		}
	}
	for _, key := range []string{"ServiceBehaviorConfiguration", "EndpointBehaviorConfiguration"} {
		for _, e := range t.part.inner(t.element(key)).all("*") {
			if strings.HasSuffix(e.name, "InboundTransactionBehavior") {
				t.values["isolationlevel"] = &element{content: []byte(cmp.Or(e.attr("transactionIsolationLevel"), "ReadCommitted"))}
				t.values["transactiontimeout"] = &element{content: []byte(e.attr("transactionTimeout"))}
			} else {
				t.part.hold("sheaf has no WCF behaviour %s; decide whether the port can do without it", e.name)
			}
		}
	}
	t.ignore(`name openTimeout closeTimeout sendTimeout receiveTimeout maxConnectionPoolSize workstationId batchSize chunkSize notifyOnListenerStart
		enableBizTalkCompatibilityMode enablePerformanceCounters acceptCredentialsInUri useDatabaseNameInXsdNamespace InboundNodeEncoding
		OutboundXmlTemplate InboundBodyPathExpression IncludeExceptionDetailInFaults PropagateFaultMessage DisableLocationOnFailure
		SuspendMessageOnFailure OrderedProcessing ReferencedBindings Identity ProxyAddress ProxyUserName ProxyPassword notificationStatement`)
	return t.wcfDatabase()
}

var isolations = map[string]string{
	"serializable": "serializable", "repeatableread": "repeatable_read", "readcommitted": "read_committed", "snapshot": "snapshot",
}

func (t transport) isolation() *node {
	level := t.text("IsolationLevel")
	name := isolations[strings.ToLower(level)]
	if name == "" && level != "" {
		t.part.note("its isolation level was %.40s; the nearest that sheaf has is read_committed", level)
		name = "read_committed"
	}
	return optional("isolation", name)
}

// timeout leaves out one of many years, which stands for none.
func (t transport) timeout() *node {
	if ticks, err := dotnet.ParseTimeSpan(t.text("transactionTimeout")); err == nil && ticks >= dotnet.Second && ticks < 10_000*dotnet.Day {
		return duration("timeout", time.Duration(ticks/dotnet.Second)*time.Second)
	}
	return nil
}

// sqlSource returns a location's transport and its schedule, or nothing if it does not poll.
func (im *importer) sqlSource(t transport, pipeline *node) []*node {
	p, d := t.part, t.open()
	if operation := t.text("inboundOperationType"); strings.EqualFold(operation, "Notification") {
		p.hold("sheaf takes no query notifications; have it poll, with a statement that flags the rows that it returns")
		return nil
	}
	n := group("sql", im.connect(t, d)...)
	var root tree.Name
	var every time.Duration
	if t.adapter == oldSQL {
		root = tree.Name{Space: t.text("documentTargetNamespace"), Local: t.text("documentRootElementName")}
		n.add(im.statement(p, "poll", t.text("sqlCommand")))
		n.add(forXML(root)...)
		if every = pollUnits[strings.ToLower(t.text("pollingUnitOfMeasure"))]; every == 0 {
			t.unreadable("pollingUnitOfMeasure", "Seconds, Minutes or Hours")
		}
		every *= time.Duration(t.number("pollingInterval", 30))
	} else {
		if gate := t.text("polledDataAvailableStatement"); t.flag("useAmbientTransaction", true) {
			n.add(im.statement(p, "available", gate))
		} else if gate != "" {
			p.note("its polledDataAvailableStatement is left out, as BizTalk never runs that without useAmbientTransaction")
		}
		n.add(im.statement(p, "poll", t.text("pollingStatement")), im.statement(p, "after", t.text("postPollStatement")))
		root, every = t.wcfShape(n)
		n.add(t.isolation(), t.timeout())
	}
	n.add(unless("poll_while_data_found", t.flag("pollWhileDataFound", false), false))
	// Without a schema sheaf would cut the result into rows, which BizTalk never did unasked.
	if messageType := message.Type(root); root.Local != "" && !im.catalog.Describes(messageType) && pipeline.find("pass_through") == nil {
		p.hold("no schema describes %s, which its polls give; add that schema to the import, or accept that each row is a message", messageType)
	}
	t.ignore("xmlStoredProcedureRootNodeName xmlStoredProcedureRootNodeNamespace allowIdentityInsert")
	t.noteRest("the adapter")
	return []*node{n, group("schedule", duration("every", max(every, time.Second)))}
}

func forXML(root tree.Name) []*node {
	return []*node{text("shape", config.XML), optional("root", root.Local), optional("namespace", root.Space)}
}

func (t transport) xmlProcedure() (tree.Name, []*node) {
	root := tree.Name{Space: t.text("xmlStoredProcedureRootNodeNamespace"), Local: t.text("xmlStoredProcedureRootNodeName")}
	if root.Local == "" {
		t.part.hold("the binding file gives no xmlStoredProcedureRootNodeName; name the element around the rows, as root")
	}
	return root, append(forXML(root), bare("qualified", false))
}

// wcfShape adds the keys that lay a poll's rows out, and returns their root and the polling interval.
func (t transport) wcfShape(n *node) (root tree.Name, every time.Duration) {
	if t.adapter == wcfOracle {
		if t.text("pollingAction") != "" {
			t.part.hold("it polls a procedure by a request in XML; name that as procedure instead of poll, and compare the output with its schema")
		}
		root = tree.Name{Space: "http://Microsoft.LobServices.OracleDB/2007/03/POLLINGSTMT" + t.query("PollingId"), Local: "POLLINGSTMT"}
		n.add(text("root", root.Local), text("set", "POLLINGSTMTRECORD"), text("row", "POLLINGSTMTRECORD"), text("namespace", root.Space))
		return root, time.Duration(t.number("pollingInterval", 500)) * time.Second
	}
	switch operation := t.text("inboundOperationType"); strings.ToLower(operation) {
	case "typedpolling":
		root = tree.Name{Space: wcfNamespace + "TypedPolling/" + t.query("InboundId"), Local: "TypedPolling"}
		n.add(text("shape", config.TypedPolling), optional("inbound_id", t.query("InboundId")))
	case "xmlpolling":
		var keys []*node
		root, keys = t.xmlProcedure()
		n.add(keys...)
	case "polling", "":
		t.part.hold("its polls gave ADO.NET DataSets, and sheaf's give plain rows; choose root, row and namespace, and adapt what reads them")
	default:
		t.unreadable("inboundOperationType", "Polling, TypedPolling or XmlPolling")
	}
	return root, time.Duration(t.number("pollingIntervalInSeconds", 30)) * time.Second
}

// An allowance is the tables and procedures that a port's messages may name.
type allowance struct{ tables, procedures []string }

var plainName = lazy.Regexp(`^[A-Za-z_]\w*$`)

func allow(names *[]string, parts ...string) {
	for i, part := range parts {
		if !plainName().MatchString(part) {
			parts[i] = "[" + strings.ReplaceAll(part, "]", "]]") + "]"
		}
	}
	if name := strings.Join(parts, "."); !slices.Contains(*names, name) {
		*names = append(*names, name)
	}
}

// sqlTarget returns nil if nothing says what the port's messages may do.
func (im *importer) sqlTarget(t transport, twoWay bool) *node {
	d := t.open()
	var allowed allowance
	var reply tree.Name
	var shape []*node
	if t.adapter == oldSQL {
		reply = tree.Name{Space: t.text("documentTargetNamespace"), Local: cmp.Or(t.text("outputRootElementName"), t.text("responseDocumentRootElementName"))}
		allowed, shape = im.oldRequests(reply), forXML(reply)
	} else {
		var givesXML bool
		if allowed, givesXML = im.actions(t); givesXML && twoWay {
			reply, shape = t.xmlProcedure()
		}
	}
	if len(allowed.tables)+len(allowed.procedures) == 0 {
		t.part.hold("neither the binding file nor the schemas say which tables or procedures its %s adapter used; "+
			"give it a sql transport that lists them under requests", t.adapter)
		return nil
	}
	n := group("sql", im.connect(t, d)...)
	if n.add(group("requests", list("tables", allowed.tables), list("procedures", allowed.procedures))); twoWay {
		if n.add(shape...); shape != nil && !im.catalog.Describes(message.Type(reply)) {
			t.part.note("no schema describes its reply, %s, so each row of that is a message unless the reply is passed through", message.Type(reply))
		}
	}
	if isolation := t.isolation(); t.flag("EnableTransaction", false) {
		n.add(isolation)
	}
	if t.flag("allowIdentityInsert", false) {
		t.part.hold("it has allowIdentityInsert, which sheaf lacks; use a statement that sets IDENTITY_INSERT")
	}
	t.ignore(`useAmbientTransaction inboundOperationType polledDataAvailableStatement pollingStatement pollingIntervalInSeconds pollWhileDataFound
		xmlStoredProcedureRootNodeName xmlStoredProcedureRootNodeNamespace`)
	t.noteRest("the adapter")
	return n
}

// actions reads what WCF-SQL's StaticAction allows, and whether that is procedures that return XML.
func (im *importer) actions(t transport) (allowed allowance, givesXML bool) {
	p, e := t.part, t.element("StaticAction")
	actions := []string{e.text()}
	if strings.HasPrefix(e.text(), "<") || e.one("*") != nil {
		actions = nil
		for _, operation := range p.inner(e).all("Operation") {
			actions = append(actions, operation.attr("Action"))
		}
	}
	for _, action := range actions {
		parts := strings.Split(strings.TrimSpace(action), "/")
		object := slices.Clone(parts[max(0, len(parts)-2):])
		switch kind := parts[0]; {
		case (kind == "TableOp" || kind == "ViewOp") && len(parts) >= 4:
			if allow(&allowed.tables, object...); parts[1] == "Select" {
				p.note("a Select that has a Query is suspended, as sheaf never takes SQL from a message")
			}
		case (kind == "Procedure" || kind == "TypedProcedure" || kind == "XmlProcedure") && len(parts) >= 3:
			allow(&allowed.procedures, object...)
			givesXML = givesXML || kind == "XmlProcedure"
		case kind == "CompositeOperation" || kind == "":
			p.note("its action names no table or procedure, so it allows all that the solution has WCF-SQL schemas for")
			im.wcfRequests(&allowed)
		default:
			p.hold("sheaf has no WCF-SQL action %.100s; give the port a statement that does it", action)
		}
	}
	if givesXML && slices.ContainsFunc(actions, func(action string) bool { return !strings.HasPrefix(action, "XmlProcedure/") }) {
		p.hold("it has XmlProcedure beside other actions, and one port's replies have one shape; make two ports")
	}
	return allowed, givesXML
}

func (im *importer) wcfRequests(allowed *allowance) {
	for _, spec := range im.catalog.Specs {
		name := spec.Element.Name
		rest, generated := strings.CutPrefix(name.Space, wcfNamespace)
		parts := strings.Split(rest, "/")
		switch last := len(parts) - 1; {
		case !generated:
		case (parts[0] == "TableOp" || parts[0] == "ViewOp") && last >= 2:
			allow(&allowed.tables, parts[last-1:]...)
		case (parts[0] == "Procedures" || parts[0] == "TypedProcedures") && last >= 1 && im.catalog.Describes(spec.Type+"Response"):
			allow(&allowed.procedures, parts[last], name.Local)
		}
	}
}

// oldRequests reads the schema that the old adapter generated, whose request has procedures or an updategram in it.
func (im *importer) oldRequests(reply tree.Name) (allowed allowance) {
	for _, path := range im.artefacts(btproj.Schema) {
		schema, _ := readFile(path) // the catalogue reports one that cannot be read
		if schema.attr("targetNamespace") != reply.Space {
			continue
		}
		for _, root := range schema.all("element") {
			for _, e := range root.descendants("element") {
				switch name := e.attr("name"); {
				case root.attr("name") == reply.Local || name == "":
				case name != "sync":
					allow(&allowed.procedures, name)
				default:
					for _, side := range e.descendants("element") {
						for _, table := range side.descendants("element") {
							allow(&allowed.tables, strings.Split(cmp.Or(table.attr("name"), table.attr("ref")), ".")...)
						}
					}
				}
			}
		}
	}
	return allowed
}
