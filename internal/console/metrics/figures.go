package metrics

import (
	"runtime"
	"runtime/metrics"
	"time"

	"github.com/sheaf-engine/sheaf/internal/messagebox"
	"github.com/sheaf-engine/sheaf/internal/operator"
)

func oneIf(is bool) float64 {
	if is {
		return 1
	}
	return 0
}

func timestamp(t time.Time) float64 { return float64(max(0, t.UnixMilli())) / 1000 }

func (s scrape) process(started time.Time) {
	memory := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(memory)
	s.put("memory_bytes", "Memory that this process's Go runtime holds.", float64(memory[0].Value.Uint64()-memory[1].Value.Uint64()), nil)
	s.put("goroutines", "Goroutines in this process.", float64(runtime.NumGoroutine()), nil)
	s.put("start_time_seconds", "When this process started.", timestamp(started), nil)
}

// store puts the figures of the MessageBox, which outlast a restart and are the same on every host.
func (s scrape) store(f *operator.Flow, err error) {
	if s.put("store_up", "1 if the MessageBox could be read.", oneIf(err == nil), nil); err != nil {
		return
	}
	s.put("store_bytes", "Size of the MessageBox.", float64(f.StoreBytes), nil)
	s.put("hosts", "Engines that are running with the MessageBox.", float64(f.Hosts), nil)
	for state, n := range map[string]int64{"open": f.Groups.Open, "suspended": f.Groups.Suspended} {
		s.put("groups", "Groups that aggregators hold.", float64(n), labels{"state": state})
	}
	counted := map[messagebox.Queue]bool{}
	for _, n := range f.Nodes {
		if q := (messagebox.Queue{Stage: n.Direction, Port: n.Port}); !counted[q] { // a receive port's are with its first location
			s.subscriber(&n)
			counted[q] = true
		}
		s.part(&n)
	}
	for _, a := range f.Ports { // of a port that is gone, or of replies
		if !counted[messagebox.Queue{Stage: a.Direction, Port: a.Port}] {
			s.counts(a.Counts, labels{"direction": string(a.Direction), "port": a.Port})
		}
	}
}

func (s scrape) counts(c messagebox.Counts, of labels) {
	s.put("messages_delivered_total", "Messages that a send port has delivered.", float64(c.Delivered), of)
	s.put("messages_consumed_total", "Messages that a process or an aggregator has finished with.", float64(c.Consumed), of)
	s.put("messages_terminated_total", "Messages that have been given up.", float64(c.Terminated), of)
	s.put("messages_pending", "Messages that wait, including those in open groups.", float64(c.Pending), of)
	s.put("messages_suspended", "Messages that wait for an operator.", float64(c.Suspended), of)
}

func (s scrape) subscriber(n *operator.Node) {
	of, age := labels{"direction": string(n.Direction), "port": n.Port}, 0.0
	if s.counts(n.Counts, of); n.Backlog > 0 {
		age = max(0, time.Since(n.BacklogSince).Seconds())
	}
	s.put("backlog_messages", "Messages that wait, but for those in open groups or behind their convoy.", float64(n.Backlog), of)
	s.put("backlog_age_seconds", "Time since the oldest message of the backlog was received, or 0.", age, of)
}

func (s scrape) part(n *operator.Node) {
	of := labels{"direction": string(n.Direction), "port": n.Port, "location": n.Location}
	s.put("stopped", "1 if an operator or the settings have stopped it.", oneIf(n.Stopped), of)
	if s.put("held_up", "1 if something keeps it from its work.", oneIf(n.Trouble != ""), of); n.Direction != messagebox.Receiving {
		return
	}
	s.put("received_interchanges_total", "Inputs that a location has published.", float64(n.Interchanges), of)
	s.put("received_records_total", "Records that a location has published.", float64(n.Records), of)
	s.put("last_received_timestamp_seconds", "When a location last published an input, or 0 if it never has.", timestamp(n.LastReceived), of)
}
