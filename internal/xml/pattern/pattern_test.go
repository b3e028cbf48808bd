package pattern

import (
	"strings"
	"testing"
)

// .NET 10 gives the same verdicts.
var cases = []struct{ pattern, good, bad string }{
	{`\d{3}-[A-Z]{2}`, "123-AB ١٢٣-AB", "123-ABC x123-AB 12-AB"},
	{`a|bc`, "a bc", "ac abc"},
	{`^[0-9]+$`, "12", "^12$"},
	{`[a-z-[aeiou]]+`, "xyz", "xaz"},
	{`[^a-c-[1]]`, "d é", "b 1"},
	{`[\d-]+[+-\-]`, "1-2,", "1a,"},
	{`\i\c*`, "_a.1 é:b", "1a a!"},
	{`\w+`, "aé1$", "a_b a-b"},
	{`\p{Lu}\P{Lu}\p{IsGreek}`, "Aaβ", "AAβ Aab"},
	{`(?:ab)+?\u0063`, "ababc", "abab"},
	{`(?!00)\d\d`, "01", "00"},
	{`(.)\2`, "aa bb", "ab"},
	{`(a|b)\3`, "aa bb", "ab"},
	{`a{02}\d`, "aa፩", "a{02}1 aa߀"},
	{`(?i)é[\p{L}東]{1,900}`, "Éя東 éa", "ea é1"},
	{`(?i)ab`, "AB ab", "ac"},
	{`.{1,2000}`, "é " + strings.Repeat("x", 2000), strings.Repeat("x", 2001)},
	{`[ab]*a[ab]{12}`, "babbbbbbbbbbbb", "bbbbbbbbbbbbbb"},
}

func TestPatternsMatchWholeValues(t *testing.T) {
	for _, c := range cases {
		p, err := Compile(c.pattern)
		if err != nil {
			t.Fatalf("%s: %v", c.pattern, err)
		}
		for list, want := range map[string]bool{c.good: true, c.bad: false} {
			for text := range strings.FieldsSeq(list) {
				if got, err := p.Match([]byte(text)); got != want || err != nil {
					t.Errorf("%s on %.20s: %t, %v", c.pattern, text, got, err)
				}
			}
		}
	}
}

func TestBrokenPatternsAreRefused(t *testing.T) {
	for source := range strings.FieldsSeq(`( a) [a [] [b-a] [a-\d] a** a*+ ?a {01} *a a{2,1} \q \ \p{Nope} \p{IsNope} \pL \u12 [a-[b]c]`) {
		if _, err := Compile(source); err == nil {
			t.Errorf("%s was accepted", source)
		}
	}
}

func TestPatternsThatExplodeEndQuickly(t *testing.T) {
	text := []byte(strings.Repeat("a", 100_000))
	for _, source := range []string{`(a*)*b`, `[ab]*a[ab]{30}c`, `((a{1000}){1000}){1000}`, `((a|){2000000000}){2000000000}b`} {
		p, err := Compile(source)
		if err != nil {
			t.Fatal(source, err)
		}
		if matched, _ := p.Match(text); matched {
			t.Errorf("%s matches", source)
		}
	}
	if _, err := Compile(strings.Repeat(`\w`, 100_000)); err == nil || !strings.Contains(err.Error(), "limit of 8 MiB") {
		t.Errorf("got %v", err)
	}
}

func FuzzTableAgreesWithTheExpression(f *testing.F) {
	for _, c := range cases {
		f.Add(c.pattern, strings.Fields(c.good)[0])
	}
	f.Fuzz(func(t *testing.T, source, text string) {
		if p, err := Compile(source); err == nil && p.linear != nil {
			if got, _ := p.Match([]byte(text)); got != p.linear.MatchString(text) {
				t.Errorf("%q on %q: %t", source, text, got)
			}
		}
	})
}
