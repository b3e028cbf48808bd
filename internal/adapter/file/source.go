package file

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/folder"
	"github.com/sheaf-engine/sheaf/internal/message"
)

// A Source takes files from a folder.
type Source struct {
	*Adapter
	settings config.FileSource
	place
	archive place
	mask    *regexp.Regexp
	// temporary names the files that are taken, on a server.
	temporary temporary
	earlier   []*Source // on the same folder; what their masks match is theirs

	waiting  map[string]sighting // names that were passed over in the last listing
	stuck    []adapter.Input     // those of them that are offered only to say why they cannot be read
	restOver time.Time
}

// A sighting is when a file was first seen as it is now.
type sighting struct {
	fingerprint
	since time.Time
}

// mostListed bounds the memory of one poll. The rest of a fuller folder comes in later ones.
const mostListed = 50_000

// FormerSource can only finish taking what a location that is gone had stored.
func (a *Adapter) FormerSource() *Source { return &Source{Adapter: a} }

// Source checks a location's settings. One that is not enabled leaves its files to later ones.
func (a *Adapter) Source(settings *config.FileSource, enabled bool) (*Source, error) {
	if settings.Mask == "" || strings.ContainsAny(settings.Mask, `/\;|`) {
		return nil, settings.Errorf("mask", "expected one pattern for a name, such as *.xml, but found %q; for several, add a location for each", settings.Mask)
	}
	if settings.Poll < 10*time.Millisecond {
		return nil, settings.Errorf("poll", "expected at least 10ms; local folders announce their files at once in any case")
	}
	s := &Source{Adapter: a, settings: *settings, place: a.placeOf(a.folder(settings.Path)), mask: compileMask(settings.Mask)}
	if settings.Temporary != "" {
		s.temporary = temporary(filepath.Join(s.dir, settings.Temporary))
	}
	for _, other := range a.sources {
		if !enabled || !s.is(&other.place) {
			continue
		}
		if s.earlier = append(s.earlier, other); other.mask.MatchString(settings.Mask) && !strings.Contains(other.settings.Mask, "?") {
			return nil, settings.Errorf("mask", "an earlier location takes %s from the same folder, so this one would get nothing; "+
				"give it another folder or mask, or put it first", other.settings.Mask)
		}
	}
	if settings.Archive != "" {
		s.archive = a.placeOf(a.folder(settings.Archive))
	}
	if s.ArchivesTo(s) {
		return nil, settings.Errorf("archive", "files archived in the folder that they came from would be taken again; choose another")
	}
	if enabled {
		a.sources = append(a.sources, s)
	}
	return s, nil
}

func compileMask(mask string) *regexp.Regexp {
	if mask == "*.*" { // on Windows that needs no dot
		mask = "*"
	}
	pattern := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(strings.ToValidUTF8(mask, "?")))
	return regexp.MustCompile("(?is)^" + pattern + "$")
}

// Address is the location's, as BTS.InboundTransportLocation gives it.
func (s *Source) Address() string { return s.sys.Show(filepath.Join(s.dir, s.settings.Mask)) }

// Holds reports whether a path is in the location's folder.
func (s *Source) Holds(path string) bool {
	dir, err := filepath.Abs(filepath.Dir(path))
	return err == nil && s.is(new(s.placeOf(dir)))
}

// ArchivesTo reports whether what the location has taken goes to another's folder.
func (s *Source) ArchivesTo(other *Source) bool { return other.is(&s.archive) }

// Properties returns the context of a file in the folder.
func (s *Source) Properties(name string, modified time.Time) map[string]string {
	return map[string]string{
		message.ReceivedFileName: s.sys.Show(filepath.Join(s.dir, name)),
		message.FileCreationTime: modified.UTC().Format(time.RFC3339Nano),
	}
}

// Takes reports whether a file of this name is the location's. Hidden files, which
// are what rsync and others write into, are so only if the mask starts with a dot.
func (s *Source) Takes(name string) bool {
	hidden := strings.HasPrefix(name, ".") && (s.settings.Mask[0] != '.' || strings.HasPrefix(name, folder.Hidden))
	return !hidden && s.mask.MatchString(name) && !strings.HasSuffix(name, ".BTS-WIP") &&
		(s.server == nil || !s.temporary.has(name, "") && !strings.HasSuffix(name, ".filepart")) &&
		!slices.ContainsFunc(s.earlier, func(other *Source) bool { return other.Takes(name) })
}

// Watch is told of new files at once where the system does that, and looks regularly in any case.
func (s *Source) Watch(ctx context.Context, wake func()) {
	var events <-chan fsnotify.Event
	var lost <-chan error
	watch := func() {}
	if s.server == nil {
		if watcher, err := fsnotify.NewWatcher(); err == nil {
			defer watcher.Close()
			events, lost = watcher.Events, watcher.Errors
			watch = func() { _ = watcher.Add(s.dir) } // tried again at each tick, as the folder may be made anew
		}
	}
	ticker := time.NewTicker(s.settings.Poll)
	defer ticker.Stop()
	watch()
	wake()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			watch()
			wake()
		case err := <-lost:
			s.log.Debug("some changes to the folder were not announced", "folder", s.dir, "cause", err)
			wake()
		case e := <-events:
			if e.Has(fsnotify.Create) && s.Takes(filepath.Base(e.Name)) {
				wake()
			}
		}
	}
}

// Poll lists the folder.
func (s *Source) Poll(context.Context) (ready []adapter.Input, more time.Time, err error) {
	now := time.Now()
	if now.Before(s.restOver) {
		return nil, s.restOver, nil
	}
	settled, more, err := s.list(now)
	// A missing folder inside the application is made. One elsewhere may be a share that is not mounted.
	if errors.Is(err, fs.ErrNotExist) && s.server == nil && filepath.IsLocal(s.settings.Path) {
		err = s.sys.Make(s.dir)
	}
	if unknown(err) {
		return nil, time.Time{}, err
	} else if err != nil {
		return nil, time.Time{}, fmt.Errorf("cannot read the folder %s: %w; make it, mount it or correct its permissions", s.sys.Show(s.dir), reason(err))
	}
	if !more.IsZero() && len(settled) == 0 { // so that a stream of arrivals cannot keep a core listing
		s.restOver = now.Add(4 * time.Since(now))
	}
	identity := s.sys.Identity(s.dir)
	for _, info := range oldest(settled) {
		ready = append(ready, s.input(info, identity))
	}
	return append(ready, s.stuck...), more, nil
}

func oldest(files []fs.FileInfo) []fs.FileInfo {
	slices.SortFunc(files, func(a, b fs.FileInfo) int {
		return cmp.Or(a.ModTime().Compare(b.ModTime()), strings.Compare(a.Name(), b.Name()))
	})
	return files[:min(len(files), mostListed)]
}

func (s *Source) list(now time.Time) (settled []fs.FileInfo, more time.Time, err error) {
	before := s.waiting
	s.waiting, s.stuck = map[string]sighting{}, nil
	err = s.sys.List(s.dir, s.Takes, func(info fs.FileInfo) {
		if info.IsDir() || s.isHeld(heldFile{filepath.Join(s.dir, info.Name()), fingerprintOf(info)}) {
			return
		}
		if ready, at := s.judge(info, before[info.Name()], now); ready {
			if settled = append(settled, info); len(settled) > 2*mostListed {
				settled = oldest(settled)
			}
		} else if !at.IsZero() && (more.IsZero() || at.Before(more)) {
			more = at
		}
	})
	return settled, more, err
}

// judge says whether a file is ready and, if not, when it may be.
func (s *Source) judge(info fs.FileInfo, seen sighting, now time.Time) (ready bool, at time.Time) {
	path, fresh := filepath.Join(s.dir, info.Name()), seen.since.IsZero() || seen.fingerprint != fingerprintOf(info)
	if fresh {
		seen = sighting{fingerprintOf(info), now}
	}
	settle := s.settings.Settle
	if info.Size() == 0 { // its writer has probably not begun
		settle = max(settle, time.Second)
	}
	// A share's clock may be ahead of ours, so having watched it for that long will do.
	quiet := max(now.Sub(info.ModTime()), now.Sub(seen.since))
	if s.server != nil { // whose clock may be behind too, and whose listing takes time
		if fresh {
			seen.since = time.Now()
		}
		quiet, s.waiting[info.Name()] = max(now.Sub(seen.since), 0), seen
	}
	switch {
	case !info.Mode().IsRegular():
		if fresh {
			s.log.Warn("left alone: it is a link or a special file; copy or move the file itself into the folder", "source", s.sys.Show(path))
		}
	case quiet < settle && info.Size() == 0 && s.server == nil:
		at = now.Add(min(settle-quiet, max(s.settings.Settle, quiet+time.Millisecond)))
	case quiet < settle:
		at = now.Add(settle - quiet)
	case s.server != nil || !folder.BeingWritten(path):
		return true, at
	case now.Sub(seen.since) < settle+writerPatience:
		at = now.Add(min(now.Sub(seen.since)/2+time.Millisecond, 100*time.Millisecond))
	default:
		s.stuck = append(s.stuck, adapter.Input{Name: path, Open: func() (io.ReadCloser, error) {
			return nil, fmt.Errorf("another program keeps %s open for writing; it will be taken once that closes it", path)
		}})
	}
	s.waiting[info.Name()] = seen
	return false, at
}

// writerPatience is how long a file that is open but unchanged is still expected soon.
const writerPatience = 5 * time.Second

func (s *Source) input(info fs.FileInfo, identity string) adapter.Input {
	path := filepath.Join(s.dir, info.Name())
	r := receipt{s.settings.Path, identity, s.settings.Archive, []byte(info.Name()), rand.Text()[:16], fingerprintOf(info), s.temporary}
	return adapter.Input{
		Name: s.sys.Show(path), Receipt: adapter.Encode(s.writer, &r), Empty: info.Size() == 0, Properties: s.Properties(info.Name(), info.ModTime()),
		Open: func() (io.ReadCloser, error) {
			f, err := s.sys.Open(path, info)
			switch {
			case absent(err):
				return nil, adapter.ErrWithdrawn
			case err != nil && !unknown(err) && !errors.Is(err, adapter.ErrWithdrawn):
				return nil, fmt.Errorf("cannot read %s: %w; correct its permissions", s.sys.Show(path), reason(err))
			}
			return f, err
		},
	}
}
