package broker

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/adapter/macro"
	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/filter"
	"github.com/sheaf-engine/sheaf/internal/message"
)

// Headers writes those of one transport.
type Headers struct {
	port     string
	reserved string
	context  bool
	named    []namedHeader
}

type namedHeader struct {
	name  string
	value macro.Pattern
}

// NewHeaders compiles the settings of the transport at a place. Names that begin as reserved does, in any case, are the adapter's.
func NewHeaders(at *config.Place, settings *config.Labelling, reserved string, lookup filter.Lookup) (*Headers, error) {
	path := strings.TrimSuffix(strings.TrimPrefix(at.KeyPath(), "send."), "."+at.Name)
	h := &Headers{port: "@" + path, reserved: reserved, context: settings.Context}
	var errs []error
	for _, header := range settings.Headers {
		value, err := macro.Parse(header.Value, lookup)
		switch {
		case err != nil:
			errs = append(errs, header.Errorf("", "%v", err))
		case header.Name == "" || headerName(header.Name) != header.Name:
			errs = append(errs, header.Errorf("", "expected a name of ASCII letters, digits and the signs - _ ."))
		case hasPrefix(header.Name, reserved):
			errs = append(errs, header.Errorf("", "a name that begins with %s is not for a port to set; choose another", reserved))
		}
		h.named = append(h.named, namedHeader{header.Name, value})
	}
	if !h.context {
		return h, errors.Join(errs...)
	}
	for _, key := range []string{"BTS.MessageType", "BTS.InterchangeID", "BTS.InterchangeSequenceNumber"} {
		if value, err := macro.Parse("%"+key+"%", lookup); err == nil && !h.names(key) {
			h.named = append(h.named, namedHeader{key, value})
		}
	}
	return h, errors.Join(errs...)
}

func hasPrefix(name, prefix string) bool {
	return len(name) >= len(prefix) && strings.EqualFold(name[:len(prefix)], prefix)
}

func (h *Headers) names(name string) bool {
	return slices.ContainsFunc(h.named, func(n namedHeader) bool { return n.name == name })
}

func headerName(key string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case 'a' <= r && r <= 'z', 'A' <= r && r <= 'Z', '0' <= r && r <= '9', r == '-', r == '.':
			return r
		case r == ':':
			return '.'
		}
		return '_'
	}, key)
}

// ID returns what a message goes by on every try. It names the port, as two may send
// one message to the same place, and ends in a number if a process may send it more than once.
func (h *Headers) ID(m *adapter.Message) string { return id(m, h.port) }

func id(m *adapter.Message, port string) string {
	text := append(m.ID().Append(make([]byte, 0, 96)), port...)
	if m.Trail != "" || m.Call != "" {
		way := sha256.Sum256([]byte(string(m.Trail) + "\n" + m.Call))
		text = hex.AppendEncode(append(text, '/'), way[:6])
	}
	return string(text)
}

// Each gives a message's headers, but for those that need a value which it lacks. The values must not be changed.
func (h *Headers) Each(m *message.Message, give func(name string, value []byte)) {
	buf := make([]byte, 0, 128)
	for _, n := range h.named {
		if with, err := n.value.Append(buf, m, nil); err == nil {
			give(n.name, slices.Clip(with))
			buf = with[len(with):]
		}
	}
	if !h.context {
		return
	}
	var values [8]message.Value
	for _, v := range m.Context(values[:0]) {
		if name := headerName(v.Property.Key); !v.Property.Distinguished() && !hasPrefix(name, h.reserved) && !h.names(name) {
			give(name, v.Text)
		}
	}
}

// Body returns all of a message's, which the caller has found to be small enough.
func Body(m *message.Message) ([]byte, error) {
	if m.Large == nil {
		return m.Body, nil
	}
	buf := bytes.NewBuffer(make([]byte, 0, m.Size()))
	err := m.WriteBody(buf)
	return buf.Bytes(), err
}

// TooLarge refuses a message for its size, which a setting of the broker's limits.
func TooLarge(size, limit int64, setting string) error {
	return adapter.Refused.Wrap(fmt.Errorf("with its headers it takes %s bytes, and %s is %s; raise that and resume it, or send smaller messages",
		humanize.Comma(size), setting, humanize.Comma(limit)))
}

// InDoubt is for a message of which the broker can no longer say whether it arrived.
func InDoubt(why string) error {
	return adapter.InDoubt.Wrap(fmt.Errorf("in doubt: sending it was cut short, and %s; ask the receiver, and then resume or terminate it", why))
}

// A Plan is the part that every broker's has.
type Plan struct {
	Port string `json:"port"`
	// Passed lists the messages that were not to be sent.
	Passed []int `json:"passed,omitempty"`
}

// Plan returns that of a batch which has been prepared.
func (h *Headers) Plan(b *adapter.Batch) Plan {
	p := Plan{Port: h.port}
	for i := range b.Messages {
		if b.Messages[i].Err != nil {
			p.Passed = append(p.Passed, i)
		}
	}
	return p
}

// Unsure returns to the queue what a repeated batch had passed over, and gives the rest by ID.
func (p *Plan) Unsure(b *adapter.Batch) map[string]*adapter.Message {
	unsure := map[string]*adapter.Message{}
	for i := range b.Messages {
		m := &b.Messages[i]
		if _, passed := slices.BinarySearch(p.Passed, i); !passed {
			unsure[id(m, p.Port)] = m
		} else if m.Err == nil {
			m.Err = adapter.ErrNotTried
		}
	}
	return unsure
}

// Judge gives each message an error.
func Judge(messages map[string]*adapter.Message, err error) {
	for _, m := range messages {
		m.Err = err
	}
}

// Sample returns a pattern's text with a letter for each macro.
func Sample(p macro.Pattern) string {
	var text strings.Builder
	for _, piece := range p {
		if !piece.IsLiteral() {
			piece.Text = "x"
		}
		text.WriteString(piece.Text)
	}
	return text.String()
}
