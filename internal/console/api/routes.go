package api

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/sheaf-engine/sheaf/internal/operator"
	"github.com/sheaf-engine/sheaf/internal/pipeline"
)

const paging = "limit after "

func routes() []route {
	return []route{
		{"GET /api/status", "limit", func(c *call) (any, error) {
			return then(c, c.limit(10), func(latest int) (*operator.Status, error) { return c.Status(latest, "") })
		}},
		{"GET /api/flow", "", func(c *call) (any, error) { return c.Flow() }},
		{"GET /api/throughput", "span", func(c *call) (any, error) {
			return then(c, parameter(c, "span", "a duration such as 15m", time.Hour, time.ParseDuration), c.Throughput)
		}},
		{"GET /api/hosts", "", func(c *call) (any, error) {
			hosts, err := c.Hosts()
			return map[string][]operator.Host{"hosts": hosts}, err
		}},
		{"GET /api/interchanges", paging + "state port location source parent since until", interchanges},
		{"GET /api/interchanges/{id}", "", func(c *call) (any, error) { return c.Interchange(c.r.PathValue("id")) }},
		{"GET /api/messages", paging + Selecting, func(c *call) (any, error) {
			return then(c, operator.Listing{Selection: c.selection(), Page: c.page()}, within(c, (*operator.Operator).Messages))
		}},
		{"GET /api/search", paging + Selecting, search},
		{"GET /api/messages/{id}", "port original", func(c *call) (any, error) {
			return then(c, operator.Ref{ID: c.r.PathValue("id"), Port: c.query.Get("port"), Original: c.flag("original")}, within(c, (*operator.Operator).Record))
		}},
		{"GET /api/messages/{id}/body", "port original", download},
		{"POST /api/messages/{id}/validate", "port state", func(c *call) (any, error) {
			return then(c, c.edit(), func(body []byte) (*operator.Verdict, error) { return c.Validate(c.r.Context(), c.one(), body) })
		}},
		{"POST /api/messages/{id}/correct", "port state preview", func(c *call) (any, error) {
			return then(c, c.edit(), func(body []byte) (*operator.Outcome, error) {
				return c.Correct(c.r.Context(), c.one(), c.query.Get("preview"), body)
			})
		}},
		{"GET /api/causes", "limit " + Selecting, func(c *call) (any, error) {
			return then(c, c.limit(usualLimit), func(limit int) (*operator.Causes, error) { return c.Causes(c.r.Context(), c.selection(), limit) })
		}},
		{"POST /api/resume", "", change((*operator.Operator).Resume)},
		{"POST /api/terminate", "", change((*operator.Operator).Terminate)},
		{"GET /api/groups", paging + "aggregator interchange state", func(c *call) (any, error) {
			q := c.query
			return then(c, operator.GroupRequest{Aggregator: q.Get("aggregator"), Interchange: q.Get("interchange"), State: q.Get("state"), Page: c.page()}, c.Groups)
		}},
		{"POST /api/groups/release", "", changeGroups((*operator.Operator).Release)},
		{"POST /api/groups/cancel", "", changeGroups((*operator.Operator).Cancel)},
		{"POST /api/stop", "", control((*operator.Operator).Stop)},
		{"POST /api/start", "", control((*operator.Operator).Start)},
		{"POST /api/poll", "", control((*operator.Operator).Poll)},
		{"POST /api/explain", "name location", func(c *call) (any, error) {
			return c.Explain(c.r.Context(), pipeline.Input{Name: c.query.Get("name"), Reader: c.r.Body}, c.query.Get("location"))
		}},
		{"GET /api/changes", paging, func(c *call) (any, error) { return then(c, c.page(), c.Changes) }},
	}
}

// A method is one of the operator's that takes a context.
type method[R, T any] func(*operator.Operator, context.Context, R) (T, error)

func within[R, T any](c *call, m method[R, T]) func(R) (T, error) {
	return func(request R) (T, error) { return m(c.Operator, c.r.Context(), request) }
}

func change(m method[operator.Request, *operator.Outcome]) func(*call) (any, error) {
	return func(c *call) (any, error) {
		var r operator.Request
		c.decode(&r)
		return then(c, r, within(c, m))
	}
}

func changeGroups(m method[operator.GroupRequest, *operator.Groups]) func(*call) (any, error) {
	return func(c *call) (any, error) {
		var r operator.GroupRequest
		if c.decode(&r); r.Page != (operator.Page{}) {
			c.refuse("limit and after are only for listing; to change fewer groups, give their ids")
		}
		r.Limit = usualLimit
		return then(c, r, within(c, m))
	}
}

func control(m method[string, *operator.Controlled]) func(*call) (any, error) {
	return func(c *call) (any, error) {
		var r struct {
			Name string `json:"name"`
		}
		if c.decode(&r); r.Name == "" {
			c.refuse(`expected the name of a port or a location, as in {"name": "Invoices"}`)
		}
		return then(c, r.Name, within(c, m))
	}
}

func interchanges(c *call) (any, error) {
	q := c.query
	return then(c, operator.InterchangeRequest{
		State: q.Get("state"), Port: q.Get("port"), Location: q.Get("location"), Source: q.Get("source"), Parent: q.Get("parent"),
		Since: c.time("since"), Until: c.time("until"), Page: c.page(),
	}, c.Interchanges)
}

// A searchLine has one of its members.
type searchLine struct {
	Progress *operator.Progress `json:"progress,omitzero"`
	Message  *operator.Message  `json:"message,omitzero"`
	Done     *operator.Paging   `json:"done,omitzero"`
	Error    string             `json:"error,omitzero"`
}

// search writes a line for each thing as it happens, and stops when the caller hangs up.
func search(c *call) (any, error) {
	begun := false
	write := func(line searchLine) error {
		c.w.Header().Set("Content-Type", "application/x-ndjson")
		begun = true
		return cmp.Or(writeLine(c.w, line), http.NewResponseController(c.w).Flush())
	}
	l := operator.Listing{Selection: c.selection(), Page: c.page(), Progress: func(p operator.Progress) {
		_ = write(searchLine{Progress: &p}) // if the caller has gone, the context ends
	}}
	return then(c, l, func(l operator.Listing) (streamed, error) {
		paging, err := c.Search(c.r.Context(), l, func(m *operator.Message) error { return write(searchLine{Message: m}) })
		last := searchLine{Done: &paging}
		if err != nil && !begun {
			return streamed{}, err
		} else if err != nil {
			last = searchLine{Error: err.Error()}
		}
		_ = write(last) // there is no one else to tell
		return streamed{}, nil
	})
}

// An attachment gets its headers with its first bytes, so that a failure before those can still be answered.
type attachment struct {
	w     http.ResponseWriter
	begun bool
}

func (a *attachment) Write(p []byte) (int, error) {
	if !a.begun {
		a.w.Header().Set("Content-Type", "application/octet-stream")
		a.w.Header().Set("Content-Disposition", "attachment")
		a.begun = true
	}
	return a.w.Write(p)
}

func download(c *call) (any, error) {
	return then(c, c.flag("original"), func(original bool) (streamed, error) {
		to := &attachment{w: c.w}
		err := c.WriteBody(c.r.Context(), to, c.one(), original)
		if err != nil && to.begun {
			panic(http.ErrAbortHandler) // which cuts the connection, so that part of a body is never taken for all of it
		}
		return streamed{}, err
	})
}
