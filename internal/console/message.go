package console

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sheaf-engine/sheaf/internal/messagebox"
	"github.com/sheaf-engine/sheaf/internal/operator"
)

type messagePage struct {
	*visit
	*operator.Record
	Original bool
	// Draft is the body as it is stored, or as it has been edited. It is nil for one that is too large, or not text.
	Draft   *draft
	Listing listing
	// Digest is of the stored body, so that an edit cannot undo another person's.
	Digest string
	// Verdict is on the edit or the file that was posted.
	Verdict  *operator.Verdict
	Uploaded bool

	stored []byte
}

// mostEdited is the largest body that is shown whole and can be edited in the page.
const mostEdited = 256 << 10

// A prefix keeps what is written to it up to a limit, and then stops the writer.
type prefix struct{ kept []byte }

var errLong = errors.New("the body is long")

func (p *prefix) Write(data []byte) (int, error) {
	if len(p.kept)+len(data) > mostEdited {
		return 0, errLong
	}
	p.kept = append(p.kept, data...)
	return len(data), nil
}

func (v *visit) loadMessage() (*messagePage, error) {
	ctx, ref := v.r.Context(), operator.Ref{ID: v.r.PathValue("id"), Port: v.Query.Get("port"), Original: v.Query.Get("original") != ""}
	found, err := v.op.Record(ctx, ref)
	if err != nil {
		return nil, err
	}
	p := &messagePage{visit: v, Record: found, Original: ref.Original}
	v.Title, v.Section = record(p.Number)+" of "+base(p.Source), "/messages"
	if ref.Port != "" { // the other subscribers are still of interest
		all, err := v.op.Messages(ctx, operator.Listing{Selection: operator.Selection{IDs: []string{p.ID}}})
		if err != nil {
			return nil, err
		}
		p.Subscribers = all.Messages
	}
	var body prefix
	if err := v.op.WriteBody(ctx, &body, p.selection(), p.Original); errors.Is(err, errLong) {
		return p, nil
	} else if err != nil {
		return nil, err
	}
	p.stored, p.Digest = body.kept, fmt.Sprintf("%x", sha256.Sum256(body.kept))
	return p, nil
}

func (p *messagePage) selection() operator.Selection {
	return operator.Selection{IDs: []string{p.ID}, Port: p.Port}
}

// Editable means that the page offers to correct the message.
func (p *messagePage) Editable() bool {
	return p.session.role == writer && p.State == messagebox.Suspended && !p.Original
}

// Context names the properties, with the application's own before those of the system, which have a prefix.
func (p *messagePage) Context() []string {
	return slices.SortedFunc(maps.Keys(p.Properties), func(a, b string) int {
		return cmp.Or(min(1, strings.Count(a, "."))-min(1, strings.Count(b, ".")), strings.Compare(a, b))
	})
}

// list lays a body out with its fault or, if it cannot be shown whole, what lies around the fault or at the start.
func (p *messagePage) list(body []byte, whole bool, fault *operator.Fault) {
	fault = cmp.Or(fault, new(operator.Fault))
	d := newDraft(body, fault.Line, fault.Column)
	switch mostlyText := strings.Count(d.Text, byteOpen) <= 16+len(body)/4; {
	case whole && mostlyText:
		p.Draft, p.Listing = &d, newListing(d, 1)
	case fault.Line > 0:
		lines := strings.Split(fault.Before, "\n")
		d = newDraft([]byte(fault.Before+fault.Marked+fault.After), int64(len(lines)), int64(1+utf8.RuneCountInString(lines[len(lines)-1])))
		p.Listing = newListing(d, int(fault.Line)+1-len(lines))
	case !p.Uploaded && *p.Body != "":
		p.Listing = newListing(newDraft(fmt.Appendf(nil, "%.*s", mostColoured/4, *p.Body), 0, 0), 1)
	}
}

func (v *visit) message() error {
	p, err := v.loadMessage()
	if err != nil {
		return err
	}
	v.Live = p.State == messagebox.Pending
	p.list(p.stored, p.Digest != "", p.Fault)
	return v.show("message.html", p)
}

// mend validates an edit or a file and, if asked to and it passes, resumes the message with it.
func (v *visit) mend() error {
	form, err := v.form(mostUploaded)
	if err != nil {
		return err
	}
	p, err := v.loadMessage()
	if err != nil {
		return err
	} else if !p.Editable() || form.Get("digest") != p.Digest {
		return errStale
	}
	p.Preview = cmp.Or(form.Get("preview"), p.Preview)
	var body []byte
	if file, _, missing := v.r.FormFile("file"); missing == nil {
		defer file.Close()
		p.Uploaded = true
		body, err = io.ReadAll(file)
	} else if form.Has("body") && p.Digest != "" {
		body, err = newDraft(p.stored, 0, 0).restore(form.Get("body"))
	} else {
		err = errors.New("it has neither a body nor a file")
	}
	if err != nil {
		return unreadable(err)
	}
	if !p.Uploaded && len(body) > 2*mostEdited {
		return refusal{http.StatusRequestEntityTooLarge, "that is too much to edit here; upload it as a corrected file"}
	}
	if p.Verdict, err = v.op.Validate(v.r.Context(), p.selection(), body); err != nil {
		return err
	}
	if p.Verdict.Valid && form.Get("do") == "resume" {
		return p.resume(body)
	}
	if p.Uploaded { // a file may have other line ends or another encoding than an edit would be given
		p.list(nil, false, p.Verdict.Fault)
	} else if p.list(body, true, p.Verdict.Fault); p.Draft != nil {
		// The next edit is restored as this one was, by the stored body's line ends.
		p.Draft.Text = strings.ReplaceAll(form.Get("body"), "\r\n", "\n")
	}
	return v.show("message.html", p)
}

func (p *messagePage) resume(body []byte) error {
	request, what := operator.Request{Selection: p.selection(), Preview: p.Preview}, "resumed as it was"
	if p.Digest == "" || !bytes.Equal(body, p.stored) {
		request.Body, what = operator.Edited(body), "corrected and resumed. Its original is kept"
	}
	outcome, err := p.op.Resume(p.r.Context(), request)
	if err != nil {
		return err
	} else if outcome.Changed == 0 {
		return errStale
	}
	return p.done("/interchanges/"+p.Interchange, p.Title+" was "+what+".")
}

// download never lets a browser take a body for a page.
func (v *visit) download() error {
	original := v.Query.Get("original") != ""
	found, err := v.op.Record(v.r.Context(), operator.Ref{ID: v.r.PathValue("id"), Port: v.Query.Get("port"), Original: original})
	if err != nil {
		return err
	}
	h := v.w.Header()
	h.Set("Content-Type", "text/plain")
	h.Set("Content-Disposition", `attachment; filename="`+found.ID+`.txt"`)
	h.Set("Content-Security-Policy", "default-src 'none'; sandbox")
	if v.op.WriteBody(v.r.Context(), v.w, operator.Selection{IDs: []string{found.ID}, Port: found.Port}, original) != nil {
		panic(http.ErrAbortHandler) // so that part of a body is not saved as all of it
	}
	return nil
}
