//go:build unix

package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sheaf-engine/sheaf/internal/testkit"
	"github.com/sheaf-engine/sheaf/internal/testkit/brokertest"
	"github.com/sheaf-engine/sheaf/internal/testkit/dbtest"
)

func fromBroker(b brokertest.Broker, more string) string {
	return "receive: {RP: {locations: {In: {" + b.Source(more) + "}}}}\n"
}

func numbersOf(b brokertest.Broker) (numbers []string) {
	for _, m := range b.All() {
		numbers = append(numbers, recordNumbers(m.Body)[0])
	}
	return numbers
}

func invoice(number string) string {
	return `<d:Invoice xmlns:d="urn:example:billing" number="` + number + `"><Customer>C</Customer><Total>1</Total></d:Invoice>`
}

func (a *app) says(text string, want ...string) {
	a.Helper()
	for _, part := range want {
		if !strings.Contains(text, part) {
			a.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func TestBrokerHeadersAreRoutedOnAndForgeNothing(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, b brokertest.Broker) {
		a := newApp(t, fromBroker(b, "properties: {Priority: X-Priority, Trace: Trace}")+`
send:
  Urgent: {filter: Priority == "high" && BTS.ReceivePortName == "RP", file: {path: urgent, name: "%Priority%.xml"}}
  Labelled: {filter: 'NATS.Subject == "orders.eu" && NATS.Sequence > 1 || Kafka.Key == "eu" && Kafka.Offset > 0', file: {path: labelled}}
  Forged: {filter: BTS.ReceivePortName == "Other" || Sheaf.Aggregator == "Other" || Total == 99, file: {path: forged}}`)
		batch, numbers := invoices("b", 2, plain)
		forged := map[string]string{"X-Priority": "high", "BTS.ReceivePortName": "Other", "Sheaf.Aggregator": "Other", "Total": "99"}
		b.Put(brokertest.Message{Label: "eu", Body: invoice("a"), Headers: forged}, brokertest.Message{Label: "eu", Body: batch},
			brokertest.Message{Body: "<cut", Headers: map[string]string{"Trace": "\xff\x01"}}, brokertest.Message{})
		a.says(a.sheaf("check --connect", 0).stdout, "RP/In")
		a.sheaf("run --once", 3)
		if a.totals() != "3 0 1 0" || !a.exists("urgent/high.xml") || !slices.Equal(a.numbers("labelled"), numbers) || b.Unacknowledged() > 0 {
			t.Fatalf("the totals are %s, with %d unacknowledged", a.totals(), b.Unacknowledged())
		}
		if body := a.sheaf("messages --body --property Trace=0xff01", 0).stdout; strings.TrimSpace(body) != "<cut" {
			t.Errorf("what was suspended is %q", body)
		}
		if a.sheaf("run --once", 0, 3); a.totals() != "3 0 1 0" {
			t.Errorf("after another run the totals are %s", a.totals())
		}
	})
}

func TestBrokerGetsContextAsHeadersAndNoMessageThatIsTooLarge(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, b brokertest.Broker) {
		a := newApp(t, dropFolder+"send: {Out: {filter: true, "+b.Target(`headers: {Source-File: "%SourceFileName%"}`)+"}}")
		batch, numbers := invoices("a", 3, func(i int) (string, string) { return strings.Repeat("C", 1+2000*(1-i%2)), "7" })
		a.drop("a.xml", batch)
		b.Delete()
		a.says(a.sheaf("check --connect", 1).stdout, "make it, or correct the name")
		a.says(a.sheaf("run --once", 1, 3).stderr, "make it, or correct the name")
		b.Make(2000)
		a.says(a.sheaf("run --once", 3).stderr, "raise that and resume it")
		b.Make(8000)
		a.sheaf("resume --all", 0)
		a.sheaf("run --once", 0)
		if got := numbersOf(b); !slices.Equal(got, []string{numbers[0], numbers[2], numbers[1]}) {
			t.Fatalf("the broker has %q", got)
		}
		got := b.All()[1].Headers
		maps.DeleteFunc(got, func(name, _ string) bool { return strings.HasSuffix(name, "-Id") || name == "BTS.InterchangeID" })
		if want := map[string]string{
			"BTS.MessageType": "urn:example:billing#Invoice", "BTS.InterchangeSequenceNumber": "3", "Source-File": "a.xml",
			"BatchID": "B", "Count": "3", "Total": "7",
		}; !maps.Equal(got, want) {
			t.Errorf("the headers are %q", got)
		}
	})
}

func TestBrokerThatIsAwayIsWaitedFor(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, b brokertest.Broker) {
		a := newApp(t, fromBroker(b, "")+"send: {Out: {filter: true, file: {path: out}}}")
		b.Delete()
		a.sheaf("run --once", 1)
		s := a.start()
		a.awaitStatus("make it, or correct the name")
		b.Make(1000)
		b.Put(brokertest.Message{Body: invoice("1")})
		a.awaitTotals("1 0 0 0")
		b.Stop()
		a.awaitStatus("Held up   receive location RP/In")
		b.Start()
		b.Put(brokertest.Message{Body: invoice("2")})
		a.awaitTotals("2 0 0 0")
		if held := strings.Contains(a.sheaf("status", 0).stdout, "Held up"); held || s.stop(syscall.SIGTERM) != 0 {
			t.Errorf("held up: %t; exit status %d", held, s.ProcessState.ExitCode())
		}
	})
}

// relay has sheaf carry messages from one broker to another while it is killed and the brokers are disturbed, and then counts.
func relay(t *testing.T, r testkit.Random, from, to brokertest.Broker) {
	a := newApp(t, fromBroker(from, "")+`
send:
  Out: {filter: true, ordered: true, retry: {interval: 20ms}, `+to.Target("")+`}
  Journal: {filter: true, ordered: true, file: {path: journal, name: all, mode: append}}`)
	var want []string
	for round := range 16 {
		var messages []brokertest.Message
		for range []int{1, 30, 600}[r.IntN(3)] {
			m, numbers := brokertest.Message{Body: invoice(fmt.Sprint(len(want)))}, []string{fmt.Sprint(len(want))}
			if r.OneIn(100) {
				m.Body, numbers = invoices(numbers[0], 200, plain)
			}
			if r.OneIn(2) {
				m.ID = numbers[0]
			}
			messages, want = append(messages, m), append(want, numbers...)
		}
		from.Put(messages...)
		s := a.start()
		if round%2 == 0 { // so that on a slow machine too some kills fall among the work
			a.await("the journal to grow", a.grows("journal/all", len(want)))
		}
		time.Sleep(time.Duration(r.IntN(60_000)) * time.Microsecond)
		if b := []brokertest.Broker{from, to}[r.IntN(2)]; r.OneIn(4) && os.Getenv("SHEAF_TEST_KAFKA") == "" {
			b.Cut()
			if r.OneIn(2) {
				b.Stop()
				b.Start()
			}
		}
		s.stop([]syscall.Signal{syscall.SIGKILL, syscall.SIGKILL, syscall.SIGKILL, syscall.SIGTERM}[r.IntN(4)])
	}
	a.sheaf("run --once", 0)
	if sent, journal := numbersOf(to), a.numbers("journal"); !slices.Equal(sent, want) || !slices.Equal(journal, want) {
		t.Errorf("of %d records, %d were sent and %d are in the journal, or some are out of order", len(want), len(sent), len(journal))
	}
	if got := a.totals(); got != fmt.Sprint(2*len(want), 0, 0, 0) || from.Unacknowledged() > 0 {
		t.Errorf("the totals are %s, with %d unacknowledged", got, from.Unacknowledged())
	}
}

// grows returns a test of whether a file has gained records since, or has all of so many.
func (a *app) grows(name string, all int) func() bool {
	before := len(a.numbers(name))
	return func() bool { return len(a.numbers(name)) >= min(before+1, all) }
}

func TestKillsBetweenBrokersLoseAndDoubleNothing(t *testing.T) {
	t.Parallel()
	testkit.Seeds(t, 2, func(t *testing.T, r testkit.Random) {
		t.Run("nats to kafka", func(t *testing.T) { relay(t, r, brokertest.NewNATS(t, nil), brokertest.NewKafka(t, 1)) })
		t.Run("kafka to nats", func(t *testing.T) { relay(t, r, brokertest.NewKafka(t, 1), brokertest.NewNATS(t, nil)) })
	})
}

// killBrokersAt kills a relay each way at a hand-over.
func killBrokersAt(t *testing.T, binary, point string) {
	for _, way := range [][2]brokertest.Broker{
		{brokertest.NewNATS(t, nil), brokertest.NewKafka(t, 1)}, {brokertest.NewKafka(t, 1), brokertest.NewNATS(t, nil)},
	} {
		a := newApp(t, fromBroker(way[0], "")+"send: {Out: {filter: true, ordered: true, "+way[1].Target("")+"}}")
		var want []string
		for round, arrival := range []int{1, 2, 1, 3} {
			batch, numbers := invoices(fmt.Sprint(round), 3, plain)
			way[0].Put(brokertest.Message{Body: batch}, brokertest.Message{Body: invoice(fmt.Sprint(round))})
			want = append(append(want, numbers...), fmt.Sprint(round))
			a.runToKill(binary, point, arrival, round == 0)
		}
		if a.sheaf("run --once", 0); !slices.Equal(numbersOf(way[1]), want) || way[0].Unacknowledged() > 0 {
			t.Errorf("the broker has %q, and %d are unacknowledged", numbersOf(way[1]), way[0].Unacknowledged())
		}
	}
}

var brokerPoints = []string{"read", "published", "claimed", "prepared", "planned", "committed", "settled"}

func TestBrokersAreRelayedInOrderThroughPostgreSQL(t *testing.T) {
	t.Parallel()
	from, to := brokertest.NewKafka(t, 1), brokertest.NewNATS(t, nil)
	a := newApp(t, fmt.Sprintf("store: %q\n", dbtest.Store(t))+fromBroker(from, "")+"send: {Out: {filter: true, ordered: true, "+to.Target("")+"}}")
	var want []string
	for round := range 2 { // the second repeats the first, and adds to it
		var messages []brokertest.Message
		for want = want[:0]; len(want) < 200*(round+1); {
			number := fmt.Sprint(len(want))
			messages, want = append(messages, brokertest.Message{ID: number, Body: invoice(number)}), append(want, number)
		}
		from.Put(messages...)
		if a.sheaf("run --once", 0); !slices.Equal(numbersOf(to), want) {
			t.Fatalf("the stream has %q", numbersOf(to))
		}
	}
}
