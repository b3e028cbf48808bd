package seen

import (
	"maps"
	"strconv"
	"testing"

	"github.com/sheaf-engine/sheaf/internal/testkit"
)

func TestASetAgreesWithAMap(t *testing.T) {
	testkit.Seeds(t, 6, func(t *testing.T, r testkit.Random) {
		var s Set
		for _, size := range []int{5, 40, 3 * pageSize, 9} {
			want := map[Digest]int64{}
			for place := range int64(2 * size) {
				key := DigestOf([]byte(strconv.Itoa(r.IntN(size))))
				if r.OneIn(50) {
					key.first = 1<<64 - 1 // these share the last slot
				}
				if s.Place(key) != want[key] || s.Add(key, place+1) != want[key] {
					t.Fatalf("key %d of %d has the wrong place", place, size)
				} else if want[key] == 0 {
					want[key] = place + 1
				}
			}
			if !maps.Equal(maps.Collect(s.All), want) {
				t.Fatalf("a set of %d yields other keys", size)
			}
			s.Clear()
		}
	})
}
