package scan

import (
	"context"
	"io"

	"github.com/sheaf-engine/sheaf/internal/inorder"
)

// Check reports the first fault of well-formedness in the UTF-8 in r.
func Check(ctx context.Context, r io.Reader, maxSize int, how Sharing) error {
	return Run(ctx, r, Options{MaxSize: maxSize, SkipUnread: true}, how, func() Lane[struct{}] { return checker{} })
}

// checker is the lane that does nothing but scan.
type checker struct{}

func (checker) Guess(s *Scanner, _ struct{}) {
	for depth := s.Depth(); ; {
		s.SkipSpace()
		k := s.Next()
		if k == StartTag {
			if k = s.SkipTo(depth); k == EndTag {
				s.Boundary()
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

func (checker) Scan(s *Scanner, marks *Marks[struct{}], _ inorder.Turn) error {
	for {
		var k Kind
		if marks == nil && s.Depth() > 0 {
			k = s.SkipTo(0)
		} else {
			k = s.Next()
		}
		switch k {
		case StartTag:
			marks.Mark(s, struct{}{})
		case More, EOF:
			return nil
		case Failed:
			return s.Err()
		default:
		}
	}
}

func (checker) Accept(int, struct{}, Position) bool    { return true }
func (checker) Settle(err error, _ inorder.Turn) error { return err }
func (checker) Deliver(inorder.Turn) error             { return nil }
