package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/adapter/macro"
	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/crashpoint"
	"github.com/sheaf-engine/sheaf/internal/filter"
	"github.com/sheaf-engine/sheaf/internal/message"
)

// A Target writes files into a folder.
type Target struct {
	*Adapter
	settings config.FileTarget
	place
	name macro.Pattern

	// On a server, temporary names the staged files. By batch, traces has a trace, and litter those still to be swept up.
	temporary      temporary
	traces, litter sync.Map
}

// A plan lists the files that a batch makes or adds to. A new file is written whole
// in the batch's stage, a hidden folder, and then moved out. So one that is no longer
// there was delivered, even if a consumer has taken it since.
type plan struct {
	Folder    string    `json:"folder"`
	Overwrite bool      `json:"overwrite,omitzero"`
	Append    bool      `json:"append,omitzero"`
	Separator []byte    `json:"separator,omitzero"`
	Files     []output  `json:"files"`
	Temporary temporary `json:"temporary,omitzero"`
}

type output struct {
	Name []byte `json:"name"`
	// Runs are its messages: pairs of a first index and a count.
	Runs []int `json:"runs"`
	// Exists means that they go at Offset in a file that is there already.
	Exists bool  `json:"exists,omitzero"`
	Offset int64 `json:"offset,omitzero"`
	Length int64 `json:"length,omitzero"`
}

func (o *output) add(i int) {
	if n := len(o.Runs); n > 0 && o.Runs[n-2]+o.Runs[n-1] == i {
		o.Runs[n-1]++
	} else {
		o.Runs = append(o.Runs, i, 1)
	}
}

func (o *output) messages(yield func(int) bool) {
	for run := range slices.Chunk(o.Runs, 2) {
		for i := range run[1] {
			if !yield(run[0] + i) {
				return
			}
		}
	}
}

// FormerTarget can only finish what a port that is gone had planned.
func (a *Adapter) FormerTarget() *Target { return &Target{Adapter: a} }

// Target checks a port's settings.
func (a *Adapter) Target(settings *config.FileTarget, lookup filter.Lookup) (*Target, error) {
	name, err := parseName(settings.FileName, lookup)
	if err != nil {
		return nil, settings.Errorf("name", "%v", err)
	}
	t := &Target{Adapter: a, settings: *settings, place: a.placeOf(a.folder(settings.Path)), name: name, temporary: temporary(settings.Temporary)}
	if settings.Mode != config.Append {
		if t.settings.Separator = ""; settings.Has("separator") {
			return nil, settings.Errorf("separator", "a separator is only for mode: append; set that, or remove it")
		}
	}
	return t, nil
}

// Address is the port's, as BTS.OutboundTransportLocation gives it.
func (t *Target) Address() string { return t.sys.Show(filepath.Join(t.dir, t.settings.FileName)) }

// Name returns the file that a message would go to now.
func (t *Target) Name(m *message.Message) (string, error) {
	name, err := nameOf(t.name, nil, m)
	return t.sys.Show(filepath.Join(t.settings.Path, string(name))), err
}

// Collides reports whether the records of one batch are bound to get the same name.
func (t *Target) Collides() bool {
	return t.settings.Mode != config.Append && !slices.ContainsFunc(t.name, func(p macro.Piece) bool { return p.Property != nil && !p.BaseName })
}

// Meets reports whether one reader would get what both targets write: they append to one file, or make files in one folder.
func (t *Target) Meets(other *Target) bool {
	appends := t.settings.Mode == config.Append || other.settings.Mode == config.Append
	return t.dir == other.dir && (!appends || t.settings.FileName == other.settings.FileName)
}

// Feeds reports whether a source would take what the target writes.
func (t *Target) Feeds(s *Source) bool {
	return t.is(&s.place) && (s.Takes(t.settings.FileName) || t.name[len(t.name)-1].Property != nil)
}

// Hold keeps other batches from the files that an unfinished one appends to.
func (t *Target) Hold(batchID string, data adapter.Plan) {
	var p plan
	if adapter.Decode(data, &p) == nil && p.Append { // Commit will report a failure
		t.mu.Lock()
		defer t.mu.Unlock()
		for _, path := range t.paths(&p) {
			t.reserved[path] = batchID
		}
	}
}

// paths returns the plan's files under the names that all ports know them by.
func (t *Target) paths(p *plan) (paths []string) {
	dir := t.folder(p.Folder)
	if actual, err := filepath.EvalSymlinks(dir); err == nil {
		dir = actual
	}
	for i := range p.Files {
		paths = append(paths, filepath.Join(dir, string(p.Files[i].Name)))
	}
	return paths
}

// Prepare names the files and stages them.
func (t *Target) Prepare(ctx context.Context, b *adapter.Batch) (adapter.Plan, error) {
	prepare := t.prepareLocal
	if t.server != nil {
		prepare = t.prepareLoose
	}
	p, err := prepare(ctx, b)
	if errors.Is(err, adapter.ErrNotTried) {
		return nil, err
	} else if err != nil {
		return nil, cannotWrite(t.sys.Show(t.dir), err)
	}
	return adapter.Encode(t.writer, p), nil
}

func (t *Target) prepareLocal(ctx context.Context, b *adapter.Batch) (*plan, error) {
	p := t.assign(b)
	err := t.sys.Make(t.dir)
	if err == nil && p.Append {
		err = t.reserve(ctx, b.ID, t.paths(p))
	}
	if err == nil {
		err = t.sending(b, p).prepare()
	}
	return p, err
}

func cannotWrite(where string, err error) error {
	if unknown(err) { // which has its own advice
		return err
	}
	return fmt.Errorf("cannot write to %s: %w; check the path, its permissions and the free space", where, reason(err))
}

// MayClash reports whether two messages can be given one name that only one may have.
func (t *Target) MayClash() bool {
	return t.settings.Mode == config.Create && !slices.ContainsFunc(t.name, macro.Piece.IsMessageID)
}

// assign gives each message a file.
func (t *Target) assign(b *adapter.Batch) *plan {
	mode := t.settings.Mode
	p := &plan{Folder: t.settings.Path, Overwrite: mode == config.Overwrite, Append: mode == config.Append, Separator: []byte(t.settings.Separator)}
	p.Temporary = t.temporary
	pattern, byName, last := t.name.At(time.Now()), map[string]int{}, -1
	mayClash := t.MayClash()
	var name []byte
	for i := range b.Messages {
		if b.Messages[i].Err != nil {
			continue
		}
		var err error
		if name, err = nameOf(pattern, name, &b.Messages[i].Message); err != nil {
			b.Fail(i, adapter.Refused.Wrap(err))
			continue
		}
		if mayClash && t.taken(string(name), byName) { // found now, it costs no writing
			b.Fail(i, exists(t.sys.Show(filepath.Join(t.dir, string(name)))))
			continue
		}
		if last < 0 || !p.Append || string(name) != string(p.Files[last].Name) {
			var known bool
			if last, known = byName[string(name)]; !known {
				if last, p.Files = len(p.Files), append(p.Files, output{Name: slices.Clone(name)}); p.Append || mayClash {
					byName[string(name)] = last
				}
			}
		}
		p.Files[last].add(i)
	}
	return p
}

func (t *Target) taken(name string, planned map[string]int) bool {
	if _, twice := planned[name]; twice || t.server != nil { // which is asked as each is moved, many at once
		return twice
	}
	_, err := os.Lstat(filepath.Join(t.dir, name))
	return err == nil
}

func exists(path string) error {
	return fmt.Errorf("%s exists already; take it away, put %%MessageID%% in the name, or choose mode: append or overwrite", path)
}

// Commit moves new files into place, and appends to the others.
func (t *Target) Commit(ctx context.Context, b *adapter.Batch, data adapter.Plan) error {
	var p plan
	if err := adapter.Decode(data, &p); err != nil {
		return err
	}
	s := t.sending(b, &p)
	for i := 0; b.Repeat && i < len(b.Messages); i++ {
		b.Messages[i].Err = adapter.ErrNotTried
	}
	_, err := t.sys.Lstat(s.stage)
	if s.stageGone = absent(err); err != nil && !s.stageGone {
		return cannotWrite(t.sys.Show(s.dir), err)
	}
	each := t.sys.Each
	if b.Ordered || p.Overwrite && !slices.ContainsFunc(t.name, macro.Piece.IsMessageID) {
		each = inTurn
	}
	err = each(len(p.Files), func(i int) error {
		if err := adapter.Fenced(ctx); err != nil {
			return err
		} else if err := s.commit(ctx, i); err != nil {
			return cmp.Or(adapter.Fenced(ctx), cannotWrite(t.sys.Show(s.path(i)), err))
		}
		crashpoint.Reach("file-written")
		return nil
	})
	if err != nil {
		return err
	}
	if b.Receipt = t.sys.Show(s.dir); len(p.Files) == 1 {
		b.Receipt = t.sys.Show(s.path(0))
	}
	dirs := []string{s.dir, s.stage}
	if t.server != nil {
		if dirs[1] = filepath.Dir(s.stage); int(s.moved.Load()) == len(p.Files) {
			t.traces.Store(b.ID, onlyMarker)
		}
	}
	for _, dir := range slices.Compact(dirs) {
		if s.moved.Load() == 0 {
			break
		} else if err := t.sys.Sync(dir); err != nil {
			return cannotWrite(t.sys.Show(s.dir), err)
		}
	}
	return nil
}

// LetGo implements adapter.BatchKeeper.
func (t *Target) LetGo(batchID string) {
	t.traces.Delete(batchID)
	t.unreserve(batchID)
}

// Forget removes the stage.
func (t *Target) Forget(_ context.Context, batchID string, data adapter.Plan) error {
	t.unreserve(batchID)
	var p struct {
		Folder    string    `json:"folder"`
		Temporary temporary `json:"temporary"`
	}
	if p.Folder, p.Temporary = t.settings.Path, t.temporary; data != nil {
		if err := adapter.Decode(data, &p); err != nil {
			return err
		}
	}
	if p.Folder == "" {
		return nil
	} else if t.server != nil {
		return t.forgetLoose(p.Temporary, batchID)
	}
	stage := stageOf(t.folder(p.Folder), batchID)
	if _, err := os.Lstat(stage); absent(err) {
		return nil
	} else if err := os.RemoveAll(stage); errors.Is(err, fs.ErrPermission) {
		return nil
	} else if err != nil {
		return err
	}
	return t.sys.Sync(filepath.Dir(stage)) // or a power cut could bring it back for good
}
