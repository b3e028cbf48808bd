package scan

import (
	"bytes"
	"fmt"
	"hash/maphash"
)

// The two namespaces that XML reserves.
const (
	XMLNamespace   = "http://www.w3.org/XML/1998/namespace"
	XMLNSNamespace = "http://www.w3.org/2000/xmlns/"
)

var (
	xmlnsNamespace = []byte(XMLNSNamespace)
	keySeed        = maphash.MakeSeed()
	keyFactor      = maphash.String(keySeed, "") | 1
)

// namespaces holds the bindings in scope: a stack, threaded by hash chains so
// that thousands of them cost no more per lookup than two.
type namespaces struct {
	bindings []binding
	text     []byte // each binding's prefix, then its URI
	depth    int    // of the innermost element that binds a prefix

	heads []int32     // the newest binding in each chain, or 0; a power of two of them
	keys  [256]uint64 // a cache of keys that are bound
}

// Two bindings are always in place.
const (
	unbound  = iota // what a failed lookup finds: no prefix, no URI
	xmlBound        // the xml prefix
	declared        // the first that a document makes
)

type binding struct {
	key, hash    uint64 // of the prefix, and of the URI once that is needed
	at, uri, end int    // in text
	depth        int
	chain, hides int32 // older bindings: the next in this bucket, and of this prefix
	hidden       bool  // a newer binding has this prefix
	carried      int64 // the last kept element that needs no copy of it
}

// A prefix is looked up by its key, which for up to eight bytes is the bytes themselves.
type prefix struct {
	key  uint64
	text []byte
}

func (w *window) key(at, end int) uint64 {
	if end-at > 8 {
		return maphash.Bytes(keySeed, w.buf[at:end]) >> 8 // no short key has a zero top byte
	}
	return w.bytes.short(at, end-at)
}

func (w *window) prefix(name qname) prefix {
	if name.local == name.at {
		return prefix{}
	}
	return prefix{w.key(name.at, name.local-1), w.buf[name.at : name.local-1]}
}

func prefixOf(text []byte) prefix {
	if len(text) > 8 {
		return prefix{maphash.Bytes(keySeed, text) >> 8, text}
	}
	var padded [8]byte
	copy(padded[8-len(text):], text)
	return prefix{viewOf(padded[:]).word(0), text}
}

// spread mixes a key's bits, differently in each process, so that input cannot pick keys that collide.
func spread(key uint64) uint32 { return uint32((key ^ key>>32) * keyFactor >> 32) }

func (n *namespaces) head(key uint64) *int32 { return &n.heads[int(spread(key))&(len(n.heads)-1)] }

func (n *namespaces) cached(key uint64) *uint64 { return &n.keys[spread(key)>>24] }

func (n *namespaces) rehash() {
	n.heads = make([]int32, max(32, 4*len(n.heads)))
	for i := xmlBound; i < len(n.bindings); i++ {
		head := n.head(n.bindings[i].key)
		n.bindings[i].chain, *head = *head, int32(i)
	}
}

func (n *namespaces) reset() {
	if len(n.bindings) == 0 {
		n.bindings = append(n.bindings, binding{})
		n.bind(prefixOf([]byte("xml")), []byte(XMLNamespace), 0)
	}
	n.unbind(0)
}

// known is a quick test that a short prefix is bound. It may miss one that is.
func (n *namespaces) known(key uint64) bool { return *n.cached(key) == key }

func (n *namespaces) find(p prefix) int32 {
	i := *n.head(p.key)
	for i != unbound {
		b := &n.bindings[i]
		if b.key == p.key && (len(p.text) <= 8 || bytes.Equal(n.text[b.at:b.uri], p.text)) {
			break
		}
		i = b.chain
	}
	return i
}

func (n *namespaces) uri(i int32) []byte { return n.text[n.bindings[i].uri:n.bindings[i].end] }

func (n *namespaces) bind(p prefix, uri []byte, depth int) {
	if len(n.bindings) > len(n.heads) {
		n.rehash()
	}
	head, at := n.head(p.key), len(n.text)
	n.text = append(append(n.text, p.text...), uri...)
	hides := n.find(p)
	n.bindings[hides].hidden = true
	n.bindings = append(n.bindings, binding{
		key: p.key, at: at, uri: at + len(p.text), end: len(n.text), depth: depth, chain: *head, hides: hides,
	})
	*head, *n.cached(p.key), n.depth = int32(len(n.bindings)-1), p.key, depth
}

// unbind drops the bindings of elements below depth.
func (n *namespaces) unbind(depth int) {
	top := len(n.bindings) - 1
	for ; n.bindings[top].depth > depth; top-- {
		b := &n.bindings[top]
		if *n.head(b.key) = b.chain; b.hides == unbound {
			*n.cached(b.key) = 0
		}
		n.bindings[b.hides].hidden = false
	}
	n.bindings, n.text, n.depth = n.bindings[:top+1], n.text[:n.bindings[top].end], n.bindings[top].depth
}

// declaredPrefix returns the prefix that an attribute declares, if it is a declaration.
func (s *Scanner) declaredPrefix(a *attribute) (p prefix, declares bool) {
	switch {
	case a.local == a.at:
		return prefix{}, string(s.buf[a.at:a.end]) == "xmlns"
	case string(s.buf[a.at:a.local]) == "xmlns:":
		return prefix{s.key(a.local, a.end), s.buf[a.local:a.end]}, true
	}
	return prefix{}, false
}

func (s *Scanner) attrSpace(a *attribute) []byte {
	if _, declares := s.declaredPrefix(a); declares {
		return xmlnsNamespace
	}
	if a.local == a.at {
		return nil
	}
	return s.ns.uri(s.ns.find(s.prefix(a.qname)))
}

// attrKey is the same for two attributes that have the same namespace and local name.
func (s *Scanner) attrKey(a *attribute) uint64 {
	key := s.key(a.local, a.end)
	if a.local == a.at {
		return key
	}
	i := s.ns.find(s.prefix(a.qname))
	b := &s.ns.bindings[i]
	if b.hash == 0 {
		b.hash = maphash.Bytes(keySeed, s.ns.uri(i))
	}
	return key ^ b.hash
}

// bindNamespaces applies the start tag's declarations and checks its attributes' prefixes.
func (s *Scanner) bindNamespaces() bool {
	prefixed := false
	for i := range s.attrs {
		a := &s.attrs[i]
		p, declares := s.declaredPrefix(a)
		if !declares {
			prefixed = prefixed || a.local > a.at
			continue
		}
		s.scratch = AppendValue(s.scratch[:0], s.buf[a.value:a.valueEnd])
		if problem := checkBinding(p.text, s.scratch); problem != "" {
			s.fail(a.at, problem)
			return false
		}
		if len(s.ns.bindings) == declared+MaxAttributes {
			s.fail(a.at, fmt.Sprintf("more namespace declarations are in scope than the limit of %d", MaxAttributes))
			return false
		}
		if len(s.ns.bindings) < s.keep.inheritedFrom {
			s.keep.inheritedFrom = 0
		}
		s.ns.bind(p, s.scratch, len(s.open))
	}
	for i := 0; prefixed && i < len(s.attrs); i++ {
		a := &s.attrs[i]
		if _, declares := s.declaredPrefix(a); !declares && a.local > a.at && !s.checkPrefix(a.qname) {
			return false
		}
	}
	return true
}

func checkBinding(prefix, uri []byte) (problem string) {
	switch {
	case string(prefix) == "xmlns" || string(uri) == XMLNSNamespace:
		return "the prefix xmlns and its namespace cannot be declared; remove this declaration"
	case (string(prefix) == "xml") != (string(uri) == XMLNamespace):
		return "the prefix xml and the namespace " + XMLNamespace + " belong only to each other; remove this declaration"
	case len(uri) > MaxNamespace:
		return fmt.Sprintf("this namespace is longer than the limit of %d bytes", MaxNamespace)
	case len(prefix) > 0 && len(uri) == 0:
		return fmt.Sprintf("expected a namespace for prefix %s but found an empty value; give one or remove the declaration",
			Clip(prefix))
	}
	return ""
}

func (s *Scanner) checkPrefix(name qname) bool {
	if n := name.local - 1 - name.at; n <= 8 && s.ns.known(s.bytes.short(name.at, n)) {
		return true
	}
	p := s.prefix(name)
	if s.ns.find(p) != unbound {
		*s.ns.cached(p.key) = p.key
		return true
	}
	s.fail(name.at, fmt.Sprintf(`prefix %s in %s is not declared; add xmlns:%[1]s="..." to this element or one around it`,
		Clip(p.text), Clip(s.buf[name.at:name.end])))
	return false
}
