package jsonl

import (
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/sheaf-engine/sheaf/internal/catalog"
)

// FuzzStrings holds the quick quoting to the standard library's reading of it.
func FuzzStrings(f *testing.F) {
	f.Add("<a b=\"c\">\\ \t\r\n\x01\x7f 東京 !#[] and enough to fill several words</a>\"")
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			return
		}
		quoted := appendString(nil, []byte(text))
		var read string
		if err := json.Unmarshal(quoted, &read); err != nil || read != text {
			t.Errorf("%s reads as %q, %v", quoted, read, err)
		}
		if got, rest, ok := cutString(nil, quoted[1:]); ok && (string(got) != text || len(rest) > 0) {
			t.Errorf("%s is cut into %q and %q", quoted, got, rest)
		}
	})
}

// FuzzLine demands that any line that is accepted is JSON, with the body that was read.
func FuzzLine(f *testing.F) {
	f.Add(`{"seq":1,"properties":{"a":[1]},"envelopes":[{"type":"t","first":1}],"body":"<a b=\"c\"/>"}`)
	f.Add(`{"body": "\u003ca/>", "x": null}`)
	for _, value := range []string{"-0.5", "01", "1.", "-", "1e3", `"é"`, `"\u00e9"`, `"a`, "truer", "null"} {
		f.Add(`{"seq":2,"type":"u","properties":{"a":` + value + `},"body":"<a/>"}`)
	}
	f.Add(`{"body":"<a/>"} {"body":"<b/>"}`)
	f.Fuzz(func(t *testing.T, line string) {
		d := decoder{catalog: new(catalog.Catalog)}
		if err := d.line([]byte(`{"seq":1,"type":"t","properties":{"a":true},"body":"<b/>"}`)); err != nil { // for its layout
			t.Fatal(err)
		}
		if !utf8.ValidString(line) || d.line([]byte(line)) != nil {
			return
		}
		var members map[string]json.RawMessage
		var body string
		if json.Unmarshal([]byte(line), &members) != nil || json.Unmarshal(members["body"], &body) != nil || body != string(d.body) {
			t.Errorf("%s gave the body %q", line, d.body)
		}
	})
}
