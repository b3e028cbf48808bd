package group

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/inorder"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/testkit"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// The budgets are small enough that the table overflows, runs spill, and they are merged in several passes.
func TestGroupsComeInFirstSeenOrderWithTheirMembersInOrder(t *testing.T) {
	colour := &message.Property{Key: "Colour", Type: xsd.String}
	testkit.Seeds(t, 40, func(t *testing.T, r testkit.Random) {
		fields, _ := Fields(new(catalog.Catalog), []string{"k"})
		var rejected int
		g := New(Options{Fields: fields, MaxSize: 1 << 20, Memory: 1 << (5 + r.IntN(14)), Cores: 1 + r.IntN(3), Reject: func(c *message.Chunk) error {
			rejected += len(c.Records)
			return nil
		}})
		defer g.Close()
		var order []string
		members, colours, keyless := map[string]string{}, map[string]string{}, 0
		sink, keys, key := g.NewSink(), 1+r.IntN(300), ""
		for position := int64(1); position < 1000; {
			var b message.Builder
			for range 1 + r.IntN(50) {
				if r.IntN(3) > 0 {
					key = strings.Repeat("long key ", r.IntN(2)) + fmt.Sprint(r.IntN(keys))
				}
				body, own := fmt.Sprintf("<r><n>%d</n><k>%s</k></r>", r.Int(), key), r.Pick("red", "red", "red", "blue")
				switch {
				case r.IntN(100) == 0:
					body, keyless = "<r/>", keyless+1
				case members[key] == "":
					order, members[key], colours[key] = append(order, key), body, own
				default:
					if members[key] += body; colours[key] != own {
						colours[key] = ""
					}
				}
				b.Add(append(b.Lines(), body...), "r", []message.Value{{Property: colour, Text: []byte(own)}}, nil, nil)
			}
			c := b.Chunk(message.Mark{}, b.Mark(), position)
			if err := sink([]message.Chunk{c}, func() error { return nil }); err != nil {
				t.Fatal(err)
			}
			position += int64(len(c.Records))
		}
		var got, want []string
		for i, key := range order {
			want = append(want, fmt.Sprintf(`%d %s %s <s:Group xmlns:s="urn:sheaf" key="%[2]s">%[4]s</s:Group>`, i+1, key, colours[key], members[key]))
		}
		count, err := g.Emit(t.Context(), func() message.Sink {
			return func(chunks []message.Chunk, turn inorder.Turn) error {
				err := turn()
				for i, record := range chunks[0].Records {
					key, _ := record.Value(catalog.GroupKey)
					shared, _ := record.Value(colour)
					got = append(got, fmt.Sprintf("%d %s %s %s", chunks[0].First+int64(i), key, shared, record.Body))
				}
				return err
			}
		})
		if err != nil || count != int64(len(want)) || rejected != keyless || !slices.Equal(got, want) {
			t.Fatalf("%d groups and %d rejected, %v; want %d and %d\n got %q\nwant %q", count, rejected, err, len(want), keyless, got, want)
		}
	})
}
