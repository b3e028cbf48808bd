package xsd

import (
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// folders caches each folder's entries by their names in lower case.
type folders map[string]map[string]string

// locate finds the local file that a schema in dir means by location, reading it
// as Windows would: either slash, any letter case. A location that leads nowhere,
// such as a drive letter or a URL, is tried as a bare file name. Nothing is fetched.
func (f folders) locate(dir, location string) (file string, ok bool) {
	location = strings.ReplaceAll(location, `\`, "/")
	spellings := []string{location}
	if unescaped, err := url.PathUnescape(location); err == nil && unescaped != location {
		spellings = append(spellings, unescaped)
	}
	for _, spelling := range spellings {
		start := dir
		if path.IsAbs(spelling) {
			start = string(filepath.Separator)
		}
		if file, ok = f.walk(start, spelling); ok {
			return file, true
		}
		if file, ok = f.walk(dir, path.Base(spelling)); ok {
			return file, true
		}
	}
	return "", false
}

func (f folders) walk(at, relative string) (file string, ok bool) {
	for name := range strings.SplitSeq(relative, "/") {
		if _, err := os.Lstat(filepath.Join(at, name)); err != nil {
			if name, ok = f.entries(at)[strings.ToLower(name)]; !ok {
				return "", false
			}
		}
		at = filepath.Join(at, name)
	}
	info, err := os.Stat(at)
	return at, err == nil && info.Mode().IsRegular()
}

func (f folders) entries(dir string) map[string]string {
	if f[dir] == nil {
		f[dir] = map[string]string{}
		entries, _ := os.ReadDir(dir) // an unreadable folder holds nothing that we can use
		for _, entry := range entries {
			f[dir][strings.ToLower(entry.Name())] = entry.Name()
		}
	}
	return f[dir]
}
