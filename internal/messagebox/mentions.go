package messagebox

import (
	"slices"
	"strings"
	"unicode"

	"github.com/sheaf-engine/sheaf/internal/message"
)

// mostWorded is how many faults a row keeps the words of. Where there are more, so few chunks hold them that those are soon read.
const mostWorded = 2048

// Words returns those that faults have, each once, so that a search by cause need not read a chunk that lacks one. Empty is unknown.
func Words(faults []*message.Fault) string {
	if len(faults) > mostWorded {
		return ""
	}
	var all []string
	for _, f := range faults {
		all = append(all, words(f.Error())...)
	}
	slices.Sort(all)
	return strings.Join(slices.Compact(all), " ")
}

func words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// mentioning is the condition that a column has some text, in any letter case.
func (s *session) mentioning(column, text string) condition {
	if _, folds := s.db.(*sqlite); !folds { // whose LIKE ignores case already
		column = "lower(" + column + ")"
	}
	return condition{column + ` LIKE lower(?) ESCAPE '\'`, with("%" + strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`).Replace(text) + "%")}
}

// mayMention is the condition for the rows whose note has some text, or whose records' own faults may.
func (s *session) mayMention(text string) condition {
	const mostTried = 8
	note, own, sought := s.mentioning("note", text), condition{text: "TRUE"}, words(text)
	for _, word := range sought[:min(len(sought), mostTried)] {
		own.and("words LIKE ?", "%"+word+"%")
	}
	return condition{"(" + note.text + " OR note = ? AND (words = '' OR " + own.text + "))", slices.Concat(note.args, with(message.OwnFault), own.args)}
}
