// Package importer turns a BizTalk solution into an application that uses its schemas and maps where they are.
//
// It reads files and nothing else. Whatever cannot run as it did is held back and named, and the
// engine then checks the draft, so that what it would refuse is held back too (verify.go).
package importer

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/sheaf-engine/sheaf/internal/btproj"
	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/folder"
)

// Options say where the application is to be.
type Options struct {
	// App is its folder, which need not exist.
	App   string
	Paths []PathRule
}

type importer struct {
	Options
	Result
	*solution
	bindings

	catalog         *catalog.Catalog
	propertySchemas func() []propertySchema
	// maps has each one that has been loaded, and why it failed, if it did.
	maps map[string]error
	// folders has the spelling of each stand-in folder, by its name in lower case.
	folders map[string]string
	// differences hold for every port with some pipeline component, so are said once.
	differences []string

	parts                                           []*part
	schemaList, receivePorts, sendPorts, portGroups *node
}

// Import converts the folders, solutions, projects and binding files at paths. It writes nothing.
func Import(paths []string, opts Options) (*Result, error) {
	s, err := openSolution(paths)
	if err != nil {
		return nil, err
	}
	im := newImporter(s, opts)
	if err := im.readBindings(); err != nil {
		return nil, err
	}
	if len(im.Bindings)+len(s.Files)+len(s.declared) == 0 {
		return nil, errors.Join(append(s.Problems,
			fmt.Errorf("expected BizTalk projects, schemas or a binding file in %s but found none; name the solution's folder", and(paths)))...)
	}
	return im.convert()
}

func newImporter(s *solution, opts Options) *importer {
	return &importer{
		Options: opts, solution: s, catalog: new(catalog.Catalog), maps: map[string]error{}, folders: map[string]string{},
		propertySchemas: sync.OnceValue(s.readPropertySchemas), receivePorts: group("receive"), sendPorts: group("send"), portGroups: group("send_groups"),
	}
}

func (im *importer) convert() (*Result, error) {
	im.readSchemas()
	if len(im.Bindings) == 0 {
		im.inventPorts()
	}
	for _, e := range im.receive {
		im.receivePort(e)
	}
	for _, e := range im.send {
		im.sendPort(e)
	}
	for _, e := range im.groups {
		im.portGroup(e)
	}
	im.nameOrchestrations()
	im.nameTheRest()
	if err := im.verify(); err != nil {
		return nil, err
	}
	im.YAML = []byte(im.write(false).String())
	for _, p := range im.parts {
		im.Items = append(im.Items, p.Item)
	}
	return &im.Result, nil
}

func (im *importer) nameTheRest() {
	for _, path := range im.artefacts(btproj.Map) {
		p := im.part("map", im.typeName(path))
		if err := im.loadMap(path); err != nil {
			p.todo("%v", err)
		}
	}
	for _, project := range im.Projects {
		for _, item := range project.Items {
			if item.Missing {
				im.part("project", shown(project.Path)).todo("it lists %s, which is not there; supply it", shown(item.Path))
			}
		}
	}
	for _, problem := range im.Problems {
		im.part("project", "files").todo("%v", problem)
	}
	if len(im.parties) > 0 {
		im.part("parties", and(names(im.parties))).todo("sheaf has no parties or role links; route to their ports by filters")
	}
	if len(im.differences) > 0 {
		im.part("pipelines", "in general").Notes = im.differences
	}
	if i := slices.IndexFunc(im.ports(), func(e *element) bool { return strings.Trim(e.one("Tracking").text(), "0") != "" }); i >= 0 {
		im.part("setting", "Tracking").note("it is not carried over; sheaf keeps every message for its retention, 7 days by default")
	}
}

func (im *importer) write(trial bool) *writer {
	w := &writer{trial: trial}
	w.comment("", "Imported from BizTalk. What needs work is marked TODO; sheaf check verifies the result.")
	for _, path := range im.Bindings {
		w.comment("", "Bindings: "+filepath.Base(path))
	}
	for _, v := range im.Environment {
		w.comment("", "Set "+v.Name+" to "+v.Meaning+".")
	}
	for _, p := range slices.Backward(im.parts) { // locations before their ports
		p.settle()
	}
	for _, p := range im.parts {
		if !p.isPort && !p.Ready {
			w.line(nil, "", "")
			for _, work := range p.Work {
				w.comment("", "TODO: "+p.Kind+" "+p.Name+": "+work)
			}
		}
	}
	for _, section := range []*node{im.schemaList, im.receivePorts, im.sendPorts, im.portGroups} {
		if section != nil && (section.value != nil || len(section.keys) > 0 || section == im.receivePorts) {
			w.line(nil, "", "")
			w.write(section, nil, "")
		}
	}
	return w
}

// shown spells a path for the report.
func shown(path string) string {
	if rel, err := filepath.Rel(folder.Absolute("."), path); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return path
}

// refer spells a path for sheaf.yaml: relative if it is near, so that the two can move together.
func (im *importer) refer(path string) string {
	rel, err := filepath.Rel(folder.Absolute(im.App), path)
	actual, _ := filepath.Rel(resolved(folder.Absolute(im.App)), resolved(path))
	if err != nil || rel != actual || strings.Count(filepath.ToSlash(rel)+"/", "../") > 2 {
		rel = path
	}
	return filepath.ToSlash(rel)
}

// resolved follows the links in as much of a path as exists.
func resolved(path string) string {
	actual, err := filepath.EvalSymlinks(path)
	if parent := filepath.Dir(path); errors.Is(err, os.ErrNotExist) && parent != path {
		return filepath.Join(resolved(parent), filepath.Base(path))
	}
	return actual
}
