package csharp

// exits has a bit for each flow by which a statement may be left, as C# reckons it.
type exits uint8

const goesOn, breaks, continues exits = 1 << onward, 1 << broken, 1 << continued

// is reports whether a condition that has been compiled is constant, and has a value.
func (n *node) is(truth bool) bool { return n.constant != nil && n.constant.bool() == truth }

func exitsOf(statements ...*node) exits {
	all := goesOn
	for i := 0; i < len(statements) && all&goesOn != 0; i++ {
		all = all&^goesOn | statements[i].exits()
	}
	return all
}

func (n *node) exits() (all exits) {
	switch n.form {
	case "return", "throw":
		return 0
	case "break":
		return breaks
	case "continue":
		return continues
	case "block", "checked", "unchecked":
		return exitsOf(n.parts...)
	case "if":
		rest := n.parts
		for ; len(rest) > 1; rest = rest[2:] {
			if !rest[0].is(false) {
				all |= rest[1].exits()
			}
			if rest[0].is(true) {
				return all
			}
		}
		return all | exitsOf(rest...)
	case "for", "do":
		body := n.parts[3].exits()
		if tests := n.form == "for" || body&(goesOn|continues) != 0; body&breaks == 0 && (!tests || n.parts[1] == nil || n.parts[1].is(true)) {
			return 0
		}
	case "switch":
		return n.switchExits()
	case "try":
		for _, handler := range n.parts[2:] {
			all |= handler.parts[1].exits()
		}
		if n.parts[1] != nil && n.parts[1].exits()&goesOn == 0 {
			return 0
		}
		return all | n.parts[0].exits()
	}
	return goesOn
}

func (n *node) switchExits() (all exits) {
	missed := goesOn
	for _, part := range n.parts[1:] {
		if part.form == "case" {
			if all |= goesOn; part.parts[0] == nil {
				missed = 0
			}
		} else if all&goesOn != 0 {
			all = all&^goesOn | part.exits()
		}
	}
	if n.parts[0].constant != nil { // only one section counts, and running it shows which
		return all & continues
	} else if all&breaks != 0 {
		all |= goesOn
	}
	return all&^breaks | missed
}
