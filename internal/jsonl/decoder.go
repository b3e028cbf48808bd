package jsonl

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/big"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// A decoder reads one line at a time into buffers that it reuses.
type decoder struct {
	catalog         *catalog.Catalog
	json            jsontext.Decoder
	input           bytes.Buffer
	text, unescaped []byte

	body     []byte
	values   []message.Value
	envelope *message.Envelope
	opens    bool // its seq is 1

	layout        layout
	lastEnvelopes []byte
	lastEnvelope  *message.Envelope
}

func notRecord(err error) error {
	return fmt.Errorf(`expected a line like {"properties":{...},"body":"<...>"}, as split --format jsonl writes: %w`, err)
}

func (d *decoder) line(line []byte) error {
	if d.opens = false; d.replay(line) {
		return nil
	}
	d.layout.reset()
	d.input = *bytes.NewBuffer(line)
	d.json.Reset(&d.input)
	d.text, d.body, d.values, d.envelope = d.text[:0], nil, d.values[:0], nil
	err := d.object(func(key []byte) error {
		switch string(key) {
		case "properties":
			return d.object(d.property)
		case "body":
			return d.readBody(line)
		case "envelopes":
			return d.envelopes()
		}
		var p *message.Property
		if string(key) == "seq" {
			p = seq
		}
		v, err := d.value()
		if err == nil {
			d.opens = d.opens || p == seq && string(v) == "1"
			d.layout.add(v, int(d.json.InputOffset()), p)
		}
		return err
	})
	if errors.Is(err, errLineRead) {
		return nil
	} else if err != nil {
		return err
	}
	if _, err := d.json.ReadToken(); !errors.Is(err, io.EOF) {
		return notRecord(errors.New("more follows the object"))
	}
	if d.body == nil {
		return notRecord(errors.New("it has no body"))
	}
	return nil
}

// object calls member with each key, and member reads the value.
func (d *decoder) object(member func(key []byte) error) error {
	if open, err := d.json.ReadToken(); err != nil {
		return notRecord(err)
	} else if open.Kind() != '{' {
		return notRecord(fmt.Errorf("found %s in place of an object", open.Kind()))
	}
	for d.json.PeekKind() != '}' {
		key, err := d.value()
		if err != nil {
			return err
		}
		if err := member(d.unquote(key)); err != nil {
			return err
		}
	}
	_, err := d.json.ReadToken()
	return err
}

func (d *decoder) value() (jsontext.Value, error) {
	v, err := d.json.ReadValue()
	if err != nil {
		return nil, notRecord(err)
	}
	return v, nil
}

// unquote returns the text of a string, number or boolean that the JSON decoder has checked.
func (d *decoder) unquote(quoted []byte) []byte {
	from := len(d.text)
	if quoted[0] != '"' {
		d.text = append(d.text, quoted...)
	} else {
		d.text, _ = jsontext.AppendUnquote(d.text, quoted)
	}
	return d.text[from:len(d.text):len(d.text)]
}

// errLineRead stops the JSON decoder when there is nothing left for it.
var errLineRead = errors.New("the line has been read")

// readBody follows the key. The body is most of a line and as a rule its last member, so that case has a fast path.
func (d *decoder) readBody(line []byte) error {
	rest, colon := bytes.CutPrefix(line[d.json.InputOffset():], []byte(":"))
	if quoted, ok := bytes.CutPrefix(bytes.TrimLeft(rest, " "), []byte(`"`)); colon && ok && d.cutBody(quoted) {
		d.layout.line = append(d.layout.line, line[:len(line)-len(quoted)]...)
		return errLineRead
	}
	v, err := d.value()
	if err != nil {
		return err
	}
	if v.Kind() != '"' {
		return notRecord(errors.New("its body is not a string"))
	}
	d.body = d.unquote(v)
	return nil
}

func (d *decoder) property(key []byte) error {
	p := d.catalog.Property(string(key))
	v, err := d.value()
	if err != nil {
		return err
	}
	if d.layout.add(v, int(d.json.InputOffset()), p); p == nil || v.Kind() == 'n' { // no field could take a property that no schema promotes
		return nil
	}
	if v.Kind() == '{' || v.Kind() == '[' {
		return fmt.Errorf("expected a string, number or boolean for property %s but found %s", p.Key, scan.Clip([]byte(v)))
	}
	value, err := parseProperty(p, v, d.unquote(v))
	d.values = append(d.values, value)
	return err
}

// parseProperty reads a value, given also its text, which it may change.
func parseProperty(p *message.Property, v jsontext.Value, text []byte) (message.Value, error) {
	if family := p.Type.Family; v.Kind() == '0' && (family == xsd.Integer || family == xsd.Decimal) && !p.Type.Parses(text) {
		text = plainNumber(text)
	}
	return p.Parse(text)
}

// plainNumber respells 3.0 and 1e-07, as JSON tools write numbers, in the only way that XML Schema's exact types allow.
func plainNumber(text []byte) []byte {
	const longest, longestExponent = 400, len("e+308")
	if n, _ := xsd.ParseNumber(text); len(text) > longest || len(n.Exponent) > longestExponent {
		return text
	}
	exact, ok := new(big.Rat).SetString(string(text))
	if !ok {
		return text
	}
	places, _ := exact.FloatPrec()
	return []byte(exact.FloatString(places))
}

func (d *decoder) envelopes() error {
	raw, err := d.value()
	if err != nil {
		return err
	}
	if bytes.Equal(raw, d.lastEnvelopes) {
		d.envelope = d.lastEnvelope
		return nil
	}
	var list []struct {
		Type       string            `json:"type"`
		First      int64             `json:"first"`
		Properties map[string]string `json:"properties"`
	}
	if err := json.Unmarshal(raw, &list); err != nil {
		return notRecord(err)
	}
	for _, item := range list {
		d.envelope = &message.Envelope{Outer: d.envelope, Type: item.Type, First: item.First}
		for key, text := range item.Properties {
			if p := d.catalog.Property(key); p != nil {
				value, err := p.Parse([]byte(text))
				if err != nil {
					return err
				}
				d.envelope.Values = append(d.envelope.Values, value)
			}
		}
	}
	d.lastEnvelopes, d.lastEnvelope = append(d.lastEnvelopes[:0], raw...), d.envelope
	return nil
}
