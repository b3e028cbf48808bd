package console

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAnyFlowIsDrawnWholeAndSmall(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 0))
		sources, middle, sinks := r.IntN(30), r.IntN(8), 1+r.IntN(100)
		n := sources + middle + sinks
		g := graph{more: func(a, b int) int { return cmp.Compare(b, a) }}
		for i := range n {
			g.source, g.sink = append(g.source, i < sources), append(g.sink, i >= sources+middle)
		}
		for range r.IntN(3*n) * min(1, sources+middle) {
			from := r.IntN(sources + middle)
			g.links = append(g.links, [2]int{from, sources + r.IntN(middle+1+r.IntN(sinks))})
		}
		d := g.draw()
		boxOf := map[int]*box{}
		for i, b := range d.Boxes {
			for _, node := range b.Nodes {
				boxOf[node] = b
			}
			overlaps := func(o *box) bool { return o.X == b.X && o.Y < b.Y+boxHeight && b.Y < o.Y+boxHeight }
			if slices.ContainsFunc(d.Boxes[:i], overlaps) || b.Y < 0 || b.Y+boxHeight > d.Height || b.X+boxWidth > d.Width {
				t.Fatalf("seed %d: box %v is hidden", seed, b.Nodes)
			}
		}
		if len(boxOf) != n || d.Height > 1000 || len(boxOf[n-1].Nodes) != 1 {
			t.Fatalf("seed %d: %d of %d nodes in a height of %d; the one that matters most is in %v", seed, len(boxOf), n, d.Height, boxOf[n-1].Nodes)
		}
		for _, l := range g.links {
			if !slices.ContainsFunc(d.Wires, func(w wire) bool { return w.From == boxOf[l[0]] && w.To == boxOf[l[1]] && (!w.Back || !g.sink[l[1]]) }) {
				t.Fatalf("seed %d: link %v has no wire", seed, l)
			}
		}
	}
}

func TestOnlyTheLinkThatClosesALoopGoesBack(t *testing.T) {
	g := graph{source: []bool{true, false, false, false}, sink: []bool{false, false, false, true}, links: [][2]int{{0, 2}, {2, 1}, {1, 2}, {1, 3}}}
	for i, w := range g.draw().Wires {
		if w.Back != (i == 2) {
			t.Errorf("link %v: back is %t", g.links[i], w.Back)
		}
	}
}
