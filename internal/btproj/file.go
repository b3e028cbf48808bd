package btproj

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"os"

	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

// MaxSize bounds a project, a map, a pipeline or a binding file.
const MaxSize = 64 << 20

// maxTags bounds it too, as a tree takes a hundred times the room of the shortest ones.
const maxTags = 2_000_000

// ReadFile reads one of a solution's XML files, unless it is too large to hold as a tree.
func ReadFile(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() { // a pipe might never open
		return nil, fmt.Errorf("expected %s to be a plain file", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, MaxSize+1))
	if len(data) > MaxSize || bytes.Count(data, []byte("<")) > maxTags {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB or %d tags; divide it, as by exporting one application at a time", path, MaxSize>>20, maxTags)
	}
	return data, err
}

// Decode reads such a file, in any encoding, as encoding/xml would.
func Decode(data []byte, into any) error {
	text, _ := scan.Decode(bytes.NewReader(data))
	d := xml.NewDecoder(text)
	d.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	return d.Decode(into)
}
