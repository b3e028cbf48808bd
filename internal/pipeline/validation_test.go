package pipeline

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/envelope"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/testkit"
)

func yard(tb testing.TB) envelope.Options {
	tb.Helper()
	c, err := catalog.Load("testdata/yard")
	if err != nil || len(c.Problems) > 0 {
		tb.Fatal(err, c.Problems)
	}
	return envelope.Options{Catalog: c, Validate: true}
}

func rowsOf(n int, last string) string {
	return "<Rows>" + strings.Repeat("<Row>1</Row>", n-1) + "<Row>" + last + "</Row></Rows>"
}

// tags has § for what keeps one record's IDs from another's.
func tags(id, of, name string) string {
	return strings.Replace(`<Tag xmlns:p="urn:p" id="`+id+`" of="`+of+`">`+name+`</Tag>`, ` id=""`, "", 1)
}

// crateParts has valid and invalid spellings of each part of a crate. Most of the invalid
// are made of the same pieces of markup as the valid, so that a shape matches them.
var crateParts = [][2][]string{
	{{`id="1">`, `id=" 9 ">`, `id='&#49;'>`}, {`id="10">`, `id="">`, `>`, `id="1">x`}},
	{
		{"<Code>abc</Code>", "<Code>a&amp;b</Code>", "<Code><![CDATA[ab]]></Code>", "<Code> a </Code>\n "},
		{"<Code>abcd</Code>", "<Code> ab </Code>", "<Code>a<![CDATA[bcd]]></Code>", "<Code></Code>", "<Code>a\r</Code>"},
	},
	{
		{"<Weight/>", "<Weight>1</Weight><Weight>2</Weight><Weight>3</Weight>", `<Weight i:nil="true"></Weight>`, `<Weight i:type="Small">9</Weight>`},
		{
			strings.Repeat("<Weight>1</Weight>", 4), `<Weight i:nil="true">1</Weight>`, `<Weight i:nil="no"></Weight>`, "<Weight/>x",
			`<Weight i:type="Small">10</Weight>`, `<Weight i:type="Code">9</Weight>`, "<Weight>1.0</Weight>",
		},
	},
	{{`<Seal v=" a"/>`, "<Seal></Seal>"}, {`<Seal v="b"/>`, "<Seal> </Seal>"}},
	{
		{"<Size><W>1.5</W><H>2.0</H></Size>", "<Size><H></H><W>1</W></Size>", "<Size><W>1</W></Size>"},
		{"<Size><W>1</W><H>3</H></Size>", "<Size><H>2</H></Size>", "<Size><W>1</W><H>2</H><W>1</W></Size>", "<Size>x<W>1</W></Size>"},
	},
	{{"<Pairs><K/><K/></Pairs>", "<Pairs><K/><V>x</V><K/><K/></Pairs>"}, {"<Pairs><K/></Pairs>", "<Pairs><K/><K/><K/><K/></Pairs>", "<Pairs><K/>x<K/></Pairs>"}},
	{{rowsOf(2, "9"), rowsOf(40, "1")}, {rowsOf(41, "1"), rowsOf(30, "10")}},
	{{"", "", "<Keyed><Key>1</Key><Key>2</Key></Keyed>"}, {"<Keyed><Key>1</Key><Key>01</Key></Keyed>"}},
	{
		{tags("§a", "§a", "i:x"), tags("§a", "§b §a", "p:x") + tags("§b", "§a", "x"), strings.Repeat(tags("", "§a", "x"), 12) + tags("§a", "§a", "x")},
		{
			tags("§a", "§a", "q:x"), tags("§a", "§b", "x"), tags("§a", "§a", "x") + tags("§a", "§a", "x"),
			strings.Repeat(tags("", "§a", "x"), 12) + strings.Repeat(tags("§a", "§a", "x"), 2),
		},
	},
	{{"<Open>x<New>y</New></Open>", "<Open><Known>2026-01-31</Known></Open>"}, {"<Open><Known>2026-02-31</Known></Open>"}},
	{{`<S xmlns="urn:skip"><Known xmlns="">x</Known></S>`, `<S xmlns="urn:skip"/>`}, {`<S xmlns="urn:skip"/>x`, `<S xmlns="urn:other"/>`}},
}

// crates returns a batch of valid envelopes, and which of its records are invalid.
func crates(r testkit.Random, oneBadIn int) (text string, bad []bool) {
	const head = `<Yard xmlns:i="http://www.w3.org/2001/XMLSchema-instance"><Gate> a </Gate><Body>`
	var b strings.Builder
	b.WriteString(head)
	used := []int{0, 1, 2 + r.IntN(3), 5 + r.IntN(4), 9 + r.IntN(2)}
	for range 50 + r.IntN(250) {
		wrong, nested := -1, r.OneIn(40)
		if r.OneIn(oneBadIn) {
			wrong = used[r.IntN(len(used))]
		}
		record := "<Crate "
		for _, part := range used {
			if part == wrong {
				record += r.Pick(crateParts[part][1]...)
			} else if part < 2 || r.OneIn(2) {
				record += r.Pick(crateParts[part][0]...)
			}
		}
		if record += "</Crate>\n"; nested {
			record = head + record + "</Body></Yard>"
		}
		b.WriteString(strings.ReplaceAll(record, "§", fmt.Sprint("r", len(bad))))
		bad = append(bad, wrong >= 0)
	}
	return b.String() + "</Body></Yard>", bad
}

func TestValidationRejectsJustTheInvalidRecordsHoweverTheWorkIsShared(t *testing.T) {
	opts := yard(t)
	testkit.Seeds(t, 100, func(t *testing.T, r testkit.Random) {
		text, want := crates(r, 4)
		opts.Recoverable, opts.Sharing = true, randomSharing(r)
		chunks, _, err := splitChunks(t, strings.NewReader(text), opts)
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range chunks {
			for _, record := range c.Records {
				if (record.Fault != nil) != want[0] {
					t.Fatalf("%s: %v", record.Body, record.Fault)
				}
				want = want[1:]
			}
		}
		if len(want) > 0 {
			t.Errorf("%d records are missing", len(want))
		}

		if opts.Recoverable = r.OneIn(2); !opts.Recoverable {
			text, _ = crates(r, 100)
		}
		shared := transcript(t, strings.NewReader(text), opts)
		opts.Sharing = plainest
		if plain := transcript(t, strings.NewReader(text), opts); shared != plain {
			t.Errorf("shared:\n%s\nplain:\n%s", shared, plain)
		}
	})
}

func TestAWholeDocumentFailsWhereItsSplitDoes(t *testing.T) {
	opts := yard(t)
	testkit.Seeds(t, 100, func(t *testing.T, r testkit.Random) {
		text, bad := crates(r, 150)
		whole := ValidateAgainst(t.Context(), Input{"in", strings.NewReader(text)}, Stages{Options: opts})
		_, _, split := splitChunks(t, strings.NewReader(text), opts)
		place := func(err error) string { return strings.Fields(err.Error())[0] }
		if invalid := slices.Contains(bad, true); (whole != nil) != invalid || (split != nil) != invalid || invalid && place(whole) != place(split) {
			t.Errorf("whole: %v\nsplit: %v", whole, split)
		}
	})
}

func TestRereadValidates(t *testing.T) {
	for record, want := range map[string]string{
		`<Crate id="1"><Code>a</Code></Crate>`:  "",
		`<Crate id="10"><Code>a</Code></Crate>`: `in:1:1: record 1: /Crate/@id: expected at most 9 but found "10"`,
	} {
		err := Reread(t.Context(), Input{"in", strings.NewReader(record)}, yard(t), nil, new(message.Builder))
		if (err == nil) != (want == "") || err != nil && !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: %v", record, err)
		}
	}
}
