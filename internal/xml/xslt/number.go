package xslt

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sheaf-engine/sheaf/internal/xml/xpath"
)

// A numbering is how an xsl:number counts.
type numbering struct {
	level       string
	count, from []*xpath.Pattern
	repeatable  bool // its patterns use no local variable
}

// A series is what a numbering counts: with no pattern, the nodes of one kind and name.
type series struct {
	*numbering
	kind xpath.Kind
	name xpath.NameID
}

// A counter remembers a series' tallies in one document, so that numbering a list takes linear time in any order.
type counter struct {
	series
	doc   *xpath.Document
	known map[xpath.Node]tally
}

type tally struct {
	total   int
	started bool // the from pattern was met
}

func (c *compiler) number(e element) instruction {
	e.empty()
	n := &numbering{level: e.choice("level", "single", "multiple", "any")}
	if e.has("count") {
		n.count = c.patterns(e, e.word("count"))
	}
	if e.has("from") {
		n.from = c.patterns(e, e.word("from"))
	}
	n.repeatable = !slices.ContainsFunc(slices.Concat(n.count, n.from), func(p *xpath.Pattern) bool { return p.Uses&xpath.UsesLocals != 0 })
	var value *xpath.Expr
	if e.has("value") {
		value = c.expr(e, "value")
	}
	at, format := c.place(e), derived(e, parseListFormat, c.attributeTemplate(e, "format", "1"),
		c.attributeTemplate(e, "grouping-separator", ""), c.attributeTemplate(e, "grouping-size", "0"))
	return func(r *run) {
		r.at = at
		var numbers []int
		if value == nil {
			numbers = n.numbers(r)
		} else if x := value.Number(&r.Context); x >= 0.5 && x < 1<<62 {
			numbers = []int{int(xpath.Round(x))}
		} else {
			r.out.text(string(xpath.AppendNumber(nil, x)), false)
			return
		}
		f := format(&r.Context)
		r.out.text(r.Keep(f.append(r.Buffer(32), numbers)), false)
	}
}

func (n *numbering) counter(r *run) *counter {
	s := series{numbering: n}
	if n.count == nil {
		s.kind, s.name = r.Node.Kind(), r.Node.Name().ID
	}
	c := r.counters[s]
	if c == nil || c.doc != r.Node.Doc || !n.repeatable {
		c = &counter{s, r.Node.Doc, map[xpath.Node]tally{}}
		r.counters[s] = c
	}
	return c
}

func (c *counter) counts(r *run, node xpath.Node) bool {
	return c.count == nil && node.Kind() == c.kind && node.Name().ID == c.name || matchesAny(&r.Context, c.count, node)
}

// back counts nodes, going back a step at a time, until it meets one whose tally it knows, or the start.
func (c *counter) back(r *run, node xpath.Node, step func(xpath.Node) (xpath.Node, bool), from []*xpath.Pattern) (t tally) {
	type milestone struct {
		node  xpath.Node
		after int // how many were counted before it was reached
	}
	var passed []milestone
	for steps, more := 1, true; more && !t.started; node, more = step(node) {
		if known, ok := c.known[node]; ok {
			t = tally{t.total + known.total, known.started}
			break
		}
		if steps++; steps == 2 || steps%32 == 0 {
			passed = append(passed, milestone{node, t.total})
		}
		if t.started = matchesAny(&r.Context, from, node); !t.started && c.counts(r, node) {
			t.total++
		}
	}
	for _, m := range passed {
		c.known[m.node] = tally{t.total - m.after, t.started}
	}
	return t
}

// numbers counts as .NET does, where a from pattern that matches nothing gives no number at all.
func (n *numbering) numbers(r *run) (numbers []int) {
	c, started := n.counter(r), false
	if n.level == "any" {
		var t tally
		if previous, ok := r.Node.Previous(); ok { // the from pattern is not tried on the node itself
			t = c.back(r, previous, xpath.Node.Previous, n.from)
		}
		if c.counts(r, r.Node) {
			t.total++
		}
		if t.total > 0 {
			numbers, started = []int{t.total}, t.started
		}
	}
	for node, more := r.Node, n.level != "any"; more; node, more = node.Parent() {
		if started = matchesAny(&r.Context, n.from, node); started {
			break
		}
		if c.counts(r, node) && (n.level == "multiple" || len(numbers) == 0) {
			numbers = append(numbers, c.back(r, node, xpath.Node.PreviousSibling, nil).total)
		}
	}
	if !started && n.from != nil {
		return nil
	}
	slices.Reverse(numbers)
	return numbers
}

// A listFormat is the format of an xsl:number: tokens, and the punctuation before, between and after them.
type listFormat struct {
	tokens, punctuation []string
	separator           string
	groupSize           int
}

func parseListFormat(settings []string) (*listFormat, error) {
	alphanumeric := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }
	f := &listFormat{separator: settings[1]}
	if size := xpath.Round(xpath.ParseNumber(settings[2])); size > 0 && size < math.MaxInt32 {
		f.groupSize = int(size)
	}
	for rest := settings[0]; ; {
		after := strings.TrimLeftFunc(rest, func(r rune) bool { return !alphanumeric(r) })
		if f.punctuation = append(f.punctuation, rest[:len(rest)-len(after)]); after == "" {
			break
		}
		rest = strings.TrimLeftFunc(after, alphanumeric)
		f.tokens = append(f.tokens, after[:len(after)-len(rest)])
	}
	if len(f.tokens) == 0 {
		f.tokens, f.punctuation = []string{"1"}, []string{f.punctuation[0], f.punctuation[0]}
	}
	return f, nil
}

func (f *listFormat) append(dst []byte, numbers []int) []byte {
	dst = append(dst, f.punctuation[0]...)
	for i, number := range numbers {
		token := min(i, len(f.tokens)-1)
		if token > 0 {
			dst = append(dst, f.punctuation[token]...)
		} else if i > 0 {
			dst = append(dst, '.')
		}
		dst = f.appendNumber(dst, number, f.tokens[token])
	}
	return append(dst, f.punctuation[len(f.tokens)]...)
}

func (f *listFormat) appendNumber(dst []byte, number int, token string) []byte {
	switch {
	case token == "a" || token == "A":
		from := len(dst)
		for ; number > 0; number = (number - 1) / 26 {
			dst = append(dst, token[0]+byte((number-1)%26))
		}
		slices.Reverse(dst[from:])
		return dst
	case token == "I" && number <= math.MaxInt16:
		return append(dst, roman(number)...)
	case token == "i" && number <= math.MaxInt16:
		return append(dst, strings.ToLower(roman(number))...)
	}
	zero, width := '0', 1
	// The digits of every script lie in a row, so a token of zeros and a one shows where its row starts.
	if one, size := utf8.DecodeLastRuneInString(token); unicode.IsDigit(one) && unicode.IsDigit(one-1) && unicode.IsDigit(one+8) &&
		strings.Trim(token[:len(token)-size], string(one-1)) == "" {
		zero, width = one-1, utf8.RuneCountInString(token)
	}
	digits := strconv.Itoa(number)
	digits = strings.Repeat("0", max(0, width-len(digits))) + digits
	for i, digit := range digits {
		if i > 0 && f.groupSize > 0 && (len(digits)-i)%f.groupSize == 0 {
			dst = append(dst, f.separator...)
		}
		dst = utf8.AppendRune(dst, zero+digit-'0')
	}
	return dst
}

func roman(number int) string {
	var text strings.Builder
	numerals := strings.Fields("M CM D CD C XC L XL X IX V IV I")
	for i, value := range []int{1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1} {
		text.WriteString(strings.Repeat(numerals[i], number/value))
		number %= value
	}
	return text.String()
}
