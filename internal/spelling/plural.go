package spelling

import (
	"fmt"
	"strings"
)

// Plural counts a noun, as in 1 process or 2 processes.
func Plural(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	} else if strings.HasSuffix(noun, "s") {
		noun += "e"
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Prefixed puts a prefix before text, unless that is empty.
func Prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}
