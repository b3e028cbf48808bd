package scan

import (
	"io"

	"github.com/sheaf-engine/sheaf/internal/inorder"
)

// Check reports the first fault of well-formedness in the UTF-8 in r.
func Check(r io.Reader, maxSize int, how Sharing) error {
	return Run(r, Options{MaxSize: maxSize, SkipUnread: true}, how, func() Lane[nothing] { return new(checker) })
}

type nothing = struct{}

// A Skipper passes over siblings that nobody is looking at. The zero value is ready.
type Skipper struct{ shapes Shapes[nothing] }

// unlabelled wants nothing from any shape.
type unlabelled struct{}

// checker is the lane that does nothing but scan.
type checker struct {
	skipper Skipper
	latest  []uint64 // by depth, the key of the latest element's name
}

// siblings passes over the element whose start tag is current, and any like it that follow.
func (c *Skipper) siblings(s *Scanner) (n int, k Kind) {
	offset := s.Offset()
	if k = s.SkipTo(s.Depth() - 1); k != EndTag {
		return 0, k
	}
	c.shapes.Learn(s, offset, unlabelled{})
	if n = 1; c.shapes.Fits(s) {
		for ; c.shapes.Match(s); n++ {
			c.shapes.Pass(s)
		}
	}
	return n, k
}

// Guess is a Lane's, for a place where all that matters is well-formedness.
func (c *Skipper) Guess(s *Scanner) {
	for {
		k := s.Next()
		if k == StartTag {
			var n int
			if n, k = c.siblings(s); n > 0 {
				s.Boundary(n)
			}
		}
		if k == More {
			s.Enough()
		}
		if k == More || k == Failed {
			return
		}
	}
}

func (c *checker) Guess(s *Scanner, _ nothing) { c.skipper.Guess(s) }

func (c *checker) Scan(s *Scanner, marks *Marks[nothing], _ inorder.Turn) error {
	for {
		k := s.Next()
		if k == StartTag {
			if marks.Mark(s, nothing{}); marks == nil && c.repeats(s) {
				_, k = c.skipper.siblings(s)
			}
		}
		switch k {
		case More, EOF:
			return nil
		case Failed:
			return s.Err()
		default:
		}
	}
}

// repeats reports whether the current start tag has the name of the last one at its depth.
func (c *checker) repeats(s *Scanner) bool {
	depth, key := s.Depth(), s.key(s.tag.at, s.tag.end)
	for len(c.latest) <= depth {
		c.latest = append(c.latest, 0)
	}
	same := c.latest[depth] == key
	c.latest[depth] = key
	return same
}

func (unlabelled) Element(*Scanner, nothing) (label nothing, capture, ok bool) {
	return label, false, true
}
func (unlabelled) Attribute(*Scanner, nothing, int) (label nothing, capture bool) {
	return label, false
}

func (*checker) Accept(int, nothing, Position) bool     { return true }
func (*checker) Settle(err error, _ inorder.Turn) error { return err }
func (*checker) Deliver(inorder.Turn) error             { return nil }
