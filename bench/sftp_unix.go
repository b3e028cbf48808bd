//go:build unix

package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"github.com/sheaf-engine/sheaf/internal/testkit/sshtest"
)

const sftpCommand = "sftp-loop"

// runSFTP takes the files in a server's folder in to a local file or, given a file of lines, puts each in out.
// Either way it has as many files on their way as sheaf has.
func runSFTP(login, lines string) error {
	const atOnce = 32
	fields := strings.Split(login, "\n")
	user, address, keyFile := fields[0], fields[1], fields[2]
	pem, _ := os.ReadFile(keyFile) // parsing reports it
	key, keyErr := ssh.ParsePrivateKey(pem)
	host, _, _, _, err := ssh.ParseAuthorizedKey([]byte(fields[3]))
	if err = cmp.Or(keyErr, err); err != nil {
		return err
	}
	conn, err := ssh.Dial("tcp", address, &ssh.ClientConfig{
		User: user, Auth: []ssh.AuthMethod{ssh.PublicKeys(key)}, HostKeyCallback: ssh.FixedHostKey(host), HostKeyAlgorithms: []string{host.Type()},
	})
	if err != nil {
		return err
	}
	defer conn.Close() //nolint:errcheck // nothing is lost with it
	c, err := sftp.NewClient(conn)
	if err != nil {
		return err
	} else if lines == "" {
		return download(c, atOnce)
	}
	data, err := os.ReadFile(lines)
	bodies := bytes.Split(bytes.TrimSpace(data), []byte("\n"))
	return cmp.Or(err, c.MkdirAll("out"), inParallel(atOnce, len(bodies), func(i int) error {
		f, err := c.Create(fmt.Sprint("out/.", i))
		if err != nil {
			return err
		}
		_, err = f.Write(bodies[i])
		return cmp.Or(err, f.Sync(), f.Close(), c.Rename(f.Name(), fmt.Sprint("out/", i)))
	}))
}

func download(c *sftp.Client, atOnce int) error {
	out, err := os.Create("fetched")
	if err != nil {
		return err
	}
	files, err := c.ReadDir("in")
	return cmp.Or(err, inParallel(atOnce, len(files), func(i int) error {
		f, err := c.Open("in/" + files[i].Name())
		if err != nil {
			return err
		}
		_, err = io.Copy(out, f)
		return cmp.Or(err, f.Close(), c.Remove(f.Name()))
	}), out.Sync(), out.Close())
}

func (b *bench) sftpRows() {
	s, err := sshtest.Start(b.work, "")
	if b.err = cmp.Or(b.err, err); err != nil {
		return
	}
	defer s.Close()
	defer b.shell("rm -rf app fetched")
	b.env = append(b.env, "REMOTE="+s.Home, "LOGIN="+strings.Join([]string{s.User, s.Address, s.Key, string(ssh.MarshalAuthorizedKey(s.HostKeys[0]))}, "\n"))
	const loop, peer, empty = `"$SELF" ` + sftpCommand + ` "$LOGIN" `, "`pkg/sftp` loop", `rm -rf "$REMOTE"/* && `
	fetches := b.app("fetch", "sftp: {"+s.Settings("in")+", settle: 0}", everything, appended)
	receive := func(what, inputs string, records int) {
		fill := empty + `mkdir "$REMOTE/in" && ln -t "$REMOTE/in" ` + inputs + " && rm -rf app fetched && mkdir app && cp " + fetches + " app/sheaf.yaml && sync"
		b.besideLoop(what, job{fill, runOnce, fmt.Sprintf("[ $(wc -l < app/out/all.xml) = %d ]", records)}, peer, job{before: fill, command: loop + `""`})
	}
	many, some := b.scaled(1_000_000), b.scaled(5000)
	few := b.input("orders", some)
	singles := fmt.Sprintf("singles-%d-%d", some, b.seed)
	b.shell(fmt.Sprintf("[ -d %s ] || %s -o %[1]s %[3]s; sleep 1", singles, split, few))
	receive(fmt.Sprintf("SFTP: fetch and split a file of %d orders, to an appended file", many), b.input("orders", many), many)
	receive(fmt.Sprintf("SFTP: the same for %d one-record files", some), singles+"/*", some)
	ours := dropped(b.settings("upload", "schemas: [../schemas]\nreceive: {RP: {locations: {L: {file: {path: in}}}}}\n"+
		"send: {P: {filter: true, sftp: {"+s.Settings("out")+"}}}\n"), few, some)
	ours.before = empty + ours.before
	b.besideLoop(fmt.Sprintf("SFTP: split %d orders, and write, sync and rename a file for each", some), ours,
		peer, job{before: empty + "sync", command: loop + b.derive(few+".lines", split+few)})
}
