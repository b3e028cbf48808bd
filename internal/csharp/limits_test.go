package csharp

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-engine/sheaf/internal/xml/xpath"
)

func TestNoCatchGetsPastALimit(t *testing.T) {
	for code, want := range map[string]string{
		`while (true) { }`: "100 million steps",
		`var s = new string('x', 1000000); for (;;) s.Contains("y");`:                                         "100 million steps",
		`string s = new string('x', 20000000), t = new string('x', 20000000); while (s == t) { }`:             "100 million steps",
		`var s = new string('x', 20000000); var l = new List<string> { s }; while (l.Contains(s)) { }`:        "100 million steps",
		`var s = new string('x', 1000); Exception e = null; for (;;) e = new ArgumentException(s, "p", e);`:   "limit of 256 MiB",
		`object o = 1; for (int i = 0; i < 2000; i++) o = new KeyValuePair<int, object>(1, o); o.ToString();`: "more than 1000 deep",
		`Regex.IsMatch("a", @"\p{IsOgham}");`:                                                                 "no block",
		`Enumerable.Range(0, 99).Select(i => new string('x', 90000000)).ToList();`:                            "limit of 256 MiB",
		`return new string('x', 90000000) + M();`:                                                             "limit of 256 MiB",
		`Regex.Replace(new string('x', 99), "x", m => new string('y', 90000000));`:                            "limit of 256 MiB",
		`var b = new StringBuilder("x"); for (;;) b.Length *= 64;`:                                            "limit of 256 MiB",
		`var l = new List<int> { 1 }; for (;;) l.AddRange(l);`:                                                "limit of 256 MiB",
		`new Regex(new string('(', 400000) + new string(')', 400000));`:                                       "10000 brackets",
		`M();`:                           "more than 1000 deep",
		`var s = "x"; for (;;) s += s;`:  "limit of 256 MiB",
		`var a = new int[int.MaxValue];`: "limit of 256 MiB",
		`"".PadLeft(int.MaxValue);`:      "limit of 256 MiB",
		`var l = new List<string>(); for (;;) l.Add(new string('x', 100000));`:     "limit of 256 MiB",
		`var s = new string('x', 100000); s.Replace("x", s);`:                      "limit of 256 MiB",
		`var s = new string('x', 100000); Regex.Replace(s, "x", "$_");`:            "limit of 256 MiB",
		`Regex.IsMatch(new string('a', 60) + "!", @"^(a|aa|a?)+(?<=\1)(b|\1)\d");`: "on one match",
	} {
		t.Run(code, func(t *testing.T) {
			t.Parallel()
			_, err := run(t.Context(), `public string M() { try { `+code+` } catch { } return ""; }`)
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %s", err, want)
			}
		})
	}
}

func TestEveryPathMustReturn(t *testing.T) {
	for code, loads := range map[string]bool{
		``:                         false,
		`if (n == 0) return 1;`:    false,
		`while (n == 0) return 1;`: false,
		`for (;;) { if (n == 0) return 1; break; }`:                   false,
		`switch (n) { case 0: return 1; }`:                            false,
		`switch (n) { case 0: return 1; default: break; }`:            false,
		`try { return 1; } catch { }`:                                 false,
		`do { if (n > 0) continue; return 1; } while (n > 0);`:        false,
		`if (n == 0) return 1; else throw new Exception();`:           true,
		`const bool on = true; if (on) return 1;`:                     true,
		`while (1 < 2) { switch (n) { case 0: break; } return 1; }`:   true,
		`switch (n) { case 0: case 1: return 1; default: return 2; }`: true,
		`switch (0) { case 0: return 1; }`:                            true,
		`try { return 1; } catch { throw; } finally { n++; }`:         true,
		`do { checked { return 1; } } while (n > 0);`:                 true,
		`for (;;) { if (false) break; lock (this) { return 1; } }`:    true,
	} {
		got, err := run(t.Context(), `public int M() { int n = 0; `+code+` }`)
		if loads && got != "1" || !loads && (err == nil || !strings.Contains(err.Error(), "give every path a return")) {
			t.Errorf("%s gives %s, %v", code, got, err)
		}
	}
}

func TestAnUnknownMethodIsNamedWhereverItIsCalled(t *testing.T) {
	_, err := run(t.Context(), `public int M() { int n = 0; if (n == 0) { Absent(); } return n; }`)
	if err == nil || !strings.Contains(err.Error(), "Absent is not declared") {
		t.Error(err)
	}
}

func TestMemoryThatIsDroppedDoesNotCount(t *testing.T) {
	got, err := run(t.Context(), `public int M() { var s = ""; for (int i = 0; i < 12000; i++) s += "0123456789"; return s.Length; }`)
	if got != "120000" {
		t.Errorf("got %s, %v", got, err)
	}
}

// What a script keeps must count for all that it keeps alive.
func TestCensusSeesWhatIsKeptAlive(t *testing.T) {
	const long = `new string('x', 1000000)`
	for _, kept := range []string{
		`Regex.Match(` + long + `, "x")`, `new StringReader(` + long + `)`, `new Regex(` + long + `.Substring(996000))`,
		`new XPathDocument(new StringReader("<a><b/>" + ` + long + ` + "</a>")).SelectSingleNode("//b")`,
	} {
		m := new(Machine)
		if _, err := runOn(t.Context(), m, `object kept; public void M() { kept = `+kept+`; }`); err != nil {
			t.Fatal(err)
		}
		if m.frames = nil; m.census() < 1_000_000 {
			t.Errorf("%s counts for %d bytes", kept, m.census())
		}
	}
	m, text := new(Machine), stringValue(strings.Repeat("x", 1_000_000))
	if m.slice(text, 0, 5).r == text.r {
		t.Error("a short part keeps its long string alive")
	}
}

func TestLongScriptsAndTexts(t *testing.T) {
	doubled := func(kind, first string, count int) string {
		text := "const " + kind + " c0 = " + first + ";"
		for i := range count {
			text += fmt.Sprintf("const %s c%d = c%d + c%[3]d;", kind, i+1, i)
		}
		return text + fmt.Sprintf("public object M() { return c%d; }", count)
	}
	for script, want := range map[string]string{
		`public int M() { int n = 0; ` + strings.Repeat("if (++n == 0) return 0; else ", 2000) + `return n; }`: "2000",
		`public int M() { int n = 0; foreach (char c in new string('x', 9000000)) n++; return n; }`:            "9000000",
		doubled("long", "1", 40):     "1099511627776",
		doubled("string", `"x"`, 40): "this constant is too large",
	} {
		if got, err := run(t.Context(), script); got != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%.60s gives %q (%v), want %s", script, got, err, want)
		}
	}
}

func TestStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := run(ctx, `public void M() { for (;;) ; }`); err == nil || !strings.Contains(err.Error(), "stopped") {
		t.Errorf("got %v", err)
	}
}

// Mono differs from .NET Framework in these, or has no such zone.
func TestFollowsDotNetWhereMonoDoesNot(t *testing.T) {
	for code, want := range map[string]string{
		`Path.GetFileName(@"C:\in\a.b.txt")`: "a.b.txt", `Encoding.ASCII.GetString(Encoding.GetEncoding("Cyrillic").GetBytes("Łódź café"))`: "Lodz cafe",
		`Environment.NewLine`: "\r\n",
		`TimeZoneInfo.ConvertTimeBySystemTimeZoneId(new DateTime(2024, 7, 1, 0, 0, 0, DateTimeKind.Utc), "W. Europe Standard Time").Hour`: "2",
	} {
		if got, err := run(t.Context(), "public object M() { return "+code+"; }"); got != want {
			t.Errorf("%s gives %q (%v), want %q", code, got, err, want)
		}
	}
}

func TestRefusesByLineAndName(t *testing.T) {
	for code, want := range map[string]string{
		`System.IO.File.ReadAllText("x");`:           "System.IO.File.ReadAllText is outside",
		`var x = Environment.MachineName;`:           "Environment.MachineName is outside",
		`Acme.Rates.Find("x");`:                      "Acme.Rates.Find is not declared",
		`SqlConnection c = null;`:                    "SqlConnection is not declared",
		`"a".Tolower();`:                             "did you mean ToLower?",
		`"a".GetHashCode();`:                         "string.GetHashCode is outside",
		`Encoding.GetEncoding(12345);`:               `no encoding "12345"`,
		`new TextInfo();`:                            "new TextInfo is outside",
		`new Random(1);`:                             "no Random.new that sheaf has takes (int)",
		`new CultureInfo("xx-YY");`:                  `no culture "xx-YY"`,
		`TimeZoneInfo.FindSystemTimeZoneById("Oz");`: `no time zone "Oz"`,
		`goto end;`:                                  "goto is outside",
		`foreach (var c in ) ;`:                      "expected an expression",
		`var a = new int[2, 2];`:                     "several dimensions",
		`int x = 1 int y;`:                           `expected , or ; but found "int"`,
		`var s = "a\d";`:                             `no escape \d`,
		strings.Repeat("-(", 999) + "1" + strings.Repeat(")", 999) + ";": "nested more than",
	} {
		_, err := run(t.Context(), "void Unused() { goto never; }\npublic void M() {\n"+code+"\n}")
		if e, ok := errors.AsType[*Error](err); !ok || e.Line != 3 || !strings.Contains(e.Cause, want) {
			t.Errorf("%.50s: got %v, want %s", code, err, want)
		}
	}
}

// FuzzScript checks that any text is refused, or runs, with no fault of sheaf's own.
func FuzzScript(f *testing.F) {
	members := read(f, "testdata/members.cs")
	for _, name := range []string{"language.txt", "library.txt"} {
		for line := range strings.Lines(read(f, filepath.Join("testdata", name))) {
			code, _, _ := strings.Cut(line, arrow)
			f.Add(code)
		}
	}
	f.Fuzz(func(t *testing.T, code string) {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		for _, script := range []string{code, methodFor("M", code) + members} {
			_, err := run(ctx, script)
			if e, ok := errors.AsType[*xpath.Error](err); ok && (strings.Contains(e.Cause, "runtime error") || strings.Contains(e.Cause, "interface conversion")) {
				t.Fatal(err)
			}
		}
	})
}
