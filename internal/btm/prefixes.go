package btm

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/lazy"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
	"github.com/sheaf-engine/sheaf/internal/xml/xslt"
)

// BizTalk's own namespaces are this and then their prefix.
const bizTalk = "http://schemas.microsoft.com/BizTalk/2003/"

// prefixes are those of the stylesheet. Inline XSLT relies on BizTalk's: ns0 and on for the target, and s0 and on for the source.
type prefixes struct {
	spaces, bySpace map[string]string
	// The qualified names that each side's schemas declare, and their namespaces, nearest first.
	source, target vocabulary
}

type vocabulary struct {
	spaces []string
	names  map[tree.Name]bool
}

func vocabularyOf(s *schema) vocabulary {
	v := vocabulary{names: map[tree.Name]bool{}}
	for needed := range s.main.Needs() {
		space := needed.TargetNamespace
		if space != "" && !slices.Contains(v.spaces, space) {
			v.spaces = append(v.spaces, space)
		}
		for queue := []*tree.Element{needed.Node}; len(queue) > 0; queue = append(queue[1:], queue[0].Children...) {
			for _, e := range queue[0].Children {
				kind := e.Name.Local
				if (kind == "element" || kind == "attribute") &&
					(queue[0] == needed.Node || cmp.Or(e.Attr("form"), needed.Node.Attr(kind+"FormDefault")) == "qualified") {
					v.names[tree.Name{Space: space, Local: e.Attr("name")}] = true
				}
			}
		}
	}
	return v
}

var prefixedName = lazy.Regexp(`\b([A-Za-z]\w*):([\pL_*][\pL\pN_.-]*)`)

func newPrefixes(source, target *schema, inlineXSLT string) *prefixes {
	p := &prefixes{spaces: map[string]string{}, bySpace: map[string]string{scan.XMLNamespace: "xml"}, source: vocabularyOf(source), target: vocabularyOf(target)}
	p.bind("xsl", xslt.Namespace)
	p.bind("msxsl", "urn:schemas-microsoft-com:xslt")
	p.bind("var", bizTalk+"var")
	p.bind("userCSharp", bizTalk+"userCSharp")
	declared := target.main.Node.Prefixes()
	for _, prefix := range slices.Sorted(maps.Keys(declared)) {
		if space := declared[prefix]; prefix != "" && space != target.main.TargetNamespace && slices.Contains(p.target.spaces, space) {
			p.bind(prefix, space)
		}
	}
	p.qualify(target.root.name)
	used := map[string][]string{}
	for _, m := range prefixedName().FindAllStringSubmatch(inlineXSLT, -1) {
		used[m[1]] = append(used[m[1]], m[2])
	}
	for _, prefix := range slices.Sorted(maps.Keys(used)) {
		switch stem := strings.TrimRight(prefix, "0123456789"); {
		case p.spaces[prefix] != "" || strings.Contains(inlineXSLT, "xmlns:"+prefix+"=") && stem != "s" && prefix != "xsi":
		case prefix == "xsi":
			p.bind(prefix, xsd.InstanceNamespace)
		case stem == "s" && stem != prefix:
			space, rival := p.likeliest(p.source, used[prefix])
			if p.bind(prefix, space); rival != "" && !strings.Contains(inlineXSLT, "xmlns:"+prefix+"=") {
				fail("in its inline XSLT, %s:%s could be of %s or of %s; say which, by xmlns:%[1]s on the elements that use it", prefix, used[prefix][0], space, rival)
			}
		case stem == "ns" && stem != prefix:
			space, _ := p.likeliest(p.target, used[prefix]) // the target's are numbered in order
			p.bind(prefix, space)
		default:
			for _, s := range target.Schemas {
				p.bind(prefix, s.Node.Prefixes()[prefix])
			}
		}
	}
	return p
}

// likeliest tells what a numbered prefix means by the names that follow it, as the order in which BizTalk numbers them is not known.
// The rival, if there is one, declares those names too.
func (p *prefixes) likeliest(v vocabulary, locals []string) (best, rival string) {
	most := -1
	for _, space := range v.spaces {
		score := 0
		for _, local := range locals {
			if v.names[tree.Name{Space: space, Local: local}] {
				score += 2
			}
		}
		if p.bySpace[space] == "" {
			score++
		}
		if score > most {
			best, rival, most = space, "", score
		} else if score == most && score > 1 {
			rival = space
		}
	}
	return best, rival
}

func (p *prefixes) bind(prefix, space string) {
	if space == "" || space == scan.XMLNamespace || p.spaces[prefix] != "" {
		return
	}
	if p.spaces[prefix] = space; p.bySpace[space] == "" {
		p.bySpace[space] = prefix
	}
}

// qualify spells a name, giving its namespace a prefix if it has none.
func (p *prefixes) qualify(name tree.Name) string {
	if name.Space == "" {
		return name.Local
	}
	if name.Space == xsd.InstanceNamespace {
		p.bind("xsi", name.Space)
	}
	for i := 0; p.bySpace[name.Space] == ""; i++ {
		if slices.Contains(p.target.spaces, name.Space) {
			p.bind(fmt.Sprint("ns", i), name.Space)
		} else {
			p.bind(fmt.Sprint("s", i), name.Space)
		}
	}
	return p.bySpace[name.Space] + ":" + name.Local
}

// declarations returns the attributes of xsl:stylesheet that declare them, and keep all but the target's out of the result.
func (p *prefixes) declarations() (attributes []string) {
	var excluded []string
	for _, prefix := range slices.Sorted(maps.Keys(p.spaces)) {
		space := p.spaces[prefix]
		attributes = append(attributes, "xmlns:"+prefix, space)
		if !slices.Contains(p.target.spaces, space) && !slices.Contains([]string{xslt.Namespace, xsd.Namespace, xsd.InstanceNamespace}, space) {
			excluded = append(excluded, prefix)
		}
	}
	return append(attributes, "exclude-result-prefixes", strings.Join(excluded, " "))
}
