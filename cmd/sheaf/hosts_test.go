//go:build unix

package main

import (
	"os"
	"slices"
	"strconv"
	"syscall"

	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
	"github.com/sheaf-engine/sheaf/internal/testkit"
)

// keepIn gives the application a store.
func (a *app) keepIn(url string) {
	a.must(os.WriteFile(a.path("sheaf.yaml"), append(testkit.Read(a.T, a.path("sheaf.yaml")), "\nstore: "+strconv.Quote(url)+"\n"...), 0o600))
}

// host returns what the store says of a service, or nil if that is not among its hosts.
func (a *app) host(s *service) *messagebox.HostReport {
	store, err := config.StoreOf(a.dir)
	a.must(err)
	box, err := messagebox.Open(store)
	if err != nil {
		return nil
	}
	hosts, err := box.Hosts()
	a.must(box.Close())
	if i := slices.IndexFunc(hosts, func(h messagebox.HostReport) bool { return h.PID == int64(s.Process.Pid) }); err == nil && i >= 0 {
		return &hosts[i]
	}
	return nil
}

func (s *service) signal(signal syscall.Signal) { _ = s.Process.Signal(signal) } // it may have gone
