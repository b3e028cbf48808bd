package config

import "time"

// NATS is what both sides of the NATS adapter connect to.
type NATS struct {
	Place
	URL      []string      `key:"url,required" doc:"The server, such as nats://host:4222, or a list of a cluster's."`
	Stream   string        `key:"stream,required" doc:"The JetStream stream, which sheaf does not make."`
	Domain   string        `key:"domain" doc:"The JetStream domain, if the stream is in another."`
	Creds    string        `key:"creds,path" doc:"A .creds file, with a user's JWT and seed."`
	Token    string        `key:"token" doc:"A token to sign in with."`
	User     string        `key:"user" doc:"A user to sign in as."`
	Password string        `key:"password" doc:"That user's password."`
	TLS      *TLS          `key:"tls" doc:"Insist on TLS, as a tls:// URL does, with these certificates."`
	Timeout  time.Duration `key:"timeout,positive" default:"10s" doc:"How long to wait for an answer."`
}

// A NATSSource is the receiving side of the NATS adapter.
type NATSSource struct {
	NATS
	Consumer string `key:"consumer,required" doc:"A durable consumer for this location alone, which is made if it is missing."`
	Subject  string `key:"subject" doc:"Take only the messages of this subject, which may have wildcards."`
	Reading
}

// A NATSTarget is the sending side of the NATS adapter.
type NATSTarget struct {
	NATS
	Subject string `key:"subject,required" doc:"The subject, with macros such as %Region%."`
	Labelling
}
