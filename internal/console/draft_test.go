package console

import (
	"bytes"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"
)

// submitted is what a browser sends for a textarea.
func submitted(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

func TestEditChangesOnlyWhatWasTyped(t *testing.T) {
	for _, c := range []struct{ name, body, want string }{
		{"line feeds", "a\nbad\n", "a\ngood\nday\n"},
		{"CR LF", "a\r\nbad\r\n", "a\r\ngood\r\nday\r\n"},
		{"mixed line ends", "\na\r\nb\rbad\n", "\na\r\nb\rgood\nday\n"},
		{"Windows-1252", "caf\xe9 bad\x00", "caf\xe9 good\nday\x00"},
		{"byte order mark", "\uFEFFbad", "\uFEFFgood\nday"},
		{"text that looks spelt out", "⟦41⟧ bad", "⟦41⟧ good\nday"},
		{"UTF-16", "\xff\xfeb\x00a\x00d\x00\xe9\x00", "\xff\xfeg\x00o\x00o\x00d\x00\n\x00d\x00a\x00y\x00\xe9\x00"},
	} {
		d := newDraft([]byte(c.body), 0, 0)
		if got, err := d.restore(submitted(strings.Replace(d.Text, "bad", "good\nday", 1))); string(got) != c.want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", c.name, got, err, c.want)
		}
	}
}

// shown gives a listing as text, with « and » round what is marked.
func shown(l listing) string {
	var rows []string
	for _, r := range l.Rows {
		text := r.Indent
		for _, s := range r.Spans {
			if s.Marked {
				s.Text = "«" + s.Text + "»"
			}
			text += s.Text
		}
		rows = append(rows, strings.ReplaceAll(text, "»«", ""))
	}
	return strings.Join(rows, "\n")
}

func TestFaultIsMarkedAndItsValueSelected(t *testing.T) {
	for _, c := range []struct{ body, want, selected string }{ // ^ is where the fault is
		{`<a>😀^<b x="1">a gross</b></a>`, `<a>😀«<b x="1">a gross</b>»</a>`, "a gross"},
		{`<a><b>^99,00</b></a>`, `<a><b>«99,00»</b></a>`, "99,00"},
		{`<a ^n="x y"/>`, `<a «n="x y"»/>`, "x y"},
		{`<a>^<b><c/></b></a>`, `<a>«<b>»<c/></b></a>`, ""},
		{"a,b\r\nc,^1x.5,d\r\n", "a,b\nc,«1x.5»,d", "1x.5"},
		{"a,b^\nc", "a,b«»\nc", ""},
		{"<a>caf^\xe9</a>", "<a>caf«⟦E9⟧»</a>", "⟦E9⟧"},
		{"<a>1^</b>", "<a>1«</b»>", "b"},
		{"<a>^", "<a>«»", ""},
	} {
		before, after, _ := strings.Cut(c.body, "^")
		lines := strings.Split(before, "\n")
		d := newDraft([]byte(before+after), int64(len(lines)), int64(1+utf8.RuneCountInString(lines[len(lines)-1])))
		l := newListing(d, 1)
		if got, selected := shown(l), string(utf16.Decode(utf16.Encode([]rune(d.Text))[l.From:l.To])); got != c.want || selected != c.selected {
			t.Errorf("%q: shows %q and selects %q, want %q and %q", c.body, got, selected, c.want, c.selected)
		}
	}
}

func TestLongLineIsIndented(t *testing.T) {
	long := strings.Repeat("x", longLine)
	got := shown(newListing(newDraft([]byte(`<a><b>`+long+`</b><c><d/><e></e></c><p>one<i>two</i></p></a>`), 0, 0), 1))
	if want := "<a>\n  <b>" + long + "</b>\n  <c>\n    <d/>\n    <e></e>\n  </c>\n  <p>one<i>two</i>\n  </p>\n</a>"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func FuzzDraft(f *testing.F) {
	for _, seed := range []string{"<a b='c'>d\r\n<!--e--><![CDATA[f]]></a>", "\xfe\xff\x00<", "⟦0D⟧\r\r\n", "<é\xe9 \"", "⟦\xff⟧"} {
		f.Add([]byte(seed), int64(1), int64(3))
	}
	f.Fuzz(func(t *testing.T, body []byte, line, column int64) {
		d := newDraft(body, line, column)
		if got, err := d.restore(submitted(d.Text)); err != nil || !bytes.Equal(got, body) {
			t.Fatalf("%q came back as %q, %v", body, got, err)
		}
		var text strings.Builder
		for i, r := range newListing(d, 1).Rows {
			if i > 0 && r.Number > 0 {
				text.WriteByte('\n')
			}
			for _, s := range r.Spans {
				if text.WriteString(s.Text); !utf8.ValidString(s.Text) || strings.ContainsAny(s.Text, "\r\x00") {
					t.Fatalf("a browser would change %q", s.Text)
				}
			}
		}
		if text.String() != d.Text && text.String()+"\n" != d.Text {
			t.Fatalf("%q is listed as %q", d.Text, &text)
		}
	})
}
