// Package macro reads text with BizTalk's %Macros% in it, which stand for the time or for any property of a message.
package macro

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sheaf-engine/sheaf/internal/filter"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/spelling"
)

// A Pattern is text with macros.
type Pattern []Piece

// A Piece is literal text, a time, or a property.
type Piece struct {
	// Text is the literal, or the macro's name.
	Text     string
	Property *message.Property
	// BaseName means that the property is a path, of which the last name is wanted.
	BaseName bool
	time     func(now time.Time) string
}

// IsMessageID reports whether it differs for every message.
func (p Piece) IsMessageID() bool {
	return p.Property != nil && p.Property.Key == propertyMacros["MessageID"]
}

// IsLiteral reports whether it is no macro.
func (p Piece) IsLiteral() bool { return p.Property == nil && p.time == nil }

// Varies reports whether it has macros.
func (p Pattern) Varies() bool {
	return slices.ContainsFunc(p, func(piece Piece) bool { return !piece.IsLiteral() })
}

var timeMacros = map[string]func(time.Time) string{
	"datetime":         func(t time.Time) string { return t.UTC().Format("2006-01-02T150405") },
	"datetime_bts2000": func(t time.Time) string { return strings.Replace(t.UTC().Format("20060102150405.0"), ".", "", 1) },
	"datetime.tz":      func(t time.Time) string { return t.Format("2006-01-02T150405") + offset(t) },
	"time":             func(t time.Time) string { return t.UTC().Format("150405") },
	"time.tz":          func(t time.Time) string { return t.Format("150405") + offset(t) },
}

// offset spells a zone as BizTalk does, with the hour not padded.
func offset(t time.Time) string {
	zone := t.Format("-0700")
	return zone[:1] + strings.TrimPrefix(zone[1:], "0")
}

var propertyMacros = map[string]string{
	"MessageID": "BTS.MessageID", "SourceFileName": message.ReceivedFileName,
	"SourceParty": "BTS.SourceParty", "SourcePartyQualifier": "BTS.SourcePartyQualifier",
	"DestinationParty": "BTS.DestinationParty", "DestinationPartyQualifier": "BTS.DestinationPartyQualifier",
}

// Parse reads text in which %% is the sign itself.
func Parse(text string, lookup filter.Lookup) (p Pattern, err error) {
	parts := strings.Split(text, "%")
	if len(parts)%2 == 0 {
		return nil, errors.New("expected each macro between two % signs; for the sign itself, write %%")
	}
	for i, part := range parts {
		next := Piece{Text: part}
		if i%2 == 1 && part == "" {
			next.Text = "%"
		} else if i%2 == 1 {
			if next, err = parseMacro(part, lookup); err != nil {
				return nil, err
			}
		}
		if next.Text != "" {
			p = append(p, next)
		}
	}
	return p, nil
}

func parseMacro(macro string, lookup filter.Lookup) (p Piece, err error) {
	if p = (Piece{Text: macro, time: timeMacros[strings.ToLower(macro)]}); p.time != nil {
		return p, nil
	}
	for known, key := range propertyMacros {
		if strings.EqualFold(macro, known) {
			macro, p.BaseName = key, key == message.ReceivedFileName
		}
	}
	if p.Property, err = lookup(macro); err == nil {
		return p, nil
	}
	macros := slices.Concat(slices.Sorted(maps.Keys(propertyMacros)), slices.Sorted(maps.Keys(timeMacros)))
	if nearest := spelling.Nearest(p.Text, macros); nearest != "" && macro == p.Text {
		return p, fmt.Errorf("there is no macro %%%s%%; did you mean %%%s%%?", p.Text, nearest)
	}
	return p, fmt.Errorf("%%%s%%: %w", p.Text, err)
}

// At returns the pattern with its times filled in.
func (p Pattern) At(now time.Time) Pattern {
	p = slices.Clone(p)
	for i := range p {
		if p[i].time != nil {
			p[i] = Piece{Text: p[i].time(now)}
		}
	}
	return p
}

// A Missing is the error for a macro that a message has no value for, and is its name.
type Missing string

func (m Missing) Error() string {
	return "needs %" + string(m) + "% but the message has no value for it"
}

// A Vet is shown each value as text[from:], and returns the text with that escaped, or refuses it.
type Vet func(p *Piece, text []byte, from int) ([]byte, error)

// Append adds a message's text to buf. Vet may be nil.
func (p Pattern) Append(buf []byte, m *message.Message, vet Vet) (text []byte, err error) {
	for i := range p {
		part, from := &p[i], len(buf)
		switch {
		case part.time != nil:
			buf = append(buf, part.time(time.Now())...)
			continue
		case part.Property == nil:
			buf = append(buf, part.Text...)
			continue
		}
		if buf, _ = m.AppendValue(buf, part.Property); len(buf) == from {
			return buf, Missing(part.Text)
		}
		if part.BaseName {
			buf = append(buf[:from], filepath.Base(string(buf[from:]))...)
		}
		if vet != nil {
			if buf, err = vet(part, buf, from); err != nil {
				return buf, err
			}
		}
	}
	return buf, nil
}
