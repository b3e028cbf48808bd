package importer

import (
	"cmp"
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/folder"
	"github.com/sheaf-engine/sheaf/internal/lazy"
)

// A PathRule says where a folder of the binding file is on this machine, with all that is under it.
type PathRule struct{ From, To string }

// ParsePathRule reads FROM=TO.
func ParsePathRule(text string) (PathRule, error) {
	from, to, _ := strings.Cut(text, "=")
	if from == "" || to == "" {
		return PathRule{}, errors.New(`expected a folder of the binding file, =, and where that is now, as in 'C:\Drop=/srv/drop'`)
	}
	return PathRule{strings.TrimRight(folder.Slashed(from), "/"), filepath.ToSlash(to)}, nil
}

var (
	onWindows   = lazy.Regexp(`^([A-Za-z]:|//)`)
	oddInFolder = strings.NewReplacer(":", "", "%", "_", "$", "", "?", "", "*", "")
)

const longestFolder, unknownFolder = 1024, "folders/unknown"

// folder converts one. A drive or a share that no rule places becomes a folder inside the
// application, on Windows too, so that a trial never takes the files that BizTalk waits for.
func (im *importer) folder(p *part, was string) (n *node, inside string) {
	if len(was) > longestFolder {
		p.hold("expected a folder of at most %d bytes but found %d; give it one", longestFolder, len(was))
		return text("path", unknownFolder), ""
	}
	dir, rule := folder.Slashed(was), PathRule{}
	for _, r := range im.Paths {
		if prefix := r.From + "/"; len(r.From) >= len(rule.From) && len(dir)+1 >= len(prefix) && strings.EqualFold((dir + "/")[:len(prefix)], prefix) {
			rule = r
		}
	}
	base, rest := "", dir
	switch {
	case rule.To != "":
		base, rest = rule.To, dir[min(len(dir), len(rule.From)):]
	case onWindows().MatchString(dir):
		base = "folders"
		rest = replace(path.Clean("/"+dir), token(), true, func(name string) string { return "${" + name + "}" }, oddInFolder.Replace)
	}
	if base != "" {
		dir = im.spellOnce(base, rest)
	}
	if dir == "" {
		p.hold("the binding file gives it no folder; give it one")
		dir = unknownFolder
	}
	fromEnvironment := func(name string) string {
		return im.variable(name, "the folder, or part of one, that the binding file calls "+name)
	}
	if n = text("path", dir); token().MatchString(dir) {
		n = expanded("path", replace(dir, token(), true, fromEnvironment, same), token().ReplaceAllString(dir, "_$1$2$3"))
	} else if filepath.IsLocal(dir) {
		inside = dir
	}
	if dir != folder.Slashed(was) && was != "" {
		n.beside = "was " + was
	}
	return n, inside
}

// spellOnce joins two parts of a path. Folders in the second that Windows took for one stay one, in their first spelling.
func (im *importer) spellOnce(base, rest string) string {
	for name := range strings.SplitSeq(rest, "/") {
		dir := path.Join(base, name)
		if strings.HasPrefix(base, "//") {
			dir = "/" + dir
		}
		key := strings.ToLower(dir)
		base = cmp.Or(im.folders[key], dir)
		im.folders[key] = base
	}
	return base
}

// split cuts an address into its folder and its mask or name, which the setting of that key has again.
func (t transport) split(key, usual string) (dir, name string) {
	cut := strings.LastIndexAny(t.address, `\/`)
	dir, name = t.address[:max(cut, 0)], t.address[cut+1:]
	switch again := t.text(key); {
	case cut < 0 && token().FindString(name) == name && name != "": // a deployment gives all of the address
		t.part.note("%s stood for both the folder and the name; now it is the folder alone", name)
		dir, name = name, ""
	case token().FindString(name) == name && again != "":
		name = again
	case again != "" && !strings.EqualFold(again, name):
		t.part.note("its address ends in %s but its %s is %s; the address is followed", name, key, again)
	}
	if t.text("Username") != "" {
		t.part.todo("it signed in to its share; mount that with those credentials, and give the path")
	}
	t.ignore("Password FilePath")
	return dir, cmp.Or(name, t.text(key), usual)
}

func (im *importer) fileSource(t transport) *node {
	was, mask := t.split("FileMask", "*.xml")
	dir, inside := im.folder(t.part, was)
	if inside != "" && !slices.Contains(im.Folders, inside) {
		im.Folders = append(im.Folders, inside)
	}
	t.ignore("PollingInterval RenameReceivedFiles BatchSize BatchSizeInBytes FileNetFailRetryCount FileNetFailRetryInt " +
		"RemoveReceivedFileRetryCount RemoveReceivedFileDelay RemoveReceivedFileMaxInterval")
	t.noteRest("the adapter")
	return group("file", dir, t.part.mask(mask))
}

func (p *part) mask(mask string) *node {
	if p.noteTokens("mask", mask); mask == "*.*" { // which on Windows takes names without a dot too
		mask = "*"
	}
	return text("mask", mask)
}

var (
	macro      = lazy.Regexp(`(?i)(%(?:MessageID|SourceFileName|datetime|datetime_bts2000|datetime\.tz|time|time\.tz)%)`)
	partyMacro = lazy.Regexp(`(?i)%(Source|Destination)Party(Qualifier)?%`)
	otherMacro = lazy.Regexp(`%[\w.]+%`)
)

func (p *part) fileName(name string) *node {
	p.noteTokens("file name", name)
	name = replace(name, macro(), true, same, func(text string) string { // BizTalk leaves any other % in the name
		if party := partyMacro().FindString(text); party != "" {
			p.hold("sheaf has no parties, for %s in its file name; name a promoted property instead, as %%Name%%", party)
		} else if other := otherMacro().FindString(text); other != "" {
			p.note("%s is no macro of BizTalk's, so it stays in the file name; with single %% signs, sheaf would take it for a property", other)
		}
		return strings.ReplaceAll(text, "%", "%%")
	})
	return text("name", name)
}

func (im *importer) fileTarget(t transport) *node {
	was, name := t.split("FileName", "%MessageID%.xml")
	dir, _ := im.folder(t.part, was)
	n := group("file", dir, t.part.fileName(name))
	switch t.number("CopyMode", 1) {
	case 0:
		n.add(text("mode", config.Append), text("separator", ""))
	case 1:
	case 2:
		n.add(text("mode", config.Overwrite))
	default:
		t.unreadable("CopyMode", "0, 1 or 2")
	}
	t.ignore("UseTempFileOnWrite AllowCacheOnWrite")
	t.noteRest("the adapter")
	return n
}
