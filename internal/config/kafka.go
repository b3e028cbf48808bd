package config

import "time"

// Kafka is what both sides of the Kafka adapter connect to.
type Kafka struct {
	Place
	Brokers  []string      `key:"brokers,required" doc:"Some of the cluster's brokers, each as host:port."`
	SASL     string        `key:"sasl" enum:"plain scram-sha-256 scram-sha-512" doc:"How to sign in."`
	User     string        `key:"user" doc:"With sasl: the user."`
	Password string        `key:"password" doc:"With sasl: that user's password."`
	TLS      *TLS          `key:"tls" doc:"Use TLS, with these certificates or, as {}, the system's."`
	Timeout  time.Duration `key:"timeout,positive" default:"30s" doc:"How long to wait for an answer."`
}

// A KafkaSource is the receiving side of the Kafka adapter.
type KafkaSource struct {
	Kafka
	Topic    string `key:"topic,required" doc:"The topic, of which every partition is read."`
	Group    string `key:"group,required" doc:"A consumer group for this location alone, to which it commits its offsets."`
	IDHeader string `key:"id_header" default:"Sheaf-Message-Id" doc:"The header whose value, with the same key and body, marks a record as a repeat."`
	Reading
}

// A KafkaTarget is the sending side of the Kafka adapter.
type KafkaTarget struct {
	Kafka
	Topic           string `key:"topic,required" doc:"The topic, with macros such as %Region%. sheaf does not make it."`
	Key             string `key:"key" doc:"The record's key, with macros. It chooses the partition."`
	Transactions    bool   `key:"transactions" default:"true" doc:"False is for a broker that has none."`
	TransactionalID string `key:"transactional_id" default:"sheaf" doc:"How the transactional IDs begin, for the broker's access rules."`
	Labelling
}
