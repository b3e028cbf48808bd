package scan

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-engine/sheaf/internal/testkit"
)

// exceptions are the cases whose verdict differs on purpose. docs/xml.md lists them too.
var exceptions = map[string]string{
	"o-p04pass1":                         withoutNamespaces,
	"o-p05pass1":                         withoutNamespaces,
	"x-ibm-1-0.5-valid-P04-ibm04v01.xml": withoutNamespaces,
	"x-ibm-1-0.5-valid-P05-ibm05v01.xml": withoutNamespaces,
	"x-ibm-1-0.5-valid-P05-ibm05v02.xml": withoutNamespaces,
	"x-ibm-1-0.5-valid-P05-ibm05v03.xml": withoutNamespaces,
	"x-ibm-1-0.5-valid-P05-ibm05v05.xml": withoutNamespaces,
	"rmt-e2e-61":                         "a declaration that reads as ASCII yet says UTF-16 means UTF-8",
	"hst-lhs-007":                        markWins,
	"hst-lhs-008":                        markWins,
}

const (
	withoutNamespaces = "the suite marks it as only for parsers without namespaces"
	markWins          = "a byte order mark outranks the declaration"
)

func TestW3CConformance(t *testing.T) {
	var agreed, compared int
	for _, c := range testkit.Cases(t, "xmlconf", "cases.tsv") {
		fifthEdition := c["edition"] == "-" || strings.Contains(c["edition"], "5")
		if c["entities"] != "none" || !fifthEdition || c["type"] == "error" {
			continue
		}
		doc := testkit.Read(t, testkit.Corpus(t, "xmlconf", c["input"]))
		err := check(t, doc, Sharing{Cores: 1})
		if tiny := check(t, doc, Sharing{Cores: 2, Block: 1}); errorText(tiny) != errorText(err) {
			t.Errorf("%s: byte by byte: %v\nall at once: %v", c["id"], tiny, err)
		}
		agrees := (err != nil) == (c["type"] == "not-wf")
		if _, excepted := exceptions[c["id"]]; agrees == excepted {
			t.Errorf("%s (%s, %s): got %v; listed as an exception: %t", c["id"], c["input"], c["type"], err, excepted)
		}
		if agrees {
			agreed++
		}
		if err == nil && c["canonical_output"] != "-" {
			compared++
			want := testkit.Read(t, testkit.Corpus(t, "xmlconf", c["canonical_output"]))
			compareCanonical(t, c["id"], doc, want)
		}
	}
	if agreed < 1400 || compared < 100 {
		t.Errorf("only %d verdicts and %d outputs were checked", agreed, compared)
	}
	t.Logf("%d verdicts agree, %d exceptions; %d canonical outputs match", agreed, len(exceptions), compared)
}

var outsideRoot = regexp.MustCompile(`(?s)\A(<\?.*?\?>|<!DOCTYPE.*?\]>\n)*|(<\?[^>]*\?>)*\z`)

// compareCanonical checks what the root element says, both in place and once cut out of its DTD.
func compareCanonical(t *testing.T, id string, doc, want []byte) {
	t.Helper()
	want = outsideRoot.ReplaceAll(want, nil)
	text, _ := Decode(bytes.NewReader(doc))
	inPlace, kept := canonical(t, New(text, Options{}))
	alone, _ := canonical(t, New(bytes.NewReader(kept), Options{}))
	if inPlace != string(want) || alone != string(want) {
		t.Errorf("%s:\nin place %s\ncut out  %s\nwant     %s", id, inPlace, alone, want)
	}
}

var canonicalEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;",
	"\t", "&#9;", "\n", "&#10;", "\r", "&#13;")

// canonical writes the root element in the suite's canonical form, and cuts it out.
func canonical(t *testing.T, s *Scanner) (form string, kept []byte) {
	t.Helper()
	var out strings.Builder
	var open []string
	for {
		switch k := s.Read(); {
		case k == Failed:
			t.Error(s.Err())
			return "", nil
		case k == EOF:
			return out.String(), kept
		case k == StartTag:
			if s.Depth() == 1 {
				s.Keep()
			}
			var attrs []string
			for i := range s.NumAttrs() {
				a := s.Attr(i)
				attrs = append(attrs, " "+string(a.Name)+"\x00\""+canonicalEscapes.Replace(string(AppendValue(nil, a.Raw)))+`"`)
			}
			slices.Sort(attrs)
			open = append(open, string(s.Name()))
			out.WriteString("<" + string(s.Name()) + strings.ReplaceAll(strings.Join(attrs, ""), "\x00", "=") + ">")
		case k == EndTag:
			out.WriteString("</" + open[s.Depth()] + ">")
			if open = open[:s.Depth()]; len(open) == 0 {
				kept, _ = s.AppendKept(nil)
			}
		case k == Text || k == CData:
			out.WriteString(canonicalEscapes.Replace(string(s.AppendText(nil))))
		case k == ProcInst && len(open) > 0:
			out.WriteString("<?" + string(s.Name()) + " " + string(s.AppendText(nil)) + "?>")
		}
	}
}

func check(tb testing.TB, doc []byte, how Sharing) error {
	tb.Helper()
	text, _ := Decode(bytes.NewReader(doc))
	return Check(text, 0, how)
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
