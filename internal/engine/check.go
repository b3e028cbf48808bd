package engine

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sheaf-engine/sheaf/internal/adapter/sftp"
	"github.com/sheaf-engine/sheaf/internal/adapter/sql"
	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/diagnose"
	"github.com/sheaf-engine/sheaf/internal/group"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
	"github.com/sheaf-engine/sheaf/internal/spelling"
)

// Warnings are what is allowed but is probably a mistake, each with its fix.
func (a *App) Warnings() (warnings []string) {
	warn := func(at *config.Place, key, format string, args ...any) {
		if text := at.Errorf(key, format, args...).Error(); !slices.Contains(warnings, text) {
			warnings = append(warnings, text)
		}
	}
	problems := a.Catalog.Problems
	if slices.ContainsFunc(a.locations, func(l *location) bool { return l.Pipeline.Validate }) ||
		slices.ContainsFunc(a.processes, func(p *process) bool { return p.validates }) {
		problems = slices.Concat(problems, a.Catalog.ValidationProblems())
	}
	for _, problem := range problems {
		warnings = append(warnings, diagnose.SchemaFault(problem))
	}
	if len(a.locations) == 0 {
		warn(&a.Config.Place, "receive", "there is no receive location, so nothing will come in")
	} else if len(a.subscriptions) == 0 {
		warn(&a.Config.Place, "send", "no enlisted send port has a filter, so every input will be suspended")
	}
	a.checkLocations(warn)
	a.checkPorts(warn)
	for _, g := range a.aggregators {
		g.checkHeader(a.locations, warn)
	}
	excused := map[*config.Place]bool{}
	a.checkFilters(func(at *config.Place, key, format string, args ...any) {
		excused[at] = true
		warn(at, key, format, args...)
	})
	a.checkFlow(warn, func(s *subscription) bool { return excused[s.place] })
	return warnings
}

type warner func(at *config.Place, key, format string, args ...any)

func (a *App) checkLocations(warn warner) {
	for _, l := range a.locations {
		if l.folder != nil {
			a.checkFolder(l, warn)
		} else if l.rows != nil {
			a.checkRows(l, warn)
		}
		if a.checkFlatFiles(l, warn); !l.everPolls() {
			warn(&l.Window.Place, "", "it has closed for good, or the schedule never falls inside it, so the service will take nothing here")
		}
		if !l.ofReplies() && l.port.RouteFailed && !a.subscribesToFailures() {
			warn(&l.port.Place, "route_failed", noFailureSubscriber)
		}
	}
}

// watched yields the locations that take files.
func (a *App) watched(yield func(*location) bool) {
	for _, l := range a.locations {
		if l.folder != nil && l.Enabled && !yield(l) {
			return
		}
	}
}

func (a *App) checkFolder(l *location, warn warner) {
	if _, err := os.Stat(a.Config.Path(l.File.Path)); l.Enabled && errors.Is(err, fs.ErrNotExist) && !filepath.IsLocal(l.File.Path) {
		warn(&l.File.Place, "path", "there is no folder %s; make it or mount it, as only those inside the application are made", l.File.Path)
	}
	for other := range a.watched {
		if l.folder.ArchivesTo(other.folder) {
			warn(&l.File.Place, "archive", "location %s reads this folder, so each input will be published again from there", other)
		}
	}
}

// checkRows finds the two usual reasons why a database's rows do not come out as their schemas say.
func (a *App) checkRows(l *location, warn warner) {
	root := rootOf(l.rows)
	switch described := a.Catalog.Describes(message.Type(root)); {
	case l.Pipeline.PassThrough || l.Pipeline.MapBatch != nil || l.Pipeline.Has("at"):
	case described && !a.Catalog.HasEnvelope(message.Type(root)) && len(l.port.Maps) == 0:
		warn(&l.Place, "", "the schema of %s is not an envelope, so all the rows will be one message; for a message each, give it is_envelope and a body_xpath",
			message.Type(root))
	case !described:
		if near := a.Catalog.NearMiss(root, nil); near != nil && near.Envelope && catalog.Resembles(root.Local, message.Root(near.Type).Local) {
			warn(&l.Place, "", "no schema describes its root, %s, but the envelope %s is much like it; correct root or namespace", message.Type(root), near.Type)
		}
	}
}

// databasesGive reports whether a poll or a reply may have a message type, which then needs no schema.
func (a *App) databasesGive(messageType string) bool {
	name := message.Root(messageType)
	gives := func(rows *sql.Layout) bool {
		return rows == nil || rows.Shape == config.XML || name == rootOf(rows) ||
			strings.HasPrefix(name.Local, rows.Row) && (name.Space == rows.Namespace || !rows.Qualified)
	}
	return slices.ContainsFunc(a.locations, func(l *location) bool { return (l.rows != nil || l.ofReplies()) && gives(l.rows) }) ||
		slices.ContainsFunc(a.ports, func(p *sendPort) bool { return p.called && gives(p.primary.rows()) })
}

// everPolls looks well ahead for a moment that both the window and any cron line allow.
func (l *location) everPolls() bool {
	at := l.window.Opens(time.Now())
	for range 1000 {
		if at.IsZero() || l.Schedule == nil || l.Schedule.Cron == "" {
			return !at.IsZero()
		}
		next := l.schedule(at.Add(-time.Nanosecond))
		if at = l.window.Opens(next); at.Equal(next) {
			return true
		}
	}
	return false
}

const noFailureSubscriber = "no filter asks for failed messages, so they will be suspended after all; add a port with exists(ErrorReport.ErrorType)"

func (a *App) subscribesToFailures() bool {
	return slices.ContainsFunc(a.subscriptions, func(s subscription) bool { return s.filter.WantsFailures() })
}

func (a *App) checkPorts(warn warner) {
	for _, p := range a.ports {
		var ways []*subscription
		for i := range a.subscriptions {
			if a.subscriptions[i].port == p {
				ways = append(ways, &a.subscriptions[i])
			}
		}
		if len(ways) == 0 && !p.called && p.State != config.Unenlisted {
			warn(&p.Place, "", "it has no filter and is in no group, so it gets nothing; for everything, write filter: true")
		} else if len(ways) > 1 {
			warn(&p.Place, "", "it subscribes as %s and as %s, so it gets two copies of what matches both", ways[0], ways[1])
		}
		if p.RouteFailed && !a.subscribesToFailures() {
			warn(&p.Place, "route_failed", noFailureSubscriber)
		}
		for _, t := range []*transport{p.primary, p.backup} {
			if t != nil {
				a.checkFiles(t, warn)
			}
			if t != nil && t.File != nil {
				checkAppends(p, t, warn)
			}
		}
		if p.window.Opens(time.Now()).IsZero() {
			warn(&p.Window.Place, "last", "this date has passed, so messages will wait for ever")
		}
	}
}

// checkFiles is for a transport that writes files, here or on a server.
func (a *App) checkFiles(t *transport, warn warner) {
	var at *config.Place
	var folderKey, otherwise string
	var feeds func(*location) bool
	files := t.folder
	if upload, ok := t.target.(*sftp.Target); ok {
		files, at, folderKey = upload.Target, &t.SFTP.Place, "url"
		feeds = func(l *location) bool { from, ok := l.source.(*sftp.Source); return ok && upload.Feeds(from) }
	} else if files != nil {
		at, folderKey, otherwise = &t.File.Place, "path", ", or choose mode: append"
		feeds = func(l *location) bool { return l.folder != nil && files.Feeds(l.folder) }
	} else {
		return
	}
	for _, l := range a.locations {
		if l.Enabled && feeds(l) {
			warn(at, folderKey, "location %s takes what this port writes, which may go round for ever; check that the filters stop that", l)
		}
	}
	if files.Collides() && slices.ContainsFunc(a.locations, func(l *location) bool { return !l.Pipeline.PassThrough }) {
		warn(at, "name", "all the records of a batch get this same name, so only one can stand; add %%MessageID%%%s", otherwise)
	}
}

func checkAppends(p *sendPort, t *transport, warn warner) {
	if t.File.Mode == config.Append && p.Pipeline != nil && p.Pipeline.FlatFile == nil && (p.Pipeline.BOM || p.Pipeline.Declaration) {
		warn(&p.Pipeline.Place, "", "each appended message will have its own byte order mark or declaration; set bom and declaration to false")
	}
	if t.File.Mode == config.Append && p.Pipeline != nil && p.Pipeline.FlatFile != nil &&
		(p.Pipeline.FlatFile.Frames != config.Frames{} || p.Pipeline.FlatFile.BOM) {
		warn(&p.Pipeline.Place, "flat_file", "each appended message will have its own header, trailer or byte order mark; for one of each, use an aggregate")
	}
	if strings.Contains(t.File.Separator, `\`) {
		warn(&t.File.Place, "separator", `the backslash will be written as it is; for a line break use double quotes, as in "\r\n"`)
	}
}

// checkFolders refuses layouts that are bound to eat the application, or to send its messages round for ever.
func (c *compiler) checkFolders() {
	matcher := c.router.Matcher()
	for l := range c.watched {
		if l.folder.Holds(c.Config.File) && l.folder.Takes(filepath.Base(c.Config.File)) || l.folder.Holds(filepath.Join(c.Config.Path(c.Config.Store), "any")) {
			c.fail(&l.File.Place, "path", "this location would take the application's own files; give it a folder of its own")
		}
		arrived := message.Message{Record: new(message.Record), Interchange: new(l.interchange("")), Position: 1}
		for _, i := range matcher.Match(&arrived) {
			if s := &c.subscriptions[i]; s.port != nil && s.port.File != nil && s.port.primary.folder.Feeds(l.folder) && !s.filter.Negates() {
				c.fail(&s.port.File.Place, "path", "location %s takes what this port writes, and the port takes all that comes from there, "+
					"so messages would go round for ever; choose another folder, or narrow the filter", l)
			}
		}
	}
}

func (a *App) checkFilters(warn warner) {
	reroutes := slices.ContainsFunc(a.locations, func(l *location) bool { return l.port.RouteFailed }) ||
		slices.ContainsFunc(a.ports, func(p *sendPort) bool { return p.RouteFailed })
	untyped := slices.ContainsFunc(a.locations, func(l *location) bool { return l.Pipeline.AllowUnrecognized || l.Pipeline.At != "" }) || len(a.maps) > 0 ||
		slices.ContainsFunc(a.processes, func(p *process) bool { return p.retypes })
	var types []string
	for _, spec := range a.Catalog.Specs {
		types = append(types, spec.Type)
	}
	for _, m := range a.maps {
		if len(types) > 0 && len(m.Sources) > 0 && !slices.ContainsFunc(m.Sources, a.Catalog.Describes) && !slices.ContainsFunc(m.Sources, a.databasesGive) {
			warn(&m.settings.Place, "file", "it is for %s, which no schema has; %s", m.Sources[0], spelling.Advice(m.Sources[0], types))
		}
	}
	ports := map[string][]string{
		"BTS.ReceivePortName": a.Ports(messagebox.Receiving), "ErrorReport.ReceivePortName": a.Ports(messagebox.Receiving),
		"ErrorReport.SendPortName": a.SendPorts(), message.SendPortName: a.SendPorts(),
	}
	for _, s := range a.subscriptions {
		for key, names := range ports {
			for _, name := range s.filter.Wanted(key) {
				if !slices.Contains(names, name) {
					warn(s.place, "filter", "there is no port %s; %s", name, spelling.Advice(name, names))
				}
			}
		}
		for key, stage := range map[string]messagebox.Stage{"Sheaf.Process": messagebox.Processing, "Sheaf.Aggregator": messagebox.Aggregating} {
			for _, name := range s.filter.Wanted(key) {
				if !slices.Contains(a.Ports(stage), name) {
					warn(s.place, "filter", "there is no %s; %s", messagebox.Queue{Stage: stage, Port: name}, spelling.Advice(name, a.Ports(stage)))
				}
			}
		}
		for _, messageType := range s.filter.Wanted("BTS.MessageType") {
			built := len(a.maps) > 0 || slices.ContainsFunc(a.aggregators, func(g *aggregator) bool { return g.envelope.Type == messageType })
			if a.Catalog.HasEnvelope(messageType) && !built {
				warn(s.place, "filter", "%s is an envelope, which is never published; name the type of its records", messageType)
			} else if !untyped && !a.Catalog.Describes(messageType) && messageType != group.Type {
				warn(s.place, "filter", "no schema has the message type %s; %s", messageType, spelling.Advice(messageType, types))
			}
		}
		for _, name := range s.filter.Wanted(message.ReceivedFileName) {
			if !filepath.IsAbs(name) {
				warn(s.place, "filter", "%s is a full path, so it is never %q; give those files a location with their own mask", message.ReceivedFileName, name)
			}
		}
		if s.filter.WantsFailures() && !reroutes {
			warn(s.place, "filter", "no port routes its failed messages, so there will be none; set route_failed: true on one")
		}
	}
}

// Strays returns the accounts of ports that have messages waiting but are gone from the configuration.
func (a *App) Strays(status *messagebox.Status) (strays []messagebox.Account) {
	for _, account := range status.Ports {
		if account.Pending+account.Suspended > 0 && !slices.Contains(a.Ports(account.Direction), account.Port) {
			strays = append(strays, account)
		}
	}
	return strays
}

// Ports returns the names of the receive ports, the send ports, the processes or the aggregators.
func (a *App) Ports(direction messagebox.Stage) (names []string) {
	switch direction {
	case messagebox.Receiving:
		names = a.ReceivePorts()
		for _, p := range a.ports {
			if p.response != nil {
				names = append(names, p.Name)
			}
		}
		return names
	case messagebox.Sending:
		return a.SendPorts()
	default:
		for _, s := range a.subscriptions {
			if s.queue.Stage == direction {
				names = append(names, s.queue.Port)
			}
		}
		return names
	}
}
