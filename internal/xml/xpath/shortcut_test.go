package xpath

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-engine/sheaf/internal/testkit"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
)

// compileWith gives an expression whose variables are read from a table.
func compileWith(t *testing.T, text string, variables map[string]*Value) *Expr {
	scope := anyPrefix
	scope.Variable = func(name tree.Name) (*Expr, error) {
		kind := Any
		if name.Local == "set" || name.Local == "skus" {
			kind = NodeSet
		}
		return StoredExpr(kind, func(*Context) *Value { return variables[name.Local] }), nil
	}
	e, err := Compile(text, scope)
	if err != nil {
		t.Fatal(text, err)
	}
	return e
}

func TestABusyDocumentGivesTheSameResults(t *testing.T) {
	testkit.Seeds(t, 40, func(t *testing.T, r testkit.Random) {
		source := "<a>"
		for range 12 {
			source += randomElement(r, 2)
		}
		d := read(t, source+"</a>")
		everything := slices.Collect(d.All)
		for range 25 {
			text := r.Pick("", "../", "../../", "parent::a/../", "/", "//", "/*/", "$set/", "$set[@a = $x]/", "$set[. = $x]/")
			for i := range 1 + r.IntN(2) {
				step, _ := randomStep(r, nil)
				name, predicates, _ := strings.Cut(step, "[")
				text += strings.Repeat("/", i) + r.Pick(name, name, "*", "b") + r.Pick("", "", "[@a = $x]", "[$x = *]", "[@b and text() = $x]", "[. != $x]",
					"[number(@a) = $x and name() = 'b']", "[. = preceding-sibling::*/@a]", "[count(*) = 1]")
				if predicates != "" {
					text += "[" + predicates
				}
			}
			text = fmt.Sprintf(r.Pick("%s", "%s", "%s = $x", "%s[. = $set]", "concat($set = $x, %s = $set)",
				"%s/@a = @a", "sum(%s/@a)", "count(%s)", "count(%s/*)", "%s > 1", "(%s)[@a = $x]", "string(%s)", "boolean(%s)"), text)
			variables := map[string]*Value{}
			e := compileWith(t, text, variables)
			for range 60 {
				some := slices.DeleteFunc(slices.Clone(everything), func(Node) bool { return r.OneIn(4) })
				variables["set"], variables["x"] = &Value{Type: NodeSet, Nodes: some}, &[]Value{
					{Type: String, Text: r.Pick("1", "3", "t", "")}, {Type: Number, Number: float64(r.IntN(4))}, BoolValue(r.OneIn(2)),
					{Type: NodeSet, Nodes: some[len(some)/2:][:r.IntN(5)]},
				}[r.IntN(4)]
				c := &Context{Node: everything[r.IntN(len(everything))], Position: 1, Size: 1, Limit: 1 << 30}
				d.walked = math.MinInt / 2
				want := e.Value(c)
				d.walked = math.MaxInt / 2
				if got := e.Value(c); got.String() != want.String() || !slices.Equal(got.Nodes, want.Nodes) {
					t.Fatalf("%s with $x = %v, from node %d of %s gives %v, want %v", text, variables["x"], c.Node.at, source, got, want)
				}
				for _, cut := range d.from {
					cut.spent = math.MaxInt / 2
				}
			}
		}
	})
}

func TestALoopDoesNotGoThroughItsListAtEachTurn(t *testing.T) {
	const lines = 2000
	source := "<R><Head/>"
	for i := range lines {
		source += fmt.Sprintf(`<Line n="%d"><Part><Sku>s%[1]d</Sku></Part></Line>`, i)
	}
	for _, text := range []string{
		"../Foot/text()", "/R/None", "//Foot", "../Line/None", "sum(../Line/@n)", "count(../Line/Part)", "../Line/@n < 0", "../Line[$i]", "../Line[last()]",
		"../Line[@n = $i]", "../Line/Part[Sku = $sku]", "//Part[Sku = $sku]", "$lines[Part/Sku = $sku]", "$lines/Part[Sku = $sku]",
		"preceding-sibling::Head[1]", "following::Foot", "count(preceding-sibling::Line)", "count(preceding::Sku)",
		"Part/Sku = preceding-sibling::Line/Part/Sku", "Part/Sku = preceding::Sku", "Part/Sku = $skus",
		"sum(preceding-sibling::Line/@n)", "count(preceding::Line/Part)", "sum(../Line[position() < $i]/@n)", "sum($lines[position() <= $i]/@n)", "sum($lines/@n)",
		"@n < ../Line/@n", "$lines/@n > @n",
		"count(Part/preceding::Line)", "count(preceding::*)", "count(../Line[name() = name($lines)])", "sum(preceding-sibling::*[name() = name($lines)]/@n)",
	} {
		d, variables := read(t, source+"<Foot>f</Foot></R>"), map[string]*Value{}
		all := compileWith(t, "/R/Line", nil).Value(&Context{Node: d.Root()})
		variables["skus"] = new(compileWith(t, "//Sku", nil).Value(&Context{Node: d.Root()}))
		e := compileWith(t, text, variables)
		for i, line := range all.Nodes {
			variables["lines"], variables["i"], variables["sku"] = &all, &Value{Type: Number, Number: float64(i)}, &Value{Type: String, Text: line.Value()}
			e.Value(&Context{Node: line, Limit: 1 << 30})
		}
		if d.walked > 250*lines {
			t.Errorf("%s passes %d nodes for each line", text, d.walked/lines)
		}
	}
}

func TestRunningTotalsAreAddedInDocumentOrder(t *testing.T) {
	testkit.Seeds(t, 4, func(t *testing.T, r testkit.Random) {
		amount := func() string { return fmt.Sprintf("<v>%.3f</v>", r.Float64()*math.Pow10(r.IntN(12))) }
		source := "<a>"
		for i := range 200 {
			source += `<l k="` + r.Pick("1", "1.0", "2") + `">` + amount()
			if i > 120 && r.OneIn(20) {
				source += "<l>" + amount() + "</l>"
			}
			source += amount() + "</l>"
		}
		d, variables := read(t, source+"</a>"), map[string]*Value{}
		variables["set"] = new(compileWith(t, "//l", nil).Value(&Context{Node: d.Root()}))
		for _, text := range []string{
			"sum(preceding-sibling::l/v)", "sum(v/preceding::l/v)", "sum(preceding::v)", "sum(following-sibling::l/v)", "sum($set[position() < $i]/v)",
			"sum(preceding-sibling::l[@k = $k]/v)", "count(../l[@k = $k]/v)", "count(preceding::*)", "count(preceding::*[@k = $k])", "sum(../l[@k = $k][last()]/v)",
		} {
			e := compileWith(t, text, variables)
			for range 150 {
				i := r.IntN(200)
				variables["i"] = &Value{Type: Number, Number: float64(i)}
				variables["k"] = &[]Value{{Type: Number, Number: 1}, {Type: String, Text: "1"}, {Type: String, Text: "2"}, BoolValue(true)}[r.IntN(4)]
				c := &Context{Node: variables["set"].Nodes[i], Limit: 1 << 30}
				d.walked = math.MinInt / 2
				want := e.Number(c)
				d.walked = math.MaxInt / 2
				if got := e.Number(c); got != want {
					t.Fatalf("%s at line %d gives %v, want %v", text, i, got, want)
				}
			}
		}
	})
}

func TestAnOrderingHoldsIfItDoesForAnyNodeOfAList(t *testing.T) {
	testkit.Seeds(t, 30, func(t *testing.T, r testkit.Random) {
		source := "<a>"
		for range []int{1, 3, 60}[r.IntN(3)] {
			source += "<l>" + strings.Repeat("<v>"+r.Pick("1", "-2", "3.5", "0", "x", "")+"</v>", r.IntN(3)) + "</l>"
		}
		d, variables := read(t, source+"</a>"), map[string]*Value{}
		variables["set"], d.walked = new(compileWith(t, "//l", nil).Value(&Context{Node: d.Root()})), math.MaxInt/2
		for range 20 {
			list, other, op := r.Pick("../l/v", "$set/v", "$set", "//none"), r.Pick("v", "0", "'3.5'", "../l/v", "true()"), r.Pick("<", "<=", ">", ">=")
			form := r.Pick("%[1]s %[3]s %[2]s", "%[2]s %[3]s %[1]s")
			// With a union, each node is compared.
			plain := strings.NewReplacer("../l/v", "(../l/v | none)", "$set/v", "($set/v | none)", "$set", "($set | none)").Replace
			text := fmt.Sprintf(form, list, other, op)
			e, want := compileWith(t, text, variables), compileWith(t, plain(text), variables)
			for _, n := range variables["set"].Nodes {
				if c := (&Context{Node: n, Limit: 1 << 30}); e.Bool(c) != want.Bool(c) {
					t.Fatalf("%s is wrong at node %d of %s", text, n.at, source)
				}
			}
		}
	})
}

func TestASieveKeepsEveryPatternThatMatches(t *testing.T) {
	testkit.Seeds(t, 20, func(t *testing.T, r testkit.Random) {
		var patterns []*Pattern
		for range 60 {
			step := func() string {
				return r.Pick("a", "b", "*", "node()", "*[local-name() = 'b']") +
					r.Pick("", "[@a = '1']", "[@a = 3.0]", "['t' = .]", "[*/@a = 1 and @b]", "[name() = 'a']", "[2][@a = '3']", "[@a = '1' or @b]", "[@a != '1']")
			}
			alternatives, err := CompilePattern(r.Pick("", "/", step()+"/", step()+"//")+step()+r.Pick("", "", "/@a[. = 1]", "/text()"), anyPrefix)
			if err != nil {
				t.Fatal(err)
			}
			patterns = append(patterns, alternatives...)
		}
		sieve := NewSieve(patterns)
		for n := range read(t, randomElement(r, 3)).All {
			c := &Context{Node: n, Limit: 1 << 30}
			kept := sieve.Append(nil, c)
			for i, p := range patterns {
				if p.Matches(c, n) && !slices.Contains(kept, i) {
					t.Fatalf("pattern %d matches node %d, but was left out", i, n.at)
				}
			}
		}
	})
}

func TestPartsOfALongStringHaveTheirOwnLengths(t *testing.T) {
	testkit.Seeds(t, 20, func(t *testing.T, r testkit.Random) {
		whole := []rune(strings.Repeat("plain text ", 60) + r.Pick("", "é東") + strings.Repeat("and more ", 60))
		variables, c := map[string]*Value{"s": {Type: String, Text: string(whole)}}, &Context{Limit: 1 << 30}
		for range 50 {
			from, length := r.IntN(len(whole)), r.IntN(len(whole))
			want := whole[from:min(from+length, len(whole))]
			part := fmt.Sprintf("substring($s, %d, %d)", from+1, length)
			if got := compileWith(t, "concat(string-length("+part+"), "+part+")", variables).String(c); got != fmt.Sprint(len(want), string(want)) {
				t.Fatalf("%s gives %s", part, got)
			}
		}
	})
}
