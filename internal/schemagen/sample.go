package schemagen

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sheaf-engine/sheaf/internal/flatfile"
	"github.com/sheaf-engine/sheaf/internal/lazy"
	"github.com/sheaf-engine/sheaf/internal/xml/outline"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// A Table is what delimited samples show of their columns.
type Table struct {
	// Delimiter is taken from the first sample, unless it is set.
	Delimiter string
	// TagField, unless zero, is the column that tells rows of several kinds apart, from 1.
	TagField int
	// HeaderRow says whether the first row has the columns' names. If it is nil, the first sample decides.
	HeaderRow *bool

	lineBreak string
	names     []string
	lead      columns // before the tag
	kinds     []*rowKind
}

type rowKind struct {
	tag string
	columns
}

type columns struct {
	values []outline.Values
	least  int // that a row has had
	rows   int
}

func (c *columns) observe(row []string) {
	if c.rows++; c.rows == 1 || len(row) < c.least {
		c.least = len(row)
	}
	for i, text := range row {
		if i == len(c.values) {
			c.values = append(c.values, outline.Values{})
		}
		c.values[i].Observe([]byte(text))
	}
}

const (
	mostKinds = 100
	// glimpse is how much of a sample decides its delimiter and its header.
	glimpse = 64 << 10
	// longestGlimpse is how far that grows to take in a few lines.
	longestGlimpse = 4 << 20
)

func newCSV(r io.Reader, delimiter string) *csv.Reader {
	rows := csv.NewReader(r)
	rows.Comma, _ = utf8.DecodeRuneInString(delimiter)
	rows.FieldsPerRecord, rows.LazyQuotes, rows.TrimLeadingSpace = -1, true, !unicode.IsSpace(rows.Comma)
	return rows
}

// firstRows returns the whole rows at the start of a sample that are not blank.
func firstRows(start []byte, delimiter string) [][]string {
	if len(start) >= glimpse {
		start = start[:bytes.LastIndexByte(start, '\n')+1]
	}
	rows, _ := newCSV(bytes.NewReader(start), delimiter).ReadAll() // Read reports any fault
	return slices.DeleteFunc(rows, isBlank)
}

func isBlank(row []string) bool { return countFilled(row) == 0 }

func countFilled(row []string) (n int) {
	for _, text := range row {
		if strings.TrimSpace(text) != "" {
			n++
		}
	}
	return n
}

// Read takes account of one sample, in UTF-8.
func (t *Table) Read(text io.Reader) error {
	start, text := scan.Peek(text, glimpse)
	for size := glimpse; t.lineBreak == "" && len(start) >= size && max(bytes.Count(start, []byte("\n")), bytes.Count(start, []byte("\r"))) < 3; size *= 4 {
		if size >= longestGlimpse {
			return fmt.Errorf("expected XML or delimited text but its first lines take more than the limit of %d MiB", longestGlimpse>>20)
		}
		start, text = scan.Peek(text, 4*size)
	}
	if t.lineBreak == "" {
		if err := t.survey(start); err != nil {
			return err
		}
	}
	rows := newCSV(text, t.Delimiter)
	for skip := *t.HeaderRow; ; {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		switch line, _ := rows.FieldPos(0); {
		case len(row) == 1 && row[0] == "\x1a":
		case !scan.IsText([]byte(strings.Join(row, " "))):
			return fmt.Errorf("line %d is not UTF-8 text; if the file is in a code page, name that, as in --codepage 1252", line)
		case isBlank(row):
		case skip:
			skip = false
		default:
			if err := t.observe(row, start); err != nil {
				return fmt.Errorf("line %d: %w", line, err)
			}
		}
	}
}

func (t *Table) survey(start []byte) error {
	if t.lineBreak = "0xD 0xA"; bytes.Contains(start, []byte("\n")) && !bytes.Contains(start, []byte("\r\n")) {
		t.lineBreak = "0xA"
	} else if bytes.Contains(bytes.TrimSpace(start), []byte("\r")) && !bytes.Contains(start, []byte("\n")) {
		return errors.New("its lines end in CR alone; for the sample, save it with CR LF or LF")
	}
	t.Delimiter = cmp.Or(t.Delimiter, t.likelyDelimiter(start))
	rows := firstRows(start, t.Delimiter)
	switch {
	case len(rows) == 0:
		return errors.New("expected XML or delimited text but the sample is empty")
	case t.TagField == 0 && len(rows) > 2 && countFilled(rows[0]) == 1 && countFilled(rows[len(rows)-1]) > 1 &&
		(len(rows[0]) == 1 || namesColumns(rows[1:])):
		return fmt.Errorf("the first line, %q, looks like a title; remove it, so that the sample begins with its column names or its first record",
			scan.Clip(rows[0][0]))
	case t.HeaderRow == nil:
		t.HeaderRow = new(t.TagField == 0 && namesColumns(rows))
	}
	if *t.HeaderRow {
		t.names = rows[0]
	}
	return nil
}

// likelyDelimiter prefers the one that gives most rows the same number of columns as another of their kind, and then more columns.
func (t *Table) likelyDelimiter(start []byte) string {
	best, bestScore := ",", [2]int{}
	for _, delimiter := range flatfile.Separators {
		widths, score := map[string]int{}, [2]int{}
		for _, row := range firstRows(start, delimiter) {
			kind := ""
			if len(row) < max(2, t.TagField) {
				continue
			} else if t.TagField > 0 {
				kind = row[t.TagField-1]
			}
			if widths[kind] = cmp.Or(widths[kind], len(row)); widths[kind] == len(row) {
				score[0]++
			}
			score[0], score[1] = score[0]+1, score[1]+len(row)
		}
		if delimiter == "," { // which values hold more often than the others
			score[1] = 0
		}
		if slices.Compare(score[:], bestScore[:]) > 0 {
			best, bestScore = delimiter, score
		}
	}
	return best
}

var columnWords = lazy.Regexp(`(?i:(^|[_-])(key|type|city|town|country|state|status|title|category|description)$|` +
	`(^|[ _-])(id|no|code|date|address|e?mail|phone)$|name$)|[a-z]I[dD]$`)

// namesColumns reports whether the first row looks like the names of the columns below it.
func namesColumns(rows [][]string) (evidence bool) {
	shape := func(text string) bool { return strings.ContainsFunc(text, unicode.IsDigit) }
	for i, name := range rows[0] {
		var own outline.Values
		if own.Observe([]byte(name)); own.Type() != xsd.String || name == "" && i > 0 && i < len(rows[0])-1 {
			return false
		}
		withDigits, filled := 0, 0
		for _, row := range rows[1:] {
			if i < len(row) && row[i] != "" {
				if filled++; row[i] == name {
					return false
				} else if shape(row[i]) {
					withDigits++
				}
			}
		}
		evidence = evidence || columnWords().MatchString(strings.TrimSpace(name)) || name != "" && !shape(name) && 2*withDigits > filled
	}
	return evidence
}

func (t *Table) observe(row []string, start []byte) error {
	tag := ""
	if n := t.TagField; n > len(row) || n > 0 && strings.TrimSpace(row[n-1]) == "" {
		return fmt.Errorf("expected a tag in column %d but the row has none; correct --tag-field, or remove the row", n)
	} else if n > 0 {
		t.lead.observe(row[:n-1])
		tag, row = row[n-1], row[n:]
	} else if t.names != nil && len(row) > len(t.names) {
		return fmt.Errorf("expected at most the %d columns that the first row names but found %d; quote any value that holds %q",
			len(t.names), len(row), t.Delimiter)
	}
	i := slices.IndexFunc(t.kinds, func(k *rowKind) bool { return k.tag == tag || k.tag == `"`+tag+`"` })
	if i < 0 && len(t.kinds) == mostKinds {
		return fmt.Errorf("column %d has more than %d different values, so it is no tag; correct --tag-field", t.TagField, mostKinds)
	} else if i < 0 {
		if quoted := `"` + tag + `"`; tag != "" && bytes.Contains(start, []byte(quoted)) {
			tag = quoted
		}
		i, t.kinds = len(t.kinds), append(t.kinds, &rowKind{tag: tag})
	}
	t.kinds[i].observe(row)
	return nil
}
