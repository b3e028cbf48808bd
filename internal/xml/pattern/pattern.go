// Package pattern matches the pattern facets of XML Schema as .NET reads them: XML
// Schema's character classes within the syntax of .NET's regular expressions.
//
// A pattern is translated once and given to the quickest engine that can take it:
// a table, the standard library's where that would be too large, and one that
// backtracks for lookarounds, back references and counts above a thousand.
package pattern

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
	"time"

	"github.com/dlclark/regexp2/v2"

	"github.com/sheaf-engine/sheaf/internal/lazy"
)

// Patience is how long a pattern that needs backtracking may spend on one value.
const Patience = 2 * time.Second

// A Pattern may be shared by goroutines.
type Pattern struct {
	linear       *regexp.Regexp
	table        func() *table
	backtracking *regexp2.Regexp
}

// Compile reads the value of a pattern facet.
func Compile(source string) (*Pattern, error) {
	body, err := translate(source)
	if err != nil {
		return nil, err
	}
	// .NET puts a pattern in one group, or in two if it has a bar, and back references count them.
	if strings.Contains(source, "|") {
		body = "(" + body + ")"
	}
	expression := `\A(` + body + `)\z`
	linear, err := regexp.Compile(expression)
	if err == nil {
		return &Pattern{linear: linear, table: sync.OnceValue(func() *table { return tabulate(expression) })}, nil
	}
	backtracking, otherErr := regexp2.Compile(expression)
	if otherErr != nil {
		if e, ok := errors.AsType[*syntax.Error](err); ok {
			err = errors.New(e.Code.String()) // the rest would quote the translation
		}
		return nil, err
	}
	backtracking.MatchTimeout = Patience
	return &Pattern{backtracking: backtracking}, nil
}

// Match reports whether the whole of text matches. It fails only when Patience runs out.
func (p *Pattern) Match(text []byte) (bool, error) {
	if p.linear == nil {
		return p.backtracking.MatchString(string(text))
	}
	if t := p.table(); t != nil {
		return t.match(text), nil
	}
	return p.linear.Match(text), nil
}

var counted = lazy.Regexp(`^\{0*(\d+)(?:(,)(?:0*(\d+))?)?\}`)

// quantifier reads one, if that comes next. It drops leading zeros, after which Go would take the braces for text.
func (p *parser) quantifier() (count string) {
	if strings.ContainsRune("*+?", p.rest[0]) {
		count = string(p.next())
	} else if p.sees("{") {
		if parts := counted().FindStringSubmatch(string(p.rest[:min(len(p.rest), 64)])); parts != nil {
			count, p.rest = "{"+strings.Join(parts[1:], "")+"}", p.rest[len(parts[0]):]
		}
	}
	if count != "" && p.sees("+") {
		return count + "*" // which both engines refuse, where one would read a possessive quantifier
	}
	return count
}

// longest bounds a translation, in which one class can take some kilobytes.
const longest = 8 << 20

// translate spells out every character class, and leaves the structure to the engines.
func translate(source string) (string, error) {
	if strings.HasPrefix(source, "?") {
		return "", errors.New(`a "?" follows nothing`)
	}
	var out strings.Builder
	depth := 0
	for p := (parser{rest: []rune(source)}); len(p.rest) > 0; {
		if count := p.quantifier(); count != "" {
			out.WriteString(count)
			continue
		}
		switch r := p.next(); {
		case r == '[':
			p.class(0).write(&out)
		case r == '.':
			set{{'\n', '\n'}, {'\r', '\r'}}.inverse().write(&out)
		case r == '\\' && len(p.rest) > 0 && strings.ContainsRune("bBAZzGk123456789", p.rest[0]):
			out.WriteString(`\` + string(p.next()))
		case r == '\\':
			chars, _ := p.escape()
			chars.write(&out)
		case r == ')' && depth == 0:
			p.fail(`a ")" closes nothing`)
		default:
			if out.WriteRune(r); r == '(' {
				depth++
			} else if r == ')' {
				depth--
			}
		}
		if p.err != nil {
			return "", p.err
		}
		if out.Len() > longest {
			return "", fmt.Errorf("its character classes take more than the limit of %d MiB", longest>>20)
		}
	}
	return out.String(), nil
}
