package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// brokerRows times each side of each broker's adapter beside a plain loop on the same library. The brokers run in this process.
func (b *bench) brokerRows() {
	defer b.shell("rm -rf app out jetstream")
	natsServer, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: -1, JetStream: true, StoreDir: b.work, NoLog: true, NoSigs: true})
	if b.err = errors.Join(b.err, err); b.err != nil {
		return
	}
	defer natsServer.Shutdown()
	natsServer.Start()
	natsServer.ReadyForConnections(time.Minute)
	fake, err := kfake.NewCluster(kfake.NumBrokers(1))
	if b.err = err; err != nil {
		return
	}
	defer fake.Close()

	records := b.scaled(200_000)
	orders := b.input("orders", records)
	lines := b.derive(orders+".lines", split+orders)
	for _, broker := range []struct{ name, key, address, to, from, sends, takes string }{
		{
			"NATS", "nats", natsServer.ClientURL(), "url: %q, stream: orders, subject: orders", "url: %q, stream: orders, consumer: READER",
			"`nats.go`, with IDs", "`nats.go`, syncing before it acknowledges",
		},
		{
			"Kafka (`kfake`)", "kafka", fake.ListenAddrs()[0], "brokers: %q, topic: orders", "brokers: %q, topic: orders, group: READER",
			"`franz-go`, in transactions", "`franz-go`, syncing before it commits",
		},
	} {
		plain := func(verb, argument string) string {
			return fmt.Sprintf(`"$SELF" %s-%s %s %s`, broker.key, verb, broker.address, argument)
		}
		empty := plain("empty", "orders")
		send := dropped(b.settings("to-broker", fmt.Sprintf(
			"schemas: [../schemas]\nreceive: {RP: {locations: {Drop: {file: {path: in}}}}}\nsend: {Out: {filter: true, %s: {"+broker.to+"}}}",
			broker.key, broker.address)),
			orders, records)
		send.before += " && " + empty
		b.besideLoop(fmt.Sprintf("%d orders, split and sent to %s", records, broker.name), send, broker.sends, job{before: empty, command: plain("send", lines)})

		take := dropped(b.app("from-broker", fmt.Sprintf("%s: {"+broker.from+"}", broker.key, broker.address), everything, appended), orders, records)
		take.before, take.after = take.before+` && sed -i "s/READER/r$(date +%N)/" app/sheaf.yaml`, "cmp app/out/all.xml "+lines
		b.besideLoop(fmt.Sprintf("%d messages from %s to an appended file", records, broker.name), take, broker.takes,
			job{command: plain("take", fmt.Sprint(records)) + " > out", after: "cmp out " + lines})
	}
}

// The plain loops read no XML, and keep no record of what they have done. They send these many messages before they wait.
const natsRun, kafkaRun = 2048, 16384

func linesOf(path string) ([][]byte, error) {
	text, err := os.ReadFile(filepath.Clean(path))
	return bytes.Split(bytes.TrimSuffix(text, []byte("\n")), []byte("\n")), err
}

func withJetStream(use func(context.Context, jetstream.JetStream, string) error) func(url, argument string) error {
	return func(url, argument string) error {
		nc, err := nats.Connect(url)
		if err != nil {
			return err
		}
		js, err := jetstream.New(nc)
		if err != nil {
			return err
		}
		return errors.Join(use(context.Background(), js, argument), nc.Flush())
	}
}

func natsEmpty(ctx context.Context, js jetstream.JetStream, name string) error {
	_ = js.DeleteStream(ctx, name) // there may be none
	_, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: name})
	return err
}

func natsSend(_ context.Context, js jetstream.JetStream, path string) error {
	lines, err := linesOf(path)
	for run := range slices.Chunk(lines, natsRun) {
		futures, id := make([]jetstream.PubAckFuture, len(run)), rand.Text()
		for i := 0; i < len(run) && err == nil; i++ {
			futures[i], err = js.PublishAsync("orders", run[i], jetstream.WithMsgID(fmt.Sprint(id, i)))
		}
		for i := 0; i < len(run) && err == nil; i++ {
			select {
			case <-futures[i].Ok():
			case err = <-futures[i].Err():
			}
		}
	}
	return err
}

// writeDurably appends lines to standard output, which is a file.
func writeDurably(lines []byte) error {
	_, err := os.Stdout.Write(lines)
	return errors.Join(err, os.Stdout.Sync())
}

func natsTake(ctx context.Context, js jetstream.JetStream, count string) error {
	consumer, err := js.CreateConsumer(ctx, "orders", jetstream.ConsumerConfig{Durable: rand.Text(), MaxAckPending: 2 * natsRun})
	if err != nil {
		return err
	}
	messages, err := consumer.Messages(jetstream.PullMaxMessages(2 * natsRun))
	var run []jetstream.Msg
	var lines []byte
	for n := 1; err == nil; n++ {
		var m jetstream.Msg
		if m, err = messages.Next(); err != nil {
			break
		}
		last := strconv.Itoa(n) == count
		if run, lines = append(run, m), append(append(lines, m.Data()...), '\n'); len(run) < natsRun && !last {
			continue
		}
		err = writeDurably(lines)
		for i := 0; i < len(run) && err == nil; i++ {
			err = run[i].Ack()
		}
		if run, lines = run[:0], lines[:0]; last {
			break
		}
	}
	return err
}

func kafkaEmpty(address, name string) error {
	c, err := kgo.NewClient(kgo.SeedBrokers(address))
	if err != nil {
		return err
	}
	_, _ = kadm.NewClient(c).DeleteTopic(context.Background(), name) // there may be none
	_, err = kadm.NewClient(c).CreateTopic(context.Background(), 1, 1, nil, name)
	return err
}

func kafkaSend(address, path string) error {
	lines, unread := linesOf(path)
	c, err := kgo.NewClient(kgo.SeedBrokers(address), kgo.TransactionalID(rand.Text()), kgo.MaxBufferedRecords(kafkaRun))
	if err = errors.Join(err, unread); err != nil {
		return err
	}
	for run := range slices.Chunk(lines, kafkaRun) {
		records, id := make([]*kgo.Record, len(run)), rand.Text()
		for i, line := range run {
			records[i] = &kgo.Record{Topic: "orders", Value: line, Headers: []kgo.RecordHeader{{Key: "Sheaf-Message-Id", Value: fmt.Append(nil, id, i)}}}
		}
		ctx := context.Background()
		if err := errors.Join(c.BeginTransaction(), c.ProduceSync(ctx, records...).FirstErr(), c.EndTransaction(ctx, kgo.TryCommit)); err != nil {
			return err
		}
	}
	return nil
}

func kafkaTake(address, count string) error {
	left, unread := strconv.Atoi(count)
	c, err := kgo.NewClient(kgo.SeedBrokers(address), kgo.ConsumeTopics("orders"), kgo.ConsumerGroup(rand.Text()), kgo.DisableAutoCommit(),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	var lines []byte
	for err = errors.Join(err, unread); err == nil && left > 0; lines = lines[:0] {
		fetches := c.PollRecords(context.Background(), natsRun)
		for r := range fetches.RecordsAll() {
			lines, left = append(append(lines, r.Value...), '\n'), left-1
		}
		err = errors.Join(fetches.Err(), writeDurably(lines), c.CommitUncommittedOffsets(context.Background()))
	}
	return err
}
