package console

import (
	"fmt"
	"html/template"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/sheaf-engine/sheaf/internal/lazy"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
	"github.com/sheaf-engine/sheaf/internal/operator"
)

// functions are those of the templates. None returns markup, so html/template escapes everything that a message holds.
func functions(r role) template.FuncMap {
	return template.FuncMap{
		"writer": func() bool { return r == writer },
		"number": humanize.Comma, "brief": brief, "count": count, "size": func(n int64) string { return humanize.IBytes(uint64(n)) },
		"ago": ago, "sentence": sentence, "clip": clip, "squeeze": squeeze, "base": base, "link": link,
		"list": func(items ...string) []string { return items },
		"cell": func(n int64, state string) figure { return figure{n, state} },
		"bar":  bar, "outcome": outcome, "standing": standing, "kind": kind, "name": nodeName,
		"record": record, "recordID": recordID,
	}
}

func count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(n) + " " + noun
}

// brief rounds a large number down, to fit in a box of the flow.
func brief(n int64) string {
	if n < 100_000 {
		return humanize.Comma(n)
	}
	return strings.ReplaceAll(humanize.SIWithDigits(float64(n), 1, ""), " ", "")
}

func ago(t time.Time) string {
	if time.Since(t).Abs() < 2*time.Second {
		return "just now"
	}
	return humanize.Time(t)
}

// sentence makes one of an error's text.
func sentence(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:] + "."
}

// folders matches those before a file's name and line number, as in /srv/billing/in/a.xml:7.
var folders = lazy.Regexp(`(^|[ (])(?:[A-Za-z]:)?[/\\][^\s"]*[/\\]([^\s"/\\]+:\d)`)

// clip keeps a text of any length from taking over a list.
func clip(text string) string {
	text, _, more := strings.Cut(text, "\n")
	text = folders().ReplaceAllString(text, "$1$2")
	if short := fmt.Sprintf("%.300s", text); more || short != text {
		return short + "…"
	}
	return text
}

// squeeze shortens a name in the middle, as the names of an application's ports often differ only at their ends.
func squeeze(name string) string {
	const head, tail = 7, 14
	if runes := []rune(name); len(runes) > head+1+tail {
		return string(runes[:head]) + "…" + string(runes[len(runes)-tail:])
	}
	return name
}

// base is the last part of a source that is a path, on any system.
func base(source string) string {
	if i := strings.LastIndexAny(source, `/\`); i >= 0 && i < len(source)-1 && (source[0] == '/' || !strings.Contains(source[:i], " ") || source[i] == '\\') {
		return source[i+1:]
	}
	return source
}

// link adds to a path the pairs of name and value that are not empty.
func link(path string, pairs ...string) string {
	query := url.Values{}
	for pair := range slices.Chunk(pairs, 2) {
		query.Add(pair[0], pair[1])
	}
	return withQuery(path, query)
}

func withQuery(path string, query url.Values) string {
	query = maps.Clone(query)
	maps.DeleteFunc(query, func(_ string, values []string) bool { return strings.Join(values, "") == "" })
	return strings.TrimSuffix(path+"?"+query.Encode(), "?")
}

// A figure is a count of messages in a state.
type figure struct {
	N     int64
	State string
}

// A segment is part of a bar, in per cent.
type segment struct {
	State    string
	X, Width float64
}

// bar gives even one message in a million a width that can be seen.
func bar(c messagebox.Counts) (segments []segment) {
	const least = 3
	parts := slices.DeleteFunc([]figure{
		{c.Delivered, "delivered"}, {c.Consumed, "consumed"}, {c.Terminated, "terminated"}, {c.Pending, "pending"}, {c.Suspended, "suspended"},
	}, func(f figure) bool { return f.N == 0 })
	x, total := 0.0, float64(c.Delivered+c.Consumed+c.Terminated+c.Pending+c.Suspended)
	for _, part := range parts {
		width := least + float64(100-least*len(parts))*float64(part.N)/total
		segments, x = append(segments, segment{part.State, x, width}), x+width
	}
	return segments
}

// A badge is a few words in the colour of a class.
type badge struct{ Tone, Text string }

// outcome answers, for an interchange, whether it went out.
func outcome(l messagebox.Ledger) badge {
	switch {
	case !l.Balanced:
		return badge{"bad", "not balanced"}
	case l.Suspended > 0 && l.Records == 0:
		return badge{"bad", "suspended whole"}
	case l.Suspended > 0:
		return badge{"bad", humanize.Comma(l.Suspended) + " suspended"}
	case l.Pending > 0:
		return badge{"busy", humanize.Comma(l.Pending) + " pending"}
	case l.Terminated > 0:
		return badge{"held", humanize.Comma(l.Terminated) + " terminated"}
	case l.Delivered > 0:
		return badge{"good", "delivered"}
	case l.Consumed > 0:
		return badge{"good", "passed on"}
	}
	return badge{"plain", "no messages"}
}

func standing(n operator.Node) badge {
	switch {
	case n.Disabled:
		return badge{"plain", "disabled"}
	case n.Stopped:
		return badge{"held", "stopped"}
	case n.Trouble != "":
		return badge{"bad", "held up"}
	}
	return badge{"good", "running"}
}

func kind(direction messagebox.Stage) string {
	return map[messagebox.Stage]string{
		messagebox.Receiving: "receive port", messagebox.Processing: "process", messagebox.Aggregating: "aggregator", messagebox.Sending: "send port",
	}[direction]
}

func nodeName(n operator.Node) string { return strings.TrimSuffix(n.Port+"/"+n.Location, "/") }

func record(position int64) string {
	if position == 0 {
		return "Whole input"
	}
	return "Record " + humanize.Comma(position)
}

func recordID(interchange string, position int64) (string, error) {
	id, err := message.ParseID(interchange)
	id.Position = position
	return id.String(), err
}
