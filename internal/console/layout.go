package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A graph is what a drawing shows. Its nodes are numbered from 0.
type graph struct {
	// Sources begin the flow and sinks end it, whatever they are linked to.
	source, sink []bool
	links        [][2]int
	// more orders the nodes that matter most first, for a column that cannot show all.
	more func(a, b int) int
}

// A drawing has nodes in columns, in the order that messages pass them.
type drawing struct {
	Width, Height, BoxWidth, BoxHeight int
	Boxes                              []*box
	Wires                              []wire
}

// A box stands for one node, for several that were folded together, or for none where a wire crosses a column.
type box struct {
	X, Y   int
	Nodes  []int
	column int
	// before are the boxes in the column to the left that lead to it.
	before []*box
}

type wire struct {
	Path     string
	From, To *box
	// Link is the first of the graph's links that it stands for.
	Link int
	// Back means that it closes a loop.
	Back bool
}

const (
	boxWidth, boxHeight = 228, 62
	columnGap, rowGap   = 60, 10
	margin, loopGap     = 4, 12
	mostInColumn        = 8
)

// columns ranks each node by the longest way to it that does not go round a loop.
func (g *graph) columns() []int {
	next := make([][]int, len(g.source))
	for _, l := range g.links {
		next[l[0]] = append(next[l[0]], l[1])
	}
	var order []int
	seen := make([]bool, len(next))
	var visit func(int)
	visit = func(n int) {
		if !seen[n] {
			seen[n] = true
			for _, m := range next[n] {
				visit(m)
			}
			order = append(order, n)
		}
	}
	for _, sources := range []bool{true, false} {
		for n := range next {
			if g.source[n] == sources {
				visit(n)
			}
		}
	}
	column, done, last := make([]int, len(next)), make([]bool, len(next)), 0
	for _, n := range slices.Backward(order) { // in which only a link that closes a loop leads to an earlier node
		if done[n] = true; !g.source[n] {
			column[n] = max(1, column[n])
		}
		for _, m := range next[n] {
			if !done[m] && !g.source[m] {
				column[m] = max(column[m], column[n]+1)
			}
		}
		if !g.sink[n] {
			last = max(last, column[n])
		}
	}
	for n := range column {
		if g.sink[n] {
			column[n] = last + 1
		}
	}
	return column
}

// fold gives each node a box. A crowded column keeps those that matter most, and the rest share its last box.
func (g *graph) fold() (columns [][]*box, boxOf []*box) {
	var members [][]int
	for n, c := range g.columns() {
		for len(members) <= c {
			members = append(members, nil)
		}
		members[c] = append(members[c], n)
	}
	boxOf = make([]*box, len(g.source))
	for c, nodes := range slices.DeleteFunc(members, func(nodes []int) bool { return len(nodes) == 0 }) {
		var groups [][]int
		if len(nodes) > mostInColumn {
			slices.SortStableFunc(nodes, g.more)
			nodes, groups = nodes[:mostInColumn-1], [][]int{nodes[mostInColumn-1:]}
			slices.Sort(nodes)
		}
		columns = append(columns, nil)
		for _, group := range append(slices.Collect(slices.Chunk(nodes, 1)), groups...) {
			b := &box{Nodes: group, column: c}
			for _, n := range group {
				boxOf[n] = b
			}
			columns[c] = append(columns[c], b)
		}
	}
	return columns, boxOf
}

func (g *graph) draw() (d drawing) {
	d.BoxWidth, d.BoxHeight = boxWidth, boxHeight
	columns, boxOf := g.fold()
	var ways [][]*box
	linked, lanes := map[[2]*box]bool{}, map[*box][]*box{}
	for link, l := range g.links {
		from, to := boxOf[l[0]], boxOf[l[1]]
		if linked[[2]*box{from, to}] {
			continue
		}
		linked[[2]*box{from, to}] = true
		way := []*box{from}
		for i := 0; from.column+1+i < to.column; i++ { // the wires from one box share a lane through each column that they cross
			if c := from.column + 1 + i; i == len(lanes[from]) {
				lane := &box{column: c, before: []*box{way[i]}}
				lanes[from], columns[c] = append(lanes[from], lane), append(columns[c], lane)
			}
			way = append(way, lanes[from][i])
		}
		if from.column < to.column {
			to.before = append(to.before, way[len(way)-1])
		}
		ways, d.Wires = append(ways, append(way, to)), append(d.Wires, wire{From: from, To: to, Link: link})
	}
	d.place(columns)
	d.route(columns, ways)
	return d
}

// route gives each wire the path of its way.
func (d *drawing) route(columns [][]*box, ways [][]*box) {
	loops, rightmost, lowest := map[*box]int{}, map[*box]int{}, 0
	for _, w := range d.Wires {
		rightmost[w.To] = max(rightmost[w.To], w.From.column)
	}
	for i, way := range ways {
		w := &d.Wires[i]
		if w.Back = w.To.column <= w.From.column; w.Back {
			if loops[w.To] == 0 { // the wires back to one box share a lane, beneath the columns that they pass
				for _, column := range columns[w.To.column : rightmost[w.To]+1] {
					last := column[len(column)-1]
					lowest = max(lowest, last.Y+last.height())
				}
				lowest += loopGap
				loops[w.To], d.Height = lowest, max(d.Height, lowest+margin)
			}
			w.Path = wayBack(w.From, w.To, loops[w.To])
			d.Width = max(d.Width, w.From.X+boxWidth+columnGap/2)
		} else {
			w.Path = wayForward(way)
		}
	}
}

func (b *box) height() int {
	if b.Nodes == nil {
		return rowGap
	}
	return boxHeight
}

func (b *box) middle() int { return b.Y + b.height()/2 }

// place centres each column, and orders it by where its wires come from, so that few of them cross.
func (d *drawing) place(columns [][]*box) {
	heights := make([]int, len(columns))
	for c, column := range columns {
		for _, b := range column {
			heights[c] += b.height() + rowGap
		}
		d.Height = max(d.Height, heights[c]-rowGap+2*margin)
	}
	pull := func(b *box) (y int) {
		if len(b.Nodes) > 1 || len(b.before) == 0 {
			return d.Height
		}
		for _, from := range b.before {
			y += from.middle()
		}
		return y / len(b.before)
	}
	for c, column := range columns {
		slices.SortStableFunc(column, func(a, b *box) int { return cmp.Compare(pull(a), pull(b)) })
		x, y := margin+c*(boxWidth+columnGap), (d.Height-heights[c]+rowGap)/2
		for _, b := range column {
			if b.X, b.Y, y = x, y, y+b.height()+rowGap; b.Nodes != nil {
				d.Boxes = append(d.Boxes, b)
			}
		}
		d.Width = x + boxWidth + margin
	}
}

func wayForward(way []*box) string {
	var path strings.Builder
	fmt.Fprintf(&path, "M%d %d", way[0].X+boxWidth, way[0].middle())
	for i, b := range way[1:] {
		bend := b.X - columnGap/2
		fmt.Fprintf(&path, "C%d %d %d %d %d %dH%d", bend, way[i].middle(), bend, b.middle(), b.X-8, b.middle(), b.X)
		if b.Nodes == nil {
			fmt.Fprintf(&path, "h%d", boxWidth)
		}
	}
	return path.String()
}

// wayBack leaves on the right, passes beneath at a height, and comes in on the left.
func wayBack(from, to *box, beneath int) string {
	const aside = boxHeight / 4 // from the wires that go forward
	return fmt.Sprintf("M%d %dh6q8 0 8 8V%dq0 8-8 8H%dq-8 0-8-8V%dq0-8 8-8H%d",
		from.X+boxWidth, from.middle()+aside, beneath-8, to.X-12, to.middle()+aside+8, to.X)
}
