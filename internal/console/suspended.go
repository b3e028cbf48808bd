package console

import (
	"fmt"
	"net/http"
	"net/url"

	"github.com/sheaf-engine/sheaf/internal/operator"
)

var errStale = refusal{http.StatusConflict, "nothing was done, as what you were shown has been changed or has moved on since; " +
	"open it again, or see under Changes who has acted"}

func (v *visit) suspended() error {
	v.Title, v.Section, v.Live = "Suspended", "/suspended", true
	causes, err := v.op.Causes(v.r.Context(), operator.Selection{Port: v.Query.Get("port")}, pageSize)
	if err != nil {
		return err
	}
	return v.show("suspended.html", struct {
		*visit
		*operator.Causes
	}{v, causes})
}

// apply resumes or terminates, as the path says.
func (v *visit) apply(r operator.Request) (verb string, outcome *operator.Outcome, err error) {
	do := v.op.Resume
	if verb = v.r.URL.Path[1:]; verb == "terminate" {
		do = v.op.Terminate
	}
	outcome, err = do(v.r.Context(), r)
	return verb, outcome, err
}

func (v *visit) preview() error {
	v.Title, v.Section = "Preview", "/suspended"
	s, given := selection(v.Query)
	verb, outcome, err := v.apply(operator.Request{Selection: s, All: true, DryRun: true})
	if err != nil {
		return err
	}
	return v.show("preview.html", struct {
		*visit
		*operator.Outcome
		Verb  string
		Given url.Values
	}{v, outcome, verb, given})
}

// change touches only what a page has shown, as it stood then.
func (v *visit) change() error {
	form, err := v.form(smallForm)
	if err != nil {
		return err
	}
	s, _ := selection(form)
	if form.Get("preview") == "" {
		return refusal{http.StatusBadRequest, "expected a selection that has been previewed"}
	}
	verb, outcome, err := v.apply(operator.Request{Selection: s, All: true, Preview: form.Get("preview")})
	if err != nil {
		return err
	} else if outcome.Selected == 0 {
		return errStale
	}
	notice := fmt.Sprintf("%s %sd.", count(outcome.Changed, "message"), verb)
	if left := outcome.Left(); left != "" {
		notice += " " + left + "."
	}
	switch {
	case len(s.IDs) == 1:
		return v.done("/interchanges/"+s.IDs[0], notice)
	case s.Interchange != "":
		return v.done("/interchanges/"+s.Interchange, notice)
	}
	return v.done("/suspended", notice)
}
