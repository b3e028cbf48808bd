package console

import (
	"fmt"
	"net/http"
	"strconv"

	"github.com/sheaf-engine/sheaf/internal/operator"
)

type groupsPage struct {
	*visit
	*operator.Groups
	Verb string
}

func (v *visit) groups() error {
	v.Title, v.Section, v.Live = "Groups", "/groups", true
	found, err := v.op.Groups(operator.GroupRequest{
		Aggregator: v.Query.Get("aggregator"), State: v.Query.Get("state"), Interchange: v.Query.Get("interchange"), Page: v.paging(),
	})
	if err != nil {
		return err
	}
	return v.show("groups.html", groupsPage{visit: v, Groups: found})
}

// applyToGroup releases or cancels the group that the path names.
func (v *visit) applyToGroup(r operator.GroupRequest) (p groupsPage, err error) {
	p = groupsPage{visit: v, Verb: v.r.PathValue("verb")}
	id, err := strconv.ParseInt(v.r.PathValue("id"), 10, 64)
	switch r.IDs = []int64{id}; {
	case err == nil && p.Verb == "release":
		p.Groups, err = v.op.Release(v.r.Context(), r)
	case err == nil && p.Verb == "cancel":
		p.Groups, err = v.op.Cancel(v.r.Context(), r)
	default:
		return p, errNoPage
	}
	if err == nil && len(p.Groups.Groups) == 0 {
		err = refusal{http.StatusNotFound, fmt.Sprintf("there is no group %d; it may have been published or cancelled", id)}
	}
	return p, err
}

func (v *visit) previewGroup() error {
	v.Title, v.Section = "Preview", "/groups"
	p, err := v.applyToGroup(operator.GroupRequest{DryRun: true})
	if err != nil {
		return err
	}
	return v.show("group.html", p)
}

func (v *visit) changeGroup() error {
	form, err := v.form(smallForm)
	if err != nil {
		return err
	}
	members, _ := strconv.ParseInt(form.Get("members"), 10, 64) // only a cancellation, which cannot be undone, is held to its preview
	p, err := v.applyToGroup(operator.GroupRequest{Members: members})
	if err != nil {
		return err
	} else if p.Changed == 0 {
		return errStale
	}
	what := map[string]string{"release": "was released.", "cancel": "was cancelled, and its members terminated."}[p.Verb]
	return v.done("/groups", fmt.Sprintf("Group %d %s", p.Groups.Groups[0].ID, what))
}
