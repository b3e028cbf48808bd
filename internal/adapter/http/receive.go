package http

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

// A receipt is the body of an answer.
type receipt struct {
	Interchange string `json:"interchange,omitzero"`
	Repeat      bool   `json:"repeat,omitzero"`
	Records     *int64 `json:"records,omitzero"`
	Suspended   *int64 `json:"suspended,omitzero"`
	Cause       string `json:"cause,omitzero"`
	Error       string `json:"error,omitzero"`
}

func answer(w http.ResponseWriter, stored *receipt, err error) {
	status := http.StatusAccepted
	if r, ok := errors.AsType[*refusal](err); ok {
		status, stored = r.status, &receipt{Error: r.text}
	}
	if status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "2")
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(silence))
	w.WriteHeader(status)
	text, _ := json.Marshal(stored, jsontext.AllowInvalidUTF8(true)) // plain fields cannot fail
	_, _ = w.Write(append(text, '\n'))                               // a sender that has gone will send again
}

func unavailable(why string) error {
	return refuse(http.StatusServiceUnavailable, "%s; send it again later, with the same Idempotency-Key", why)
}

func (l *Listener) serve(w http.ResponseWriter, r *http.Request) {
	offer, err := l.offer(w, r)
	if err != nil {
		answer(w, nil, err)
		return
	}
	s := l.join()
	if s == nil {
		answer(w, nil, unavailable("the receive location is stopped"))
		return
	}
	defer s.requests.Done()
	stored, err := l.store(s, w, r, offer)
	answer(w, stored, err)
}

const longestKey = 255

// offer judges a request by its headers.
func (l *Listener) offer(w http.ResponseWriter, r *http.Request) (o adapter.Offer, err error) {
	user, err := l.admit(w, r)
	key := strings.Trim(r.Header.Get(keyHeader), `"`)
	switch keys := len(r.Header.Values(keyHeader)); {
	case err != nil:
		return o, err
	case r.Method != http.MethodPost && r.Method != http.MethodPut:
		w.Header().Set("Allow", "POST, PUT")
		return o, refuse(http.StatusMethodNotAllowed, "expected POST or PUT, with the input as the body")
	case new(http.CrossOriginProtection).Check(r) != nil:
		return o, refuse(http.StatusForbidden, "a web page may not send here")
	case keys > 1 || len(key) > longestKey || key == "" && (keys > 0 || l.settings.RequireKey):
		return o, refuse(http.StatusBadRequest, "expected one Idempotency-Key of 1 to %d characters, which is the same each time this input is sent", longestKey)
	case r.ContentLength > int64(l.settings.MaxSize):
		return o, tooLarge(int64(l.settings.MaxSize))
	}
	o = adapter.Offer{Name: l.address, Properties: map[string]string{}}
	keep := func(property, header, value string) {
		if !scan.IsText([]byte(value)) || len(value) > 4096 {
			err = refuse(http.StatusBadRequest, "expected at most 4096 bytes of UTF-8 in %s", header)
		} else if value != "" {
			o.Properties[property] = value
		}
	}
	keep(message.HTTPContentType, "Content-Type", r.Header.Get("Content-Type"))
	keep(message.HTTPUser, "the sender's name", user)
	keep(message.HTTPKey, keyHeader, key)
	for _, p := range l.settings.Properties {
		keep(message.HeaderKey(p.Name), p.Value, strings.Join(r.Header.Values(p.Value), ", "))
	}
	if key != "" {
		o.Key = strings.Join([]string{Name, l.name, user, key}, "\n")
	}
	return o, err
}

func (l *Listener) awaitTurn(ctx context.Context) bool {
	select {
	case l.turns <- struct{}{}:
		return true
	case <-ctx.Done():
	case <-time.After(l.patience):
	}
	return false
}

// store reads all of the body before the engine sees any, so that a slow sender holds nothing in the MessageBox.
func (l *Listener) store(s *shift, w http.ResponseWriter, r *http.Request, o adapter.Offer) (*receipt, error) {
	if !l.awaitTurn(s.ctx) {
		return nil, unavailable("too many requests are being read")
	}
	defer func() { <-l.turns }()
	var b body
	defer b.Close()
	how := reading{limit: int64(l.settings.MaxSize), text: l.text}
	if o.Key != "" {
		digest := sha256.New()
		for _, p := range l.settings.Properties { // they route it, so the same body with others is another input
			if value := o.Properties[message.HeaderKey(p.Name)]; value != "" {
				_, _ = fmt.Fprintf(digest, "%s=%q\n", p.Name, value)
			}
		}
		how.digest, o.Digest = digest, func() []byte { return digest.Sum(nil) }
	}
	upload := &upload{s.ctx, r.Body, http.NewResponseController(w), time.Now().Add(l.settings.Timeout)}
	interrupted := make(chan struct{})
	stop := context.AfterFunc(s.ctx, func() {
		defer close(interrupted)
		_ = upload.control.SetReadDeadline(time.Now())
	})
	err := b.read(upload, r.Header, how)
	if !stop() {
		<-interrupted // as w may not be touched once the request is over
	}
	switch _, refused := errors.AsType[*refusal](err); {
	case refused:
		return nil, err
	case s.ctx.Err() != nil:
		return nil, unavailable("the receive location is stopping")
	case errors.Is(err, errSpool):
		s.inbox.Report(err)
		return nil, unavailable("there is no room for it now")
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, refuse(http.StatusRequestTimeout, "the body must arrive within %v, with no pause of %v", l.settings.Timeout, silence)
	case err != nil:
		return nil, refuse(http.StatusBadRequest, "the body did not arrive whole")
	case b.Size() == 0:
		return nil, refuse(http.StatusBadRequest, "expected the input as the body, but that is empty")
	}
	o.Open = b.open
	a, err := s.accept(o, max(b.Size(), b.unpacked))
	if err != nil { // whose cause is for the operator
		return nil, unavailable("the MessageBox is full or cannot be reached")
	}
	switch {
	case a.Differs:
		return nil, refuse(http.StatusUnprocessableEntity, "this Idempotency-Key came before with another body or other properties, as interchange %s; "+
			"give each input a key of its own", a.Interchange.GUID())
	case a.Repeat:
		return &receipt{Interchange: a.Interchange.GUID(), Repeat: true}, nil
	default:
		return &receipt{Interchange: a.Interchange.GUID(), Records: &a.Records, Suspended: &a.Suspended, Cause: a.Cause}, nil
	}
}

// An upload is a request's body, which must keep coming and must end in time.
type upload struct {
	ctx     context.Context
	src     io.Reader
	control *http.ResponseController
	end     time.Time
}

func (u *upload) Read(p []byte) (int, error) {
	now := time.Now()
	_ = u.control.SetReadDeadline(now.Add(min(silence, u.end.Sub(now))))
	if err := u.ctx.Err(); err != nil {
		return 0, err
	}
	return u.src.Read(p)
}
