package http

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/sheaf-engine/sheaf/internal/adapter"
)

// A meaning is what a status says of a message, in the words of config.Status.
type meaning string

const (
	delivered meaning = "delivered"
	refused   meaning = "refused"
	retry     meaning = "retry" // the fault may be the message's or the target's
	down      meaning = "down"
)

func (t *Target) meaningOf(status int) (m meaning, advice string) {
	if m := t.statuses[status]; m != "" {
		return m, ""
	}
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusProxyAuthRequired, http.StatusNetworkAuthenticationRequired:
		return down, "check the port's credential"
	case http.StatusNotFound, http.StatusGone:
		if t.rest.Varies() {
			return refused, ""
		}
		return down, "check the port's url"
	case http.StatusMethodNotAllowed, http.StatusMisdirectedRequest, http.StatusUpgradeRequired, http.StatusNotImplemented, http.StatusHTTPVersionNotSupported:
		return down, "check the port's url and method"
	case http.StatusPaymentRequired, http.StatusNotAcceptable, http.StatusLengthRequired, http.StatusExpectationFailed, http.StatusPreconditionRequired:
		return down, "check the account, and the port's headers"
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable:
		return down, ""
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusLocked, http.StatusTooEarly:
		return retry, ""
	}
	switch status / 100 {
	case 2:
		return delivered, ""
	case 3:
		return down, "only a 307 or 308 within the same server is followed, so correct the port's url"
	case 4:
		return refused, ""
	}
	return retry, ""
}

// judge returns nil if an answer means that its message was delivered.
func (t *Target) judge(r *http.Response) error {
	means, advice := t.meaningOf(r.StatusCode)
	if means == delivered {
		return nil
	}
	text := strings.TrimSpace(fmt.Sprintf("%s answered %d %s", t.address, r.StatusCode, http.StatusText(r.StatusCode)))
	if to, err := r.Location(); err == nil && r.StatusCode/100 == 3 {
		text += ", to " + t.hide(to.Scheme+"://"+to.Host+to.EscapedPath())
	}
	f := &adapter.Failure{NotBefore: retryAfter(r.Header, time.Now())}
	mayBeOwn := isAmbiguous(r.StatusCode) && t.statuses[r.StatusCode] == "" && f.NotBefore.IsZero()
	said := text
	if advice == "" || mayBeOwn {
		said = strings.TrimSuffix(text+": "+t.excerpt(r.Body), ": ")
	}
	if f.Err = errors.New(said); advice != "" { // without the server's words, which may differ each time and fill the log
		f.Err = fmt.Errorf("%s; %s or, if the message is at fault, add statuses: {%d: refused}", text, advice, r.StatusCode)
	}
	if mayBeOwn {
		f.Err = &ambiguous{f.Err, said, r.StatusCode == http.StatusForbidden}
	}
	if means == down {
		f.Kind = adapter.Down
	} else if means == refused && (f.NotBefore.IsZero() || t.statuses[r.StatusCode] != "") {
		f.Kind = adapter.Refused
	}
	return f
}

// excerpt returns the start of what a server said, as one line.
func (t *Target) excerpt(body io.Reader) string {
	data, _ := io.ReadAll(io.LimitReader(body, 16<<10)) // any part will do
	words := strings.FieldsFunc(strings.ToValidUTF8(t.hide(string(data)), "?"), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	text := []rune(strings.Join(words, " "))
	if len(text) > 300 {
		return string(text[:300]) + "..."
	}
	return string(text)
}

func (f *form) hide(text string) string {
	for _, secret := range f.secrets {
		text = strings.ReplaceAll(text, secret, "(hidden)")
	}
	return text
}

// longestAsked bounds the harm of a mistaken Retry-After.
const longestAsked = time.Hour

// retryAfter reads a date by the server's own clock, if it gives that.
func retryAfter(h http.Header, now time.Time) time.Time {
	text := h.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return now.Add(min(time.Duration(seconds)*time.Second, longestAsked))
	}
	at, err := http.ParseTime(text)
	if err != nil {
		return time.Time{}
	}
	theirs, _ := http.ParseTime(h.Get("Date"))
	return now.Add(min(max(at.Sub(cmp.Or(theirs, now)), 0), longestAsked))
}

// followWithinServer keeps the method and the body, and lets no credential or message go elsewhere.
func followWithinServer(next *http.Request, earlier []*http.Request) error {
	first, status := earlier[0].URL, next.Response.StatusCode
	if status != http.StatusTemporaryRedirect && status != http.StatusPermanentRedirect || len(earlier) > 5 ||
		next.URL.Scheme != first.Scheme || !strings.EqualFold(next.URL.Host, first.Host) {
		return http.ErrUseLastResponse
	}
	next.Header.Del("Referer")
	return nil
}
