package btproj

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/folder"
)

// An Index is the projects and artefacts under some folders.
type Index struct {
	// Projects include those that the others refer to, wherever they are.
	Projects []*Project
	// Files are the artefacts under the folders, in a project or not.
	Files []string
	// Problems say why projects or folders could not be read.
	Problems []error

	seen map[string]bool
}

// maxEntries bounds the walk of one folder, which may turn out to be a whole disk.
const maxEntries = 200_000

// Scan indexes files and folders, leaving out hidden folders and what a build writes.
func Scan(paths ...string) *Index {
	x := &Index{seen: map[string]bool{}}
	for _, path := range paths {
		x.Add(path)
	}
	return x
}

// Add indexes one more file or folder.
func (x *Index) Add(root string) {
	if info, err := os.Stat(root); err == nil && !info.IsDir() {
		x.addFile(root)
		return
	}
	problems := Walk(root, x.first, x.addFile)
	x.Problems = append(x.Problems, problems...)
}

// Walk visits the files under a folder, but for hidden folders, what a build writes and the folders that enter refuses.
// It returns why it could not visit all the rest.
func Walk(root string, enter func(dir string) bool, visit func(file string)) (problems []error) {
	entries := 0
	_ = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error { // it returns no error
		path := filepath.Join(root, name)
		switch entries++; {
		case err != nil:
			problems = append(problems, fmt.Errorf("cannot read %s: %w", path, err))
		case entries > maxEntries:
			problems = append(problems, fmt.Errorf("only the first %d files of %s were searched; name a smaller folder", maxEntries, root))
			return fs.SkipAll
		case !entry.IsDir():
			visit(path)
		case name != "." && (entry.Name()[0] == '.' || entry.Name() == "bin" || entry.Name() == "obj"), !enter(path):
			return fs.SkipDir
		}
		return nil
	})
	return problems
}

// AddProjectsOf indexes the projects in the nearest folder above a file that has any.
func (x *Index) AddProjectsOf(file string) {
	for _, dir := range Around(file) {
		if !x.first(filepath.Join(dir, "*")) {
			return
		}
		entries, _ := os.ReadDir(dir) // one that cannot be read holds nothing
		entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return !isProject(e.Name()) })
		for _, entry := range entries {
			x.addFile(filepath.Join(dir, entry.Name()))
		}
		if len(entries) > 0 {
			return
		}
	}
}

func (x *Index) first(path string) bool {
	key := folder.Absolute(path)
	known := x.seen[key]
	x.seen[key] = true
	return !known
}

func (x *Index) addFile(path string) {
	if KindOf(path) != "" && x.first(path) {
		x.Files = append(x.Files, path)
	} else if isProject(path) && x.first(path) {
		p, err := Read(path)
		if err != nil {
			x.Problems = append(x.Problems, err)
			return
		}
		x.Projects = append(x.Projects, p)
		for _, other := range p.References {
			x.addFile(other)
		}
	}
}

// ErrNotFound is in the error of a Find that has no candidate.
var ErrNotFound = errors.New("no project declares it, and no file has its name")

// Find returns the file of a type, whose name may be followed by +Root and by a comma and its assembly.
// If no project declares the type, it is the file of that name whose path is most like the type's namespace.
func (x *Index) Find(kind Kind, typeName string) (string, error) {
	name, assembly, _ := strings.Cut(typeName, ",")
	name, _, _ = strings.Cut(strings.TrimSpace(name), "+")
	assembly, _, _ = strings.Cut(strings.TrimSpace(assembly), ",")
	var best []string
	most := -1
	offer := func(path string, score int) {
		if score > most {
			best, most = nil, score
		}
		if score == most && !slices.ContainsFunc(best, func(other string) bool { return sameContent(path, other) }) {
			best = append(best, path)
		}
	}
	for _, p := range x.Projects {
		for _, item := range p.Items {
			if item.Kind == kind && item.Type == name && !item.Missing {
				offer(item.Path, likeness(assembly, p.Assembly))
			}
		}
	}
	if len(best) == 0 {
		last := name[strings.LastIndexByte(name, '.')+1:]
		for _, path := range x.Files {
			if KindOf(path) == kind && strings.EqualFold(strings.TrimLeft(identifier(stem(path)), "_"), strings.TrimLeft(last, "_")) {
				offer(path, likeness(name, folder.Absolute(path)))
			}
		}
	}
	switch len(best) {
	case 0:
		return "", fmt.Errorf("cannot find %s: %w", name, ErrNotFound)
	case 1:
		return best[0], nil
	}
	return "", fmt.Errorf("%s could be %s; remove one, or name a folder that holds only the right one", name, strings.Join(best, " or "))
}

// likeness scores a path by the parts of a dotted name that it holds, and above all by those that end it.
func likeness(dotted, path string) (score int) {
	words := func(s string) []string { return strings.Split(strings.ToLower(identifier(s)), "_") }
	wanted, held := words(dotted), words(path)
	if KindOf(path) != "" {
		held = held[:len(held)-1]
	}
	for i, ending := 1, true; i <= len(wanted); i++ {
		word := wanted[len(wanted)-i]
		if ending = ending && i <= len(held) && held[len(held)-i] == word; ending {
			score += 100
		} else if slices.Contains(held, word) {
			score++
		}
	}
	return score
}

func sameContent(a, b string) bool {
	first, err := os.ReadFile(a)
	second, otherErr := os.ReadFile(b)
	return err == nil && otherErr == nil && bytes.Equal(first, second)
}

// Around returns the folders in which to look for what a file refers to, nearest first: its own and
// those above, as far as its solution's. With no solution, they end one above its project's, or else two above its own.
func Around(file string) (folders []string) {
	dir, keep, inProject := filepath.Dir(file), 3, false
	for range 8 {
		if parent := filepath.Dir(folder.Absolute(dir)); len(folders) > 0 && filepath.Dir(parent) == parent {
			break // the root, or a folder such as /home
		}
		folders = append(folders, dir)
		entries, _ := os.ReadDir(dir) // one that cannot be read holds nothing
		for _, entry := range entries {
			if strings.EqualFold(filepath.Ext(entry.Name()), ".sln") {
				return folders
			} else if isProject(entry.Name()) && !inProject {
				keep, inProject = len(folders)+1, true
			}
		}
		dir = filepath.Join(dir, "..")
	}
	return folders[:min(keep, len(folders))]
}
