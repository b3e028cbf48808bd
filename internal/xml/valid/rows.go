package valid

import (
	"slices"

	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

// rows remembers the shapes of the children that repeat in one kind of element.
type rows struct {
	scan.Shapes[*Shape]
	parent Shape
}

// mostRemembered bounds the kinds that a validator keeps rows for.
const mostRemembered = 16

// SkipTo is s.SkipTo that validates what it passes over. The end tag that
// stops it is left for the caller to pass to Token. So is a failure of s to report.
func (v *Validator) SkipTo(s *scan.Scanner, depth int) (scan.Kind, *scan.Error) {
	for {
		k := s.Next()
		if k == scan.More || k == scan.Failed || k == scan.EndTag && s.Depth() == depth {
			return k, nil
		}
		followed := v.skipped == 0
		if err := v.Token(s, k); err != nil {
			return k, err
		}
		if k == scan.EndTag && followed && len(v.tables) == 0 {
			v.passRows(s)
		}
	}
}

// passRows follows a child's end tag. It passes over the valid siblings of known shape that come next.
func (v *Validator) passRows(s *scan.Scanner) {
	n := len(v.frames)
	f, offset := &v.frames[n-1], v.frames[:n+1][n].offset
	m := f.kind.model
	if !f.cursor.leaf.repeats || f.gathers || !m.plain && m.counters > 0 {
		return
	}
	// A short row is not worth a lesson.
	if f.rows++; f.rows < 8 {
		return
	}
	i := slices.IndexFunc(v.rows, func(r *rows) bool { return r.parent.kind == f.kind && r.parent.root == v.root })
	if i < 0 {
		if i = len(v.rows); i == mostRemembered {
			return
		}
		v.rows = append(v.rows, &rows{parent: Shape{root: v.root, depth: -1, kind: f.kind}})
		Trace(&v.rows[i].Shapes)
	}
	r := v.rows[i]
	if r.Learn(s, offset, r); !r.Fits(s) {
		return
	}
	for r.Match(s) && Replay(v, s, &r.Shapes, func(sh *Shape) *Shape { return sh }) &&
		slices.ContainsFunc(r.Root.terms, func(t term) bool { return f.cursor.step(m, t.leaf) }) {
		for _, id := range v.met {
			if len(v.ids.dangling) > 0 {
				delete(v.ids.dangling, id.key)
			}
			v.ids.keys.Add(id.key, r.Trail[id.place].Position(s).Line())
		}
		r.Pass(s)
	}
	v.prefixes = &v.scope
}

// Element refuses a row that its parent's model could make different things of, since a step cannot be taken back.
func (r *rows) Element(s *scan.Scanner, parent *Shape) (sh *Shape, capture, ok bool) {
	if parent != nil {
		sh = parent.Child(s)
		return sh, false, sh != nil
	}
	sh = r.parent.Child(s)
	return sh, false, sh != nil && !slices.ContainsFunc(sh.terms, func(t term) bool { return !t.treatsAlike(sh.terms[0]) })
}

func (*rows) Attribute(*scan.Scanner, *Shape, int) (sh *Shape, capture bool) { return nil, false }
