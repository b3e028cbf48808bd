package console

import (
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// A listing is a draft laid out to be read. It must show what no parser accepts, so it only guesses at markup.
type listing struct {
	Rows []row
	// From and To are what to select in an editor to type over the fault, in UTF-16 units as a browser counts.
	From, To int
}

// A row is a line of the body, or a piece of a long one.
type row struct {
	// Number is 0 for a row that goes on with the line before.
	Number int
	Indent string
	Spans  []span
	Faulty bool
}

type span struct {
	Class, Text string
	Marked      bool
}

// A lexeme is the bytes of a draft up to end that look alike.
type lexeme struct {
	class      string
	start, end int
}

const (
	longLine      = 100
	deepestIndent = 16
	// Colour costs the browser an element for each lexeme.
	mostColoured = 64 << 10
)

// newListing takes the number of the draft's first line.
func newListing(d draft, line int) listing {
	text := d.Text
	lexemes := lex(text)
	mark, value := faultExtent(text, lexemes, d.Fault)
	units := func(s string) int { return len(utf16.Encode([]rune(s))) }
	l := listing{Rows: []row{{Number: line}}, From: units(text[:value.start]), To: units(text[:value.end])}
	add := func(at int, s span) {
		r := &l.Rows[len(l.Rows)-1]
		if r.Faulty = r.Faulty || s.Marked; len(text) > mostColoured {
			s.Class = ""
		}
		if n := len(r.Spans); n > 0 && r.Spans[n-1].Class == s.Class && r.Spans[n-1].Marked == s.Marked {
			s.Text, r.Spans = text[at-len(r.Spans[n-1].Text):at+len(s.Text)], r.Spans[:n-1]
		}
		r.Spans = append(r.Spans, s)
	}
	in := indenter{text: text}
	in.beginLine(0)
	for i, x := range lexemes {
		if indent, breaks := in.pass(x, i > 0 && lexemes[i-1].class != ""); breaks {
			l.Rows = append(l.Rows, row{Indent: indent})
		}
		for at := x.start; at < x.end; {
			end := x.end
			for _, edge := range []int{mark.start, mark.end} {
				if at < edge && edge < end {
					end = edge
				}
			}
			part, _, broken := strings.Cut(text[at:end], "\n")
			if marked := mark.start <= at && at < mark.end; part != "" || marked {
				add(at, span{x.class, part, marked})
			}
			if at += len(part); broken {
				at, line = at+1, line+1
				l.Rows = append(l.Rows, row{Number: line})
				in.beginLine(at)
			}
		}
	}
	if d.Fault == len(text) {
		add(len(text), span{Marked: true})
	} else if last := len(l.Rows) - 1; last > 0 && len(l.Rows[last].Spans) == 0 {
		l.Rows = l.Rows[:last]
	}
	return l
}

// An indenter follows the nesting of elements, to break long lines into rows.
type indenter struct {
	text  string
	depth int
	// closed means that the last tag ended an element.
	closed bool
	// The rest are of the line: whether it is long, the blanks that it begins with, and the depth there.
	long      bool
	margin    string
	lineDepth int
}

func (in *indenter) beginLine(at int) {
	rest := in.text[at:]
	start := rest[:min(len(rest), 2*deepestIndent)]
	in.long, in.lineDepth = len(rest) > longLine && !strings.Contains(rest[:longLine], "\n"), in.depth
	in.margin = start[:len(start)-len(strings.TrimLeft(start, " \t"))]
}

// pass says whether a row begins at a lexeme. Only where a tag touches markup can a break be shown without suggesting other content.
func (in *indenter) pass(x lexeme, afterMarkup bool) (indent string, breaks bool) {
	piece := in.text[x.start:x.end]
	if x.class != "tag" || piece == ">" {
		return "", false
	}
	closing := piece == "/>" || strings.HasPrefix(piece, "</")
	breaks = in.long && piece != "/>" && afterMarkup && in.text[x.start-1] == '>' && (in.closed || !closing)
	level := in.depth
	if in.closed, in.depth = closing, in.depth+1; closing {
		level = max(0, level-1)
		in.depth = level
	}
	return in.margin + strings.Repeat("  ", min(max(0, level-in.lineDepth), deepestIndent)), breaks
}

// lex tells tags, attributes' names and values, and comments from text, whose class is empty.
func lex(text string) (all []lexeme) {
	if !strings.HasPrefix(text, "<") && !strings.Contains(text, "</") && !strings.Contains(text, "/>") { // an excerpt may begin anywhere
		return []lexeme{{"", 0, len(text)}}
	}
	at, inTag := 0, false
	// upTo takes skip bytes, and those after them that come before a stop.
	upTo := func(class string, skip int, stops string) {
		end := len(text)
		if i := strings.IndexAny(text[at+skip:], stops); i >= 0 {
			end = at + skip + i
		}
		all, at = append(all, lexeme{class, at, end}), end
	}
	through := func(class string, skip int, last string) {
		end := len(text)
		if i := strings.Index(text[at+skip:], last); i >= 0 {
			end = at + skip + i + len(last)
		}
		all, at = append(all, lexeme{class, at, end}), end
	}
	for at < len(text) {
		switch rest := text[at:]; {
		case strings.HasPrefix(rest, "<!--"):
			through("aside", 4, "-->")
		case strings.HasPrefix(rest, "<![CDATA["):
			through("", 9, "]]>")
		case strings.HasPrefix(rest, "<?") || strings.HasPrefix(rest, "<!"):
			through("aside", 2, ">")
		case rest[0] == '<':
			upTo("tag", min(2, len(rest)), " \t\n/<>")
			inTag = true
		case !inTag:
			upTo("", 1, "<")
		case rest[0] == '>' || strings.HasPrefix(rest, "/>"):
			through("tag", 0, ">")
			inTag = false
		case rest[0] == '"' || rest[0] == '\'':
			through("value", 1, rest[:1])
		default:
			upTo("name", 1, `"'/<> `)
		}
	}
	return all
}

// faultExtent widens a fault's offset to what should be marked, and narrows that to the value that is likely to be wrong.
func faultExtent(text string, lexemes []lexeme, fault int) (mark, value lexeme) {
	if fault < 0 || fault >= len(text) {
		return lexeme{}, lexeme{start: max(0, fault), end: max(0, fault)}
	}
	i := 0
	for lexemes[i].end <= fault {
		i++
	}
	// shape has a character for each lexeme from the fault's on: how a tag begins, or the class's initial.
	shape := func(j int) byte {
		switch {
		case j >= len(lexemes):
			return 0
		case lexemes[j].class == "":
			return 't'
		case lexemes[j].class == "tag" && strings.HasPrefix(text[lexemes[j].start:], "</"):
			return 'e'
		case lexemes[j].class == "tag":
			return text[lexemes[j].start]
		}
		return lexemes[j].class[0]
	}
	inQuotes := func(x lexeme) lexeme { return lexeme{start: x.start + 1, end: max(x.start+1, x.end-1)} }
	x := lexemes[i]
	if _, spelt := speltByte(text[fault:]); spelt {
		x = lexeme{start: fault, end: fault + speltLength}
		return x, x
	}
	switch shape(i) {
	case '<':
		for shape(i+1) == 'n' || shape(i+1) == 'v' {
			i++
		}
		if shape(i+1) == '>' && shape(i+2) == 't' && shape(i+3) == 'e' && shape(i+4) == '>' {
			return lexeme{start: x.start, end: lexemes[i+4].end}, lexemes[i+2]
		} else if shape(i+1) == '>' || shape(i+1) == '/' {
			i++
		}
		return lexeme{start: x.start, end: lexemes[i].end}, lexeme{start: fault, end: fault}
	case 'e':
		return x, lexeme{start: x.start + len("</"), end: x.end}
	case 'n':
		if shape(i+1) == 'v' {
			return lexeme{start: fault, end: lexemes[i+1].end}, inQuotes(lexemes[i+1])
		}
	case 'v':
		return x, inQuotes(x)
	case 't':
		if len(lexemes) == 1 || fault > x.start { // a field of a flat file, or a character within a value
			_, size := utf8.DecodeRuneInString(text[fault:])
			rest := strings.TrimLeftFunc(text[fault:x.end], func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '.' || r == '-' })
			x = lexeme{start: fault, end: max(fault+size, x.end-len(rest))}
		}
		if text[fault] != '\n' {
			return x, x
		}
	}
	return x, lexeme{start: fault, end: fault}
}
