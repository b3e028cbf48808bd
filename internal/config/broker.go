package config

// Reading is where a location begins in a broker's log, and what it does about a gap there.
type Reading struct {
	Start    string `key:"start" default:"oldest" enum:"oldest new" doc:"Where to begin the first time: at the oldest message, or with the next to come."`
	SkipLost bool   `key:"skip_lost" doc:"Go on, with an error in the log, past messages that the broker removed before they were read."`
}

// StartNew is the Start that passes over what is there already.
const StartNew = "new"

// Headers is what goes to a broker beside a message's body.
type Headers struct {
	Context bool    `key:"context" default:"true" doc:"Send each promoted property, and the message's type and place, as a header."`
	Headers []Param `key:"headers,named" doc:"More headers, by name. A value may have macros such as %Region%."`
}
