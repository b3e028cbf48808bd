package operator

import (
	"context"
	"time"
)

// A Controlled says what was stopped, started or polled.
type Controlled struct {
	// Nodes are their IDs. A receive port stands for all its locations.
	Nodes   []string `json:"nodes"`
	Running bool     `json:"running"`
}

var errNotYet = errorf(ErrRefused, "this is not built yet")

// Stop stops what has this name or node ID, until it is started.
func (o *Operator) Stop(context.Context, string) (*Controlled, error) { return nil, errNotYet }

// Start undoes Stop.
func (o *Operator) Start(context.Context, string) (*Controlled, error) { return nil, errNotYet }

// Poll has a location read now, whatever its schedule.
func (o *Operator) Poll(context.Context, string) (*Controlled, error) { return nil, errNotYet }

// A Change is something that an operator did.
type Change struct {
	ID   int64     `json:"id"`
	Time time.Time `json:"time"`
	Who  string    `json:"who"`
	// What is resumed, corrected, terminated, released, cancelled, stopped, started or polled.
	What string `json:"what"`
	// Subject says to what, and Count to how many messages or groups.
	Subject string `json:"subject"`
	Count   int64  `json:"count"`
}

// Changes are a page of the record of them, newest first.
type Changes struct {
	Changes []Change `json:"changes"`
	Paging
}

// Changes lists them.
func (o *Operator) Changes(Page) (*Changes, error) { return new(Changes), nil }
