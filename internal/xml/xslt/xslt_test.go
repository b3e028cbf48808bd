package xslt

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-engine/sheaf/internal/testkit"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
	"github.com/sheaf-engine/sheaf/internal/xml/xpath"
)

// stylesheet puts top-level elements, and the body of a template for the root, on its second and third lines.
func stylesheet(top, body string) string {
	return `<xsl:stylesheet version="1.0" xmlns:xsl="` + Namespace + `" xmlns:ms="` + microsoft + `" xmlns:ex="` + exslCommon + `" ` +
		`exclude-result-prefixes="ms ex"><xsl:output omit-xml-declaration="yes"/>` + "\n" + top + "\n" +
		`<xsl:template match="/">` + body + `</xsl:template></xsl:stylesheet>`
}

func load(t *testing.T, top, body string, opts Options) (*Stylesheet, error) {
	return Load(filepath.Join(testkit.Folder(t, map[string]string{"map.xsl": stylesheet(top, body)}), "map.xsl"), opts)
}

func apply(ctx context.Context, t *Transformer, source string) (string, error) {
	out, _, err := t.Transform(ctx, nil, scan.New(strings.NewReader(source), scan.Options{}), "")
	return string(out), err
}

func transform(t *testing.T, top, body, source string) (string, error) {
	sheet, err := load(t, top, body, Options{})
	if err != nil {
		return "", err
	}
	return apply(t.Context(), sheet.Transformer(), source)
}

const sample = `<r xmlns:q="urn:q" q:a="1" xml:lang="en-AU"><n>3</n><n>10</n><n>x</n><e/>é<![CDATA[😀]]></r>`

func TestExpressionsGiveWhatDotNetDoes(t *testing.T) {
	for expression, want := range map[string]string{
		"0.1 + 0.2": "0.30000000000000004", "1000000 * 1000000 * 1000000 * 1000000": "1000000000000000000000000", "-0": "0", "1 div 0": "Infinity",
		"1 div round(-0.2)": "-Infinity", "round(2.5)": "3", "round(-2.5)": "-2", "round(0.49999999999999994)": "0", "-5 mod 2": "-1", "- - 2": "2",
		"number('1e3')": "NaN", "number('+1')": "NaN", "number(' -.5 ')": "-0.5", "sum(r/n[. > 0])": "13", "r/n = 10": "true", "r/n != r/n": "true",
		"r/n > r/n": "true", "r/none != 1": "false", "r/e = false()": "false", "2 > true()": "true", "'10' > '9'": "true", "1 &lt; 2 &lt; 2": "true",
		"string-length(r/text())": "3", "substring('12345', 1.5, 2.6)": "234", "substring('12345', -1 div 0, 1 div 0)": "", "count(r/text())": "1",
		"concat(substring(r/text(), 1, 2), substring(r/text(), 3))": "é😀", "translate('--aaa--', 'aa-', 'AB')": "AAA", "substring-after('abc', '')": "abc",
		"normalize-space(' a &#10;&#9; b ')": "a b", "boolean(r[lang('EN')])": "true", "name(r/@*[1])": "q:a", "name(r/namespace::*[1])": "xml",
		"r/e/preceding-sibling::*[2]": "10", "(r/e/preceding-sibling::*)[1]": "3", "count(r/@*/following::*)": "4", "r/n[last() - 1]": "10",
		"r/n[position() = 2]": "10", "r/n[. > 0][2][1]": "10", "count(//n[1] | //n)": "3", "r/div div r/mod": "NaN", "count(r/*) * 2": "8",
		"r/*[local-name()='n'][2]": "10", "name(r/@*[local-name()='a' and namespace-uri()='urn:q'])": "q:a",
		"count(r/@*[local-name()='a' and namespace-uri()=''])": "0",
		"generate-id(r) = generate-id(r/n/..)":                 "true", "generate-id(r/none)": "", "ex:object-type(ms:node-set('a'))": "node-set",

		"1.1 * 1.1": "1.2100000000000001", "1234567890123456789": "1234567890123456700", "translate('a😀b', '😀b', '123')": "a123",
		"translate('😀😁', '😀', '😂') = '😂😁'": "true", "translate('ab', 'ab', '😀')": "😀",

		"ms:utc('2024-03-05T06:07:08+02:00')": "2024-03-05T04:07:08.000", "ms:utc('2024-03')": "2024-03---T00:00:00.000", "ms:utc('2024-02-30')": "",
		"ms:format-date('2024-03-05T23:07:08-02:00', 'd ddd MMMM yy')": "6 Wed March 24", "ms:format-date('2024-03-05', 'dd.MM', 'de')": "05.03",
		"ms:format-time('13:07:08', 'h H mm s tt')": "1 13 07 8 PM", "ms:number('1e3')": "1000", "ms:number('-INF')": "-Infinity", "ms:number('0x1')": "NaN",
		"ms:string-compare('a', 'B')": "-1", "ms:string-compare('a', 'A', 'en', 'i')": "0", "ms:string-compare('a', 'A', '', 'u')": "1",
		"ms:local-name('q:a')": "a", "name(r[ms:namespace-uri('q:a') = 'urn:q'])": "r",

		"format-number(1.005, '0.00')": "1.01", "format-number(0.125, '0.00')": "0.13", "format-number(999.999, '#,##0.00')": "1,000.00",
		"format-number(0, '#')": "", "format-number(0.5, '#.##')": ".5", "format-number(-5, 'a0b;(0)')": "(5)", "format-number(-5, 'a0b')": "-a5b",
		"format-number(0.256, '0.0%')": "25.6%", "format-number(123456789012345678, '0')": "123456789012346000", "format-number(12346, '00-00')": "123-46",
		"format-number(1 div 0, 'a0')": "Infinity", "format-number(7, '000')": "007", "format-number(0.0004, '0.00')": "0.00",
	} {
		if got, err := transform(t, "", `<xsl:value-of select="`+expression+`"/>`, sample); got != want || err != nil {
			t.Errorf("%s is %q, %v; want %q", expression, got, err, want)
		}
	}
}

func TestOutputIsSpeltAsDotNetDoes(t *testing.T) {
	for _, c := range []struct{ top, body, want string }{
		{"", `<a><xsl:value-of select="none"/></a><b><xsl:text/></b><c><xsl:copy-of select="none"/></c>`, `<a></a><b /><c />`},
		{"", `<a x="1" y="&#10;"><xsl:attribute name="x">2</xsl:attribute></a>`, `<a y="&#xA;" x="2" />`},
		{"", `<p:a xmlns:p="urn:p"><xsl:attribute name="p:b" namespace="urn:b"/></p:a>`, `<p:a xp_0:b="" xmlns:p="urn:p" xmlns:xp_0="urn:b" />`},
		{"", `<a xmlns="urn:d"><xsl:copy-of select="r/e"/></a>`, `<a xmlns="urn:d"><e xmlns="" xmlns:q="urn:q" /></a>`},
		{"", `<xsl:comment>a--b-</xsl:comment>`, `<!--a- -b- -->`},
		{`<xsl:output indent="yes"/>`, `<a><b><c/></b><d>t<e/></d></a>`, "<a>\n  <b>\n    <c />\n  </b>\n  <d>t<e /></d>\n</a>"},
		{`<xsl:output cdata-section-elements="a"/>`, `<a>]]<xsl:text>&gt;</xsl:text></a>`, `<a><![CDATA[]]]]><![CDATA[>]]></a>`},
		{`<xsl:output encoding="ISO-8859-1"/>`, `<a><xsl:value-of select="r/text()"/></a>`, "<a>\xE9&#x1F600;</a>"},
		{`<xsl:output encoding="utf-16" method="text"/>`, `é`, "\xFF\xFE\xE9\x00"},
		{`<xsl:variable name="v"><xsl:text disable-output-escaping="yes">&lt;</xsl:text>&lt;</xsl:variable>`, `<xsl:copy-of select="$v"/>`, `<&lt;`},
		{
			`<xsl:variable name="v"><a><xsl:value-of select="none"/></a><b/><xsl:text disable-output-escaping="yes">&lt;</xsl:text></xsl:variable>`,
			`<xsl:copy-of select="$v"/><xsl:copy-of select="ms:node-set($v)"/>`, `<a></a><b /><<a /><b />&lt;`,
		},
		{
			`<xsl:variable name="v"><xsl:value-of select="none"/></xsl:variable><xsl:variable name="w"><xsl:if test="none">.</xsl:if></xsl:variable>`,
			`<a><xsl:copy-of select="$v"/></a><a><xsl:copy-of select="$w"/></a>`, `<a></a><a />`,
		},
		{
			`<xsl:variable name="v">t<p:a xmlns:p="urn:p" b="1"><c><xsl:value-of select="''"/></c></p:a>` +
				`<xsl:text disable-output-escaping="yes">&lt;</xsl:text></xsl:variable>` +
				`<xsl:variable name="w"><xsl:comment>c</xsl:comment><xsl:copy-of select="$v"/><xsl:copy-of select="$v"/><d><xsl:copy-of select="$v"/>u</d></xsl:variable>`,
			`<xsl:copy-of select="$w"/><xsl:value-of select="count(ms:node-set($w)/text() | ms:node-set($w)/d//c/../../self::d)"/>`,
			"<!--c-->" + strings.ReplaceAll("tA<tA<<d>tA<u</d>4", "A", `<p:a b="1" xmlns:p="urn:p"><c></c></p:a>`),
		},
		{`<xsl:variable name="v">t</xsl:variable><xsl:variable name="w" select="$v"/>`, `<xsl:value-of select="count(ms:node-set($v) | ex:node-set($w))"/>`, "1"},
		{`<xsl:variable name="v" select="document('none')"/>`, `<xsl:variable name="w" select="document('none')"/>unread`, "unread"},
		{"", `<xsl:if test="none"><xsl:value-of select="format-number(1, '0.0.0')"/></xsl:if>dead`, "dead"},
		{`<xsl:template match="r" priority="+1">a</xsl:template><xsl:template match="r">b</xsl:template>`, `<xsl:apply-templates/>`, "a"},
		{"", `<xsl:for-each select="r/n" xml:space="preserve"> <xsl:sort/> <xsl:value-of select="."/></xsl:for-each>`, "  10  3  x"},
		{
			`<xsl:template match="*"><xsl:value-of select="position()"/><xsl:apply-templates select="following-sibling::*[1]"/></xsl:template>`,
			`<xsl:for-each select="r/n"><xsl:apply-templates select="."/><xsl:value-of select="concat(':', ., position(), ' ')"/></xsl:for-each>`,
			"1111:31 111:102 11:x3 ",
		},
		{
			`<xsl:variable name="v"><i>b</i><i>Z</i><i>A</i><i>é</i><i>a</i><i>B</i></xsl:variable>`,
			`<xsl:for-each select="ms:node-set($v)/i"><xsl:sort/><xsl:value-of select="."/></xsl:for-each>`, "aAbBéZ",
		},
		{"", `<xsl:for-each select="r/*"><xsl:number level="any" count="n|e" from="n[. > 0]"/>,</xsl:for-each>`, ",1,1,2,"},
	} {
		if got, err := transform(t, c.top, c.body, sample); got != c.want || err != nil {
			t.Errorf("%s gives %q, %v; want %q", c.body, got, err, c.want)
		}
	}
}

func TestFaultsGiveTheirLine(t *testing.T) {
	const again = `<xsl:template name="t"><xsl:param name="p" select="'x'"/><xsl:call-template name="t">`
	for _, c := range []struct{ top, body, want string }{
		{"", `<xsl:value-of selct="a"/>`, ":3: xsl:value-of needs the attribute select"},
		{"", `<xsl:if test="a" tset="b"/>`, "did you mean test?"},
		{"", `<xsl:foreach select="a"/>`, "did you mean for-each?"},
		{"", `<a b="{c"/>`, "braces"},
		{"", `<xsl:if test="a[b"/>`, `in "a[b": expected ] but the expression ends`},
		{"", `<xsl:if test="p:a"/>`, "the prefix p is not declared"},
		{"", `<xsl:if test="upper-case(a)"/>`, "XSLT 1.0 has no function upper-case()"},
		{"", `<xsl:if test="ms:type-is(a)"/>`, "type-is() of urn:schemas-microsoft-com:xslt is not supported"},
		{`<xsl:variable name="total" select="1"/>`, `<xsl:if test="$totl"/>`, "did you mean total?"},
		{`<xsl:variable name="v"><a/></xsl:variable>`, `<xsl:if test="$v/a"/>`, "node-set() first"},
		{`<xsl:variable name="a" select="$b"/><xsl:variable name="b" select="$a"/>`, "", ":2: $a is defined by way of itself"},
		{`<ms:script language="C#" implements-prefix="ms">int F( { return 1; }</ms:script>`, "", ":2: expected a type"},
		{`<xsl:include href="map.xsl"/>`, "", "includes itself"},
		{`<xsl:include href="https://example.invalid/a.xsl"/>`, "", "nothing is ever fetched"},
		{`<xsl:attribute-set name="s" use-attribute-sets="t"/><xsl:attribute-set name="t" use-attribute-sets="s"/>`, "", ":2: the attribute set s uses itself"},
		{`<xsl:strip-space elements="r|s"/>`, "", `expected names of elements but found "r|s"`},
		{`<xsl:variable name="v"><xsl:message terminate="yes">unread</xsl:message></xsl:variable>`, "", "itself: unread"},
		{"", `<xsl:value-of select="ms:format-date('2024-03-05', 'MMMM', 'de')"/>`, "only in English"},
		{"<a>", "", "map.xsl:3: expected </a>"},
		{"", `<a><b/><xsl:attribute name="c"/></a>`, ":3: the attribute c comes after the content of <a> has begun"},
		{"", `<xsl:element name="{r/n}"/>`, `"3" cannot be the name of an element`},
		{"", `<xsl:value-of select="substring(r/text(), 1, 2)"/>`, "in half"},
		{"", `<xsl:message terminate="yes">no <xsl:value-of select="r/n"/></xsl:message>`, "the map stopped itself: no 3"},
		{`<xsl:output method="text" encoding="us-ascii"/>`, "é", `cannot spell the character 'é'`},

		{again + `</xsl:call-template></xsl:template>`, `<xsl:call-template name="t"/>`, "times in a row"},
		{again + `</xsl:call-template>.</xsl:template>`, `<xsl:call-template name="t"/>`, ":2: templates and their instructions are more than 300000 deep"},
		{again + `<xsl:with-param name="p" select="concat('x', $p)"/></xsl:call-template></xsl:template>`, `<xsl:call-template name="t"/>`, "have in all passed"},
		{again + `<xsl:with-param name="p" select="concat($p, $p)"/></xsl:call-template></xsl:template>`, `<xsl:call-template name="t"/>`, "limit of 128 MiB"},
		{again + `<xsl:with-param name="p"><a/><xsl:copy-of select="$p"/><xsl:copy-of select="$p"/></xsl:with-param></xsl:call-template></xsl:template>`,
			`<xsl:call-template name="t"/>`, "limit of 128 MiB"},
		{"", strings.Repeat(`<xsl:for-each select="//node()">`, 12) + strings.Repeat("x", 10000) + strings.Repeat(`</xsl:for-each>`, 12), "what it writes"},
	} {
		if _, err := transform(t, c.top, c.body, sample); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.80s%.80s: got %v, want %q", c.top, c.body, err, c.want)
		}
	}
}

func TestFailureLeavesNothingForTheNextDocument(t *testing.T) {
	sheet, err := load(t, `<xsl:key name="k" match="*" use="name()"/><xsl:variable name="g" select="count(//*)"/>`,
		`<a><xsl:variable name="v"><b><xsl:if test="bad"><xsl:message terminate="yes"/></xsl:if></b></xsl:variable>`+
			`<xsl:value-of select="concat($g, count(key('k', 'n')))"/></a>`, Options{})
	if err != nil {
		t.Fatal(err)
	}
	transformer := sheet.Transformer()
	for _, c := range [][2]string{{sample, "<a>53</a>"}, {"<bad/>", ""}, {"<n/>", "<a>11</a>"}, {"<cut>", ""}, {sample, "<a>53</a>"}} {
		if got, err := apply(t.Context(), transformer, c[0]); got != c[1] || (err == nil) != (got != "") {
			t.Errorf("%s gives %q, %v", c[0], got, err)
		}
	}
}

func TestWorkThatNeverEndsCanBeStopped(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, body := range []string{
		strings.Repeat(`<xsl:for-each select="//node()">`, 40) + strings.Repeat(`</xsl:for-each>`, 40),
		`<xsl:value-of select="` + strings.Repeat("count(//node()[0 &lt; ", 40) + "count(current())" + strings.Repeat("])", 40) + `"/>`,
	} {
		sheet, _ := load(t, "", body, Options{})
		if _, err := apply(ctx, sheet.Transformer(), sample); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	}
}

func TestOnlyFilesInItsFoldersAreRead(t *testing.T) {
	dir := testkit.Folder(t, map[string]string{
		"maps/map.xsl": stylesheet("", `<xsl:value-of select="document(string(/*))"/>`), "maps/Data/codes.xml": "<c>one</c>", "secret.xml": "<s>secret</s>",
	})
	if err := os.Symlink(filepath.Join(dir, "secret.xml"), filepath.Join(dir, "maps", "link.xml")); err != nil {
		t.Fatal(err)
	}
	sheet, err := Load(filepath.Join(dir, "maps", "map.xsl"), Options{})
	if err != nil {
		t.Fatal(err)
	}
	transformer := sheet.Transformer()
	for reference, want := range map[string]string{
		`Data\codes.xml`: "one", "data/CODES.xml": "one", "none.xml": "no such file", "../secret.xml": "within the folders", "link.xml": "within the folders",
		"file://" + filepath.Join(dir, "secret.xml"): "within the folders", "%2E%2E/secret.xml": "within the folders", "http://example.invalid/": "never fetched",
	} {
		got, err := apply(t.Context(), transformer, "<a>"+reference+"</a>")
		if got != want && !strings.Contains(strings.Replace(fmt.Sprint(err), "nothing is ever", "never", 1), want) {
			t.Errorf("%s gives %q, %v", reference, got, err)
		}
	}

	if err := os.WriteFile(filepath.Join(dir, "maps", "Data", "codes.xml"), []byte("<c>changed</c>"), 0o666); err != nil {
		t.Fatal(err)
	}
	for _, l := range transformer.run.loaded {
		l.checked = time.Time{}
	}
	if got, _ := apply(t.Context(), transformer, "<a>Data/codes.xml</a>"); got != "changed" {
		t.Errorf("a file that has changed gives %q", got)
	}
}

func TestExtensionFunctionsRunOnceEachInOrderEvenIfUnread(t *testing.T) {
	var calls []string
	opts := Options{Extension: func(name tree.Name) (xpath.Function, bool) {
		return xpath.Function{Least: 1, Most: 1, Make: func(args []*xpath.Expr) *xpath.Expr {
			return xpath.StringExpr(func(c *xpath.Context) string {
				calls = append(calls, args[0].String(c))
				return ""
			})
		}}, name.Local == "note"
	}}
	sheet, err := load(t, `<xsl:variable name="g" select="ex:note('g')"/>`,
		`<xsl:variable name="a" select="ex:note('a')"/><xsl:value-of select="concat($a, $a)"/><xsl:if test="r/n[ex:note('p')]"/>`, opts)
	if err == nil {
		_, err = apply(t.Context(), sheet.Transformer(), sample)
	}
	if got := strings.Join(calls, ""); got != "gappp" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

// TestUsualIdiomsTakeLinearTime would run for many minutes, and so meet the timeout of go test, if any were quadratic.
func TestUsualIdiomsTakeLinearTime(t *testing.T) {
	const n = 250_000
	var source strings.Builder
	for i := range n {
		fmt.Fprintf(&source, `<i few="%d" many="%d"><c/></i>`, i%2, i/2)
	}
	const top = `<xsl:key name="few" match="i" use="@few"/><xsl:key name="many" match="i" use="@many"/><xsl:variable name="all" select="//i"/>` +
		`<xsl:template match="i[position() mod 2 = 0]">.</xsl:template>` +
		`<xsl:template match="*[position() mod 2 = 0]" mode="down">.<xsl:apply-templates mode="down"/></xsl:template>`
	const backwards = `<xsl:sort select="position()" data-type="number" order="descending"/>`
	const underIt = "following-sibling::i[generate-id(preceding-sibling::i[@few = 0][1]) = generate-id(current())]"
	each := func(nodes, body string) string {
		return `<xsl:for-each select="` + nodes + `">` + body + `</xsl:for-each>`
	}
	for body, want := range map[string]int{
		each("r/i[count(. | key('few', @few)[1]) = 1]", "."):                                                        2,
		each("r/i[generate-id() = generate-id(key('few', @few))]", "."):                                             2,
		each("r/i[generate-id() = generate-id(key('many', @many)[last()])]", "."):                                   n / 2,
		each("r/i[count(. | key('few', 1)) = count(key('few', 1))]", "."):                                           n / 2,
		each("r/i[@many != preceding-sibling::i[1]/@many]", "."):                                                    n/2 - 1,
		each("r/i[following-sibling::i[@few = 1][1] and preceding::i]", "."):                                        n - 2,
		each("r/i", `<xsl:variable name="p" select="position()"/><xsl:value-of select="$all[$p]/@few"/>`):           n,
		each("r/i", `<xsl:variable name="v"><xsl:number/><xsl:number level="any"/></xsl:variable>.`):                n,
		each("r/i[not(@few = preceding-sibling::i/@few)]", "."):                                                     2,
		each("r/i[following-sibling::i[position() &lt; 3 and @few = 0]/@many > -1]", "."):                           n - 2,
		each("r/i[../i/@few = 0 and 1 = $all/@few and $all[@few = 1] and (../i | ../j)]", "."):                      n,
		each("r/i", `<xsl:value-of select="concat(../i[@few = 1]/@few, //i/@few, $all[@few = 1][1]/@few)"/>`):       3 * n,
		`<xsl:apply-templates select="r/i" mode="down"/>`:                                                           n / 2,
		each("r/i", backwards+`<xsl:variable name="v"><xsl:number/></xsl:variable><xsl:value-of select="$v > 0"/>`): 4 * n,
		each("r/i[@few = 0]", each(underIt, ".")):                                                                   n - 1,
		`<xsl:apply-templates select="r/i"/>`:                                                                       n / 2,
		`<xsl:value-of select="r/i/@many = r/i/@few[. > 5] or r/i/@many > r/i/@many or r/i/@few != r/i/@few"/>`:     4,
	} {
		if got, err := transform(t, top, body, "<r>"+source.String()+"</r>"); len(got) != want || err != nil {
			t.Errorf("%s wrote %d bytes, %v; want %d", body, len(got), err, want)
		}
	}
}

func TestTheBestOfVeryManyTemplatesIsChosen(t *testing.T) {
	top := `<xsl:template match="f" priority="-1">-</xsl:template><xsl:template match="b/f" priority="1">b</xsl:template>`
	for i := range 40 {
		top += fmt.Sprintf(`<xsl:template match="f[@n = %d]">%[1]d </xsl:template><xsl:template match="*[local-name() = 'g%[1]d']">g%[1]d </xsl:template>`, i)
	}
	top += `<xsl:template match="f[v = 'x']">last </xsl:template>`
	const source = `<r><f n="07"/><f n="8"><v/><v>x</v></f><g9/><b><f n="1"/></b><f n="x"/></r>`
	if got, err := transform(t, top, `<xsl:apply-templates/>`, source); got != "7 last g9 b-" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestLaterVersionsFailOnlyWhereTheyAreUsed(t *testing.T) {
	for _, c := range [][3]string{
		{`<xsl:template match="r" mode="#all">a</xsl:template>`, `<xsl:apply-templates mode="#current"/>`, "a"},
		{`<xsl:key name="k" match="element(r)"><a/></xsl:key>`, `<xsl:if test="none"><xsl:value-of>a</xsl:value-of><a b="{"/></xsl:if>b`, "b"},
		{"", `<xsl:for-each select="r/n"><xsl:sort order="up" data-type="date"/><xsl:value-of select="."/></xsl:for-each>`, "103x"},
		{"", `<xsl:template><xsl:fallback>c</xsl:fallback></xsl:template>`, "c"},
		{`<xsl:template match="r[a eq 1]"/>`, `<xsl:apply-templates/>`, ""},
		{"", `<xsl:value-of/>`, ""},
	} {
		dir := testkit.Folder(t, map[string]string{"map.xsl": strings.Replace(stylesheet(c[0], c[1]), "1.0", "2.0", 1)})
		sheet, err := Load(filepath.Join(dir, "map.xsl"), Options{})
		if err != nil {
			t.Fatal(err)
		}
		if got, err := apply(t.Context(), sheet.Transformer(), sample); got != c[2] || (err == nil) != (got != "") {
			t.Errorf("%s%s gives %q, %v", c[0], c[1], got, err)
		}
	}
}

func TestKeysOfKeptDocumentsFollowEachSource(t *testing.T) {
	dir := testkit.Folder(t, map[string]string{"a.xml": "<a/>", "codes.xml": "<c><i/></c>", "map.xsl": stylesheet(
		`<xsl:variable name="g" select="name(*)"/><xsl:key name="g" match="i" use="$g"/><xsl:key name="id" match="i" use="generate-id(..)"/>`,
		`<xsl:if test="b and document('a.xml')"/><xsl:for-each select="document('codes.xml')/c">`+
			`<xsl:value-of select="concat(count(key('g', $g)), count(key('id', generate-id())))"/></xsl:for-each>`)})
	sheet, err := Load(filepath.Join(dir, "map.xsl"), Options{})
	if err != nil {
		t.Fatal(err)
	}
	transformer := sheet.Transformer()
	for _, source := range []string{"<a/>", "<b/>", "<a/>"} {
		if got, err := apply(t.Context(), transformer, source); got != "11" {
			t.Errorf("%s gives %q, %v", source, got, err)
		}
	}
}

// FuzzStylesheet checks that whatever loads either fails cleanly or writes XML that is well-formed.
func FuzzStylesheet(f *testing.F) {
	f.Add(`<xsl:key name="k" match="n[2]|@*" use="."/>`, `<a b="{key('k',1)/..}"><xsl:copy-of select="//@*|r/namespace::*"/><xsl:number format="i.A"/></a>`)
	f.Add(`<xsl:template match="*"><xsl:copy><xsl:apply-templates><xsl:sort/></xsl:apply-templates></xsl:copy></xsl:template>`, `<xsl:apply-templates/>`)
	f.Add("", `<xsl:element name="p:{name(*)}" namespace="u"><xsl:attribute name="p:a" namespace="v"><xsl:value-of select="format-number(-1.5,'#,0.0;(0)')"/>`+
		`</xsl:attribute></xsl:element>`)
	f.Fuzz(func(t *testing.T, top, body string) {
		sheet, err := load(t, top, body, Options{})
		if err != nil {
			return
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		transformer := sheet.Transformer()
		transformer.Output = transformer.Output.AsRecord()
		out, result, err := transformer.Transform(ctx, nil, scan.New(strings.NewReader(sample), scan.Options{}), "")
		if err == nil && result.Document {
			if err := scan.Check(strings.NewReader(string(out)), 0, scan.Sharing{}); err != nil {
				t.Errorf("%v in %s", err, out)
			}
		}
	})
}
