package sql

import (
	"bufio"
	"bytes"
	"io"

	"github.com/sheaf-engine/sheaf/internal/lazy"
	"github.com/sheaf-engine/sheaf/internal/spool"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// forXMLColumn is the one column of a FOR XML query, whose rows are pieces of up to 2,033 characters.
const forXMLColumn = "XML_F52E2B61-18A1-11d1-B105-00805F49916B"

// isForXML also knows the result of FOR XML ... TYPE.
func isForXML(columns []column) bool {
	return len(columns) == 1 && (columns[0].name == forXMLColumn || columns[0].name == "" && columns[0].kind == markup)
}

// A fragment gathers a result set that is XML already.
type fragment struct {
	spool.Spool
	pieces bool // it is one text cut up, rather than an element or more to each row
	halved bool // the last piece may have ended in half a character
}

const (
	xdrNamespace = "urn:schemas-microsoft-com:xml-data"
	replacement  = "\uFFFD"
)

var (
	declaration = lazy.Regexp(`^\x{FEFF}?\s*<\?xml\s[^>]*>`)
	// XMLDATA and XMLSCHEMA put a schema first, or first in the ROOT, and the rows in a namespace that is made up for it.
	inlineSchema    = lazy.Regexp(`^(<[^>]*>)?<(Schema [^>]*"` + xdrNamespace + `"|xsd:schema )`)
	madeUpNamespace = lazy.Regexp(` xmlns="(x-schema:#Schema|urn:schemas-microsoft-com:sql:SqlRowSet)\d+"`)
)

func (f *fragment) add(text []byte) error {
	if !f.pieces {
		text = text[len(declaration().Find(text)):]
	} else if f.halved && bytes.HasPrefix(text, []byte(replacement)) { // the driver decodes each piece alone
		return wrongf("FOR XML has cut a character in two; add TYPE to that clause, so that it comes in one piece")
	}
	f.halved = bytes.HasSuffix(text, []byte(replacement))
	_, err := f.Write(text)
	return err
}

// writeTo writes it without any inline schema, and reports whether that left anything.
func (f *fragment) writeTo(out io.Writer) (found bool, err error) {
	head, _ := io.ReadAll(f.Section(0, min(f.Size(), 4096))) // the copy meets any error again
	if !inlineSchema().Match(head) {
		_, err = io.Copy(out, f.Section(0, f.Size()))
		return len(scan.TrimSpace(head)) > 0 || f.Size() > int64(len(head)), err
	}
	w, s := bufio.NewWriter(out), scan.New(f.Section(0, f.Size()), scan.Options{Sequence: true})
	for empty, inSchema := false, 0; ; {
		switch kind := s.Read(); {
		case kind == scan.Failed:
			return false, wrongf("cannot take the inline schema out, as this is not XML: %v; remove XMLDATA or XMLSCHEMA from the query", s.Err())
		case kind == scan.EOF:
			return found, w.Flush()
		case inSchema > 0:
			if kind == scan.EndTag && s.Depth() < inSchema {
				inSchema = 0
			}
		case kind == scan.StartTag && s.Depth() <= 2 && (string(s.Space()) == xdrNamespace || string(s.Space()) == xsd.Namespace):
			inSchema = s.Depth()
		case kind == scan.StartTag:
			found, empty = true, s.Empty()
			_, _ = w.Write(madeUpNamespace().ReplaceAll(s.Raw(), nil)) // Flush has the error
		case empty:
			empty = false
		default:
			_, _ = w.Write(s.Raw())
		}
	}
}
