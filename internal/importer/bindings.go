package importer

import (
	"fmt"
	"slices"
	"strings"
)

// bindings are the content of one or more binding files.
type bindings struct {
	receive, send, groups, orchestrations, schemas, parties []*element
	// conditional means that a deployment might add ports.
	conditional bool
}

// mostParts bounds one file. The ports of a larger one would hardly fit in a sheaf.yaml.
const mostParts = 20_000

func bindingsOf(root *element) (*bindings, error) {
	if root.name != "BindingInfo" {
		return nil, fmt.Errorf("expected a binding file, whose root is BindingInfo, but found %s; give a folder, a .sln, a .btproj or exported bindings", root.name)
	}
	b := &bindings{
		receive: root.all("ReceivePortCollection/ReceivePort"), send: root.all("SendPortCollection/SendPort"),
		groups: root.all("DistributionListCollection/DistributionList"), parties: root.all("PartyCollection/*"),
		orchestrations: root.all("ModuleRefCollection/ModuleRef/Services/Service"), schemas: root.all("ModuleRefCollection/ModuleRef/TrackedSchemas/Schema"),
	}
	b.conditional = slices.ContainsFunc(root.children, func(e *element) bool { return e.conditional })
	ports := slices.Concat(b.ports(), root.all("ReceivePortCollection/ReceivePort/ReceiveLocations/ReceiveLocation"))
	if n := len(ports) + len(b.orchestrations) + len(b.schemas); n > mostParts {
		return nil, fmt.Errorf("expected at most %d ports, locations, orchestrations and schemas but found %d; export one application at a time", mostParts, n)
	}
	for _, e := range ports {
		if strings.TrimSpace(nameOf(e)) == "" {
			return nil, fmt.Errorf("expected a Name on every %s but one has none; give it one", e.name)
		}
	}
	return b, nil
}

func readBindings(path string) (*bindings, error) {
	root, err := readFile(path)
	if err != nil {
		return nil, err
	}
	b, err := bindingsOf(root)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return b, nil
}

func (b *bindings) ports() []*element { return slices.Concat(b.receive, b.send, b.groups) }

// named finds an element as BizTalk does, in any letter case.
func named(all []*element, name string) *element {
	if i := slices.IndexFunc(all, func(e *element) bool { return strings.EqualFold(nameOf(e), name) }); i >= 0 {
		return all[i]
	}
	return nil
}

// merge adds another file's content. As in BizTalk, it replaces what has the same name.
func (b *bindings) merge(other *bindings) (replaced []string) {
	into := func(all *[]*element, more []*element) (again []string) {
		known := map[string]*element{}
		for _, e := range *all {
			known[strings.ToLower(nameOf(e))] = e
		}
		for _, e := range more {
			if earlier := known[strings.ToLower(nameOf(e))]; earlier != nil {
				*earlier, again = *e, append(again, nameOf(e))
			} else {
				*all, known[strings.ToLower(nameOf(e))] = append(*all, e), e
			}
		}
		return again
	}
	into(&b.orchestrations, other.orchestrations)
	b.schemas, b.parties = append(b.schemas, other.schemas...), append(b.parties, other.parties...)
	return slices.Concat(into(&b.receive, other.receive), into(&b.send, other.send), into(&b.groups, other.groups))
}

// rival returns the name of a port that both have, or "".
func (b *bindings) rival(other *bindings) string {
	ports := b.ports()
	for _, e := range other.ports() {
		if named(ports, nameOf(e)) != nil {
			return nameOf(e)
		}
	}
	return ""
}

// readBindings takes all the files that were named. Of those that were found it takes the
// fullest, and then each that shares no port with it, as the rest are for other environments.
func (im *importer) readBindings() error {
	use := func(path string, b *bindings) {
		if replaced := im.merge(b); len(replaced) > 0 {
			im.part("binding file", shown(path)).note("its last definition of %s replaces an earlier one", and(replaced))
		}
		if b.conditional {
			im.part("binding file", shown(path)).todo("the deployment's settings decide which ports it has; import a deployed or exported one")
		}
		im.Bindings = append(im.Bindings, shown(path))
	}
	for _, path := range im.named {
		b, err := readBindings(shown(path))
		if err != nil {
			return err
		}
		use(path, b)
	}
	read := map[string]*bindings{}
	for _, path := range im.found {
		var err error
		if read[path], err = readBindings(shown(path)); err != nil {
			return fmt.Errorf("%w\nto do without it, name the right binding file after the solution", err)
		}
	}
	slices.SortStableFunc(im.found, func(a, b string) int { return len(read[b].ports()) - len(read[a].ports()) })
	for _, path := range im.found {
		if rival := im.rival(read[path]); rival != "" {
			im.part("binding file", shown(path)).todo("it is not used, as another binds %s too; to use it instead, name it after the solution", rival)
		} else {
			use(path, read[path])
		}
	}
	return nil
}

// boundTo returns the orchestrations that refer to a port by an element such as SendPortRef.
func (b *bindings) boundTo(ref, port string) (orchestrations []*element) {
	for _, o := range b.orchestrations {
		if named(o.all("Ports/Port/"+ref), port) != nil {
			orchestrations = append(orchestrations, o)
		}
	}
	return orchestrations
}

func names(all []*element) (found []string) {
	seen := map[string]bool{"": true}
	for _, e := range all {
		if name := nameOf(e); !seen[name] {
			found, seen[name] = append(found, name), true
		}
	}
	return found
}
