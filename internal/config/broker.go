package config

// Reading is how a location reads a broker's log.
type Reading struct {
	Properties []Param `key:"properties,named" doc:"Properties for filters to name, each with the header that gives its value."`
	Start      string  `key:"start" default:"oldest" enum:"oldest new" doc:"Where to begin the first time: at the oldest message, or with the next to come."`
	SkipLost   bool    `key:"skip_lost" doc:"Go on, with an error in the log, past messages that the broker removed before they were read."`
}

// StartNew is the Start that passes over what is there already.
const StartNew = "new"

// Labelling is what goes to a broker beside a message's body.
type Labelling struct {
	Context bool    `key:"context" default:"true" doc:"Send each promoted property, and the message's type and place, as a header."`
	Headers []Param `key:"headers,named" doc:"More headers, by name. A value may have macros such as %Region%."`
}
