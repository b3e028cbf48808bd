package btm_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sheaf-engine/sheaf/internal/btm"
	"github.com/sheaf-engine/sheaf/internal/mapper"
	"github.com/sheaf-engine/sheaf/internal/testkit"
)

func (s sketch) load(t *testing.T) (*mapper.Map, error) {
	return mapper.Load(filepath.Join(testkit.Folder(t, s.files()), "Map.btm"), mapper.Options{})
}

// apply maps the content of a root called I, and returns that of the result's root, or the error.
func apply(t *testing.T, m *mapper.Map, content string) string {
	in := `<i:I xmlns:i="urn:in" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">` + content + `</i:I>`
	out, err := m.Whole(true).Apply(t.Context(), strings.NewReader(in), "")
	if err != nil {
		return err.Error()
	}
	return regexp.MustCompile(`^<[^>]*>|</ns0:O>$| xmlns:\w+="[^"]*"`).ReplaceAllString(string(out), "")
}

const (
	bales   = `I(Name Bale*(Kg Note?))`
	twoBale = `<Name>n</Name><Bale><Kg>9</Kg></Bale><Bale><Kg>12.50</Kg><Note>wet</Note></Bale>`
	fields  = `I(Field*(Row*(@k @v)))`
	rows    = `<Field><Row k="a" v="1"/><Row k="b" v="2"/></Field><Field><Row k="a" v="4"/></Field>`
	derived = `<xs:element name="O"><xs:complexType><xs:sequence><xs:element name="Pet" type="Pet"/><xs:any/></xs:sequence></xs:complexType></xs:element>
		<xs:complexType name="Pet"><xs:sequence><xs:element name="Name" type="xs:string"/><xs:element name="Friend" type="Pet" minOccurs="0"/></xs:sequence>
		<xs:attribute name="kept" fixed="yes"/></xs:complexType>
		<xs:complexType name="Dog"><xs:complexContent><xs:extension base="Pet"><xs:sequence><xs:element name="Kg" type="xs:string"/></xs:sequence>
		</xs:extension></xs:complexContent></xs:complexType>`
)

func links(all ...string) []string { return all }

var rules = []struct {
	name     string
	sketch   sketch
	in, want string
}{
	{"only an optional source is guarded", sketch{`I(A B? @c)`, `O(X Y @z)`, "", links("O/X <- I/A", "O/Y <- I/B", "O/@z <- I/@c")}, ``, `<X></X>`},
	{"a functoid's target is always made", sketch{`I(B?)`, `O(X)`, "", links("O/X <- 110(I/B)")}, ``, `<X></X>`},
	{"a loop goes round the field's record", sketch{bales, `O(First U(W T N))`, "", links("O/First <- I/Bale/Kg", "O/U/W <- I/Bale/Kg",
		"O/U/T <- I/Bale/Note", "O/U/N <- I/Name")},
		twoBale, `<First>9</First><U><W>9</W><N>n</N></U><U><W>12.50</W><T>wet</T><N>n</N></U>`},
	{"or round a field that repeats", sketch{bales, `O(U(W*))`, "", links("O/U/W <- I/Bale/Kg")}, twoBale, `<U><W>9</W><W>12.50</W></U>`},
	{"or any, if elements are records", sketch{bales, `O(U(W))`, `TreatElementsAsRecords="Yes"`, links("O/U/W <- I/Bale/Kg")},
		twoBale, `<U><W>9</W><W>12.50</W></U>`},
	{"or one that has a condition", sketch{bales, `O(U(W))`, "", links("O/U/W <- I/Bale/Kg", "O/U/W <- 311(I/Bale/Kg, '10')")},
		twoBale, `<U><W>12.50</W></U>`},
	{"loops stack", sketch{fields, `O(F*(R*(V)))`, "", links("O/F/R/V <- I/Field/Row/@v")}, rows, `<F><R><V>1</V></R><R><V>2</V></R><R><V>4</V></R></F>`},
	{"unless levels are matched", sketch{fields, `O(F*(R*(V)))`, "", links("O/F/R/V <- I/Field/Row/@v!TopDown")},
		rows, `<F><R><V>1</V></R><R><V>2</V></R></F><F><R><V>4</V></R></F>`},
	{"an optional record follows its source", sketch{`I(A?(B))`, `O(X?(B) Y(B))`, "", links("O/X/B <- I/A/B", "O/Y/B <- I/A/B")}, ``, `<Y><B></B></Y>`},
	{"but not if it has others", sketch{`I(A?(B) C)`, `O(X?(B C))`, "", links("O/X/B <- I/A/B", "O/X/C <- I/C")}, `<C>c</C>`, `<X><B></B><C>c</C></X>`},
	{"a choice makes one branch", sketch{`I(|(A(V) B))`, `O(X(V) Y)`, "", links("O/X/V <- I/<Choice>/A/V", "O/Y <- I/<Choice>/B")}, `<B>b</B>`, `<Y>b</Y>`},
	{"siblings of one name", sketch{bales, `O(X Y X)`, "", links("O/X#2 <- I/Name", "O/Y <- 'y'")}, twoBale, `<Y>y</Y><X>n</X>`},
	{"a condition gives no value", sketch{bales, `O(X Y() Z)`, "", links("O/X <- Yes:317(I/Name)", "O/Y <- $Yes", "O/Z <- 107($Yes)")},
		twoBale, `<Y /><Z>true</Z>`},
	{"Looping's inputs come in turn, each with its links", sketch{`I(H A*(V) B*(V))`, `O(X*(V H S(B)))`, "",
		links("O/X <- 424(I/B, I/A)", "O/X/V <- I/A/V", "O/X/V <- I/B/V", "O/X/H <- I/H", "O/X/S/B <- I/B/V!CopyName")},
		`<H>h</H><A><V>1</V></A><B><V>2</V></B>`, `<X><V>2</V><H>h</H><S><B>V</B></S></X><X><V>1</V><H>h</H></X>`},
	{"Looping leaves no other loop", sketch{fields, `O(F*(V))`, "", links("O/F <- 424(I/Field)", "O/F/V <- I/Field/Row/@v")},
		rows, `<F><V>1</V></F><F><V>4</V></F>`},
	{"Value Mapping keeps the loop outside", sketch{fields, `O(F*(B))`, "", links("O/F/B <- 375(315(I/Field/Row/@k, 'b'), I/Field/Row/@v)")},
		rows, `<F /><F><B>2</B></F><F />`},
	{"Flattening takes it inside", sketch{fields, `O(F*(B))`, "", links("O/F/B <- 374(315(I/Field/Row/@k, 'b'), I/Field/Row/@v)")},
		rows, `<F><B>2</B></F><F />`},
	{"Value Mapping guards all that follows", sketch{bales, `O(U*(T))`, "", links("O/U/T <- 110(375(701(I/Bale/Note), I/Bale/Note))")},
		twoBale, `<U /><U><T>WET</T></U>`},
	{"cumulative scopes", sketch{fields, `O(F*(Own All) Avg Min Max Text)`, "", links("O/F/Own <- 324(I/Field/Row/@v, '1')",
		"O/F/All <- 324(I/Field/Row/@v)",
		"O/Avg <- 325(I/Field/Row/@v)", "O/Min <- 326(I/Field/Row/@k)", "O/Max <- 327(I/Field/Row/@v)",
		"O/Text <- 328(375(315(I/Field/Row/@k, 'a'), I/Field/Row/@v))")},
		rows, `<F><Own>3</Own><All>7</All></F><F><Own>4</Own><All>7</All></F><Avg>2.33333333333333</Avg><Min></Min><Max>4</Max><Text>14</Text>`},
	{"Index, Iteration and Record Count", sketch{fields, `O(X F*(Second R*(Outer Count)))`, "", links("O/X <- 323(I/Field/Row/@v, '1', '2')",
		"O/F/Second <- 323(I/Field/Row/@v, '2')", "O/F/R <- 424(I/Field/Row)", "O/F/R/Outer <- 474(I/Field)", "O/F/R/Count <- 322(I/Field/Row)")},
		rows,
		`<X>4</X><F><Second>2</Second>` + strings.Repeat(`<R><Outer>1</Outer><Count>3</Count></R>`, 2) +
			`</F><F><Second></Second><R><Outer>2</Outer><Count>3</Count></R></F>`},
	{"Index looks back", sketch{bales, `O(U*(Last))`, "", links("O/U/Last <- 323(I/Bale/Kg, 119(474(I/Bale), '1'))")},
		twoBale, `<U><Last></Last></U><U><Last>9</Last></U>`},
	{"a gated table", sketch{bales, `O(U*(K V))`, "", links("O/U <- T:703G(I/Bale, '2', I/Bale/Note, 'note', 311(I/Bale/Kg, '1'), I/Bale/Kg)",
		"O/U/V <- 704($T, '2')")},
		twoBale, `<U><V>9</V></U><U><V>note</V></U><U><V>12.50</V></U>`},
	{"nil", sketch{`I(A~ B~)`, `O(W~ X Y~ Z~)`, "", links("O/W <- I/A", "O/X <- I/A", "O/Y <- I/B", "O/Z <- 376(706(I/A))")},
		`<A xsi:nil="true"/><B>b</B>`, `<W xsi:nil="true" /><X></X><Y>b</Y><Z xsi:nil="true" />`},
	{"a nil record has only its attributes", sketch{`I(A~(@k) B~(@k))`, `O(X~(@k) Y~(@k) Z~(@k V) W~(V))`, "",
		links("O/X <- I/A", "O/X/@k <- I/A/@k", "O/Y <- I/B", "O/Z <- 376()", "O/Z/@k <- I/B", "O/Z/V <- I/B", "O/W <- 376(706(I/B))", "O/W/V <- I/B")},
		`<A k="1" xsi:nil="true"/><B>b</B>`, `<X xsi:nil="true" k="1" /><Y>b</Y><Z xsi:nil="true" k="b" /><W><V>b</V></W>`},
	{"of two Looping functoids, the first counts", sketch{`I(A*(V) B*(V))`, `O(X*(V))`, "",
		links("O/X <- 424(I/A)", "O/X <- 424(I/B)", "O/X/V <- I/A/V")},
		`<A><V>1</V></A><B><V>2</V></B>`, `<X><V>1</V></X>`},
	{"a heading may have a comment", sketch{bales, `O(A B)`, "",
		links(`O/A <- 260(CSharp 'public string F() { return "//" + "/*"; } /* */')`, "O/B <- 260(CSharp 'public string F() // as above; {')")},
		``, `<A>///*</A><B>///*</B>`},
	{"a total of a script's values is taken each time", sketch{bales, `O(U*(W S))`, "",
		links("O/U/W <- I/Bale/Kg", "O/U/S <- 324(260(CSharp 'int n; public int Next(string s) { return ++n; }' I/Bale/Kg))")},
		twoBale, `<U><W>9</W><S>3</S></U><U><W>12.50</W><S>7</S></U>`},
	{"Mass Copy, and all of a record's text", sketch{bales, `O(U*() All)`, "", links("O/U <- 802(I/Bale)", "O/All <- I!CopyMixed")},
		twoBale, `<U><Kg>9</Kg></U><U><Kg>12.50</Kg><Note>wet</Note></U><All>n912.50wet</All>`},
	{"defaults", sketch{bales, `O(A=1 R?(B=2) C=3 D E)`, "", links("O/C <- 'c'", "O/D <- '<empty>'")}, ``, `<A>1</A><R><B>2</B></R><C>c</C><D />`},
	{"required defaults", sketch{bales, `O(A=1 R?(B=2))`, `GenerateDefaultFixedNodes="RequiredDefaults"`, nil}, ``, `<A>1</A>`},
	{"no defaults", sketch{bales, `O(A=1 C)`, `GenerateDefaultFixedNodes="No"`, links("O/C <- 'c'")}, ``, `<C>c</C>`},
	{"a derived type, a type within itself and a wildcard", sketch{bales, derived, "", links("O/Pet/<Equivalent>/<Dog>/Kg <- I/Name", "O/<Any> <- I/Name")},
		twoBale, `<Pet xsi:type="ns0:Dog" kept="yes"><Kg>n</Kg></Pet><Name>n</Name>`},
	{"a group's order is lost", sketch{`I(|*(A B))`, `O(|*(A B))`, "", links("O/A <- I/A", "O/B <- I/B")},
		`<A>1</A><B>2</B><A>3</A>`, `<A>1</A><A>3</A><B>2</B>`},
	{"or preserved", sketch{`I(|*(A B))`, `O(|*(A B))`, `PreserveSequenceOrder="Yes"`, links("O/A <- I/A", "O/B <- I/B")},
		`<A>1</A><B>2</B><A>3</A>`, `<A>1</A><B>2</B><A>3</A>`},
	{"inline XSLT has BizTalk's names", sketch{bales, `O(A B)`, "", links("O/A <- 110(I/Name)",
		`O/B <- 260(Xslt '<B><xsl:value-of select="concat($var:v1, count(/s0:I/Bale), userCSharp:StringSize(Name))"/></B>')`)},
		twoBale, `<A>N</A><B>N21</B>`},
	{"each loop has its own variable for a count", sketch{bales, `O(U*(W N) V*(W N) X)`, "", links("O/U/W <- I/Bale/Kg", "O/U/N <- N:322(I/Bale)",
		"O/V/W <- I/Bale/Kg", "O/V/N <- $N", `O/X <- 260(Xslt '<X><xsl:value-of select="$var:v2"/></X>')`)}, ``, `<X>0</X>`},
	{"a script runs again for a second target", sketch{bales, `O(A B C)`, "",
		links("O/A <- S:260(CSharp 'int n; public int Next(string s) { return ++n; }' I/Name)", "O/B <- $S", "O/C <- $S")},
		twoBale, `<A>1</A><B>2</B><C>2</C>`},
	{"a script calls a functoid's function", sketch{bales, `O(A)`, "",
		links("O/A <- 260(CSharp 'bool F(string s) { return IsNumeric(StringLeft(s, \"1\")); }' '7x')")}, ``, `<A>true</A>`},
	{"a failure names its functoid", sketch{bales, `O(A)`, "", links("O/A <- 122('9999-12-31', '1')")},
		``, `Map.btm, Add Days functoid 1 on page "One", for /O/A (line`},
	{"XML holds no control character", sketch{bales, `O(A)`, "", links("O/A <- 127('2')")}, ``, `control character`},
	{"inline XSLT keeps a running total", sketch{bales, `O(A)`, "", links(`O/A <- 260(Xslt '<A><xsl:value-of select="userCSharp:InitCumulativeSum(0)"/>` +
		`<xsl:for-each select="Bale">[<xsl:value-of select="userCSharp:AddToCumulativeSum(0, Kg, 1000)"/>]</xsl:for-each></A>')`)}, twoBale, `<A>[9][21.5]</A>`},
	{"inline XSLT calls a functoid's helper",
		sketch{bales, `O(A)`, "", links(`O/A <- 260(Xslt '<A><xsl:value-of select="userCSharp:IsNumeric(1)"/></A>')`)}, ``, `<A>true</A>`},
	{"a script's failure has its line", sketch{bales, `O(A)`, "", links("O/A <- 260(CSharp 'public int F(string s) { return int.Parse(s); }' 'x')")},
		``, `Scripting functoid 1 on page "One", for /O/A (line 8 of its XSLT): F(), at line 14, threw FormatException`},
	{"Assert", sketch{bales, `O(A)`, `GenerateDebuggingInformation="Yes"`, links("O/A <- 707(317(I/Name), 'no name', I/Name)")}, ``, `no name`},
}

func TestLinksCompileAsInBizTalk(t *testing.T) {
	for _, r := range rules {
		m, err := r.sketch.load(t)
		if err != nil {
			t.Errorf("%s: %v", r.name, err)
		} else if got := apply(t, m, r.in); got != r.want && (r.want[0] == '<' || !strings.Contains(got, r.want)) {
			t.Errorf("%s:\n got %s\nwant %s\n%s", r.name, got, r.want, m.BTM.XSLT)
		}
	}
}

func TestWholeTotalsAreTakenOnce(t *testing.T) {
	m, err := sketch{bales, `O(U*(Share Of))`, "", links("O/U/Share <- 121(I/Bale/Kg, 324(111(I/Bale/Kg)))", "O/U/Of <- 322(I/Bale)")}.load(t)
	if err != nil {
		t.Fatal(err)
	}
	_, result, _ := strings.Cut(string(m.BTM.XSLT), "<ns0:O>")
	got := apply(t, m, `<Bale><Kg>1</Kg></Bale><Bale><Kg>3</Kg></Bale>`)
	if got != `<U><Share>0.25</Share><Of>2</Of></U><U><Share>0.75</Share><Of>2</Of></U>` || strings.Contains(result, "/s0:I/Bale") {
		t.Errorf("got %s from\n%s", got, m.BTM.XSLT)
	}
}

func TestRefusalsNameWhatIsAtFault(t *testing.T) {
	for link, want := range map[string]string{
		"O/A <- 574(524('a', 'b', 'c', 'd'), 'e')": `cannot run Database Lookup functoid 2 on page "One", which needs a database; nor Value Extractor`,
		"O/A <- 6001()":                      `custom (FID 6001) functoid 1`,
		"O/A <- 260(VbNet 'Function F()')":   `Scripting functoid 1 on page "One", which is in VbNet`,
		"O/A <- 102(I/Name)":                 `String Left functoid 1 on page "One" has 1 inputs`,
		"O/@b <- 376()":                      `is linked to /O/@b, which is an attribute`,
		"O/A <- I/Nmae":                      `/I has no Nmae`,
		"O/A <- 107(424(I/Bale))":            `Looping functoid 2 on page "One" gives no value`,
		"O/A <- 704(703(I, '1', 'x'), '1')":  `is outside its table`,
		"O/A <- 260(Xslt '<xsl:value-of/>')": `Map.btm, Scripting functoid 1 on page "One", for /O/A (line 8 of its XSLT)`,
		"O/A <- 260(XsltCallTemplate '<a>')": `Scripting functoid 1 on page "One" is not well-formed`,
	} {
		if _, err := (sketch{bales, `O(A @b)`, "", links(link)}).load(t); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", link, err, want)
		}
	}
}

func TestLimitsRefuseAMapThatExplodes(t *testing.T) {
	diamonds := func(first string, count int) string {
		for i := range count {
			first = fmt.Sprintf("107(d%d:%s, $d%[1]d)", i, first)
		}
		return first
	}
	long, tables, groups := strings.Repeat("x", 1<<20), "703(I, '1'"+strings.Repeat(", 'x'", 999)+")", ""
	for i := range 40 {
		groups += fmt.Sprintf(`<xs:group name="g%d"><xs:sequence><xs:group ref="g%d"/><xs:group ref="g%[2]d"/></xs:sequence></xs:group>`, i, i+1)
	}
	groups += `<xs:group name="g40"><xs:sequence/></xs:group><xs:element name="O"><xs:complexType><xs:group ref="g0"/></xs:complexType></xs:element>`
	for name, c := range map[string]struct {
		target, want string
		links        []string
	}{
		"a long constant, many times": {`O(A)`, "steps to compile", links("O/A <- " + diamonds("107('"+long+"')", 60))},
		"a script in many rows":       {`O(R*(A))`, "steps to compile", links("O/R <- "+tables, "O/R/A <- 260(XsltCallTemplate '"+long[:1<<18]+"')")},
		"functoids that fan out":      {`O(A)`, "steps to compile", links("O/A <- " + diamonds("107(I/Name)", 60))},
		"a long chain":                {`O(A)`, "chain of more than 200", links("O/A <- " + strings.Repeat("103(", 201) + "I/Name" + strings.Repeat(")", 201))},
		"a long path":                 {`O(A)`, "nor a path", links("O" + strings.Repeat("/A", 200) + " <- I/Name")},
		"groups that double":          {groups, "too many nodes", links("O/A <- I/Name")},
	} {
		if _, err := (sketch{bales, c.target, "", c.links}).load(t); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %.300v, want %s", name, err, c.want)
		}
	}
	files := sketch{bales, `O(A)`, "", links("O/A <- 103(I/Name)")}.files()
	files["Map.btm"] = strings.Replace(files["Map.btm"], `LinkFrom="`+linkPath("I/Name"), `LinkFrom="1`, 1)
	if _, err := btm.Load(filepath.Join(testkit.Folder(t, files), "Map.btm"), nil); err == nil || !strings.Contains(err.Error(), "circle of links") {
		t.Errorf("a functoid that feeds itself: got %v", err)
	}
}

func TestAPrefixThatCouldBeEitherOfTwoIsRefused(t *testing.T) {
	const name = `<xs:element name="Name" type="xs:string"/>`
	for declaration, want := range map[string]string{"": "s1:Name could be of urn:in or of urn:other", `xmlns:s1="urn:other"`: "<A>b</A>"} {
		files := sketch{
			`<xs:import namespace="urn:other" schemaLocation="Other.xsd"/><xs:element name="I"/>` + name, `O(A)`, "",
			links(`O/A <- 260(Xslt '<A><xsl:value-of select="s1:Name" ` + declaration + `/></A>')`),
		}.files()
		files["Other.xsd"] = schemaText("urn:other", name)
		m, err := mapper.Load(filepath.Join(testkit.Folder(t, files), "Map.btm"), mapper.Options{})
		got := fmt.Sprint(err)
		if err == nil {
			got = apply(t, m, `<i:Name>a</i:Name><Name xmlns="urn:other">b</Name>`)
		}
		if !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestStandardFunctoids(t *testing.T) {
	for call, want := range map[string]string{
		"101('a😀b', 'b')": "4", "101('a', '')": "0", "102('abc', '2.9')": "ab", "102('abc', '-1')": "", "104('abc', '9')": "abc", "104('abc', '1')": "c",
		"105('😀')": "2", "106('abcde', '2', '3')": "bc", "106('abc', '0', '2')": "", "103('ÀB')": "àb", "108(' a ')": "a ", "109(' a ')": " a",
		"107(102('😀', '1'), 104('😀', '1'))": "😀", `107('"', 127('39'))`: `"'`,
		"111('-2')": "2", "112('-1.5')": "-2", "112('3e10')": "", "113('1', '1,5')": "15", "114('1', 'x')": "", "115('-7', '2')": "-1", "115('7', '0')": "",
		"116('2.5')": "2", "116('0.125', '2')": "0.12", "116('1', '16')": "", "117('-1')": "", "118('0.1', '0.2')": "0.3", "118('1', '')": "",
		"119('1', '2', '3')": "-4", "120('1e10', '1e5')": "1E+15", "121('1', '3')": "0.333333333333333", "121('1', '0')": "",
		"122('2024-02-28T23:00:00', '2')": "2024-03-01", "122('20240228', '2')": "", "105(125())": "19",
		"126('A')": "65", "127('200')": "", "128('-1')": "FFFFFFFF", "129('8')": "10", "137('1000')": "3", "138('2', '10')": "1024", "139('8', '2')": "3",
		"135('0')": "", "112(138('27', '0.3333333333333333'))": "3", "110('µm')": "µM",
		"107(315('007', '7'), 311('9', '10'), 311('n/a', '10'), 315('True', 'true'))": "truefalsetruefalse",
		"107(320('-1', 'yes'), 321(' TRUE ', '2'), 318('03/05/2024'), 319('5-'))":     "falsetruetruefalse",
	} {
		m, err := sketch{bales, `O(A)`, "", links("O/A <- " + call)}.load(t)
		if err != nil {
			t.Errorf("%s: %v", call, err)
		} else if got := apply(t, m, ""); got != "<A>"+want+"</A>" {
			t.Errorf("%s: got %s, want %s", call, got, want)
		}
	}
}

// The printed stylesheet has the functoids in C#, and so is a second opinion on those in Go.
func TestPrintedXSLTGivesTheSame(t *testing.T) {
	s := sketch{source: `I(A B C L*)`, target: "O("}
	for inputs, fids := range map[string][]int{
		"I/A":           {103, 105, 108, 109, 110, 111, 112, 116, 117, 126, 128, 129, 130, 131, 134, 135, 137, 317, 318, 319, 701, 705},
		"I/A, I/B":      {101, 102, 104, 115, 116, 121, 139, 311, 312, 313, 314, 315, 316},
		"I/A, I/B, I/C": {106, 107, 113, 114, 118, 119, 120, 320, 321},
		"I/L":           {324, 325, 326, 327, 328}, "I/A, '40'": {122}, "I/A, '2'": {138}, "'65.5'": {127, 132, 133, 136},
	} {
		for _, fid := range fids {
			name := fmt.Sprintf("F%d_%d", fid, len(inputs))
			s.target, s.links = s.target+name+" ", append(s.links, fmt.Sprintf("O/%s <- 107(%d(%s))", name, fid, inputs))
		}
	}
	s.target += ")"
	m, err := s.load(t)
	if err != nil {
		t.Fatal(err)
	}
	printed, err := mapper.Load(filepath.Join(testkit.Folder(t, map[string]string{"Map.xsl": string(m.BTM.Portable())}), "Map.xsl"), mapper.Options{})
	if err != nil {
		t.Fatal(err)
	}
	values := []string{"", "0", "1", "2", "3", "-2", "2.5", "0.125", "65", "1,5", "1e3", " 7 ", "true", "False", "Éa b", "b", "2024-02-29", "-0.5"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		in := ""
		for _, name := range "ABCLLL" {
			in += fmt.Sprintf("<%c>%s</%[1]c>", name, values[random.IntN(len(values))])
		}
		if got, want := apply(t, printed, in), apply(t, m, in); got != want {
			t.Fatalf("%s:\nC# %s\nGo %s", in, got, want)
		}
	}
}

func FuzzLoad(f *testing.F) {
	for _, r := range rules {
		files := r.sketch.files()
		f.Add(files["Map.btm"], files["In.xsd"], files["Out.xsd"])
	}
	f.Fuzz(func(t *testing.T, text, source, target string) {
		if strings.Contains(text+source+target, "..") || regexp.MustCompile(`(?i)(location|path)\s*=\s*["'][/\\&]`).MatchString(text+source+target) {
			t.Skip("it may name a file outside its folder")
		}
		dir := testkit.Folder(t, map[string]string{"Map.btm": text, "In.xsd": source, "Out.xsd": target, "Mill.sln": ""})
		m, err := btm.Load(filepath.Join(dir, "Map.btm"), nil)
		if err != nil && !strings.Contains(err.Error(), "Map.btm") ||
			err == nil && m.XSLT != nil && !strings.HasSuffix(string(m.Portable()), "</xsl:stylesheet>\n") {
			t.Errorf("got %v, %v", m, err)
		}
	})
}
