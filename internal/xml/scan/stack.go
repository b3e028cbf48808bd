package scan

// stack holds the open elements. A name is a place in the window until the
// window changes; then it is saved, with its position.
type stack struct {
	open      []element
	positions []Position // of the saved elements, which are open[:len(positions)]
	names     []byte     // of the saved elements
}

type element struct {
	at, length int // of the name, in the window or in names
}

func (k *stack) reset() {
	k.open, k.positions, k.names = k.open[:0], k.positions[:0], k.names[:0]
}

// saveOpen must precede any change of window.
func (s *Scanner) saveOpen() {
	for i := len(s.positions); i < len(s.open); i++ {
		name, at := s.openName(i), s.openPosition(i)
		s.open[i].at = len(s.names)
		s.names, s.positions = append(s.names, name...), append(s.positions, at)
	}
}

func (s *Scanner) openName(i int) []byte {
	e := s.open[i]
	if i < len(s.positions) {
		return s.names[e.at : e.at+e.length]
	}
	return s.buf[e.at : e.at+e.length]
}

func (s *Scanner) openPosition(i int) Position {
	if i < len(s.positions) {
		return s.positions[i]
	}
	return s.position(s.open[i].at - len("<"))
}

func (s *Scanner) pop() {
	top := len(s.open) - 1
	if top < len(s.positions) {
		s.names, s.positions = s.names[:s.open[top].at], s.positions[:top]
	}
	s.open = s.open[:top]
	if s.ns.depth > top {
		s.ns.unbind(top)
	}
}
