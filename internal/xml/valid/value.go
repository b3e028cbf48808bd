package valid

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"github.com/sheaf-engine/sheaf/internal/xml/pattern"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// A reader checks text against simple types.
type reader struct {
	prefixes  prefixes
	notations map[tree.Name]bool

	// Of the last value:
	key   []byte // the same for equal values and no others, if it was asked for
	names []idUse

	spaced []byte // holds normalised text
	value  value
}

// An idUse is an xs:ID or xs:IDREF within a value.
type idUse struct {
	role role
	name []byte
}

// prefixes expands a qualified name where a value stands.
type prefixes interface {
	resolve(qname string) (tree.Name, bool)
	declares(prefix []byte) bool
}

type schemaPrefixes struct{ node *tree.Element }

func (p schemaPrefixes) resolve(qname string) (tree.Name, bool) { return p.node.Resolve(qname) }

func (p schemaPrefixes) declares(prefix []byte) bool {
	_, declared := p.resolve(string(prefix) + ":any")
	return declared
}

// read returns what was expected of text, or "" if it is valid.
func (r *reader) read(t *simple, text []byte, keyed bool) (want string) {
	if !keyed && t.surely(text) {
		return ""
	}
	r.key, r.names, r.spaced = r.key[:0], r.names[:0], r.spaced[:0]
	_, want = r.check(t, text, keyed)
	return want
}

func (r *reader) check(t *simple, text []byte, keyed bool) (normal []byte, want string) {
	if t.space != preserve && (t.primitive != base64Binary || t.patterns != nil) {
		text = r.normalise(text, t.space)
	}
	from, size := len(r.key), 0
	if keyed = keyed || t.enumeration != nil; keyed && t.primitive != united && t.primitive != listed {
		r.key = append(r.key, byte(t.primitive))
	}
	switch {
	case t.primitive >= decimal:
		want = r.checkOrdered(t, text, keyed)
	case t.primitive == united:
		text, want = r.checkUnion(t, text, keyed)
	case t.primitive == listed:
		size, want = r.checkList(t, text, keyed)
	default:
		size, want = r.checkUnordered(t, text, keyed)
	}
	if want == "" && t.measured && size >= 0 {
		want = t.checkLength(size)
	}
	for i := 0; want == "" && i < len(t.patterns); i++ {
		want = t.patterns[i].check(text)
	}
	if want == "" && t.enumeration != nil && !t.enumeration.has(r.key[from:]) {
		want = t.enumeration.want
	}
	return text, want
}

// normalise applies a whitespace rule, in a copy if that changes the text.
func (r *reader) normalise(text []byte, space whitespace) []byte {
	i := 0
	for i < len(text) && text[i] > ' ' {
		i++
	}
	if i == len(text) {
		return text
	}
	if space == collapse {
		text = scan.TrimSpace(text)
	}
	from := len(r.spaced)
	for i, c := range text {
		if c > ' ' || space == replace || i > 0 && text[i-1] > ' ' {
			r.spaced = append(r.spaced, max(c, ' '))
		}
	}
	return r.spaced[from:]
}

// allowedOrders says how a value must compare with each kind of bound.
var allowedOrders = [facetKinds]order{minInclusive: above | same, minExclusive: above, maxInclusive: below | same, maxExclusive: below}

func (r *reader) checkOrdered(t *simple, text []byte, keyed bool) (want string) {
	v := &r.value
	if !t.parse(text, v) {
		return t.want
	}
	if keyed {
		r.key = t.appendKey(r.key, v)
	}
	if !t.ordered {
		return ""
	}
	for kind := minInclusive; kind <= maxExclusive; kind++ {
		if f := t.facets[kind]; f != nil && t.compare(v, &f.bound)&allowedOrders[kind] == 0 {
			return f.want
		}
	}
	fraction := len(significant(v.number.Fraction))
	if f := t.facets[totalDigits]; f != nil && len(v.number.Whole)+fraction > f.count {
		return f.want
	}
	if f := t.facets[fractionDigits]; f != nil && fraction > f.count {
		return f.want
	}
	return ""
}

// checkUnordered returns the value's length, or -1 if facets of length do not bind it.
func (r *reader) checkUnordered(t *simple, text []byte, keyed bool) (size int, want string) {
	var ok bool
	switch t.primitive {
	case boolean:
		if ok = t.builtin.Parses(text); xsd.IsTrue(text) {
			text = truth
		} else {
			text = nil
		}
	case hexBinary:
		if size, ok = len(text)/2, isHex(text); keyed {
			text = bytes.ToUpper(text)
		}
	case base64Binary:
		if size, ok = base64Length(text); keyed {
			text = bytes.Join(bytes.Fields(text), nil)
		}
	case qualifiedName, notation:
		if size = -1; !keyed && t.primitive == qualifiedName {
			colon := bytes.IndexByte(text, ':')
			ok = isQName(text) && (colon < 0 || r.prefixes.declares(text[:colon]))
			break
		}
		name, declared := r.prefixes.resolve(string(text))
		ok = declared && isQName(text) && (t.primitive != notation || r.notations[name])
		if keyed {
			text = []byte(name.Local + " " + name.Space)
		}
	case uri:
		size, ok = utf8.RuneCount(text), !bytes.Contains(text, []byte("##"))
	default:
		if ok = t.spelling == nil || t.spelling(text); t.measured {
			size = utf8.RuneCount(text)
		}
		if t.role != 0 {
			r.names = append(r.names, idUse{t.role, text})
		}
	}
	if !ok {
		return 0, t.want
	}
	if keyed {
		r.key = append(r.key, text...)
	}
	return size, ""
}

var truth = []byte("true")

func (r *reader) checkList(t *simple, text []byte, keyed bool) (size int, want string) {
	for ; len(text) > 0; size++ {
		var item []byte
		item, text, _ = bytes.Cut(text, []byte{' '})
		if !keyed && t.item.surely(item) {
			continue
		}
		if keyed && size > 0 { // so that, as in .NET, a list of one is equal to its item
			r.key = append(r.key, 0xFF) // which UTF-8 never holds
		}
		from := len(r.key)
		if _, want = r.check(t.item, item, keyed); want != "" {
			return 0, "a list in which each item is " + want
		}
		if !keyed {
			r.key = r.key[:from]
		}
	}
	return size, ""
}

func (r *reader) checkUnion(t *simple, text []byte, keyed bool) (normal []byte, want string) {
	key, names, spaced := len(r.key), len(r.names), len(r.spaced)
	for _, member := range t.members {
		if !keyed && t.patterns == nil && member.surely(text) {
			return text, ""
		}
		if normal, want = r.check(member, text, keyed); want == "" {
			return normal, ""
		}
		r.key, r.names, r.spaced = r.key[:key], r.names[:names], r.spaced[:spaced]
	}
	return text, t.want
}

func (t *simple) checkLength(size int) (want string) {
	for kind, allowed := range [...]order{length: same, minLength: same | above, maxLength: same | below} {
		if f := t.facets[kind]; f != nil && orderOf(size-f.count)&allowed == 0 {
			return f.want
		}
	}
	return ""
}

func (a *alternatives) check(text []byte) (want string) {
	for _, p := range a.patterns {
		matched, err := p.Match(text)
		if err != nil {
			return fmt.Sprintf("%s within the limit of %s", a.want, pattern.Patience)
		}
		if matched {
			return ""
		}
	}
	return a.want
}
