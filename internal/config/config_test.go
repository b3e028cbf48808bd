package config

import (
	"errors"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/sheaf-engine/sheaf/internal/testkit"
)

const sample = `schemas: schemas
retention: 1d 12h
send:
  A: &usual
    filter: >-
      Region == "EU"
      && Total > 1
    file: {path: "${SHEAF_TEST_OUT}/$${literal}", name: 007, mode: Append, separator: ""}
    rate: 600/m
    ordered: yes
    window: {from: 8:30, to: "24:00", days: [mon, Tuesday]}
  B:
    <<: *usual
    ordered: false
    retry: {count: 0}
    maps: []
`

func TestSettingsAreReadAsTyped(t *testing.T) {
	t.Setenv("SHEAF_TEST_OUT", "out: {not yaml} #")
	app, err := parse("sheaf.yaml", []byte(sample), "")
	if err != nil {
		t.Fatal(err)
	}
	a, b := app.Send[0], app.Send[1]
	for i, pair := range [][2]any{
		{app.Schemas, []string{"schemas"}}, {app.Retention, 36 * time.Hour}, {app.Store, ".sheaf"},
		{a.Filter, `Region == "EU" && Total > 1`}, {a.File.Path, "out: {not yaml} #/${literal}"}, {a.File.FileName, "007"}, {a.File.Mode, Append},
		{a.File.Separator, ""}, {a.Rate, Rate(10)}, {a.Ordered, true}, {a.Retry.Count, 3}, {a.Retry.Has("count"), false}, {a.Retry.Interval, time.Second},
		{a.Window.From, Clock(510 * time.Minute)}, {a.Window.To, Clock(0)}, {a.Window.Days, []Weekday{1, 2}},
		{b.Name, "B"}, {b.Rate, Rate(10)}, {b.Ordered, false}, {b.Retry.Count, 0}, {b.Retry.Has("count"), true},
	} {
		if !reflect.DeepEqual(pair[0], pair[1]) {
			t.Errorf("value %d is %v, want %v", i, pair[0], pair[1])
		}
	}

	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	for _, saved := range []string{strings.ReplaceAll(sample, "\n", "\r\n"), "\uFEFF" + sample, wide, strings.TrimSpace(sample)} {
		got, err := parse("sheaf.yaml", []byte(saved), "")
		if err == nil {
			got.Digest = app.Digest // which is of the bytes
		}
		if err != nil || !reflect.DeepEqual(got, app) {
			t.Errorf("%.20q reads differently: %v", saved, err)
		}
	}
}

func TestMistakesGiveLineKeyAndAdvice(t *testing.T) {
	const port = "send:\n  A:\n    file: {path: out}\n"
	for text, want := range map[string]string{
		"recieve: {}":                                   "sheaf.yaml:1: recieve: there is no such key here; did you mean receive?",
		port + "    filtre: x":                          "sheaf.yaml:4: send.A.filtre: there is no such key here; did you mean filter?",
		port + "    routeFailed: true":                  "did you mean route_failed?",
		port + "    ordered: maybe":                     `:4: send.A.ordered: expected true or false but found "maybe"`,
		port + "    retry: {interval: 5}":               "send.A.retry.interval: expected a duration with its unit",
		port + "    retry: 3":                           `expected keys, such as {count: ...}, but found "3"`,
		port + "    concurrency: 0":                     "expected more than zero",
		port + "    state: stoped":                      "did you mean stopped?",
		port + "    filter: !exists(A)":                 "quotes",
		port + "    filter:":                            "expected text but found nothing",
		port + "  A:\n    file: {path: b}":              `:4: mapping key "A" already defined`,
		port + "\tfilter: x":                            "not tabs",
		port + "---\n" + port:                           "one YAML document",
		"send:\n  A:\n    file:\n      name: @x.xml":    "put quotes around",
		"send:\n  A:\n    file:\n      path: *.xml":     "put the value in quotes",
		"send:\n  A:\n    file: {path: '${NOT_THERE}'}": "no value for ${NOT_THERE}",
		port + `    filter: A == "a: 1"`:                "quotes around the whole filter",
		"send:\n  A:\n    file: {path: ~/out}":          "write a variable as ${HOME}",
		"send:\n  A:\n    file: {path: 'o/%BatchID%'}":  "macros go only in a file's name",
		"send:\n  - A":                                  "expected names",
		"store: mysql://user:secret@db/x":               "a URL such as postgres://",
		"store: host=db password=secret":                "a URL such as postgres://",
		"\n\nschemas: [caf\xe9]":                        ":3: expected UTF-8",
		"":                                              "one YAML document",
	} {
		if _, err := parse("sheaf.yaml", []byte(text), ""); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestOperatorsNeedOnlyTheStore(t *testing.T) {
	dir := testkit.Folder(t, map[string]string{FileName: "store: box\nsend:\n  A: {typo: '${NOT_THERE}'}\n"})
	if got, err := StoreOf(dir); got != filepath.Join(dir, "box") || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
	dir = testkit.Folder(t, map[string]string{FileName: "half: [edited"})
	if got, err := StoreOf(dir); got != filepath.Join(dir, ".sheaf") || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add("a: &a [*a]\nsend: {x: &b {<<: *b, file: {path: !!str 1}}}")
	f.Fuzz(func(t *testing.T, text string) {
		_, err := parse("sheaf.yaml", []byte(text), "")
		if e, located := errors.AsType[*Error](err); err != nil && (!located || e.Line < 1) {
			t.Errorf("%v has no place", err)
		}
	})
}
