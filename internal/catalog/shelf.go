package catalog

import (
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/sheaf-engine/sheaf/internal/xml/tree"
)

// A shelf keeps many specs in orders that put like names together, so that a near miss is found without trying them all.
// A slip leaves the start of a name or its end as it was. The zero value is ready.
type shelf struct {
	once   sync.Once
	specs  []*Spec
	orders [3][]filed
}

type filed struct {
	key   string
	place int // in specs
}

// neighbours is how many specs are tried on each side of where a name would stand.
const neighbours = 16

func shelfKeys(name tree.Name, envelope bool) [3]string {
	local, space := strings.ToLower(name.Local), strings.ToLower(name.Space)
	backwards := []byte(space + " " + local)
	slices.Reverse(backwards)
	if envelope { // it may go by any name in its namespace
		return [3]string{local + " " + space, string(backwards), space}
	}
	return [3]string{local + " " + space, string(backwards), space + " " + local}
}

// near returns, in their order, the specs that may be like a name: all, unless there are many.
func (s *shelf) near(name tree.Name, all func() []*Spec) (specs []*Spec) {
	s.once.Do(func() { s.fill(all()) })
	if s.orders[0] == nil {
		return s.specs
	}
	var places []int
	keys := shelfKeys(name, false)
	for i, key := range append(keys[:], shelfKeys(name, true)[2]) {
		order := s.orders[min(i, 2)]
		at := sort.Search(len(order), func(i int) bool { return order[i].key >= key })
		for _, f := range order[max(0, at-neighbours):min(at+neighbours, len(order))] {
			places = append(places, f.place)
		}
	}
	slices.Sort(places)
	for _, place := range slices.Compact(places) {
		specs = append(specs, s.specs[place])
	}
	return specs
}

func (s *shelf) fill(specs []*Spec) {
	if s.specs = specs; len(specs) <= 8*neighbours {
		return
	}
	for place, spec := range specs {
		for i, key := range shelfKeys(spec.Element.Name, spec.Envelope) {
			s.orders[i] = append(s.orders[i], filed{key, place})
		}
	}
	for _, order := range s.orders {
		slices.SortStableFunc(order, func(a, b filed) int { return strings.Compare(a.key, b.key) })
	}
}
