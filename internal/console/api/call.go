package api

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/sheaf-engine/sheaf/internal/operator"
	"github.com/sheaf-engine/sheaf/internal/spelling"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

// A call is one request. Its methods read parameters, and err keeps the first mistake in them.
type call struct {
	*operator.Operator
	w     http.ResponseWriter
	r     *http.Request
	query url.Values
	err   error
}

type badRequest struct{ error }

func (b badRequest) Unwrap() error { return b.error }

func (c *call) refuse(format string, args ...any) {
	c.err = cmp.Or[error](c.err, badRequest{fmt.Errorf(format, args...)})
}

func (c *call) readQuery(known []string) error {
	var err error
	if c.query, err = url.ParseQuery(c.r.URL.RawQuery); err != nil {
		c.refuse("cannot read the query: %w", err)
	}
	for name := range c.query {
		if len(known) == 0 {
			c.refuse("expected no parameters but found %q; a change takes its settings as JSON in the body", name)
		} else if !slices.Contains(known, name) {
			c.refuse("there is no parameter %q; %s", name, spelling.Advice(name, known))
		}
	}
	return c.err
}

// parameter parses one, if it was given.
func parameter[T any](c *call, name, want string, usual T, parse func(string) (T, error)) T {
	if !c.query.Has(name) {
		return usual
	}
	value, err := parse(c.query.Get(name))
	if err != nil {
		c.refuse("expected %s for %s but found %q", want, name, c.query.Get(name))
	}
	return value
}

func (c *call) flag(name string) bool {
	return parameter(c, name, "true or false", false, strconv.ParseBool)
}

func (c *call) time(name string) time.Time {
	return parameter(c, name, "a time such as 2027-01-04T02:00:00Z", time.Time{}, func(text string) (time.Time, error) { return time.Parse(time.RFC3339, text) })
}

const usualLimit, mostListed = 100, 1000

func (c *call) limit(usual int) int {
	limit := parameter(c, "limit", "a number", usual, strconv.Atoi)
	if limit < 1 || limit > mostListed {
		c.refuse("expected a limit from 1 to %d but found %d; for more, pass each page's next as after", mostListed, limit)
	}
	return limit
}

func (c *call) page() operator.Page {
	return operator.Page{After: c.query.Get("after"), Limit: c.limit(usualLimit)}
}

// Selecting are the parameters of a selection.
const Selecting = "id state port interchange cause kind property "

func (c *call) selection() operator.Selection { return Selection(c.query) }

// Selection reads one from a query or a form.
func Selection(q url.Values) operator.Selection {
	return operator.Selection{
		IDs: q["id"], States: q["state"], Port: q.Get("port"), Interchange: q.Get("interchange"), Cause: q.Get("cause"), Kind: q.Get("kind"),
		Properties: q["property"],
	}
}

// one selects the message that the path names.
func (c *call) one() operator.Selection {
	s := c.selection()
	s.IDs = []string{c.r.PathValue("id")}
	return s
}

const mostJSON = 1 << 20

// decode reads the body as JSON with no unknown member.
func (c *call) decode(into any) {
	if err := json.UnmarshalRead(http.MaxBytesReader(c.w, c.r.Body, mostJSON), into, json.RejectUnknownMembers(true)); err != nil {
		c.refuse("expected a JSON object of settings in the body: %w", err)
	}
}

// edit reads the body as that of a message.
func (c *call) edit() []byte {
	body, err := io.ReadAll(http.MaxBytesReader(c.w, c.r.Body, scan.DefaultMaxSize))
	if err != nil {
		c.refuse("cannot read the message: %w; for a larger one, use sheaf resume --body", err)
	} else if len(body) == 0 {
		c.refuse("expected the message's new body in the request, but that is empty")
	}
	return body
}

// then calls do if the request was read without a mistake.
func then[R, T any](c *call, request R, do func(R) (T, error)) (any, error) {
	if c.err != nil {
		return nil, c.err
	}
	return do(request)
}
