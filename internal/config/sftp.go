package config

import "time"

// An SFTPServer is what both sides of the SFTP adapter connect to.
type SFTPServer struct {
	Place
	URL        string        `key:"url,required" doc:"The folder, as sftp://user@host:port/folder. A path that begins /~/ is in the user's home."`
	User       string        `key:"user" doc:"The user, if that is not in the URL."`
	Password   string        `key:"password" doc:"The user's password."`
	Key        string        `key:"key,path" doc:"A file with the user's private key, in OpenSSH's form or PEM."`
	Passphrase string        `key:"passphrase" doc:"What that key is encrypted with."`
	HostKey    []string      `key:"host_key" doc:"The server's public key or its fingerprint, such as SHA256:..., or a list of those."`
	KnownHosts string        `key:"known_hosts,path" doc:"A file of servers' keys in OpenSSH's form, instead of host_key."`
	Timeout    time.Duration `key:"timeout,positive" default:"30s" doc:"How long the server may be silent when it owes an answer."`
	Files      int           `key:"files_at_once,positive" default:"32" doc:"How many files are worked on at once, over the one connection."`
	Temporary  string        `key:"temporary" default:".sheaf-*" doc:"The name of a file that is being written or taken, with * for what makes it unique."`
}

// An SFTPSource is the receiving side of the SFTP adapter.
type SFTPSource struct {
	SFTPServer
	Mask    string        `key:"mask" default:"*.xml" doc:"Which names to take, with * and ?, in any letter case."`
	Settle  time.Duration `key:"settle" default:"5s" doc:"How long a file must be seen unchanged before it is taken."`
	Poll    time.Duration `key:"poll,positive" default:"5s" doc:"How often to look."`
	Archive string        `key:"archive" doc:"A folder on the server to move taken files to, instead of removing them. It may be relative to theirs."`
}

// An SFTPTarget is the sending side of the SFTP adapter.
type SFTPTarget struct {
	SFTPServer
	FileName string `key:"name" default:"%MessageID%.xml" doc:"The file's name, with macros such as %SourceFileName% or any property."`
	Mode     string `key:"mode" default:"create" enum:"create append overwrite" doc:"What is done about a file of that name. Append is refused."`
}
