// Package sftp is BizTalk's SFTP adapter: the FILE adapter's logic, over a server's folders.
package sftp

import (
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"path"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/adapter/file"
	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/filter"
)

// Name is the adapter's in BizTalk.
const Name = "SFTP"

// An Adapter makes the sources and targets of one application. Those that log in alike share a connection.
type Adapter struct {
	life    context.Context
	resolve func(path string) string
	log     *slog.Logger
	servers map[login]*server
}

// New returns an adapter that finds keys with resolve. When life ends its connections are cut, and no more are made.
func New(life context.Context, resolve func(path string) string, log *slog.Logger) *Adapter {
	return &Adapter{life: life, resolve: resolve, log: log, servers: map[login]*server{}}
}

// Close ends the connections, which are made again if they are needed.
func (a *Adapter) Close() {
	for _, s := range a.servers {
		s.close()
	}
}

// A place is a folder on a server.
type place struct {
	server *server
	dir    string
}

func (a *Adapter) place(settings *config.SFTPServer) (p place, err error) {
	l, dir, err := loginOf(settings)
	if err != nil {
		return p, err
	}
	switch folder, name := path.Split(settings.Temporary); {
	case strings.Count(name, "*") != 1 || strings.ContainsAny(folder, `*\`) || len(name) > 200:
		return p, settings.Errorf("temporary", "expected a name with one *, such as *.filepart, but found %q", settings.Temporary)
	case name == "*" && within(dir, folder) == dir:
		return p, settings.Errorf("temporary", "a reader could not tell these files from whole ones; add to the name, as in *.filepart")
	case settings.Files > 256:
		return p, settings.Errorf("files_at_once", "expected at most 256")
	}
	if a.servers[l] == nil {
		s := &server{login: l, life: a.life}
		if err := s.loadKeys(settings, a.resolve); err != nil {
			return p, err
		}
		s.files, a.servers[l] = file.On(Name, s, a.log), s
	}
	return place{a.servers[l], dir}, nil
}

// within resolves a path that may be relative to a folder.
func within(dir, name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(dir, name)
}

// look logs in, and says what the server is and whether it has the folder.
func (p place) look() (about string, found bool, err error) {
	l, err := p.server.connect()
	if err != nil {
		return "", false, err
	}
	about = fmt.Sprintf("%s, host key %s", l.version, l.hostKey)
	if !l.syncs {
		about += "; it cannot sync files, so a power cut there may lose the latest"
	}
	var info fs.FileInfo
	if err = l.do(func() (err error) { info, err = l.Stat(p.dir); return err }); err == nil && !info.IsDir() {
		err = fmt.Errorf("expected %s to be a folder but it is a file; correct the URL", p.server.Show(p.dir))
	}
	if absent(err) {
		return about, false, nil
	}
	return about, true, err
}

// A Target writes files into a server's folder.
type Target struct {
	*file.Target
	place place
}

// Target checks a port's settings.
func (a *Adapter) Target(settings *config.SFTPTarget, lookup filter.Lookup) (*Target, error) {
	if settings.Mode == config.Append {
		return nil, settings.Errorf("mode", "append is not supported, as SFTP cannot tell what reached a file that was taken meanwhile; "+
			"gather the messages with an aggregator, and create a file for each batch")
	}
	p, err := a.place(&settings.SFTPServer)
	if err != nil {
		return nil, err
	}
	t, err := p.server.files.Target(&config.FileTarget{
		Place: settings.Place, Path: p.dir, FileName: settings.FileName, Mode: settings.Mode, Temporary: within(p.dir, settings.Temporary),
	}, lookup)
	return &Target{t, p}, err
}

// Feeds reports whether a source would take what the target writes.
func (t *Target) Feeds(s *Source) bool {
	return t.place.server.Identity("") == s.place.server.Identity("") && t.Target.Feeds(s.Source)
}

// Check is for adapter.Checker.
func (t *Target) Check(context.Context) (string, error) {
	about, found, err := t.place.look()
	if !found {
		about += "; the folder will be made"
	}
	return about, err
}
