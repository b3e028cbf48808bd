package btm

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/btproj"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
)

// A file is a .btm as it is written.
type file struct {
	XMLName    xml.Name
	Settings   []xml.Attr `xml:",any,attr"`
	Source     side       `xml:"SrcTree"`
	Target     side       `xml:"TrgTree"`
	Precedence struct {
		Languages []struct {
			XMLName xml.Name
			Enabled string `xml:",attr"`
		} `xml:",any"`
	} `xml:"ScriptTypePrecedence"`
	Constants []struct {
		Query string `xml:",attr"`
		Value string `xml:"value,attr"`
	} `xml:"TreeValues>ConstantValues>Value"`
	Custom struct {
		XsltPath      string `xml:",attr"`
		ExtObjXMLPath string `xml:"ExtObjXmlPath,attr"`
	} `xml:"CustomXSLT"`
	Pages []*page `xml:"Pages>Page"`
}

// A side is the source or the target.
type side struct {
	Root      string `xml:"RootNode_Name,attr"`
	Reference struct {
		Location string `xml:",attr"`
	}
	inline *tree.Element // the schema itself, as for several messages
}

type page struct {
	Name      string      `xml:",attr"`
	Links     []*link     `xml:"Links>Link"`
	Functoids []*functoid `xml:"Functoids>Functoid"`

	links     map[string]*link
	functoids map[string]*functoid
}

type link struct {
	ID    string `xml:"LinkID,attr"`
	From  string `xml:"LinkFrom,attr"`
	To    string `xml:"LinkTo,attr"`
	Copy  string `xml:"Compiler-Copy-Directive,attr"`
	Match string `xml:"Compiler-Directive,attr"`

	input
}

// An input is a source node, a functoid or else a constant.
type input struct {
	node     *node
	copies   copying
	functoid *functoid
	constant string
}

// copying is what a link takes from its source node.
type copying uint8

const (
	copyText copying = iota
	copyName
	copyAllText
)

type functoid struct {
	ID         string `xml:"FunctoidID,attr"`
	FID        fid    `xml:"Functoid-FID,attr"`
	Class      string `xml:"Functoid-CLSID,attr"`
	Name       string `xml:"Functoid-Name,attr"`
	Label      string `xml:",attr"`
	Parameters []struct {
		Type  string `xml:",attr"`
		Value string `xml:",attr"`
		GUID  string `xml:"Guid,attr"`
	} `xml:"Input-Parameters>Parameter"`
	Scripts []*script `xml:"ScripterCode>Script"`
	Table   struct {
		Gated string `xml:",attr"`
		Rows  []struct {
			Cells []struct {
				GUID string `xml:"Value,attr"`
			} `xml:"Column"`
		} `xml:"Row"`
	} `xml:"TableLoopingData"`

	page   *page
	kind   string
	script *script // the one of Scripts that counts
	// These are set once a target is found to depend on it.
	reached, connected bool
	steady             bool // see isSteady
	inputs             []input
	origins            []origin
}

type script struct {
	Language string `xml:",attr"`
	Class    string `xml:",attr"`
	Function string `xml:",attr"`
	Text     string `xml:",chardata"`

	method string // of its C#, once that is known
}

// The languages of the Scripting functoid.
const (
	inCSharp       = "CSharp"
	inAssembly     = "ExternalAssembly"
	inXSLT         = "Xslt"
	inCallTemplate = "XsltCallTemplate"
)

func parse(data []byte) (*file, error) {
	root, err := tree.Parse(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("it is not well-formed XML, at %w", err)
	} else if root.Name.Local != "mapsource" {
		return nil, fmt.Errorf("expected a BizTalk map, with the root <mapsource>, but found <%s>", root.Name.Local)
	}
	f := new(file)
	if err := btproj.Decode(data, f); err != nil {
		return nil, fmt.Errorf("it is not a map as BizTalk writes them: %w", err)
	}
	sides := map[string]*side{"SrcTree": &f.Source, "TrgTree": &f.Target}
	for _, e := range root.Children {
		if s := sides[e.Name.Local]; s != nil && len(e.Children) > 0 && e.Children[0].Name.Local == "schema" {
			s.inline = e.Children[0]
		}
	}
	for _, p := range f.Pages {
		p.links, p.functoids = map[string]*link{}, map[string]*functoid{}
		for _, l := range p.Links {
			if p.links[l.ID] = l; l.From == "" || l.To == "" {
				return nil, errors.New("expected LinkFrom and LinkTo on each link, as BizTalk writes them, but link " + l.ID + " lacks one")
			}
		}
		for _, fn := range p.Functoids {
			p.functoids[fn.ID], fn.page, fn.script = fn, p, f.preferred(fn.Scripts)
			if fn.kind = kinds[fn.FID].name; fn.Class != "" || fn.kind == "" {
				// A custom functoid's code is in an assembly, so the user must supply it, as for a script that calls one.
				fn.kind = strings.TrimSpace(fmt.Sprintf("%s custom (FID %d)", fn.Name, fn.FID))
				fn.FID, fn.script = scripting, &script{Language: inAssembly, Class: "CustomFunctoids", Function: fmt.Sprint("Fid", fn.FID)}
			}
		}
	}
	return f, nil
}

// setting returns an attribute of mapsource, whose names are in no one style.
func (f *file) setting(name string) string {
	if i := slices.IndexFunc(f.Settings, func(a xml.Attr) bool { return strings.EqualFold(a.Name.Local, name) }); i >= 0 {
		return f.Settings[i].Value
	}
	return ""
}

func (f *file) is(name, value string) bool { return strings.EqualFold(f.setting(name), value) }

// preferred picks among a functoid's scripts by the map's order of languages.
func (f *file) preferred(scripts []*script) *script {
	var order []string
	for _, l := range f.Precedence.Languages {
		if !strings.EqualFold(l.Enabled, "No") {
			order = append(order, l.XMLName.Local)
		}
	}
	if len(f.Precedence.Languages) == 0 {
		order = []string{inCSharp, inAssembly, "VbNet", "JScript", inCallTemplate, inXSLT}
	}
	for _, language := range order {
		for _, s := range scripts {
			if strings.EqualFold(s.Language, language) && strings.TrimSpace(s.Text+s.Function) != "" {
				s.Language = language
				return s
			}
		}
	}
	return nil
}

func (fn *functoid) is(kind fid) bool { return fn != nil && fn.FID == kind }

func (fn *functoid) written(language string) bool {
	return fn.is(scripting) && fn.script != nil && fn.script.Language == language
}

// String names it as a user would look for it.
func (fn *functoid) String() string {
	label := ""
	if fn.Label != "" {
		label = fmt.Sprintf(" (%q)", fn.Label)
	}
	return fmt.Sprintf("%s functoid %s%s on page %q", fn.kind, fn.ID, label, fn.page.Name)
}
