package broker_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/adapter/adaptertest"
	"github.com/sheaf-engine/sheaf/internal/testkit/brokertest"
)

// forgetful gives a stream the shortest duplicate window that there is.
func forgetful(b brokertest.Broker) brokertest.Broker {
	if n, ok := b.(*brokertest.NATS); ok {
		n.Config.Duplicates = 100 * time.Millisecond
		n.Make(int(n.Config.MaxMsgSize))
	}
	return b
}

func TestListenerContract(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) brokertest.Broker{
		"nats":  func(t *testing.T) brokertest.Broker { return brokertest.NewNATS(t, nil) },
		"kafka": func(t *testing.T) brokertest.Broker { return brokertest.NewKafka(t, 1) },
		"nats work queue": func(t *testing.T) brokertest.Broker {
			n := brokertest.NewNATS(t, nil)
			n.Delete()
			n.Config.Retention, n.Config.AllowDirect = jetstream.WorkQueuePolicy, true
			return n
		},
	} {
		t.Run(name, func(t *testing.T) {
			adaptertest.Listener(t, func(t *testing.T) adaptertest.ListenerRig {
				t.Parallel()
				r := newRig(t, forgetful(start(t)))
				return adaptertest.ListenerRig{
					Start: func() adapter.Listener { return r.listener("") }, Unacknowledged: r.Unacknowledged, Queues: true,
					Send: func(id, content string) { r.Put(msg{ID: id, Body: content}) },
				}
			})
		})
	}
}

func TestTargetContract(t *testing.T) {
	t.Parallel()
	for name, setup := range map[string]func(*testing.T) (brokertest.Broker, string){
		"nats":  func(t *testing.T) (brokertest.Broker, string) { return brokertest.NewNATS(t, nil), "" },
		"kafka": func(t *testing.T) (brokertest.Broker, string) { return brokertest.NewKafka(t, 1), "timeout: 20s" },
		"kafka without transactions": func(t *testing.T) (brokertest.Broker, string) {
			return brokertest.NewKafka(t, 1), "transactions: false"
		},
	} {
		t.Run(name, func(t *testing.T) {
			adaptertest.Target(t, func(t *testing.T) adaptertest.TargetRig {
				t.Parallel()
				b, more := setup(t)
				r, taken := newRig(t, b), 0
				return adaptertest.TargetRig{
					Start: func() adapter.Target { return r.target(more) }, Left: func() int { return 0 },
					Break: func() func() { r.Stop(); return r.Start },
					Take: func() []string {
						fresh := brokertest.Bodies(r.All())[taken:]
						taken += len(fresh)
						return fresh
					},
				}
			})
		})
	}
}

func TestReusedIDIsNoRepeat(t *testing.T) {
	each(t, func(r rig) {
		forgetful(r.Broker)
		for _, m := range []msg{{ID: "a", Body: "1"}, {ID: "a", Body: "2"}, {ID: "a", Body: "1"}, {ID: "a", Body: "1", Label: "other"}, {Body: "1"}, {Body: "1"}} {
			r.Put(m)
		}
		r.drained("", "1", "2", "1", "1", "1")
	})
}

func TestLogThatIsMadeAgainHoldsNoRepeats(t *testing.T) {
	each(t, func(r rig) {
		alike := []msg{{ID: "a", Body: "1"}, {Body: "2"}}
		r.Put(alike...)
		r.drained("", "1", "2")
		r.Delete()
		r.says(r.drain(""), "make it, or correct the name")
		r.Make(1000)
		r.Put(alike...)
		r.drained("", "1", "2", "1", "2")

		r.inbox.Serve(r.T, r.listener("")) // and under a listener's feet
		r.put("3")
		r.awaitPublished("1", "2", "1", "2", "3")
		r.Delete()
		r.Make(1000)
		r.put("4", "5", "6", "7")
		r.awaitPublished("1", "2", "1", "2", "3", "4", "5", "6", "7")
	})
}

func TestMessagesThatRetentionTookAreNotSkippedInSilence(t *testing.T) {
	each(t, func(r rig) {
		r.put("before its time")
		r.Expire()
		r.put("1")
		r.drained("", "1")
		r.Expire()
		r.drained("", "1")
		r.put("lost", "lost")
		r.Expire()
		r.put("2")
		for range 2 {
			r.says(r.drain(""), map[bool]string{true: "messages 3 to 4", false: "offsets 2 to 3"}[isNATS(r)], "skip_lost: true")
		}
		r.drained("skip_lost: true", "1", "2")
		if r.drained("", "1", "2"); strings.Count(r.log.String(), "level=ERROR") != 1 {
			r.Errorf("the log: %s", r.log)
		}
	})
}

func isNATS(r rig) bool { _, is := r.Broker.(*brokertest.NATS); return is }

func TestStartingWithWhatIsNewHoldsOnlyTheFirstTime(t *testing.T) {
	each(t, func(r rig) {
		r.put("old")
		r.drained("start: new")
		r.put("1", "2")
		r.drained("start: new", "1", "2")
	})
}

func TestNewStoreBeginsWhereTheLastAcknowledged(t *testing.T) {
	each(t, func(r rig) {
		r.put("1", "2")
		r.drained("", "1", "2")
		r.put("3")
		r.inbox = new(adaptertest.Inbox)
		r.drained("", "3")
	})
}

func numbered(from, to int) (bodies []string) {
	for n := from; n < to; n++ {
		bodies = append(bodies, fmt.Sprint(n))
	}
	return bodies
}

func TestListenerRidesOutRestartsAndCuts(t *testing.T) {
	each(t, func(r rig) {
		r.inbox.Serve(r.T, r.listener(""))
		for round := range 4 {
			if r.put(numbered(3000*round, 3000*round+3000)...); round%2 == 0 {
				r.Cut()
			} else {
				r.Stop()
				r.Start()
			}
		}
		r.awaitPublished(numbered(0, 12000)...)
		adaptertest.Await(r.T, "acknowledgements", func() bool { return r.Unacknowledged() == 0 })
	})
}

func TestTooLargeIsRefusedAloneUntilTheLimitIsRaised(t *testing.T) {
	each(t, func(r rig) {
		r.Make(2000)
		large, target := strings.Repeat("x", 1990), r.target("")
		b := adaptertest.Batch("1", large, "2")
		r.equal(r.send(target, b), "sent", "refused", "sent")
		r.says(b.Messages[1].Err, "is 2,000; raise that and resume it")

		b = adaptertest.Batch("3", large, "4")
		b.Ordered = true
		r.equal(r.send(target, b), "sent", "refused", "untried")
		b = adaptertest.Batch("4", large, "5")
		b.Ordered, b.SkipFailed = true, true
		r.equal(r.send(target, b), "sent", "refused", "sent")

		r.Make(3000)
		r.equal(r.send(target, adaptertest.Batch(large)), "sent")
		r.holds("1", "2", "3", "4", "5", large)
	})
}

func TestMissingLogIsNamedAndThenUsed(t *testing.T) {
	each(t, func(r rig) {
		target := r.target("")
		r.equal(r.send(target, adaptertest.Batch("1")), "sent")
		r.Delete()
		_, err := target.Prepare(r.Context(), adaptertest.Batch("2"))
		r.says(err, "make it, or correct the name")
		r.Make(1000)
		r.equal(r.send(target, adaptertest.Batch("2")), "sent")
		r.Delete()
		r.Make(1000)
		r.equal(r.send(target, adaptertest.Batch("3")), "sent")
		r.holds("3")
	})
}

func TestTwoPortsMaySendOneMessageToOnePlace(t *testing.T) {
	each(t, func(r rig) {
		b := adaptertest.Batch("1")
		r.send(r.targetOf("One", ""), b)
		r.send(r.targetOf("Two", ""), b)
		r.drained("", "1", "1")
	})
}

func TestWhatTheBrokerNoLongerShowsIsInDoubt(t *testing.T) {
	each(t, func(r rig) {
		forgetful(r.Broker)
		target, sent, unsent := r.target(""), adaptertest.Batch("1", "2"), adaptertest.Batch("3")
		plan := r.prepare(target, sent)
		r.commit(target, sent, plan)
		other := r.prepare(target, unsent)
		r.put("another's")
		time.Sleep(100 * time.Millisecond)
		r.equal(r.commit(r.target(""), adaptertest.Again(sent), plan), "sent", "sent")
		r.equal(r.commit(r.target(""), adaptertest.Again(unsent), other), "untried")
		r.holds("1", "2", "another's")

		r.Expire()
		again := adaptertest.Again(sent)
		r.equal(r.commit(r.target(""), again, plan), "doubt", "doubt")
		r.says(again.Messages[0].Err, "in doubt", "removed")
		r.Delete()
		r.equal(r.commit(r.target(""), adaptertest.Again(sent), plan), "doubt", "doubt")
		r.Make(1000)
		r.equal(r.commit(r.target(""), adaptertest.Again(sent), plan), "doubt", "doubt")
		r.holds()
	})
}

func TestHostThatWakesAfterItsBatchWasTakenOverDoublesNothing(t *testing.T) {
	each(t, func(r rig) {
		paused, other, b := r.target(""), r.target(""), adaptertest.Batch("1", "2")
		plan := r.prepare(paused, b)
		if r.commit(other, adaptertest.Again(b), plan)[0] == "untried" {
			r.equal(r.send(other, &adapter.Batch{ID: "next", Messages: adaptertest.Again(b).Messages}), "sent", "sent")
		}
		_ = paused.Commit(r.Context(), b, plan) // the store would refuse whatever it said
		r.holds("1", "2")
	})
}

func TestFencedHostSendsNothing(t *testing.T) {
	each(t, func(r rig) {
		target, b, fenced := r.target(""), adaptertest.Batch("1"), errors.New("fenced")
		if err := target.Commit(adapter.WithFence(r.Context(), func() error { return fenced }), b, r.prepare(target, b)); !errors.Is(err, fenced) {
			r.Errorf("it committed with %v", err)
		}
		r.holds()
	})
}

func TestHeaderValueCannotAddAHeader(t *testing.T) {
	each(t, func(r rig) {
		r.send(r.target(`context: false, headers: {Note: "<%V%>", Absent: "%W%"}`), withValues("a\r\nNats-Rollup: all"))
		if m := r.All()[0]; len(m.Headers) != 2 || m.ID == "" || strings.Join(strings.Fields(m.Headers["Note"]), " ") != "<a Nats-Rollup: all>" {
			r.Errorf("the headers are %q", m.Headers)
		}
	})
}
