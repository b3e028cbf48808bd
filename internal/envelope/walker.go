package envelope

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/valid"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// MaxEnvelopeDepth bounds how deep in a document an envelope may start, since each
// record carries the context of all those around it.
const MaxEnvelopeDepth = 100

// A walker follows tokens through envelopes to their records. It can stop at any
// token and go on later. Whatever no path leads into, it has the scanner skip.
type walker struct {
	opts    *Options
	maxSize int
	types   resolver

	out    *message.Builder
	budget int // the size of out at which walk pauses

	levels []level // the document, then each open element that is not being skipped
	scopes []scope // open envelopes, outermost first, then the open record
	skipTo int     // depth that the scanner is skipping to, or -1
	promoter
	shapes   []*bodyShapes
	replayer valid.Validator

	record  openRecord
	answers []message.Value // to its queries
	loose   looseText
	ahead   []byte // processing instructions before a root element
	count   int64
	strays  strays

	guessing  bool
	reached   guess
	envelopes []*message.Envelope // opened during a guess
}

type level struct {
	watches, captures int  // how many there were before this element
	body              bool // its children are records or envelopes
	root              bool // it opened the innermost scope
	hasChild          bool
	foreign           bool          // it stands in an envelope whose schema does not declare it
	secondBody        bool          // it is foreign, and has the body's name
	wildcard          *xsd.Wildcard // that the envelope's schema has among its children
}

type openRecord struct {
	open         bool
	messageType  string
	offset       int64
	level, depth int
	watched      bool // an envelope has a property inside it
	fault        *message.Fault
}

func newWalker(opts *Options) *walker { return new(walker).begin(opts) }

// begin readies one that is zero.
func (w *walker) begin(opts *Options) *walker {
	w.opts, w.maxSize, w.types.opts = opts, cmp.Or(opts.MaxRecordSize, scan.DefaultMaxSize), opts
	w.reset()
	return w
}

func (w *walker) reset() {
	w.levels, w.scopes, w.skipTo = append(w.levels[:0], level{body: true}), w.scopes[:0], -1
	w.promoter.reset()
	w.record.open, w.loose, w.ahead = false, looseText{raw: w.loose.raw[:0]}, w.ahead[:0]
	w.count, w.strays, w.envelopes, w.answers = 0, strays{}, nil, w.answers[:0]
}

// assume starts a guess between the children of an envelope's body.
func (w *walker) assume(body *catalog.Spec) {
	w.reset()
	if w.guessing = true; body != nil {
		w.openScope(body)
	}
}

// between reports whether the walker is in the state that assume makes, or one as good.
func (w *walker) between(body *catalog.Spec) bool {
	top := &w.levels[len(w.levels)-1]
	if !top.body || w.record.open || w.body() != body || len(w.captures) > 0 || w.loose.solid || len(w.ahead) > 0 ||
		slices.ContainsFunc(w.watches[top.watches:], w.wanted) {
		return false
	}
	w.loose.raw = w.loose.raw[:0]
	return true
}

// body returns the innermost open envelope's spec. No record may be open.
func (w *walker) body() *catalog.Spec {
	if len(w.scopes) == 0 {
		return nil
	}
	return w.scopes[len(w.scopes)-1].spec
}

// envelope returns the innermost open envelope. No record may be open.
func (w *walker) envelope() *message.Envelope {
	if len(w.scopes) == 0 {
		return w.givenEnvelope
	}
	return w.scopes[len(w.scopes)-1].envelope
}

func (w *walker) openEnvelopes() (open []*message.Envelope) {
	for i := range w.scopes {
		if e := w.scopes[i].envelope; e != nil {
			open = append(open, e)
		}
	}
	return open
}

// frontier returns the first record that may yet inherit another property.
func (w *walker) frontier() int64 {
	for i := range w.scopes {
		if sc := &w.scopes[i]; sc.envelope != nil && sc.pending > 0 {
			return sc.envelope.First
		}
	}
	return math.MaxInt64
}

// walkAll starts afresh, and adds to out all the records of a scanner that has its whole input.
func (w *walker) walkAll(s *scan.Scanner, out *message.Builder) error {
	w.reset()
	w.out, w.budget = out, math.MaxInt
	_, err := w.walk(s, nil)
	return err
}

// walk reads until the scanner runs dry or, with full set, until out is over budget.
func (w *walker) walk(s *scan.Scanner, marks *scan.Marks[place]) (full bool, err error) {
	for {
		var k scan.Kind
		switch {
		case w.skipTo < 0:
			if w.dropsSpace() {
				// Where cores share the work, guesses do the replaying, and marks must see start tags.
				if marks == nil && w.replay(s) {
					return true, nil
				}
				s.SkipSpace()
			}
			k = s.Next()
			if len(w.loose.raw) > 0 {
				if err := w.endLooseText(k); err != nil {
					return false, err
				}
			}
		case w.opts.Validate:
			k, err = w.skipValidating(s)
		default:
			k = marks.SkipTo(s, w.skipTo, place{inside: true})
		}
		if err == nil && k != scan.StartTag {
			err = w.show(s, k)
		}
		if err != nil {
			return false, w.withinLimit(s, err)
		}
		switch k {
		case scan.StartTag:
			if err = w.start(s, marks); err == nil {
				err = w.show(s, k)
			}
		case scan.EndTag:
			if err = w.end(s); err == nil && !w.record.open && w.out.Size() > w.budget {
				return true, nil
			}
		case scan.Text, scan.CData:
			err = w.characters(s)
		case scan.ProcInst:
			if s.Depth() == 0 && len(w.ahead) < w.maxSize {
				w.ahead = append(w.ahead, s.Raw()...)
			}
		case scan.More, scan.EOF:
			return false, nil
		case scan.Failed:
			return false, w.notWellFormed(s)
		default:
		}
		if err != nil {
			return false, w.withinLimit(s, err)
		}
	}
}

// show gives the current token to the validator and the sketch, where there are those.
func (w *walker) show(s *scan.Scanner, k scan.Kind) (err error) {
	if w.opts.Validate {
		err = w.validate(s, k)
	}
	if err == nil && w.sketching() {
		err = w.sketch(s, k)
	}
	return err
}

// dropsSpace reports whether nothing would be made of whitespace here.
func (w *walker) dropsSpace() bool {
	return !w.record.open && len(w.captures) == 0 && len(w.loose.raw) == 0 && (!w.opts.Validate && !w.sketching() || w.levels[len(w.levels)-1].body)
}

// withinLimit returns err, unless the open record is over the size limit, which smaller reads would have met first.
func (w *walker) withinLimit(s *scan.Scanner, err error) error {
	if w.record.open && s.Err() == nil && !s.KeptFits() {
		return w.notWellFormed(s)
	}
	return err
}

func (w *walker) start(s *scan.Scanner, marks *scan.Marks[place]) error {
	n := len(w.levels)
	parent := &w.levels[n-1]
	parent.hasChild = true
	inBody, from, to := parent.body, parent.watches, len(w.watches)
	w.levels = append(w.levels, level{})
	w.levels[n].watches, w.levels[n].captures = to, len(w.captures)
	if from < to {
		if err := w.follow(s, from, to); err != nil {
			return err
		}
	}
	if inBody {
		marks.Mark(s, place{body: w.body()})
		if err := w.child(s); err != nil {
			return err
		}
	}
	if !w.record.open && len(w.scopes) > 0 {
		w.levels[n].wildcard = w.body().HeaderWildcards[string(s.Local())]
	}
	if len(w.captures) == 0 && !w.finishedWithRecord() && len(w.watches) == to && !w.levels[n].body {
		if !w.record.open && !inBody && (from < to || w.levels[n-1].foreign || !w.sketching()) {
			w.noteStray(s)
		}
		if !w.sketching() && !w.levels[n].foreign {
			w.skipTo = s.Depth() - 1
		}
	}
	return nil
}

// finishedWithRecord skips the rest of a record once nothing more is wanted from it.
func (w *walker) finishedWithRecord() bool {
	r := &w.record
	if !r.open || r.watched || w.scopes[len(w.scopes)-1].pending > 0 && r.fault == nil {
		return false
	}
	w.levels, w.skipTo = w.levels[:r.level+1], r.depth-1
	return true
}

// child begins an element that stands in a body, or at the top level.
func (w *walker) child(s *scan.Scanner) error {
	t, top := w.types.resolve(s, w.body()), &w.levels[len(w.levels)-1]
	atRoot, outer := s.Depth() == 1 && !w.opts.Whole, w.envelope()
	if t.err != nil && atRoot {
		return &message.Fault{Position: s.Position(), Located: true, Cause: t.err.Error()}
	}
	if t.spec.Envelope && s.Depth() > MaxEnvelopeDepth {
		return w.fault(s.Position(), fmt.Sprintf("this envelope lies deeper than the limit of %d elements; check for missing end tags", MaxEnvelopeDepth))
	}
	top.root = true
	sc := w.openScope(t.spec)
	if w.beginValidation(sc, t.validation); t.spec.Envelope {
		sc.envelope = &message.Envelope{Outer: outer, Type: t.messageType, First: w.count + 1, Promotes: t.spec.Properties}
		sc.start, sc.misnamed, w.ahead = s.Position(), !t.spec.Body[0].Matches(t.name), w.ahead[:0]
		if sc.sketching() {
			sc.pending++ // until it ends
			sc.beginSketch()
		}
		if w.guessing {
			w.envelopes = append(w.envelopes, sc.envelope)
		}
		return w.enterRoot(s)
	}
	r := &w.record
	r.open, r.messageType, r.fault, r.offset = true, t.messageType, nil, s.Offset()
	r.level, r.depth, r.watched = len(w.levels)-1, s.Depth(), len(w.watches) > top.watches
	s.Keep()
	if t.err != nil {
		return w.reject(s.Position(), t.err)
	}
	if sc.pending == 0 {
		return nil
	}
	return w.enterRoot(s)
}

func (w *walker) end(s *scan.Scanner) error {
	w.skipTo = -1
	top := &w.levels[len(w.levels)-1]
	if len(w.captures) > top.captures {
		if err := w.endCaptures(top); err != nil {
			return err
		}
	}
	w.levels, w.watches = w.levels[:len(w.levels)-1], w.watches[:top.watches]
	var err error
	switch {
	case !top.root:
		if len(w.captures) == 0 {
			w.finishedWithRecord()
		}
		return nil
	case w.record.open:
		err = w.endRecord(s)
	default:
		err = w.endEnvelope(s, top)
	}
	if err == nil {
		w.boundary(s, 1)
	}
	return err
}

// boundary notes how far a guess has got, after n more children of a body.
func (w *walker) boundary(s *scan.Scanner, n int) {
	if w.guessing && len(w.levels) == 1 && s.Boundary(n) {
		w.reached.to, w.reached.strays = w.out.Mark(), w.strays
	}
}

func (w *walker) endRecord(s *scan.Scanner) error {
	lines := w.out.Lines()
	if len(w.ahead) > 0 {
		lines, w.ahead = append(lines, w.ahead...), w.ahead[:0]
	}
	start := len(lines)
	lines, ok := s.AppendKept(lines)
	if !ok {
		return w.notWellFormed(s)
	}
	sc := &w.scopes[len(w.scopes)-1]
	asks := len(sc.spec.Queries) > 0
	if asks && w.record.fault == nil {
		var err error
		if w.answers, err = sc.askRecord(lines[start:], w.answers); err != nil && w.reject(s.Position(), err) != nil {
			return w.record.fault
		}
	}
	w.record.open = false
	w.add(w.fillBlanks(s, lines, start), w.record.messageType, w.record.fault)
	if w.record.fault == nil && !asks { // a shape would not ask
		w.learn(s)
	}
	return nil
}

// add closes a record's scope and adds the record, whose body is at the end of lines.
func (w *walker) add(lines []byte, messageType string, fault *message.Fault) {
	sc := &w.scopes[len(w.scopes)-1]
	w.scopes, w.values = w.scopes[:len(w.scopes)-1], w.values[:0]
	for i := range sc.fields { // in the schema's order, however they were found
		if f := &sc.fields[i]; f.valued {
			w.values = addValue(w.values, &sc.places, sc.spec.Fields[i].Property, sc.text[f.from:f.to])
		}
	}
	for _, v := range w.answers {
		w.values = addValue(w.values, &sc.places, v.Property, v.Text)
	}
	w.answers = w.answers[:0]
	for _, v := range w.given {
		w.values = addValue(w.values, &sc.places, v.Property, v.Text)
	}
	w.out.Add(lines, messageType, w.values, w.envelope(), fault)
	w.count++
}

func (w *walker) endEnvelope(s *scan.Scanner, top *level) (err error) {
	sc := &w.scopes[len(w.scopes)-1]
	// An envelope with nothing in it is an empty batch, wherever its body would be.
	if sc.bodies == 0 && (top.hasChild || sc.misnamed) {
		return w.fault(sc.start, NoBody(sc.spec))
	}
	if sc.sketching() {
		sc.sketch.reader.Token(s, scan.EOF)
		if sc.envelope.Values, err = sc.sketch.ask(sc.spec.Queries, sc.envelope.Values); err != nil {
			return w.fault(sc.start, err.Error())
		}
	}
	w.scopes = w.scopes[:len(w.scopes)-1]
	return nil
}
