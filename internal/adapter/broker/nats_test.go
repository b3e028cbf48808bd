package broker_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"

	"github.com/sheaf-engine/sheaf/internal/adapter/adaptertest"
	"github.com/sheaf-engine/sheaf/internal/testkit/brokertest"
)

func natsRig(t *testing.T) (rig, *brokertest.NATS) {
	t.Parallel()
	n := brokertest.NewNATS(t, nil)
	return newRig(t, n), n
}

func TestNATSSubjectTakesOneTokenFromEachValue(t *testing.T) {
	r, _ := natsRig(t)
	b := withValues("EU", "*", ">", "a.b", "a b", "a\r\nPUB x 0", "", strings.Repeat("x", 5000), "Zürich")
	r.equal(r.send(r.target(`subject: "orders.%V%"`), b), slices.Concat([]string{"sent"}, slices.Repeat([]string{"refused"}, 7), []string{"sent"})...)
	r.says(b.Messages[1].Err, `its subject cannot take "*" for %V%`)
	if all := r.All(); len(all) != 2 || all[0].Label != "EU" || all[1].Label != "Zürich" {
		t.Errorf("the stream has %q", all)
	}
	b = withValues("$JS", "orders")
	r.equal(r.send(r.target(`subject: "%V%.x"`), b), "failed", "sent")
	r.says(b.Messages[0].Err, "$JS.x is not among those of stream ORDERS (orders.>)")
}

func TestNATSKeepsOrderWhenTheStreamRefusesOneInTheMiddle(t *testing.T) {
	r, n := natsRig(t)
	n.Config.Discard, n.Config.MaxBytes = jetstream.DiscardNew, 5000
	n.Make(1 << 20)
	b := adaptertest.Batch("1", "2", strings.Repeat("x", 5000), "4", "5")
	b.Ordered = true
	r.equal(r.send(r.target(""), b), "sent", "sent", "down", "untried", "untried")
	r.says(b.Messages[2].Err, "maximum bytes exceeded")
	r.holds("1", "2")
}

func TestNATSKeepsOrderAmongOtherPublishers(t *testing.T) {
	r, _ := natsRig(t)
	var publishers sync.WaitGroup
	for _, subject := range []string{"a", "b", "c"} {
		target, b := r.target("subject: orders."+subject), adaptertest.Batch(numbered(0, 1500)...)
		b.Ordered = true
		plan := r.prepare(target, b)
		publishers.Go(func() {
			if err := target.Commit(t.Context(), b, plan); err != nil {
				t.Error(err)
			}
		})
	}
	publishers.Wait()
	got := map[string][]string{}
	for _, m := range r.All() {
		got[m.Label] = append(got[m.Label], m.Body)
	}
	for _, subject := range []string{"a", "b", "c"} {
		r.equal(got[subject], numbered(0, 1500)...)
	}
}

func TestNATSThatRestartedIsNotTrustedToKnowAnID(t *testing.T) {
	r, _ := natsRig(t)
	target, b := r.target(""), adaptertest.Batch("1")
	plan := r.prepare(target, b)
	r.commit(target, b, plan)
	r.Expire()
	r.equal(r.commit(r.target(""), adaptertest.Again(b), plan), "sent")
	r.Stop()
	r.Start()
	r.equal(r.commit(r.target(""), adaptertest.Again(b), plan), "doubt")
	r.holds()
}

func TestNATSTakesOnlyItsSubjectAndCatchesUpOnThat(t *testing.T) {
	r, _ := natsRig(t)
	const eu = `subject: "orders.eu.*"`
	r.drained(eu)
	r.Put(msg{Label: "eu.a", Body: "1"}, msg{Label: "us.a", Body: "no"}, msg{Label: "eu.b", Body: "2"}, msg{Label: "us.b", Body: "no"})
	r.inbox.Before = func(context.Context) error { return io.ErrClosedPipe }
	r.says(r.drain(eu), io.ErrClosedPipe.Error())
	r.inbox.Before = nil
	r.Put(msg{Label: "eu.c", Body: "3"})
	if r.drained(eu, "1", "2", "3"); r.Unacknowledged() > 0 {
		t.Error("some are not acknowledged")
	}
	r.says(r.drain(""), "it takes orders.eu.*, and the location's subject is not set")
}

func TestNATSConsumerThatIsMadeAgainRepeatsNothing(t *testing.T) {
	r, n := natsRig(t)
	r.put("1", "2")
	r.drained("", "1", "2")
	r.must(n.Stream().DeleteConsumer(t.Context(), "sheaf"))
	r.put("3")
	r.drained("", "1", "2", "3")

	r.must(n.Stream().DeleteConsumer(t.Context(), "sheaf"))
	_, err := n.Stream().CreateConsumer(t.Context(), jetstream.ConsumerConfig{Durable: "sheaf", AckPolicy: jetstream.AckNonePolicy})
	r.must(err)
	r.says(r.drain(""), "expected explicit acknowledgement")
}

func TestNATSDeliveryThatGoesAstrayKeepsItsTurn(t *testing.T) {
	r, n := natsRig(t)
	consumer, err := n.Stream().CreateConsumer(t.Context(), jetstream.ConsumerConfig{Durable: "sheaf", MaxRequestBatch: 2})
	r.must(err)
	r.put(numbered(0, 20)...)
	calls := 0
	r.inbox.After = func(context.Context) (err error) {
		if calls++; calls == 3 {
			_, err = consumer.Next()
		}
		return err
	}
	r.drained("", numbered(0, 20)...)
}

func TestNATSStreamThatIsRestoredHoldsNoRepeats(t *testing.T) {
	t.Parallel()
	var dir string
	r, backup := newRig(t, brokertest.NewNATS(t, func(o *server.Options) { dir = o.StoreDir })), t.TempDir()
	r.put("1")
	r.Stop()
	r.must(os.CopyFS(backup, os.DirFS(dir)))
	r.Start()
	r.put("2", "3")
	r.drained("", "1", "2", "3")
	r.Stop()
	r.must(errors.Join(os.RemoveAll(dir), os.CopyFS(dir, os.DirFS(backup))))
	r.Start()
	r.put("4")
	r.drained("", "1", "2", "3", "4")
	r.put("5", "6")
	r.drained("", "1", "2", "3", "4", "5", "6")
}

// signsIn checks that both sides work with some settings, and that with others they fail without showing the secret.
func (r rig) signsIn(right, wrong, complaint string) {
	r.Helper()
	r.equal(r.send(r.target(right), adaptertest.Batch("1")), "sent")
	r.drained(right, "1")
	_, err := r.target(wrong).Prepare(r.Context(), adaptertest.Batch("2"))
	for _, err := range []error{err, r.drain(wrong)} {
		if r.says(err, complaint); strings.Contains(err.Error(), "s3cret") {
			r.Errorf("the secret is in %q", err)
		}
	}
}

func TestNATSSignsIn(t *testing.T) {
	t.Parallel()
	const refused = "check creds, token, or user and password"
	newRig(t, brokertest.NewNATS(t, func(o *server.Options) { o.Authorization = "s3cret" }, nats.Token("s3cret"))).
		signsIn("token: s3cret", "token: s3cret2", refused)
	newRig(t, brokertest.NewNATS(t, func(o *server.Options) { o.Username, o.Password = "u", "s3cret" }, nats.UserInfo("u", "s3cret"))).
		signsIn("user: u, password: s3cret", "user: u, password: s3cret2", refused)

	ca, serving, trusting := certificate(t)
	newRig(t, brokertest.NewNATS(t, func(o *server.Options) { o.TLSConfig, o.TLSTimeout = serving, 60 }, nats.Secure(trusting))).
		signsIn("tls: {ca: '"+ca+"'}", "tls: {}", "certificate")

	creds, trust := natsOperator(rig{T: t})
	newRig(t, brokertest.NewNATS(t, trust, nats.UserCredentials(creds))).signsIn("creds: '"+creds+"'", "", refused)
}

// natsOperator returns a user's creds file, and what has a server trust it.
func natsOperator(r rig) (creds string, trust func(*server.Options)) {
	key := func(kind nkeys.PrefixByte) (nkeys.KeyPair, string) {
		pair, err := nkeys.CreatePair(kind)
		r.must(err)
		public, err := pair.PublicKey()
		r.must(err)
		return pair, public
	}
	sign := func(claims jwt.Claims, by nkeys.KeyPair) string {
		token, err := claims.Encode(by)
		r.must(err)
		return token
	}
	operator, operatorID := key(nkeys.PrefixByteOperator)
	account, accountID := key(nkeys.PrefixByteAccount)
	_, systemID := key(nkeys.PrefixByteAccount)
	user, userID := key(nkeys.PrefixByteUser)
	claims, accounts := jwt.NewAccountClaims(accountID), new(server.MemAccResolver)
	claims.Limits.DiskStorage = -1
	r.must(errors.Join(accounts.Store(accountID, sign(claims, operator)), accounts.Store(systemID, sign(jwt.NewAccountClaims(systemID), operator))))
	seed, err := user.Seed()
	r.must(err)
	text, err := jwt.FormatUserConfig(sign(jwt.NewUserClaims(userID), account), seed)
	creds = filepath.Join(r.TempDir(), "user.creds")
	r.must(errors.Join(err, os.WriteFile(creds, text, 0o600)))
	return creds, func(o *server.Options) {
		o.TrustedKeys, o.AccountResolver, o.SystemAccount = []string{operatorID}, accounts, systemID
	}
}

func TestNATSSaysWhatTheUserMayNotDo(t *testing.T) {
	t.Parallel()
	r := newRig(t, brokertest.NewNATS(t, func(o *server.Options) {
		o.Users = []*server.User{{Username: "u", Password: "p", Permissions: &server.Permissions{Publish: &server.SubjectPermission{Deny: []string{"orders.>"}}}}}
	}, nats.UserInfo("u", "p")))
	target, b := r.target("user: u, password: p, timeout: 1m"), adaptertest.Batch("1")
	r.says(target.Commit(t.Context(), b, r.prepare(target, b)), `Permissions Violation for Publish to "orders.new"`)
}

func TestNATSAsksNoReplicaWhatTheStreamHolds(t *testing.T) {
	r, n := natsRig(t)
	n.Config.AllowDirect = true
	n.Make(1000)
	asked, err := n.JS.Conn().SubscribeSync("$JS.API.DIRECT.>")
	r.must(err)
	r.drained("")
	r.put("1")
	r.inbox.Before = func(context.Context) error { return io.ErrClosedPipe }
	r.says(r.drain(""), io.ErrClosedPipe.Error())
	r.inbox.Before = nil
	r.drained("", "1")
	r.must(n.JS.Conn().Flush())
	if requests, _, err := asked.Pending(); requests > 0 || err != nil {
		t.Errorf("%d direct requests were made: %v", requests, err)
	}
}

func TestNATSMissesNothingThatWentAsItBegan(t *testing.T) {
	r, _ := natsRig(t)
	r.put("old")
	r.inbox.After = func(context.Context) error {
		r.inbox.After = nil
		r.Expire()
		r.put("1")
		return nil
	}
	r.drained("", "1")
}

func TestNATSMessageThatTheConsumerIsDoneWithIsStillTaken(t *testing.T) {
	r, n := natsRig(t)
	r.put("1")
	r.drained("", "1")
	r.put("2")
	consumer, err := n.Stream().Consumer(t.Context(), "sheaf")
	r.must(err)
	m, err := consumer.Next()
	r.must(err)
	r.must(m.DoubleAck(t.Context()))
	r.put("3")
	r.drained("", "1", "2", "3")
}

func TestNATSConsumerThatWasMadeForWhatIsNewIsBelieved(t *testing.T) {
	r, n := natsRig(t)
	r.put("old")
	_, err := n.Stream().CreateConsumer(t.Context(), jetstream.ConsumerConfig{Durable: "sheaf", DeliverPolicy: jetstream.DeliverNewPolicy})
	r.must(err)
	r.put("1")
	r.drained("", "1")
}

func TestNATSSubjectThatNoValueCouldMendSuspendsNothing(t *testing.T) {
	r, _ := natsRig(t)
	for subject, fits := range map[string]bool{"order.%V%": false, "%V%": false, "order.%NATS.Subject%": false, "o%V%.x": true, "%NATS.Subject%": true} {
		if _, err := r.target(`subject: "`+subject+`"`).Prepare(t.Context(), withValues("EU")); fits != (err == nil) {
			t.Errorf("%s: got %v", subject, err)
		}
	}
}
