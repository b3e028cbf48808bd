// Package kafka is the adapter for Apache Kafka.
package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/config"
)

// Name is the adapter's, as BTS.InboundTransportType has it.
const Name = "KAFKA"

type cluster struct {
	*config.Kafka
	options []kgo.Opt
	address string
}

func newCluster(settings *config.Kafka, resolve func(string) string) (*cluster, error) {
	c := &cluster{Kafka: settings, address: strings.Join(settings.Brokers, ","), options: []kgo.Opt{
		kgo.SeedBrokers(settings.Brokers...), kgo.ClientID("sheaf"), kgo.DisableClientMetrics(), kgo.DialTimeout(settings.Timeout),
		kgo.RetryTimeout(min(settings.Timeout/2, 2*time.Second)), kgo.MetadataMinAge(250 * time.Millisecond),
	}}
	if len(c.Brokers) == 0 || slices.ContainsFunc(c.Brokers, func(address string) bool {
		_, port, err := net.SplitHostPort(address)
		return err != nil || port == "" || strings.Trim(port, "0123456789") != "" || strings.ContainsAny(address, "@/, ")
	}) {
		return nil, c.Errorf("brokers", "expected a list of addresses such as [host1:9092, host2:9092]")
	}
	switch auth := (scram.Auth{User: c.User, Pass: c.Password}); {
	case (c.SASL == "") != (c.User == "") || (c.User == "") != (c.Password == ""):
		return nil, c.Errorf("", "expected all of sasl, user and password, or none")
	case c.SASL == "plain":
		c.options = append(c.options, kgo.SASL(plain.Auth{User: c.User, Pass: c.Password}.AsMechanism()))
	case c.SASL == "scram-sha-256":
		c.options = append(c.options, kgo.SASL(auth.AsSha256Mechanism()))
	case c.SASL == "scram-sha-512":
		c.options = append(c.options, kgo.SASL(auth.AsSha512Mechanism()))
	}
	if c.TLS == nil {
		return c, nil
	}
	certificates, err := c.TLS.Client(resolve)
	c.options = append(c.options, kgo.DialTLSConfig(certificates))
	return c, err
}

const notATopic = "a topic's name has up to 249 ASCII letters, digits and the signs - _ ."

func isTopic(name string) bool {
	return len(name) <= 249 && strings.Trim(name, ".") != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '-' && r != '_' && r != '.'
	})
}

// explain says where an error came from.
func (c *cluster) explain(err error) error {
	if _, dropped := errors.AsType[*kgo.ErrFirstReadEOF](err); dropped || errors.Is(err, io.EOF) || errors.Is(err, kerr.SaslAuthenticationFailed) {
		err = fmt.Errorf("%w; if this lasts, check tls, sasl, user and password", err)
	} else if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("no answer came within %v", c.Timeout)
	} else if err == nil {
		return nil
	}
	return fmt.Errorf("%s (Kafka): %w", c.address, adapter.NetCause(err))
}

type client struct {
	*kgo.Client
	timeout time.Duration
}

// client connects when it is first used.
func (c *cluster) client(more ...kgo.Opt) (client, error) {
	inner, err := kgo.NewClient(slices.Concat(c.options, more)...)
	return client{inner, c.Timeout}, err
}

// consumer reads partitions from given offsets. It keeps the records that end transactions, so that it can be seen to reach the end.
func (c *cluster) consumer(from map[string]map[int32]kgo.Offset, level kgo.IsolationLevel) (client, error) {
	return c.client(kgo.ConsumePartitions(from), kgo.ConsumeResetOffset(kgo.NoResetOffset()), kgo.FetchIsolationLevel(level),
		kgo.KeepControlRecords(), kgo.KeepRetryableFetchErrors(), kgo.FetchMaxBytes(4<<20), kgo.FetchMaxWait(time.Second))
}

// Request gives up after the timeout.
func (c client) Request(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	return c.Client.Request(ctx, request)
}

// A topic is one as it stands. One that is deleted and made again has another ID, from Kafka 2.8.
type topic struct {
	Name       string   `json:"name"`
	ID         [16]byte `json:"id"`
	partitions int
	cluster    string // its ID, if the topic has none
}

type missingTopic string

func (name missingTopic) Error() string {
	return "there is no topic " + string(name) + "; make it, or correct the name"
}

func (c client) topic(ctx context.Context, name string) (topic, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &name}}
	response, err := request.RequestWith(ctx, c)
	if err != nil {
		return topic{}, err
	}
	for _, t := range response.Topics {
		if err := kerr.ErrorForCode(t.ErrorCode); err == nil {
			found := topic{Name: name, ID: t.TopicID, partitions: len(t.Partitions)}
			if found.ID == [16]byte{} && response.ClusterID != nil {
				found.cluster = *response.ClusterID
			}
			return found, nil
		} else if !errors.Is(err, kerr.UnknownTopicOrPartition) {
			return topic{}, fmt.Errorf("topic %s: %w", name, err)
		}
	}
	return topic{}, missingTopic(name)
}

// A bound is one end of a partition.
type bound struct {
	timestamp int64
	isolation int8
}

var (
	logStart  = bound{-2, 0}
	logEnd    = bound{-1, 0}
	stableEnd = bound{-1, 1} // before any transaction that is open
)

// offsets returns a bound of each partition.
func (c client) offsets(ctx context.Context, t topic, b bound) ([]int64, error) {
	request, wanted := kmsg.NewPtrListOffsetsRequest(), kmsg.ListOffsetsRequestTopic{Topic: t.Name}
	for i := range t.partitions {
		wanted.Partitions = append(wanted.Partitions, kmsg.ListOffsetsRequestTopicPartition{Partition: int32(i), CurrentLeaderEpoch: -1, Timestamp: b.timestamp})
	}
	request.IsolationLevel, request.Topics = b.isolation, []kmsg.ListOffsetsRequestTopic{wanted}
	response, err := request.RequestWith(ctx, c)
	if err != nil {
		return nil, err
	}
	offsets := slices.Repeat([]int64{-1}, t.partitions)
	for _, found := range response.Topics {
		for _, p := range found.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return nil, fmt.Errorf("topic %s, partition %d: %w", t.Name, p.Partition, err)
			} else if uint(p.Partition) < uint(len(offsets)) {
				offsets[p.Partition] = p.Offset
			}
		}
	}
	if i := slices.Index(offsets, -1); i >= 0 {
		return nil, fmt.Errorf("topic %s, partition %d: no broker gave its offsets", t.Name, i)
	}
	return offsets, nil
}

// poll returns what comes within a time, and any error that the client will not get over by itself.
func (c client) poll(ctx context.Context, patience time.Duration, most int) (fetches kgo.Fetches, err error) {
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for err == nil && waiting.Err() == nil && fetches.NumRecords() == 0 {
		fetches = c.PollRecords(waiting, most)
		fetches.EachError(func(name string, partition int32, cause error) {
			gone := errors.Is(cause, kerr.UnknownTopicID) || errors.Is(cause, kerr.UnknownTopicOrPartition)
			if !errors.Is(cause, waiting.Err()) && (gone || !kerr.IsRetriable(cause)) {
				err = fmt.Errorf("topic %s, partition %d: %w", name, partition, cause)
			}
		})
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return fetches, err
}
