package xslt

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/sheaf-engine/sheaf/internal/xml/tree"
	"github.com/sheaf-engine/sheaf/internal/xml/xpath"
)

func TestEndlessRecursionFitsTheStackHoweverItIsNested(t *testing.T) {
	defer debug.SetMaxStack(debug.SetMaxStack(256 << 20)) // half of what would end the process
	for _, around := range [][2]string{
		{`<xsl:for-each select=".">.`, `</xsl:for-each>`}, {`<xsl:if test="1">`, `.</xsl:if>`}, {`<a>.`, `</a>`},
		{`<xsl:call-template name="u"><xsl:with-param name="p">.`, `</xsl:with-param></xsl:call-template>`},
		{`<xsl:apply-templates mode="m"><xsl:with-param name="p">.`, `</xsl:with-param></xsl:apply-templates>`},
	} {
		for _, nesting := range []int{1, 40} {
			body := strings.Repeat(around[0], nesting) + `<xsl:apply-templates select="/"/>` + strings.Repeat(around[1], nesting)
			if _, err := transform(t, `<xsl:template name="u"/>`, body, "<r/>"); err == nil || !strings.Contains(err.Error(), "deep") {
				t.Errorf("%d of %s: got %v", nesting, around[0], err)
			}
		}
	}
}

// Each of these would take gigabytes in a place that is neither a variable nor the output.
func TestEveryWayToFillMemoryMeetsALimit(t *testing.T) {
	source := "<r>" + strings.Repeat("<i/>", 2000) + "<t>" + strings.Repeat("x", 1<<20) + "</t></r>"
	const start = `<xsl:call-template name="t"/>`
	again := func(body string) string { return `<xsl:template name="t">` + body + `</xsl:template>` }
	each := func(body string) string { return `<xsl:for-each select="r/i">` + body + `</xsl:for-each>` }
	for _, c := range [][3]string{
		{"", `<a>` + each(`<xsl:attribute name="a{position()}"><xsl:value-of select="/"/></xsl:attribute>`) + `</a>`, "what it writes"},
		{again(`<xsl:variable name="v"><xsl:value-of select="/"/>` + start + `</xsl:variable><xsl:copy-of select="$v"/>`), start, "what it writes"},
		{again(`<a b="{/}"><xsl:attribute name="c">` + start + `</xsl:attribute></a>`), start, "can hold only text"},
		{`<xsl:key name="k" match="i" use="concat(/, generate-id())"/>`, `<xsl:value-of select="key('k', 1)"/>`, "the values of a key"},
		{"", each(`<xsl:variable name="v"><xsl:element name="a" namespace="{/}{position()}"/></xsl:variable><xsl:if test="$v"/>`), "the names that it makes"},
		{"", `<xsl:number value="1" format="{/}"/>`, "at most 64 KiB"},
		{"", `<xsl:value-of select="format-number(1, /)"/>`, "at most 64 KiB"},
		{"", `<xsl:value-of select="(r)` + strings.Repeat("[i]", 3000) + `"/>`, "nests more than 2000 deep"},
	} {
		if _, err := transform(t, c[0], c[1], source); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%.80s%.80s: got %.300v, want %q", c[0], c[1], err, c[2])
		}
	}
}

// Each of these makes far more than may be in use at once, but needs little of it for long.
func TestLongRecursionsKeepOnlyWhatTheyNeed(t *testing.T) {
	const n = 20_000
	source := "<r>" + strings.Repeat("<i>1</i>", n) + "</r>"
	loop := func(test, next, after string) string {
		return `<xsl:template name="t"><xsl:param name="n"/><xsl:param name="sum"/><xsl:choose><xsl:when test="` + test + `">` +
			`<xsl:call-template name="t">` + next + `</xsl:call-template>` + after + `</xsl:when>` +
			`<xsl:otherwise><xsl:value-of select="string-length($sum)"/></xsl:otherwise></xsl:choose></xsl:template>`
	}
	start := func(n string) string {
		return `<xsl:call-template name="t"><xsl:with-param name="n" select="` + n + `"/></xsl:call-template>`
	}
	const rest, less = `<xsl:with-param name="n" select="$n[position() > 1]"/>`, `<xsl:with-param name="n" select="$n - 1"/>`
	const more = `<xsl:with-param name="sum">xx<xsl:if test="1"><xsl:value-of select="$sum"/></xsl:if></xsl:with-param>`
	const notLast = `<xsl:if test="0"/>`
	for _, c := range []struct {
		top, body string
		want      int
	}{
		{loop("concat(/r, '.') and $n", less, notLast), start("20000"), 0},
		{loop("$n", rest, notLast), start("r/i"), 0},
		{loop("$n", rest+more, ""), start("r/i"), 2 * n},
		{loop("$n", less, ""), start("1000000"), 0},
		{loop("$n", less+`<xsl:with-param name="sum"><xsl:copy-of select="$sum"/><a b="{/r}">x</a></xsl:with-param>`, ""), start("200"), 200},
		{
			`<xsl:template match="i"><xsl:param name="sum"/><xsl:if test="not(following::i)"><xsl:value-of select="string-length($sum)"/></xsl:if>` +
				`<xsl:apply-templates select="following::i[1]">` + more + `</xsl:apply-templates></xsl:template>`,
			`<xsl:apply-templates select="r/i[1]"/>`, 2*n - 2,
		},
	} {
		if got, err := transform(t, c.top, c.body, source); got != fmt.Sprint(c.want) {
			t.Errorf("%s gives %q, %v", c.top, got, err)
		}
	}
}

func TestIndexedFragmentsAreLetGo(t *testing.T) {
	var live runtime.MemStats
	measure := xpath.Function{Make: func([]*xpath.Expr) *xpath.Expr {
		return xpath.BoolExpr(func(*xpath.Context) bool {
			runtime.GC()
			runtime.ReadMemStats(&live)
			return true
		})
	}}
	sheet, err := load(t, `<xsl:key name="k" match="a" use="1"/>`,
		`<xsl:for-each select="r/i"><xsl:variable name="v"><a><xsl:value-of select="/r"/></a></xsl:variable>`+
			`<xsl:for-each select="ms:node-set($v)"><xsl:if test="key('k', 1)"/></xsl:for-each></xsl:for-each><xsl:if test="ex:measure()"/>`,
		Options{Extension: func(tree.Name) (xpath.Function, bool) { return measure, true }})
	if err == nil {
		_, err = apply(t.Context(), sheet.Transformer(), "<r>"+strings.Repeat("<i>"+strings.Repeat("x", 1000)+"</i>", 500)+"</r>")
	}
	if err != nil || live.HeapAlloc == 0 || live.HeapAlloc > 100<<20 {
		t.Errorf("%d MiB are in use, %v", live.HeapAlloc>>20, err)
	}
}
