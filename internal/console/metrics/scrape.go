package metrics

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A scrape is metrics by their names, in Prometheus's text format. Its own client would add protobuf and procfs to the start of every command.
type scrape map[string]*family

type family struct {
	help    string
	samples []string
}

type labels map[string]string

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func (l labels) String() string {
	if len(l) == 0 {
		return ""
	}
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(l)) {
		pairs = append(pairs, name+`="`+escaper.Replace(strings.ToValidUTF8(l[name], "\uFFFD"))+`"`)
	}
	return "{" + strings.Join(pairs, ",") + "}"
}

// put adds one value. Its name says whether it is a counter.
func (s scrape) put(name, help string, value float64, of labels) {
	if name = "sheaf_" + name; s[name] == nil {
		s[name] = &family{help: help}
	}
	s[name].samples = append(s[name].samples, fmt.Sprintf("%s%s %g\n", name, of, value))
}

func (s scrape) String() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(s)) {
		kind := "gauge"
		if strings.HasSuffix(name, "_total") {
			kind = "counter"
		}
		slices.Sort(s[name].samples)
		fmt.Fprintf(&text, "# HELP %s %s\n# TYPE %[1]s %[3]s\n%s", name, s[name].help, kind, strings.Join(s[name].samples, ""))
	}
	return text.String()
}
