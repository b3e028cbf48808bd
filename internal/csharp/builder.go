package csharp

import (
	"slices"

	"github.com/sheaf-engine/sheaf/internal/dotnet"
)

var builderType = reference("System.Text.StringBuilder", objectType, nil)

// A builder is a StringBuilder.
type builder struct {
	typed
	units []rune
}

func (b *builder) String() string { return dotnet.FromUnits(b.units) }

func (c call) builder() *builder { return c.at(0).r.(*builder) }

// put replaces part of a builder with a string.
func (m *Machine) put(b *builder, from, to int, s value) value {
	m.spend(4 * s.length())
	m.scan(len(b.units) - to)
	if from == len(b.units) && s.ascii() {
		for _, unit := range []byte(s.string()) {
			b.units = append(b.units, rune(unit))
		}
	} else {
		b.units = slices.Replace(b.units, from, to, dotnet.Units(s.string())...)
	}
	return value{r: b}
}

func (c call) extend(s value) value {
	b := c.builder()
	return c.put(b, len(b.units), len(b.units), s)
}

func (l library) builders() {
	t := builderType
	l.add(t, "new([string],[int])", func(c call) value { return c.put(&builder{typed: typed{t}}, 0, 0, c.at(0)) })
	l.add(t, "int Length", func(c call) value { return intValue(len(c.builder().units)) })
	l.add(t, "void Length=(int)", func(c call) value {
		b := c.builder()
		inRange(c.int(1) >= 0)
		b.units = b.units[:min(c.int(1), len(b.units))]
		return c.extend(c.repeat(0, c.int(1)-len(b.units)))
	})
	l.add(t, "char this(int)", func(c call) value { return intValue(int(c.builder().units[inBounds(c.at(1), len(c.builder().units))])) })
	l.add(t, "void this=(int,char)", func(c call) value {
		at, _ := span(c.int(1), 1, len(c.builder().units))
		c.builder().units[at] = rune(c.int(2))
		return value{}
	})
	for _, of := range []*typ{stringType, charType, objectType, arrayOf.of(charType)} {
		text := func(c call, v value) value {
			if of.generic == arrayOf {
				return c.fromChars(itemsOf(v))
			}
			return c.format(of, v, "", dotnet.Invariant)
		}
		l.add(t, "$ Append("+of.String()+")", func(c call) value { return c.extend(text(c, c.at(1))) })
		l.add(t, "$ Insert(int,"+of.String()+")", func(c call) value {
			at, _ := span(c.int(1), 0, len(c.builder().units))
			return c.put(c.builder(), at, at, text(c, c.at(2)))
		})
	}
	l.add(t, "$ Append(char,int)", func(c call) value { return c.extend(c.repeat(rune(c.int(1)), c.int(2))) })
	l.add(t, "$ Append(string,int,int)", func(c call) value {
		from, to := c.spanAt(2, c.at(1).length())
		return c.extend(c.slice(c.at(1), from, to))
	})
	l.add(t, "$ AppendLine([string])", func(c call) value { return c.extend(c.concat(c.at(1), stringValue("\r\n"))) })
	l.add(t, "$ AppendFormat([IFormatProvider],string,params object[])", func(c call) value {
		return c.extend(c.composite(cultureOf(c.at(1)), c.given(2), itemsOf(c.given(3))))
	})
	l.add(t, "$ Clear()", func(c call) value { return c.put(c.builder(), 0, len(c.builder().units), value{}) })
	l.add(t, "$ Remove(int,int)", func(c call) value {
		from, to := c.spanAt(1, len(c.builder().units))
		return c.put(c.builder(), from, to, value{})
	})
	for _, of := range []*typ{stringType, charType} {
		l.add(t, "$ Replace("+of.alias+","+of.alias+",[int],[int])", func(c call) value {
			b, old, with := c.builder(), c.format(of, c.at(1), "", dotnet.Invariant), c.format(of, c.at(2), "", dotnet.Invariant)
			from, to := c.spanAt(3, len(b.units))
			return c.put(b, from, to, c.replace(c.text(dotnet.FromUnits(b.units[from:to])), old.string(), with.string()))
		})
	}
	l.add(t, "string ToString(int,int)", func(c call) value {
		from, to := c.spanAt(1, len(c.builder().units))
		return c.text(dotnet.FromUnits(c.builder().units[from:to]))
	})
}
