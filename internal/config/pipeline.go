package config

// A ReceivePipeline is BizTalk's XMLReceive, PassThruReceive, or a pipeline with the flat-file disassembler.
type ReceivePipeline struct {
	Place
	PassThrough       bool     `key:"pass_through" doc:"Publish each input as one message, unread."`
	Recoverable       bool     `key:"recoverable" doc:"Suspend only the bad records, not the whole interchange."`
	AllowUnrecognized bool     `key:"allow_unrecognized" doc:"Accept records that no schema describes."`
	At                string   `key:"at" doc:"Cut out the children of this element, such as /Batch/Records; needs no schema."`
	Envelopes         []string `key:"envelopes" doc:"The only envelopes allowed, outermost first: message types, roots or schema files."`
	Documents         []string `key:"documents" doc:"The only documents allowed, or the flat file's body: message types, roots or schema files."`
	MaxRecordSize     Size     `key:"max_record_size" default:"128MiB" doc:"The largest record, up to 1GiB."`
	MapBatch          *Map     `key:"map_batch" doc:"Map the whole input, and split what that writes."`
	Validate          bool     `key:"validate" doc:"Check each record, and the envelopes around it, against its schema."`
	GroupBy           []string `key:"group_by" doc:"Make one message of the records that have the same values of these fields or properties."`
	Frames
	PreserveHeader  bool `key:"preserve_header" doc:"Give each record of a flat file its whole header, for a send port to write again."`
	ExactLineBreaks bool `key:"exact_line_breaks" doc:"Take a line break that is not spelt as in the flat-file schema for data."`
}

// Frames name the schemas of what stands before and after a flat file's records.
type Frames struct {
	Header  string `key:"header" doc:"The schema of a flat file's header: its message type, root or file."`
	Trailer string `key:"trailer" doc:"The schema of a flat file's trailer: its message type, root or file."`
}

// A SendPipeline is BizTalk's XMLTransmit, or a pipeline with the flat-file assembler.
type SendPipeline struct {
	Place
	Envelopes   []string    `key:"envelopes" doc:"Envelopes to wrap each message in, outermost first."`
	Declaration bool        `key:"declaration" default:"true" doc:"Begin with an XML declaration. A port that appends does so only if this is set."`
	BOM         bool        `key:"bom" default:"true" doc:"Begin UTF-8 and UTF-16 with a byte order mark. A port that appends does so only if this is set."`
	Encoding    string      `key:"encoding" default:"utf-8" doc:"The IANA name of the encoding to write."`
	FlatFile    *FlatOutput `key:"flat_file" doc:"Write each message as its flat-file schema says, instead of as XML."`
}

// A FlatOutput is BizTalk's flat-file assembler.
type FlatOutput struct {
	Place
	Frames
	Encoding string `key:"encoding" doc:"The IANA name or code page to write in. By default the schema's, or UTF-8."`
	BOM      bool   `key:"bom" doc:"Begin UTF-8 and UTF-16 with a byte order mark."`
}
