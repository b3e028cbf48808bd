package message

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sheaf-engine/sheaf/internal/xml/tree"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// SystemNamespaces are those of BizTalk's own properties and sheaf's, by the prefix that filters use.
var SystemNamespaces = map[string]string{
	"BTS":         "http://schemas.microsoft.com/BizTalk/2003/system-properties",
	"FILE":        "http://schemas.microsoft.com/BizTalk/2003/file-properties",
	"HTTP":        "http://schemas.microsoft.com/BizTalk/2003/http-properties",
	"ErrorReport": "http://schemas.microsoft.com/BizTalk/2005/error-report",
	"Sheaf":       "urn:sheaf:system-properties",
	"NATS":        "urn:sheaf:nats-properties",
	"Kafka":       "urn:sheaf:kafka-properties",
}

// The keys under which the FILE adapter fills Interchange.Properties.
const (
	ReceivedFileName = "FILE.ReceivedFileName"
	FileCreationTime = "FILE.FileCreationTime"
)

// The keys under which the HTTP adapter fills Interchange.Properties.
const (
	HTTPContentType = "HTTP.ContentType"
	HTTPUser        = "HTTP.Username"
	HTTPKey         = "HTTP.IdempotencyKey"
)

// Those of the brokers' adapters.
const (
	NATSSubject    = "NATS.Subject"
	NATSSequence   = "NATS.Sequence"
	KafkaTopic     = "Kafka.Topic"
	KafkaKey       = "Kafka.Key"
	KafkaPartition = "Kafka.Partition"
	KafkaOffset    = "Kafka.Offset"
)

// SendPortName is the key under which a reply's Interchange.Properties name the port that got it.
const SendPortName = "BTS.SPName"

// The properties that an aggregate has among its values.
var (
	Partial    = system("Sheaf.Partial", "boolean", nil)
	Completion = system("Sheaf.Completion", "string", nil)
	Members    = system("Sheaf.Members", "long", nil)
)

// System lists the properties that the engine and its adapters give a message.
var System = []*Property{
	system("BTS.MessageID", "string", func(dst []byte, m *Message) []byte { return braced(dst, m.ID()) }),
	system("BTS.InterchangeID", "string", func(dst []byte, m *Message) []byte { return braced(dst, ID{Interchange: m.Interchange.ID}) }),
	system("BTS.InterchangeSequenceNumber", "long", func(dst []byte, m *Message) []byte { return strconv.AppendInt(dst, max(1, m.Position), 10) }),
	systemText("BTS.MessageType", func(m *Message) string { return m.Type }),
	ofReceipt("BTS.ReceivePortName", func(i *Interchange) string { return i.Port }),
	ofReceipt("BTS.ReceiveLocationName", func(i *Interchange) string { return i.Location }),
	ofReceipt("BTS.InboundTransportType", func(i *Interchange) string { return i.Adapter }),
	ofReceipt("BTS.InboundTransportLocation", func(i *Interchange) string { return i.Address }),
	ofReceipt(SendPortName, func(i *Interchange) string { return i.Properties[SendPortName] }),
	systemText("Sheaf.Process", func(m *Message) string { return m.Trail.publisher(ProcessHop) }),
	systemText("Sheaf.Aggregator", func(m *Message) string { return m.Trail.publisher(AggregatorHop) }),
	Partial, Completion, Members,
	fromAdapter(ReceivedFileName, "string"),
	fromAdapter(FileCreationTime, "dateTime"),
	fromAdapter(HTTPContentType, "string"), fromAdapter(HTTPUser, "string"), fromAdapter(HTTPKey, "string"),
	fromAdapter(NATSSubject, "string"), fromAdapter(NATSSequence, "long"),
	fromAdapter(KafkaTopic, "string"), fromAdapter(KafkaKey, "string"), fromAdapter(KafkaPartition, "int"), fromAdapter(KafkaOffset, "long"),
	reported("ErrorType", "string", func(*Message) string { return "FailedMessage" }),
	reported("FailureCode", "string", func(m *Message) string { return m.Failure.Code }),
	reported("Description", "string", func(m *Message) string { return m.Cause(m.Failure.Description) }),
	reported("FailureTime", "dateTime", func(m *Message) string { return m.Failure.Time.UTC().Format(time.RFC3339Nano) }),
	reported("MessageType", "string", func(m *Message) string { return m.Type }),
	reported("ReceivePortName", "string", func(m *Message) string { return m.Failure.ifInbound(m.Interchange.Port) }),
	reported("InboundTransportLocation", "string", func(m *Message) string { return m.Failure.ifInbound(m.Interchange.Address) }),
	reported("SendPortName", "string", func(m *Message) string { return m.Failure.SendPort }),
	reported("OutboundTransportLocation", "string", func(m *Message) string { return m.Failure.Address }),
}

func (f *Failure) ifInbound(text string) string {
	if f.SendPort != "" {
		return ""
	}
	return text
}

func braced(dst []byte, id ID) []byte { return append(id.Append(append(dst, '{')), '}') }

func system(key, typeName string, read func([]byte, *Message) []byte) *Property {
	prefix, local, _ := strings.Cut(key, ".")
	return &Property{Name: tree.Name{Space: SystemNamespaces[prefix], Local: local}, Key: key, Type: xsd.BuiltinNamed(typeName), read: read}
}

func systemText(key string, text func(*Message) string) *Property {
	return system(key, "string", func(dst []byte, m *Message) []byte { return append(dst, text(m)...) })
}

// ofReceipt is for what a message loses in a process or an aggregator, as it does in an orchestration,
// so that the subscribers of a receive port get only what that port published.
func ofReceipt(key string, text func(*Interchange) string) *Property {
	return systemText(key, func(m *Message) string {
		if m.Trail != "" {
			return ""
		}
		return text(m.Interchange)
	})
}

// Stored reports whether p is kept among a record's values, and not worked out.
func (p *Property) Stored() bool { return p.read == nil }

func fromAdapter(key, typeName string) *Property {
	return system(key, typeName, func(dst []byte, m *Message) []byte { return append(dst, m.Interchange.Properties[key]...) })
}

// FromHeader makes a property whose value an adapter puts in Interchange.Properties, under HeaderKey.
func FromHeader(name tree.Name) *Property {
	key := HeaderKey(name.Local)
	return &Property{Name: name, Key: name.Local, Type: xsd.String, read: func(dst []byte, m *Message) []byte {
		return append(dst, m.Interchange.Properties[key]...)
	}}
}

// HeaderKey is the key for a property that a location takes from a header.
func HeaderKey(property string) string { return "header." + property }

func reported(local, typeName string, text func(*Message) string) *Property {
	return system("ErrorReport."+local, typeName, func(dst []byte, m *Message) []byte {
		if m.Failure == nil {
			return dst
		}
		return append(dst, text(m)...)
	})
}

// Reported reports whether p belongs to the error report of a failed message.
func (p *Property) Reported() bool { return p.Name.Space == SystemNamespaces["ErrorReport"] }

// AppendValue appends the message's value for any property, if it has one.
func (m *Message) AppendValue(dst []byte, p *Property) (_ []byte, found bool) {
	if p.read != nil {
		with := p.read(dst, m)
		return with, len(with) > len(dst)
	}
	text, found := m.Value(p)
	return append(dst, text...), found
}

// Properties returns the record's context and then the system's.
func (m *Message) Properties() []Value {
	values := m.Context(nil)
	for _, p := range System {
		if text, found := m.AppendValue(nil, p); found && !p.Stored() {
			values = append(values, Value{p, text})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(m.Interchange.Properties)) {
		if name, ok := strings.CutPrefix(key, HeaderKey("")); ok {
			values = append(values, Value{FromHeader(tree.Name{Local: name}), []byte(m.Interchange.Properties[key])})
		}
	}
	return values
}
