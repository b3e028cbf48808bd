package xsd

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-engine/sheaf/internal/testkit"
)

func TestBuiltinsParse(t *testing.T) {
	for _, c := range []struct{ name, good, bad string }{
		{"boolean", "true false 1 0", "True yes 2"},
		{"int", "0 -0 +7 007 2147483647 -2147483648", "2147483648 -2147483649 1.0 1e3 1,000 - ٣"},
		{"unsignedLong", "0 -0 18446744073709551615", "-1 18446744073709551616"},
		{"positiveInteger", "1 99999999999999999999999", "0 -1"},
		{"negativeInteger", "-1 -100", "0 -0 1"},
		{"decimal", "1.50 .5 5. -0.0", ". 1,5 1e3 INF"},
		{"double", "1e3 -1.5E-3 INF -INF NaN", "e3 1e inf +INF"},
		{"date", "2024-02-29 2026-01-31Z 2026-01-31+14:00 -0044-03-15 12026-01-01", "2026-02-29 2026-1-1 31/01/2026 0000-01-01 2026-01-31+14:01 2026-09-31"},
		{"dateTime", "2026-01-31T24:00:00 2026-01-31T10:00:00.1234567891-05:00", "2026-01-31 2026-01-31T24:00:01 2026-01-31T10:00 2026-01-31T10:00:00."},
		{"gMonthDay", "--02-29", "--02-30"},
		{"gMonth", "--05 --05--Z --05-05:00", "--13"},
	} {
		for list, want := range map[string]bool{c.good: true, c.bad: false} {
			for text := range strings.FieldsSeq(list) {
				if BuiltinNamed(c.name).Parses([]byte(text)) != want {
					t.Errorf("%s as %s: want %t", text, c.name, want)
				}
			}
		}
	}
}

func TestMomentsAreInUTC(t *testing.T) {
	for text, want := range map[string]string{
		"2026-01-01T01:30:00.25+02:00": "2025-12-31T23:30:00.25Z",
		"2026-01-01T01:30:00":          "2026-01-01T01:30:00Z",
	} {
		if m, _ := BuiltinNamed("dateTime").ParseMoment([]byte(text)); m.Time().Format(time.RFC3339Nano) != want {
			t.Errorf("%s is %s, want %s", text, m.Time(), want)
		}
	}
}

func schema(attributes, content string) string {
	return `<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" ` + attributes + ">" + content + "</xs:schema>"
}

func load(tb testing.TB, files map[string]string, first string) (*Set, *Schema) {
	tb.Helper()
	set := NewSet()
	s := set.Add(filepath.Join(testkit.Folder(tb, files), first))
	set.Link()
	return set, s
}

// describe lists an element's attributes and children, one level down.
func describe(e *Element) string {
	var parts []string
	for _, a := range e.Type.AllAttributes() {
		parts = append(parts, fmt.Sprintf("@%s:%s", a.Name.Local, a.Type.Value().Name))
	}
	for _, c := range e.Type.Children() {
		if c.Any != nil {
			parts = append(parts, fmt.Sprintf("any(own=%t)", c.Any.Allows(e.Name.Space)))
			continue
		}
		parts = append(parts, fmt.Sprintf("{%s}%s:%s repeats=%t", c.Element.Name.Space, c.Element.Name.Local, c.Element.Type.Value().Name, c.Repeats))
	}
	return strings.Join(parts, "; ")
}

func TestComponentsLinkAcrossFiles(t *testing.T) {
	set, main := load(t, map[string]string{
		"app/Main.xsd": schema(`targetNamespace="urn:m" xmlns="urn:m" xmlns:c="urn:c" xmlns:n="urn:n"`, `
			<xs:import namespace="urn:c" schemaLocation="..\COMMON\shared%20types.XSD"/>
			<xs:import namespace="urn:n" schemaLocation="C:\Projects\Net.xsd"/>
			<xs:import namespace="urn:web" schemaLocation="http://schemas.invalid/never-fetched.xsd"/>
			<xs:include schemaLocation="Chameleon.xsd"/>
			<xs:element name="Root"><xs:complexType><xs:complexContent><xs:extension base="c:Base">
				<xs:choice maxOccurs="9"><xs:group ref="G"/><xs:element ref="n:Net"/><xs:element ref="Root"/><xs:any namespace="##other"/></xs:choice>
				<xs:attributeGroup ref="AG"/>
			</xs:extension></xs:complexContent></xs:complexType></xs:element>`),
		"app/Chameleon.xsd": schema(`elementFormDefault="qualified"`, `
			<xs:include schemaLocation="Main.xsd"/>
			<xs:simpleType name="Money"><xs:restriction base="xs:decimal"/></xs:simpleType>
			<xs:group name="G"><xs:sequence><xs:element name="Pay" type="Money"/></xs:sequence></xs:group>
			<xs:attributeGroup name="AG"><xs:attribute name="rate" type="Money"/></xs:attributeGroup>`),
		"app/Net.xsd": schema(`targetNamespace="urn:n"`, `<xs:element name="Net" type="xs:date"/>`),
		"Common/Shared Types.xsd": schema(`targetNamespace="urn:c"`, `<xs:complexType name="Base">
			<xs:sequence><xs:element name="Id" type="xs:int"/></xs:sequence><xs:attribute name="v"/></xs:complexType>`),
	}, "app/Main.xsd")
	for _, s := range set.Schemas {
		if len(s.Problems) > 0 || len(set.Schemas) != 4 {
			t.Errorf("%d schemas; %v", len(set.Schemas), s.Problems)
		}
	}
	const want = "@v:anySimpleType; @rate:decimal; {}Id:int repeats=false; {urn:m}Pay:decimal repeats=true; " +
		"{urn:n}Net:date repeats=true; {urn:m}Root:string repeats=true; any(own=false)"
	if got := describe(main.Elements[0]); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestRedefinitionBuildsOnTheOriginal(t *testing.T) {
	_, main := load(t, map[string]string{
		"new.xsd": schema("", `<xs:redefine schemaLocation="old.xsd"><xs:complexType name="T"><xs:complexContent><xs:extension base="T">
			<xs:attribute name="added" type="xs:int"/></xs:extension></xs:complexContent></xs:complexType></xs:redefine>
			<xs:element name="E" type="T"/>`),
		"old.xsd": schema("", `<xs:complexType name="T"><xs:attribute name="kept" type="xs:date"/></xs:complexType>`),
	}, "new.xsd")
	if got := describe(main.Elements[0]); got != "@kept:date; @added:int" || len(main.Problems) > 0 {
		t.Error(got, main.Problems)
	}
}

func TestProblemsHaveFileAndLine(t *testing.T) {
	_, s := load(t, map[string]string{"s.xsd": schema("", `
		<xs:element name="A" type="Missing"/>
		<xs:element name="B" type="Loop"/>
		<xs:simpleType name="Loop"><xs:restriction base="Loop"/></xs:simpleType>
		<xs:element name="A"/>
		<xs:element name="C"><xs:complexType><xs:sequence maxOccurs="many"/></xs:complexType></xs:element>`)}, "s.xsd")
	all := errors.Join(s.Problems...).Error()
	for _, want := range []string{
		"s.xsd:2: type Missing", "s.xsd:4: type Loop derives from itself", "s.xsd:5: element A is already defined on line 2",
		`s.xsd:6: expected a count for maxOccurs but found "many"`,
	} {
		if !strings.Contains(all, want) {
			t.Errorf("want %q in:\n%s", want, all)
		}
	}
}

func FuzzValues(f *testing.F) {
	f.Add("2026-01-31T10:00:00.5+02:00")
	f.Add("-00.50e+3")
	f.Fuzz(func(t *testing.T, text string) {
		for _, builtin := range builtins {
			if b := builtin.Builtin; b != nil && b.Parses([]byte(text)) && builtin.Base.Builtin != nil && !builtin.Base.Builtin.Parses([]byte(text)) {
				t.Errorf("%q is a %s but not of its base type", text, b.Name)
			}
		}
		m, ok := BuiltinNamed("dateTime").ParseMoment([]byte(text))
		if want, err := time.Parse(time.RFC3339Nano, text); ok && err == nil && !want.Equal(m.Time()) {
			t.Errorf("%q is %s, want %s", text, m.Time(), want)
		}
	})
}
