package valid

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/sheaf-engine/sheaf/internal/testkit"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

// A randomParticle is one particle as a schema, a regular expression and a source of likely children.
type randomParticle struct {
	schema, expression string
	sample             func() string
}

func newParticle(r testkit.Random, depth int, names *byte) randomParticle {
	least := []int{0, 0, 1, 1, 1, 2, 3}[r.IntN(7)]
	most := fmt.Sprint(max(1, least+r.IntN(3)))
	if r.OneIn(5) {
		most = "unbounded"
	}
	var p randomParticle
	occurs := fmt.Sprintf(`minOccurs="%d" maxOccurs="%s"`, least, most)
	if depth == 0 || depth < 3 && r.OneIn(2) {
		name := string(rune('a' + *names%26))
		*names++
		p = randomParticle{`<xs:element name="` + name + `" ` + occurs + "/>", name, func() string { return name }}
	} else {
		kind, members := r.Pick("sequence", "choice"), make([]randomParticle, 1+r.IntN(2))
		var expressions []string
		for i := range members {
			members[i] = newParticle(r, depth-1, names)
			p.schema, expressions = p.schema+members[i].schema, append(expressions, members[i].expression)
		}
		p.schema = "<xs:" + kind + " " + occurs + ">" + p.schema + "</xs:" + kind + ">"
		p.expression = strings.Join(expressions, map[string]string{"choice": "|"}[kind])
		p.sample = func() (text string) {
			if kind == "choice" {
				return members[r.IntN(len(members))].sample()
			}
			for _, member := range members {
				text += member.sample()
			}
			return text
		}
	}
	return randomParticle{p.schema, fmt.Sprintf("(?:%s){%d,%s}", p.expression, least, strings.TrimSuffix(most, "unbounded")), func() (text string) {
		for range least + []int{0, 0, 0, 0, 0, 0, 1, 1, 3, -1}[r.IntN(10)] {
			text += p.sample()
		}
		return text
	}}
}

func TestCountersAgreeWithAnUnrolledExpression(t *testing.T) {
	verdicts := map[bool]int{}
	testkit.Seeds(t, 300, func(t *testing.T, r testkit.Random) {
		p := newParticle(r, 3, new(byte))
		find, err := compile(t, complexRoot(p.schema))
		if err != nil {
			t.Fatal(err)
		}
		unrolled := regexp.MustCompile("^" + p.expression + "$")
		for range 20 {
			children := p.sample()
			err := Document(strings.NewReader("<r>"+regexp.MustCompile(".").ReplaceAllString(children, "<$0/>")+"</r>"), 0, find)
			if verdicts[err == nil]++; (err == nil) != unrolled.MatchString(children) {
				t.Fatalf("%s against %s: %v", children, p.expression, err)
			}
		}
	})
	if verdicts[true] < 100 || verdicts[false] < 100 {
		t.Errorf("the verdicts are one-sided: %v", verdicts)
	}
}

func TestLargeCountsAreExact(t *testing.T) {
	find, err := compile(t, complexRoot(`<xs:sequence maxOccurs="1000"><xs:element name="a" maxOccurs="100"/></xs:sequence>`))
	if err != nil {
		t.Fatal(err)
	}
	for n, want := range map[int]bool{100_000: true, 100_001: false} {
		if err := Document(strings.NewReader("<r>"+strings.Repeat("<a/>", n)+"</r>"), 0, find); (err == nil) != want {
			t.Errorf("%d children: %v", n, err)
		}
	}
}

func TestGroupsThatUnfoldWithoutMeasureAreRefused(t *testing.T) {
	schema := complexRoot(`<xs:group ref="g40"/>`) + `<xs:group name="g0"><xs:sequence><xs:element name="a"/></xs:sequence></xs:group>`
	for i := range 40 {
		schema += fmt.Sprintf(`<xs:group name="g%d"><xs:sequence><xs:group ref="g%d"/><xs:group ref="g%[2]d"/></xs:sequence></xs:group>`, i+1, i)
	}
	if _, err := compile(t, schema); err == nil || !strings.Contains(err.Error(), "limit of 50000 particles") {
		t.Error(err)
	}
}

func TestIDsAreCheckedAmongRowsOfOneShape(t *testing.T) {
	find, err := compile(t, complexRoot(`<xs:sequence><xs:element name="row" maxOccurs="unbounded"><xs:complexType><xs:sequence>`+
		`<xs:element name="p" maxOccurs="unbounded"><xs:complexType><xs:attribute name="id" type="xs:ID"/><xs:attribute name="of" type="xs:IDREF"/>`+
		`</xs:complexType></xs:element></xs:sequence></xs:complexType></xs:element></xs:sequence>`))
	if err != nil {
		t.Fatal(err)
	}
	testkit.Seeds(t, 200, func(t *testing.T, r testkit.Random) {
		const parts = 400
		text, want, width, bad := "<r><row>", "", 1+r.IntN(25), 300+r.IntN(100)
		for i := range parts {
			id, of := fmt.Sprint("i", i), fmt.Sprint("i", min(parts-1, r.IntN(i+3)))
			if i > 0 && i%width == 0 {
				text += "</row><row>"
			}
			if i == bad {
				switch back := 1 + r.IntN(30); r.IntN(4) {
				case 0:
					id, want = fmt.Sprint("i", i-back), "expected a new xs:ID"
				case 1:
					of, want = "none", `no element has the xs:ID "none"`
				case 2:
					id, want = "1"+id, "expected xs:ID"
				}
			}
			text += fmt.Sprintf("<p id='%s' of='%s'/>\n", id, of)
		}
		err := Document(strings.NewReader(text+"</row></r>"), 0, find)
		fault, _ := errors.AsType[*scan.Error](err)
		if (err == nil) != (want == "") || err != nil && (fault.Line() != int64(bad+1) || !strings.Contains(fault.Cause, want)) {
			t.Errorf("got %v, want %q at line %d", err, want, bad+1)
		}
	})
}

func TestSchemasPastALimitAreRefused(t *testing.T) {
	each := func(n int, pattern string) (text string) {
		for i := range n {
			text += strings.NewReplacer("THIS", fmt.Sprint(i+1), "LAST", fmt.Sprint(i)).Replace(pattern)
		}
		return text
	}
	const first = `<xs:simpleType name="t0"><xs:restriction base="xs:int"/></xs:simpleType>`
	for want, schema := range map[string]string{
		"200 derivations":         first + each(300, `<xs:simpleType name="tTHIS"><xs:restriction base="tLAST"/></xs:simpleType>`),
		"200 substitution groups": `<xs:element name="e0"/>` + each(300, `<xs:element name="eTHIS" substitutionGroup="eLAST"/>`),
		"10000; use fewer":        first + each(40, `<xs:simpleType name="tTHIS"><xs:union memberTypes="tLAST tLAST"/></xs:simpleType>`),
		"1000000 particles in all": `<xs:group name="g0"><xs:sequence/></xs:group>` +
			each(14, `<xs:group name="gTHIS"><xs:sequence><xs:group ref="gLAST"/><xs:group ref="gLAST"/></xs:sequence></xs:group>`) +
			each(500, `<xs:complexType name="tTHIS"><xs:group ref="g14"/></xs:complexType>`),
	} {
		if _, err := compile(t, `<xs:element name="r"/>`+schema); err == nil || !strings.Contains(err.Error(), "limit of "+want) {
			t.Errorf("got %v, want the limit of %s", err, want)
		}
	}
}
