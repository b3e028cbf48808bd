package config

import (
	"errors"
	"fmt"
	"strings"
)

// A Place is where a group of settings stands in the file.
type Place struct {
	// Name is the key that it stands under.
	Name string

	file, path string
	line       int
	lines      map[string]int // of the keys that were given
}

func (p *Place) place() *Place { return p }

// KeyPath returns the keys that lead to it, with dots between them.
func (p *Place) KeyPath() string { return p.path }

// Has reports whether a key was given, rather than left to its default.
func (p *Place) Has(key string) bool { return p.lines[key] > 0 }

// Errorf makes an error about one of its keys or, with "", about all of it.
func (p *Place) Errorf(key, format string, args ...any) error {
	at := p.child(key)
	return &Error{File: at.file, Line: at.line, Key: at.path, Message: fmt.Sprintf(format, args...)}
}

func (p *Place) child(key string) Place {
	c := Place{Name: key, file: p.file, path: strings.Trim(p.path+"."+key, "."), line: p.line}
	if p.Has(key) {
		c.line = p.lines[key]
	}
	return c
}

// An Error is a mistake in the file.
type Error struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Key     string `json:"key"`
	Message string `json:"message"`
}

func (e *Error) Error() string {
	if e.Key == "" {
		return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message)
	}
	return fmt.Sprintf("%s:%d: %s: %s", e.File, e.Line, e.Key, e.Message)
}

// Mistakes takes joined errors apart.
func Mistakes(err error) (all []Error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			all = append(all, Mistakes(err)...)
		}
	} else if e, ok := errors.AsType[*Error](err); ok {
		all = append(all, *e)
	} else if err != nil {
		all = append(all, Error{Message: err.Error()})
	}
	return all
}
