package console

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sheaf-engine/sheaf/internal/engine"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
	"github.com/sheaf-engine/sheaf/internal/operator"
)

// A diagram is a flow, drawn.
type diagram struct {
	drawing
	Cards []card
	Edges []engine.Edge
}

// A card is what a box says. For a box that was folded, Node has the sums of its nodes.
type card struct {
	*box
	operator.Node
	// Folded names the nodes of a box that has several, and Unwell counts those that are stopped or held up.
	Folded  string
	Unwell  int
	Current bool
}

// newDiagram draws all of a flow or, given a node's ID, just that node and its neighbours.
func newDiagram(flow *operator.Flow, focus string) (d diagram) {
	near := map[string]bool{focus: true}
	for _, e := range flow.Edges {
		if focus == "" || e.From == focus || e.To == focus {
			d.Edges, near[e.From], near[e.To] = append(d.Edges, e), true, true
		}
	}
	nodes := slices.DeleteFunc(slices.Clone(flow.Nodes), func(n operator.Node) bool { return focus != "" && !near[n.ID] })
	g := graph{more: func(a, b int) int { return slices.Compare(urgency(&nodes[b], focus), urgency(&nodes[a], focus)) }}
	index := map[string]int{}
	for i, n := range nodes {
		index[n.ID], g.source, g.sink = i, append(g.source, n.Direction == messagebox.Receiving), append(g.sink, n.Direction == messagebox.Sending)
	}
	for _, e := range d.Edges {
		from, to := index[e.From], index[e.To]
		g.links, g.sink[from] = append(g.links, [2]int{from, to}), false // a port whose replies are published is no end
	}
	d.drawing = g.draw()
	for _, b := range d.Boxes {
		c := card{box: b, Node: nodes[b.Nodes[0]]}
		if c.Current = c.ID == focus; len(b.Nodes) > 1 {
			c.fold(nodes)
		}
		d.Cards = append(d.Cards, c)
	}
	return d
}

// urgency decides which nodes stay in sight. Counts that change every moment are left out, so that boxes keep their places.
func urgency(n *operator.Node, focus string) []int64 {
	is := func(so bool) int64 { return map[bool]int64{true: 1}[so] }
	return []int64{is(n.ID == focus), is(n.Trouble != ""), is(n.Suspended > 0), is(n.Stopped && !n.Disabled), is(n.Delivered+n.Consumed+n.Records+n.Pending > 0)}
}

func (c *card) fold(nodes []operator.Node) {
	c.Node = operator.Node{Part: engine.Part{Direction: c.Direction, ID: fmt.Sprint("folded ", c.column)}}
	for _, i := range c.Nodes {
		n := &nodes[i]
		c.Records, c.Pending, c.Suspended = c.Records+n.Records, c.Pending+n.Pending, c.Suspended+n.Suspended
		c.Delivered, c.Consumed = c.Delivered+n.Delivered, c.Consumed+n.Consumed
		if n.Trouble != "" || n.Stopped && !n.Disabled {
			c.Unwell++
		}
	}
	noun := map[messagebox.Stage]string{messagebox.Receiving: " locations", messagebox.Sending: " send ports"}[c.Direction]
	c.Folded = fmt.Sprintf("%d more%s", len(c.Nodes), cmp.Or(noun, " steps"))
}
