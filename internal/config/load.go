package config

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sheaf-engine/sheaf/internal/lazy"
)

// FileName is what makes a folder an application.
const FileName = "sheaf.yaml"

const maxFileSize = 4 << 20

// Load reads the application in a folder, or the one that a YAML file describes.
// The error joins every mistake that was found.
func Load(path string) (*App, error) { return load(path, "") }

// Parse reads an application that is yet to be saved at path.
func Parse(path string, data []byte) (*App, error) { return parse(path, data, "") }

// UsualStore is the MessageBox's folder, unless store names another.
const UsualStore = ".sheaf"

// LoadStore reads no more than where an application keeps its MessageBox, so that
// a mistake elsewhere in the file, or a secret that is not set, stops no operator.
func LoadStore(path string) (*App, error) { return load(path, "store") }

// StoreOf is LoadStore, for the StoreAddress alone.
func StoreOf(path string) (string, error) {
	app, err := LoadStore(path)
	if err != nil {
		return "", err
	}
	return app.StoreAddress(), nil
}

// Shared reports whether the MessageBox is in PostgreSQL, where hosts can share it.
func (a *App) Shared() bool { return isPostgres(a.Store) }

func isPostgres(store string) bool {
	return strings.HasPrefix(store, "postgres://") || strings.HasPrefix(store, "postgresql://")
}

// StoreAddress is the MessageBox's folder, or its URL, which may hold a password.
func (a *App) StoreAddress() string {
	if a.Shared() {
		return a.Store
	}
	return a.Path(a.Store)
}

// Path resolves a path in the file.
func (a *App) Path(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(a.Dir, path)
}

func load(path, only string) (*App, error) {
	if info, err := os.Stat(path); err != nil || info.IsDir() {
		path = filepath.Join(path, FileName)
	} else if info.Size() > maxFileSize {
		return nil, fmt.Errorf("expected an application's folder or its %s, of at most 4 MiB, but %s is larger", FileName, path)
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("expected an application but there is no %s; name the folder that holds it, or start one with: sheaf init", path)
	} else if err != nil {
		return nil, err
	}
	return parse(path, data, only)
}

func parse(path string, data []byte, only string) (*App, error) {
	at := Place{file: path, line: 1}
	data, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), data)
	if err != nil || !utf8.Valid(data) {
		at.line += strings.Count(string(data), "\n")
		return nil, at.Errorf("", "expected UTF-8 but found other bytes; save the file as UTF-8")
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	if only != "" && !regexp.MustCompile(`\b`+only+`["']?\s*:`).MatchString(text) {
		text = "{}" // so that an edit which is half done does not matter
	}
	file, err := parser.ParseBytes([]byte(text), 0)
	if err != nil {
		return nil, syntaxError(at, text, err)
	}
	docs := slices.DeleteFunc(file.Docs, func(d *ast.DocumentNode) bool { return d.Body == nil || d.Body.Type() == ast.DirectiveType })
	if len(docs) != 1 {
		if len(docs) > 1 {
			at.line = docs[1].Body.GetToken().Position.Line
		}
		return nil, at.Errorf("", "expected one YAML document, with receive and send ports, but found %d", len(docs))
	}
	app := &App{Dir: filepath.Dir(path), File: path, Digest: fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(text)))}
	d := decoder{only: only, anchors: map[string]ast.Node{}}
	d.decode(docs[0].Body, reflect.ValueOf(app).Elem(), setting{}, at)
	if !app.Shared() && regexp.MustCompile(`://|^postgres(ql)?:|\b(host|dbname|password)=`).MatchString(app.Store) {
		d.fail(app.child("store"), "expected a folder, or a URL such as postgres://user:password@host/database")
	}
	return app, errors.Join(d.errs...)
}

// needsQuotes finds the values, common here, that YAML takes for something else.
var needsQuotes = lazy.Regexp(`:\s+[%*@!]|[{\[][^"']*\$\{`)

func syntaxError(at Place, text string, err error) error {
	message := err.Error()
	if e, ok := errors.AsType[yaml.Error](err); ok && e.GetToken() != nil {
		at.line, message = e.GetToken().Position.Line, e.GetMessage()
	}
	advice := "check the indentation, quotes and brackets here and just above"
	if lines := strings.Split(text, "\n"); at.line >= 1 && at.line <= len(lines) {
		switch line := lines[at.line-1]; {
		case strings.Contains(message, "already defined"):
			return at.Errorf("", "%s; rename one of the two, or merge them", message)
		case strings.Contains(line, "\u00A0"):
			advice = "the line has a no-break space, as text pasted from a page may; type an ordinary one"
		case strings.Contains(line, "\t"):
			advice = "indent with spaces, not tabs"
		case strings.Contains(line, "filter:") && !needsQuotes().MatchString(line):
			advice = "put single quotes around the whole filter"
		case needsQuotes().MatchString(line):
			advice = "put quotes around a value that starts with %, * or !, and around ${NAME} between brackets"
		case strings.Contains(line, `\`):
			advice = "put a path with backslashes in single quotes"
		}
	}
	return at.Errorf("", "this is not YAML: %s; %s", message, advice)
}
