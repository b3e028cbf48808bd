package console

import (
	"slices"

	"github.com/sheaf-engine/sheaf/internal/messagebox"
	"github.com/sheaf-engine/sheaf/internal/operator"
)

// An interchangeRow has the cause to look at first, if any of its messages is suspended.
type interchangeRow struct {
	operator.Interchange
	Cause *operator.Cause
}

// Finding a cause takes a query, so only the first few rows of a page get one.
const mostExplained = 10

func (v *visit) listInterchanges(r operator.InterchangeRequest) (rows []interchangeRow, paging operator.Paging, err error) {
	found, err := v.op.Interchanges(r)
	if err != nil {
		return nil, paging, err
	}
	explained := 0
	for _, i := range found.Interchanges {
		row := interchangeRow{Interchange: i}
		if i.Suspended > 0 && explained < mostExplained {
			if row.Cause, err = v.firstCause(operator.Selection{Interchange: i.ID}); err != nil {
				return nil, paging, err
			}
			explained++
		}
		rows = append(rows, row)
	}
	return rows, found.Paging, nil
}

// firstCause passes over a group's members if it can, as they usually wait for a record that failed elsewhere.
func (v *visit) firstCause(s operator.Selection) (*operator.Cause, error) {
	found, err := v.op.Causes(v.r.Context(), s, pageSize)
	if err != nil || len(found.Causes) == 0 {
		return nil, err
	}
	return &found.Causes[max(0, slices.IndexFunc(found.Causes, func(c operator.Cause) bool { return c.Direction != messagebox.Aggregating }))], nil
}

func (v *visit) interchanges() error {
	v.Title, v.Section, v.Live = "Interchanges", "/interchanges", true
	rows, paging, err := v.listInterchanges(operator.InterchangeRequest{
		State: v.Query.Get("state"), Port: v.Query.Get("port"), Location: v.Query.Get("location"), Source: v.Query.Get("source"),
		Parent: v.Query.Get("parent"), Page: v.paging(),
	})
	if err != nil {
		return err
	}
	return v.show("interchanges.html", struct {
		*visit
		operator.Paging
		Rows []interchangeRow
	}{v, paging, rows})
}

type interchangePage struct {
	*visit
	*operator.Interchange
	Suspensions *operator.Messages
	Groups      *operator.Groups
	// Offspring are the interchanges that came of it, and MoreOffspring means that there are others.
	Offspring     []interchangeRow
	MoreOffspring bool
}

func (v *visit) interchange() (err error) {
	v.Section, v.Live = "/interchanges", true
	p, few := interchangePage{visit: v, Suspensions: new(operator.Messages)}, operator.Page{Limit: 10}
	if p.Interchange, err = v.op.Interchange(v.r.PathValue("id")); err != nil {
		return err
	}
	if v.Title = base(p.Source); p.Suspended > 0 {
		suspended := operator.Selection{Interchange: p.ID, States: []string{string(messagebox.Suspended)}}
		if p.Suspensions, err = v.op.Messages(v.r.Context(), operator.Listing{Selection: suspended, Page: few}); err != nil {
			return err
		}
	}
	if p.Groups, err = v.op.Groups(operator.GroupRequest{Interchange: p.ID, Page: few}); err != nil {
		return err
	}
	offspring, paging, err := v.listInterchanges(operator.InterchangeRequest{Parent: p.ID, Page: few})
	if err != nil {
		return err
	}
	p.Offspring, p.MoreOffspring = offspring, paging.More
	return v.show("interchange.html", p)
}
