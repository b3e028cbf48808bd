package jsonl

import "github.com/go-json-experiment/json/jsontext"

func appendString(out, text []byte) []byte {
	out, _ = jsontext.AppendQuote(out, text)
	return out
}
