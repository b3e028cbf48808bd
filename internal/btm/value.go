package btm

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// evaluate returns an input's value. A Value Mapping on the way leaves b within its test, so that what uses the value is made only if that holds.
func (c *compiler) evaluate(b **block, in input) value {
	c.spend(len(in.constant))
	switch {
	case in.functoid != nil:
		defer c.within(in.functoid.String())()
		return c.call(b, in.functoid)
	case in.node == nil:
		return literal(in.constant)
	case in.copies == copyName && in.node.wildcard:
		return value{expression: "local-name(" + c.path((*b).at, in.node) + ")", isString: true}
	case in.copies == copyName:
		return literal(in.node.name.Local)
	}
	path := c.path((*b).at, in.node)
	c.spent += len(path) / bytesInStep
	return value{expression: textOf(path, in)}
}

func textOf(path string, in input) string {
	if in.node.attribute || in.copies == copyAllText {
		return path
	}
	return path + "/text()"
}

// argument returns an input as a string. BizTalk spells out a source node's at first, and later gives it a variable.
// As it also reuses a call that is spelt the same, this decides how often a script runs.
func (c *compiler) argument(b **block, in input) value {
	v := c.evaluate(b, in)
	if in.node == nil || v.isString {
		return value{v.asString(), true, v.floor}
	}
	return c.operand(*b, v.asString())
}

func (c *compiler) operand(b *block, expression string) value {
	u := use{expression: expression}
	if !c.spelt[expression] {
		c.spelt[expression] = true
		return value{expression: expression, isString: true}
	} else if v, ok := b.known(u); ok {
		return v
	}
	v, home := c.hoist(b, expression)
	v.isString = true
	return home.remember(u, v)
}

func (c *compiler) arguments(b **block, inputs []input) (values []value, list string) {
	texts := make([]string, len(inputs))
	for i, in := range inputs {
		values = append(values, c.argument(b, in))
		texts[i] = values[i].expression
	}
	return values, strings.Join(texts, ", ")
}

// result returns the variable that holds a functoid's expression. A script's is declared just where it is needed.
func (c *compiler) result(b *block, fn *functoid, expression string, operands ...value) value {
	u := use{fn, expression}
	if v, ok := b.known(u); ok {
		return v
	} else if fn.is(scripting) {
		return b.remember(u, c.declare(b, expression))
	}
	v, home := c.hoist(b, expression, operands...)
	return home.remember(u, v)
}

func (c *compiler) call(b **block, fn *functoid) value {
	kind := kinds[fn.FID]
	switch {
	case kind.cumulative:
		return c.accumulate(b, fn)
	case fn.is(existence) && fn.inputs[0].node != nil:
		v := c.operand(*b, "boolean("+c.path((*b).at, fn.inputs[0].node)+")")
		return c.result(*b, fn, c.standard(kind.function, 1)+"("+v.expression+")")
	case fn.is(existence):
		v := c.evaluate(b, fn.inputs[0])
		return c.result(*b, fn, c.standard(kind.function, 1)+"(boolean("+v.expression+"))", v)
	case kind.function != "":
		values, list := c.arguments(b, fn.inputs)
		return c.result(*b, fn, c.standard(kind.function, len(values))+"("+list+")", values...)
	}
	switch fn.FID {
	case scripting:
		_, list := c.arguments(b, fn.inputs)
		return c.result(*b, fn, c.methodOf(fn)+"("+list+")")
	case valueMapping, flattening:
		return c.mapValue(b, fn)
	case isNil:
		return c.result(*b, fn, c.isNil(*b, fn.inputs[0].node))
	case recordCount:
		return c.count(*b, fn)
	case iteration:
		return c.position(*b, fn)
	case index:
		return c.index(b, fn)
	case tableExtractor:
		return c.extract(b, fn)
	case assert:
		return c.assert(b, fn)
	default:
		fail("%s gives no value, so it can be linked only to the target schema", fn)
		return value{}
	}
}

func (c *compiler) isNil(b *block, n *node) string {
	return "string(" + c.path(b.at, n) + "/@" + c.instance("nil") + ") = 'true'"
}

func (c *compiler) mapValue(b **block, fn *functoid) value {
	if v, ok := (*b).known(use{functoid: fn}); ok && !slices.ContainsFunc(fn.origins, func(o origin) bool { return o.table != nil }) {
		return v
	}
	test, in := c.evaluate(b, fn.inputs[0]), fn.inputs[1]
	var v value
	early := in.functoid != nil && !c.is("OptimizeValueMapping", "Yes")
	if early {
		v = c.evaluate(b, in)
	}
	if *b = c.when(*b, test.asString()+" = 'true'"); !early {
		v = c.evaluate(b, in)
	}
	if in.functoid == nil || early {
		v = c.declare(*b, v.expression)
	}
	return (*b).remember(use{functoid: fn}, v)
}

// count is taken ahead of all loops, though each of them has a variable for it, as inline XSLT relies on their numbers.
func (c *compiler) count(b *block, fn *functoid) value {
	v, ok := b.known(use{functoid: fn})
	if !ok {
		v, _ = c.hoist(b.template(), "count("+c.pathThrough(nil, nil, fn.inputs[0].node, nil)+")")
	}
	return b.hoister().remember(use{functoid: fn}, v)
}

// position is taken in the loop over the functoid's input, if that is open.
func (c *compiler) position(b *block, fn *functoid) value {
	for loop := b; loop != nil; loop = loop.parent {
		if loop.loops && loop.at == fn.inputs[0].node.repeater() {
			return c.result(loop, fn, "position()")
		}
	}
	return c.result(b, fn, "position()")
}

func (c *compiler) index(b **block, fn *functoid) value {
	levels, predicates := indexedLevels(fn), map[*node]string{}
	var operands []value
	for i, level := range slices.Backward(levels) {
		in := fn.inputs[len(levels)-i]
		v := c.evaluate(b, in)
		if in.node != nil {
			v, _ = c.hoist(*b, v.expression)
		}
		if operands, predicates[level] = append(operands, v), "[number("+v.expression+")]"; in.node == nil && in.functoid == nil {
			if n, err := strconv.ParseUint(in.constant, 10, 31); err == nil {
				predicates[level] = fmt.Sprintf("[%d]", n)
			}
		}
	}
	top := levels[0].up()
	if top != nil {
		top = top.meet((*b).at)
	}
	return c.result(*b, fn, textOf(c.pathThrough((*b).at, top, fn.inputs[0].node, predicates), fn.inputs[0]), operands...)
}

// cell returns the input that stands in a table's row, which counts from 0, and column, which counts from 1.
func (fn *functoid) cell(row, column int) input {
	if cells := fn.Table.Rows[row].Cells; column <= len(cells) && cells[column-1].GUID != "" {
		for i, p := range fn.Parameters {
			if strings.EqualFold(strings.Trim(p.GUID, "{}"), strings.Trim(cells[column-1].GUID, "{}")) {
				return fn.inputs[i]
			}
		}
	}
	return input{}
}

func (c *compiler) extract(b **block, fn *functoid) value {
	table := fn.inputs[0].functoid
	column, ok := whole(fn.inputs[1].constant)
	if !ok || column < 1 {
		fail("%s needs the number of a column as its second input", fn)
	}
	for _, open := range slices.Backward(c.branches) {
		if open.table == table {
			return c.evaluate(b, table.cell(open.row, column))
		}
	}
	fail("%s is outside its table; link %s to a record that holds that target", c.about, table)
	return value{}
}

// assert tests nothing unless the map is built for debugging.
func (c *compiler) assert(b **block, fn *functoid) value {
	if c.is("GenerateDebuggingInformation", "Yes") {
		test := c.evaluate(b, fn.inputs[0])
		failed := c.when(*b, test.asString()+" = 'false'")
		text := c.evaluate(&failed, fn.inputs[1])
		c.add(c.add(failed, "xsl:message", "terminate", "yes"), "xsl:value-of", "select", text.expression)
	}
	return c.evaluate(b, fn.inputs[2])
}

func (c *compiler) accumulate(b **block, fn *functoid) value {
	each, scope := cumulativeRange(fn)
	if *b = c.enter(*b, scope); len(c.branches) == 0 {
		if v, ok := (*b).known(use{functoid: fn}); ok {
			return v
		}
	}
	if each == nil || scope != nil || (*b).at.repeater() == nil || !fn.inputs[0].isSteady() {
		return (*b).remember(use{functoid: fn}, c.gather(*b, fn, each, scope))
	}
	// BizTalk goes through the whole message again at each turn of a loop, which takes quadratic time.
	top := (*b).template()
	ahead := &block{parent: top, depth: top.depth, at: top.at}
	v := c.gather(ahead, fn, each, nil)
	top.head, v.floor = append(top.head, ahead.body...), nil
	return (*b).remember(use{functoid: fn}, v)
}

// isSteady reports whether an input depends on the source alone, and not on where or how often it is evaluated.
func (in input) isSteady() bool { return in.functoid == nil || in.functoid.steady }

// gather writes a cumulative functoid's own loop, and returns its result.
func (c *compiler) gather(b *block, fn *functoid, each, scope *node) value {
	name, slot := kinds[fn.FID].function, c.accumulators
	c.accumulators++
	c.declare(b, fmt.Sprintf("%s(%d)", c.standard("Init"+name, 1), slot))
	loop := b
	if each != nil {
		loop = c.forEach(loop, c.pathThrough(loop.at, scope, each, nil), each)
	}
	v := c.argument(&loop, fn.inputs[0])
	c.declare(loop, fmt.Sprintf("%s(%d, %s, '%s')", c.standard("AddTo"+name, 3), slot, v.expression, unread))
	return c.declare(b, fmt.Sprintf("%s(%d)", c.standard("Get"+name, 1), slot))
}
