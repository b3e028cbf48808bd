package csharp

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/dlclark/regexp2/v2"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/sheaf-engine/sheaf/internal/dotnet"
	"github.com/sheaf-engine/sheaf/internal/lazy"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

// MaxMatch bounds the search for one match of a regular expression.
const MaxMatch = 2 * time.Second

const (
	// regexRatio is about how many bytes each of a pattern's takes once it is compiled.
	regexRatio = 256
	// mostBrackets bounds how deeply a pattern can nest, and so the stack that compiling it takes.
	mostBrackets = 10_000
	// longestShared bounds a pattern that is kept for other messages.
	longestShared = 16 << 10
	// mostBacktracking is in words. The library's own limit would refuse ^(\w|\s)*$ on a few pages of text.
	mostBacktracking = 8 << 20
)

var (
	regexType   = reference("System.Text.RegularExpressions.Regex", objectType, nil)
	groupType   = reference("System.Text.RegularExpressions.Group", objectType, nil)
	matchType   = reference("System.Text.RegularExpressions.Match", groupType, nil)
	groupsType  = reference("System.Text.RegularExpressions.GroupCollection", objectType, groupType)
	matchesType = reference("System.Text.RegularExpressions.MatchCollection", listType.of(matchType), matchType)
	_           = enum("System.Text.RegularExpressions.RegexOptions", true,
		"None IgnoreCase Multiline ExplicitCapture Compiled Singleline IgnorePatternWhitespace RightToLeft _ ECMAScript CultureInvariant")
)

type regexKey struct {
	pattern string
	options int
}

var regexes, _ = lru.New[regexKey, *regexp2.Regexp](256) // which fails only for a size of 0

func (m *Machine) regex(pattern string, options int) *regexp2.Regexp {
	if re, ok := regexes.Get(regexKey{pattern, options}); ok {
		return re
	}
	if strings.Count(pattern, "(")+strings.Count(pattern, "[") > mostBrackets {
		fail("the regular expression %q has more than %d brackets; break it up", scan.Clip(pattern), mostBrackets)
	}
	m.spend(regexRatio * len(pattern))
	m.step(20 * len(pattern))
	var narrow strings.Builder // as it is matched against UTF-16
	for _, unit := range dotnet.Units(withoutBlocks(pattern)) {
		if utf16.IsSurrogate(unit) {
			fmt.Fprintf(&narrow, `\u%04X`, unit)
		} else {
			narrow.WriteRune(unit)
		}
	}
	const meaningless = 8 | 512 // Compiled and CultureInvariant
	re, err := regexp2.Compile(narrow.String(), regexp2.RegexOptions(options&0x3FF&^meaningless), regexp2.OptionMaxBacktrackingStackSize(mostBacktracking))
	if err != nil {
		throw("ArgumentException", err.Error())
	}
	if re.MatchTimeout = MaxMatch; len(pattern) <= longestShared {
		regexes.Add(regexKey{strings.Clone(pattern), options}, re)
	}
	return re
}

var blocks = map[string][2]rune{
	"BasicLatin": {0, 0x7F}, "Latin-1Supplement": {0x80, 0xFF}, "LatinExtended-A": {0x100, 0x17F}, "LatinExtended-B": {0x180, 0x24F},
	"CombiningDiacriticalMarks": {0x300, 0x36F}, "Greek": {0x370, 0x3FF}, "Cyrillic": {0x400, 0x4FF}, "Hebrew": {0x590, 0x5FF}, "Arabic": {0x600, 0x6FF},
	"Thai": {0xE00, 0xE7F}, "GeneralPunctuation": {0x2000, 0x206F}, "Hiragana": {0x3040, 0x309F}, "Katakana": {0x30A0, 0x30FF},
	"CJKUnifiedIdeographs": {0x4E00, 0x9FFF},
}

var blocksAndBrackets = lazy.Regexp(`\\[pP]\{Is[\w-]+\}|\\.|\[\^?\]?|\]`)

// withoutBlocks spells each of Unicode's blocks, such as \p{IsBasicLatin}, as ranges.
func withoutBlocks(pattern string) string {
	inSet := false
	return blocksAndBrackets().ReplaceAllStringFunc(pattern, func(part string) string {
		if part[0] != '\\' {
			inSet = part[0] == '['
		}
		if !strings.Contains(part, "{Is") {
			return part
		}
		block, ok := blocks[part[5:len(part)-1]]
		if !ok {
			fail("sheaf has no block %s for regular expressions; write its range of characters", part)
		}
		ranges := fmt.Sprintf(`\u%04X-\u%04X`, block[0], block[1])
		if part[1] == 'P' {
			if ranges = fmt.Sprintf(`\u%04X-\uFFFF`, block[1]+1); block[0] > 0 {
				ranges += fmt.Sprintf(`\u0000-\u%04X`, block[0]-1)
			}
		}
		if inSet {
			return ranges
		}
		return "[" + ranges + "]"
	})
}

// A group is a Group, or a Match, which also has all its groups. The zero value is one that failed.
type group struct {
	typed
	index  int
	text   value
	groups []value
	search *search
	found  *regexp2.Match
}

func (g *group) String() string { return g.text.string() }
func (g *group) size() int      { return (1 + len(g.groups)) * 4 * valueSize }

func (g *group) numbered(number int) *group {
	if g.search != nil {
		for i, n := range g.search.numbers {
			if n == number {
				return g.groups[i].r.(*group)
			}
		}
	}
	return &group{typed: typed{groupType}}
}

// A search is a regular expression and its input.
type search struct {
	*regexp2.Regexp
	input   value
	units   []rune
	numbers []int
}

// next finds the match after one, or the first. A slow search counts as steps, so that many cannot go on for ever.
func (m *Machine) next(s *search, last *regexp2.Match) (found *regexp2.Match) {
	var err error
	start := time.Now()
	if last == nil {
		found, err = s.FindRunesMatch(s.units)
	} else {
		found, err = s.FindNextMatch(last)
	}
	if m.step(10 + int(time.Since(start)/time.Millisecond)*10_000); err != nil {
		fail("the regular expression %q has passed the limit of %v, or of memory, on one match; make it backtrack less", scan.Clip(s.String()), MaxMatch)
	}
	return found
}

func (m *Machine) matchAfter(s *search, last *regexp2.Match) value {
	if found := m.next(s, last); found != nil {
		return value{r: m.match(s, found)}
	}
	return value{r: &group{typed: typed{matchType}}}
}

func (m *Machine) match(s *search, found *regexp2.Match) *group {
	if s.numbers == nil {
		s.numbers = s.GetGroupNumbers()
	}
	whole := &group{typed: typed{matchType}, search: s, found: found}
	for _, g := range found.Groups() {
		part := &group{typed: typed{groupType}}
		if len(g.Captures) > 0 {
			part.index, part.text = g.RuneIndex, m.slice(s.input, g.RuneIndex, g.RuneIndex+g.RuneLength)
		}
		whole.groups = append(whole.groups, value{r: part})
	}
	m.spend(whole.size())
	whole.index, whole.text = found.RuneIndex, whole.groups[0].r.(*group).text
	return whole
}

// substitute appends the pieces of a replacement.
func (m *Machine) substitute(pieces *list, g *group, replacement string) {
	s := g.search
	for {
		literal, rest, more := strings.Cut(replacement, "$")
		if m.append(pieces, stringValue(literal)); !more {
			return
		}
		piece, size := stringValue("$"), 1
		length := len(rest) - len(strings.TrimLeft(rest, "0123456789"))
		name := rest[:length]
		if strings.HasPrefix(rest, "{") && strings.Contains(rest, "}") {
			length = strings.IndexByte(rest, '}') + 1
			name = rest[1 : length-1]
		}
		switch number := s.number(name); {
		case number >= 0:
			piece, size = g.numbered(number).text, length
		case strings.HasPrefix(rest, "&"):
			piece = g.text
		case strings.HasPrefix(rest, "`"):
			piece = m.slice(s.input, 0, g.index)
		case strings.HasPrefix(rest, "'"):
			piece = m.slice(s.input, g.index+g.text.length(), s.input.length())
		case strings.HasPrefix(rest, "+"):
			piece = g.groups[len(g.groups)-1].r.(*group).text
		case strings.HasPrefix(rest, "_"):
			piece = s.input
		case !strings.HasPrefix(rest, "$"):
			size = 0
		}
		m.append(pieces, piece)
		replacement = rest[size:]
	}
}

// number returns that of a group, or -1.
func (s *search) number(name string) int {
	if name == "" {
		return -1
	} else if n, err := strconv.Atoi(name); err == nil && s.GroupNameFromNumber(n) != "" {
		return n
	}
	return s.GroupNumberFromName(name)
}

// cut gives what lies between the first so many matches, with whatever between adds for each.
func (c call) cut(s *search, most int, between func(pieces *list, g *group)) *list {
	pieces, start := c.newList(arrayOf.of(stringType), 0), 0
	if s.RightToLeft() {
		fail("sheaf cannot replace or split from right to left")
	}
	mark := c.retain(value{r: pieces})
	for found := c.next(s, nil); found != nil; found = c.next(s, found) {
		if most--; most == -1 {
			break
		}
		c.append(pieces, c.slice(s.input, start, found.RuneIndex))
		between(pieces, c.match(s, found))
		start = found.RuneIndex + found.RuneLength
	}
	c.append(pieces, c.slice(s.input, start, s.input.length()))
	c.release(mark)
	return pieces
}

func (l library) regexes() {
	t := regexType
	l.add(t, "new(string,[RegexOptions],[TimeSpan])", func(c call) value { return hold(t, c.regex(c.string(0), c.int(1))) })
	l.add(t, "static string Escape(string)", func(c call) value { return c.text(escapeRegex(c.string(0))) })
	l.add(t, "static string Unescape(string)", func(c call) value { return c.text(must(regexp2.Unescape(c.string(0)))) })
	// Both forms have their extra argument in slot 2.
	both := func(head, extra, count string, do func(c call, s *search, most int) value) {
		options := 2 + strings.Count(extra, ",") - strings.Count(extra, "<")
		l.add(t, "static "+head+"(string,string"+extra+",[RegexOptions],[TimeSpan])", func(c call) value {
			return do(c, &search{Regexp: c.regex(c.string(1), c.int(options)), input: c.given(0), units: c.units(c.at(0))}, -1)
		})
		l.add(t, head+"(string"+extra+count+")", func(c call) value {
			return do(c, &search{Regexp: *held[*regexp2.Regexp](c.at(0)), input: c.given(1), units: c.units(c.at(1))}, c.intOr(3, -1))
		})
	}
	both("bool IsMatch", "", "", func(c call, s *search, _ int) value { return boolValue(c.next(s, nil) != nil) })
	both("Match Match", "", "", func(c call, s *search, _ int) value { return c.matchAfter(s, nil) })
	both("MatchCollection Matches", "", "", func(c call, s *search, _ int) value {
		all := c.newList(matchesType, 0)
		mark := c.retain(value{r: all})
		for found := c.next(s, nil); found != nil; found = c.next(s, found) {
			c.append(all, value{r: c.match(s, found)})
		}
		c.release(mark)
		return value{r: all}
	})
	both("string Replace", ",string", ",[int]", func(c call, s *search, most int) value {
		return c.concat(c.cut(s, most, func(pieces *list, g *group) { c.substitute(pieces, g, c.string(2)) }).items...)
	})
	both("string Replace", ",Func<Match,string>", ",[int]", func(c call, s *search, most int) value {
		return c.concat(c.cut(s, most, func(pieces *list, g *group) { c.append(pieces, c.apply(c.at(2), value{r: g})) }).items...)
	})
	both("string[] Split", "", "", func(c call, s *search, _ int) value {
		return value{r: c.cut(s, -1, func(pieces *list, g *group) {
			for _, part := range g.groups[1:] {
				if text := part.r.(*group).text; !text.null() {
					c.append(pieces, text)
				}
			}
		})}
	})
	l.groups()
}

func escapeRegex(text string) string {
	var escaped []byte
	for _, b := range []byte(text) {
		if i := strings.IndexByte("\n\r\t\f", b); i >= 0 {
			escaped, b = append(escaped, '\\'), "nrtf"[i]
		} else if strings.IndexByte(`\*+?|{[()^$.# `, b) >= 0 {
			escaped = append(escaped, '\\')
		}
		escaped = append(escaped, b)
	}
	return string(escaped)
}

func (l library) groups() {
	of := func(c call) *group { return c.at(0).r.(*group) }
	l.add(groupType, "bool Success", func(c call) value { return boolValue(!of(c).text.null()) })
	l.add(groupType, "string Value", func(c call) value { return measured(of(c).text.string(), of(c).text.length()) })
	l.add(groupType, "int Index", func(c call) value { return intValue(of(c).index) })
	l.add(groupType, "int Length", func(c call) value { return intValue(of(c).text.length()) })
	l.add(matchType, "Match NextMatch()", func(c call) value {
		if of(c).search == nil {
			return c.at(0)
		}
		return c.matchAfter(of(c).search, of(c).found)
	})
	l.add(matchType, "string Result(string)", func(c call) value {
		pieces := c.newList(arrayOf.of(stringType), 0)
		if of(c).search == nil {
			throw("NotSupportedException", "Result cannot be called on a failed Match.")
		}
		c.substitute(pieces, of(c), c.string(1))
		return c.concat(pieces.items...)
	})
	l.add(matchType, "GroupCollection Groups", func(c call) value {
		groups := *of(c)
		groups.t = groupsType
		return value{r: &groups}
	})
	l.add(groupsType, "int Count", func(c call) value { return intValue(max(1, len(of(c).groups))) })
	l.add(groupsType, "Group this(int)", func(c call) value { return value{r: of(c).numbered(c.int(1))} })
	l.add(groupsType, "Group this(string)", func(c call) value {
		number := -1
		if of(c).search != nil {
			number = of(c).search.number(c.string(1))
		}
		return value{r: of(c).numbered(number)}
	})
}
