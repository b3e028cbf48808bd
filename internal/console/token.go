package console

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const (
	tokenVariable     = "SHEAF_CONSOLE_TOKEN"
	readTokenVariable = "SHEAF_CONSOLE_READ_TOKEN"
	generatedFile     = "console-token"
	shortestToken     = 16
)

// A role is what a token allows.
type role int

const (
	stranger role = iota
	reader
	writer
)

type tokens struct {
	full, readOnly string
	// origin is the file or the variable that holds the full token.
	origin    string
	generated bool
}

func (o *Options) tokens() (t tokens, err error) {
	file := o.TokenFile
	if t.generated = file == "" && os.Getenv(tokenVariable) == ""; t.generated {
		file = filepath.Join(o.Folder, generatedFile)
		if err := generateToken(file); err != nil {
			return t, fmt.Errorf("cannot keep a token for the console: %w; set %s instead", err, tokenVariable)
		}
	}
	if t.full, t.origin, err = readToken(file, tokenVariable); err != nil {
		return t, err
	}
	if o.ReadTokenFile != "" || os.Getenv(readTokenVariable) != "" {
		if t.readOnly, _, err = readToken(o.ReadTokenFile, readTokenVariable); t.readOnly == t.full {
			err = errors.New("the console's read-only token is the same as its full one; give it another")
		}
	}
	return t, err
}

// generateToken keeps the token of an earlier run, which scripts and password managers have.
func generateToken(file string) error {
	if info, err := os.Stat(file); err == nil && info.Size() > 0 {
		return nil
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	_ = os.Remove(file) // an empty one would keep its permissions
	return os.WriteFile(file, []byte(rand.Text()+"\n"), 0o600)
}

func readToken(file, variable string) (token, origin string, err error) {
	token, origin = os.Getenv(variable), "$"+variable
	if file != "" {
		text, err := os.ReadFile(file)
		if err != nil {
			return "", "", fmt.Errorf("cannot read the console's token: %w", err)
		}
		token, origin = string(text), file
	}
	token = strings.TrimSpace(token)
	if len(token) < shortestToken || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", "", fmt.Errorf("expected a token of at least %d ASCII characters and no spaces in %s; openssl rand -hex 16 makes one", shortestToken, origin)
	}
	return token, origin, nil
}

// role compares digests, so that its time tells nothing of a token or its length.
func (t *tokens) role(offered string) role {
	digest := sha256.Sum256([]byte(strings.TrimSpace(offered)))
	is := func(token string) bool {
		known := sha256.Sum256([]byte(token))
		return subtle.ConstantTimeCompare(digest[:], known[:]) == 1 && token != ""
	}
	switch {
	case is(t.full):
		return writer
	case is(t.readOnly):
		return reader
	}
	return stranger
}
