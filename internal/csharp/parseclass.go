package csharp

import (
	"slices"
	"strings"
)

// A declaration is a member of a class as it is written. Its code is only tokens, until something needs it.
type declaration struct {
	*place
	name string
	form memberForm
	// modifiers has the words that come before it.
	modifiers []string
	result    *typeName
	params    []parameter
	body      []token // a method's, or the first value of a field
	lacking   string  // what it needs that sheaf does not have
	imports   *imports
}

type memberForm uint8

const (
	isMethod memberForm = iota
	isProperty
	isField
)

// The names that members have, where C# gives them none. A setter's is that of its property, and then =.
const (
	constructor = "new"
	indexer     = "this"
)

type parameter struct {
	name, mode string
	typ        *typeName
	fallback   *node
}

func (d *declaration) has(modifier string) bool { return slices.Contains(d.modifiers, modifier) }

func (d *declaration) static() bool { return d.has("static") || d.has("const") }

// imports say what names mean in a piece of source.
type imports struct {
	spaces  []string
	aliases map[string]*typeName
}

// A class is one that the user wrote, or an enum, or the blocks of a script.
type class struct {
	*place
	typ     *typ
	members []*declaration
	byName  map[string][]*declaration // the first so many members as are indexed
	indexed int
	outer   *class
	bases   []*typeName
	lacking string
	shared  *imports // by the blocks of a script
}

func newClass(at *place, name string, outer *class) *class {
	k := &class{place: at, outer: outer, typ: &typ{name: name, kind: referenceKind, base: objectType}}
	k.typ.class = k
	return k
}

// A unit is source whose classes are being gathered.
type unit struct {
	parser
	imports *imports
	classes map[string]*class
}

// skip passes over tokens until one of some marks that is outside all brackets, and returns them.
func (p *parser) skip(until string) []token {
	start := p.at
	for open := 0; open > 0 || !p.seesOneOf(until); p.at++ {
		switch {
		case p.peek(0).kind == endToken || open == 0 && p.seesOneOf(") ] }"):
			p.expected(until[:1])
		case p.seesOneOf("( [ {"):
			open++
		case p.seesOneOf(") ] }"):
			open--
		case p.sees("<") && p.tryTypeArguments() != nil:
			p.at--
		}
	}
	return append(slices.Clone(p.tokens[start:p.at]), token{endToken, "", p.peek(0).place})
}

// skipAttributes reports whether Flags is among them, which is the only one that changes a result.
func (p *parser) skipAttributes() (flags bool) {
	for p.accept("[") {
		flags = slices.ContainsFunc(p.skip("]"), func(t token) bool { return t.kind == nameToken && among("Flags FlagsAttribute", t.text) }) || flags
		p.at++
	}
	return flags
}

// contents reads what stands in a file, a namespace or a class, up to its end. Only a class has members.
func (u *unit) contents(space string, k *class, braced bool) {
	defer u.backTo(u.depth)
	u.deeper()
	for flags := u.skipAttributes(); braced && !u.accept("}") || !braced && u.peek(0).kind != endToken; flags = u.skipAttributes() {
		d := &declaration{place: u.peek(0).place, imports: u.imports}
		for u.seesOneOf("public private protected internal static readonly const sealed override virtual abstract new volatile unsafe extern") ||
			u.sees("name") && among("partial async", u.peek(0).text) {
			d.modifiers = append(d.modifiers, u.take().text)
		}
		switch {
		case u.accept(";"):
		case u.accept("using"):
			u.using()
		case u.accept("namespace"):
			inner := space + u.dottedName() + "."
			u.contents(inner, nil, !u.accept(";") && u.accept("{"))
		case u.seesOneOf("class struct interface enum"):
			u.class(space, k).typ.flags = flags
		case k == nil:
			u.expected("a class (methods must stand in the one that the map calls)")
		default:
			u.member(k, d)
		}
	}
}

func (u *unit) using() {
	if u.sees("static") {
		u.peek(0).unsupported("using static")
	} else if name := u.dottedName(); u.accept("=") {
		u.imports.aliases[name] = u.typeName()
	} else {
		u.imports.spaces = append(u.imports.spaces, name)
	}
	u.expect(";")
}

func (u *unit) class(space string, outer *class) *class {
	word := u.take()
	name := space + u.name()
	k := u.classes[name] // which is there if it is partial
	if k == nil {
		k = newClass(word.place, name, outer)
		u.classes[name] = k
	}
	if word.text == "struct" || word.text == "interface" {
		k.lacking = "the " + word.text + " " + name
	} else if u.sees("<") {
		k.lacking = "the generic class " + name
	}
	for more := u.accept(":"); more; more = u.accept(",") {
		k.bases = append(k.bases, u.typeName())
	}
	u.skip("{")
	switch u.at++; {
	case k.lacking != "":
		u.skip("}")
		u.at++
	case word.text == "enum":
		u.enum(k)
	default:
		u.contents(name+".", k, true)
	}
	return k
}

func (u *unit) enum(k *class) {
	k.typ.kind, k.bases = enumKind, nil
	next := int64(0)
	u.list("}", func() *node {
		u.skipAttributes()
		name := u.name()
		if u.accept("=") {
			n := u.expression()
			number := new(compiler).within(nil, nil).expr(n)
			if number.constant == nil || !number.t.whole() {
				n.refuse("expected a whole number for %s", name)
			}
			next = number.constant.n
		}
		k.typ.constants, next = append(k.typ.constants, enumConstant{name, next}), next+1
		return nil
	})
}

func (u *unit) member(k *class, d *declaration) {
	switch {
	case u.seesOneOf("~ implicit explicit delegate event"):
		u.skipMember()
		return
	case u.sees("name", "(") && strings.HasSuffix("."+k.typ.name, "."+u.peek(0).text):
		d.name, u.at = constructor, u.at+1
	default:
		if d.result = u.typeName(); u.seesOneOf("operator this") {
			k.lacking = "an operator or an indexer of " + k.typ.name
			u.skipMember()
			return
		}
		d.place, d.name = u.peek(0).place, u.dottedName()
	}
	switch k.members = append(k.members, d); {
	case u.seesOneOf("( <"):
		u.method(d)
	case u.seesOneOf("{ =>"):
		u.property(k, d)
	default:
		for d.form = isField; ; {
			if u.accept("=") {
				d.body = u.skip("; ,")
			}
			if !u.accept(",") {
				break
			}
			d = &declaration{place: u.peek(0).place, name: u.name(), form: isField, modifiers: d.modifiers, result: d.result, imports: d.imports}
			k.members = append(k.members, d)
		}
		u.expect(";")
	}
}

func (u *unit) skipMember() {
	u.skip("{ ; =>")
	u.body()
}

// body returns the statements of a method, or its => and its expression, or nil if it has neither.
func (u *unit) body() (tokens []token) {
	if u.accept("{") {
		tokens, u.at = u.skip("}"), u.at+1
		return tokens
	} else if u.sees("=>") {
		tokens = u.skip(";")
	}
	u.expect(";")
	return tokens
}

func (u *unit) method(d *declaration) {
	if u.tryTypeArguments() != nil {
		d.lacking = "the generic method " + d.name
	}
	u.expect("(")
	u.list(")", func() *node {
		var param parameter
		if u.skipAttributes(); u.seesOneOf("ref out params this") {
			param.mode = u.take().text
		}
		if param.typ, param.name = u.typeName(), u.name(); u.accept("=") {
			param.fallback = u.expression()
		}
		d.params = append(d.params, param)
		return nil
	})
	if u.accept(":", "base", "(", ")"); u.sees(":") {
		d.lacking = "a constructor that calls another"
		u.skip("{")
	} else if d.lacking != "" {
		u.skip("{ ; =>")
	}
	if d.body = u.body(); d.body == nil {
		d.lacking = "the method " + d.name + ", which has no body,"
	}
}

// property makes a field of one that is automatic.
func (u *unit) property(k *class, d *declaration) {
	if d.form = isProperty; !u.accept("{") {
		d.body = u.body()
		return
	}
	for !u.accept("}") {
		for u.seesOneOf("private protected internal") {
			u.at++
		}
		switch accessor, body := u.name(), u.body(); {
		case body == nil:
			d.form = isField
		case accessor == "get":
			d.body = body
		default:
			k.members = append(k.members, &declaration{
				place: d.place, name: d.name + "=", modifiers: d.modifiers, params: []parameter{{name: "value", typ: d.result}}, body: body, imports: d.imports,
			})
		}
	}
	if u.accept("=") {
		d.body = u.skip(";")
	}
}
