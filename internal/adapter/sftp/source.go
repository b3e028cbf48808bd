package sftp

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync"
	"time"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/adapter/file"
	"github.com/sheaf-engine/sheaf/internal/config"
)

// A Source takes files from a server's folder.
type Source struct {
	*file.Source
	place place
}

// Source checks a location's settings. One that is not enabled leaves its files to later ones.
func (a *Adapter) Source(settings *config.SFTPSource, enabled bool) (*Source, error) {
	if strings.Contains(settings.Temporary, "/") {
		return nil, settings.Errorf("temporary", "a file is taken by renaming it where it is, so expected a name without a folder")
	}
	p, err := a.place(&settings.SFTPServer)
	if err != nil {
		return nil, err
	}
	folder := config.FileSource{
		Place: settings.Place, Path: p.dir, Mask: settings.Mask, Settle: settings.Settle, Poll: settings.Poll, Temporary: settings.Temporary,
	}
	if folder.Settle > 0 { // times come in whole seconds, and only after one has passed is every change sure to show
		folder.Settle = max(folder.Settle, time.Second)
	}
	if settings.Archive != "" {
		folder.Archive = within(p.dir, settings.Archive)
	}
	s, err := p.server.files.Source(&folder, enabled)
	if err == nil && !s.Takes(settings.Mask) && !strings.HasPrefix(settings.Mask, "?") && strings.HasSuffix(settings.Temporary, settings.Mask) {
		err = settings.Errorf("temporary", "every file that the mask matches would be passed over as temporary; choose another name")
	}
	return &Source{s, p}, err
}

// Poll lists the folder. As each input is opened the next few are fetched, so that their round trips overlap.
func (s *Source) Poll(ctx context.Context) ([]adapter.Input, time.Time, error) {
	inputs, more, err := s.Source.Poll(ctx)
	opens, early := make([]opener, len(inputs)), make([]opener, len(inputs))
	var mu sync.Mutex
	begun, listedBy := 0, s.place.server.link.Load()
	for i := range inputs {
		opens[i] = inputs[i].Open
		inputs[i].Open = func() (io.ReadCloser, error) {
			if !listedBy.alive() { // or later files would overtake those that it was fetching, and each wait for a server that hangs
				return nil, listedBy.cause
			}
			mu.Lock()
			for begun = max(begun, i+1); begun < min(len(opens), i+s.place.server.atOnce); begun++ {
				early[begun] = sync.OnceValues(opens[begun])
				go early[begun]() //nolint:errcheck // its result is kept
			}
			open := early[i]
			early[i] = nil
			if mu.Unlock(); open == nil {
				open = opens[i]
			}
			return open()
		}
		if inputs[i].Empty { // some servers list no sizes, so that is not taken on trust
			if inputs[i].Empty = listedBy.alive(); inputs[i].Empty {
				_, unread := opens[i]()
				inputs[i].Empty = unread == nil
			}
		}
	}
	return inputs, more, err
}

// What an opener returns holds nothing on the server until it is read, so it may be dropped.
type opener func() (io.ReadCloser, error)

// Check is for adapter.Checker.
func (s *Source) Check(context.Context) (string, error) {
	about, found, err := s.place.look()
	if err != nil {
		return "", err
	} else if !found {
		return "", fmt.Errorf("there is no folder %s; correct the URL, in which /~/ is the user's home", s.place.server.Show(s.place.dir))
	}
	waiting := 0
	err = s.place.server.List(s.place.dir, s.Takes, func(info fs.FileInfo) {
		if info.Mode().IsRegular() {
			waiting++
		}
	})
	return fmt.Sprintf("%s; files waiting: %d", about, waiting), err
}
