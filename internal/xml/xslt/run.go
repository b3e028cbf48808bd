package xslt

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/xpath"
)

// A Transformer runs a stylesheet on one document after another, reusing its memory.
type Transformer struct {
	// Params gives strings to the stylesheet's parameters, by their local names.
	Params map[string]string
	// Message, unless nil, is given the text of each xsl:message that does not terminate.
	Message func(text string)
	// Output starts as the stylesheet's.
	Output Output

	run run
}

type run struct {
	xpath.Context
	*Transformer
	sheet *Stylesheet
	ctx   context.Context

	reader  xpath.Reader
	source  xpath.Document
	current xpath.Node
	rule    *rule
	at      int // the place of what is being done

	variables []xpath.Value
	level
	next      tailCall
	arguments []argument
	globals   []globalValue

	out        *writer
	serialiser serialiser
	writers    []*writer // the first is for the result, and the rest for fragments within fragments
	nesting    int
	documents  int // how many have been numbered

	loaded   map[string]*loaded
	resolved map[[2]string]string // paths, by the file and the reference that led to them
	counters map[series]*counter
	collators
	states []state
}

type globalValue struct {
	xpath.Value
	begun, known bool
}

func runOf(c *xpath.Context) *run { return c.Host.(*run) }

// Transformer returns a new one.
func (s *Stylesheet) Transformer() *Transformer {
	t := &Transformer{Output: s.Output}
	r := &t.run
	r.Transformer, r.Host, r.sheet, r.reader.Strip = t, r, s, s.strip
	r.globals, r.writers = make([]globalValue, len(s.globals)), []*writer{{sink: &r.serialiser}}
	r.loaded, r.collators, r.counters = map[string]*loaded{}, collators{}, map[series]*counter{}
	r.resolved, r.Stopped = map[[2]string]string{}, func() bool { return r.ctx.Err() != nil }
	return t
}

// A Result describes what a transformation wrote.
type Result struct {
	Method string
	// Source is the name of the source's root element, and Root that of the first one written, or nil.
	Source, Root *xpath.Name
	// Empty means that it is XML with no element and no text, and Raw that some of it was not escaped.
	Empty, Raw bool
	// Document means that it is sure to be one well-formed element, with nothing around it but comments and the like.
	Document bool
}

// Transform reads the scanner's document and appends the result to dst. Path is the source's, if it
// has one. The error is a *scan.Error if the source is at fault, and otherwise an *Error or the context's.
func (t *Transformer) Transform(ctx context.Context, dst []byte, source *scan.Scanner, path string) (_ []byte, _ Result, err error) {
	r := &t.run
	r.reset(ctx)
	r.reader.Expect = sizeOf(path)
	if err := r.reader.Read(source, &r.source); err != nil {
		return dst, Result{}, err
	}
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case *xpath.Error:
			where := r.sheet.places[r.at]
			err = cmp.Or(ctx.Err(), error(&Error{where.file, where.line, failure.Cause}))
		default:
			panic(failure)
		}
	}()
	r.source.Path, r.source.Serial, r.Limit = path, r.serial(), min(Allowance+Ratio*r.source.Size(), xpath.MaxDocument)
	r.out.reset(r.Limit)
	r.serialiser.begin(dst, &t.Output, r.Limit, r.source.Size()*2/3)
	r.Node, r.current, r.Position, r.Size = r.source.Root(), r.source.Root(), 1, 1
	for _, g := range r.sheet.globals {
		if g.acts {
			r.global(g)
		}
	}
	r.follow(r.best(r.sheet.start, 0, math.MaxInt), r.sheet.start, nil)
	out, result := r.serialiser.finish(r.Halves)
	for n := range r.source.Root().Children {
		if n.Kind() == xpath.Element {
			result.Source = n.Name()
		}
	}
	return out, result, nil
}

func (r *run) reset(ctx context.Context) {
	r.Reset()
	r.reader.Names.Trim()
	r.ctx, r.rule, r.at, r.level, r.next, r.nesting, r.documents, r.out = ctx, nil, 0, level{}, tailCall{}, 0, 0, r.writers[0]
	r.variables, r.arguments = r.variables[:0], r.arguments[:0]
	clear(r.globals)
	clear(r.counters)
	for i := range r.states {
		r.states[i].used = false
	}
	r.forgetDocuments()
}

func (r *run) serial() int {
	r.documents++
	return r.documents
}

// focus is what an instruction that moves through nodes must put back.
type focus struct {
	node, current  xpath.Node
	position, size int
}

func (r *run) focus() focus { return focus{r.Node, r.current, r.Position, r.Size} }

func (r *run) restore(f focus) {
	r.Node, r.current, r.Position, r.Size = f.node, f.current, f.position, f.size
}

// each does something with each node as the current one.
func (r *run) each(nodes []xpath.Node, do instruction) {
	outer, mark := r.focus(), r.Mark()
	for i, n := range nodes {
		r.restore(focus{n, n, i + 1, len(nodes)})
		r.Step()
		do(r)
		r.Release(mark)
	}
	r.restore(outer)
}

// checkTable bounds what is worked out for a document's nodes.
func (r *run) checkTable(what string, size int, doc *xpath.Document) {
	if limit := Allowance + Ratio*max(doc.Size(), r.source.Size()); size > limit {
		xpath.Fail("%s have passed the limit of %d MiB; make them shorter or fewer", what, limit>>20)
	}
}

func (r *run) global(g *global) *xpath.Value {
	v := &r.globals[g.slot]
	if v.known {
		return &v.Value
	} else if v.begun {
		xpath.Fail("$%s is defined by way of itself", g.name.Local)
	}
	if text, given := r.Params[g.name.Local]; given && g.param {
		v.Value = xpath.Value{Type: xpath.String, Text: text}
	} else {
		outer, mark, at, level := r.focus(), r.Mark(), r.at, r.enter(&g.frame)
		r.restore(focus{r.source.Root(), r.source.Root(), 1, 1})
		v.begun = true
		v.Value = g.value(r)
		v.Nodes, r.at = slices.Clone(v.Nodes), at
		r.leave(level)
		r.Release(mark)
		r.restore(outer)
	}
	v.known = true
	return &v.Value
}

// capture runs a body into a fragment. If within names an instruction, only text may be written.
func (r *run) capture(body instruction, within string) xpath.Value {
	if r.nesting++; r.nesting == len(r.writers) {
		r.writers = append(r.writers, &writer{sink: new(treeSink)})
	}
	outer, w, mark := r.out, r.writers[r.nesting], r.Mark()
	sink := w.sink.(*treeSink)
	sink.begin(&r.reader.Names, outer.unfinished(), r.Limit)
	sink.expect(0)
	w.reset(r.Limit)
	w.onlyText, r.out = within, w
	body(r)
	r.out, r.nesting = outer, r.nesting-1
	r.Release(mark)

	root := sink.Finish()
	v := xpath.Value{Type: xpath.Fragment, Text: root.Value(), Tree: root.Doc}
	if within != "" || root.Doc.PlainText() {
		return r.textFragment(r.Keep(append(r.Buffer(len(v.Text)), v.Text...)), root.Hollow())
	}
	r.Hold(root.Doc.Size())
	sink.doc = nil
	v.Tree.Serial, v.Tree.Path = r.serial(), r.sheet.places[r.at].file
	return v
}

// textFragment is one that needs no tree, unless node-set() asks. Hollow means that it was written to, even if it is empty.
func (r *run) textFragment(text string, hollow bool) xpath.Value {
	v := xpath.Value{Type: xpath.Fragment, Text: text}
	if hollow {
		v.Number = 1
	}
	if r.sheet.opensFragments {
		v.Tree = new(xpath.Document) // which all copies of the value share
	}
	return v
}
