package pipeline

import (
	"io"

	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/envelope"
	"github.com/sheaf-engine/sheaf/internal/message"
)

// An Assembly writes the records of one join or aggregate as they are added. Close or Abandon it.
type Assembly interface {
	// Add appends records, of which the chunk need not have the Lines.
	Add(*message.Chunk) error
	// Close finishes the envelope or flat file. It returns anything about it that its sender should know.
	Close() (warnings []string, err error)
	Abandon()
}

// A Layout is what goes around an aggregate's members.
type Layout struct {
	Envelope *catalog.Spec
	// Flat, unless nil, makes it a flat file instead.
	Flat *FlatOutput
	// Header holds the values for its fields.
	Header []message.Value
	// Counts take Records in an envelope, so that none of them has to wait. A flat file has its own.
	Counts  []*message.Property
	Records int64
}

// Assemble begins an aggregate, in the form of a message's body: UTF-8 with no declaration, or a flat file as it is to be sent.
func Assemble(w io.Writer, l Layout) (Assembly, error) {
	if l.Flat != nil {
		a := l.Flat.assembler(w)
		a.aggregate, a.given = true, l.Header
		return a, nil
	}
	values, err := envelope.Counts(l.Counts, l.Records, l.Header)
	if err != nil {
		return nil, err
	}
	return envelope.NewWrapper(w, l.Envelope, values)
}
