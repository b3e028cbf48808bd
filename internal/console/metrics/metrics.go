// Package metrics answers /metrics, /healthz and /readyz. They need no token, so they tell
// nothing of any message, and however often they are asked they cost the store little.
package metrics

import (
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/sheaf-engine/sheaf/internal/operator"
)

// New returns the handler of the three paths.
func New(o *operator.Operator) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(&collector{flow: remember(o.Flow), started: time.Now()})

	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 16, DisableCompression: true}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if o.Ready() != nil {
			http.Error(w, "not ready; the log says why", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	})
	return mux
}

// remember reuses an answer for fifty times as long as it took, within bounds. So asking takes
// at most a fiftieth of the time, and a small store's figures are never stale.
func remember[T any](ask func() (T, error)) func() (T, error) {
	var (
		mu     sync.Mutex
		until  time.Time
		answer T
		err    error
	)
	return func() (T, error) {
		mu.Lock()
		defer mu.Unlock()
		if start := time.Now(); start.After(until) {
			answer, err = ask()
			until = time.Now().Add(min(50*time.Since(start), 5*time.Second))
		}
		return answer, err
	}
}
