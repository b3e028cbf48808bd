package importer

import (
	"cmp"
	"net"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/sheaf-engine/sheaf/internal/adapter/sftp"
	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/folder"
	"github.com/sheaf-engine/sheaf/internal/lazy"
)

// sftpAddress is sftp://[user@]host[:port]/folder/mask or name, which its macros keep from being a URL.
var sftpAddress = lazy.Regexp(`^\w+://(?:[^/]*@)?([^/:@]+)(?::(\d+))?(/.*)?/([^/]*)$`)

// sftpServer returns the keys of both sides, and the mask or name, which has a setting of that key.
func (im *importer) sftpServer(t transport, key, usual string) (n *node, name string) {
	p, m := t.part, sftpAddress().FindStringSubmatch(folder.Slashed(t.address))
	if m == nil {
		m = make([]string, 5)
	}
	host, port, dir := cmp.Or(t.text("ServerAddress"), m[1]), cmp.Or(t.text("Port"), m[2], "22"), folder.Slashed(cmp.Or(t.text("FolderPath"), m[3], "/"))
	if !path.IsAbs(dir) {
		p.note("its folder has no first /, so it is taken to be in the user's home")
		dir = "/~/" + dir
	}
	address := url.URL{Scheme: "sftp", Host: strings.TrimSuffix(net.JoinHostPort(host, port), ":22"), Path: path.Clean(dir)}
	if n = group("sftp", text("url", address.String())); host == "" || token().MatchString(host+port+dir) {
		n = group("sftp", expanded("url", im.secret(p, "URL", "the folder, as sftp://host:port/folder"), "sftp://host/"+notInName().ReplaceAllString(p.Name, "_")))
	}
	n.add(im.signIn(t, t.text("UserName")))
	mode := strings.ToLower(t.text("ClientAuthenticationMode"))
	if mode != "publickeyauthentication" {
		n.add(expanded("password", im.secret(p, "PASSWORD", "the password"), "password"))
	}
	if mode != "" && mode != "password" {
		n.add(expanded("key", im.secret(p, "KEY_FILE", "the path of the private key"), "missing"))
		p.todo("its key is PuTTY's; convert that with puttygen KEY.ppk -O private-openssh -o KEY and, if it is encrypted, add passphrase")
	}
	fingerprint := sftp.Fingerprint(t.text("SSHServerHostKey"))
	if t.flag("AccessAnySSHServerHostKey", false) || fingerprint == "" {
		fingerprint = sftp.UnknownKey
		p.hold("it did not know its server's key, and sheaf must; once it is enabled, sheaf check --connect shows the key, for its owner to confirm")
	} else if strings.HasPrefix(fingerprint, "MD5") {
		p.note("its server is known by an MD5 fingerprint, as it was; sheaf check --connect shows the SHA256 one to put in its place")
	}
	if n.add(text("host_key", fingerprint)); t.text("ProxyAddress") != "" {
		p.hold("it went through a proxy, which sheaf's SFTP cannot; let this host reach the server")
	}
	if mode := t.text("TransferMode"); mode != "" && !strings.EqualFold(mode, "Binary") {
		p.note("files are copied as they are, where its transfer mode could change line breaks")
	}
	t.ignore("Password PrivateKey PrivateKeyPassword ConnectionLimit " +
		"MaxConnectionReuseTimeInSeconds EncryptionCipher ProxyType ProxyPort ProxyUserName ProxyPassword")
	return n, cmp.Or(t.text(key), m[4], usual)
}

var pollUnits = map[string]time.Duration{"": time.Second, "seconds": time.Second, "minutes": time.Minute, "hours": time.Hour, "days": 24 * time.Hour}

func (im *importer) sftpSource(t transport) *node {
	n, mask := im.sftpServer(t, "FileMask", "*")
	unit := pollUnits[strings.ToLower(t.text("PollingIntervalUnit"))]
	if unit == 0 {
		t.unreadable("PollingIntervalUnit", "Seconds, Minutes, Hours or Days")
	}
	n.add(t.part.mask(mask), duration("poll", max(time.Duration(t.number("PollingInterval", 5))*unit, time.Second)))
	if t.flag("RetainAfterDownload", false) {
		t.part.hold("it left files on the server, and sheaf removes what it takes; agree that with the server's owner, or add archive")
	}
	t.ignore("EnableTimeComparison RedownloadInterval")
	t.noteRest("the adapter")
	return n
}

func (im *importer) sftpTarget(t transport) *node {
	n, name := im.sftpServer(t, "TargetFileName", "%MessageID%.xml")
	n.add(t.part.fileName(name))
	switch appends := t.flag("AppendIfExists", false); {
	case strings.Contains(strings.ToLower(name), "%messageid%"): // no file is ever there already
	case appends:
		t.part.hold("it appended, which SFTP cannot do safely; gather the messages with an aggregator, and give each file a name of its own")
	default:
		n.add(text("mode", config.Overwrite))
	}
	t.noteRest("the adapter")
	return n
}
