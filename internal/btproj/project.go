// Package btproj reads BizTalk projects, to find the file behind a .NET type name.
package btproj

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/sheaf-engine/sheaf/internal/folder"
)

// A Kind of artefact is named by the extension of its files.
type Kind string

// The artefacts that a project compiles to types.
const (
	Schema        Kind = ".xsd"
	Map           Kind = ".btm"
	Pipeline      Kind = ".btp"
	Orchestration Kind = ".odx"
)

// KindOf returns the kind of a file, or "" if it is no artefact.
func KindOf(path string) Kind {
	switch k := Kind(strings.ToLower(filepath.Ext(path))); k {
	case Schema, Map, Pipeline, Orchestration:
		return k
	default:
		return ""
	}
}

// A Project is a .btproj file.
type Project struct {
	Path, Assembly string
	Items          []Item
	// References are the files of the BizTalk projects that it refers to, where they exist.
	References []string
}

// An Item is an artefact that a project compiles.
type Item struct {
	Kind Kind
	// Type is its .NET namespace and name.
	Type, Path string
	// Missing means that there is no file at Path.
	Missing bool
}

type msbuild struct {
	Assembly  string `xml:"PropertyGroup>AssemblyName"`
	Namespace string `xml:"PropertyGroup>RootNamespace"`
	Groups    []struct {
		Entries []entry `xml:",any"`
	} `xml:"ItemGroup"`
}

type entry struct {
	XMLName             xml.Name
	Include             string `xml:",attr"`
	Namespace, TypeName string
}

// Read reads a project of BizTalk 2009 or later.
func Read(path string) (*Project, error) {
	data, err := ReadFile(path)
	if err != nil {
		return nil, err
	}
	var file msbuild
	if err := Decode(data, &file); err != nil {
		return nil, fmt.Errorf("%s: expected a BizTalk project: %w", path, err)
	}
	p, finder := &Project{Path: path, Assembly: cmp.Or(strings.TrimSpace(file.Assembly), stem(path))}, folder.Finder{}
	for _, group := range file.Groups {
		for _, e := range group.Entries {
			if unescaped, err := url.PathUnescape(e.Include); err == nil {
				e.Include = unescaped
			}
			include := folder.Slashed(e.Include)
			at, found := finder.Find(filepath.Dir(path), include)
			switch tag := e.XMLName.Local; {
			case tag == "ProjectReference" && found && isProject(at):
				p.References = append(p.References, at)
			case KindOf(include) != "" && (tag == "Schema" || tag == "Map" || tag == "Pipeline" || tag == "XLang"):
				if !found {
					at = filepath.Join(filepath.Dir(path), include)
				}
				name := strings.TrimSpace(cmp.Or(e.Namespace, file.Namespace)) + "." + strings.TrimSpace(cmp.Or(e.TypeName, identifier(stem(include))))
				p.Items = append(p.Items, Item{Kind: KindOf(include), Type: strings.TrimPrefix(name, "."), Path: at, Missing: !found})
			}
		}
	}
	return p, nil
}

func isProject(path string) bool { return strings.EqualFold(filepath.Ext(path), ".btproj") }

func stem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

// identifier is the type name that Visual Studio makes of a file's name.
func identifier(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return '_'
	}, name)
}
