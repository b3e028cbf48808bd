package outline

import (
	"math/bits"

	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// longestTyped is the length beyond which a value is taken for a string.
const longestTyped = 256

// candidates are tried in this order. They are wide on purpose: a sample shows
// only some of the values to come.
var candidates = [...]*xsd.Builtin{
	xsd.BuiltinNamed("long"), xsd.BuiltinNamed("decimal"), xsd.BuiltinNamed("boolean"),
	xsd.BuiltinNamed("date"), xsd.BuiltinNamed("dateTime"), xsd.BuiltinNamed("time"),
}

const allRuledOut = 1<<len(candidates) - 1

// Values tracks which types fit every value seen.
type Values struct {
	// Filled is set once any value has had a character, if only a space.
	Filled   bool
	seen     bool
	ruledOut uint8 // a bit for each candidate
}

// Observe takes account of one value.
func (v *Values) Observe(text []byte) {
	v.seen, v.Filled = true, v.Filled || len(text) > 0
	if v.ruledOut == allRuledOut {
		return
	}
	long := len(text) > longestTyped
	text = scan.TrimSpace(text)
	// 007 and +61 are codes: as numbers they would lose characters.
	code := len(text) > 1 && (text[0] == '+' || text[0] == '0' && text[1] != '.')
	for left := allRuledOut &^ v.ruledOut; left != 0; left &= left - 1 {
		i := bits.TrailingZeros8(left)
		t := candidates[i]
		if numeric := t.Family == xsd.Integer || t.Family == xsd.Decimal; long || numeric && code || !t.Parses(text) {
			v.ruledOut |= 1 << i
		} else if t.Family == xsd.Integer {
			left &^= 1 << (i + 1) // it is a decimal too
		}
	}
}

// Type returns the first candidate that fits, or xs:string.
func (v *Values) Type() *xsd.Builtin {
	for i, t := range candidates {
		if v.seen && v.ruledOut&(1<<i) == 0 {
			return t
		}
	}
	return xsd.String
}
