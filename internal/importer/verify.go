package importer

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/engine"
)

// verify has the engine compile the draft, and takes out what it refuses until the rest loads.
func (im *importer) verify() error {
	for {
		w := im.write(true)
		settings, err := config.Parse(filepath.Join(im.App, config.FileName), []byte(w.String()))
		if err == nil {
			_, err = engine.Compile(settings, slog.New(slog.DiscardHandler))
		}
		if err == nil {
			return nil
		}
		progress := false
		for _, mistake := range config.Mistakes(err) {
			if mistake.Line >= 1 && mistake.Line <= len(w.owners) {
				progress = withdraw(w.owners[mistake.Line-1], mistake.Message) || progress
			}
		}
		if !progress {
			return fmt.Errorf("the application would not load, so it is not written: %s", withoutSecrets(err.Error()))
		}
	}
}

// withdraw makes a comment of the setting at the end of a path, and holds back what had it. It reports whether that is a change.
func withdraw(path []*node, why string) bool {
	owner := len(path) - 1
	for owner >= 0 && path[owner].part == nil {
		owner--
	}
	if owner < 0 || slices.ContainsFunc(path, func(n *node) bool { return n.off }) {
		return false
	}
	p, setting := path[owner].part, path[min(owner+1, len(path)-1)]
	p.hold("%s", strings.TrimPrefix(setting.key+": "+why, p.Name+": "))
	isTransport := slices.Contains([]string{"file", "sql", "http", "sftp"}, setting.key)
	switch setting.off = true; {
	case p.Kind == receivePort:
		holdLocations(p)
	case p.Kind == location && (isTransport || setting.key == "pipeline"), p.Kind == portGroup:
		setting.off, p.node.off = false, true
	case setting.key == "filter":
		p.hold(unsubscribed)
	case p.Kind == sendPort && setting.beside == standsIn:
		setting.off, p.node.off = false, true
	case p.Kind == sendPort && isTransport:
		p.standIn()
	}
	return true
}
