package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/sheaf-engine/sheaf/internal/testkit"
)

// countedSchema has a header field, which is annotated in some way.
const countedSchema = `
<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:b="http://schemas.microsoft.com/BizTalk/2003" xmlns:p="urn:p">
<xs:annotation><xs:appinfo><b:schemaInfo is_envelope="yes"/></xs:appinfo></xs:annotation>
<xs:element name="E"><xs:annotation><xs:appinfo><b:recordInfo body_xpath="/E"/>
<b:properties><b:property HOW xpath="/E/@FIELD"/></b:properties></xs:appinfo></xs:annotation>
<xs:complexType><xs:sequence><xs:element ref="R" maxOccurs="unbounded"/></xs:sequence><xs:attribute name="FIELD" type="TYPE"/></xs:complexType></xs:element>
<xs:element name="R"><xs:complexType><xs:attribute name="number"/></xs:complexType></xs:element>
</xs:schema>`

const countedApp = `
schemas: [E.xsd]
receive: {RP: {locations: {Drop: {file: {path: in}}}}}
aggregate: {Pairs: {filter: BTS.ReceivePortName == "RP", complete: {size: 2}, envelope: E%s}}
send: {Out: {filter: Sheaf.Aggregator == "Pairs", file: {path: out, name: pair.xml}}}`

func TestAStaleCountIsNeverCopiedUnasked(t *testing.T) {
	t.Parallel()
	const promoted, renamed, distinguished = `name="p:FIELD"`, `name="p:Total"`, `distinguished="true"`
	for _, c := range []struct {
		field, how, of string
		counts         bool
	}{
		{"RecordCount", promoted, "xs:int", true},
		{"RecordCount", promoted, "xs:string", true},
		{"RecordCount", promoted, "xs:decimal", true},
		{"RecordCount", distinguished, "xs:int", true},
		{"record_count", promoted, "xs:int", true},
		{"RECCOUNT", distinguished, "xs:string", true},
		{"DocAcCount", promoted, "xs:int", true},
		{"NumberOfRecords", promoted, "xs:int", true},
		{"REC_CNT", distinguished, "xs:int", true},
		{"LineCount", renamed, "xs:int", true},
		{"IncludeCount", distinguished, "xs:boolean", false},
		{"BankAccount", promoted, "xs:int", false},
		{"DISCOUNT", distinguished, "xs:int", false},
	} {
		t.Run(c.field+"/"+c.of, func(t *testing.T) {
			a := &app{t, t.TempDir()}
			property, value := c.field, "03"
			if c.how == renamed {
				property = "Total"
			} else if c.of == "xs:boolean" {
				value = "1"
			}
			write := func(name, text string) { a.must(os.WriteFile(a.path(name), []byte(text), 0o666)) }
			write("E.xsd", strings.NewReplacer("FIELD", c.field, "TYPE", c.of).Replace(strings.Replace(countedSchema, "HOW", c.how, 1)))
			batch := fmt.Sprintf(`<E %s=%q><R number="1"/><R number="2"/></E>`, c.field, value)
			write("batch.xml", batch)
			write("lines", run(t, "", "split", "-s", a.path("E.xsd"), "--format", "jsonl", a.path("batch.xml")).stdout)
			joined := run(t, "", "join", "-s", a.path("E.xsd"), a.path("lines"))
			if strings.Contains(joined.stderr, "but the records number 2") != c.counts {
				t.Errorf("join gave %s%s", joined.stdout, joined.stderr)
			}
			write("sheaf.yaml", fmt.Sprintf(countedApp, ""))
			if checked := run(t, "", "check", a.dir); strings.Contains(checked.stderr, "set count: "+property) != c.counts {
				t.Errorf("check gave %s%s", checked.stdout, checked.stderr)
			}

			if c.of == "xs:boolean" {
				return // it cannot hold a count
			}

			// The advice works.
			want := c.field + `="2"`
			if joined = run(t, "", "join", "-s", a.path("E.xsd"), "--count", property, a.path("lines")); !strings.Contains(joined.stdout, want) {
				t.Errorf("join --count gave %s%s", joined.stdout, joined.stderr)
			}
			write("sheaf.yaml", fmt.Sprintf(countedApp, ", count: "+property))
			a.drop("batch.xml", batch)
			a.sheaf("run --once", 0)
			if pair, err := os.ReadFile(a.path("out/pair.xml")); !strings.Contains(string(pair), want) {
				t.Errorf("the aggregator gave %s, %v", pair, err)
			}
		})
	}
}

func TestOneFieldIsOneCountWhateverItFeeds(t *testing.T) {
	t.Parallel()
	a := &app{t, t.TempDir()}
	schema := strings.NewReplacer("HOW", `name="p:Total" distinguished="true"`, "FIELD", "RecordCount", "TYPE", "xs:int").Replace(countedSchema)
	a.must(os.WriteFile(a.path("E.xsd"), []byte(schema), 0o666))
	for _, settings := range []string{", count: Total", ", count: RecordCount", ", header: {Total: {property: Total}}", ", keep: Total", ", keep: RecordCount"} {
		a.must(os.WriteFile(a.path("sheaf.yaml"), fmt.Appendf(nil, countedApp, settings), 0o666))
		if checked := run(t, "", "check", a.dir); checked.status != 0 {
			t.Errorf("with %q, check gave %s%s", settings, checked.stdout, checked.stderr)
		}
	}
}

func TestAFieldIsKeptByAnyOfItsNames(t *testing.T) {
	t.Parallel()
	schema := strings.NewReplacer("HOW", `name="p:Count" distinguished="true"`, "FIELD", "RecordCount", "TYPE", "xs:int").Replace(countedSchema)
	for _, name := range []string{"Count", "RecordCount"} {
		a := &app{t, t.TempDir()}
		a.must(os.WriteFile(a.path("E.xsd"), []byte(schema), 0o666))
		a.must(os.WriteFile(a.path("sheaf.yaml"), fmt.Appendf(nil, countedApp, ", keep: "+name), 0o666))
		a.drop("batch.xml", `<E RecordCount="7"><R/><R/></E>`)
		a.sheaf("run --once", 0)
		if got := testkit.Read(t, a.path("out/pair.xml")); !strings.Contains(string(got), `RecordCount="7"`) {
			t.Errorf("with keep: %s, got %s", name, got)
		}
	}
}

func TestASecondCountIsRefusedUntilItIsCountedOrKept(t *testing.T) {
	t.Parallel()
	const refusal = "set count: [Count, RecordCount]; if it is the first member's, set keep: RecordCount"
	const three = `<E Count="3" RecordCount="3"><R/><R/><R/></E>`
	schema := strings.NewReplacer("HOW", `name="p:Count" xpath="/E/@Count"/><b:property name="p:RecordCount"`, "FIELD", "RecordCount",
		`type="TYPE"/>`, `type="xs:int"/><xs:attribute name="Count" type="xs:int"/>`).Replace(countedSchema)
	for _, c := range []struct{ complete, settings, batch, want string }{
		{"", "", "", refusal},
		{"", ", count: Count", "", refusal},
		{"", `, count: ""`, "", refusal},
		{"", ", correlate: RecordCount", "", refusal},
		{"", `, count: "p:Count"`, "", `set count: ["p:Count", RecordCount];`},
		{"", `, count: [Count, RecordCount], keep: "p:Count"`, "", "keep: p:Count takes the number of members"},
		{", count: RecordCount", ", count: Count", "", refusal},
		{"", ", count: [Count, RecordCount]", three, `<E Count="2" RecordCount="2">`},
		{"", ", keep: RecordCount", three, `<E Count="2" RecordCount="3">`},
		{", count: RecordCount", ", keep: RecordCount", three, `<E Count="2" RecordCount="3">`},
		{"", ", keep: RecordCount", `<E Count="3"><R/><R/><R/></E>`, `<E Count="2">`},
		{"", ", header: {RecordCount: {property: RecordCount}}", three, `<E Count="2" RecordCount="3">`},
	} {
		a := &app{t, t.TempDir()}
		a.must(os.WriteFile(a.path("E.xsd"), []byte(schema), 0o666))
		settings := strings.NewReplacer("size: 2", "size: 2"+c.complete, "pair.xml", "pair.xml, mode: append").Replace(fmt.Sprintf(countedApp, c.settings))
		a.must(os.WriteFile(a.path("sheaf.yaml"), []byte(settings), 0o666))
		got := run(t, "", "check", a.dir).stderr
		if c.batch != "" {
			a.drop("batch.xml", c.batch)
			a.sheaf("run --once", 0)
			got = string(testkit.Read(t, a.path("out/pair.xml")))
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("with %q and %q, got %s, want %s", c.complete, c.settings, got, c.want)
		}
	}
}
