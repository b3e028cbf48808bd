package btm

import (
	_ "embed"
	"encoding/xml"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/csharp"
	"github.com/sheaf-engine/sheaf/internal/lazy"
)

// scripts yields the Scripting functoids in a language, linked or not: one that stands alone may declare a field or a key for the rest.
func (f *file) scripts(languages ...string) iter.Seq[*functoid] {
	return func(yield func(*functoid) bool) {
		for _, p := range f.Pages {
			for _, fn := range p.Functoids {
				if slices.ContainsFunc(languages, fn.written) && !yield(fn) {
					return
				}
			}
		}
	}
}

// methodOf returns the name by which XPath calls a Scripting functoid.
func (c *compiler) methodOf(fn *functoid) string {
	if fn.written(inAssembly) {
		for i := 0; ; i++ {
			prefix := fmt.Sprint("ScriptNS", i)
			if class := c.classes[bizTalk+prefix]; class == "" || class == fn.script.Class {
				c.classes[bizTalk+prefix] = fn.script.Class
				c.prefixes.bind(prefix, bizTalk+prefix)
				return prefix + ":" + fn.script.Function
			}
		}
	} else if !fn.written(inCSharp) {
		fail("%s is XSLT, so it can be linked only to the target schema", fn)
	}
	if s := fn.script; s.method == "" {
		var ok bool
		if s.method, ok = csharp.FirstMethod(s.Text); !ok {
			fail("%s has no C# method to call; check its heading", fn)
		}
	}
	return "userCSharp:" + fn.script.method
}

// writeXSLT pastes inline XSLT, or calls a template.
func (c *compiler) writeXSLT(b *block, fn *functoid) {
	defer c.within(fn.String())()
	if c.spend(len(fn.script.Text)); fn.written(inXSLT) {
		c.pasteXSLT(b, fn)
		return
	}
	name, params := templateIn(fn.script.Text)
	if name == "" {
		return // it only declares something, such as a key
	} else if len(params) < len(fn.inputs) {
		fail("%s has %d inputs but its template has %d parameters", fn, len(fn.inputs), len(params))
	}
	values, _ := c.arguments(&b, fn.inputs)
	call := c.add(b, "xsl:call-template", "name", name)
	for i, v := range values {
		c.add(call, "xsl:with-param", "name", params[i], "select", v.expression)
	}
}

// pasteXSLT first checks that its tags match, as a fault in them would otherwise be found in what follows.
func (c *compiler) pasteXSLT(b *block, fn *functoid) {
	if err := xml.Unmarshal([]byte("<script>"+fn.script.Text+"</script>"), new(struct{})); err != nil {
		fail("the XSLT of %s is not well-formed: %v", fn, err)
	}
	c.paste(b, strings.TrimSpace(fn.script.Text))
}

// templateIn returns the first named template in some XSLT.
func templateIn(text string) (name string, params []string) {
	for d := xml.NewDecoder(strings.NewReader(text)); ; {
		token, err := d.RawToken()
		if end, ok := token.(xml.EndElement); err != nil || ok && end.Name.Local == "template" && name != "" {
			return name, params
		}
		start, _ := token.(xml.StartElement)
		for _, a := range start.Attr {
			if a.Name.Local == "name" && start.Name.Local == "template" {
				name = a.Value
			} else if a.Name.Local == "name" && start.Name.Local == "param" && name != "" {
				params = append(params, a.Value)
			}
		}
	}
}

// writeDeclarations adds the templates and the C# of the Scripting functoids. A functoid may repeat one that another has, or only its heading.
func (c *compiler) writeDeclarations(sheet *block, helpers []string) {
	seen, code := map[string]bool{"": true}, ""
	for fn := range c.scripts(inCallTemplate, inCSharp) {
		text := strings.TrimSpace(fn.script.Text)
		key := text
		if name, _ := templateIn(text); name != "" && fn.written(inCallTemplate) {
			key = name
		}
		if c.about = fn.String(); seen[key] {
			continue
		}
		if seen[key] = true; fn.written(inCallTemplate) {
			c.pasteXSLT(sheet, fn)
		} else if bare := strings.TrimSpace(comment().ReplaceAllString(text, "$1")); !onlyHeading().MatchString(bare) {
			c.paste(sheet, scriptBlock(text))
			code += bare + "\n"
		}
	}
	c.about, c.code = "the standard functoids", code
	if text := c.helpers(append(helpers, calledIn(code)...)); text != "" {
		c.paste(sheet, scriptBlock(text))
	}
}

var (
	comment     = lazy.Regexp(`(@"(?:[^"]|"")*"|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')|//.*|(?s)/\*.*?\*/`) // or else a literal, to keep
	onlyHeading = lazy.Regexp(`^[^=;{]*\)\s*;?$`)
	callPattern = lazy.Regexp(`(?:^|[^.\w])(\w+)\s*\(`)
)

func scriptBlock(code string) string {
	return `<msxsl:script language="C#" implements-prefix="userCSharp"><![CDATA[` + strings.ReplaceAll(code, "]]>", "]]]]><![CDATA[>") + "\n]]></msxsl:script>"
}

func calledIn(code string) (names []string) {
	for _, m := range callPattern().FindAllStringSubmatch(strings.ReplaceAll(code, "(", "( "), -1) {
		names = append(names, m[1])
	}
	return names
}

// standard notes a call of a standard functoid's function, and returns its name in XPath.
func (c *compiler) standard(name string, inputs int) string {
	if !slices.Contains(c.called, name) {
		c.called = append(c.called, name)
	}
	if !slices.Contains(c.arities[name], inputs) {
		c.arities[name] = append(c.arities[name], inputs)
	}
	return "userCSharp:" + name
}

// functoidsInCSharp serves scripts that call a standard functoid's function, and stylesheets that are printed to run elsewhere.
// Each paragraph is named by its first method. One whose parameters are ... is written out for each number of them.
//
//go:embed functoids.cs
var functoidsInCSharp string

// helpers returns the C# of some standard functions and of all that they call, but for those which the stylesheet has.
func (c *compiler) helpers(names []string) (code string) {
	paragraphs := strings.Split(strings.TrimSpace(strings.ReplaceAll(functoidsInCSharp, "\r", "")), "\n\n")
	for ; len(names) > 0; names = names[1:] {
		name := names[0]
		i := slices.IndexFunc(paragraphs, func(p string) bool { return calledIn(p)[0] == name })
		if i < 0 || regexp.MustCompile(`\b(string|String|bool|int|double|void|StringBuilder)(\[])?\s+`+name+`\s*\(`).MatchString(c.code) {
			continue
		}
		text := "\n" + paragraphs[i] + "\n"
		if strings.Contains(text, "...") {
			text = spellOut(text, c.arities[name])
		}
		names, code, c.code = append(names, calledIn(text)...), code+text, c.code+text
	}
	return code
}

func spellOut(method string, arities []int) (code string) {
	for _, n := range arities {
		params := make([]string, n)
		for i := range params {
			params[i] = fmt.Sprint("p", i)
		}
		code += strings.NewReplacer("(...)", "(string "+strings.Join(params, ", string ")+")", "...", strings.Join(params, ", ")).Replace(method)
	}
	return code
}
