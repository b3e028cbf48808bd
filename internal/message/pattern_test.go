package message

import (
	"strings"
	"testing"
)

// Each row is one cause, however it is put, and no two rows are the same.
var causes = [][]string{
	{
		`in/a.xml:7:51: record 2: expected xs:decimal for property Total but found "99,00"; correct the value`,
		`/srv/night shift/ORDERS_20270104:1200:3: record 1100: expected xs:decimal for property Total but found "a \"b\" c"; correct the value` + "\na finding",
		`expected xs:decimal for property Total but found ""; correct the value`,
	},
	{`expected xs:decimal for property Tax but found "x"; correct the value`},
	{`/Order/Line[2]/Address1: expected a value (Order.xsd:12)`, `/Order/Line[31]/Address1: expected a value (Order.xsd:12)`},
	{`/Order/Line[2]/Address2: expected a value (Order.xsd:12)`},
	{`/Order/Line[2]/Address2: expected a value (Order.xsd:40)`},
	{
		`no subscription matches it: EU needs Region == "EU" but it is "US"; add a filter`, `no subscription matches it: EU needs Region == "EU"; add a filter`,
		`in/b.xml: record 4: no subscription matches it: EU needs Region == "EU" but it is 7; add a filter`,
	},
	{`no subscription matches it: EU needs Region == "EU" but the message has no Region; add a filter`},
	{`/out/B7-{01A2B3C4-D5E6-8000-8000-000000000002}.xml exists already`, `/out/alice.xml exists already`, `C:\out\bob.txt exists already`},
	{
		`duplicate key value violates unique constraint "orders_pkey": Key (id)=(5) already exists`,
		`duplicate key value violates unique constraint "orders_pkey": Key (id)=(north sea) already exists`,
	},
	{`duplicate key value violates unique constraint "orders_ref": Key (id)=(5) already exists`},
	{`Duplicate entry 'O Brien' for key 'PRIMARY'`, `Duplicate entry '7' for key 'PRIMARY'`},
	{
		`group 17 (BatchID=B7) timed out with 2 of 3 members, lacking record 2; resume what is missing`,
		`group 9 (BatchID=north, Day=1) timed out with 20 of 90 members, lacking records 2, 5-9, 11, and 3 more; resume what is missing`,
	},
	{`the map failed at Refuse.xsl:3: invoice 1 of C-1 is late`, `the map failed at Refuse.xsl:3: invoice 20 of C-9972 is late`},
	{`no schema describes http://example.org/2003/orders#Order`},
	{`no schema describes http://example.org/2003/orders#Refund`},
	{`the ID is used twice, first on the line above`, `the ID is used twice, first 12 lines above`},
	{`cannot write /out/a.xml: permission denied`, `cannot write /out/b.xml: permission denied`},
	{`cannot read /out/a.xml: permission denied`},
}

func TestCausesThatDifferOnlyInPositionOrValueHaveOnePattern(t *testing.T) {
	seen := map[string]bool{}
	for _, row := range causes {
		want := Pattern(row[0])
		if seen[want] {
			t.Errorf("%q is also the pattern of another cause", want)
		}
		seen[want] = true
		for _, cause := range row[1:] {
			if got := Pattern(cause); got != want {
				t.Errorf("got  %q\nwant %q", got, want)
			}
		}
	}
	if got, want := Pattern(causes[0][0]), "expected xs:decimal for property Total but found …; correct the value"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzPattern(f *testing.F) {
	for _, row := range causes {
		f.Add(row[0])
	}
	f.Add(`: "( a)=( '\`)
	f.Fuzz(func(t *testing.T, cause string) {
		if got := Pattern(cause); strings.Contains(got, "\n") || len(got) > len(blank)*len(cause) {
			t.Errorf("%q has the pattern %q", cause, got)
		}
	})
}
