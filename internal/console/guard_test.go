package console

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/sheaf-engine/sheaf/internal/testkit"
)

// signIn returns the cookie.
func (r *rig) signIn(name, token string) string {
	r.Helper()
	a := r.expect(r.ask("POST", "/sign-in", url.Values{"name": {name}, "token": {token}}.Encode()), http.StatusSeeOther)
	c := a.Cookies()[0]
	if !c.HttpOnly || c.SameSite != http.SameSiteLaxMode || strings.Contains(c.Value, token) {
		r.Fatalf("the cookie is %s", c)
	}
	return c.Name + "=" + c.Value
}

func TestOnlyProbesNeedNoToken(t *testing.T) {
	t.Parallel()
	r := newRig(t, "shipments")
	bad := r.dropBadOrder()
	for _, path := range []string{"/healthz", "/readyz", "/metrics", "/sign-in", "/static/console.js"} {
		r.expect(r.ask("GET", path, ""), http.StatusOK)
	}
	for _, path := range []string{"/", "/messages", "/messages/" + bad.ID, "/messages/" + bad.ID + "/body", "/changes", "/nothing"} {
		if a := r.expect(r.ask("GET", path, ""), http.StatusSeeOther); a.Header.Get("Location") != "/sign-in?next="+url.QueryEscape(path) {
			t.Errorf("%s leads to %s", path, a.Header.Get("Location"))
		}
		r.expect(r.ask("GET", path, "", "Authorization", "Bearer wrong"), http.StatusUnauthorized)
	}
	r.expect(r.ask("POST", "/terminate", "id="+bad.ID), http.StatusUnauthorized)

	cookie := r.signIn("tester", fullToken)
	for _, header := range [][]string{nil, {"Authorization", "Bearer "}, {"Authorization", "Bearer " + fullToken[1:]}, {"Cookie", cookie}} {
		r.expect(r.ask("GET", "/api/messages", "", header...), http.StatusUnauthorized, `"error"`)
	}
	r.expect(r.as("GET", "/api/messages", ""), http.StatusOK, bad.ID)
	r.messages("suspended", 1)
}

func TestSessionBeginsWithATokenAndANameAndEndsAtSignOut(t *testing.T) {
	t.Parallel()
	r := newRig(t, "shipments")
	r.expect(r.ask("POST", "/sign-in", "name=tester&token=wrong"), http.StatusUnauthorized, "not this console")
	r.expect(r.ask("POST", "/sign-in", "name=+&token="+fullToken), http.StatusBadRequest, "your name")
	r.expect(r.ask("POST", "/sign-in", "name="+strings.Repeat("x", smallForm)), http.StatusRequestEntityTooLarge)
	for next, want := range map[string]string{
		"/groups?state=open": "/groups?state=open", "": "/", "//elsewhere.invalid/a": "/a", "https://elsewhere.invalid": "/",
		`/\elsewhere.invalid`: "/elsewhere.invalid", "/./\\elsewhere.invalid": "/%5Celsewhere.invalid", "/\t/elsewhere.invalid": "/",
	} {
		a := r.ask("POST", "/sign-in", url.Values{"name": {"tester"}, "token": {fullToken}, "next": {next}}.Encode())
		if got := a.Header.Get("Location"); got != want {
			t.Errorf("next=%q leads to %q, want %q", next, got, want)
		}
	}
	cookie := r.signIn("night shift", fullToken)
	r.expect(r.ask("GET", "/", "", "Cookie", cookie), http.StatusOK, "night shift")
	r.expect(r.ask("POST", "/sign-out", "", "Cookie", cookie), http.StatusSeeOther)
	r.expect(r.ask("GET", "/", "", "Cookie", cookie, refreshHeader, "1"), http.StatusUnauthorized)
}

func TestReadOnlyTokenChangesNothingAndIsOfferedNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, "shipments")
	bad, cookie := r.dropBadOrder(), r.signIn("onlooker", readOnlyToken)
	for _, path := range []string{"/resume", "/terminate", "/messages/" + bad.ID, "/groups/1/cancel", "/ports/stop", "/api/resume", "/api/terminate"} {
		r.expect(r.ask("POST", path, "id="+bad.ID, "Authorization", "Bearer "+readOnlyToken), http.StatusForbidden, "read-only")
	}
	r.expect(r.ask("GET", "/api/messages", "", "Authorization", "Bearer "+readOnlyToken), http.StatusOK, bad.ID)
	r.expect(r.upload(readOnlyToken, "/explain", "a.xml", r.file("orders.xml")), http.StatusOK, "3 records published")
	for path, text := range r.crawl("Cookie", cookie) { // which fails on a link that is refused
		if forms := strings.Count(text, "<button formaction") + strings.Count(text, `action="/resume"`) + strings.Count(text, "<textarea"); forms > 0 {
			t.Errorf("%s offers a change", path)
		}
	}
	r.messages("suspended", 1)
}

func TestAnotherSiteCanNeitherActNorFrame(t *testing.T) {
	t.Parallel()
	r := newRig(t, "shipments")
	bad, cookie := r.dropBadOrder(), r.signIn("tester", fullToken)
	for _, from := range [][]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "http://elsewhere.invalid"}} {
		r.expect(r.ask("POST", "/terminate", "id="+bad.ID, append(from, "Cookie", cookie)...), http.StatusForbidden)
		r.expect(r.ask("POST", "/sign-in", "name=x&token="+fullToken, from...), http.StatusForbidden)
	}
	r.messages("suspended", 1)
	for _, path := range []string{"/", "/sign-in", "/api/messages", "/nothing"} {
		h := r.as("GET", path, "").Header
		policy := h.Get("Content-Security-Policy")
		if !strings.Contains(policy, "default-src 'none'") || !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "unsafe") ||
			h.Get("Cache-Control") != "no-store" || h.Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("%s has the headers %v", path, h)
		}
	}
	h := r.expect(r.as("GET", "/messages/"+bad.ID+"/body", ""), http.StatusOK, "<Quantity>a gross<").Header
	if h.Get("Content-Type") != "text/plain" || !strings.HasPrefix(h.Get("Content-Disposition"), "attachment") {
		t.Errorf("a download has the headers %v", h)
	}
}

func TestGeneratedTokenIsKeptPrivateAndOutOfTheLog(t *testing.T) {
	t.Setenv(tokenVariable, "")
	t.Setenv(readTokenVariable, "")
	var log bytes.Buffer
	o := Options{Address: "127.0.0.1:0", Folder: filepath.Join(t.TempDir(), ".sheaf"), Log: slog.New(slog.NewTextHandler(&log, nil))}
	listen := func() *tokens {
		server, err := Listen(o)
		if err != nil {
			t.Fatal(err)
		}
		server.Close()
		return &server.gate.tokens
	}
	first, file := listen(), filepath.Join(o.Folder, generatedFile)
	token := strings.TrimSpace(string(testkit.Read(t, file)))
	if first.role(token) != writer || listen().role(token) != writer || first.role("") != stranger {
		t.Error("the token in the file is not the only one, or does not last")
	}
	if info, _ := os.Stat(file); info.Mode().Perm() != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("its mode is %v", info.Mode())
	}
	if strings.Contains(log.String(), token) || !strings.Contains(log.String(), generatedFile) {
		t.Errorf("the log is %s", &log)
	}
	t.Setenv(tokenVariable, fullToken)
	t.Setenv(readTokenVariable, readOnlyToken)
	if set := listen(); set.role(token) != stranger || set.role(fullToken) != writer || set.role(readOnlyToken) != reader {
		t.Error("the environment's tokens do not take its place")
	}
}

func TestUnsafeOptionsAreRefused(t *testing.T) {
	t.Parallel()
	taken, err := Listen(testOptions(t))
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	short := filepath.Join(testkit.Folder(t, map[string]string{"short": "hunter2"}), "short")
	for _, c := range []struct {
		want  string
		spoil func(*Options)
	}{
		{"needs TLS", func(o *Options) { o.Address = ":0" }},
		{"needs TLS", func(o *Options) { o.Address = "0.0.0.0:0" }},
		{"needs TLS", func(o *Options) { o.Address = "[::]:0" }},
		{"expected an address", func(o *Options) { o.Address = "8470" }},
		{"cannot listen", func(o *Options) { o.Address = taken.listener.Addr().String() }},
		{"both --console-cert and --console-key", func(o *Options) { o.CertFile = short }},
		{"expected a PEM certificate", func(o *Options) { o.CertFile, o.KeyFile = short, short }},
		{"at least 16", func(o *Options) { o.TokenFile = short }},
		{"at least 16", func(o *Options) { o.ReadTokenFile = short }},
		{"cannot read", func(o *Options) { o.ReadTokenFile += "-missing" }},
		{"the same as", func(o *Options) { o.ReadTokenFile = o.TokenFile }},
	} {
		o := testOptions(t)
		c.spoil(&o)
		if _, err := Listen(o); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want an error with %q", err, c.want)
		}
	}
}

func TestTLSMakesTheCookieSecure(t *testing.T) {
	t.Parallel()
	lender := httptest.NewTLSServer(nil) // of a certificate for loopback, and a client that trusts it
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	dir := testkit.Folder(t, map[string]string{
		"cert": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})),
		"key":  string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
	})
	o := testOptions(t)
	o.CertFile, o.KeyFile = filepath.Join(dir, "cert"), filepath.Join(dir, "key")
	r, client := newRigWith(t, "shipments", o), lender.Client()
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := client.PostForm(strings.Replace(r.url, "http", "https", 1)+"/sign-in", url.Values{"name": {"tester"}, "token": {fullToken}})
	r.must(err)
	defer response.Body.Close()
	if cookies := response.Cookies(); len(cookies) != 1 || !cookies[0].Secure {
		t.Errorf("the cookies are %v", cookies)
	}
	r.expect(r.ask("GET", "/healthz", ""), http.StatusBadRequest)
}

func TestMetricsUnderAnotherNameNeedAToken(t *testing.T) {
	t.Parallel()
	r := newRig(t, "invoices")
	for host, status := range map[string]int{"localhost:1": http.StatusOK, "[::1]": http.StatusOK, "localhost.elsewhere.invalid": http.StatusUnauthorized} {
		r.expect(r.ask("GET", "/metrics", "", "Host", host), status)
		r.expect(r.ask("GET", "/metrics", "", "Host", host, "Authorization", "Bearer "+readOnlyToken), http.StatusOK, "sheaf_store_up")
		r.expect(r.ask("GET", "/healthz", "", "Host", host), http.StatusOK)
	}
}
