//go:build unix

package sftp

import (
	"cmp"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/adapter/adaptertest"
	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/testkit"
	"github.com/sheaf-engine/sheaf/internal/testkit/sshtest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newAdapter(t *testing.T) *Adapter {
	a := New(t.Context(), filepath.Clean, slog.New(slog.DiscardHandler))
	t.Cleanup(a.Close)
	return a
}

func newSource(t *testing.T, a *Adapter, settings string) *Source {
	app, err := config.Parse("test", []byte("receive: {R: {locations: {L: {sftp: {"+settings+"}}}}}"))
	must(t, err)
	s, err := a.Source(app.Receive[0].Locations[0].SFTP, true)
	must(t, err)
	return s
}

func tryTarget(t *testing.T, a *Adapter, settings string) (*Target, error) {
	app, err := config.Parse("test", []byte("send: {S: {sftp: {"+settings+"}}}"))
	must(t, err)
	return a.Target(app.Send[0].SFTP, new(catalog.Catalog).ContextProperty)
}

func newTarget(t *testing.T, settings string) *Target {
	target, err := tryTarget(t, newAdapter(t), settings)
	must(t, err)
	return target
}

// A rig is a server with the folders in and out.
type rig struct {
	*testing.T
	*sshtest.Server
}

// plain is a server that has no extensions, and allows no folders.
const plain = "-P posix-rename,fsync,hardlink,mkdir,rmdir,setstat,fsetstat"

func newRig(t *testing.T, options string) rig {
	r := rig{t, sshtest.For(t, options)}
	must(t, errors.Join(r.Mkdir("in"), r.Mkdir("out")))
	return r
}

func (r rig) path(name string) string { return filepath.Join(r.Home, name) }

// put dates a file as a server would whose clock is far behind.
func (r rig) put(name, content string) {
	must(r.T, errors.Join(os.WriteFile(r.path(name), []byte(content), 0o666), os.Chtimes(r.path(name), time.Time{}, time.Unix(1e9, 0))))
}

func (r rig) names(dir string) (names []string) {
	entries, _ := os.ReadDir(r.path(dir))
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names
}

func (r rig) take() (bodies []string) {
	for _, name := range r.names("out") {
		if strings.HasSuffix(name, ".xml") {
			bodies = append(bodies, string(testkit.Read(r.T, r.path("out/"+name))))
			must(r.T, os.Remove(r.path("out/"+name)))
		}
	}
	return bodies
}

func TestSourceContract(t *testing.T) {
	for name, c := range map[string][2]string{"archiving": {"", "archive: ../done"}, "plain": {plain, "temporary: '*.taken'"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			adaptertest.Source(t, func(t *testing.T) adaptertest.SourceRig {
				r := newRig(t, c[0])
				return adaptertest.SourceRig{
					Start: func() adapter.Source {
						return newSource(t, newAdapter(t), r.Settings("in")+", mask: '*', settle: 0, poll: 20ms, "+c[1])
					},
					Put:  func(name, content string) { r.put("in/"+name, content) },
					Left: func() int { return len(r.names("in")) },
				}
			})
		})
	}
}

func TestTargetContract(t *testing.T) {
	for name, c := range map[string][2]string{"elsewhere": {"", "temporary: '../tmp/*'"}, "plain": {plain, "mode: overwrite, temporary: '*.filepart'"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			adaptertest.Target(t, func(t *testing.T) adaptertest.TargetRig {
				r, a := newRig(t, c[0]), newAdapter(t) // a target remembers for itself, so the connection can be kept
				return adaptertest.TargetRig{
					Start: func() adapter.Target {
						target, err := tryTarget(t, a, r.Settings("out")+", "+c[1])
						must(t, err)
						return target
					},
					Take: r.take, Break: r.Stop, Left: func() int { return len(r.names("out")) + len(r.names("tmp")) },
				}
			})
		})
	}
}

func send(t *testing.T, target *Target, bodies ...string) *adapter.Batch {
	b := adaptertest.Batch(bodies...)
	plan, err := target.Prepare(t.Context(), b)
	must(t, err)
	must(t, errors.Join(target.Commit(t.Context(), b, plan), target.Forget(t.Context(), b.ID, plan)))
	return b
}

func TestCreateNeverReplacesAndOverwriteDoes(t *testing.T) {
	t.Parallel()
	for _, options := range []string{"", plain} {
		r := newRig(t, options)
		r.put("out/a.xml", "old")
		b := send(t, newTarget(t, r.Settings("out")+", name: a.xml"), "new")
		if err := b.Messages[0].Err; err == nil || !strings.Contains(err.Error(), "/~/out/a.xml exists already") || !slices.Equal(r.names("out"), []string{"a.xml"}) {
			t.Errorf("%q: got %v, and left %q", options, err, r.names("out"))
		}
		send(t, newTarget(t, r.Settings("out")+", name: a.xml, mode: overwrite"), "1", "2", "3", "last")
		if got := r.take(); !slices.Equal(got, []string{"last"}) {
			t.Errorf("%q: got %q", options, got)
		}
	}
}

func TestFilesThatWereSweptAwayAreInDoubt(t *testing.T) {
	t.Parallel()
	r, b := newRig(t, ""), adaptertest.Batch("<a/>")
	target := newTarget(t, r.Settings("out"))
	plan, err := target.Prepare(t.Context(), b)
	must(t, errors.Join(err, os.RemoveAll(r.path("out"))))
	b = adaptertest.Again(b)
	if err := target.Commit(t.Context(), b, plan); err != nil || adapter.KindOf(b.Messages[0].Err) != adapter.InDoubt {
		t.Errorf("got %v, %v", b.Messages[0].Err, err)
	}
}

func TestConnectionThatHangsIsGivenUpAndNothingIsDoubled(t *testing.T) {
	t.Parallel()
	r, b := newRig(t, ""), adaptertest.Batch("<a/>", "<b/>")
	target := newTarget(t, r.Settings("out")+", timeout: 2s")
	plan, err := target.Prepare(t.Context(), b)
	must(t, err)
	thaw := r.Freeze()
	if err := target.Commit(t.Context(), b, plan); adapter.KindOf(err) != adapter.Down || !strings.Contains(err.Error(), "silent for 2s") {
		t.Fatalf("got %v", err)
	}
	thaw()
	b = adaptertest.Again(b)
	must(t, errors.Join(target.Commit(t.Context(), b, plan), b.Messages[0].Err, b.Messages[1].Err))
	if got := r.take(); !slices.Equal(got, []string{"<a/>", "<b/>"}) {
		t.Errorf("got %q", got)
	}
}

func TestNoFileOvertakesOneThatACutConnectionLeftUnread(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	r.put("in/1.xml", "<a/>")
	r.put("in/2.xml", "<b/>")
	s := newSource(t, newAdapter(t), r.Settings("in")+", settle: 0, files_at_once: 1")
	inputs, _, err := s.Poll(t.Context())
	must(t, err)
	r.Cut()
	<-s.place.server.link.Load().ended
	if _, err := inputs[1].Open(); adapter.KindOf(err) != adapter.Down {
		t.Errorf("the rest of the round got %v", err)
	}
	inputs, _, err = s.Poll(t.Context())
	must(t, err)
	_, err = inputs[0].Open()
	must(t, err)
}

func TestLitterOfAnOutageGoesBeforeTheNextBatch(t *testing.T) {
	t.Parallel()
	r, b := newRig(t, ""), adaptertest.Batch("<a/>")
	target := newTarget(t, r.Settings("out"))
	_, err := target.Prepare(t.Context(), b)
	must(t, err)
	start := r.Stop()
	if target.Forget(t.Context(), b.ID, nil) == nil {
		t.Error("a server that is down was tidied")
	}
	start()
	if send(t, target, "<b/>"); len(r.names("out")) != 1 {
		t.Errorf("found %q", r.names("out"))
	}
}

func TestFileIsSettledOnlyByWatchingIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	r.put("in/a.xml", "half")
	r.put("in/b.xml.filepart", "half")
	s := newSource(t, newAdapter(t), r.Settings("in")+", mask: '*', settle: 10ms")
	inputs, more, err := s.Poll(t.Context())
	if err != nil || len(inputs) > 0 || more.IsZero() {
		t.Fatalf("a file with an old date was offered at first sight: %v, %v, %v", inputs, more, err)
	}
	time.Sleep(time.Until(more))
	r.put("in/a.xml", "half and the rest")
	for grown := time.Now(); len(inputs) == 0; time.Sleep(time.Until(more)) {
		if inputs, more, err = s.Poll(t.Context()); err != nil || len(inputs) > 1 || len(inputs) == 1 && time.Since(grown) < time.Second {
			t.Fatalf("offered %v after %v: %v", inputs, time.Since(grown), err)
		}
	}
}

func TestDownloadIsWholeOrWithdrawn(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	s := newSource(t, newAdapter(t), r.Settings("in")+", settle: 0")
	for _, size := range []int{1, 32 << 10, small, small + 1, 2*window + 7} {
		for _, change := range []int{0, -1, 1} {
			content := strings.Repeat("0123456", size/7+2)
			r.put("in/a.xml", content[:size])
			inputs, _, err := s.Poll(t.Context())
			must(t, err)
			r.put("in/a.xml", content[:size+change])
			var got []byte
			f, err := inputs[0].Open()
			if err == nil {
				got, err = io.ReadAll(f)
				must(t, f.Close())
			}
			if change == 0 && (err != nil || string(got) != content[:size]) || change != 0 && !errors.Is(err, adapter.ErrWithdrawn) {
				t.Errorf("%d bytes, changed by %d: got %d, %v", size, change, len(got), err)
			}
		}
	}
}

func TestHostKeyIsVerified(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	first, second := ssh.FingerprintSHA256(r.HostKeys[0]), r.HostKeys[1]
	known := testkit.Folder(t, map[string]string{
		"right": knownhosts.Line([]string{knownhosts.HashHostname(knownhosts.Normalize(r.Address))}, second), "wrong": knownhosts.Line([]string{"other"}, second),
	})
	for trust, ok := range map[string]bool{
		"host_key: '" + ssh.FingerprintSHA256(second) + "'":                               true,
		"host_key: [unknown, '" + first + "']":                                            true,
		"host_key: 'ecdsa-sha2-nistp256 256 " + ssh.FingerprintLegacyMD5(second) + "'":    true,
		"host_key: '" + strings.TrimSpace(string(ssh.MarshalAuthorizedKey(second))) + "'": true,
		"known_hosts: " + known + "/right":                                                true,
		"known_hosts: " + known + "/wrong":                                                false,
		"host_key: unknown":                                                               false,
		"host_key: 'SHA256:" + strings.Repeat("A", 43) + "'":                              false,
	} {
		_, err := newTarget(t, regexp.MustCompile(`host_key.*`).ReplaceAllLiteralString(r.Settings("out"), trust)).Check(t.Context())
		if ok && err != nil || !ok && (!strings.Contains(fmt.Sprint(err), first) || !strings.Contains(err.Error(), ssh.FingerprintSHA256(second))) {
			t.Errorf("%s: got %v", trust, err)
		}
	}
}

// otherServer is not OpenSSH: it asks for a password, as a question, and its rename replaces files.
func otherServer(t *testing.T, home string) (settings string) {
	_, key, _ := ed25519.GenerateKey(nil)
	signer, _ := ssh.NewSignerFromKey(key)
	c := &ssh.ServerConfig{KeyboardInteractiveCallback: func(_ ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
		if answers, err := ask("", "", []string{"Password:"}, []bool{false}); err != nil || answers[0] != "s3cret" {
			return nil, errors.New("no")
		}
		return new(ssh.Permissions), nil
	}}
	c.AddHostKey(signer)
	l, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = l.Close() })
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			if _, channels, _, err := ssh.NewServerConn(conn, c); err == nil {
				channel, requests, _ := (<-channels).Accept()
				_ = (<-requests).Reply(true, nil)
				server, _ := sftp.NewServer(channel, sftp.WithServerWorkingDirectory(home))
				go server.Serve() //nolint:errcheck // it ends with the connection
			}
		}
	}()
	return fmt.Sprintf("url: 'sftp://ann@%s', host_key: '%s'", l.Addr(), ssh.FingerprintSHA256(signer.PublicKey()))
}

func TestPasswordAndARenameThatReplaces(t *testing.T) {
	t.Parallel()
	home := testkit.Folder(t, map[string]string{"a.xml": "old"})
	settings := otherServer(t, home)
	if _, err := newTarget(t, settings+", password: wr0ng").Check(t.Context()); !strings.Contains(fmt.Sprint(err), "refused the login of ann") {
		t.Errorf("got %v", err)
	}
	b := send(t, newTarget(t, settings+", password: s3cret, name: a.xml"), "new")
	if got := testkit.Read(t, filepath.Join(home, "a.xml")); b.Messages[0].Err == nil || string(got) != "old" {
		t.Errorf("got %q, %v", got, b.Messages[0].Err)
	}
	must(t, send(t, newTarget(t, settings+", password: s3cret"), "new").Messages[0].Err)
}

func TestMistakesAreNamedWithoutSecrets(t *testing.T) {
	t.Parallel()
	_, key, _ := ed25519.GenerateKey(nil)
	locked, _ := ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte("s3cret"))
	keys := testkit.Folder(t, map[string]string{"putty": "PuTTY-User-Key-File-3: ssh-rsa", "locked": string(pem.EncodeToMemory(locked))})
	const server = "url: 'sftp://ann@127.0.0.1/out', host_key: unknown, "
	for settings, want := range map[string]string{
		"url: 'sftp://ann:s3cret@127.0.0.1/%zz'":                "expected sftp://",
		"url: 'sftp://ann:s3cret@127.0.0.1/out'":                "host_key or known_hosts is missing",
		"url: 'sftp://ann:s3cret@127.0.0.1', host_key: s3cret":  "expected a fingerprint",
		server + "user: bob":                                    "expected a password, a key or both",
		server + "password: s3cret, mode: append":               "append is not supported",
		server + "password: s3cret, temporary: './*'":           "could not tell",
		server + "key: " + keys + "/putty":                      "puttygen",
		server + "key: " + keys + "/locked":                     "passphrase is missing or wrong",
		server + "passphrase: s3cret, key: " + keys + "/locked": "",
	} {
		_, err := tryTarget(t, newAdapter(t), settings)
		if got := fmt.Sprint(err); !strings.Contains(got, cmp.Or(want, "<nil>")) || strings.Contains(got, "s3cret") {
			t.Errorf("%s: got %v", settings, err)
		}
	}
}
