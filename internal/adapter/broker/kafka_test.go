package broker_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/sheaf-engine/sheaf/internal/adapter/adaptertest"
	"github.com/sheaf-engine/sheaf/internal/adapter/kafka"
	"github.com/sheaf-engine/sheaf/internal/testkit/brokertest"
)

func kafkaRig(t *testing.T, partitions int32) (rig, *brokertest.Kafka) {
	t.Parallel()
	k := brokertest.NewKafka(t, partitions)
	return newRig(t, k), k
}

func TestKafkaReadsOnlyWhatIsCommitted(t *testing.T) {
	r, k := kafkaRig(t, 1)
	other := k.Client(kgo.TransactionalID(k.Topic))
	begin := func(body string) {
		r.must(errors.Join(other.BeginTransaction(), other.ProduceSync(t.Context(), kgo.StringRecord(body)).FirstErr()))
	}
	begin("aborted")
	r.must(other.EndTransaction(t.Context(), kgo.TryAbort))
	r.drained("")
	r.put("1")
	begin("2")
	r.drained("", "1")
	r.must(other.EndTransaction(t.Context(), kgo.TryCommit))
	r.drained("", "1", "2")
	r.Expire() // of which the end of the transaction is no loss
	r.drained("", "1", "2")
}

func TestKafkaKeyKeepsItsPartitionAndOrder(t *testing.T) {
	r, _ := kafkaRig(t, 4)
	b := withValues(slices.Concat(numbered(0, 20), numbered(0, 20), []string{""})...)
	if fates := r.send(r.target(`key: "k%V%"`), b); slices.Index(fates, "refused") != 40 {
		t.Fatal(fates)
	}
	r.says(b.Messages[40].Err, "its key needs %V%")
	r.must(r.drain(""))
	partitions, used := map[string]string{}, map[string]bool{}
	for _, input := range r.inbox.Inputs() {
		key, partition := input.Properties["Kafka.Key"], input.Properties["Kafka.Partition"]
		if before, seen := partitions[key]; key != "k"+input.Content || seen && before != partition {
			t.Errorf("%+v", input)
		}
		partitions[key], used[partition] = partition, true
	}
	if len(r.inbox.Inputs()) != 40 || len(used) != 4 {
		t.Errorf("%d records came from %d partitions", len(r.inbox.Inputs()), len(used))
	}
}

func TestKafkaReadsNewPartitionsFromTheirStart(t *testing.T) {
	r, k := kafkaRig(t, 1)
	r.inbox.Serve(t, r.listener("start: new"))
	r.drained("start: new")
	_, err := k.Admin().CreatePartitions(t.Context(), 1, k.Topic)
	r.must(err)
	r.must(k.Client(kgo.RecordPartitioner(kgo.ManualPartitioner())).ProduceSync(t.Context(), &kgo.Record{Partition: 1, Value: []byte("1")}).FirstErr())
	r.awaitPublished("1")
}

func TestKafkaTopicFromAValueFailsOnlyItsMessage(t *testing.T) {
	r, k := kafkaRig(t, 1)
	b := withValues("nowhere", "__consumer_offsets", "a b", "..", k.Topic)
	r.equal(r.send(r.target(`topic: "%V%"`), b), "failed", "refused", "refused", "refused", "sent")
	r.says(b.Messages[0].Err, "there is no topic nowhere")
	r.holds(k.Topic)
}

func TestKafkaGroupThatOthersUseIsRefused(t *testing.T) {
	r, k := kafkaRig(t, 1)
	r.put("1")
	r.must(k.Client(kgo.ConsumerGroup(k.Topic), kgo.ConsumeTopics(k.Topic)).PollFetches(t.Context()).Err())
	r.says(r.drain(""), "other consumers are reading as group")
}

// refusal answers a request to produce to one partition.
func refusal(request kmsg.Request, why *kerr.Error) kmsg.Response {
	topic, response := request.(*kmsg.ProduceRequest).Topics[0], request.ResponseKind().(*kmsg.ProduceResponse)
	response.Topics = []kmsg.ProduceResponseTopic{
		{Topic: topic.Topic, TopicID: topic.TopicID, Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: why.Code}}},
	}
	return response
}

func TestKafkaRecordThatTheBrokerRefusesIsFoundBySmallerBatches(t *testing.T) {
	r, k := kafkaRig(t, 1)
	fake := k.Fake()
	fake.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		var batch kmsg.RecordBatch
		err := batch.ReadFrom(request.(*kmsg.ProduceRequest).Topics[0].Partitions[0].Records)
		records, _ := kfake.BatchRecords(batch)
		return refusal(request, kerr.InvalidRecord), err, slices.ContainsFunc(records, func(r kmsg.Record) bool { return string(r.Value) == "5" })
	})
	target, waiting := r.target("").(*kafka.Target), numbered(0, 12)
	var refused []string
	for len(waiting) > 0 {
		b := adaptertest.Batch(waiting[:min(len(waiting), target.Most())]...)
		b.Ordered, b.SkipFailed = true, true
		if fates := r.send(target, b); fates[0] == "refused" {
			refused, waiting = append(refused, waiting[0]), waiting[1:]
		} else if fates[0] == "sent" {
			waiting = waiting[len(fates):]
		}
	}
	r.equal(refused, "5")
	r.holds(slices.Delete(numbered(0, 12), 5, 6)...)
}

func TestKafkaTransactionThatWasLeftOpenIsAborted(t *testing.T) {
	r, k := kafkaRig(t, 1)
	k.Fake().ControlKey(int16(kmsg.EndTxn), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.EndTxnResponse)
		response.ErrorCode = kerr.TransactionalIDAuthorizationFailed.Code
		return response, nil, true
	})
	target := r.target("")
	r.equal(r.send(target, adaptertest.Batch("1", "2")), "down", "down")
	r.equal(r.send(target, adaptertest.Batch("1", "2")), "sent", "sent")
	r.holds("1", "2")
}

// certificate returns the file of one for 127.0.0.1, and the settings that serve it and that trust it.
func certificate(t *testing.T) (file string, serving, trusting *tls.Config) {
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	file, trusting = filepath.Join(t.TempDir(), "ca.pem"), &tls.Config{RootCAs: x509.NewCertPool()}
	trusting.RootCAs.AddCert(lender.Certificate())
	rig{T: t}.must(os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}), 0o666))
	return file, &tls.Config{Certificates: lender.TLS.Certificates}, trusting
}

func TestKafkaSignsIn(t *testing.T) {
	t.Parallel()
	for _, method := range []string{"plain", "scram-sha-256", "scram-sha-512"} {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			users := []kfake.Opt{kfake.EnableSASL(), kfake.Superuser("PLAIN", "test", "test"), kfake.Superuser(strings.ToUpper(method), "u", "s3cret")}
			settings := "sasl: " + method + ", user: u, password: s3cret"
			newRig(t, brokertest.NewFakeKafka(t, 1, users, kgo.SASL(plain.Auth{User: "test", Pass: "test"}.AsMechanism()))).
				signsIn(settings, settings+"2", "check tls, sasl, user and password")
		})
	}
	ca, serving, trusting := certificate(t)
	newRig(t, brokertest.NewFakeKafka(t, 1, []kfake.Opt{kfake.TLS(serving)}, kgo.DialTLSConfig(trusting))).signsIn("tls: {ca: '"+ca+"'}", "tls: {}", "certificate")
}

func TestKafkaClustersWithoutTopicIDsKeepTheirOwnOffsets(t *testing.T) {
	t.Parallel()
	inbox, want := new(adaptertest.Inbox), []string(nil)
	for _, name := range []string{"east", "west"} {
		r := newRig(t, brokertest.NewFakeKafka(t, 1, []kfake.Opt{kfake.ClusterID(name), kfake.MaxVersions(kversion.V2_7_0())}))
		r.inbox, want = inbox, append(want, name)
		r.put(name)
		r.drained("", want...)
	}
}

func TestKafkaTopicThatMayNotBeWrittenFailsOnlyTheMessagesThatNameIt(t *testing.T) {
	r, k := kafkaRig(t, 1)
	fake := k.Fake()
	fake.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		return refusal(request, kerr.TopicAuthorizationFailed), nil, true
	})
	r.equal(r.send(r.target(`topic: "%V%"`), withValues(k.Topic, k.Topic)), "failed", "failed")
	r.equal(r.send(r.target(""), withValues("1")), "down")
}
