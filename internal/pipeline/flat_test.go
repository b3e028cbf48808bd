package pipeline

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/envelope"
	"github.com/sheaf-engine/sheaf/internal/inorder"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/testkit"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

// flatStages loads the outlines of a body, a header and a trailer, by those names.
func flatStages(tb testing.TB, outlines map[string]string) Stages {
	tb.Helper()
	files, frames := map[string]string{}, map[string]string{}
	for name, outline := range outlines {
		files[name+".xsd"], frames[name] = testkit.FlatSchema(outline), name+".xsd"
	}
	c, err := catalog.Load(testkit.Folder(tb, files))
	st := Stages{Options: envelope.Options{Catalog: c}}
	if err == nil {
		err = st.Name("", frames["header"], frames["trailer"], nil)
	}
	if err != nil {
		tb.Fatal(err)
	}
	return st
}

// parseFlat returns the records, with the text of each rejected one in brackets.
func parseFlat(tb testing.TB, st Stages, text string) (records, faults []string, err error) {
	tb.Helper()
	sink := func(chunks []message.Chunk, turn inorder.Turn) error {
		if err := turn(); err != nil {
			return err
		}
		for _, c := range chunks {
			for i, r := range c.Records {
				if c.First+int64(i) != int64(len(records)+1) {
					tb.Errorf("record %d has the position %d", len(records)+1, c.First+int64(i))
				}
				if records = append(records, string(r.Body)); r.Fault != nil {
					records[len(records)-1], faults = fmt.Sprintf("[%q]", r.Body), append(faults, r.Fault.Error())
				}
			}
		}
		return nil
	}
	result, err := Split(tb.Context(), Input{"in", strings.NewReader(text)}, st, func() message.Sink { return sink })
	if err == nil && (result.Records != int64(len(records)) || result.Rejected != int64(len(faults))) {
		tb.Errorf("the summary is %+v, for %d records and %d faults", result.Summary, len(records), len(faults))
	}
	return records, append(faults, result.Warnings...), err
}

func writeFlat(tb testing.TB, st Stages, xml string) (string, error) {
	tb.Helper()
	var out bytes.Buffer
	a, err := Header{Flat: FlatOutput{Frames: st.Flat.Frames}}.Assembler(&out, st.Catalog)
	if err == nil {
		err = Join(tb.Context(), a, []string{"in"}, func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(xml)), nil }, st.Options)
	}
	if err == nil {
		_, err = a.Close()
	}
	return out.String(), err
}

var flatCheck = regexp.MustCompile(`^((?:\w+ )*)("(?:[^"\\]|\\.)*"|<.*>) (->|<-|<->|!!|\?\?)(?: (.*))?$`)

func TestFlatFileRules(t *testing.T) {
	cases := regexp.MustCompile(`(?m)^\n== `).Split(string(testkit.Read(t, filepath.Join("testdata", "flat.txt"))), -1)
	for _, text := range cases[1:] {
		name, text, _ := strings.Cut(text, "\n")
		outlines, part := map[string]string{}, "body"
		var checks [][]string
		for line := range strings.Lines(text) {
			if m := flatCheck.FindStringSubmatch(strings.TrimSuffix(line, "\n")); m != nil {
				checks = append(checks, m)
			} else if rest, ok := strings.CutPrefix(line, "== "); ok {
				part = strings.TrimSpace(rest)
			} else {
				outlines[part] += line
			}
		}
		t.Run(name, func(t *testing.T) {
			st := flatStages(t, outlines)
			if len(checks) == 0 {
				t.Fatal("no checks")
			}
			for _, m := range checks {
				st.Recoverable, st.Validate = strings.Contains(m[1], "recoverable"), strings.Contains(m[1], "validate")
				st.Flat.ExactLineBreaks = strings.Contains(m[1], "exact")
				if got := checkFlat(t, st, strings.ReplaceAll(m[2], "⏎", "\n"), m[3], strings.ReplaceAll(m[4], "⏎", "\n")); got != "" {
					t.Errorf("%s\ngot %s", m[0], got)
				}
			}
		})
	}
}

// checkFlat returns what came out, if that is not what is wanted.
func checkFlat(t *testing.T, st Stages, left, arrow, right string) string {
	text, err := strconv.Unquote(left)
	if err != nil {
		if got, err := writeFlat(t, st, left); err == nil || !strings.Contains(err.Error(), right) {
			return fmt.Sprintf("%q, %v", got, err)
		}
		return ""
	}
	if strings.HasPrefix(arrow, "<-") {
		if got, err := writeFlat(t, st, right); got != text || err != nil {
			return fmt.Sprintf("%q, %v", got, err)
		}
	}
	if arrow == "??" {
		x, err := Explain(t.Context(), Input{"in", strings.NewReader(text)}, st, nil)
		if err != nil || !strings.Contains(strings.Join(append(x.Findings, x.Flat.Cut), "\n"), right) {
			got, _ := json.Marshal(x)
			return fmt.Sprintf("%s, %v", got, err)
		}
	}
	for _, st.Sharing = range []scan.Sharing{{Cores: 1}, {Cores: 3, Block: 40}} {
		records, _, err := parseFlat(t, st, text)
		if got := strings.Join(records, " "); strings.HasSuffix(arrow, "->") && (got != right || err != nil) ||
			arrow == "!!" && (err == nil || !strings.Contains(err.Error(), right)) {
			return fmt.Sprintf("%s, %v with %+v", got, err, st.Sharing)
		}
	}
	return ""
}

func TestTornLinesAreFoundHoweverTheWorkIsShared(t *testing.T) {
	st := flatStages(t, map[string]string{"body": "\nF postfix=\"\\r\\n\"\n  R infix=,\n    A\n    B\n    C?\n"})
	st.Recoverable = true
	testkit.Seeds(t, 60, func(t *testing.T, r testkit.Random) {
		var text strings.Builder
		for range 100 {
			text.WriteString(r.Pick("a,b", "a,b", "a,b,c", "a,b,c,d", "a", "", "a,"+strings.Repeat("long ", 400+r.IntN(20))))
			text.WriteString(r.Pick("\r\n", "\r\n", "\r\n", "\n", "\r"))
		}
		text.WriteString(r.Pick("", "a,b"))
		var got [2]string
		for i, how := range []scan.Sharing{{Cores: 1}, {Cores: 3, Block: 20 + r.IntN(3000)}} {
			st.Sharing = how
			records, faults, err := parseFlat(t, st, text.String())
			got[i] = fmt.Sprint(records, faults, err)
		}
		if got[0] != got[1] {
			t.Errorf("on one core: %s\nshared: %s", got[0], got[1])
		}
	})
}

func TestLongValueIsNotTornUnnoticed(t *testing.T) {
	st := flatStages(t, map[string]string{"body": "\nF postfix=\"\\r\\n\"\n  R infix=,\n    A\n    B\n"})
	for _, st.Sharing = range []scan.Sharing{{Cores: 1}, {Cores: 3, Block: 500}} {
		_, _, err := parseFlat(t, st, "1,a\r\n2,Dear all\n\nthanks,"+strings.Repeat(" long", 5000)+"\r\n3,c\r\n")
		if err == nil || !strings.Contains(err.Error(), "in:2:11: record 2: this line ends in LF alone") {
			t.Errorf("got %v with %+v", err, st.Sharing)
		}
	}
}
