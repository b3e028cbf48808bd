package file

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/adapter/macro"
	"github.com/sheaf-engine/sheaf/internal/filter"
	"github.com/sheaf-engine/sheaf/internal/folder"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

func parseName(text string, lookup filter.Lookup) (macro.Pattern, error) {
	p, err := macro.Parse(text, lookup)
	switch {
	case err != nil:
		return nil, err
	case len(p) == 0:
		return nil, errors.New("expected a file's name, such as %MessageID%.xml, but found nothing")
	case slices.ContainsFunc(p, func(p macro.Piece) bool { return p.IsLiteral() && unsafeInName(p.Text) }):
		return nil, fmt.Errorf("expected a file's name but found %q; a folder belongs in path", text)
	}
	return p, nil
}

func unsafeInName[T string | []byte](text T) bool {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c == '/' || c == '\\' || c == 0x7F || runtime.GOOS == "windows" && strings.IndexByte(`<>:"?*|`, c) >= 0 {
			return true
		}
	}
	return false
}

func vetName(p *macro.Piece, name []byte, from int) ([]byte, error) {
	if value := name[from:]; unsafeInName(value) || from == 0 && value[0] == '.' && !p.BaseName {
		return name, fmt.Errorf("%%%s%% is %q, which cannot be part of a file name; correct the message, or the name", p.Text, scan.Clip(value))
	}
	return name, nil
}

// nameOf makes a message's name in buf. No value can lead out of the folder, or hide the file.
func nameOf(p macro.Pattern, buf []byte, m *message.Message) ([]byte, error) {
	name, err := p.Append(buf[:0], m, vetName)
	if _, missing := errors.AsType[macro.Missing](err); missing {
		return name, fmt.Errorf("the file name %w; correct the message, or the name", err)
	} else if err != nil {
		return name, err
	}
	if len(name) > 255 || bytes.HasPrefix(name, []byte(folder.Hidden)) || len(bytes.Trim(name, ".")) == 0 ||
		runtime.GOOS == "windows" && !filepath.IsLocal(string(name)) {
		return name, fmt.Errorf("%q is too long for a file name, or is reserved; correct the message, or the name", scan.Clip(name))
	}
	return name, nil
}
