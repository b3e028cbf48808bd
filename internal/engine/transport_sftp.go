package engine

import (
	"github.com/sheaf-engine/sheaf/internal/adapter/http"
	"github.com/sheaf-engine/sheaf/internal/adapter/sftp"
	"github.com/sheaf-engine/sheaf/internal/config"
)

// mostUploads keeps an attempt short, as each file costs several round trips.
const mostUploads = 1024

// web has the adapters that are made only for an application that uses them.
type web struct {
	http *http.Adapter
	sftp *sftp.Adapter
}

func (c *compiler) sftpAdapter() *sftp.Adapter {
	if c.web.sftp == nil {
		c.web.sftp = sftp.New(c.line.open(), c.Config.Path, c.log)
		c.closers = append(c.closers, c.web.sftp.Close)
	}
	return c.web.sftp
}

func (c *compiler) sftpLocation(l *location) error {
	if l.Schedule != nil && l.SFTP.Has("poll") {
		c.fail(&l.SFTP.Place, "poll", pollOrSchedule)
	}
	s, err := c.sftpAdapter().Source(l.SFTP, l.Enabled)
	if err == nil {
		l.source, l.adapter, l.address = s, sftp.Name, s.Address()
	}
	return err
}

func (c *compiler) sftpTransport(t *transport, to *config.SFTPTarget) error {
	t.inTurn, t.most = to.Mode != config.Create, func() int { return mostUploads }
	target, err := c.sftpAdapter().Target(to, c.Property)
	if err != nil {
		return err
	}
	if t.target, t.adapter, t.address = target, sftp.Name, target.Address(); target.MayClash() {
		t.concurrency = 1 // some servers' rename would let the second of two replace the first
	}
	return nil
}
