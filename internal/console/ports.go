package console

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/operator"
)

func (v *visit) ports() error {
	v.Title, v.Section, v.Live = "Ports", "/ports", true
	hosts, err := v.op.Hosts()
	if err != nil {
		return err
	}
	wanted := strings.ToLower(strings.TrimSpace(v.Query.Get("name")))
	return v.show("ports.html", struct {
		*visit
		Nodes []operator.Node
		Hosts []operator.Host
	}{v, slices.DeleteFunc(slices.Clone(v.Flow.Nodes), func(n operator.Node) bool { return !strings.Contains(strings.ToLower(n.ID), wanted) }), hosts})
}

type portPage struct {
	*visit
	operator.Node
	Diagram diagram
	Causes  *operator.Causes
}

func (v *visit) port() (err error) {
	id := v.Query.Get("id")
	i := slices.IndexFunc(v.Flow.Nodes, func(n operator.Node) bool { return n.ID == id })
	if i < 0 {
		return refusal{http.StatusNotFound, "the application has no " + cmp.Or(id, "such port")}
	}
	p := portPage{visit: v, Node: v.Flow.Nodes[i], Diagram: newDiagram(v.Flow, id)}
	if v.Title, v.Section, v.Live = nodeName(p.Node), "/ports", true; p.Suspended > 0 {
		if p.Causes, err = v.op.Causes(v.r.Context(), operator.Selection{Port: p.Port}, pageSize); err != nil {
			return err
		}
	}
	return v.show("port.html", p)
}

func (v *visit) control() error {
	form, err := v.form(smallForm)
	if err != nil {
		return err
	}
	action, known := map[string]struct {
		do   func(context.Context, string) (*operator.Controlled, error)
		what string
	}{
		"stop": {v.op.Stop, " is stopped, until it is started again"}, "start": {v.op.Start, " is started"}, "poll": {v.op.Poll, " is being polled"},
	}[v.r.PathValue("verb")]
	if !known {
		return errNoPage
	}
	controlled, err := action.do(v.r.Context(), form.Get("id"))
	if err != nil {
		return err
	}
	return v.done(cmp.Or(form.Get("back"), "/ports"), sentence(strings.Join(controlled.Nodes, " and ")+action.what))
}

func (v *visit) changes() error {
	v.Title, v.Section, v.Live = "Changes", "/changes", true
	changes, err := v.op.Changes(v.paging())
	if err != nil {
		return err
	}
	return v.show("changes.html", struct {
		*visit
		*operator.Changes
	}{v, changes})
}
