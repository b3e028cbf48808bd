package csharp

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
	"github.com/sheaf-engine/sheaf/internal/xml/xpath"
)

var (
	navigatorType     = reference("System.Xml.XPath.XPathNavigator", objectType, nil)
	iteratorType      = reference("System.Xml.XPath.XPathNodeIterator", objectType, navigatorType)
	xpathDocumentType = reference("System.Xml.XPath.XPathDocument", navigatorType, nil)
	xmlNodeType       = reference("System.Xml.XmlNode", objectType, nil)
	xmlElementType    = reference("System.Xml.XmlElement", xmlNodeType, nil)
	xmlAttributeType  = reference("System.Xml.XmlAttribute", xmlNodeType, nil)
	xmlDocumentType   = reference("System.Xml.XmlDocument", xmlNodeType, nil)
	xmlNodesType      = reference("System.Xml.XmlNodeList", objectType, xmlNodeType)
	attributesType    = reference("System.Xml.XmlAttributeCollection", xmlNodesType, xmlAttributeType)
	namespacesType    = reference("System.Xml.XmlNamespaceManager", objectType, nil)
	nameTableType     = reference("System.Xml.NameTable", objectType, nil)
	stringReaderType  = reference("System.IO.StringReader", objectType, nil)
	_                 = enum("System.Xml.XPath.XPathNodeType", false,
		"Root Element Attribute Namespace Text SignificantWhitespace Whitespace ProcessingInstruction Comment All")
)

// A cursor is an XPathNavigator, which moves, or an XmlNode, which can only be read.
type cursor struct {
	typed
	xpath.Node
}

func (c *cursor) String() string {
	if c.t.is(navigatorType) {
		return c.Value()
	}
	return c.t.name
}

// A nodeList is an XPathNodeIterator or an XmlNodeList.
type nodeList struct {
	typed
	nodes    []xpath.Node
	position int
	// from is where an iterator stands before it moves, if that is known.
	from xpath.Node
}

func (l *nodeList) values(m *Machine) []value {
	m.spend(3 * len(l.nodes) * valueSize)
	values := make([]value, len(l.nodes))
	for i, n := range l.nodes {
		values[i] = nodeValue(l.t.item, n)
	}
	return values
}

// nodeValue makes a navigator, or else an XmlNode of the class that suits it. No node is null.
func nodeValue(t *typ, n xpath.Node) value {
	switch {
	case n.Doc == nil:
		return value{}
	case t == navigatorType:
	case n.Kind() == xpath.Element:
		t = xmlElementType
	case n.Kind() == xpath.Attribute:
		t = xmlAttributeType
	}
	return value{r: &cursor{typed: typed{t}, Node: n}}
}

func (m *Machine) nodeList(t *typ, nodes []xpath.Node) value {
	m.spend(len(nodes) * valueSize)
	return value{r: &nodeList{typed: typed{t}, nodes: slices.Clone(nodes)}}
}

func (c call) node() *cursor { return c.at(0).r.(*cursor) }

func firstNode(nodes []xpath.Node) xpath.Node {
	if len(nodes) == 0 {
		return xpath.Node{}
	}
	return nodes[0]
}

// evaluate runs XPath at a node, with the prefixes of an XmlNamespaceManager.
func (m *Machine) evaluate(at xpath.Node, path string, namespaces value) (v xpath.Value) {
	m.step(100 + 10*len(path))
	e, err := xpath.Compile(path, xpath.Scope{Namespace: func(prefix string) (space string, ok bool) {
		if !namespaces.null() {
			space, ok = (*held[map[string]string](namespaces))[prefix]
		}
		return space, ok
	}})
	if err == nil {
		v, err = new(xpath.Context).EvaluateAt(e, at)
		m.step(len(v.Nodes))
	}
	if err != nil {
		throw("XPathException", err.Error())
	}
	return v
}

func (c call) selected() []xpath.Node {
	v := c.evaluate(c.node().Node, c.string(1), c.at(2))
	if v.Type != xpath.NodeSet {
		throw("XPathException", "Expression must evaluate to a node-set.")
	}
	return v.Nodes
}

// ownDocuments is the serial number after which come those that a script has read, and before which the stylesheet's.
const ownDocuments = 1 << 30

// root numbers a new document.
func (m *Machine) root(d *xpath.Document) xpath.Node {
	m.documents++
	d.Serial = ownDocuments + m.documents
	return d.Root()
}

func (m *Machine) textDocument(text string) xpath.Node {
	var b xpath.Builder
	b.Begin(new(xpath.Document), new(xpath.Names))
	b.Text(text, false)
	return m.root(b.Finish().Doc)
}

// readXML drops text that is only whitespace, as .NET does unless it is told.
func (m *Machine) readXML(t *typ, text string) *cursor {
	m.spend(4 * len(text))
	d, reader := new(xpath.Document), xpath.Reader{Strip: func(*xpath.Name) bool { return true }}
	if e, bad := errors.AsType[*scan.Error](reader.Read(scan.New(strings.NewReader(text), scan.Options{}), d)); bad {
		throw("XmlException", e.Cause)
	}
	m.spend(max(0, d.Size()-4*len(text)))
	m.afford(d.Size())
	return &cursor{typed{t}, m.root(d)}
}

func (c call) attribute() (found xpath.Node) {
	for a := range c.node().Attributes {
		if c.has(2) && a.Name().Name == (tree.Name{Local: c.string(1), Space: c.at(2).string()}) || !c.has(2) && a.Name().Qualified == c.string(1) {
			found = a
		}
	}
	return found
}

// along returns the one node that a fixed path leads to.
func along(path string) func(xpath.Node) xpath.Node {
	e := must(xpath.Compile(path, xpath.Scope{}))
	return func(n xpath.Node) xpath.Node { return firstNode(must(new(xpath.Context).EvaluateAt(e, n)).Nodes) }
}

// nodes adds what a navigator and an XmlNode both have.
func (l library) nodes(t, all *typ, selects string) {
	for name, part := range map[string]func(*xpath.Name) string{
		"Name": func(n *xpath.Name) string { return n.Qualified }, "LocalName": func(n *xpath.Name) string { return n.Local },
		"Prefix": func(n *xpath.Name) string { return n.Prefix }, "NamespaceURI": func(n *xpath.Name) string { return n.Space },
	} {
		l.add(t, "string "+name, func(c call) value { return stringValue(part(c.node().Name())) })
	}
	l.add(t, all.short()+" "+selects+"(string,[XmlNamespaceManager])", func(c call) value {
		found := c.nodeList(all, c.selected())
		found.r.(*nodeList).from = c.node().Node
		return found
	})
	l.add(t, "$ SelectSingleNode(string,[XmlNamespaceManager])", func(c call) value { return nodeValue(t, firstNode(c.selected())) })
	l.add(t, "XPathNavigator CreateNavigator()", func(c call) value { return value{r: &cursor{typed{navigatorType}, c.node().Node}} })
	l.add(t, "NameTable NameTable", func(call) value { return hold(nameTableType, 0) })
	l.add(t, "string GetAttribute(string,[string])", func(c call) value {
		if a := c.attribute(); a.Doc != nil {
			return stringValue(a.Value())
		}
		return stringValue("")
	})
	l.add(all, "int Count", func(c call) value { return intValue(len(c.at(0).r.(*nodeList).nodes)) })
}

func (c call) nodeText() value {
	text := c.node().Value()
	c.scan(len(text))
	return stringValue(text)
}

func (l library) navigators() {
	t := navigatorType
	l.nodes(t, iteratorType, "Select")
	l.add(t, "string Value", call.nodeText)
	l.add(t, "$ Clone()", func(c call) value { return value{r: new(*c.node())} })
	l.add(t, "XPathNodeType NodeType", func(c call) value {
		return value{n: [...]int64{xpath.Element: 1, xpath.Attribute: 2, xpath.Namespace: 3, xpath.Text: 4, xpath.ProcInst: 7, xpath.Comment: 8}[c.node().Kind()]}
	})
	l.add(t, "object Evaluate(string,[XmlNamespaceManager])", func(c call) value { return c.fromXPath(c.evaluate(c.node().Node, c.string(1), c.at(2))) })
	for name, axis := range map[string]string{"Children": "child", "Descendants": "descendant", "Ancestors": "ancestor"} {
		l.add(t, "XPathNodeIterator Select"+name+"(XPathNodeType,[bool])", func(c call) value {
			path := axis
			if c.at(2).bool() {
				path += "-or-self"
			}
			test := cmp.Or(map[int]string{1: "*", 4: "text()", 7: "processing-instruction()", 8: "comment()", 9: "node()"}[c.int(1)], "*[0]")
			return c.nodeList(iteratorType, c.evaluate(c.node().Node, path+"::"+test, value{}).Nodes)
		})
	}
	l.add(t, "bool IsSamePosition($)", func(c call) value { return boolValue(c.node().Node == c.given(1).r.(*cursor).Node) })
	move := func(c call, to xpath.Node) value {
		if c.step(10); to.Doc != nil {
			c.node().Node = to
		}
		return boolValue(to.Doc != nil)
	}
	for name, path := range map[string]string{
		"FirstChild": "node()[1]", "Next": "following-sibling::node()[1]", "Previous": "preceding-sibling::node()[1]",
		"Parent": "..", "Root": "/", "FirstAttribute": "@*[1]",
	} {
		next := along(path)
		l.add(t, "bool MoveTo"+name+"()", func(c call) value { return move(c, next(c.node().Node)) })
		if has := map[string]string{"FirstChild": "HasChildren", "FirstAttribute": "HasAttributes"}[name]; has != "" {
			l.add(t, "bool "+has, func(c call) value { return boolValue(next(c.node().Node).Doc != nil) })
		}
	}
	l.add(t, "bool MoveToAttribute(string,string)", func(c call) value { return move(c, c.attribute()) })
	l.add(t, "bool MoveToNextAttribute()", func(c call) value {
		parent, _ := c.node().Parent()
		later := slices.DeleteFunc(slices.Collect(parent.Attributes), func(a xpath.Node) bool { return xpath.Compare(a, c.node().Node) <= 0 })
		return move(c, firstNode(later))
	})
	l.add(t, "bool MoveToChild(string,string)", func(c call) value {
		for child := range c.node().Children {
			if c.step(1); child.Kind() == xpath.Element && child.Name().Name == (tree.Name{Local: c.string(1), Space: c.at(2).string()}) {
				return move(c, child)
			}
		}
		return value{}
	})

	iterator := func(c call) *nodeList { return c.at(0).r.(*nodeList) }
	l.add(iteratorType, "$ Clone()", func(c call) value { return value{r: new(*iterator(c))} })
	l.add(iteratorType, "int CurrentPosition", func(c call) value { return intValue(iterator(c).position) })
	l.add(iteratorType, "bool MoveNext()", func(c call) value {
		more := boolValue(iterator(c).position < len(iterator(c).nodes))
		iterator(c).position += more.int()
		return more
	})
	l.add(iteratorType, "XPathNavigator Current", func(c call) value {
		if l := iterator(c); l.position == 0 && l.from.Doc != nil {
			return nodeValue(t, l.from)
		} else if l.position == 0 {
			throw("InvalidOperationException", "Enumeration has not started. Call MoveNext.")
		}
		return nodeValue(t, iterator(c).nodes[iterator(c).position-1])
	})
}

func (l library) documents() {
	t := xmlNodeType
	l.nodes(t, xmlNodesType, "SelectNodes")
	l.add(t, "string InnerText", call.nodeText)
	l.add(t, "string Value", func(c call) value {
		if c.node().Kind() <= xpath.Element {
			return value{}
		}
		return c.nodeText()
	})
	for head, path := range map[string]string{
		"$ FirstChild": "node()[1]", "$ LastChild": "node()[last()]", "$ NextSibling": "following-sibling::node()[1]",
		"$ ParentNode": "..", "XmlElement DocumentElement": "/*",
	} {
		next := along(path)
		l.add(t, head, func(c call) value { return nodeValue(t, next(c.node().Node)) })
	}
	l.add(t, "XmlNodeList ChildNodes", func(c call) value { return c.nodeList(xmlNodesType, slices.Collect(c.node().Children)) })
	l.add(t, "XmlAttributeCollection Attributes", func(c call) value { return c.nodeList(attributesType, slices.Collect(c.node().Attributes)) })
	named := func(nodes []xpath.Node, name string) []xpath.Node {
		return slices.DeleteFunc(slices.Clone(nodes), func(n xpath.Node) bool { return name != "*" && n.Name().Qualified != name })
	}
	l.add(t, "XmlElement this(string)", func(c call) value {
		return nodeValue(t, firstNode(named(slices.Collect(c.node().Children), c.string(1))))
	})
	l.add(t, "XmlNodeList GetElementsByTagName(string)", func(c call) value {
		return c.nodeList(xmlNodesType, named(c.evaluate(c.node().Node, ".//*", value{}).Nodes, c.string(1)))
	})
	l.add(attributesType, "XmlAttribute this(string)", func(c call) value { return nodeValue(t, firstNode(named(c.at(0).r.(*nodeList).nodes, c.string(1)))) })
	l.add(xmlNodesType, "XmlNode this|Item(int)", func(c call) value {
		if nodes := c.at(0).r.(*nodeList).nodes; uint(c.int(1)) < uint(len(nodes)) {
			return nodeValue(t, nodes[c.int(1)])
		}
		return value{}
	})
	l.add(xmlDocumentType, "new()", func(c call) value { return nodeValue(xmlDocumentType, c.textDocument("")) })
	l.add(xmlDocumentType, "void LoadXml(string)", func(c call) value {
		*c.node() = *c.readXML(xmlDocumentType, c.string(1))
		return value{}
	})
	l.add(stringReaderType, "new(string)", func(c call) value { return hold(stringReaderType, c.string(0)) })
	l.add(xpathDocumentType, "new(StringReader)", func(c call) value { return value{r: c.readXML(xpathDocumentType, *held[string](c.given(0)))} })
	l.add(nameTableType, "new()", func(call) value { return hold(nameTableType, 0) })
	l.add(namespacesType, "new(NameTable)", func(call) value { return hold(namespacesType, map[string]string{}) })
	l.add(namespacesType, "void AddNamespace(string,string)", func(c call) value {
		c.step(1000) // which bounds their number
		(*held[map[string]string](c.at(0)))[c.string(1)] = c.string(2)
		return value{}
	})
}
