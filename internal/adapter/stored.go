package adapter

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// unnamed is the adapter whose receipts and plans do not begin with its name.
const unnamed = "FILE"

// Encode writes a Receipt or a Plan as its adapter's name, which is in capitals, and then JSON.
// Text that need not be UTF-8, such as a file's name, must be given as bytes.
func Encode[T any](writer string, v *T) []byte {
	if writer == unnamed {
		writer = ""
	}
	text, _ := json.Marshal(v, jsontext.AllowInvalidUTF8(true)) // plain fields cannot fail
	return append([]byte(writer), text...)
}

// Decode reads what Encode wrote.
func Decode[T any](data []byte, v *T) error { return json.Unmarshal(data[nameLength(data):], v) }

// WriterOf names the adapter that made a Receipt or a Plan.
func WriterOf(data []byte) string {
	if n := nameLength(data); n > 0 {
		return string(data[:n])
	}
	return unnamed
}

func nameLength(data []byte) (n int) {
	for n < len(data) && 'A' <= data[n] && data[n] <= 'Z' {
		n++
	}
	return n
}
