package csharp

import "slices"

// The methods of enumerableType do their work at once, where .NET's wait until their items are wanted.
var enumerableType = reference("System.Linq.Enumerable", objectType, nil)

func (c call) source() []value { return c.items(c.given(0)) }

func (c call) passing() []value { return slices.DeleteFunc(slices.Clone(c.source()), c.fails) }

func where(c call) value     { return c.collected(c.passing()) }
func anyPasses(c call) value { return boolValue(slices.ContainsFunc(c.source(), c.passes)) }
func allPass(c call) value   { return boolValue(!slices.ContainsFunc(c.source(), c.fails)) }

// projected returns the items as the lambda in slot 1 leaves them, if there is one.
func (c call) projected() []value {
	items := slices.Clone(c.source())
	mark := c.retain(value{r: &list{items: items}})
	for i := 0; i < len(items) && c.has(1); i++ {
		items[i] = c.apply(c.at(1), items[i], intValue(i))
	}
	c.release(mark)
	return items
}

func project(c call) value { return c.collected(c.projected()) }

func noElements() { throw("InvalidOperationException", "Sequence contains no elements") }

// firstOf is First, Last and Single, with or without a default.
func firstOf(c call) value {
	name, items := c.method.name, c.source()
	if name[0] != 'F' {
		items = c.passing()
	} else if at := slices.IndexFunc(items, c.passes); at >= 0 {
		return items[at]
	} else {
		items = nil
	}
	switch {
	case len(items) > 1 && name[0] == 'S':
		throw("InvalidOperationException", "Sequence contains more than one element")
	case len(items) > 0:
		return items[len(items)-1]
	case among("First Last Single", name):
		noElements()
	}
	return value{}
}

func (l library) sequences() {
	add := func(head, rest string, native func(call) value) {
		l.add(enumerableType, "static "+head+"(IEnumerable<T>,"+rest+")", native)
	}
	all := func(c call) value { return c.collected(c.source()) }
	add("T[] ToArray", "", all)
	add("List<T> ToList", "", all)
	add("IEnumerable<T> Where", "Func<T,bool>", where)
	add("IEnumerable<R> Select", "Func<T,R>", project)
	add("IEnumerable<R> Select", "Func<T,int,R>", project)
	add("bool Any", "[Func<T,bool>]", anyPasses)
	add("bool All", "Func<T,bool>", allPass)
	add("int Count", "[Func<T,bool>]", func(c call) value { return intValue(len(c.passing())) })
	add("T First|FirstOrDefault|Last|LastOrDefault|Single|SingleOrDefault", "[Func<T,bool>]", firstOf)
	add("bool Contains", "T", func(c call) value { return boolValue(c.indexOf(c.bound("T"), c.source(), c.at(1)) >= 0) })
	add("T ElementAt|ElementAtOrDefault", "int", func(c call) value {
		items := c.source()
		if c.method.name != "ElementAt" && uint(c.int(1)) >= uint(len(items)) {
			return value{}
		}
		at, _ := span(c.int(1), 1, len(items))
		return items[at]
	})
	add("IEnumerable<T> Skip|Take", "int", func(c call) value {
		items := c.source()
		return c.part(items, max(0, min(c.int(1), len(items))))
	})
	add("IEnumerable<T> SkipWhile|TakeWhile", "Func<T,bool>", func(c call) value {
		items := c.source()
		if at := slices.IndexFunc(items, c.fails); at >= 0 {
			return c.part(items, at)
		}
		return c.part(items, len(items))
	})
	add("IEnumerable<T> Concat", "IEnumerable<T>", func(c call) value { return c.collected(slices.Concat(c.source(), c.items(c.given(1)))) })
	add("IEnumerable<T> Reverse", "", func(c call) value {
		reversed := all(c)
		slices.Reverse(itemsOf(reversed))
		return reversed
	})
	add("IEnumerable<T> Distinct", "[StringComparer]", func(c call) value {
		seen := c.newTable(setType.of(c.bound("T")), c.bound("T"), c.at(1))
		return c.collected(slices.DeleteFunc(slices.Clone(c.source()), func(item value) bool { return !c.set(seen, item, value{}, false) }))
	})
	add("IEnumerable<T> Except|Intersect", "IEnumerable<T>,[StringComparer]", func(c call) value {
		others, seen := c.newTable(setType.of(c.bound("T")), c.bound("T"), c.at(2)), c.newTable(setType.of(c.bound("T")), c.bound("T"), c.at(2))
		for _, item := range c.items(c.given(1)) {
			c.set(others, item, value{}, false)
		}
		return c.collected(slices.DeleteFunc(slices.Clone(c.source()), func(item value) bool {
			_, shared := others.index[c.key(others, item)]
			return shared == (c.method.name == "Except") || !c.set(seen, item, value{}, false)
		}))
	})
	add("T Aggregate", "Func<T,T,T>", func(c call) value {
		items := c.source()
		if len(items) == 0 {
			noElements()
		}
		result := items[0]
		for _, item := range items[1:] {
			result = c.apply(c.at(1), result, item)
		}
		return result
	})
	l.add(enumerableType, "static IEnumerable<T> Repeat(T,int)", func(c call) value {
		inRange(c.int(1) >= 0)
		copies := c.newList(c.method.result, c.int(1))
		for i := range copies.items {
			copies.items[i] = c.at(0)
		}
		return value{r: copies}
	})
	add("IEnumerable<R> Cast", "", func(c call) value {
		result := all(c)
		cast, ok := explicit(objectType, c.bound("R"), false)
		for i := 0; ok && i < len(itemsOf(result)); i++ {
			itemsOf(result)[i] = cast.apply(boxed(c.bound("T"), itemsOf(result)[i]))
		}
		return result
	})
	add("IEnumerable<T> OrderBy|OrderByDescending", "Func<T,K>", func(c call) value {
		items, keys, t, sign := c.source(), c.projected(), c.bound("K"), 1
		if c.method.name != "OrderBy" {
			sign = -1
		}
		for i := range keys {
			keys[i] = pair(keys[i], items[i])
		}
		slices.SortStableFunc(keys, func(a, b value) int {
			c.step(1)
			return sign * c.compare(t, pairFields(a)[0], pairFields(b)[0])
		})
		for i := range keys {
			keys[i] = pairFields(keys[i])[1]
		}
		return c.collected(keys)
	})
	add("Dictionary<K,V> ToDictionary", "Func<T,K>,Func<T,V>", func(c call) value {
		t := c.newTable(c.method.result, c.bound("K"), value{})
		mark := c.retain(value{r: t})
		for _, item := range c.source() {
			c.add(t, c.apply(c.at(1), item), c.apply(c.at(2), item))
		}
		c.release(mark)
		return value{r: t}
	})
	extreme := func(c call) value {
		items, order := c.projected(), func(a, b value) int { return c.compare(c.method.result, a, b) }
		if items = slices.DeleteFunc(items, func(v value) bool { return v.null() && !c.method.result.byValue() }); len(items) > 0 && c.method.name == "Min" {
			return slices.MinFunc(items, order)
		} else if len(items) > 0 {
			return slices.MaxFunc(items, order)
		} else if c.method.result.byValue() {
			noElements()
		}
		return value{}
	}
	add("T Min|Max", "", extreme)
	add("R Min|Max", "Func<T,R>", extreme)
	for _, t := range []*typ{intType, longType, doubleType, decimalType} {
		sum := func(c call) value { return total(t, c.projected()) }
		l.add(enumerableType, "static "+t.alias+" Sum(IEnumerable<"+t.alias+">)", sum)
	}
	add("R Sum", "Func<T,R>", func(c call) value { return total(c.method.result, c.projected()) })
	l.add(enumerableType, "static IEnumerable<int> Range(int,int)", func(c call) value {
		inRange(c.int(1) >= 0 && c.int(0)+c.int(1) <= 1<<31)
		numbers := c.newList(c.method.result, c.int(1))
		for i := range numbers.items {
			numbers.items[i] = intValue(c.int(0) + i)
		}
		return value{r: numbers}
	})
}

// part returns what a Skip or a Take leaves.
func (c call) part(items []value, at int) value {
	if c.method.name[0] == 'S' {
		return c.collected(items[at:])
	}
	return c.collected(items[:at])
}

func total(t *typ, items []value) (sum value) {
	for _, item := range items {
		switch {
		case t.kind == floatKind:
			sum = floatValue(sum.float() + item.float())
		case t == decimalType:
			sum = decimalValue(must(sum.decimal().Add(item.decimal())))
		case t != intType && t != longType:
			fail("sheaf cannot sum values of the type %s", t)
		case t.wrap(sum.n+item.n) > sum.n != (item.n > 0):
			overflow()
		default:
			sum.n += item.n
		}
	}
	return sum
}
