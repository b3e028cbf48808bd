package xslt

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/folder"
	"github.com/sheaf-engine/sheaf/internal/lazy"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/xpath"
)

// files are the folder trees that a stylesheet may read.
type files struct{ trees []string }

func newFiles(stylesheet string, folders []string) (*files, error) {
	f := new(files)
	if own, err := actualPath(filepath.Dir(stylesheet)); err == nil { // if not, reading the stylesheet says why
		f.trees = append(f.trees, own)
	}
	for _, dir := range folders {
		actual, err := actualPath(dir)
		if err == nil {
			_, err = os.Stat(actual + string(filepath.Separator))
		}
		if err != nil {
			return nil, fmt.Errorf("maps cannot read the folder %s: %w", dir, reason(err))
		}
		f.trees = append(f.trees, actual)
	}
	return f, nil
}

func actualPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

var (
	fileScheme  = lazy.Regexp(`^(?i)file:(//(localhost)?)?`)
	otherScheme = lazy.Regexp(`^([A-Za-z][A-Za-z0-9+.-]+:|//)`)
)

// resolve finds the file that a reference in another one means.
func (f *files) resolve(from, reference string) (path string, err error) {
	path, _, _ = strings.Cut(folder.Slashed(strings.TrimSpace(reference)), "#")
	if path == "" {
		return from, nil
	}
	if path = fileScheme().ReplaceAllString(path, ""); otherScheme().MatchString(path) {
		return "", fmt.Errorf("%s is not a local file, and nothing is ever fetched; put a copy beside the stylesheet", scan.Clip(reference))
	}
	if unescaped, err := url.PathUnescape(path); err == nil {
		path = unescaped
	}
	if found, ok := (folder.Finder{}).Find(filepath.Dir(from), path); ok {
		path = found
	} else if path = filepath.FromSlash(path); !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(from), path)
	}
	inside := func(path string) bool {
		return slices.ContainsFunc(f.trees, func(tree string) bool {
			relative, err := filepath.Rel(tree, path)
			return err == nil && filepath.IsLocal(relative)
		})
	}
	// A file that is outside gets one answer, whether or not it exists.
	actual, err := actualPath(path)
	if dir, dirErr := actualPath(filepath.Dir(path)); err != nil && dirErr == nil && inside(dir) {
		return "", fmt.Errorf("cannot read %s: %w", path, reason(err))
	} else if err != nil || !inside(actual) {
		return "", fmt.Errorf("there is no %s within the folders that a map may read, which are its own and its application's; "+
			"put it there, or on the command line name its folder with --map-folder", scan.Clip(path))
	}
	return path, nil
}

func reason(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}

func sizeOf(path string) int {
	if path == "" {
		return 0
	} else if info, err := os.Stat(path); err == nil {
		return int(info.Size())
	}
	return 0
}

// readFile builds a file's document. A fault in its content is an *Error.
func readFile(path string, reader *xpath.Reader) (*xpath.Document, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("cannot read %s: it is not a plain file", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, reason(err))
	}
	defer f.Close()
	text, _ := scan.Decode(f)
	reader.Expect = sizeOf(path)
	return readText(path, text, reader)
}

func readText(path string, text io.Reader, reader *xpath.Reader) (*xpath.Document, error) {
	d := new(xpath.Document)
	if e, bad := errors.AsType[*scan.Error](reader.Read(scan.New(text, scan.Options{}), d)); bad {
		return nil, &Error{path, int(e.Line()), e.Cause}
	}
	d.Path = path
	return d, nil
}
