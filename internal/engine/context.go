package engine

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"

	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/filter"
	"github.com/sheaf-engine/sheaf/internal/lazy"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
	"github.com/sheaf-engine/sheaf/internal/xml/xpath"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// ownNamespace is that of the properties which only a process's set step gives.
const ownNamespace = "urn:sheaf:application-properties"

var ownName = lazy.Regexp(`^[\pL_][\pL\d_]*$`)

// Property finds one by the name that a user has typed.
func (a *App) Property(name string) (*message.Property, error) {
	if p := a.own[name]; p != nil {
		return p, nil
	}
	return a.Catalog.ContextProperty(name)
}

// Counterpart is as in message.Codec.
func (a *App) Counterpart(p *message.Property) *message.Property {
	if p.Name.Space == ownNamespace {
		return a.own[p.Name.Local]
	}
	return a.Catalog.Counterpart(p)
}

// declareHeaders makes the properties that a location takes from headers: each is a name, with the header's as its value.
func (c *compiler) declareHeaders(headers []config.Param) {
	for _, h := range headers {
		if p, err := c.Property(h.Name); !ownName().MatchString(h.Name) || err == nil && (c.own[h.Name] == nil || p.Stored()) {
			c.fail(&h.Place, "", "expected a name of letters and digits that no schema promotes and no process sets; choose another")
		} else if err != nil {
			c.own[h.Name] = message.FromHeader(tree.Name{Space: ownNamespace, Local: h.Name})
		}
	}
}

// declare makes the properties that steps set and no schema promotes, before any filter names them.
func (c *compiler) declare(steps []config.Step) {
	for _, step := range steps {
		for _, a := range step.Set {
			p, err := c.Property(a.Name)
			if err != nil && ownName().MatchString(a.Name) {
				p = &message.Property{Name: tree.Name{Space: ownNamespace, Local: a.Name}, Key: a.Name, Type: xsd.String}
				c.own[a.Name] = p
			}
			switch t := xsd.BuiltinNamed(a.Type); {
			case p == nil || a.Type == "":
			case t == nil || t.Name != a.Type:
				c.fail(&a.Place, "type", "expected a built-in type of XML Schema, such as decimal, boolean or dateTime, but found %q", a.Type)
			case t != p.Type && (c.own[a.Name] == nil || p.Type != xsd.String):
				c.fail(&a.Place, "type", "%s has the type %s already; remove this", a.Name, p.Type.Name)
			case t != p.Type:
				p.Type = t
			}
		}
		c.declare(step.Then)
		c.declare(step.Else)
	}
}

func (c *compiler) property(at *config.Place, key, name string) *message.Property {
	p, err := c.Property(name)
	c.check(at, key, err)
	return p
}

// An assignment works out a property's value from one of the three.
type assignment struct {
	message.Value
	from  *message.Property
	query *xpath.Expr
}

func (c *compiler) assignments(settings []config.Assignment) (all []assignment) {
	for i := range settings {
		s := &settings[i]
		a := assignment{Value: message.Value{Property: c.property(&s.Place, "", s.Name)}}
		var err error
		switch {
		case a.Property == nil:
			continue
		case slices.Contains(message.System, a.Property) || !a.Property.Stored():
			c.fail(&s.Place, "", "only the engine gives this property a value; choose another name")
		case len(keysOf(&s.Place, "value", "property", "xpath")) != 1:
			c.fail(&s.Place, "", "expected a constant, or one of {property: NAME} and {xpath: EXPRESSION}")
		case s.Has("property"):
			a.from = c.property(&s.Place, "property", s.Property)
		case s.Has("xpath"):
			a.query, err = xpath.Compile(s.XPath, xpath.Scope{Namespace: func(string) (string, bool) { return "", false }})
			if err != nil {
				c.fail(&s.Place, "xpath", "%v; no prefixes are declared here, so name such elements as in *[local-name()='Order']", err)
			}
		default:
			a.Value, err = a.Property.Parse([]byte(s.Value))
			c.check(&s.Place, "", err)
		}
		all = append(all, a)
	}
	return all
}

// keysOf returns those of the keys that were given.
func keysOf(at *config.Place, keys ...string) []string {
	return slices.DeleteFunc(keys, func(key string) bool { return !at.Has(key) })
}

// An assigner works out values for one goroutine.
type assigner struct {
	scanner scan.Scanner
	reader  xpath.Reader
	doc     xpath.Document
	context xpath.Context
}

// assign lays over values, which it changes, those that assignments give for a message.
func (x *assigner) assign(values []message.Value, assignments []assignment, m *message.Message) ([]message.Value, error) {
	parsed := false
	for _, a := range assignments {
		var err error
		switch {
		case a.from != nil:
			text, found := m.AppendValue(nil, a.from)
			if !found {
				return nil, fmt.Errorf("the message has no %s to give to %s", a.from.Key, a.Property.Key)
			}
			a.Value, err = a.Property.Parse(text)
		case a.query != nil:
			a.Value, err = x.ask(&a, m, parsed)
			parsed = true
		}
		if err != nil {
			return nil, err
		}
		values = append(slices.DeleteFunc(values, func(v message.Value) bool { return v.Property == a.Property }), a.Value)
	}
	return values, nil
}

func (x *assigner) ask(a *assignment, m *message.Message, parsed bool) (message.Value, error) {
	if !parsed {
		x.reader.Names.Trim()
		x.scanner.ResetBytes(m.Body, scan.Options{MaxSize: scan.LargestMaxSize})
		if err := x.reader.Read(&x.scanner, &x.doc); err != nil {
			return message.Value{}, err
		}
	}
	v, err := x.context.Evaluate(a.query, &x.doc)
	if err != nil {
		return message.Value{}, err
	} else if v.Type == xpath.NodeSet && len(v.Nodes) == 0 {
		return message.Value{}, fmt.Errorf("the XPath for %s selects nothing; correct it, or put string() around it to allow that", a.Property.Key)
	}
	return a.Property.Parse([]byte(v.String()))
}

// A correlation is the properties whose values tie messages together.
type correlation []*message.Property

func (c *compiler) correlation(at *config.Place, names []string) (all correlation) {
	for _, name := range names {
		if p := c.property(at, "correlate", name); p != nil {
			all = append(all, p)
		}
	}
	return all
}

// appendKey appends what is the same for all messages with equal values.
func (c correlation) appendKey(dst []byte, m *message.Message) ([]byte, error) {
	for _, p := range c {
		with, found := m.AppendValue(dst, p)
		if !found {
			return dst, fmt.Errorf("it has no %s to be correlated by; correct it and resume it, or add exists(%[1]s) to the filter; "+
				"if its envelope lacks that, terminate it and send its batch again", p.Key)
		}
		with = filter.Canonicalise(with, len(dst), p.Type)
		dst = append(strconv.AppendInt(append(with, '|'), int64(len(with)-len(dst)), 10), '|')
	}
	return dst, nil
}

// label names a message's values for people.
func (c correlation) label(m *message.Message) string {
	var pairs [][]byte
	for _, p := range c {
		text, _ := m.AppendValue(nil, p)
		pairs = append(pairs, []byte(p.Key+"="+scan.Clip(text)))
	}
	return string(bytes.Join(pairs, []byte(", ")))
}
