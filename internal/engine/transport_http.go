package engine

import (
	"github.com/sheaf-engine/sheaf/internal/adapter/http"
	"github.com/sheaf-engine/sheaf/internal/config"
)

// usualRequests is how many a port has in flight, unless its concurrency says otherwise.
const usualRequests = 4

func (c *compiler) httpAdapter() *http.Adapter {
	if c.web.http == nil {
		c.web.http = http.New(c.Config.Path, c.log)
		c.openers, c.closers = append(c.openers, c.web.http.Open), append(c.closers, c.web.http.Close)
	}
	return c.web.http
}

func (c *compiler) httpLocation(l *location) error {
	c.declareHeaders(l.HTTP.Properties)
	listener, err := c.httpAdapter().Listener(l.String(), l.Location)
	if err == nil {
		l.listener, l.adapter, l.address = listener, http.Name, listener.Address()
	}
	return err
}

func (c *compiler) httpTransport(p *sendPort, t *transport, to *config.HTTPTarget) error {
	port := http.Port{Name: p.Name, RawReplies: p.Response != nil && p.Response.Pipeline.PassThrough}
	switch {
	case p.pipeline == nil:
	case p.Pipeline.FlatFile == nil:
		port.ContentType = "application/xml; charset=" + p.pipeline.Charset.String()
	case p.pipeline.IsUTF8(): // or the schema's code page
		port.ContentType = "text/plain"
	default:
		port.ContentType = "text/plain; charset=" + p.pipeline.Charset.String()
	}
	if p.waitsFor(t) {
		port.Waits = &t.Retry
	}
	t.replies, t.concurrency = true, usualRequests
	target, err := c.httpAdapter().Target(to, port, c.Property)
	if err == nil {
		t.target, t.adapter, t.address, t.most = target, http.Name, target.Address(), target.Most
	}
	return err
}
