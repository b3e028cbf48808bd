package config

import "time"

// An HTTPSource is the receiving side of the HTTP adapter.
type HTTPSource struct {
	Place
	Listen      string        `key:"listen,required" doc:"The address, such as 127.0.0.1:8080, or :8443 for all of the host's. Locations may share one."`
	Path        string        `key:"path" default:"/" doc:"The path that senders POST to."`
	TLS         *TLS          `key:"tls" doc:"Serve HTTPS. With ca, senders must show a certificate."`
	Tokens      []string      `key:"token" doc:"The bearer token that senders must give, or a list of those."`
	Users       []Param       `key:"users,named" doc:"Passwords for basic authentication, by user."`
	Anonymous   bool          `key:"anonymous" doc:"Take input from anyone who can connect."`
	AllowPlain  bool          `key:"allow_plain_http" doc:"Take credentials without TLS from other machines, as behind a proxy that ends TLS."`
	RequireKey  bool          `key:"require_key" doc:"Refuse a request that has no Idempotency-Key."`
	MaxSize     Size          `key:"max_size" default:"1GiB" doc:"The largest body, after decompression too."`
	MaxRequests int           `key:"max_requests,positive" default:"64" doc:"How many requests are read at once. Others wait briefly, and then get 503."`
	Timeout     time.Duration `key:"timeout,positive" default:"10m" doc:"How long a body may take to arrive."`
	Properties  []Param       `key:"properties,named" doc:"Headers to route on, each under the name of a new property."`
}

// An HTTPTarget is the sending side of the HTTP adapter.
type HTTPTarget struct {
	Place
	URL         string        `key:"url,required" doc:"Where each message goes. After the host it may have macros, such as %OrderID%."`
	Method      string        `key:"method" default:"post" enum:"post put patch" doc:"The request's method."`
	ContentType string        `key:"content_type" doc:"By default application/xml, or text/plain for a flat file."`
	Headers     []Param       `key:"headers,named" doc:"More headers, by name. Their values may have macros."`
	Token       string        `key:"token" doc:"A bearer token."`
	User        string        `key:"user" doc:"The user, for basic authentication."`
	Password    string        `key:"password" doc:"That user's password."`
	TLS         *TLS          `key:"tls" doc:"An authority to trust, and a certificate to show."`
	AllowPlain  bool          `key:"allow_plain_http" doc:"Send a token or a password to another machine without TLS."`
	Timeout     time.Duration `key:"timeout,positive" default:"1m" doc:"How long one request and its answer may take."`
	Batch       int           `key:"batch,positive" default:"100" doc:"The most requests between commits, which a crash may repeat."`
	Statuses    []Status      `key:"statuses,named" doc:"What status codes mean, where that is not the usual."`
}

// A Status is what one status code means, which is written as that alone.
type Status struct {
	Place
	Means string `key:"means,alone,required" enum:"delivered refused retry down" doc:"What becomes of the message. With down, the port waits."`
}
