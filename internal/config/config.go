// Package config reads an application's sheaf.yaml. Each setting is declared once,
// here; its tags feed the decoder, the error messages and the JSON Schema.
package config

import (
	"time"
)

// An App is a whole sheaf.yaml.
type App struct {
	Place
	// Dir is the application's folder, as the user gave it.
	Dir string
	// File is the path of its sheaf.yaml.
	File string
	// Digest tells its text from that of another.
	Digest string

	Schemas      []string        `key:"schemas" doc:"Schema files, or folders of them."`
	Store        string          `key:"store,path" default:".sheaf" doc:"The folder that holds the MessageBox or, to share it among hosts, a postgres:// URL."`
	Retention    time.Duration   `key:"retention" default:"7d" doc:"How long a finished interchange is kept."`
	MaxStoreSize Size            `key:"max_store_size" doc:"No input is taken while the MessageBox holds this much. Without it, the disk is the limit."`
	Receive      []ReceivePort   `key:"receive,named" doc:"Receive ports, by name."`
	Send         []SendPort      `key:"send,named" doc:"Send ports, by name."`
	SendGroups   []SendPortGroup `key:"send_groups,named" doc:"Send port groups, by name."`
	Aggregate    []Aggregator    `key:"aggregate,named" doc:"Aggregators, by name."`
	Process      []Process       `key:"process,named" doc:"Processes, by name."`
	MaxHops      int             `key:"max_hops,positive" default:"16" doc:"How many processes and aggregators one message may pass through."`
}

// A ReceivePort is a set of locations that filters know by one name.
type ReceivePort struct {
	Place
	Locations   []Location `key:"locations,named,required" doc:"Receive locations, by name."`
	RouteFailed bool       `key:"route_failed" doc:"Publish what would be suspended, with ErrorReport properties."`
	Maps        []Map      `key:"maps" doc:"Inbound maps, each for the records of one message type."`
}

// A Map is a .btm or an XSLT file. It may be written as that file's name alone.
type Map struct {
	Place
	File             string   `key:"file,required,path,alone" doc:"The .btm or the stylesheet."`
	Source           string   `key:"source" doc:"The message type that it is for, if its templates do not say."`
	Params           []Param  `key:"params,named" doc:"Strings for its parameters, by name."`
	Code             []string `key:"code,path" doc:"C# files with the classes that it calls, in place of .NET assemblies."`
	ExtensionObjects string   `key:"extension_objects,path" doc:"BizTalk's XML file that says which class each of its namespaces stands for."`
}

// A Param is a value for a map's parameter, which is written as that value alone.
type Param struct {
	Place
	Value string `key:"value,alone" doc:"The string."`
}

// A Location is one place that input comes from.
type Location struct {
	Place
	File     *FileSource     `key:"file,transport" doc:"Take files from a folder."`
	SQL      *SQLSource      `key:"sql,transport" doc:"Poll a database."`
	SFTP     *SFTPSource     `key:"sftp,transport" doc:"Take files from an SFTP server."`
	HTTP     *HTTPSource     `key:"http,transport" doc:"Take the bodies of HTTP requests."`
	NATS     *NATSSource     `key:"nats,transport" doc:"Take the messages of a NATS JetStream stream."`
	Kafka    *KafkaSource    `key:"kafka,transport" doc:"Take the records of a Kafka topic."`
	Pipeline ReceivePipeline `key:"pipeline" doc:"What is done to each input. The default disassembles XML."`
	Schedule *Schedule       `key:"schedule" doc:"Poll at these times only."`
	Window   *Window         `key:"window" doc:"Take nothing outside these hours."`
	Enabled  bool            `key:"enabled" default:"true" doc:"False takes nothing."`
}

// A FileSource is the receiving side of the FILE adapter.
type FileSource struct {
	Place
	Path    string        `key:"path,required,path" doc:"The folder."`
	Mask    string        `key:"mask" default:"*.xml" doc:"Which names to take, with * and ?, in any letter case."`
	Settle  time.Duration `key:"settle" default:"1s" doc:"How long a file must be unchanged before it is taken."`
	Poll    time.Duration `key:"poll,positive" default:"1s" doc:"How often to look, for folders that announce no changes."`
	Archive string        `key:"archive,path" doc:"A folder to move taken files to, instead of removing them."`
	// Temporary, on a server, is the name of a taken file, with * for what makes it unique.
	Temporary string
}

// A Schedule says when a location polls.
type Schedule struct {
	Place
	Cron  string        `key:"cron" doc:"Minute, hour, day, month and weekday, as in a crontab."`
	Every time.Duration `key:"every,positive" doc:"A fixed interval, instead of cron."`
	Zone  string        `key:"zone" default:"UTC" doc:"The IANA time zone that cron is read in."`
}

// A Window is a service window.
type Window struct {
	Place
	From  Clock     `key:"from" default:"00:00" doc:"When it opens each day."`
	To    Clock     `key:"to" default:"00:00" doc:"When it closes; the next day, unless this is after from."`
	Days  []Weekday `key:"days" doc:"The days on which it opens. Without it, all."`
	First Date      `key:"first" doc:"The first date on which it opens."`
	Last  Date      `key:"last" doc:"The last date on which it opens."`
	Zone  string    `key:"zone" default:"UTC" doc:"The IANA time zone of these times."`
}

// A SendPort is a subscription and where its messages go.
type SendPort struct {
	Transport
	Filter      string        `key:"filter" doc:"Which messages it gets. Without it, only those of its groups."`
	Pipeline    *SendPipeline `key:"pipeline" doc:"Assemble each message as XML. Without it, messages are written as they are."`
	Response    *Response     `key:"response" doc:"Publish what the receiver answers, as a receive port of this name would."`
	Backup      *Transport    `key:"backup" doc:"Takes over a message whose retries are spent."`
	Ordered     bool          `key:"ordered" doc:"Deliver in order of publication, and stop behind a message that fails."`
	SkipFailed  bool          `key:"skip_failed" doc:"With ordered: go on past a suspended message, leaving a gap."`
	Concurrency int           `key:"concurrency,positive" doc:"Runs of messages on their way at once, up to 64. By default 2, or 1 to keep order or rate."`
	Rate        Rate          `key:"rate" doc:"The most messages in a time, such as 100/s."`
	Window      *Window       `key:"window" doc:"Outside these hours messages wait."`
	State       string        `key:"state" default:"started" enum:"started stopped unenlisted" doc:"Stopped keeps its messages; unenlisted gets none."`
	RouteFailed bool          `key:"route_failed" doc:"Publish what would be suspended, with ErrorReport properties."`
	Maps        []Map         `key:"maps" doc:"Outbound maps, each for the messages of one type."`
}

// The states of a send port, besides started.
const (
	Stopped    = "stopped"
	Unenlisted = "unenlisted"
)

// A Transport is one way out of a send port.
type Transport struct {
	Place
	File  *FileTarget  `key:"file,transport" doc:"Write files into a folder."`
	SQL   *SQLTarget   `key:"sql,transport" doc:"Give messages to a database."`
	SFTP  *SFTPTarget  `key:"sftp,transport" doc:"Write files to an SFTP server."`
	HTTP  *HTTPTarget  `key:"http,transport" doc:"Make an HTTP request of each message."`
	NATS  *NATSTarget  `key:"nats,transport" doc:"Publish to a NATS JetStream stream."`
	Kafka *KafkaTarget `key:"kafka,transport" doc:"Produce to a Kafka topic."`
	Retry Retry        `key:"retry" doc:"What follows a failure."`
}

// Retry is how often, and how soon, a message is tried again.
type Retry struct {
	Place
	Count       int           `key:"count" default:"3" doc:"Resends after the first try. Unless this is set, a target that is down is waited for."`
	Interval    time.Duration `key:"interval,positive" default:"1s" doc:"The first wait, which then doubles."`
	MaxInterval time.Duration `key:"max_interval,positive" default:"30s" doc:"The longest wait, unless interval is longer."`
}

// A FileTarget is the sending side of the FILE adapter.
type FileTarget struct {
	Place
	Path      string `key:"path,required,path" doc:"The folder, which is made if it is missing."`
	FileName  string `key:"name" default:"%MessageID%.xml" doc:"The file's name, with macros such as %SourceFileName% or any property."`
	Mode      string `key:"mode" default:"create" enum:"create append overwrite" doc:"What is done about a file of that name."`
	Separator string `key:"separator" default:"\n" doc:"With append: what follows each message."`
	// Temporary, on a server, is the path of a file that is being written, with * for what makes it unique.
	Temporary string
}

// The modes of a FileTarget.
const (
	Create    = "create"
	Append    = "append"
	Overwrite = "overwrite"
)

// A SendPortGroup copies what its filter matches to each of its ports.
type SendPortGroup struct {
	Place
	Filter string   `key:"filter,required" doc:"Which messages its ports get, besides their own."`
	Ports  []string `key:"ports,required" doc:"The names of its send ports."`
}
