package testkit

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
)

// Tree describes what a UTF-8 document means, by the standard library's parser:
// expanded names, sorted attributes, xsi:type resolved, and text. Whitespace
// between elements, comments and processing instructions are left out.
func Tree(tb testing.TB, doc string) string {
	tb.Helper()
	var out, text strings.Builder
	var scopes [][]xml.Attr
	for d := xml.NewDecoder(strings.NewReader(doc)); ; {
		token, err := d.Token()
		if errors.Is(err, io.EOF) {
			return out.String()
		} else if err != nil {
			tb.Fatalf("%v in %s", err, doc)
		}
		if data, ok := token.(xml.CharData); ok {
			text.Write(data)
		}
		start, starts := token.(xml.StartElement)
		if _, ends := token.(xml.EndElement); !starts && !ends {
			continue
		}
		if strings.TrimSpace(text.String()) != "" {
			fmt.Fprintf(&out, "%q", text.String())
		}
		if text.Reset(); starts {
			scopes = append(scopes, start.Attr)
			fmt.Fprintf(&out, "\n({%s}%s%s", start.Name.Space, start.Name.Local, attributes(start.Attr, scopes))
		} else {
			scopes = scopes[:len(scopes)-1]
			out.WriteByte(')')
		}
	}
}

func attributes(attrs []xml.Attr, scopes [][]xml.Attr) string {
	var list []string
	for _, a := range attrs {
		if a.Name.Space == "xmlns" || a.Name.Local == "xmlns" {
			continue
		}
		if prefix, local, _ := strings.Cut(a.Value, ":"); a.Name.Local == "type" && a.Name.Space != "" {
			for _, declaration := range slices.Concat(scopes...) {
				if declaration.Name == (xml.Name{Space: "xmlns", Local: prefix}) {
					a.Value = "{" + declaration.Value + "}" + local
				}
			}
		}
		list = append(list, fmt.Sprintf(" {%s}%s=%q", a.Name.Space, a.Name.Local, a.Value))
	}
	slices.Sort(list)
	return strings.Join(list, "")
}
