package sheaf_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/sheaf-engine/sheaf"
	"github.com/sheaf-engine/sheaf/internal/testkit"
)

// Past a few dozen, properties are found by tables and no longer by searching.
func TestManyPropertiesAreInheritedAndJoined(t *testing.T) {
	const many = 100
	each := func(format string) string {
		var text strings.Builder
		for i := range many {
			fmt.Fprintf(&text, format, i)
		}
		return text.String()
	}
	schemas, err := sheaf.LoadSchemas(testkit.Folder(t, map[string]string{"E.xsd": `
<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:b="http://schemas.microsoft.com/BizTalk/2003" xmlns:p="urn:p">
<xs:annotation><xs:appinfo><b:schemaInfo is_envelope="yes"/></xs:appinfo></xs:annotation>
<xs:element name="E"><xs:annotation><xs:appinfo><b:recordInfo body_xpath="/E"/>
<b:properties>` + each(`<b:property name="p:P%d" xpath="/E/@a%[1]d"/>`) + `</b:properties></xs:appinfo></xs:annotation>
<xs:complexType><xs:sequence><xs:element ref="R" maxOccurs="unbounded"/></xs:sequence>` + each(`<xs:attribute name="a%d"/>`) + `</xs:complexType></xs:element>
<xs:element name="R"><xs:annotation><xs:appinfo>
<b:properties>` + each(`<b:property name="p:P%d" xpath="/R/f%[1]d"/>`) + `</b:properties></xs:appinfo></xs:annotation>
<xs:complexType><xs:sequence>` + each(`<xs:element name="f%d" type="xs:string" minOccurs="0"/>`) + `</xs:sequence></xs:complexType></xs:element>
</xs:schema>`}))
	if err != nil {
		t.Fatal(err)
	}
	header := each(` a%d="outer%[1]d"`)
	batch := "<E" + header + ">" + strings.Repeat("<R>"+each("<f%d>own%[1]d</f%[1]d>")+"</R><R>"+each("<f%d/>")+"</R>", 20) + "</E>"
	opts := sheaf.SplitOptions{Schemas: schemas}
	for r, err := range sheaf.Split(t.Context(), strings.NewReader(batch), opts) {
		all := r.Properties()
		if err != nil || len(all) != many {
			t.Fatalf("record %d has %d properties: %v", r.Seq, len(all), err)
		}
		for i, p := range all {
			want := fmt.Sprint([]string{"outer", "own"}[r.Seq%2], i)
			if named, _ := r.Property(fmt.Sprint("P", i)); p.String() != want || named.String() != want {
				t.Fatalf("record %d has %s, and by name %s, for %s", r.Seq, p, named, want)
			}
		}
	}
	var joined bytes.Buffer
	err = sheaf.Join(t.Context(), &joined, sheaf.Split(t.Context(), strings.NewReader(batch), opts), sheaf.JoinOptions{Schemas: schemas})
	if got := joined.String(); err != nil || !strings.Contains(got, header) || strings.Count(got, each("<f%d>outer%[1]d</f%[1]d>")) != 20 {
		t.Errorf("joined as %s: %v", got, err)
	}
}
