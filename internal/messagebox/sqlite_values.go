package messagebox

import (
	"database/sql"
	"database/sql/driver"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/ncruces/go-sqlite3"
)

// A value is one that is ready to be bound.
type value struct {
	kind   sqlite3.Datatype // zero if it is not known
	number int64
	text   string // or a blob's bytes
}

// mostKept is the size of the largest value that is copied, and that stays bound.
const mostKept = 4 << 10

// valueOf borrows the bytes of a larger blob.
func valueOf(arg any) (v value, err error) {
	switch a := arg.(type) { // most are of the first few, and reflection costs more than the rest of binding
	case *string:
		return value{kind: sqlite3.TEXT, text: *a}, nil
	case *int64:
		return value{kind: sqlite3.INTEGER, number: *a}, nil
	case millis:
		return value{kind: sqlite3.INTEGER, number: a.stored()}, nil
	case driver.Valuer:
		if arg, err = a.Value(); err != nil {
			return v, err
		}
	}
	switch r := reflect.Indirect(reflect.ValueOf(arg)); {
	case r.Kind() == reflect.String:
		return value{kind: sqlite3.TEXT, text: r.String()}, nil
	case r.CanInt():
		return value{kind: sqlite3.INTEGER, number: r.Int()}, nil
	case r.Kind() == reflect.Bool:
		if v.kind = sqlite3.INTEGER; r.Bool() {
			v.number = 1
		}
		return v, nil
	case !r.IsValid() || r.Kind() == reflect.Slice && r.IsNil():
		return value{kind: sqlite3.NULL}, nil
	case r.Kind() != reflect.Slice || r.Type().Elem().Kind() != reflect.Uint8:
		return v, fmt.Errorf("cannot store a %T", arg)
	case r.Len() > mostKept:
		return value{kind: sqlite3.BLOB, text: unsafe.String(&r.Bytes()[0], r.Len())}, nil
	default:
		return value{kind: sqlite3.BLOB, text: string(r.Bytes())}, nil
	}
}

func (v *value) isLarge() bool { return len(v.text) > mostKept }

func (v *value) bind(s *sqlite3.Stmt, param int) error {
	switch {
	case v.kind == sqlite3.INTEGER:
		return s.BindInt64(param, v.number)
	case v.kind == sqlite3.TEXT:
		return s.BindText(param, v.text)
	case v.kind == sqlite3.NULL:
		return s.BindNull(param)
	case v.text == "":
		return s.BindZeroBlob(param, 0)
	}
	return s.BindBlob(param, unsafe.Slice(unsafe.StringData(v.text), len(v.text)))
}

// readColumn gives a cell to dest. Text that is the same as in the last row is not copied again.
func readColumn(s *sqlite3.Stmt, column int, dest any) error {
	var cell any
	switch s.ColumnType(column) {
	case sqlite3.INTEGER:
		n := s.ColumnInt64(column)
		switch to := dest.(type) {
		case *int64:
			*to = n
			return nil
		case *int:
			*to = int(n)
			return nil
		case *bool:
			*to = n != 0
			return nil
		}
		cell = n
	case sqlite3.TEXT:
		text := s.ColumnRawText(column)
		if to := reflect.Indirect(reflect.ValueOf(dest)); to.Kind() == reflect.String {
			if to.String() != string(text) {
				to.SetString(string(text))
			}
			return nil
		} else if cell = jsonNull; string(text) != jsonNull {
			cell = string(text)
		}
	case sqlite3.BLOB:
		data := s.ColumnRawBlob(column)
		if to, borrows := dest.(*sql.RawBytes); borrows {
			*to = data
			return nil
		}
		cell = append([]byte{}, data...)
	case sqlite3.FLOAT:
		cell = s.ColumnFloat(column)
	case sqlite3.NULL:
	}
	return assign(dest, cell)
}
