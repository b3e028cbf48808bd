// Package api is the operator as JSON over HTTP. Whoever mounts it checks the
// caller, and names them with operator.WithActor.
package api

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sheaf-engine/sheaf/internal/messagebox"
	"github.com/sheaf-engine/sheaf/internal/operator"
)

// A route answers with what it returns as JSON, unless that is streamed.
type route struct {
	pattern string
	// parameters are all that its query may have, so that one which is misspelt is never ignored.
	parameters string
	answer     func(*call) (any, error)
}

// streamed is the result of a route that has written its own answer.
type streamed struct{}

// New returns the handler of everything under /api/.
func New(o *operator.Operator) http.Handler {
	mux := http.NewServeMux()
	for _, r := range routes() {
		mux.HandleFunc(r.pattern, func(w http.ResponseWriter, request *http.Request) {
			c := &call{Operator: o, w: w, r: request}
			var result any
			err := c.readQuery(strings.Fields(r.parameters))
			if err == nil {
				result, err = r.answer(c)
			}
			if err != nil {
				Fail(w, StatusOf(err), err)
			} else if _, done := result.(streamed); !done {
				reply(w, http.StatusOK, result)
			}
		})
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, pattern := mux.Handler(r); pattern != "" {
			mux.ServeHTTP(w, r)
			return
		}
		other := *r
		for _, other.Method = range []string{http.MethodGet, http.MethodPost} {
			if _, pattern := mux.Handler(&other); pattern != "" {
				w.Header().Set("Allow", other.Method)
				Fail(w, http.StatusMethodNotAllowed, fmt.Errorf("expected %s but found %s", other.Method, r.Method))
				return
			}
		}
		Fail(w, http.StatusNotFound, fmt.Errorf("there is no %s; docs/monitoring.md lists the paths", r.URL.Path))
	})
}

// StatusOf returns the one that an error calls for.
func StatusOf(err error) int {
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return http.StatusRequestEntityTooLarge
	}
	switch _, misread := errors.AsType[badRequest](err); {
	case misread || errors.Is(err, operator.ErrUsage):
		return http.StatusBadRequest
	case errors.Is(err, operator.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, operator.ErrRefused):
		return http.StatusConflict
	case errors.Is(err, messagebox.ErrUnreachable):
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}

type failure struct {
	Error string `json:"error"`
}

// Fail answers with an error.
func Fail(w http.ResponseWriter, status int, err error) { reply(w, status, failure{err.Error()}) }

func reply(w http.ResponseWriter, status int, result any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = writeLine(w, result) // the caller has gone
}

func writeLine(w http.ResponseWriter, value any) error {
	text, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true), jsontext.EscapeForHTML(true), json.Deterministic(true))
	if err == nil {
		_, err = w.Write(append(text, '\n'))
	}
	return err
}
