package xslt

import "strings"

// An attributeSet is all the xsl:attribute-set elements of one name.
type attributeSet struct {
	element // the first
	frame   frame
	parts   []instruction
	uses    []*attributeSet
}

func (c *compiler) attributeSet(e element) (body func()) {
	name := e.name()
	if c.sets[name] == nil {
		c.sets[name] = &attributeSet{element: e}
	}
	return func() {
		for _, child := range e.parts() {
			if !child.is("attribute") {
				child.fail("%s can hold only xsl:attribute, not %s", e, child)
			}
		}
		set, used := c.sets[name], c.setsNamed(e, e.word("use-attribute-sets"))
		set.uses = append(set.uses, used...)
		c.within(&set.frame, func() { set.parts = append(set.parts, c.writeSets(e, used), c.sequence(e.parts(), midway)) })
	}
}

func (c *compiler) refuseCircularSets() {
	cleared := map[*attributeSet]bool{} // false while those that it uses are being visited
	var visit func(*attributeSet)
	visit = func(set *attributeSet) {
		if done, begun := cleared[set]; done {
			return
		} else if begun {
			set.fail("the attribute set %s uses itself; take it out of use-attribute-sets", set.word("name"))
		}
		cleared[set] = false
		for _, used := range set.uses {
			visit(used)
		}
		cleared[set] = true
	}
	for _, d := range c.declarations {
		if d.is("attribute-set") {
			visit(c.sets[d.name()])
		}
	}
}

func (c *compiler) setsNamed(e element, names string) (sets []*attributeSet) {
	for name := range strings.FieldsSeq(names) {
		if set, err := find(e, "attribute set", name, c.sets); err != nil {
			e.object("%v", err)
		} else {
			sets = append(sets, set)
		}
	}
	return sets
}

func (c *compiler) useSets(e element, names string) instruction {
	return c.writeSets(e, c.setsNamed(e, names))
}

func (c *compiler) writeSets(e element, sets []*attributeSet) instruction {
	if len(sets) == 0 {
		return nothing
	}
	c.effects++ // for all that is known of them
	at := c.place(e)
	return func(r *run) {
		for _, set := range sets {
			r.at = at
			outer := r.enter(&set.frame)
			for _, do := range set.parts {
				do(r)
			}
			r.leave(outer)
		}
	}
}
