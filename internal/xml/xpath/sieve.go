package xpath

import (
	"fmt"
	"slices"

	"github.com/sheaf-engine/sheaf/internal/xml/tree"
)

// A Sieve finds, among very many patterns such as Field[@name = 'a'] or Buyer/Name, the few that a node may match.
type Sieve struct {
	always    []int
	questions []*question
}

// A question is asked of a node, or of one so many steps up. It has the patterns that need each answer.
type question struct {
	up      int
	ask     *Expr
	numeric bool
	needing map[string][]int
}

// A clue is an answer that a pattern needs.
type clue struct {
	up          int
	ask, answer *syntax
	// spelt is the same text for clues with the same question, and the answer.
	spelt [2]string
}

func newClue(up int, ask, answer *syntax) clue {
	return clue{up, ask, answer, [2]string{fmt.Sprintf("%d %d %#v", up, answer.form, *ask), canonical(answer.text, answer.form == numeral)}}
}

// clues lists those of its steps, as far up as they are a known distance from the node.
func (p *Pattern) clues() (all []clue) {
	for up := 0; up < len(p.steps) && p.Uses&usesEffects == 0; up++ {
		s := p.steps[len(p.steps)-1-up]
		if local := s.test.part; s.test.by == byName || s.test.by == byLocal {
			if s.test.by == byName {
				local = s.test.id.Value().Local
			}
			all = append(all, newClue(up, &syntax{form: call, name: tree.Name{Local: "local-name"}}, &syntax{form: literal, text: local}))
		}
		for _, predicate := range s.written {
			all = predicate.appendClues(all, up)
		}
		if s.distant {
			break
		}
	}
	return all
}

func (x *syntax) appendClues(all []clue, up int) []clue {
	if x.form == operation && x.text == "and" {
		return x.args[1].appendClues(x.args[0].appendClues(all, up), up)
	}
	for i := 0; x.form == operation && x.text == "=" && i < 2; i++ {
		if ask, answer := x.args[i], x.args[1-i]; ask.simple() && (answer.form == literal || answer.form == numeral) {
			all = append(all, newClue(up, ask, answer))
		}
	}
	return all
}

// simple reports whether an expression is the node's name, or a path down from it with no predicates.
func (x *syntax) simple() bool {
	return len(x.args) == 0 && (x.name == tree.Name{Local: "name"} || x.name == tree.Name{Local: "local-name"}) && x.form == call ||
		len(x.args) == 0 && x.form == path && !x.absolute && x.goesStraightDown()
}

// goesStraightDown reports whether none of a path's steps has a predicate, or leaves the node that it starts from.
func (x *syntax) goesStraightDown() bool {
	return !slices.ContainsFunc(x.steps, func(s stepSyntax) bool { return s.axis > self || len(s.predicates) > 0 })
}

func canonical(answer string, numeric bool) string {
	if numeric {
		return string(AppendNumber(nil, ParseNumber(answer)))
	}
	return answer
}

// NewSieve files each pattern under the clue that it shares with the fewest others.
func NewSieve(patterns []*Pattern) *Sieve {
	all, sharing := make([][]clue, len(patterns)), map[[2]string]int{}
	for i, p := range patterns {
		all[i] = p.clues()
		for _, k := range all[i] {
			sharing[k.spelt]++
		}
	}
	s, asked := new(Sieve), map[string]*question{}
	for i, clues := range all {
		if len(clues) == 0 {
			s.always = append(s.always, i)
			continue
		}
		k := slices.MinFunc(clues, func(a, b clue) int { return sharing[a.spelt] - sharing[b.spelt] })
		text := k.spelt
		q := asked[text[0]]
		if q == nil {
			q = &question{k.up, Scope{}.compile(k.ask), k.answer.form == numeral, map[string][]int{}}
			asked[text[0]], s.questions = q, append(s.questions, q)
		}
		q.needing[text[1]] = append(q.needing[text[1]], i)
	}
	return s
}

// Append appends, in order, the numbers of the patterns that the context node may match.
func (s *Sieve) Append(numbers []int, c *Context) []int {
	node, mark := c.Node, c.Mark()
	numbers = append(numbers, s.always...)
	for _, q := range s.questions {
		c.Node = node
		for range q.up {
			c.Node, _ = c.Node.Parent() // above the root, no pattern matches whatever the answer
		}
		v := q.ask.Value(c)
		for answer := range v.Texts {
			numbers = append(numbers, q.needing[canonical(answer, q.numeric)]...)
		}
		c.Release(mark)
	}
	c.Node = node
	slices.Sort(numbers)
	return slices.Compact(numbers)
}
