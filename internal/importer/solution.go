package importer

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/btproj"
	"github.com/sheaf-engine/sheaf/internal/folder"
	"github.com/sheaf-engine/sheaf/internal/lazy"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

// A solution is the files that an import works from. Their paths are absolute.
type solution struct {
	*btproj.Index
	// named are the binding files that the user gave, and found those that lie about.
	named, found []string
	// declared has the .NET names that projects give each file.
	declared map[string][]string
}

func isA(path, extension string) bool { return strings.EqualFold(filepath.Ext(path), extension) }

func openSolution(paths []string) (*solution, error) {
	s := &solution{Index: btproj.Scan(), declared: map[string][]string{}}
	var homes []string // where binding files may be
	for _, given := range paths {
		info, err := os.Stat(given)
		if err != nil {
			return nil, fmt.Errorf("cannot read the solution: %w", err)
		}
		switch path := folder.Absolute(given); {
		case info.IsDir():
			s.Add(path)
			homes = append(homes, path)
		case isA(path, ".sln"):
			err, homes = s.addProjects(path), append(homes, filepath.Dir(path))
		case isA(path, ".btproj"):
			_, err = btproj.Read(given)
			s.Add(path)
			homes = append(homes, home(path))
		case btproj.KindOf(path) != "":
			s.Add(path)
		case isA(path, ".msi"):
			err = fmt.Errorf("%s holds compiled assemblies, which sheaf cannot read; give the solution's source, and bindings exported as XML", given)
		default:
			s.named = append(s.named, path)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(s.named) == len(paths) {
		s.Add(home(s.named[0]))
	} else if len(s.named) == 0 {
		s.findBindings(homes)
	}
	for _, p := range s.Projects {
		if len(p.Items) == 0 { // as in the projects of BizTalk 2006, which are not MSBuild's
			s.Add(filepath.Dir(p.Path))
		}
		for _, item := range p.Items {
			s.declared[item.Path] = append(s.declared[item.Path], item.Type)
		}
	}
	return s, nil
}

// home is the folder of the solution that a file lies in, or else the file's own.
func home(file string) string {
	for _, dir := range btproj.Around(file) {
		entries, _ := os.ReadDir(dir) // one that cannot be read holds nothing
		if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return isA(e.Name(), ".sln") }) {
			return dir
		}
	}
	return filepath.Dir(file)
}

var listedProject = lazy.Regexp(`(?im)^\s*Project\(.*?\)\s*=\s*".*?"\s*,\s*"([^"]+\.btproj)"`)

func (s *solution) addProjects(sln string) error {
	text, err := head(sln, btproj.MaxSize)
	if err != nil {
		return err
	}
	listed, finder := listedProject().FindAllStringSubmatch(text, -1), folder.Finder{}
	for _, m := range listed {
		if path, ok := finder.Find(filepath.Dir(sln), folder.Slashed(m[1])); ok {
			s.Add(path)
		} else {
			s.Problems = append(s.Problems, fmt.Errorf("%s lists the project %s, which is not there; supply it", filepath.Base(sln), m[1]))
		}
	}
	if len(listed) == 0 {
		s.Add(filepath.Dir(sln))
	}
	return nil
}

// head returns the start of a file, as far as that is text.
func head(path string, size int64) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	decoded, _ := scan.Decode(f)
	text, _ := io.ReadAll(io.LimitReader(decoded, size))
	return string(text), nil
}

var bindingRoot = lazy.Regexp(`(?s)^(\s|<\?.*?\?>|<!--.*?-->)*<BindingInfo[\s>]`)

func (s *solution) findBindings(homes []string) {
	for _, top := range homes {
		_ = btproj.Walk(top, func(string) bool { return true }, func(path string) { // the index reports what cannot be read
			if isA(path, ".xml") && isFile(path) && !slices.Contains(s.found, path) {
				if text, _ := head(path, 8<<10); bindingRoot().MatchString(text) {
					s.found = append(s.found, path)
				}
			}
		})
	}
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// artefacts returns the files of a kind that BizTalk would have built: those that
// projects list, and those outside any project unless they are copies of the former.
func (s *solution) artefacts(kind btproj.Kind) (files []string) {
	listed := map[string]bool{}
	for path := range s.declared {
		if btproj.KindOf(path) == kind && isFile(path) {
			files, listed[strings.ToLower(filepath.Base(path))] = append(files, path), true
		}
	}
	for _, path := range s.Files {
		inProject := func(p *btproj.Project) bool { return len(p.Items) > 0 && within(filepath.Dir(p.Path), path) }
		if btproj.KindOf(path) == kind && isFile(path) && !listed[strings.ToLower(filepath.Base(path))] && !slices.ContainsFunc(s.Projects, inProject) {
			files = append(files, path)
		}
	}
	slices.Sort(files)
	return files
}

func within(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

var errMissing = errors.New("it is not in the solution; add its project's folder to the import")

// find returns the file of a .NET type. A file's name is no evidence if its project gives it another type.
func (s *solution) find(kind btproj.Kind, qualified string) (string, error) {
	path, err := s.Find(kind, qualified)
	name, _, _ := strings.Cut(typeOf(qualified), "+")
	if types := s.declared[path]; errors.Is(err, btproj.ErrNotFound) || len(types) > 0 && !slices.Contains(types, name) {
		return "", errMissing
	}
	return path, err
}

// typeName is what a project calls a file, or else the file's own name.
func (s *solution) typeName(path string) string {
	if types := s.declared[path]; len(types) > 0 {
		return types[0]
	}
	return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
}
