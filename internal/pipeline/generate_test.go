package pipeline

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/testkit"
)

// A batch is a random document for the schemas in testdata/depot, and what it should split into.
type batch struct {
	testkit.Random
	text    strings.Builder
	records []expected

	bad, entities bool
	oddness       int // how rare irregular markup is
	gap           string
}

type expected struct {
	messageType string
	body        string // with the declarations it needs
	own         map[string]string
	envelopes   []map[string]string // outermost first; filled in as the document goes on
	bad         bool
}

func (e expected) properties() map[string]string {
	all := map[string]string{}
	for _, values := range e.envelopes {
		maps.Copy(all, values)
	}
	maps.Copy(all, e.own)
	return all
}

// Each of these is spelt one way and means another, and several look like the start of a record.
var values = [][2]string{
	{"plain", "plain"}, {"a &amp; b", "a & b"}, {"東京 😀", "東京 😀"}, {"&#x41;&#66;&lt;", "AB<"},
	{"]] ] ]]]&gt;", "]] ] ]]]>"}, {strings.Repeat("long ", 40), strings.Repeat("long ", 40)}, {"x > y", "x > y"},
}

var textOnly = [][2]string{
	{`<![CDATA[<g:Crate code="fake"/><g:Drum>]]>`, `<g:Crate code="fake"/><g:Drum>`},
	{`it's "so"`, `it's "so"`}, {"a\r\nb\rc", "a\nb\nc"}, {"a<!-- <g:Drum/> -->b", "ab"}, {"a<![CDATA[]]]]>b", "a]]b"},
}

func generate(r testkit.Random, bad, entities bool) *batch {
	b := &batch{Random: r, bad: bad, entities: entities, oddness: 2 + r.IntN(30), gap: r.Pick("", "\n", "\r\n  ", "\r", "&#13;\n")}
	b.text.WriteString(r.Pick("", `<?xml version="1.0" encoding="utf-8"?>`+"\n", "<!-- <g:Drum/> -->"))
	if entities {
		b.text.WriteString(`<!DOCTYPE Load [<!ENTITY co "Bolt &amp; Nut"><!ENTITY drum "<g:Drum>&co;</g:Drum>"><!ATTLIST g:Drum k CDATA #IMPLIED>]>`)
	}
	b.envelope("Load", map[string]string{}, nil)
	return b
}

func (b *batch) envelope(name string, scope map[string]string, outer []map[string]string) {
	scope, own := maps.Clone(scope), map[string]string{}
	tag, prefix := "", b.Pick("l:", "")
	declare := func(attribute, uri string) {
		scope[attribute], tag = uri, tag+fmt.Sprintf(` %s="%s"`, attribute, uri)
	}
	if name == "Load" {
		declare("xmlns:l", "urn:load")
		declare("xmlns:g", "urn:goods")
		declare("xmlns:xsi", "http://www.w3.org/2001/XMLSchema-instance")
		own["Truck"], tag = "T&7", tag+` truck="T&amp;7"`
	}
	if name == "Load" || b.OneIn(3) {
		declare("xmlns:kinds", b.Pick("urn:kinds:1", "urn:kinds:2"))
	}
	if prefix == "" {
		declare("xmlns", "urn:load")
	}
	field := func(field, value string) {
		if !b.OneIn(3) {
			own[field] = value
			fmt.Fprintf(&b.text, "<l:%s>%s</l:%[1]s>", field, value)
		}
	}
	b.text.WriteString("<" + prefix + name + tag + ">")
	field("Bay", "bay"+strconv.Itoa(b.IntN(3)))
	if tag = ""; b.OneIn(3) {
		declare("xmlns", "")
	}
	b.text.WriteString("<l:Cargo" + tag + ">")
	b.cargo(scope, append(slices.Clip(outer), own))
	b.text.WriteString("</l:Cargo>")
	if name == "Load" {
		field("Total", strconv.Itoa(len(b.records)))
	} else {
		field("Seal", "seal"+strconv.Itoa(b.IntN(100)))
	}
	b.text.WriteString("</" + prefix + name + ">")
}

func (b *batch) cargo(scope map[string]string, envelopes []map[string]string) {
	nesting := []int{2, 10, 1000}[b.IntN(3)]
	for range 1 + b.IntN([]int{150, 12, 4}[len(envelopes)-1]) {
		if b.text.WriteString(b.gap); b.OneIn(b.oddness) {
			b.text.WriteString(b.Pick(`<!--<g:Crate code="fake"/>-->`, `<?note <g:Drum/> ?>`, `<![CDATA[ ]]>`))
		}
		switch {
		case len(envelopes) < 3 && b.OneIn(nesting):
			b.envelope("Pallet", scope, envelopes)
		case b.entities && b.OneIn(8):
			b.text.WriteString("&drum;")
			b.records = append(b.records, expected{"urn:goods#Drum", `<Drum xmlns="urn:goods">Bolt &amp; Nut</Drum>`, nil, envelopes, false})
		default:
			b.record(maps.Clone(scope), envelopes)
		}
	}
}

func (b *batch) value(options ...[2]string) (spelt, meant string) {
	if b.entities && b.OneIn(4) {
		return "&co;", "Bolt & Nut"
	}
	options = append(options, values...)
	v := options[b.IntN(len(options))]
	return v[0], v[1]
}

func (b *batch) record(scope map[string]string, envelopes []map[string]string) {
	e := expected{own: map[string]string{}, envelopes: envelopes}
	local, prefix, tag, content := b.Pick("Crate", "Crate", "Crate", "Drum"), "g:", "", ""
	if e.messageType = "urn:goods#" + local; b.bad && b.OneIn(40) {
		local, e.messageType, e.bad = "Sack", "urn:goods#Sack", true
	}
	if b.OneIn(b.oddness) {
		declaration := b.Pick("xmlns", "xmlns:g", "xmlns:kinds", "xmlns:extra")
		if delete(scope, declaration); declaration == "xmlns" {
			prefix = ""
		}
		tag += " " + declaration + `="urn:goods"`
	}
	if !b.OneIn(b.oddness) {
		spelt, meant := b.value()
		quote := b.Pick(`"`, `"`, `'`)
		e.own["Code"], tag = meant, tag+" code="+quote+spelt+quote
	}
	if b.OneIn(b.oddness) {
		tag += "\n" + `xsi:type = "kinds:Fragile"`
	}
	if !b.OneIn(4) {
		content = b.content(&e)
	}
	if local != "Crate" {
		e.own, e.bad = nil, local == "Sack"
	}
	rest := ">" + content + "</" + prefix + local + ">"
	if content == "" {
		rest = b.Pick("/>", " />", rest)
	}
	b.text.WriteString("<" + prefix + local + tag + rest)
	for attribute, uri := range scope {
		tag += fmt.Sprintf(` %s="%s"`, attribute, uri)
	}
	e.body = strings.ReplaceAll("<"+prefix+local+tag+rest, "&co;", "Bolt &amp; Nut")
	b.records = append(b.records, e)
}

func (b *batch) content(e *expected) (content string) {
	if b.OneIn(2) {
		spelt, meant := b.value(textOnly...)
		e.own["Bay"], content = meant, "<To><Bay>"+spelt+"</Bay><Bay>second</Bay></To>"
	}
	fields := b.IntN(3)
	if b.OneIn(50) {
		fields = 40 // longer than a small block
	}
	for range fields {
		spelt, _ := b.value(textOnly...)
		content += b.Pick("", "\n  ") + "<AnElementWhoseNameIsLongerThanOnePiece>" + spelt + "</AnElementWhoseNameIsLongerThanOnePiece>"
	}
	if b.OneIn(b.oddness) {
		content += b.Pick(`<g:Crate code="inner"><g:Drum/></g:Crate>`, "mixed<é/>text", `<n xmlns="" xmlns:g="urn:other"><g:Drum/></n>`)
	}
	weight := fmt.Sprintf("%d.50", b.IntN(100))
	if e.own["Weight"] = weight; b.bad && b.OneIn(30) {
		weight, e.bad = "heavy", true
	}
	return content + "<Weight>" + b.Pick("", "", " ") + weight + "</Weight>"
}

// damage makes a small change that is likely to break a document.
func damage(r testkit.Random, doc string) string {
	at := r.IntN(len(doc))
	switch r.IntN(4) {
	case 0:
		return doc[:at]
	case 1:
		return doc[:at] + doc[at+1:]
	}
	return doc[:at] + r.Pick("<", "&", "]]>", "\x01", "\xff", `"`, "<!--", "<![CDATA[", "</x>", "&nope;", " a='1' a='2'", "x:", "\uFFFE") + doc[at:]
}
