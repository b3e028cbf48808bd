package console

import (
	"net/http"

	"github.com/sheaf-engine/sheaf/internal/operator"
	"github.com/sheaf-engine/sheaf/internal/pipeline"
)

type explainPage struct {
	*visit
	Location, File string
	// Results are the rows that say how it would end, and Rows the rest, with a label only where it changes.
	Results, Rows []operator.Row
	Tone          string
	Failure       error
}

func (v *visit) showExplanation(p explainPage) error {
	v.Title, v.Section, p.visit = "Explain", "/explain", v
	return v.render(statusOf(p.Failure), "explain.html", p)
}

func (v *visit) explainForm() error {
	return v.showExplanation(explainPage{Location: v.Query.Get("location")})
}

func (v *visit) explain() error {
	form, err := v.form(mostUploaded)
	if err != nil {
		return err
	}
	p := explainPage{Location: form.Get("location"), Tone: "good"}
	file, header, err := v.r.FormFile("file")
	if err != nil {
		p.Failure = refusal{http.StatusBadRequest, "choose a file"}
		return v.showExplanation(p)
	}
	defer file.Close()
	p.File = header.Filename
	x, err := v.op.Explain(v.r.Context(), pipeline.Input{Name: p.File, Reader: file}, p.Location)
	if p.Failure = err; err != nil {
		return v.showExplanation(p)
	}
	if x.Refusal != "" || x.Rejected+x.Unrouted+x.SuspendedLater() > 0 {
		p.Tone = "bad"
	}
	last := ""
	for _, r := range operator.Describe(x) {
		switch r.Label {
		case "Result":
			p.Results = append(p.Results, r)
		case last:
			p.Rows = append(p.Rows, operator.Row{Text: r.Text})
		default:
			p.Rows, last = append(p.Rows, r), r.Label
		}
	}
	return v.showExplanation(p)
}
