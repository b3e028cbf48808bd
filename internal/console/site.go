package console

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"html/template"
	"io/fs"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/sheaf-engine/sheaf/internal/console/api"
	"github.com/sheaf-engine/sheaf/internal/operator"
)

//go:embed templates static
var files embed.FS

// A site is the pages. They only present what the operator returns.
type site struct {
	op   *operator.Operator
	gate *gate
	// Each role has the same templates, whose function "writer" says whether to offer changes.
	templates map[role]*template.Template
}

func newSite(op *operator.Operator, g *gate) *site {
	s := &site{op: op, gate: g, templates: map[role]*template.Template{}}
	for _, r := range []role{reader, writer} {
		s.templates[r] = template.Must(template.New("").Funcs(functions(r)).ParseFS(files, "templates/*.html"))
	}
	s.templates[stranger] = s.templates[reader]
	return s
}

func (s *site) route(mux *http.ServeMux) {
	for _, r := range []struct {
		pattern string
		needs   role
		handle  func(*visit) error
	}{
		{"/", reader, func(*visit) error { return errNoPage }},
		{"GET /sign-in", stranger, (*visit).signInForm},
		{"POST /sign-in", stranger, (*visit).signIn},
		{"POST /sign-out", stranger, (*visit).signOut},
		{"GET /{$}", reader, (*visit).overview},
		{"GET /interchanges", reader, (*visit).interchanges},
		{"GET /interchanges/{id}", reader, (*visit).interchange},
		{"GET /messages", reader, (*visit).search},
		{"GET /messages/{id}", reader, (*visit).message},
		{"GET /messages/{id}/body", reader, (*visit).download},
		{"POST /messages/{id}", writer, (*visit).mend},
		{"GET /suspended", reader, (*visit).suspended},
		{"GET /resume", writer, (*visit).preview},
		{"GET /terminate", writer, (*visit).preview},
		{"POST /resume", writer, (*visit).change},
		{"POST /terminate", writer, (*visit).change},
		{"GET /groups", reader, (*visit).groups},
		{"GET /groups/{id}/{verb}", writer, (*visit).previewGroup},
		{"POST /groups/{id}/{verb}", writer, (*visit).changeGroup},
		{"GET /ports", reader, (*visit).ports},
		{"GET /port", reader, (*visit).port},
		{"POST /ports/{verb}", writer, (*visit).control},
		{"GET /explain", reader, (*visit).explainForm},
		{"POST /explain", reader, (*visit).explain},
		{"GET /changes", reader, (*visit).changes},
	} {
		mux.Handle(r.pattern, s.page(r.needs, r.handle))
	}
	static, _ := fs.Glob(files, "static/*") // the pattern is well formed
	for _, name := range static {
		// A system's own table of types can be wrong, and browsers are told not to guess.
		kind := map[string]string{".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}[filepath.Ext(name)]
		mux.HandleFunc("GET /"+name, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", kind+"; charset=utf-8")
			http.ServeFileFS(w, r, files, name)
		})
	}
}

// A visit is one request for a page. Every page's template has it, for the frame that they share.
type visit struct {
	*site
	w       http.ResponseWriter
	r       *http.Request
	session *session

	// Flow is nil for a stranger, and if the MessageBox does not answer.
	Flow  *operator.Flow
	Query url.Values
	// Title is the page's own, and Section the path of the tab that it belongs to.
	Title, Section string
	// Live means that the page should fetch itself again every few seconds.
	Live bool
}

// refreshHeader marks a request that a live page makes by itself.
const refreshHeader = "Sheaf-Refresh"

func (s *site) page(needs role, handle func(*visit) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		v := &visit{site: s, w: w, r: r, session: new(session), Query: r.URL.Query()}
		var err error
		if needs != stranger {
			who := s.gate.visitor(r)
			if who == nil {
				v.turnAway()
				return
			}
			admitted, done := admit(w, r, who)
			defer done()
			v.r, v.session = admitted, who
			if v.Flow, err = s.op.Flow(); who.role < needs {
				err = refusal{http.StatusForbidden, "your token is read-only; to make a change, sign in with the full one"}
			}
		}
		if err == nil {
			err = handle(v)
		}
		if err != nil {
			v.fail(err)
		}
	}
}

// A refusal is an error of the console's own, with its status.
type refusal struct {
	status int
	why    string
}

func (r refusal) Error() string { return r.why }

var errNoPage = refusal{http.StatusNotFound, "there is no such page"}

func statusOf(err error) int {
	own, isOwn := errors.AsType[refusal](err)
	switch {
	case err == nil:
		return http.StatusOK
	case isOwn:
		return own.status
	}
	return api.StatusOf(err)
}

// unreadable says why what was posted could not be read.
func unreadable(err error) error {
	if large, is := errors.AsType[*http.MaxBytesError](err); is {
		return refusal{http.StatusRequestEntityTooLarge, "expected at most " + humanize.IBytes(uint64(large.Limit)) + " here; the sheaf command has no such limit"}
	}
	return refusal{http.StatusBadRequest, "the form cannot be read: " + err.Error()}
}

func (v *visit) fail(err error) {
	status := statusOf(err)
	if status >= http.StatusInternalServerError && v.r.Context().Err() == nil {
		v.gate.log.Warn("a page of the console failed", "path", v.r.URL.Path, "cause", err)
	}
	v.Title, v.Live = http.StatusText(status), false
	if v.render(status, "failure.html", struct {
		*visit
		Why error
	}{v, err}) != nil {
		http.Error(v.w, err.Error(), status)
	}
}

// render sends nothing unless the whole template works.
func (v *visit) render(status int, name string, page any) error {
	var text bytes.Buffer
	if err := v.templates[v.session.role].ExecuteTemplate(&text, name, page); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = text.WriteTo(v.w) // to a browser that may have gone
	return nil
}

func (v *visit) show(name string, page any) error { return v.render(http.StatusOK, name, page) }

// done ends a change by going to a page that can be reloaded, and that says what happened.
func (v *visit) done(to, notice string) error {
	if notice != "" {
		v.session.notice.Store(&notice)
	}
	http.Redirect(v.w, v.r, localPath(to), http.StatusSeeOther)
	return nil
}

// form reads a form that was posted, of at most so many bytes. Its files are removed when the request ends.
func (v *visit) form(most int64) (url.Values, error) {
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, most)
	err := v.r.ParseForm()
	if err == nil && strings.HasPrefix(v.r.Header.Get("Content-Type"), "multipart/") {
		if err = v.r.ParseMultipartForm(8 << 20); err == nil {
			context.AfterFunc(v.r.Context(), func() { _ = v.r.MultipartForm.RemoveAll() }) // from the temporary folder
		}
	}
	if err != nil {
		return nil, unreadable(err)
	}
	return v.r.PostForm, nil
}

const (
	smallForm = 64 << 10
	pageSize  = 50
)

func (v *visit) paging() operator.Page {
	return operator.Page{After: v.Query.Get("after"), Limit: pageSize}
}

// Visitor is the name of whoever is signed in.
func (v *visit) Visitor() string { return v.session.name }

// Notice says, once, what the last change did.
func (v *visit) Notice() string {
	if v.r.Header.Get(refreshHeader) == "" {
		if notice := v.session.notice.Swap(nil); notice != nil {
			return *notice
		}
	}
	return ""
}

// Here is the page's own address.
func (v *visit) Here() string { return localPath(v.r.URL.RequestURI()) }

// With is Here with one parameter changed.
func (v *visit) With(name, value string) string {
	query := v.r.URL.Query()
	query.Set(name, value)
	return withQuery(v.r.URL.EscapedPath(), query)
}
