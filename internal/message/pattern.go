package message

import (
	"path"
	"slices"
	"strings"
	"unicode"
)

const blank = "…"

// Pattern returns what a cause has in common with those that differ from it only in a position or a value.
// It goes by the text alone, as causes come from targets and users' maps as well as from sheaf.
func Pattern(cause string) string {
	cause, _, _ = strings.Cut(cause, "\n") // findings follow
	cause = withoutPlace(cause)
	words := make([]string, 0, 32)
	for rest := cause; rest != "" && len(words) < 200; {
		var word string
		word, rest = nextWord(rest, len(words) > 0 && namesFollow(words[len(words)-1]))
		switch n := len(words); {
		case word == "":
		case n > 0 && words[n-1] == blank+"," && strings.HasPrefix(word, blank): // a list is one value, however long
			words[n-1] = word
		default:
			words = append(words, word)
		}
	}
	text := strings.Join(words, " ")
	for _, same := range [...][2]string{
		{" but it is …", ""}, {"…, and … more", blank}, {"records …", "record …"}, {"on the line above", "on this line"}, {"… lines above", "on this line"},
	} {
		text = strings.ReplaceAll(text, same[0], same[1])
	}
	return text
}

// withoutPlace drops the input's name and the position that Fault.Error puts first.
func withoutPlace(cause string) string {
	for {
		head, rest, found := strings.Cut(cause, ": ")
		last := head[strings.LastIndexByte(head, ' ')+1:]
		isRecord := strings.HasPrefix(head, "record ") || strings.HasPrefix(head, "after record ")
		isInput := hasPosition(last) || isFile(last) && (last == head || strings.Contains(strings.Fields(head)[0], "/"))
		if !found || !isRecord && !isInput || isArtefact(last) {
			return cause
		}
		cause = rest
	}
}

// namesFollow reports whether what a database quotes after a word is a name, and not a value.
func namesFollow(word string) bool {
	return slices.Contains([]string{"constraint", "column", "relation", "table", "key", "namespace"}, word)
}

// nextWord cuts the next word off, with any value in it blanked.
func nextWord(text string, named bool) (word, rest string) {
	from, end := 0, strings.IndexByte(text, ' ')
	if end < 0 {
		end = len(text)
	}
	if open := strings.IndexAny(text[:end], `"'(`); open >= 0 && !named {
		if to := closing(text, open); to > 0 {
			after, rest, _ := strings.Cut(text[to:], " ")
			return text[:open] + blank + after, rest
		}
	}
	word, rest = text[:end], text[min(end+1, len(text)):]
	for from < len(word) && strings.IndexByte("([{", word[from]) >= 0 {
		from++
	}
	core := strings.TrimRight(word[from:], ")]},;:.")
	if open := strings.IndexByte(core, '['); open > 0 { // a path with the number of a repeat
		return withoutIndexes(word), rest
	} else if !named && !isArtefact(core) && (isFile(core) || hasPosition(core) || isNumbered(core)) {
		word = word[:from] + blank + word[from+len(core):]
	}
	return word, rest
}

// closing returns the end of the value that is quoted or bracketed at open, or 0 if that is none.
func closing(text string, open int) int {
	switch mark := text[open]; {
	case mark == '(':
		end := strings.IndexByte(text[open:], ')') + open + 1
		if strings.HasPrefix(text[end:], "=(") { // as in Key (id)=(5)
			return strings.IndexByte(text[end:], ')') + end + 1
		} else if end > open && strings.Contains(text[open:end], "=") {
			return end
		}
	case mark == '"' || open == 0: // and not an apostrophe
		for i := open + 1; i < len(text); i++ {
			switch text[i] {
			case '\\':
				i++
			case mark:
				return i + 1
			}
		}
	}
	return 0
}

func withoutIndexes(word string) string {
	var kept strings.Builder
	for {
		before, after, found := strings.Cut(word, "[")
		if kept.WriteString(before); !found {
			return kept.String()
		}
		_, word, _ = strings.Cut(after, "]")
	}
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

// isNumbered tells a number, a date or an ID from a name such as Address2 or base64Binary.
func isNumbered(word string) bool {
	run := 0
	for i, r := range word {
		if !isDigit(r) {
			run = 0
		} else if run++; run == 3 || i == 0 || word[i-1] == '-' && !strings.HasPrefix(word, "UTF") {
			return !strings.Contains(word, "#") // as a message type has
		}
	}
	return false
}

func hasPosition(word string) bool {
	name := strings.TrimRightFunc(word, func(r rune) bool { return r == ':' || isDigit(r) })
	return strings.Count(word[len(name):], ":") > 0 && isDigit(rune(word[len(word)-1]))
}

func isFile(word string) bool {
	extension := path.Ext(word)
	if strings.Contains(word, "#") {
		return false
	} else if strings.ContainsAny(word, `/\`) {
		return extension != "" || isNumbered(word)
	}
	return len(extension) > 2 && len(extension) < 6 && !strings.ContainsFunc(extension, unicode.IsUpper)
}

// isArtefact reports whether a word names a schema or a map, whose line tells one rule from another.
func isArtefact(word string) bool {
	return strings.Contains(word, ".xsd") || strings.Contains(word, ".xsl") || strings.Contains(word, ".btm")
}
