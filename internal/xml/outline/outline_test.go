package outline

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sheaf-engine/sheaf/internal/testkit"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

func describe(n *Node) string {
	text := fmt.Sprintln(n.Name, n.Count, n.Values, n.Unordered, n.HasText, n.Nil, n.ForeignAttrs)
	for _, a := range n.Attrs {
		text += fmt.Sprintln(*a)
	}
	for _, c := range n.Children {
		text += fmt.Sprint(c.Parents, c.Repeats, describe(c.Node))
	}
	return text
}

func TestRememberedRowsCountAsOthersDo(t *testing.T) {
	testkit.Seeds(t, 60, func(t *testing.T, r testkit.Random) {
		var body strings.Builder
		for i := range 2 * fewestRows {
			value := "1"
			if i > fewestRows+20 && r.OneIn(60) {
				value = r.Pick("", " ", "1.5", "&#49;", "07", "x", "<![CDATA[2]]>")
			}
			fmt.Fprintf(&body, `<R id="%s"%s>`, r.Pick("1", "2"), r.Pick("", ` xml:lang="en"`))
			for _, field := range []string{"<a>%s</a>", `<b n="3"/>%.0s`, "<c><d>%s</d><e/></c>", "<f><g/>%s</f>"} {
				if !r.OneIn(3) {
					fmt.Fprintf(&body, field, value)
				}
			}
			body.WriteString("</R>\n")
		}
		var got [2]string
		for i, prolog := range []string{"", `<!DOCTYPE B [<!ENTITY e "which has every token read">]>`} {
			var o Outline
			if err := o.Read(scan.New(strings.NewReader(prolog+"<B>"+body.String()+"</B>"), scan.Options{})); err != nil {
				t.Fatal(err)
			}
			got[i] = describe(&o.Top)
		}
		if got[0] != got[1] {
			t.Errorf("got\n%swant\n%s", got[0], got[1])
		}
	})
}
