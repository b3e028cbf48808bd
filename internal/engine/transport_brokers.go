package engine

import (
	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/adapter/kafka"
	"github.com/sheaf-engine/sheaf/internal/adapter/nats"
	"github.com/sheaf-engine/sheaf/internal/config"
)

func (c *compiler) natsLocation(l *location) error {
	c.declareHeaders(l.NATS.Properties)
	listener, err := nats.NewListener(l.NATS, c.Config.Path, c.log)
	if err != nil {
		return err
	}
	return c.readAlone(l, listener, nats.Name, listener.Address(), &l.NATS.Place, "consumer")
}

func (c *compiler) kafkaLocation(l *location) error {
	c.declareHeaders(l.Kafka.Properties)
	listener, err := kafka.NewListener(l.Kafka, c.Config.Path, c.log)
	if err != nil {
		return err
	}
	return c.readAlone(l, listener, kafka.Name, listener.Address(), &l.Kafka.Place, "group")
}

// readAlone gives a location its listener, unless another would take some of its messages.
func (c *compiler) readAlone(l *location, listener adapter.Listener, name, address string, at *config.Place, key string) error {
	for _, other := range c.locations {
		if other.address == address && other.Enabled && l.Enabled {
			return at.Errorf(key, "location %s has this %s too; give each its own", other, key)
		}
	}
	l.listener, l.adapter, l.address = listener, name, address
	return nil
}

// mostPublished is how many messages go to NATS in one attempt.
const mostPublished = 8192

// One batch at a time keeps the order that a broker's consumers expect, for as long as nothing fails.
const brokerConcurrency = 1

func (c *compiler) natsTransport(t *transport, to *config.NATSTarget) error {
	target, err := nats.NewTarget(to, c.Config.Path, c.Property)
	if err == nil {
		t.target, t.adapter, t.address, t.most = target, nats.Name, target.Address(), func() int { return mostPublished }
		t.concurrency, c.closers = brokerConcurrency, append(c.closers, target.Close)
	}
	return err
}

func (c *compiler) kafkaTransport(t *transport, to *config.KafkaTarget) error {
	target, err := kafka.NewTarget(to, c.Config.Path, c.Property)
	if err == nil {
		t.target, t.adapter, t.address, t.most = target, kafka.Name, target.Address(), target.Most
		t.concurrency, c.closers = brokerConcurrency, append(c.closers, target.Close)
	}
	return err
}
