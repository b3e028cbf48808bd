package messagebox

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sheaf-engine/sheaf/internal/message"
)

// mostWorded is how many faults a row keeps the words of. Where there are more, so few chunks hold them that those are soon read.
const mostWorded = 2048

// Words returns those that faults have, each once, so that a search by cause need not read a chunk that lacks one. Empty is unknown.
// Each line after the first is a phrase that all their causes have, so that a count need not read the chunk either.
func Words(faults []*message.Fault) string {
	if len(faults) > mostWorded {
		return ""
	}
	var all, phrases []string
	for i, f := range faults {
		cause := strings.ToLower(f.Cause)
		if all = append(all, words(f.Error())...); i == 0 {
			phrases = []string{cause}
		}
		phrases = shared(phrases, cause)
	}
	slices.Sort(all)
	return strings.Join(append([]string{strings.Join(slices.Compact(all), " ")}, phrases...), "\n")
}

// shared cuts phrases down, at their spaces, to parts that a text has too.
func shared(phrases []string, text string) (parts []string) {
	const mostParts, longest = 8, 512
	for _, phrase := range phrases {
		if len(phrase) <= longest && strings.Contains(text, phrase) {
			parts = append(parts, phrase)
			continue
		}
		run := ""
		for word := range strings.SplitAfterSeq(phrase[:min(len(phrase), longest)], " ") {
			if run += word; !strings.Contains(text, run) {
				if parts, run = append(parts, strings.TrimSuffix(run, word)), word; !strings.Contains(text, run) {
					run = ""
				}
			}
		}
		parts = append(parts, run)
	}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" || !utf8.ValidString(part) })
	return parts[:min(len(parts), mostParts)]
}

func words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// mentioning is the condition that a column has some text, in any letter case.
func (s *session) mentioning(column, text string) condition {
	if _, folds := s.db.(*sqlite); !folds { // whose LIKE ignores case already
		column = "lower(" + column + ")"
	}
	return condition{column + ` LIKE lower(?) ESCAPE '\'`, with(containing(text))}
}

// containing is a pattern for LIKE.
func containing(text string) string {
	return "%" + strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`).Replace(text) + "%"
}

// A certainty parts the rows that may mention a cause.
type certainty int

const (
	either certainty = iota
	sure             // all the row's messages do
	unsure           // its chunk must be read
)

// mayMention is the condition for the rows whose note has some text, or whose records' own faults may.
func (s *session) mayMention(text string, c certainty) condition {
	const mostTried = 8
	note, own, sought := s.mentioning("note", text), condition{text: "TRUE"}, words(text)
	for _, word := range sought[:min(len(sought), mostTried)] {
		own.and("words LIKE ?", "%"+word+"%")
	}
	all := condition{text: "FALSE"}
	if !strings.Contains(text, "\n") { // which could span two phrases
		all = condition{`words LIKE ? ESCAPE '\'`, with("%\n" + containing(strings.ToLower(text)))}
	}
	// The note that stands for many faults is not itself a cause.
	switch own.text = "(words = '' OR " + own.text + ")"; c {
	case sure:
		own = all
	case unsure:
		note = condition{text: "FALSE"}
		own.and("NOT "+all.text, all.args...)
	case either:
	}
	return condition{"CASE WHEN note = ? THEN " + own.text + " ELSE " + note.text + " END", slices.Concat(with(message.OwnFault), own.args, note.args)}
}
