package catalog

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-engine/sheaf/internal/annotation"
	"github.com/sheaf-engine/sheaf/internal/flatfile"
	"github.com/sheaf-engine/sheaf/internal/testkit"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
)

func TestEveryCorpusSchemaLoads(t *testing.T) {
	loaded := 0
	err := filepath.WalkDir(testkit.Corpus(t), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.EqualFold(filepath.Ext(path), ".xsd") {
			return err
		}
		c, err := Load(path)
		if err != nil {
			return err
		}
		for _, problem := range c.Problems {
			t.Error(problem)
		}
		for _, spec := range c.Specs {
			if spec.Err != nil {
				t.Error(spec.Err)
			}
		}
		loaded++
		return nil
	})
	if err != nil || loaded < 400 {
		t.Errorf("%d loaded: %v", loaded, err)
	}
}

func schema(namespace, annotations, content string) string {
	return fmt.Sprintf(`<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:z="%s" targetNamespace="%s">`+
		`<xs:annotation><xs:appinfo>%s</xs:appinfo></xs:annotation>%s</xs:schema>`, annotation.Namespace, namespace, annotations, content)
}

func promoting(name string, properties ...string) string {
	return `<xs:element name="` + name + `"><xs:annotation><xs:appinfo><z:properties><z:property ` +
		strings.Join(properties, "/><z:property ") + `/></z:properties></xs:appinfo></xs:annotation></xs:element>`
}

func TestPropertiesTakeTheirShortestUniqueName(t *testing.T) {
	imports := func(prefix, uri string) string {
		return fmt.Sprintf(`<z:imports><z:namespace prefix="%s" uri="%s" location="Some.Assembly.Type"/></z:imports>`, prefix, uri)
	}
	c, err := Load(testkit.Folder(t, map[string]string{
		"a.xsd": schema("urn:a", imports("ns0", "urn:one"), promoting("A",
			`name="ns0:Id" xpath="/A/Id"`, `name="ns0:Sum" xpath="/A/Sum"`, `distinguished="true" xpath="/A/Sum"`, `distinguished="true" xpath="/A/@Note"`)),
		"b.xsd":     schema("urn:b", imports("ns0", "urn:two"), promoting("B", `name="ns0:Id" xpath="/B/Id"`)),
		"sub/c.XSD": schema("urn:c", imports("hr", "urn:three"), promoting("C", `name="hr:Id" xpath="/C/Id"`)),
		"p.xsd":     schema("urn:one", `<z:schemaInfo schema_type="property"/>`, `<xs:element name="Sum" type="xs:decimal"/>`),
	}))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, spec := range c.Specs {
		for _, p := range spec.Properties {
			if got = append(got, p.Key+" "+p.Type.Name); c.Property(p.Key) != p {
				t.Errorf("%s does not find itself", p.Key)
			}
		}
	}
	want := []string{"urn:one#Id string", "Sum decimal", "/A/Sum string", "Note string", "urn:two#Id string", "hr:Id string"}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestLookupHonoursRootReferences(t *testing.T) {
	const roots = `<xs:element name="A"/><xs:element name="B"/>`
	c, err := Load(testkit.Folder(t, map[string]string{
		"all.xsd": schema("urn:x", "", roots+`<xs:element name="C"/>`),
		"one.xsd": schema("urn:x", `<z:schemaInfo root_reference="A"/>`, roots+`<xs:element name="D"/>`),
	}))
	if err != nil {
		t.Fatal(err)
	}
	for local, want := range map[string]string{"A": "ambiguous", "B": "all.xsd", "C": "all.xsd", "D": "hides its other roots"} {
		name := tree.Name{Space: "urn:x", Local: local}
		spec, err := c.Lookup(name, nil)
		if spec == nil && err == nil {
			err = c.Unrecognized(name, nil)
		}
		got := fmt.Sprint(err)
		if spec != nil {
			got = spec.Element.Where()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", local, got, want)
		}
	}
}

func TestANearMissIsFoundAmongVeryManyTypes(t *testing.T) {
	files := map[string]string{}
	for i := range 300 {
		files[fmt.Sprint(i, ".xsd")] = schema(fmt.Sprintf("urn:shop:%03d", i), "",
			fmt.Sprintf(`<xs:element name="Root"/><xs:element name="%cOrder%cLine"/>`, 'a'+i%26, 'a'+i/26))
	}
	c, err := Load(testkit.Folder(t, files))
	if err != nil {
		t.Fatal(err)
	}
	for given, want := range map[tree.Name]string{
		{Space: "urn:shop:150/", Local: "Root"}: "urn:shop:150#Root", {Space: "URN:shop:150", Local: "Root"}: "urn:shop:150#Root",
		{Space: "urn:shop:150", Local: "Boot"}: "urn:shop:150#Root", {Local: "uOrderfLin"}: "urn:shop:150#uOrderfLine",
	} {
		if near := c.NearMiss(given, nil); near == nil || near.Type != want {
			t.Errorf("%v: got %v, want %s", given, near, want)
		}
	}
}

func scope(tb testing.TB) *tree.Element {
	tb.Helper()
	node, err := tree.Parse(strings.NewReader(`<a xmlns="urn:ignored" xmlns:p="urn:p"/>`))
	if err != nil {
		tb.Fatal(err)
	}
	return node
}

func TestPathsParseOrAreRefused(t *testing.T) {
	a := Test{Name: tree.Name{Local: "a"}}
	anyA := Test{Name: a.Name, AnySpace: true}
	for xpath, want := range map[string]Path{
		`/*[local-name()='a' and namespace-uri()='urn:x/[y]']`:  {{Name: tree.Name{Space: "urn:x/[y]", Local: "a"}}},
		` /*[ namespace-uri(.) = "" ][local-name()="a"]/text()`: {a},
		`/p:a/@a`:                                   {{Name: tree.Name{Space: "urn:p", Local: "a"}}, {Name: a.Name, Attribute: true}},
		`/*/*[local-name()='a']`:                    {{AnyLocal: true, AnySpace: true}, anyA},
		`/a/*[local-name()='a'][2]`:                 {a, {Name: a.Name, AnySpace: true, Position: 2}},
		`/a/*[local-name()='a' and position()='1']`: {a, {Name: a.Name, AnySpace: true, Position: 1, OfAll: true}},
		`//a`: nil, `a`: nil, `/a/..`: nil, `/a[@b='c']`: nil, `/a[last()]`: nil, `/a|/b`: nil, `/q:a`: nil, `/a/@b/c`: nil, ``: nil,
	} {
		if got, err := parsePath(xpath, scope(t)); !slices.Equal(got, want) || (err != nil) != (want == nil) {
			t.Errorf("%s:\ngot  %#v, %v\nwant %#v", xpath, got, err, want)
		}
	}
}

func FuzzPath(f *testing.F) {
	f.Add(`/*[local-name()='a' and namespace-uri()='u']/p:b[2]/@c`)
	node := scope(f)
	f.Fuzz(func(t *testing.T, xpath string) {
		path, err := parsePath(xpath, node)
		if err != nil || slices.ContainsFunc(path, func(t Test) bool { return t.AnyLocal || t.AnySpace || t.Position > 0 }) {
			return
		}
		if again, err := parsePath(path.XPath(), node); !slices.Equal(again, path) {
			t.Errorf("%s is spelt %s, which reads as %v, %v", xpath, path.XPath(), again, err)
		}
	})
}

// FuzzSchema demands that any schema loads or is refused, and that each root it has can be looked up.
func FuzzSchema(f *testing.F) {
	for _, name := range []string{"Batch.xsd", "Documents.xsd"} {
		f.Add(string(testkit.Read(f, filepath.Join(testkit.Root(), "examples", "invoices", "schemas", name))))
	}
	f.Add(schema("urn:a", "", `<xs:group name="G" xmlns="urn:a"><xs:choice><xs:group ref="G"/><xs:element ref="E"/></xs:choice></xs:group>
		<xs:element name="E" xmlns="urn:a" substitutionGroup="E"><xs:complexType><xs:group ref="G"/></xs:complexType></xs:element>`))
	f.Fuzz(func(t *testing.T, text string) {
		c, err := Load(testkit.Folder(t, map[string]string{"s.xsd": text}))
		if err != nil {
			return
		}
		for _, spec := range c.Specs {
			spec.Element.Type.Children()
			if found, err := c.Lookup(spec.Element.Name, nil); found != spec && err == nil {
				t.Errorf("%s is not found", spec.Type)
			}
		}
	})
}

func TestPromotionsMoveWithAChameleonInclude(t *testing.T) {
	const root = `/*[local-name()='R' and namespace-uri()='']`
	c, err := Load(filepath.Join(testkit.Folder(t, map[string]string{
		"main.xsd": schema("urn:a", "", `<xs:include schemaLocation="part.xsd"/>`),
		"part.xsd": strings.Replace(schema("", "", strings.Replace(
			promoting("R", `distinguished="true" xpath="`+root+`/Local"`, `distinguished="true" xpath="`+root+`/Global"`), "</xs:element>",
			`<xs:complexType><xs:sequence><xs:element name="Local"/><xs:element ref="Global"/></xs:sequence></xs:complexType></xs:element>`+
				`<xs:element name="Global"/>`, 1)), ` targetNamespace=""`, "", 1),
	}), "main.xsd"))
	if err != nil {
		t.Fatal(err)
	}
	r := tree.Name{Space: "urn:a", Local: "R"}
	spec, _ := c.Lookup(r, nil)
	for i, field := range []tree.Name{{Local: "Local"}, {Space: "urn:a", Local: "Global"}} {
		if path := spec.Fields[i].Path; !path.Leads(flatfile.Place{{Name: r, Position: 1}, {Name: field, Position: 1}}) {
			t.Errorf("%s does not lead to %v", path.XPath(), field)
		}
	}
}
