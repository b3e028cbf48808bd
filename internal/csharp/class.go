package csharp

import "slices"

// A function is the code of a method that the user wrote.
type function struct {
	size int
	body action
}

// A layout is what has been compiled of a class.
type layout struct {
	index   int
	fields  map[string]*field
	methods map[string][]*method
	// statics and instances are nil until they are needed.
	statics, instances *shape
}

// A shape is a number of fields, and the functions that give them their first values.
type shape struct {
	count int
	steps []*function
}

type field struct {
	*declaration
	index     int
	compiling bool
	constant  *expr
}

func (k *class) has(name string) bool {
	return len(k.named(name)) > 0
}

// named returns the members that have a name.
func (k *class) named(name string) []*declaration {
	if k.byName == nil {
		k.byName = map[string][]*declaration{}
	}
	for ; k.indexed < len(k.members); k.indexed++ {
		d := k.members[k.indexed]
		k.byName[d.name] = append(k.byName[d.name], d)
	}
	return k.byName[name]
}

func (k *class) names() (names []string) {
	for _, d := range k.members {
		names = append(names, d.name)
	}
	return names
}

// usable refuses a class that sheaf cannot run as C# would. A base that it does not know can give it nothing that is not then missed.
func (c *compiler) usable(k *class) *class {
	if k.lacking != "" {
		k.unsupported(k.lacking)
	}
	for _, base := range k.bases {
		for _, other := range c.classes {
			if other.lacking == "" && other.typ.short() == (&typ{name: base.name}).short() {
				base.unsupported("inheritance, as from " + base.name + ",")
			}
		}
	}
	return k
}

func (c *compiler) layout(k *class) *layout {
	l := c.layouts[k]
	if l == nil {
		l = &layout{index: len(c.layouts), fields: map[string]*field{}, methods: map[string][]*method{}}
		c.layouts[k] = l
		for _, d := range k.members {
			if d.form == isField && l.fields[d.name] == nil {
				l.fields[d.name] = &field{declaration: d, index: len(l.fields)}
			}
		}
	}
	return l
}

// shape compiles the first values of a class's static fields, or of its others.
func (c *compiler) shape(k *class, static bool) *shape {
	l := c.layout(k)
	which := &l.instances
	if static {
		which = &l.statics
	}
	if *which != nil {
		return *which
	}
	sh := &shape{count: len(l.fields)}
	*which = sh
	for _, d := range k.members {
		if f := l.fields[d.name]; d.form == isField && f.declaration == d && d.body != nil && d.static() == static && !d.has("const") {
			s := c.within(k, d)
			s.static = true
			first := s.firstValue(d).eval
			sh.steps = append(sh.steps, &function{s.size, func(m *Machine) flow {
				m.at = d.place
				m.frame[0].r.(*instance).fields[f.index] = first(m)
				return onward
			}})
		}
	}
	for _, m := range c.declared(k, constructor) {
		if static && m.declaration.static() {
			sh.steps = append(sh.steps, c.compile(m))
		}
	}
	return sh
}

func (s *scope) firstValue(d *declaration) *expr {
	p := parser{tokens: d.body}
	n := p.initialiser()
	p.end()
	return s.initial(n, s.resolve(d.result))
}

func (p *parser) end() {
	if p.peek(0).kind != endToken {
		p.expected(";")
	}
}

func (m *Machine) newInstance(t *typ, count int) *instance {
	m.spend((count + 2) * valueSize)
	return &instance{typed{t}, make([]value, count)}
}

func (m *Machine) initialise(i *instance, sh *shape) value {
	for _, f := range sh.steps {
		m.run(f, value{r: i})
	}
	return value{r: i}
}

func slotOf(all *[]*instance, index int) **instance {
	for len(*all) <= index {
		*all = append(*all, nil)
	}
	return &(*all)[index]
}

// statics gives a class's static fields, which get their values when they are first needed in each message.
func (c *compiler) statics(k *class) code {
	index, sh := c.layout(k).index, c.shape(k, true)
	return func(m *Machine) value {
		kept := slotOf(&m.statics, index)
		if *kept != nil {
			return value{r: *kept}
		}
		*kept = m.newInstance(k.typ, sh.count)
		return m.initialise(*kept, sh)
	}
}

func (s *scope) field(at *place, k *class, f *field, of *expr) *expr {
	home := s.within(k, f.declaration)
	var fields code
	switch {
	case f.has("const"):
		if f.constant != nil {
			return constant(at, f.constant.t, *f.constant.constant)
		} else if f.compiling || f.body == nil {
			f.refuse("the constant %s has no value", f.name)
		}
		f.compiling = true
		e := home.firstValue(f.declaration)
		if f.compiling = false; e.constant == nil {
			f.refuse("the value of %s must be a constant", f.name)
		}
		f.constant = e
		return constant(at, e.t, *e.constant)
	case f.static():
		fields = s.statics(k)
	case of == nil:
		at.refuse("%s needs an object, but this is static", f.name)
	default:
		fields = of.eval
	}
	index := f.index
	return stored(at, home.resolve(f.result), func(m *Machine) *value { return &nonNull(fields(m)).r.(*instance).fields[index] })
}

// declared returns a class's methods or property of a name. Of those with the same parameters it has the first, as BizTalk's mapper does.
func (c *compiler) declared(k *class, name string) []*method {
	l := c.layout(k)
	if found, ok := l.methods[name]; ok {
		return found
	}
	methods := slices.Clone(c.functions[k.typ.name+"."+name])
	var refusal any
	for _, d := range k.named(name) {
		if d.form == isField || d.has(inGo) {
			continue
		}
		var m *method
		if r := recovered(func() { m = c.signature(k, d) }); r != nil {
			refusal = r // an overload for a type that sheaf lacks cannot be the one that is called
		} else if name == constructor || !slices.ContainsFunc(methods, m.sameParams) {
			methods = append(methods, m)
		}
	}
	if len(methods) == 0 && refusal != nil {
		panic(refusal)
	}
	l.methods[name] = methods
	return methods
}

func (m *method) sameParams(other *method) bool {
	return slices.EqualFunc(m.params, other.params, func(a, b param) bool { return a.t == b.t && a.byRef == b.byRef })
}

func (c *compiler) signature(k *class, d *declaration) *method {
	if d.lacking != "" {
		d.unsupported(d.lacking)
	}
	s, m := c.within(k, d), &method{name: d.name, result: voidType, static: d.static(), property: d.form == isProperty, class: k, declaration: d}
	if d.result != nil {
		m.result = s.resolve(d.result)
	}
	for _, p := range d.params {
		given := param{t: s.resolve(p.typ), byRef: p.mode == "ref" || p.mode == "out"}
		if p.fallback != nil {
			if given.fallback = s.expr(p.fallback); given.fallback.constant == nil {
				p.fallback.refuse("the default of %s must be a constant", p.name)
			}
		}
		m.params, m.variadic = append(m.params, given), p.mode == "params" && given.t.generic == arrayOf
	}
	return m
}

// compile returns a method's function, which has its code once all that is waiting has been compiled.
func (c *compiler) compile(m *method) *function {
	if m.function == nil {
		m.function = new(function)
		c.waiting = append(c.waiting, m)
	}
	return m.function
}

func (c *compiler) finish() {
	for len(c.waiting) > 0 {
		m := c.waiting[0]
		c.waiting = c.waiting[1:]
		s, d := c.within(m.class, m.declaration), m.declaration
		for i, p := range m.params {
			if variable := s.declare(d.place, d.params[i].name, p.t); p.byRef {
				*variable = *stored(d.place, p.t, func(m *Machine) *value { return m.frame[1+i].r.(*value) })
			}
		}
		s.result = m.result
		if d.body == nil {
			d.refuse("%s cannot be read", d.name)
		}
		body := parseBody(d.body)
		run := s.block(body...)
		if m.result != voidType && exitsOf(body...)&goesOn != 0 {
			d.refuse("%s can come to its end without returning a value; give every path a return", d.name)
		}
		m.function.size, m.function.body = s.size, mustReturn(run, m.result, d.name)
	}
}

func parseBody(tokens []token) (statements []*node) {
	p := parser{tokens: tokens}
	if p.accept("=>") {
		statements = append(statements, p.node("return", p.expression()))
		p.end()
	}
	for p.peek(0).kind != endToken {
		statements = append(statements, p.statement())
	}
	return statements
}

// mustReturn fails at run time for what exitsOf lets through.
func mustReturn(body action, result *typ, name string) action {
	if result == voidType {
		return body
	}
	return func(m *Machine) flow {
		if body(m) != returned {
			fail("%s came to its end without returning a value", name)
		}
		return returned
	}
}

// construct compiles new.
func (s *scope) construct(at *place, t *typ, args []*expr) *expr {
	k := t.class
	if k == nil {
		return s.callNamed(at, owner{t: t}, constructor, args)
	}
	for _, d := range slices.Concat(k.named("ToString"), k.named("Equals"), k.named("GetHashCode")) {
		if d.has("override") {
			d.unsupported("overriding " + d.name)
		}
	}
	sh := s.shape(k, false)
	made := &expr{place: at, t: t, eval: func(m *Machine) value { return m.initialise(m.newInstance(t, sh.count), sh) }}
	constructors := slices.DeleteFunc(slices.Clone(s.declared(k, constructor)), func(m *method) bool { return m.static })
	if len(constructors) == 0 && len(args) == 0 {
		return made
	}
	var setup []code
	made = s.pin(made, &setup)
	return after(append(setup, s.invoke(at, s.mustChoose(at, "new "+t.String(), constructors, args), made).eval), made)
}
