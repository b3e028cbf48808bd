// Package broker is what the adapters of message brokers share: how a broker's message
// becomes an input, and which headers and plan go with a batch on its way out.
package broker

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"log/slog"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

// What one commit takes.
const (
	MostMessages = 2048
	MostBytes    = 8 << 20
)

// Offer begins the offer of a message.
func Offer(name string, body []byte) adapter.Offer {
	return adapter.Offer{
		Name: name, Properties: map[string]string{}, Empty: len(body) == 0,
		Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil },
	}
}

// SetHeader gives an offer the properties that the settings take from a header. No other header is kept, so a sender can set no other.
func SetHeader(o *adapter.Offer, r *config.Reading, name string, value []byte) {
	for i := range r.Properties {
		if p := &r.Properties[i]; p.Value == name && len(value) > 0 {
			o.Properties[message.HeaderKey(p.Name)] = Text(value)
		}
	}
}

// Text returns a value as a property can hold it: in hexadecimal, after 0x, unless it is text.
func Text(value []byte) string {
	if scan.IsText(value) {
		return string(value)
	}
	return "0x" + hex.EncodeToString(value)
}

// Key returns the key of a message that has an ID. A message that only reuses
// the ID has another, and so has the same message in another log.
func Key(log, id, label string, body []byte) string {
	h := sha256.New()
	for _, text := range []string{log, label} {
		h.Write(append(binary.AppendUvarint(nil, uint64(len(text))), text...))
	}
	h.Write(body)
	return id + string(h.Sum(nil)[:16])
}

// Lost is for messages that the broker removed before they were read. It returns an error unless they may be skipped.
func Lost(r *config.Reading, log *slog.Logger, what string) error {
	if !r.SkipLost {
		return fmt.Errorf("%s were removed before sheaf read them; have them sent again, and to go on without them set skip_lost: true", what)
	}
	log.Error("messages are lost, and skipped", "cause", what+" were removed before sheaf read them")
	return nil
}
