package metrics

import (
	"runtime"
	"runtime/metrics"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/sheaf-engine/sheaf/internal/messagebox"
	"github.com/sheaf-engine/sheaf/internal/operator"
)

// A collector reads its figures from the store, so they outlast a restart and every host gives the same.
type collector struct {
	flow    func() (*operator.Flow, error)
	started time.Time
}

// Describe sends nothing, which tells the registry that the metrics are known only as they are collected.
func (*collector) Describe(chan<- *prometheus.Desc) {}

type sink chan<- prometheus.Metric

// put sends one value. Its name says whether it is a counter.
func (s sink) put(name, help string, value float64, labels prometheus.Labels) {
	kind := prometheus.GaugeValue
	if strings.HasSuffix(name, "_total") {
		kind = prometheus.CounterValue
	}
	description := prometheus.NewDesc("sheaf_"+name, help, nil, labels)
	m, err := prometheus.NewConstMetric(description, kind, value)
	if err != nil {
		m = prometheus.NewInvalidMetric(description, err)
	}
	s <- m
}

func oneIf(is bool) float64 {
	if is {
		return 1
	}
	return 0
}

func timestamp(t time.Time) float64 { return float64(max(0, t.UnixMilli())) / 1000 }

func (c *collector) Collect(to chan<- prometheus.Metric) {
	s := sink(to)
	memory := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(memory)
	s.put("memory_bytes", "Memory that this process's Go runtime holds.", float64(memory[0].Value.Uint64()-memory[1].Value.Uint64()), nil)
	s.put("goroutines", "Goroutines in this process.", float64(runtime.NumGoroutine()), nil)
	s.put("start_time_seconds", "When this process started.", timestamp(c.started), nil)

	f, err := c.flow()
	if s.put("store_up", "1 if the MessageBox could be read.", oneIf(err == nil), nil); err != nil {
		return
	}
	s.put("store_bytes", "Size of the MessageBox.", float64(f.StoreBytes), nil)
	s.put("hosts", "Engines that are running with the MessageBox.", float64(f.Hosts), nil)
	for state, n := range map[string]int64{"open": f.Groups.Open, "suspended": f.Groups.Suspended} {
		s.put("groups", "Groups that aggregators hold.", float64(n), prometheus.Labels{"state": state})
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
			s.counts(a.Counts, prometheus.Labels{"direction": string(a.Direction), "port": a.Port})
		}
	}
}

func (s sink) counts(c messagebox.Counts, labels prometheus.Labels) {
	s.put("messages_delivered_total", "Messages that a send port has delivered.", float64(c.Delivered), labels)
	s.put("messages_consumed_total", "Messages that a process or an aggregator has finished with.", float64(c.Consumed), labels)
	s.put("messages_terminated_total", "Messages that have been given up.", float64(c.Terminated), labels)
	s.put("messages_pending", "Messages that wait, including those in open groups.", float64(c.Pending), labels)
	s.put("messages_suspended", "Messages that wait for an operator.", float64(c.Suspended), labels)
}

func (s sink) subscriber(n *operator.Node) {
	labels, age := prometheus.Labels{"direction": string(n.Direction), "port": n.Port}, 0.0
	if s.counts(n.Counts, labels); n.Backlog > 0 {
		age = max(0, time.Since(n.BacklogSince).Seconds())
	}
	s.put("backlog_messages", "Messages that wait, but for those in open groups or behind their convoy.", float64(n.Backlog), labels)
	s.put("backlog_age_seconds", "Time since the oldest message of the backlog was received, or 0.", age, labels)
}

func (s sink) part(n *operator.Node) {
	labels := prometheus.Labels{"direction": string(n.Direction), "port": n.Port, "location": n.Location}
	s.put("stopped", "1 if an operator or the settings have stopped it.", oneIf(n.Stopped), labels)
	if s.put("held_up", "1 if something keeps it from its work.", oneIf(n.Trouble != ""), labels); n.Direction != messagebox.Receiving {
		return
	}
	s.put("received_interchanges_total", "Inputs that a location has published.", float64(n.Interchanges), labels)
	s.put("received_records_total", "Records that a location has published.", float64(n.Records), labels)
	s.put("last_received_timestamp_seconds", "When a location last published an input, or 0 if it never has.", timestamp(n.LastReceived), labels)
}
