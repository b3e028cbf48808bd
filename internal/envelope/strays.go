package envelope

import (
	"fmt"
	"slices"

	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

// strays are elements that look like records but stand outside a body. BizTalk drops them without a word. They
// refuse the input at its end, so that a body XPath that matches nothing is the fault that is named.
type strays struct {
	count int64
	first sighting
	// suspects has the first of each other type. One is a stray if a record turns out to have its type.
	suspects []sighting
}

type sighting struct {
	messageType string
	at          scan.Position
}

// These bound the time that is spent on input where every element has a name of its own.
const mostSuspects, mostRecordTypes = 256, 32

func (s *strays) add(first sighting, count int64) {
	if s.count == 0 {
		s.first = first
	}
	s.count += count
}

func (s *strays) suspect(one sighting) {
	if len(s.suspects) < mostSuspects && !slices.ContainsFunc(s.suspects, func(known sighting) bool { return known.messageType == one.messageType }) {
		s.suspects = append(s.suspects, one)
	}
}

// include adds those of a guess that began at start.
func (s *strays) include(guessed strays, start scan.Position) {
	s.add(sighting{guessed.first.messageType, start.Add(guessed.first.at)}, guessed.count)
	for _, one := range guessed.suspects {
		s.suspect(sighting{one.messageType, start.Add(one.at)})
	}
}

// recordTypes are the first few that an input's records have.
type recordTypes []string

func (t *recordTypes) note(records []message.Record) {
	last := ""
	for i := 0; i < len(records) && len(*t) < mostRecordTypes; i++ {
		if messageType := records[i].Type; messageType != last {
			if last = messageType; !slices.Contains(*t, last) {
				*t = append(*t, last)
			}
		}
	}
}

// check returns the fault of an input that has been read to its end, if it has strays.
func (s *strays) check(types recordTypes) error {
	first, others := s.first, ""
	if s.count > 1 {
		others = fmt.Sprintf(", as would %d more", s.count-1)
	} else if s.count == 0 {
		i := slices.IndexFunc(s.suspects, func(one sighting) bool { return slices.Contains(types, one.messageType) })
		if i < 0 {
			return nil
		}
		first = s.suspects[i]
	}
	return &message.Fault{Position: first.at, Located: true, Cause: fmt.Sprintf("%s looks like a record but stands outside the envelope's body, "+
		"so it would be lost%s; move it into the body, or declare it in the envelope's schema", first.messageType, others)}
}

// noteStray looks at a part of an envelope that no path leads into, and marks its level if strays may hide within it.
func (w *walker) noteStray(s *scan.Scanner) {
	envelope, top, parent := w.body(), &w.levels[len(w.levels)-1], &w.levels[len(w.levels)-2]
	if envelope == nil {
		return
	}
	t := w.types.resolve(s, envelope)
	allowed := parent.wildcard != nil && parent.wildcard.Allows(t.name.Space)
	switch {
	case parent.secondBody:
		w.strays.add(sighting{t.messageType, s.Position()}, 1)
	case envelope.InHeader(t.name):
	case envelope.Declared[t.name] != nil || t.described && !allowed:
		w.strays.add(sighting{t.messageType, s.Position()}, 1)
	default:
		w.strays.suspect(sighting{t.messageType, s.Position()})
		top.secondBody = envelope.NamesBody(t.name)
		top.foreign = top.secondBody || envelope.Element != nil && !allowed
	}
}
