package operator

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/filter"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
	"github.com/sheaf-engine/sheaf/internal/spelling"
)

// A Selection picks messages out of the MessageBox. What is left zero selects all.
type Selection struct {
	// IDs are of messages. That of an interchange stands for all of its messages.
	IDs []string `json:"ids,omitzero"`
	// States are among ListedStates for a listing, and among ChangedStates for a change, which takes none to mean suspended.
	States []string `json:"states,omitzero"`
	// Port is the send port, process or aggregator that a message is for, or the receive port that it came through.
	Port        string `json:"port,omitzero"`
	Interchange string `json:"interchange,omitzero"`
	// Cause is part of why it failed, in any letter case.
	Cause string `json:"cause,omitzero"`
	// Kind is that of one of the Causes.
	Kind string `json:"kind,omitzero"`
	// Properties are each NAME=VALUE. Looking for them reads the context of every message that the rest selects.
	Properties []string `json:"properties,omitzero"`
}

// ListedStates are those by which a listing can select.
func ListedStates() []string {
	return []string{"delivered", "consumed", "pending", "suspended", "terminated"}
}

// ChangedStates are those from which messages can be resumed or terminated.
func ChangedStates() []string { return []string{"suspended", "pending"} }

// Narrowed reports whether it leaves out any message other than by its state.
func (s *Selection) Narrowed() bool {
	return len(s.IDs)+len(s.Properties) > 0 || s.Port+s.Interchange+s.Cause+s.Kind != ""
}

// String says what was selected, for the record of changes.
func (s *Selection) String() string {
	text := "all " + strings.Join(s.States, " and ") + " messages"
	switch n := len(s.IDs); {
	case n > 1:
		text = "messages " + firstFew(s.IDs)
	case n == 1:
		text = "message " + s.IDs[0]
	case len(s.States) == 0:
		text = "all suspended messages"
	}
	return text + spelling.Prefixed(" of interchange ", s.Interchange) + spelling.Prefixed(" at ", s.Port) + spelling.Prefixed(" of kind ", s.Kind) +
		spelling.Prefixed(" whose cause mentions ", s.Cause) + spelling.Prefixed(" with ", strings.Join(s.Properties, " and "))
}

func firstFew(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

func parseID(text string) (message.ID, error) {
	id, err := message.ParseID(text)
	if err != nil {
		return id, classified{err, ErrUsage}
	}
	return id, nil
}

// parseInterchange takes the ID of any of its messages too, or nothing.
func parseInterchange(text string) (message.InterchangeID, error) {
	if text == "" {
		return "", nil
	}
	id, err := parseID(text)
	return id.Interchange, err
}

func oneOf(what, found string, choices []string) error {
	if slices.Contains(choices, found) {
		return nil
	}
	return errorf(ErrUsage, "expected %s for %s but found %q; %s", strings.Join(choices, " or "), what, found, spelling.Advice(found, choices))
}

func (s *Selection) query(choices []string, usual ...string) (q messagebox.Query, err error) {
	q = messagebox.Query{Port: s.Port, Cause: s.Cause}
	if q.Kind, err = strconv.ParseInt(s.Kind, kindBase, 64); s.Kind != "" && (err != nil || q.Kind <= 0) {
		return q, errorf(ErrUsage, "expected a kind, as the list of causes gives it, but found %q", s.Kind)
	}
	for _, text := range s.IDs {
		id, err := parseID(text)
		if q.IDs = append(q.IDs, id); err != nil {
			return q, err
		}
	}
	if s.Interchange != "" {
		id, err := parseID(s.Interchange)
		if err != nil {
			return q, err
		} else if len(s.IDs) > 0 {
			return q, errorf(ErrUsage, "give IDs or an interchange, not both")
		}
		q.IDs = []message.ID{{Interchange: id.Interchange}}
	}
	if len(s.States) > 0 {
		usual = s.States
	}
	for _, state := range usual {
		state = strings.ToLower(state)
		if err := oneOf("the state", state, choices); err != nil {
			return q, err
		}
		q.States = append(q.States, messagebox.State(state))
	}
	q.Test, err = propertyTest(s.Properties)
	return q, err
}

// misspelt looks, after a search has found nothing, for a name in it that nothing could have had.
func (o *Operator) misspelt(s *Selection) error {
	if s.Port == "" && len(s.Properties) == 0 {
		return nil
	}
	app, err := o.app()
	if err != nil {
		return nil //nolint:nilerr // then nothing can be said
	}
	for _, pair := range s.Properties {
		name, _, _ := strings.Cut(pair, "=")
		if _, err := app.Property(name); err != nil {
			return classified{err, ErrUsage}
		}
	}
	ports := slices.Concat(app.ReceivePorts(), app.SendPorts(), app.Ports(messagebox.Processing), app.Ports(messagebox.Aggregating))
	if s.Port == "" || slices.Contains(ports, s.Port) {
		return nil
	}
	status, err := o.Status(0, "")
	if err != nil || slices.ContainsFunc(status.Ports, func(former messagebox.Account) bool { return former.Port == s.Port }) {
		return err
	}
	return errorf(ErrUsage, "there is no port %s; %s", s.Port, spelling.Advice(s.Port, ports))
}

// propertyTest compares by the types that were stored, so it needs no schema.
func propertyTest(pairs []string) (func(*message.Message) bool, error) {
	if len(pairs) == 0 {
		return nil, nil //nolint:nilnil // no test
	}
	type wanted struct {
		name   string
		text   []byte
		system *message.Property
	}
	var all []wanted
	for _, pair := range pairs {
		name, text, ok := strings.Cut(pair, "=")
		if !ok || name == "" {
			return nil, errorf(ErrUsage, "expected NAME=VALUE for a property, such as BatchID=B7, but found %q", pair)
		}
		w := wanted{name: name, text: []byte(text)}
		if i := slices.IndexFunc(message.System, func(p *message.Property) bool { return p.Key == name }); i >= 0 {
			w.system = message.System[i]
		}
		if id, err := message.ParseID(text); err == nil && w.system != nil && strings.HasSuffix(name, "ID") {
			w.text = []byte("{" + id.String() + "}")
		}
		all = append(all, w)
	}
	var context []message.Value
	var text []byte
	return func(m *message.Message) bool {
		context = m.Context(context[:0])
		return !slices.ContainsFunc(all, func(w wanted) (missed bool) {
			if w.system != nil {
				text, _ = m.AppendValue(text[:0], w.system)
				return !filter.Equal(w.system.Type, text, w.text)
			}
			if header, found := m.Interchange.Properties[message.HeaderKey(w.name)]; found {
				return header != string(w.text)
			}
			return !slices.ContainsFunc(context, func(v message.Value) bool {
				return (v.Property.Key == w.name || v.Property.Name.Local == w.name) && filter.Equal(v.Property.Type, v.Text, w.text)
			})
		})
	}, nil
}
