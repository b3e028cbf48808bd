package console

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/console/api"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
	"github.com/sheaf-engine/sheaf/internal/operator"
)

// selection reads one from a query or a form, where a field that was left empty asks for nothing.
func selection(values url.Values) (s operator.Selection, given url.Values) {
	given = url.Values{}
	for name := range strings.FieldsSeq(api.Selecting) {
		for _, value := range values[name] {
			if value = strings.TrimSpace(value); value != "" {
				given.Add(name, value)
			}
		}
	}
	return api.Selection(given), given
}

type searchPage struct {
	*visit
	operator.Paging
	Selection operator.Selection
	Found     int64
	// Resume and Terminate preview those changes, if any message that was found is suspended.
	Resume, Terminate string
	Failure           error
}

// search sends its page in pieces, so that a long search shows its progress, and each message as it is found.
func (v *visit) search() error {
	v.Title, v.Section = "Messages", "/messages"
	s, given := selection(v.Query)
	given.Del("state") // which leaves those that are suspended
	p := &searchPage{visit: v, Selection: s}
	begun := false
	var failed error
	send := func(name string, data any) {
		if !begun {
			begun, failed = true, v.render(statusOf(p.Failure), "search.html", p)
		}
		if failed == nil {
			failed = v.templates[v.session.role].ExecuteTemplate(v.w, name, data)
		}
	}
	progress := func(so operator.Progress) {
		send("search-progress", so)
		_ = http.NewResponseController(v.w).Flush() // a browser that has gone ends the context
	}
	p.Paging, p.Failure = v.op.Search(v.r.Context(), operator.Listing{Selection: s, Page: v.paging(), Progress: progress}, func(m *operator.Message) error {
		if p.Found++; m.State == messagebox.Suspended {
			p.Resume, p.Terminate = withQuery("/resume", given), withQuery("/terminate", given)
		}
		send("message-row", m)
		return failed
	})
	if send("search-end", p); failed != nil {
		panic(http.ErrAbortHandler) // too much has been sent for a page that says why, and the usual cause is that the browser has gone
	}
	return nil
}

// Ports are the names by which messages can be selected.
func (v *visit) Ports() (names []string) {
	for _, n := range v.Flow.Nodes {
		names = append(names, n.Port)
	}
	if asked := v.Query.Get("port"); asked != "" {
		names = append(names, asked)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
