package scan

import (
	"bytes"
	"fmt"

	"github.com/sheaf-engine/sheaf/internal/lazy"
)

// outsideRoot scans text before or after the root element.
func (s *Scanner) outsideRoot() Kind {
	if s.pos = s.spaces(s.start); s.pos > s.start {
		return consumed
	}
	if end, whole := s.match(s.start, "\uFEFF"); whole && s.sequence {
		s.pos = end
		return consumed
	}
	if s.hasRoot {
		return s.fail(s.start, fmt.Sprintf("expected only comments after the root element but found %s; "+
			"remove what follows the last end tag", s.found(s.start)))
	}
	return s.fail(s.start, fmt.Sprintf(`expected XML, which starts with "<", but found %s; `+
		"remove any text above the root element", s.found(s.start)))
}

var xmlDeclaration = lazy.Regexp(`^<\?xml` +
	pseudoAttribute("version", `1\.[0-9]+`) +
	pseudoAttribute("encoding", `[A-Za-z][A-Za-z0-9._-]*`) + "?" +
	pseudoAttribute("standalone", `yes|no`) + `?[ \t\r\n]*\?>`)

func pseudoAttribute(name, value string) string {
	return fmt.Sprintf(`(?:[ \t\r\n]+%s[ \t\r\n]*=[ \t\r\n]*("(?:%s)"|'(?:%[2]s)'))`, name, value)
}

// parseDeclaration reads the XML declaration at the start of b.
func parseDeclaration(b []byte) (encoding string, standalone, ok bool) {
	m := xmlDeclaration().FindSubmatch(b)
	if m == nil {
		return "", false, false
	}
	return string(bytes.Trim(m[2], `"'`)), bytes.Contains(m[3], []byte("yes")), true
}

// xmlDeclaration scans a processing instruction whose target is xml, in any case.
func (s *Scanner) xmlDeclaration() Kind {
	first := s.origin.Offset == 0 && s.start == 0 && len(s.frames) == 0 && !s.hasRoot
	if len(s.open) > 0 || s.dtd != nil || !first && !s.sequence {
		return s.fail(s.start, "an XML declaration must be the very first thing in the input; "+
			"remove it, or what precedes it (blank lines too)")
	}
	end := s.find(s.start, "?>")
	if end == s.end {
		return s.unclosed(`"?>"`, "XML declaration")
	}
	s.pos = end + len("?>")
	label, standalone, ok := parseDeclaration(s.Raw())
	if !ok || s.pos-s.start > maxDeclaration {
		return s.fail(s.start, fmt.Sprintf(`expected a declaration like <?xml version="1.0" encoding="utf-8"?> but found %q`,
			Clip(s.Raw())))
	}
	if first {
		s.charset, s.standalone = charsetOf(label), standalone
	} else if charsetOf(label) != s.charset {
		return s.fail(s.start, "this document declares another encoding than the first in the input; give each as a file of its own")
	}
	return consumed
}
