package config

import "time"

// An Aggregator collects messages into groups, and publishes each group as one message.
type Aggregator struct {
	Place
	Filter          string       `key:"filter,required" doc:"Which messages it collects."`
	Correlate       []string     `key:"correlate" doc:"The properties whose values the members of a group share."`
	AcrossEnvelopes bool         `key:"across_envelopes" doc:"Let a second envelope with the same values join the group of the first."`
	Complete        Completion   `key:"complete,required" doc:"When a group closes: at the first of these that is met."`
	Incomplete      string       `key:"incomplete" default:"suspend" enum:"suspend send" doc:"What becomes of a group that lacks members when its time is up."`
	Envelope        string       `key:"envelope" doc:"The message type or root of the envelope to build."`
	FlatFile        *FlatOutput  `key:"flat_file" doc:"Build a flat file, with a header and a trailer, instead of an envelope."`
	Count           []string     `key:"count" doc:"The properties whose fields take the number of members. By default that of complete.count, or Count."`
	Keep            []string     `key:"keep" doc:"The properties whose fields look like counts, but are to be the first member's."`
	Header          []Assignment `key:"header,named" doc:"Values for the envelope's fields, by property, in place of the first member's."`
}

// SendIncomplete is the choice to send a group that is short.
const SendIncomplete = "send"

// Completion is when a group closes.
type Completion struct {
	Place
	Count       string        `key:"count" doc:"The property that says how many members there are."`
	Interchange bool          `key:"interchange" doc:"When no more of the members' interchange can come."`
	Size        int           `key:"size,positive" doc:"At this many members."`
	Bytes       Size          `key:"bytes" doc:"Before the members' bodies would take more than this."`
	Timeout     time.Duration `key:"timeout,positive" doc:"This long after the first member."`
	Idle        time.Duration `key:"idle,positive" doc:"This long after the latest member."`
	Schedule    *Schedule     `key:"schedule" doc:"At the next of these times."`
}

// An Assignment gives a property a value. A constant may be written alone.
type Assignment struct {
	Place
	Value    string `key:"value,alone" doc:"A constant."`
	Property string `key:"property" doc:"Another property or distinguished field, to copy."`
	XPath    string `key:"xpath" doc:"An XPath 1.0 expression over the message's body."`
	Type     string `key:"type" doc:"For a property that no schema promotes: its XML Schema type, such as decimal. By default string."`
}

// A Process takes messages through steps, and publishes what comes out.
type Process struct {
	Place
	Filter    string   `key:"filter,required" doc:"Which messages it takes."`
	Correlate []string `key:"correlate" doc:"Messages that share the values of these properties wait behind one that fails."`
	Retry     Retry    `key:"retry" doc:"Try a message again before suspending it. Without this, it is suspended at once."`
	Steps     []Step   `key:"steps,required" doc:"What is done to each message, in order."`
}

// A Step has one of its keys, but that then and else go with if.
type Step struct {
	Place
	Map      []Map            `key:"map" doc:"Map the message, by the one of these that is for its type."`
	Validate bool             `key:"validate" doc:"Check the message against its schema."`
	Set      []Assignment     `key:"set,named" doc:"Give properties values, by name."`
	Split    *ReceivePipeline `key:"split" doc:"Run a receive pipeline on the message, and go on with each of its records."`
	Call     string           `key:"call" doc:"Send the message to this sql or http port, and go on with the reply."`
	If       string           `key:"if" doc:"A filter, which chooses between then and else."`
	Then     []Step           `key:"then" doc:"The steps for a message that matches."`
	Else     []Step           `key:"else" doc:"The steps for one that does not."`
}
