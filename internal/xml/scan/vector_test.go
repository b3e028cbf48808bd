package scan

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/sheaf-engine/sheaf/internal/testkit"
)

var classifiers = []func(data, bitmaps []byte, stride int) bool{classify}

func compareClassifiers(t *testing.T, data []byte) {
	t.Helper()
	stride := len(data) / 8
	fast, portable := make([]byte, 4*stride), make([]byte, 4*stride)
	want := !IsText(data)
	for _, classify := range classifiers {
		if classify(data, fast, stride) != want || classifyPortable(data, portable, stride) != want || !bytes.Equal(fast, portable) {
			t.Fatalf("%q is illegal: %t\nfast     %x\nportable %x", data, want, fast, portable)
		}
	}
}

func TestClassifiersAgreeOnEveryPairOfBytes(t *testing.T) {
	for pair := range 1 << 16 {
		tails := []string{""}
		if pair>>8 >= 0xE0 {
			tails = append(tails, "\x80", "\xBD", "\xBE", "\xBF", "\x80\x80", "\xBF\xBF\xBF")
		}
		for _, tail := range tails {
			data := bytes.Repeat([]byte{' '}, 128)
			copy(data[[]int{12, 28, 44, 60, 60, 60, 28}[pair%7]+pair%5:], append([]byte{byte(pair >> 8), byte(pair)}, tail...)) // across a lane or a step
			compareClassifiers(t, data)
		}
	}
}

func randomText(r testkit.Random, pieces int) string {
	var b strings.Builder
	for range pieces {
		b.WriteString(r.Pick("a", "plain ASCII for a while, ", "\r\n", "\r", "<b c='d'>", "é", "東", "😀", "\uFFFD", "\u0100", "\u0080"))
	}
	return b.String()
}

func TestClassifiersAgreeOnText(t *testing.T) {
	testkit.Seeds(t, 300, func(t *testing.T, r testkit.Random) {
		data := []byte(randomText(r, 60) + strings.Repeat(" ", 65))
		if r.OneIn(2) {
			data[r.IntN(len(data)-65)] = byte(r.IntN(256))
		}
		compareClassifiers(t, data[:len(data)&^63])
	})
}

func TestUTF16DecodesAtAnyReadSize(t *testing.T) {
	testkit.Seeds(t, 100, func(t *testing.T, r testkit.Random) {
		want := "<" + randomText(r, r.IntN(3000))
		order := []unicode.Endianness{unicode.BigEndian, unicode.LittleEndian}[r.IntN(2)]
		mark := []unicode.BOMPolicy{unicode.UseBOM, unicode.IgnoreBOM}[r.IntN(2)]
		encoded, err := unicode.UTF16(order, mark).NewEncoder().String(want)
		if err != nil {
			t.Fatal(err)
		}
		ways := []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader}
		text, name := Decode(ways[r.IntN(3)](strings.NewReader(encoded)))
		if got, err := io.ReadAll(ways[r.IntN(3)](text)); string(got) != want || err != nil || name != "UTF-16" {
			t.Errorf("%s, %v:\ngot  %q\nwant %q", name, err, got, want)
		}
	})
}

func TestDeclaredEncodingIsHonoured(t *testing.T) {
	for label, raw := range map[string]string{"windows-1252": "\x80", "ISO-8859-15": "\xA4", "utf-16": "€", "UTF8": "€"} {
		declaration := `<?xml version="1.0" encoding="` + label + `"?>`
		text, _ := Decode(strings.NewReader(declaration + raw))
		if got, err := io.ReadAll(text); string(got) != declaration+"€" || err != nil {
			t.Errorf("%s: %q, %v", label, got, err)
		}
	}
}
