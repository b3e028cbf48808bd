package importer

import (
	"cmp"
	"net/url"
	"strings"
	"time"

	"github.com/sheaf-engine/sheaf/internal/adapter/http"
)

// httpSource listens on loopback, as IIS held the real address and the means of signing in.
func (im *importer) httpSource(t transport) *node {
	p := t.part
	path, query, _ := strings.Cut(t.address, "?")
	if u, err := url.Parse(path); err == nil {
		path = u.Path
	}
	if path = "/" + strings.Trim(strings.ReplaceAll(path, `\`, "/"), "/"); query != "" {
		path = strings.TrimSuffix(path, "/") + "/" + notInName().ReplaceAllString(p.Name, "_")
		p.todo("its address had a query, and sheaf tells locations apart by path alone; give senders the new path")
	}
	p.noteTokens("path", path)
	p.todo("IIS gave it its address, TLS and sign-in, so for now it listens on this machine only, for a token; set listen, tls and the senders' credential")
	if !t.flag("SuspendFailedRequests", false) {
		p.note("a request that its pipeline refuses is kept, suspended, and gets 202 with the cause, where BizTalk answered 500 and kept nothing")
	}
	t.ignore("LoopBack ResponseContentType ReturnCorrelationHandle UseSSO")
	t.noteRest("the adapter")
	return group("http", text("listen", "127.0.0.1:8080"), text("path", path),
		expanded("token", im.secret(p, "TOKEN", "the bearer token that senders give"), "token"))
}

func (im *importer) httpTarget(t transport) *node {
	p, n := t.part, group("http")
	address, query, _ := strings.Cut(t.address, "?")
	u, err := url.Parse(address)
	switch {
	case err != nil || u.User != nil || token().MatchString(address):
		u = new(url.URL)
		n.add(expanded("url", im.secret(p, "URL", "the URL to send to"), "https://host/path"))
	case query != "": // which often holds a key
		n.add(expanded("url", literal(u.String())+"?"+im.secret(p, "QUERY", "what follows the ? in the URL"), literal(u.String())))
	default:
		n.add(text("url", u.String()))
	}
	n.add(text("content_type", cmp.Or(t.text("ContentType"), "text/xml")))
	if seconds := t.number("RequestTimeout", 0); seconds > 0 {
		n.add(duration("timeout", time.Duration(seconds)*time.Second))
	}
	switch scheme, user := t.text("AuthenticationScheme"), t.text("Username"); strings.ToLower(scheme) {
	case "", "anonymous":
	case "basic":
		n.add(im.signIn(t, user), expanded("password", im.secret(p, "PASSWORD", "the password"), "password"))
		if u.Scheme == "http" && !http.Loopback(u.Hostname()) {
			n.add(bare("allow_plain_http", true))
			p.note("its password crosses the network unencrypted, as it did")
		}
	default:
		p.hold("sheaf has no %.20s authentication; give it a token, a user and a password, or a certificate", scheme)
	}
	if t.text("Certificate") != "" {
		p.hold("it showed a certificate from Windows' store; export that as PEM, and add tls with cert and key")
	}
	if t.flag("UseProxy", false) && !t.flag("UseHandlerProxySettings", t.flag("UseHandlerSetting", true)) {
		p.todo("it had a proxy of its own; set HTTPS_PROXY or HTTP_PROXY, which all ports then use")
	}
	t.ignore("EnableChunkedEncoding MaxRedirects UseHandlerProxySettings UseHandlerSetting UseSSO AffiliateApplicationName Password " +
		"ProxyName ProxyPort ProxyUsername ProxyPassword")
	t.noteRest("the adapter")
	return n
}

// signIn is the user's key, which comes from the environment if single sign-on or a deployment gave it.
func (im *importer) signIn(t transport, user string) *node {
	if user == "" || token().MatchString(user) {
		return expanded("user", im.secret(t.part, "USER", "the user's name"), "user")
	}
	return text("user", user)
}
