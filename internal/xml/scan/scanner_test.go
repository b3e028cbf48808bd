package scan

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestFaultsSayWhereAndWhy(t *testing.T) {
	manyAttributes := func(n int, format string) string {
		var b strings.Builder
		for i := range n {
			fmt.Fprintf(&b, format, i)
		}
		return b.String()
	}
	laughs := `<!DOCTYPE a [<!ENTITY e0 "">`
	for i := range 12 {
		laughs += fmt.Sprintf(`<!ENTITY e%d "%s">`, i+1, strings.Repeat(fmt.Sprintf("&e%d;", i), 10))
	}
	for _, c := range []struct{ doc, want string }{
		{"", "1:1: expected a root element"},
		{"id,name\n1,a", `1:1: expected XML, which starts with "<"`},
		{"\n<?xml version='1.0'?><a/>", "2:1: an XML declaration must be the very first thing"},
		{"<a/><a/>", "1:5: expected the input to end with its root element"},
		{"<a>\r\n\r<b>\n東京<c>", "4:6: expected </c> (for the start tag on line 4) but the input ends"},
		{"<a>\n<!-- open\n\n</a>", `4:5: expected "-->" (for the comment on line 2)`},
		{"<a>R&D</a>", `1:5: expected a reference such as &amp; but found a bare "&"`},
		{"<a>1 < 2</a>", `1:7: expected an element name after "<"`},
		{"<a>&nbsp;</a>", "1:4: entity &nbsp; is not declared"},
		{"<a>&#0;</a>", "1:4: this reference is to a character that XML does not allow"},
		{"<a>]]></a>", `1:4: "]]>" is not allowed in text`},
		{"<a>caf\xE9</a>", "1:7: expected UTF-8 but found byte 0xE9"},
		{"<a/>\xE2\x82", "1:5: expected UTF-8 but found byte 0xE2"},
		{"<a>\x1B</a>", "1:4: character U+001B is not allowed"},
		{"<a b=1/>", "1:6: expected a quoted value for attribute b"},
		{"<a><p:b/></a>", "1:5: prefix p in p:b is not declared"},
		{"<a><b xmlns:p='u'><p:c></p:c></b><b><p:c></p:c></b></a>", "1:38: prefix p in p:c is not declared"},
		{"<a xmlns:p='u' xmlns:q='&#117;' p:x='' q:x=''/>", "1:40: attribute q:x appears twice"},
		{"<a" + manyAttributes(5000, " a%d=''") + "\na77=''/>", "2:1: attribute a77 appears twice"},
		{"<a" + manyAttributes(MaxAttributes+1, " a%d=''") + "/>", "more attributes than the limit"},
		{"<a xmlns='" + strings.Repeat("u", MaxNamespace+1) + "'/>", "namespace is longer than the limit"},
		{strings.Repeat("<a>", MaxDepth+1), "1:30001: elements are nested deeper than the limit"},
		{laughs + "]><a>&e12;</a>", "entity expansion is over the limit"},
		{laughs + "]><a b='&e12;'/>", "entity expansion is over the limit"},
		{"<!DOCTYPE a [<!ENTITY e '&e;'>]>\n<a>&e;</a>", "2:4: entity e refers to itself"},
		{"<!DOCTYPE a [<!--" + strings.Repeat(" ", MaxDoctype) + "-->]><a/>", "1:1: the DOCTYPE is longer than the limit"},
		{"<?xml version='1.0'" + strings.Repeat(" ", 1100) + "encoding='ISO-8859-1'?><a/>", "1:1: expected a declaration like"},
		{`<?xml version="1.0" encoding="klingon"?><a/>`, `the declared encoding "klingon" is not supported`},
		{"<?xml version='1.0' encoding='us-ascii'?>\n<a>caf\xE9</a>", "2:7: expected us-ascii but found bytes that are not"},
		{"\xFF\xFE<\x00a\x00>\x00\x00\xD8<\x00", "1:4: expected UTF-16 but found bytes that are not"},
		{"\xFF\xFE<\x00a\x00/\x00>\x00\n", "1:5: the input ends in the middle of a UTF-16 character"},
	} {
		ways := []Sharing{{Cores: 1}, {Cores: 3, Block: 4096}}
		if len(c.doc) < 1000 {
			ways = append(ways, Sharing{Cores: 2, Block: 1})
		}
		for _, how := range ways {
			if got := errorText(check(t, []byte(c.doc), how)); !strings.Contains(got, c.want) {
				t.Errorf("%.60q with %+v:\ngot  %s\nwant %s", c.doc, how, got, c.want)
			}
		}
	}
}

func TestLimitsAdmitWhatIsJustWithin(t *testing.T) {
	var declarations strings.Builder
	for i := range MaxAttributes {
		fmt.Fprintf(&declarations, ` xmlns:aLongPrefix%d="urn:%[1]d"`, i)
	}
	for _, doc := range []string{
		strings.Repeat("<a>", MaxDepth) + strings.Repeat("</a>", MaxDepth),
		"<aLongPrefix0:a" + declarations.String() + "><aLongPrefix99999:b/></aLongPrefix0:a>",
	} {
		if err := check(t, []byte(doc), Sharing{}); err != nil {
			t.Error(err)
		}
	}
}

func TestReadFailureIsNotTakenForTheEnd(t *testing.T) {
	broken := fmt.Errorf("connection lost: %w", io.EOF)
	for _, doc := range []string{"", "<a><b", "<a/>"} {
		text, _ := Decode(io.MultiReader(strings.NewReader(doc), iotest.ErrReader(broken)))
		if err := Check(text, 0, Sharing{}); !errors.Is(err, broken) {
			t.Errorf("after %q: %v", doc, err)
		}
	}
}

func TestTokensCostNoAllocation(t *testing.T) {
	const record = `<p:b xmlns:q="urn:q" q:c="1" d='&lt;'>text &amp; <![CDATA[x]]><!--c--><?pi?><é/></p:b>`
	doc := []byte(`<a xmlns:p="urn:p">` + strings.Repeat(record, 200) + "</a>")
	var s Scanner
	allocations := testing.AllocsPerRun(5, func() {
		for s.ResetBytes(doc, Options{}); s.Next() != EOF; {
			if s.Err() != nil {
				t.Fatal(s.Err())
			}
		}
	})
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestManyNamespacesAreCarriedOnlyWhereMentioned(t *testing.T) {
	doc := `<a xmlns="urn:default"`
	for i := range 500 {
		doc += fmt.Sprintf(` xmlns:p%d="urn:%[1]d"`, i)
	}
	s := New(strings.NewReader(doc+`><p1:b type="p2:T" xmlns:p3="own"><p3:c>1-p4:x p2:y</p3:c></p1:b></a>`), Options{})
	s.Read()
	s.Read()
	s.Keep()
	for s.SkipTo(1) == More {
		s.Fill(blockSize)
	}
	const want = `<p1:b type="p2:T" xmlns:p3="own" xmlns="urn:default" xmlns:p1="urn:1" xmlns:p2="urn:2" xmlns:p4="urn:4">` +
		`<p3:c>1-p4:x p2:y</p3:c></p1:b>`
	if got, _ := s.AppendKept(nil); string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// FuzzScanner demands one verdict however the input is cut up, and that the root,
// once cut out of its DTD, means what it did in place.
func FuzzScanner(f *testing.F) {
	f.Add([]byte(`<?xml version="1.0"?><a xmlns:p="u" p:b='&#65;'><![CDATA[<]]><!--c--><?p d?>é&amp;` + strings.Repeat("<b c='1'>x</b>", 12) + "</a>"))
	f.Add([]byte(`<!DOCTYPE a [<!ENTITY % p "<!ENTITY e '<b>]]&#38;#13;</b>'>">%p;<!ATTLIST b c NMTOKENS " x  y"><!ELEMENT a (b|c)*>]><a>&e;></a>`))
	f.Add([]byte("\xFE\xFF\x00<\x00a\x00/\x00>"))
	f.Fuzz(func(t *testing.T, doc []byte) {
		verdict := errorText(check(t, doc, Sharing{Cores: 1}))
		for _, how := range []Sharing{{Cores: 1, Block: 1}, {Cores: 2, Block: 48}} {
			if got := errorText(check(t, doc, how)); got != verdict {
				t.Fatalf("with %+v: %s\nall at once: %s", how, got, verdict)
			}
		}
		if verdict != "" {
			return
		}
		text, _ := Decode(bytes.NewReader(doc))
		inPlace, kept := canonical(t, New(text, Options{SkipUnread: true}))
		if alone, _ := canonical(t, New(bytes.NewReader(kept), Options{})); alone != inPlace && !strings.Contains(inPlace, "<?") {
			t.Errorf("in place %q\ncut out  %q", inPlace, alone)
		}
	})
}

func TestOnlyBadBytesAreTakenForTheReplacementCharacter(t *testing.T) {
	const declared = `<?xml version="1.0" encoding="GB18030"?>`
	for input, want := range map[string]string{
		"\xFF\xFE\x00\x00a\x00\x00\x00\xFD\xFF\x00\x00b\x00\x00\x00": "a\uFFFDb",
		"\x00\x00\xFE\xFF\x00\x00\xFF\xFD\x00\x00\xD8\x00":           "\uFFFD and a fault",
		declared + "\x84\x31\xA4\x37\x84\x31\xA4\x37":                declared + "\uFFFD\uFFFD",
		declared + "\x81\x84\x31\xA4\x37":                            declared + "\u4E9C1 and a fault",
		`<?xml version="1.0" encoding="windows-1252"?>` + "\x81":     `<?xml version="1.0" encoding="windows-1252"?> and a fault`,
	} {
		for _, r := range []io.Reader{strings.NewReader(input), iotest.OneByteReader(strings.NewReader(input))} {
			text, _ := Decode(r)
			got, err := io.ReadAll(text)
			if err != nil {
				got = append(got, " and a fault"...)
			}
			if string(got) != want {
				t.Errorf("%q gives %q", input, got)
			}
		}
	}
}

// FuzzSkip demands that passing over content gives the verdict that reading its tokens does.
func FuzzSkip(f *testing.F) {
	for _, content := range []string{
		`<b c="1"/><b c="2" >x</b><b /><!--c--><![CDATA[]]]><x]]>`, `<b c="1"d="2"/>`, `<b c="1" c="2"/>`, `<b c="<"/>`, `<b c="&"/>`, `<b c="1"/ >`,
		`<b xmlns="&#0;"/>`, `<b xmlns:p="u"/><p:b/>`, `<b p:c="1"/>`, `<!--a--b-->`, `<!--->`, `<![CDATA[]]`, `<b c=1/>`, `<b 1="c"/>`,
	} {
		f.Add([]byte("<a>" + content + "</a>"))
	}
	f.Fuzz(func(t *testing.T, doc []byte) {
		var verdicts [2]string
		for i := range verdicts {
			var s Scanner
			s.ResetBytes(doc, Options{MaxSize: 40})
			for k := s.Next(); k != EOF && k != Failed; k = s.Next() {
				if k == StartTag && i == 1 {
					s.SkipTo(0)
				}
			}
			verdicts[i] = fmt.Sprint(s.Err())
		}
		if verdicts[0] != verdicts[1] {
			t.Errorf("read: %s\nskipped: %s", verdicts[0], verdicts[1])
		}
	})
}
