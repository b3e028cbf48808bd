package importer

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/btproj"
	"github.com/sheaf-engine/sheaf/internal/lazy"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

// An element is a node of a binding file or a pipeline. These say "nothing" by an absent
// element, an empty one or a nil one, so a nil *element reads as an empty one.
type element struct {
	name     string
	attrs    map[string]string
	children []*element
	content  []byte
	// conditional means that a deployment's settings decide whether it is there, or what it holds.
	conditional bool
}

func readFile(path string) (*element, error) {
	data, err := btproj.ReadFile(path)
	if err != nil {
		return nil, err
	}
	root, err := readXML(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("%s: %w; to see why, run: sheaf validate %s", path, err, path)
	}
	return root, nil
}

// readXML reads a document in any encoding. Its error quotes nothing, as the fault may lie in a password.
func readXML(r io.Reader) (*element, error) {
	text, _ := scan.Decode(r)
	s, top := scan.New(text, scan.Options{}), new(element)
	open := []*element{top}
	var deployed deployment
	for {
		parent := open[len(open)-1]
		switch s.Read() {
		case scan.StartTag:
			e := &element{name: string(s.Local()), attrs: map[string]string{}, conditional: deployed.doubts == parent}
			for i := range s.NumAttrs() {
				if a := s.Attr(i); len(a.Space) == 0 {
					e.attrs[string(a.Local)] = string(scan.AppendValue(nil, a.Raw))
				}
			}
			if open = append(open, e); deployed.skips != parent {
				parent.children = append(parent.children, e)
			}
		case scan.EndTag:
			open = open[:len(open)-1]
		case scan.Text, scan.CData:
			parent.content = s.AppendText(parent.content)
		case scan.Comment:
			if parent != top {
				deployed.comment(string(s.Raw()), parent)
			}
		case scan.EOF:
			return top.children[0], nil
		case scan.Failed:
			if e, ok := errors.AsType[*scan.Error](s.Err()); ok && e.Err == nil {
				if len(open) > scan.MaxDepth {
					return nil, fmt.Errorf("line %d is nested more than %d deep", e.Line(), scan.MaxDepth)
				}
				return nil, fmt.Errorf("line %d is not well-formed XML", e.Line())
			}
			return nil, s.Err()
		default:
		}
	}
}

// A deployment follows the comments with which the Deployment Framework for BizTalk
// swaps elements when it deploys. It knows only the condition that always holds.
type deployment struct {
	// adds is the element whose comments are content, skips the one whose children are not, and doubts the one whose children may be.
	adds, skips, doubts *element
}

var directive = lazy.Regexp(`^#?(ifn?def|if|else|endif)\b\s*(.*)`)

func (d *deployment) comment(raw string, parent *element) {
	text := strings.TrimSpace(strings.TrimSuffix(strings.TrimPrefix(raw, "<!--"), "-->"))
	switch m := directive().FindStringSubmatch(text); {
	case m == nil && d.adds == parent:
		if hidden, err := readXML(strings.NewReader("<hidden>" + text + "</hidden>")); err == nil {
			parent.children = append(parent.children, hidden.children...)
		}
	case m == nil:
	case m[1] == "else":
		d.adds, d.skips = nil, d.adds
	case m[1] == "endif":
		*d = deployment{}
	case m[1] == "ifdef" && strings.Trim(m[2], "${} ") == "_xml_preprocess":
		d.adds = parent
	case strings.Contains(m[2], "${"):
		d.doubts, parent.conditional = parent, true
	}
}

// all returns the elements at a path of names, in any letter case.
func (e *element) all(path string) (found []*element) {
	if e == nil {
		return nil
	}
	name, rest, deeper := strings.Cut(path, "/")
	for _, child := range e.children {
		switch {
		case name != "*" && !strings.EqualFold(child.name, name):
		case deeper:
			found = append(found, child.all(rest)...)
		default:
			found = append(found, child)
		}
	}
	return found
}

func (e *element) one(path string) *element {
	if found := e.all(path); len(found) > 0 {
		return found[0]
	}
	return nil
}

func (e *element) attr(name string) string {
	if e == nil {
		return ""
	}
	return e.attrs[name]
}

func (e *element) text() string {
	if e == nil {
		return ""
	}
	return strings.TrimSpace(string(e.content))
}

// descendants returns those of a name, without looking inside them.
func (e *element) descendants(name string) (found []*element) {
	for _, child := range e.all("*") {
		if child.name == name {
			found = append(found, child)
		} else {
			found = append(found, child.descendants(name)...)
		}
	}
	return found
}

// varies reports whether a deployment's settings decide any of it. A location answers for itself.
func (e *element) varies() bool {
	for _, child := range e.all("*") {
		if child.name != "ReceiveLocation" && child.varies() {
			return true
		}
	}
	return e.conditional
}

var declaration = lazy.Regexp(`^\x{FEFF}?<\?xml\s[^>]*>`)

// mostInner bounds the tags of a document that is escaped within another.
const mostInner = 100_000

// inner returns the document that an element holds, or nil. BizTalk escapes it, and master binding files do not.
func (e *element) inner() (*element, error) {
	if child := e.one("*"); child != nil || e.text() == "" {
		return child, nil
	}
	if strings.Count(e.text(), "<") > mostInner {
		return nil, fmt.Errorf("it has more than %d tags", mostInner)
	}
	return readXML(strings.NewReader(declaration().ReplaceAllString(e.text(), "")))
}

// nameOf is the name of a port, a pipeline or whatever else refers to one.
func nameOf(e *element) string { return cmp.Or(e.attr("Name"), e.attr("FullName")) }

// typeOf drops the assembly from a .NET name.
func typeOf(qualified string) string {
	name, _, _ := strings.Cut(qualified, ",")
	return strings.TrimSpace(name)
}
