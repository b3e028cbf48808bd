package envelope

import (
	"errors"

	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/xpath"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// A sketch is the tree that a scope's queries run on: a whole record, or an envelope without its records.
type sketch struct {
	reader  xpath.Reader
	doc     xpath.Document
	context xpath.Context
	scanner scan.Scanner
}

func (sc *scope) sketching() bool { return sc.envelope != nil && len(sc.spec.Queries) > 0 }

// sketching reports whether the innermost scope is an envelope that wants all its tokens.
func (w *walker) sketching() bool { return len(w.scopes) > 0 && w.scopes[len(w.scopes)-1].sketching() }

func (sc *scope) beginSketch() {
	if sc.sketch == nil {
		sc.sketch = new(sketch)
	}
	sc.sketch.reader.Names.Trim()
	sc.sketch.reader.Begin(&sc.sketch.doc)
}

// sketch gives a token to an envelope's tree: a start tag after the walker has acted on it, any other before.
func (w *walker) sketch(s *scan.Scanner, k scan.Kind) error {
	sc := &w.scopes[len(w.scopes)-1]
	if k == scan.More || k == scan.Failed || w.levels[len(w.levels)-1].body && k != scan.StartTag && k != scan.EndTag {
		return nil
	}
	if sc.sketch.reader.Token(s, k); sc.sketch.doc.Size() > w.maxSize {
		return w.fault(s.Position(), "without its records this envelope is larger than the limit on a record, and a property's XPath needs it whole; "+
			"give that property a plain path")
	}
	return nil
}

// askRecord adds the values of a record's queries.
func (sc *scope) askRecord(body []byte, values []message.Value) ([]message.Value, error) {
	sc.beginSketch()
	sc.sketch.scanner.ResetBytes(body, scan.Options{MaxSize: scan.LargestMaxSize})
	if err := sc.sketch.reader.Read(&sc.sketch.scanner, &sc.sketch.doc); err != nil {
		return values, errors.New(err.(*scan.Error).Cause) //nolint:errorlint // as Read says
	}
	return sc.sketch.ask(sc.spec.Queries, values)
}

func (k *sketch) ask(queries []catalog.Query, values []message.Value) ([]message.Value, error) {
	var places message.Places
	for _, q := range queries {
		v, err := k.context.Evaluate(q.Expr, &k.doc)
		if err != nil {
			return values, err
		}
		text := q.Property.Type.Normalize([]byte(v.String()))
		if v.Type == xpath.NodeSet && len(v.Nodes) == 0 || len(text) == 0 && q.Property.Type.Family != xsd.Textual {
			continue
		}
		if err := q.Property.Check(text); err != nil {
			return values, err
		}
		values = addValue(values, &places, q.Property, text)
	}
	return values, nil
}
