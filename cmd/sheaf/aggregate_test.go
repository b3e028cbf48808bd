//go:build unix

package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/sheaf-engine/sheaf/internal/testkit"
)

func TestLargeAggregateKeepsItsBytesThroughPipelinesAndProcesses(t *testing.T) {
	t.Parallel()
	a := newApp(t, dropFolder+`
aggregate:
  A: {filter: BTS.ReceivePortName == "RP", correlate: [BatchID], complete: {count: Count}, envelope: Batch, header: {Sender: Łódź}}
  Outer: {filter: Sheaf.Aggregator == "A", complete: {size: 1}, envelope: Batch, header: {Sender: S}}
process:
  Tag: {filter: Sheaf.Aggregator == "A", steps: [{set: {Tagged: "yes"}}]}
send:
  Plain: {filter: Sheaf.Aggregator == "A", file: {path: out, name: plain}}
  Wide: {filter: Sheaf.Aggregator == "A", file: {path: out, name: wide}, pipeline: {encoding: utf-16, declaration: false}}
  Narrow: {filter: Sheaf.Aggregator == "A", file: {path: out, name: narrow}, pipeline: {encoding: iso-8859-1}}
  Tagged: {filter: exists(Tagged), file: {path: out, name: tagged}}
  Outer: {filter: Sheaf.Aggregator == "Outer", file: {path: out, name: outer}}`)
	batch, _ := invoices("a", 30_000, func(i int) (string, string) { return strings.Repeat("東京", 20) + "<![CDATA[<&]]>", strconv.Itoa(i) })
	a.drop("a.xml", batch)
	if got := a.sheaf("run --once", 3); !strings.Contains(got.stderr, "cannot spell the character") || a.exists("out/narrow") {
		t.Errorf("%+v", got)
	}
	read := func(name string) string { return string(testkit.Read(t, a.path("out/"+name))) }
	records := run(t, batch, "split", "--at", "/Batch/Records").stdout
	want := `<ns0:Batch xmlns:ns0="urn:example:batch"><BatchID>B</BatchID><Sender>Łódź</Sender><Records>` + "\n" +
		records + "</Records><Count>30000</Count></ns0:Batch>"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().String(read("wide"))
	a.must(err)
	for name, got := range map[string]string{"plain": read("plain"), "tagged": read("tagged"), "wide": wide} {
		if got != want {
			t.Errorf("%s has %d bytes, want %d: %.200s", name, len(got), len(want), got)
		}
	}
	if got := read("outer"); !strings.Contains(got, want+"\n</Records><Count>1</Count>") || a.totals() != "4 0 1 0" {
		t.Errorf("the outer aggregate has %d bytes, and the totals are %s", len(got), a.totals())
	}
}

// Each record takes one of three ways to the aggregator, and the groups are scattered over all the chunks of two batches.
func TestScatteredMembersComeOutInOrderWhicheverWayTheyTook(t *testing.T) {
	t.Parallel()
	testkit.Seeds(t, 2, func(t *testing.T, r testkit.Random) {
		a := newApp(t, dropFolder+`
process:
  Low: {filter: BTS.ReceivePortName == "RP" && Total < 100, steps: [{set: {Key: {xpath: "number(/*/Customer/@key)"}}}]}
  High: {filter: BTS.ReceivePortName == "RP" && Total >= 100, steps: [{set: {Key: {xpath: /*/Customer/@key}}}]}
  Higher: {filter: Sheaf.Process == "High" && Total >= 990, steps: [{split: {}}]}
aggregate:
  A:
    filter: Sheaf.Process in ["Low", "Higher"] || Sheaf.Process == "High" && Total < 990
    correlate: [Key]
    complete: {timeout: 1h}
    envelope: Batch
send: {Out: {filter: Sheaf.Aggregator == "A", file: {path: out}}}`)
		groups, want := []int{3, 300}[r.IntN(2)], map[string][]string{}
		for _, name := range []string{"a", "b"} {
			batch, _ := invoices(name, 12_000, func(i int) (string, string) {
				key := strconv.Itoa(r.IntN(groups))
				want[key] = append(want[key], fmt.Sprint(name, ".", i))
				return "#" + key + `">` + strings.Repeat("x", 1000), strconv.Itoa(r.IntN(1000))
			})
			a.drop(name+".xml", strings.ReplaceAll(batch, "<Customer>#", `<Customer key="`))
			a.sheaf("run --once", 0)
		}
		a.sheaf("groups --all --release", 0)
		a.sheaf("run --once", 0)
		got := a.envelopes("out")
		for key, numbers := range want {
			if !slices.ContainsFunc(got, func(e []string) bool { return slices.Equal(e, numbers) }) {
				t.Fatalf("no aggregate has the %d records of key %s in order", len(numbers), key)
			}
		}
		if totals := a.totals(); totals != fmt.Sprint(len(want), 0, 0, 0) {
			t.Errorf("the totals are %s", totals)
		}
	})
}

// Every ninth record is a group of its own, and there are more of those than one helping takes, so their members are sorted.
func TestSortedGroupsThatCannotBePublishedAreSuspendedAndThenGoOutOnce(t *testing.T) {
	t.Parallel()
	const settings = dropFolder + `
aggregate: {A: {filter: BTS.ReceivePortName == "RP", complete: {count: Total}, across_envelopes: true, envelope: Batch}}
send: {Out: {filter: Sheaf.Aggregator == "A" && Sheaf.Completion == "release", file: {path: out, name: all, mode: append}}}`
	const groups = 25_000
	a := newApp(t, settings)
	var want []string
	batch, _ := invoices("a", 9*groups, func(i int) (string, string) {
		if i%9 > 0 {
			return "C", "999999"
		}
		want = append(want, fmt.Sprint("a.", i))
		return "C", "1"
	})
	a.drop("a.xml", batch)
	if a.sheaf("run --once", 3); a.totals() != fmt.Sprint(0, 8*groups, groups, 0) {
		t.Fatalf("the totals are %s", a.totals())
	}
	a.sheaf("groups --state suspended --release", 0)
	a.sheaf("run --once", 0)
	if got := a.numbers("out"); !slices.Equal(got, want) || a.totals() != fmt.Sprint(groups, 8*groups, 0, 0) {
		t.Errorf("%d records came out, and the totals are %s", len(got), a.totals())
	}
	if got := a.sheaf("messages --state consumed --limit 1 --json", 0); !strings.Contains(got.stdout, "assembled together") {
		t.Errorf("they were not sorted: %s", got.stdout)
	}
}

func TestServiceClosesGroupsOnTimeAndOnCommand(t *testing.T) {
	t.Parallel()
	a := newApp(t, dropFolder+`
aggregate:
  Soon: {filter: Total == 1, complete: {idle: 100ms}, envelope: Batch}
  Never: {filter: Total > 1, complete: {size: 100}, envelope: Batch}
send: {Out: {filter: exists(Sheaf.Aggregator), file: {path: out, name: "%Sheaf.Completion%"}}}`)
	batch, _ := invoices("a", 3, plain)
	a.drop("a.xml", batch)
	a.start()
	a.awaitTotals("1 2 0 0")
	a.sheaf("groups --aggregator Never --release", 0)
	a.awaitTotals("2 0 0 0")
	if idle, released := a.numbers("out/idle"), a.numbers(filepath.Join("out", "release")); fmt.Sprint(idle, released) != "[a.1] [a.2 a.3]" {
		t.Errorf("%q, %q", idle, released)
	}
}

func TestStoreThatIsFullOfAnOpenGroupSaysSo(t *testing.T) {
	t.Parallel()
	a, r := newApp(t, dropFolder+`max_store_size: 1MiB
aggregate: {A: {filter: exists(Total), complete: {size: 100000}, envelope: Batch}}
send: {Out: {filter: Sheaf.Aggregator == "A", file: {path: out}}}`), testkit.Seed(1)
	batch, numbers := invoices("a", 50_000, func(int) (string, string) { return fmt.Sprint(r.Uint64(), r.Uint64()), "1" })
	a.drop("a.xml", batch)
	a.sheaf("run --once", 0)
	batch, _ = invoices("b", 1, plain)
	a.drop("b.xml", batch)
	if got := a.sheaf("run --once", 1); !strings.Contains(got.stderr, "open groups hold their members") {
		t.Errorf("%+v", got)
	}
	a.sheaf("groups --all --release", 0)
	a.sheaf("run --once", 0)
	if got := a.numbers("out"); !slices.Equal(got, numbers) || a.totals() != "1 1 0 0" {
		t.Errorf("%d records came out, and the totals are %s", len(got), a.totals())
	}
}
