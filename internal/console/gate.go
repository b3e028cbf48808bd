package console

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
	"unicode"
	"unicode/utf8"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/sheaf-engine/sheaf/internal/console/api"
	"github.com/sheaf-engine/sheaf/internal/operator"
)

// A gate knows who is asking: a program by its Bearer token, and a browser by the cookie that it got for one.
type gate struct {
	tokens   tokens
	cookie   string
	sessions *lru.Cache[string, *session]
	log      *slog.Logger
	refusals rate.Sometimes
}

// A session is a person who has signed in, or one request with a token.
type session struct {
	name    string
	role    role
	expires time.Time
	// notice is what the next page says of the last change.
	notice atomic.Pointer[string]
}

const (
	sessionLife  = 12 * time.Hour
	mostSessions = 4096
	longestName  = 64
	nameHeader   = "Sheaf-Operator"
	challenge    = `Bearer realm="sheaf"`
)

func newGate(t tokens, port int, log *slog.Logger) *gate {
	sessions, _ := lru.New[string, *session](mostSessions) // fails only for a size of 0
	// Browsers share a host's cookies among its ports, and several applications may run there.
	return &gate{tokens: t, cookie: "sheaf-" + strconv.Itoa(port), sessions: sessions, log: log, refusals: rate.Sometimes{Interval: time.Minute}}
}

// check returns what a token allows, and logs a wrong one now and then.
func (g *gate) check(r *http.Request, token string) role {
	allowed := g.tokens.role(token)
	if allowed == stranger {
		g.refusals.Do(func() { g.log.Warn("the console was given a wrong token", "from", r.RemoteAddr) })
	}
	return allowed
}

func (g *gate) bearer(r *http.Request) *session {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return nil
	}
	s := &session{name: "the API", role: g.check(r, token)}
	if s.role == stranger {
		return nil
	} else if name := cleanName(r.Header.Get(nameHeader)); name != "" {
		s.name = name + " (API)"
	}
	return s
}

// visitor returns nil for a request that has neither a token nor a live session.
func (g *gate) visitor(r *http.Request) *session {
	for _, c := range r.CookiesNamed(g.cookie) {
		if s, ok := g.sessions.Get(c.Value); ok && time.Now().Before(s.expires) {
			return s
		}
	}
	return g.bearer(r)
}

// readsOnly reports whether a request to the API changes nothing. Two of those take a POST.
func readsOnly(r *http.Request) bool {
	validates, _ := path.Match("/api/messages/*/validate", r.URL.EscapedPath()) // the pattern is well formed
	return r.Method == http.MethodGet || r.Method == http.MethodHead || r.URL.EscapedPath() == "/api/explain" || validates
}

// admit lifts the time limits that strangers are held to, until the returned function is called.
func admit(w http.ResponseWriter, r *http.Request, s *session) (*http.Request, context.CancelFunc) {
	deadline, control := time.Now().Add(longPatience), http.NewResponseController(w)
	_, _ = control.SetReadDeadline(deadline), control.SetWriteDeadline(deadline.Add(patience)) // else the short ones stand
	ctx, cancel := context.WithDeadline(operator.WithActor(r.Context(), s.name), deadline)
	return r.WithContext(ctx), cancel
}

// api takes no cookie, so a browser never has the API's authority without knowing it.
func (g *gate) api(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch s := g.bearer(r); {
		case s == nil:
			w.Header().Set("WWW-Authenticate", challenge)
			api.Fail(w, http.StatusUnauthorized, errors.New("expected the console's token, in the header Authorization: Bearer TOKEN"))
		case s.role != writer && !readsOnly(r):
			api.Fail(w, http.StatusForbidden, errors.New("this token is read-only; a change needs the full one"))
		default:
			r, done := admit(w, r, s)
			defer done()
			next.ServeHTTP(w, r)
		}
	})
}

// metrics needs a token from a request that calls loopback by another name. Any site can point a name of its own
// there, and then read what a visitor's browser is given. With TLS the certificate prevents that.
func (g *gate) metrics(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if host := (&url.URL{Host: r.Host}).Hostname(); r.TLS != nil || strings.EqualFold(host, "localhost") || net.ParseIP(host) != nil {
			next.ServeHTTP(w, r)
		} else {
			g.api(next).ServeHTTP(w, r)
		}
	})
}

func (g *gate) signIn(w http.ResponseWriter, r *http.Request, name string, allowed role) {
	g.forget(r)
	id := rand.Text()
	g.sessions.Add(id, &session{name: name, role: allowed, expires: time.Now().Add(sessionLife)})
	g.setCookie(w, r, id, int(sessionLife.Seconds()))
	g.log.Info("signed in to the console", "name", name, "from", r.RemoteAddr, "read_only", allowed == reader)
}

func (g *gate) signOut(w http.ResponseWriter, r *http.Request) {
	g.forget(r)
	g.setCookie(w, r, "", -1)
}

func (g *gate) forget(r *http.Request) {
	for _, c := range r.CookiesNamed(g.cookie) {
		g.sessions.Remove(c.Value)
	}
}

// setCookie chooses Lax so that a link in an alert works. No GET changes anything.
func (g *gate) setCookie(w http.ResponseWriter, r *http.Request, value string, seconds int) {
	secure := r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https:") // as through a proxy
	http.SetCookie(w, &http.Cookie{Name: g.cookie, Value: value, Path: "/", MaxAge: seconds, HttpOnly: true, Secure: secure, SameSite: http.SameSiteLaxMode})
}

// cleanName returns a name that is fit for a history and a log, or "".
func cleanName(name string) string {
	name = strings.Join(strings.Fields(name), " ")
	if !utf8.ValidString(name) || utf8.RuneCountInString(name) > longestName || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return ""
	}
	return name
}

// localPath returns a path within the console, whatever was asked for.
func localPath(asked string) string {
	u, err := url.Parse(asked)
	if err != nil {
		return "/"
	}
	return (&url.URL{Path: "/" + strings.TrimLeft(u.Path, `/\`), RawQuery: u.RawQuery}).String()
}
