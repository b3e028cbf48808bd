package scan

import "bytes"

// The lexical steps of doctypeParser.

func (p *doctypeParser) ok() bool { return p.stop == consumed }

func (p *doctypeParser) expected(what string) {
	if p.ok() {
		p.stop = p.s.expected(p.i, what+" in the DOCTYPE")
	}
}

func (p *doctypeParser) fail(i int, cause string) {
	if p.ok() {
		p.stop = p.s.fail(i, cause)
	}
}

func (p *doctypeParser) peek() byte {
	if !p.ok() {
		return 0
	}
	return p.s.bytes.at(p.i)
}

// accept takes literal if it stands next.
func (p *doctypeParser) accept(literal string) bool {
	if !p.ok() {
		return false
	}
	end, whole := p.s.match(p.i, literal)
	if whole {
		p.i = end
	} else if end == p.s.end {
		p.stop = p.s.starved("the rest of the DOCTYPE")
	}
	return whole
}

func (p *doctypeParser) require(literal string) {
	if !p.accept(literal) {
		p.expected(`"` + literal + `"`)
	}
}

func (p *doctypeParser) space() bool {
	if !IsSpace(p.peek()) {
		return false
	}
	p.i = p.s.spaces(p.i)
	return true
}

func (p *doctypeParser) requireSpace() {
	if !p.space() {
		p.expected("a space")
	}
}

func (p *doctypeParser) finish() {
	p.space()
	p.require(">")
}

func (p *doctypeParser) name(what string) string {
	if !p.ok() {
		return ""
	}
	at := p.i
	if p.i = p.s.name(at); p.i == at {
		p.expected(what)
	}
	return string(p.s.buf[at:p.i])
}

func (p *doctypeParser) qname(what string) string {
	name := p.name(what)
	if p.accept(":") {
		name += ":" + p.name("a name after the prefix")
	}
	return name
}

func (p *doctypeParser) nameToken() {
	at := p.i
	for more := p.ok(); more; more = p.accept(":") {
		p.i = p.s.nameChars(p.i)
	}
	if p.i == at {
		p.expected("a name")
	}
}

// literal takes a quoted string and returns the place of its content.
func (p *doctypeParser) literal(what string) (at, end int) {
	quote := p.peek()
	if quote != '"' && quote != '\'' {
		p.expected(what)
		return 0, 0
	}
	at = p.i + 1
	length := bytes.IndexByte(p.s.buf[at:p.s.end], quote)
	if length < 0 {
		p.i = p.s.end
		p.expected("the closing quote")
		return 0, 0
	}
	p.i = at + length + 1
	return at, at + length
}
