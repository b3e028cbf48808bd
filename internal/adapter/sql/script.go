package sql

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/lazy"
)

// syntax is what it takes to tell a dialect's code from its strings and comments.
type syntax struct {
	// opaque matches, at the start of text, a string, a quoted name or a comment.
	opaque func() *regexp.Regexp
	// dollars means that $tag$ quotes a string, and nested that comments nest.
	dollars, nested bool
	// batches means that the server takes several statements at once.
	batches bool
}

const standardOpaque = `'[^']*'|"[^"]*"|--[^\n]*`

func opaque(text string) func() *regexp.Regexp { return lazy.Regexp(`^(?s:` + text + `)`) }

// A script is a user's statements, ready to be given values.
type script []template

type template struct {
	text  string
	verb  string   // its first word, in upper case
	names []string // of its parameters, one for each placeholder
}

var (
	word        = lazy.Regexp(`^[\pL_][\pL\pN_$]*`)
	parameter   = lazy.Regexp(`^:([\pL_][\pL\pN_]*(?:\.[\pL_][\pL\pN_]*)?)`)
	dollarTag   = lazy.Regexp(`^\$(?:[\pL_][\pL\pN_]*)?\$`)
	beginsWork  = lazy.Regexp(`(?i)^begin\s*(;|$|(transaction|work|immediate|deferred|exclusive|isolation)\b)`)
	errUnclosed = errors.New("a quote or a comment is not closed")
)

// compile cuts text into statements, and puts the dialect's placeholder for each :name.
func (d *dialect) compile(text string) (s script, err error) {
	var (
		code []byte
		t    template
	)
	finish := func() {
		if t.text = strings.TrimSpace(string(code)); t.verb != "" {
			s = append(s, t)
		}
		code, t = nil, template{}
	}
	for rest := text; rest != ""; {
		n := d.skip(rest)
		switch {
		case n < 0:
			return nil, fmt.Errorf("%w: %.30s", errUnclosed, rest)
		case n > 0:
		case rest[0] == ';' && !d.batches && t.verb != "BEGIN" && t.verb != "DECLARE": // a block is one statement
			finish()
			rest = rest[1:]
			continue
		case strings.HasPrefix(rest, "::"):
			n = 2
		case parameter().MatchString(rest) && !endsInOperand(code):
			m := parameter().FindStringSubmatch(rest)
			t.names = append(t.names, m[1])
			code, rest = d.mark(code, len(t.names)), rest[len(m[0]):]
			continue
		default:
			if n = len(word().FindString(rest)); n > 0 && t.verb == "" {
				if t.verb = strings.ToUpper(rest[:n]); !d.batches && controlsTransaction(t.verb, rest) {
					return nil, fmt.Errorf("sheaf begins and commits the transaction itself, so that nothing is lost; remove %s", rest[:n])
				}
			}
			n = max(n, 1)
		}
		code, rest = append(code, rest[:n]...), rest[n:]
	}
	finish()
	return s, nil
}

func controlsTransaction(verb, text string) bool {
	return verb == "COMMIT" || verb == "ROLLBACK" || verb == "END" || verb == "ABORT" || verb == "START" || beginsWork().MatchString(text)
}

// endsInOperand tells the colon of a slice, such as a[1:n], from that of a parameter.
func endsInOperand(code []byte) bool {
	if len(code) == 0 {
		return false
	}
	c := code[len(code)-1]
	return c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z' || c == '_' || c == ']'
}

// skip returns the length of the string or comment that text starts with: 0 if there is none, -1 if it never ends.
func (s *syntax) skip(text string) int {
	if m := s.opaque().FindString(text); m != "" {
		return len(m)
	}
	if tag := dollarTag().FindString(text); s.dollars && tag != "" {
		if end := strings.Index(text[len(tag):], tag); end >= 0 {
			return end + 2*len(tag)
		}
		return -1
	}
	if text[0] == '\'' || text[0] == '"' {
		return -1
	} else if !strings.HasPrefix(text, "/*") {
		return 0
	}
	for i, depth := 2, 1; i+1 < len(text); i++ {
		if pair := text[i : i+2]; pair == "/*" && s.nested {
			i, depth = i+1, depth+1
		} else if pair == "*/" {
			if i, depth = i+1, depth-1; depth == 0 {
				return i + 1
			}
		}
	}
	return -1
}
