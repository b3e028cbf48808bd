package main

import (
	"bufio"
	"context"
	"os"
	"strings"

	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/eventlog"
)

// supervised runs the command, as a service if the service control manager started it.
func supervised(command func(context.Context) int) int {
	if is, _ := svc.IsWindowsService(); !is { // what cannot tell is not one
		return command(context.Background())
	}
	if svc.Run("", windowsService(command)) != nil {
		return 1
	}
	return 0
}

type windowsService func(context.Context) int

// Execute implements svc.Handler.
func (command windowsService) Execute(_ []string, requests <-chan svc.ChangeRequest, status chan<- svc.Status) (own bool, code uint32) {
	flush, err := logToEvents()
	if err != nil {
		return true, 1
	}
	defer flush()
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	exited := make(chan int)
	go func() { exited <- command(ctx) }()
	status <- svc.Status{State: svc.Running, Accepts: svc.AcceptStop | svc.AcceptShutdown}
	for {
		select {
		case code := <-exited:
			return code != 0, uint32(code)
		case r := <-requests:
			if r.Cmd == svc.Stop || r.Cmd == svc.Shutdown {
				r.CurrentStatus = svc.Status{State: svc.StopPending, WaitHint: 30_000}
				stop()
			}
			status <- r.CurrentStatus
		}
	}
}

// logToEvents makes each line of output an event in the Application log, since a service has nowhere else to write.
func logToEvents() (flush func(), err error) {
	events, err := eventlog.Open("sheaf")
	if err != nil {
		return nil, err
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	os.Stdout, os.Stderr = w, w
	done := make(chan struct{})
	go func() {
		defer close(done)
		for lines := bufio.NewReader(r); ; {
			line, err := lines.ReadString('\n')
			if err != nil {
				return
			}
			const longest = 30_000 // of an event
			report, head := events.Info, line[:min(len(line), 70)]
			if strings.Contains(head, "ERROR") || strings.HasPrefix(head, "sheaf: ") {
				report = events.Error
			} else if strings.Contains(head, "WARN") {
				report = events.Warning
			}
			_ = report(1, line[:min(len(line), longest)]) // there is nowhere else to say it
		}
	}()
	return func() {
		_ = w.Close() // which ends the reader
		<-done
	}, nil
}
