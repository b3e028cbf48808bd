package http

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/adapter/macro"
	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/filter"
	"github.com/sheaf-engine/sheaf/internal/lazy"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

// A form is what a port's requests are made from.
type form struct {
	Port
	method string
	// origin is the scheme and the host, which no message can change, and rest what follows them.
	origin  string
	rest    macro.Pattern
	headers []header
	// address leaves out the user and the query, and secrets are what an answer might repeat.
	address string
	secrets []string
}

type header struct {
	name  string
	value macro.Pattern
}

var urlParts = lazy.Regexp(`^(?i)(https?://[^/?#]+)([^#]*)$`)

// parseURL never repeats the URL in an error.
func (f *form) parseURL(text string, lookup filter.Lookup) (*url.URL, error) {
	parts := urlParts().FindStringSubmatch(text)
	if parts == nil || strings.Contains(text, " ") || hasControl(text) {
		return nil, errors.New("expected a URL such as https://host/path, with no # and no space")
	}
	u, err := url.Parse(parts[1])
	if err != nil || u.Hostname() == "" || strings.Contains(u.Host, "%") {
		return nil, errors.New("expected a host, which may have no macros, after the //; a password goes in password")
	}
	path, query, _ := strings.Cut(parts[2], "?")
	f.origin = u.Scheme + "://" + u.Host
	f.address = f.origin + path
	for pair := range strings.SplitSeq(query, "&") {
		_, value, _ := strings.Cut(pair, "=")
		plain, _ := url.QueryUnescape(value)
		if len(value) >= 8 {
			f.secrets = append(f.secrets, value, plain)
		}
	}
	if f.rest, err = parseEscaped(parts[2], lookup); err == nil {
		escapeLiterals(f.rest)
	} else {
		if _, inPath := parseEscaped(path, lookup); inPath == nil {
			err = errors.New("a % in the query begins neither the name of a property nor an escape such as %20")
		}
	}
	return u, err
}

var unescaped = lazy.Regexp(`[^\w.~!$&'()*+,;=:@/?%\[\]-]`)

// escapeLiterals matters because net/url spells a path afresh if any of it is not escaped, and a value's %2F would then be a slash.
func escapeLiterals(p macro.Pattern) {
	for i := range p {
		if p[i].IsLiteral() {
			p[i].Text = unescaped().ReplaceAllStringFunc(p[i].Text, url.QueryEscape)
		}
	}
}

var escape = lazy.Regexp(`^%[[:xdigit:]]{2}`)

// parseEscaped reads macros, but leaves an escape such as %20 as it is.
func parseEscaped(text string, lookup filter.Lookup) (p macro.Pattern, err error) {
	var doubt error // about what was taken for an escape, and may be a misspelt macro
	for {
		at := strings.IndexByte(text, '%')
		if at < 0 {
			return append(p, macro.Piece{Text: text}), nil
		}
		p, text = append(p, macro.Piece{Text: text[:at]}), text[at:]
		end := strings.IndexByte(text[1:], '%') + 2
		switch one, err := macro.Parse(text[:end], lookup); {
		case err == nil && end > 2:
			p, text = append(p, one...), text[end:]
		case escape().MatchString(text):
			p, text, doubt = append(p, macro.Piece{Text: text[:3]}), text[3:], err
		default:
			if end > 2 {
				return nil, err
			}
			return nil, cmp.Or(doubt, errors.New("expected each macro between two % signs; for the sign itself, write %25"))
		}
	}
}

func newForm(s *config.HTTPTarget, port Port, lookup filter.Lookup) (*form, error) {
	f := &form{Port: port, method: strings.ToUpper(s.Method)}
	u, err := f.parseURL(s.URL, lookup)
	if err != nil {
		return nil, s.Errorf("url", "%v", err)
	}
	inURL, _ := u.User.Password()
	user, password, credential := cmp.Or(s.User, u.User.Username()), cmp.Or(s.Password, inURL), ""
	switch {
	case s.Token != "" && user != "" || password != "" && user == "" || strings.Contains(user, ":"):
		return nil, s.Errorf("", "expected either a token, or a user without a colon and a password")
	case hasControl(s.Token) || hasControl(s.ContentType):
		return nil, s.Errorf("", "the token or the content type holds a line break; remove it")
	case s.TLS != nil && u.Scheme != "https":
		return nil, s.Errorf("tls", "this is only for a URL that begins https://")
	case s.Token != "":
		credential, f.secrets = "Bearer "+s.Token, append(f.secrets, s.Token)
	case user != "":
		encoded := base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
		credential, f.secrets = "Basic "+encoded, append(f.secrets, encoded, password)
	}
	for name, value := range map[string]string{"Authorization": credential, "Content-Type": s.ContentType} {
		if value != "" {
			f.headers = append(f.headers, header{name, macro.Pattern{{Text: value}}})
		}
	}
	for i := range s.Headers {
		if err := f.addHeader(&s.Headers[i], lookup); err != nil {
			return nil, s.Headers[i].Errorf("", "%v", err)
		}
	}
	signsIn := slices.ContainsFunc(f.headers, func(h header) bool { return secretName().MatchString(h.name) })
	if signsIn && u.Scheme == "http" && !Loopback(u.Hostname()) && !s.AllowPlain {
		return nil, s.Errorf("url", "the credential would cross the network unencrypted; use https, or say allow_plain_http: true")
	}
	f.secrets = slices.DeleteFunc(f.secrets, func(secret string) bool { return secret == "" })
	return f, nil
}

func (f *form) addHeader(h *config.Param, lookup filter.Lookup) error {
	name, secret := http.CanonicalHeaderKey(h.Name), secretName().MatchString(h.Name)
	value, err := macro.Parse(h.Value, lookup)
	switch {
	case !headerName().MatchString(name) || hasControl(h.Value):
		return errors.New("expected a header's name, and a value with no line break")
	case slices.Contains([]string{"Host", "Content-Length", "Transfer-Encoding", "Connection", "Upgrade", "Accept-Encoding"}, name):
		return errors.New("sheaf sets this header itself; remove it")
	case slices.ContainsFunc(f.headers, func(other header) bool { return other.name == name }):
		return errors.New("another setting gives this header too; remove one")
	case err != nil && secret: // which may have a % of its own, and must not be shown
		value = macro.Pattern{{Text: h.Value}}
	case err != nil:
		return err
	}
	if f.headers = append(f.headers, header{name, value}); secret {
		f.secrets = append(f.secrets, h.Value[strings.LastIndexByte(h.Value, ' ')+1:])
	}
	return nil
}

func escapeValue(p *macro.Piece, text []byte, from int) ([]byte, error) {
	if len(bytes.Trim(text[from:], ".")) == 0 {
		return text, fmt.Errorf("cannot have %q as %%%s%%, which would lead to another path", scan.Clip(text[from:]), p.Text)
	}
	return append(text[:from], strings.ReplaceAll(url.QueryEscape(string(text[from:])), "+", "%20")...), nil
}

func vetHeader(p *macro.Piece, text []byte, from int) ([]byte, error) {
	if hasControl(string(text[from:])) {
		return text, fmt.Errorf("cannot have a line break, as %%%s%% does", p.Text)
	}
	return text, nil
}

// keyOf is the same on every try. One record can make several requests, so it depends on the way that it came too.
func (f *form) keyOf(m *adapter.Message) string {
	sum := sha256.Sum256(fmt.Appendf(m.ID().Append(nil), "\n%s\n%s\n%s", f.Name, m.Call, m.Trail))
	sum[6], sum[8] = sum[6]&0x0F|0x40, sum[8]&0x3F|0x80 // some receivers insist on a version 4 UUID
	return uuid.UUID(sum[:16]).String()
}

// request fails only for what is in the message.
func (f *form) request(ctx context.Context, m *adapter.Message) (*http.Request, error) {
	const advice = "; correct the message, or the port"
	text, err := f.rest.Append([]byte(f.origin), &m.Message, escapeValue)
	if err != nil {
		return nil, fmt.Errorf("the URL %w"+advice, err)
	}
	r, err := http.NewRequestWithContext(ctx, f.method, string(text), bytes.NewReader(m.Body))
	if err != nil {
		return nil, fmt.Errorf("the URL is not valid: %w"+advice, adapter.NetCause(err))
	}
	if large := m.Message; large.Large != nil {
		r.GetBody = func() (io.ReadCloser, error) { return large.Open(), nil }
		r.ContentLength = large.Size()
	}
	contentType := f.ContentType
	if m.Type == "" && contentType == "" { // no pipeline has read it
		if contentType = m.Interchange.Properties[message.HTTPContentType]; contentType == "" || m.Interchange.Parent != "" { // a reply has its request's
			contentType = "application/xml"
		}
	}
	r.Header = http.Header{"Content-Type": {cmp.Or(contentType, "application/xml; charset=utf-8")}, "User-Agent": {"sheaf"}, keyHeader: {f.keyOf(m)}}
	for _, h := range f.headers {
		if text, err = h.value.Append(text[:0], &m.Message, vetHeader); err != nil {
			return nil, fmt.Errorf("the header %s %w"+advice, h.name, err)
		}
		r.Header[h.name] = []string{string(text)}
	}
	r.Body, _ = r.GetBody()
	return r, nil
}
