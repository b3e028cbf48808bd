package scan

// SkipTo checks and passes over tokens until an end tag leaves depth elements
// open. It returns EndTag, Failed, or More, after which it may be called again.
func (s *Scanner) SkipTo(depth int) Kind {
	for {
		if s.todo == 0 && s.skipPlain(depth) {
			s.kind = EndTag
			return EndTag
		}
		if k := s.Next(); s.endsSkip(k, depth) {
			return k
		}
	}
}

func (s *Scanner) endsSkip(k Kind, depth int) bool {
	return k == More || k == Failed || k == EndTag && len(s.open) == depth
}

// skipPlain is the fast path: text with no references, comments, CDATA, and tags with ASCII
// names and an attribute at most. It stops at anything else, which Next then takes, or after
// the end tag that SkipTo wants, which it reports.
func (s *Scanner) skipPlain(depth int) bool {
	text, markup, delims := s.bytes, s.markup, s.delims
	open := s.open[:min(cap(s.open), MaxDepth)]
	n, i := len(s.open), s.pos
	// Closing a saved element, or one that binds a prefix, is work for Next.
	floor := max(depth, len(s.positions), s.ns.depth)
	for {
		i = markup.next(i)
		if c := text.at(i); c != '<' {
			if c == '"' || c == '\'' {
				i++
				continue
			}
			break
		}
		if text.at(i+1) == '/' {
			if n <= floor {
				break
			}
			e := open[n-1]
			end := i + len("</") + e.length
			if end >= s.end || text.at(end) != '>' || !text.same(e.at, i+len("</"), e.length) {
				break
			}
			if n--; n == depth {
				s.open, s.start, s.pos = open[:n], i, end+1
				return true
			}
			i = end + 1
			continue
		}
		if !startsName(text.at(i+1)) || n >= len(open) {
			end := s.pastSection(i)
			if end < 0 || end-i > s.maxSize {
				break
			}
			i = end
			continue
		}
		end := delims.next(i + 1)
		if text.at(end) == ':' {
			if length := end - i - 1; length > 8 || !s.ns.known(text.short(i+1, length)) || !startsName(text.at(end+1)) {
				break
			}
			end = delims.next(end + 1)
		}
		open[n] = element{i + 1, end - i - 1}
		opened := 1
		if text.at(end) != '>' {
			if end = s.pastAttribute(end); text.at(end) == '/' {
				end, opened = end+1, 0
			}
		}
		if text.at(end) != '>' || end-i >= s.maxSize-1 {
			break
		}
		n, i = n+opened, end+1
	}
	s.open, s.pos = open[:n], i
	return false
}

// pastSection returns the end of a whole comment or CDATA section at i, or -1.
func (w *window) pastSection(i int) int {
	switch {
	case string(w.buf[i:i+len("<!--")]) == "<!--":
		if i = w.find(i+len("<!--"), "--"); i+2 < w.end && w.bytes.at(i+2) == '>' {
			return i + len("-->")
		}
	case string(w.buf[i:i+len("<![CDATA[")]) == "<![CDATA[":
		for i = w.markup.next(i + len("<![CDATA[")); i < w.end; i = w.markup.next(i + 1) {
			if string(w.buf[i:i+len("]]>")]) == "]]>" {
				return i + len("]]>")
			}
		}
	}
	return -1
}

// pastAttribute passes over a space at i, any plain attribute after it, and a space after that.
func (w *window) pastAttribute(i int) int {
	text := w.bytes
	if text.at(i) != ' ' {
		return i
	} else if i++; !startsName(text.at(i)) || text.word(i)<<16 == xmlnsEquals<<16 {
		return i
	}
	end := w.delims.next(i)
	if text.at(end) != '=' || text.at(end+1) != '"' {
		return i
	} else if end = w.markup.next(end + len(`="`)); text.at(end) != '"' {
		return i
	} else if text.at(end+1) == ' ' {
		end++
	}
	return end + 1
}

// short returns the n bytes at i as a number, for n from 1 to 8.
func (v view) short(i, n int) uint64 { return v.word(i) << ((64 - 8*uint(n)) & 63) }

// same compares the n bytes at i and j, for n above zero.
func (v view) same(i, j, n int) bool {
	for ; n > 8; i, j, n = i+8, j+8, n-8 {
		if v.word(i) != v.word(j) {
			return false
		}
	}
	return (v.word(i)^v.word(j))<<(-8*n&63) == 0
}
