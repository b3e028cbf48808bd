package messagebox

import (
	"cmp"
	"database/sql/driver"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// PostgreSQL's numbers for its types.
const (
	boolType, bytesType, bigintType, smallintType, intType, textType = 16, 17, 20, 21, 23, 25
	numericType                                                      = 1700
)

// formatOf is binary for bytes, and text for all else.
func formatOf(dataType uint32) int16 {
	if dataType == bytesType {
		return 1
	}
	return 0
}

// params are the values of one statement, as they are sent.
type params struct {
	values  [][]byte
	types   []uint32
	formats []int16
	text    []byte
}

func (p *params) set(args []any, skew int64) error {
	p.values, p.types, p.formats, p.text = p.values[:0], p.types[:0], p.formats[:0], p.text[:0]
	if p.text == nil || cap(p.text) > 1<<20 {
		p.text = make([]byte, 0, 1024) // so that the empty string is not nil, which is NULL
	}
	for _, arg := range args {
		value, err := driver.DefaultParameterConverter.ConvertValue(arg)
		if err != nil {
			return err
		}
		var dataType uint32
		var data []byte
		from := len(p.text)
		switch v := value.(type) {
		case int64:
			if _, isTime := arg.(millis); isTime && v != 0 {
				v += skew
			}
			dataType, p.text = bigintType, strconv.AppendInt(p.text, v, 10)
		case bool:
			dataType, p.text = boolType, strconv.AppendBool(p.text, v)
		case string:
			dataType, p.text = textType, appendEscaped(p.text, v)
		case []byte:
			dataType, data = bytesType, v
		default:
			return fmt.Errorf("cannot store a %T", arg)
		}
		if dataType != bytesType {
			data = p.text[from:]
		}
		p.values, p.types, p.formats = append(p.values, data), append(p.types, dataType), append(p.formats, formatOf(dataType))
	}
	return nil
}

// scan gives dest a cell, which it may keep.
func scan(dest any, dataType uint32, cell []byte, skew int64) (err error) {
	var value any
	switch {
	case cell == nil:
	case dataType == bytesType:
		value = cell
	case dataType == boolType:
		value = cell[0] == 't'
	case dataType == bigintType || dataType == intType || dataType == smallintType || dataType == numericType:
		var n int64
		if n, err = strconv.ParseInt(string(cell), 10, 64); n != 0 {
			if _, isTime := dest.(millis); isTime {
				n -= skew
			}
		}
		value = n
	default:
		value = unescape(string(cell))
	}
	return cmp.Or(err, assign(dest, value))
}

// PostgreSQL's text holds neither NUL nor what is not UTF-8, though a file's name or a key may. Each such
// byte is stored as one of Unicode's last 256 characters, and so is each byte of those characters themselves.
const (
	firstEscape = 0x10FF00
	escapeLead  = 0xF4 // their first byte
)

func appendEscaped(dst []byte, text string) []byte {
	if strings.IndexByte(text, 0) < 0 && strings.IndexByte(text, escapeLead) < 0 && utf8.ValidString(text) {
		return append(dst, text...)
	}
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r == 0 || r >= firstEscape || r == utf8.RuneError && size == 1 {
			r, size = firstEscape+rune(text[0]), 1
		}
		dst, text = utf8.AppendRune(dst, r), text[size:]
	}
	return dst
}

func unescape(stored string) string {
	if strings.IndexByte(stored, escapeLead) < 0 {
		return stored
	}
	var text []byte
	for _, r := range stored {
		if r >= firstEscape {
			text = append(text, byte(r-firstEscape))
		} else {
			text = utf8.AppendRune(text, r)
		}
	}
	return string(text)
}
