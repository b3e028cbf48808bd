package file

import (
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/adapter/adaptertest"
	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/testkit"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type app struct {
	*testing.T
	dir string
}

func newApp(t *testing.T) app { return app{t, t.TempDir()} }

func (a app) path(name string) string { return filepath.Join(a.dir, name) }

func (a app) source(settings config.FileSource) *Source {
	settings.Path, settings.Poll = "in", time.Hour
	s, err := New(a.path, slog.New(slog.DiscardHandler)).Source(&settings, true)
	must(a.T, err)
	return s
}

func (a app) target(mode, name string) *Target {
	settings := config.FileTarget{Path: "out", FileName: name, Mode: mode, Separator: "\n"}
	target, err := New(a.path, slog.New(slog.DiscardHandler)).Target(&settings, new(catalog.Catalog).ContextProperty)
	must(a.T, err)
	return target
}

// put writes a file with a fixed time, so that only what a test changes tells files apart.
func (a app) put(name, content string) {
	must(a.T, os.MkdirAll(filepath.Dir(a.path(name)), 0o777))
	must(a.T, os.WriteFile(a.path(name), []byte(content), 0o666))
	must(a.T, os.Chtimes(a.path(name), time.Time{}, time.Unix(1e9, 0)))
}

func (a app) names(dir string) (names []string) {
	entries, _ := os.ReadDir(a.path(dir))
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names
}

func (a app) poll(s *Source) (names []string, receipts []adapter.Receipt) {
	s.restOver = time.Time{}
	inputs, _, err := s.Poll(a.Context())
	must(a.T, err)
	for _, input := range inputs {
		names, receipts = append(names, filepath.Base(input.Name)), append(receipts, input.Receipt)
	}
	return names, receipts
}

func TestSourceContract(t *testing.T) {
	for name, archive := range map[string]string{"removing": "", "archiving": "done"} {
		t.Run(name, func(t *testing.T) {
			adaptertest.Source(t, func(t *testing.T) adaptertest.SourceRig {
				a := newApp(t)
				return adaptertest.SourceRig{
					Start: func() adapter.Source { return a.source(config.FileSource{Mask: "*", Archive: archive}) },
					Put:   func(name, content string) { a.put("in/"+name, content) },
					Left:  func() int { return len(a.names("in")) },
				}
			})
		})
	}
}

func TestTargetContract(t *testing.T) {
	for mode, name := range map[string]string{config.Create: "%MessageID%.xml", config.Overwrite: "%MessageID%.xml", config.Append: "all.xml"} {
		t.Run(mode, func(t *testing.T) {
			adaptertest.Target(t, func(t *testing.T) adaptertest.TargetRig {
				a := newApp(t)
				return adaptertest.TargetRig{
					Start: func() adapter.Target { return a.target(mode, name) },
					Left:  func() int { return len(a.names("out")) },
					Take: func() (bodies []string) {
						for _, name := range slices.DeleteFunc(a.names("out"), func(name string) bool { return name[0] == '.' }) {
							bodies = append(bodies, strings.Fields(string(testkit.Read(t, a.path("out/"+name))))...)
							must(t, os.Remove(a.path("out/"+name)))
						}
						return bodies
					},
					Break: func() func() {
						a.put("out", "a file where the folder should be")
						return func() { must(t, os.Remove(a.path("out"))) }
					},
				}
			})
		})
	}
}

func TestMasksIgnoreCaseAndTemporaryNames(t *testing.T) {
	a := newApp(t)
	for _, name := range []string{"a.xml", "B.XML", "c.xmlx", ".d.xml", "e.xml.BTS-WIP", "ÄÖ.xml", "[f].xml", "g", "sub.xml/h.xml"} {
		a.put("in/"+name, "x")
	}
	for mask, want := range map[string]string{
		"*.xml": "B.XML [f].xml a.xml ÄÖ.xml", "?.XmL": "B.XML a.xml", "äö*": "ÄÖ.xml", "[f].xml": "[f].xml", ".*": ".d.xml",
		"*.*": "B.XML [f].xml a.xml c.xmlx g ÄÖ.xml",
	} {
		if got, _ := a.poll(a.source(config.FileSource{Mask: mask})); strings.Join(got, " ") != want {
			t.Errorf("%s takes %q, want %s", mask, got, want)
		}
	}
}

func TestOnlySettledFilesAreOffered(t *testing.T) {
	a := newApp(t)
	for name, age := range map[string]time.Duration{"old": 2 * time.Hour, "young": time.Minute, "future": -time.Hour} {
		a.put("in/"+name, "x")
		must(t, os.Chtimes(a.path("in/"+name), time.Time{}, time.Now().Add(-age)))
	}
	s := a.source(config.FileSource{Mask: "*", Settle: time.Hour})
	inputs, more, err := s.Poll(t.Context())
	if err != nil || len(inputs) != 1 || time.Until(more).Round(time.Minute) != 59*time.Minute {
		t.Errorf("offered %v, and more in %v: %v", inputs, time.Until(more), err)
	}
	// One dated in the future is ready once it has been watched for long enough.
	s.waiting["future"] = sighting{s.waiting["future"].fingerprint, time.Now().Add(-time.Hour)}
	if got, _ := a.poll(s); !slices.Equal(got, []string{"old", "future"}) {
		t.Errorf("offered %q", got)
	}
}

func TestFileThatIsOpenForWritingWaits(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells")
	}
	a := newApp(t)
	a.put("in/a", "half")
	writer, err := os.OpenFile(a.path("in/a"), os.O_WRONLY, 0)
	must(t, err)
	s := a.source(config.FileSource{Mask: "*"})
	before, _ := a.poll(s)
	must(t, writer.Close())
	if after, _ := a.poll(s); len(before) != 0 || len(after) != 1 {
		t.Errorf("offered %q while open, and %q after", before, after)
	}
}

func TestFileThatChangesAfterItWasTakenIsPutBack(t *testing.T) {
	a := newApp(t)
	a.put("in/a.xml", "half")
	s := a.source(config.FileSource{Mask: "*"})
	_, receipts := a.poll(s)
	_, err := s.Confirm(t.Context(), receipts)
	must(t, err)
	a.put("in/"+a.names("in")[0], "half and more")
	must(t, s.Release(t.Context(), receipts))
	if got := testkit.Read(t, a.path("in/a.xml")); string(got) != "half and more" {
		t.Errorf("got %q", got)
	}
}

func TestFileThatWentDuringACrashIsInDoubt(t *testing.T) {
	a := newApp(t)
	a.put("in/a.xml", "x")
	_, receipts := a.poll(a.source(config.FileSource{Mask: "*"}))
	must(t, os.Remove(a.path("in/a.xml")))
	s := a.source(config.FileSource{Mask: "*"})
	s.Hold(receipts[0])
	if verdicts, err := s.Confirm(t.Context(), receipts); err != nil || adapter.KindOf(verdicts[0]) != adapter.InDoubt {
		t.Errorf("got %v, %v", verdicts, err)
	}
}

func TestArchiveNeverOverwrites(t *testing.T) {
	a := newApp(t)
	s := a.source(config.FileSource{Mask: "*", Archive: "done"})
	for _, content := range []string{"first", "second"} {
		a.put("in/a.xml", content)
		_, receipts := a.poll(s)
		_, err := s.Confirm(t.Context(), receipts)
		must(t, errors.Join(err, s.Release(t.Context(), receipts)))
	}
	if names := a.names("done"); len(names) != 2 || string(testkit.Read(t, a.path("done/a.xml"))) != "first" {
		t.Errorf("archived %q", names)
	}
}

// TestAppendFinishesWhatACrashLeft plays every length of torn write, with and without a consumer.
func TestAppendFinishesWhatACrashLeft(t *testing.T) {
	const old, content = "<old/>\n", "<a/>\n<bb/>\n<c/>\n"
	for cut := range len(content) + 1 {
		for _, fate := range []string{"left", "zeros", "taken"} {
			a := newApp(t)
			a.put("out/all", old)
			b := adaptertest.Batch(strings.Fields(content)...)
			plan, err := a.target(config.Append, "all").Prepare(t.Context(), b)
			must(t, err)
			file, want := "out/all", old+content
			switch a.put(file, old+content[:cut]); fate {
			case "zeros":
				must(t, os.Truncate(a.path(file), int64(len(want))))
			case "taken":
				file, want = "taken", old+content[:strings.LastIndexByte(content[:cut], '\n')+1]
				must(t, os.Rename(a.path("out/all"), a.path(file)))
			}
			b = adaptertest.Again(b)
			must(t, a.target(config.Append, "all").Commit(t.Context(), b, plan))
			delivered := old
			for _, m := range b.Messages {
				if m.Err == nil {
					delivered += string(m.Body) + "\n"
				} else if !errors.Is(m.Err, adapter.ErrNotTried) {
					t.Errorf("cut at %d, %s: %v", cut, fate, m.Err)
				}
			}
			if got := string(testkit.Read(t, a.path(file))); got != want || delivered != want {
				t.Errorf("cut at %d, %s: the file has %q and %q counts as delivered, want %q", cut, fate, got, delivered, want)
			}
		}
	}
}

func TestWhatCannotBeKnownIsInDoubt(t *testing.T) {
	for name, c := range map[string]struct {
		mode   string
		meddle func(a app, stage string)
	}{
		"the stage is removed":     {config.Create, func(a app, stage string) { must(a.T, os.RemoveAll(stage)) }},
		"the file is cut short":    {config.Append, func(a app, _ string) { a.put("out/all", "") }},
		"another program appended": {config.Append, func(a app, _ string) { a.put("out/all", "<old/>\nforeign\n") }},
	} {
		a := newApp(t)
		if c.mode == config.Append {
			a.put("out/all", "<old/>\n")
		}
		b := adaptertest.Batch("<a/>")
		plan, err := a.target(c.mode, "all").Prepare(t.Context(), b)
		must(t, err)
		c.meddle(a, stageOf(a.path("out"), b.ID))
		b = adaptertest.Again(b)
		if err := a.target(c.mode, "all").Commit(t.Context(), b, plan); err != nil || adapter.KindOf(b.Messages[0].Err) != adapter.InDoubt {
			t.Errorf("%s: got %v, %v", name, b.Messages[0].Err, err)
		}
	}
}

func TestMacrosAreBizTalks(t *testing.T) {
	m := &adaptertest.Batch("").Messages[0].Message
	m.Interchange.ID, m.Interchange.Port = "01A2B3C4-D5E6-8000-8000", "RP"
	m.Interchange.Properties = map[string]string{message.ReceivedFileName: filepath.Join("in", "a.xml")}
	now := time.Date(2031, 3, 9, 16, 5, 7, 6e8, time.FixedZone("", 2*3600))
	for text, want := range map[string]string{
		"%messageid%.xml": "{01A2B3C4-D5E6-8000-8000-000000000001}.xml", "%SourceFileName%.xml": "a.xml.xml",
		"%datetime%": "2031-03-09T140507", "%datetime_bts2000%": "203103091405076", "%datetime.tz%": "2031-03-09T160507+200",
		"%time%": "140507", "%time.tz%": "160507+200", "100%%-%BTS.ReceivePortName%": "100%-RP",
	} {
		p, err := parseName(text, new(catalog.Catalog).ContextProperty)
		must(t, err)
		if got, err := nameOf(p.At(now), nil, m); string(got) != want || err != nil {
			t.Errorf("%s gives %s, %v; want %s", text, got, err, want)
		}
	}
}

// FuzzName checks that no pattern and no value gives a name outside the folder, or one of sheaf's own.
func FuzzName(f *testing.F) {
	for _, value := range []string{"", ".", "..", "../x", `..\x`, "/etc/passwd", "a\x00b", "sheaf-x", ".hidden", strings.Repeat("x", 300), "ok"} {
		f.Add("%BTS.ReceivePortName%", value)
		f.Add(".%BTS.ReceivePortName%", value)
	}
	f.Fuzz(func(t *testing.T, text, value string) {
		p, err := parseName(text, new(catalog.Catalog).ContextProperty)
		if err != nil {
			return
		}
		m := &adaptertest.Batch("").Messages[0].Message
		m.Interchange.Port = value
		name, err := nameOf(p, nil, m)
		if s := string(name); err == nil && (filepath.Base(s) != s || !fs.ValidPath(strings.ToValidUTF8(s, "x")) || s == "." ||
			strings.HasPrefix(s, ".sheaf-") || strings.ContainsAny(s, "\\\x00") || len(s) > 255) {
			t.Errorf("%q with %q gives %q", text, value, name)
		}
	})
}

func TestFoldersAreComparedThroughLinks(t *testing.T) {
	a := newApp(t)
	a.put("in/a.xml", "")
	if err := os.Symlink("in", a.path("out")); err != nil {
		t.Skip(err)
	}
	files := New(a.path, slog.New(slog.DiscardHandler))
	other, err := files.Source(&config.FileSource{Path: "other", Mask: "*", Archive: "out", Poll: time.Hour}, true)
	must(t, err)
	in, out := a.source(config.FileSource{Mask: "*"}), a.target(config.Append, "a.xml")
	if got := []bool{out.Feeds(in), out.Feeds(other), other.ArchivesTo(in), in.ArchivesTo(other)}; !slices.Equal(got, []bool{true, false, true, false}) {
		t.Errorf("got %v", got)
	}
}

// A pausing system lets something happen just before one of its renames.
type pausing struct {
	local
	left   *int
	during func()
}

func (p pausing) pause() {
	if *p.left--; *p.left == 0 {
		p.during()
	}
}

func (p pausing) Move(from, to string) error {
	p.pause()
	return p.local.Move(from, to)
}

func (p pausing) Replace(from, to string) error {
	p.pause()
	return p.local.Replace(from, to)
}

func TestHostThatWakesTakesNoNewFileHoweverAlike(t *testing.T) {
	for _, rename := range []int{1, 2} {
		for _, progress := range []string{"held", "confirmed", "released"} { // of the host that takes over
			a := newApp(t)
			a.put("in/a.xml", "old")
			settings := config.FileSource{Mask: "*", Archive: "done"}
			first, second := a.source(settings), a.source(settings)
			_, receipts := a.poll(first)
			confirm := func() {
				verdicts, err := second.Confirm(adapter.WithFence(t.Context(), func() error { return nil }), receipts)
				must(t, errors.Join(append(verdicts, err)...))
				a.put("in/a.xml", "new")
			}
			release := func() { must(t, second.Release(t.Context(), receipts)) }
			steps := []func(){func() { second.Hold(receipts[0]) }, confirm, release}
			done := 1 + slices.Index([]string{"held", "confirmed", "released"}, progress)
			var fenced error
			first.sys = pausing{left: new(rename), during: func() {
				fenced = errors.New("fenced")
				for _, step := range steps[:done] {
					step()
				}
			}}
			_, _ = first.Confirm(adapter.WithFence(t.Context(), func() error { return fenced }), receipts) // it can store no verdict
			for _, step := range steps[done:] {
				step()
			}
			if left := a.names("in"); !slices.Equal(left, []string{"a.xml"}) ||
				string(testkit.Read(t, a.path("in/a.xml")))+string(testkit.Read(t, a.path("done/a.xml"))) != "newold" {
				t.Errorf("paused before rename %d until it was %s, it left %q", rename, progress, left)
			}
		}
	}
}
