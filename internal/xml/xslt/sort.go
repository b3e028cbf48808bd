package xslt

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unsafe"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/sheaf-engine/sheaf/internal/xml/xpath"
)

type sortKey struct {
	at    int
	value *xpath.Expr
	order func(*xpath.Context) sortOrder
}

type sortOrder struct {
	numeric, descending, upperFirst bool
	language                        language.Tag
}

func (c *compiler) sortKeys(sorts []element) (keys []sortKey) {
	for _, e := range sorts {
		e.check()
		e.empty()
		key := sortKey{at: c.place(e), value: xpath.ContextNode()}
		if e.has("select") {
			key.value = c.expr(e, "select")
		}
		key.order = derived(e, e.parseOrder, c.attributeTemplate(e, "data-type", "text"), c.attributeTemplate(e, "order", "ascending"),
			c.attributeTemplate(e, "case-order", "lower-first"), c.attributeTemplate(e, "lang", "en"))
		keys = append(keys, key)
	}
	return keys
}

func (e element) parseOrder(settings []string) (o sortOrder, err error) {
	if strings.Contains(settings[0], ":") { // a type of some other processor's
		settings[0] = "text"
	}
	flags := []*bool{&o.numeric, &o.descending, &o.upperFirst}
	for i, words := range [][2]string{{"text", "number"}, {"ascending", "descending"}, {"lower-first", "upper-first"}} {
		if *flags[i] = settings[i] == words[1]; !*flags[i] && settings[i] != words[0] && !e.lenient() {
			return o, fmt.Errorf("expected %s or %s in xsl:sort but found %q", words[0], words[1], settings[i])
		}
	}
	o.language = language.Make(settings[3]) // as in .NET, one that is unknown sorts as most do
	return o, nil
}

type collation struct {
	language language.Tag
	caseless bool
}

type collators map[collation]*collate.Collator

func (c collators) of(how collation) *collate.Collator {
	if c[how] == nil && how.caseless {
		c[how] = collate.New(how.language, collate.IgnoreCase)
	} else if c[how] == nil {
		c[how] = collate.New(how.language)
	}
	return c[how]
}

// A column is one key's value for each node.
type column struct {
	sortOrder
	numbers []float64
	texts   [][]byte
}

func (r *run) column(nodes []xpath.Node, key *sortKey) column {
	r.at = key.at
	col := column{sortOrder: key.order(&r.Context)}
	if col.numeric {
		col.numbers = make([]float64, 0, len(nodes))
		r.each(nodes, func(r *run) { col.numbers = append(col.numbers, key.value.Number(&r.Context)) })
		return col
	}
	collator, known := r.collators.of(collation{language: col.language}), map[string][]byte{}
	var buf collate.Buffer
	size := 0
	col.texts = make([][]byte, 0, len(nodes))
	r.each(nodes, func(r *run) {
		text := key.value.String(&r.Context)
		if col.upperFirst {
			text = strings.Map(swapCase, text)
		}
		collated, seen := known[text]
		if !seen {
			size += 2 * len(text) // it is kept, and its key is at least as long
			r.checkTable("the texts to sort by", size, r.Node.Doc)
			buf.Reset()
			if collated = bytes.Clone(collator.KeyFromString(&buf, text)); len(known) < 4096 {
				known[text] = collated
			}
		}
		col.texts = append(col.texts, collated)
	})
	return col
}

func swapCase(r rune) rune {
	if unicode.IsUpper(r) {
		return unicode.ToLower(r)
	}
	return unicode.ToUpper(r)
}

func (r *run) sorted(nodes []xpath.Node, keys []sortKey) []xpath.Node {
	if len(keys) == 0 || len(nodes) < 2 {
		return nodes
	}
	columns, order := make([]column, len(keys)), make([]int32, len(nodes))
	for i := range keys {
		columns[i] = r.column(nodes, &keys[i])
	}
	for i := range order {
		order[i] = int32(i)
	}
	slices.SortFunc(order, func(a, b int32) (result int) {
		for i := range columns {
			col := &columns[i]
			if col.numeric {
				result = cmp.Compare(col.numbers[a], col.numbers[b]) // NaN comes first
			} else {
				result = bytes.Compare(col.texts[a], col.texts[b])
			}
			if result != 0 && col.descending {
				return -result
			} else if result != 0 {
				return result
			}
		}
		return int(a - b)
	})
	r.Hold(len(nodes) * int(unsafe.Sizeof(nodes[0])))
	sorted := make([]xpath.Node, len(nodes))
	for i, from := range order {
		sorted[i] = nodes[from]
	}
	return sorted
}
