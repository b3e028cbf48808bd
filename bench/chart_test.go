package main

import (
	"fmt"
	"html"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/sheaf-engine/sheaf/internal/testkit"
)

// TestChartIsCurrent draws the first table of docs/performance.md.
func TestChartIsCurrent(t *testing.T) {
	_, page, _ := strings.Cut(string(testkit.Read(t, filepath.Join(testkit.Root(), "docs", "performance.md"))), "|---|\n")
	table, _, _ := strings.Cut(page, "\n\n")
	rows := regexp.MustCompile(`(?m)^\| (.*?) \| (.*?) \| \*\*([\d.]+)x\*\* \|`).FindAllStringSubmatch(strings.ReplaceAll(table, "`", ""), -1)
	if len(rows) == 0 {
		t.Fatal("the table has no ratios")
	}
	const left, perTime, pitch = 430, 18, 26
	height := pitch*len(rows) + 44
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 860 %d" font-family="sans-serif" font-size="13">`+"\n", height)
	fmt.Fprintf(&svg, `<rect width="860" height="%d" fill="#fff"/>`+"\n", height)
	for i, row := range rows {
		ratio, _ := strconv.ParseFloat(row[3], 64) // the pattern allows little else
		y, colour := 12+pitch*i, "#2a6f97"
		if ratio < 2 {
			colour = "#c1662f"
		}
		fmt.Fprintf(&svg, `<text x="%d" y="%d" text-anchor="end">%s <tspan fill="#666">against %s</tspan></text>`,
			left-8, y+14, html.EscapeString(row[1]), html.EscapeString(row[2]))
		fmt.Fprintf(&svg, `<rect x="%d" y="%d" width="%.0f" height="18" fill="%s"/><text x="%.0f" y="%d">%sx</text>`+"\n",
			left, y, ratio*perTime, colour, left+max(ratio, 1)*perTime+6, y+14, row[3])
	}
	fmt.Fprintf(&svg, `<path d="M%d 6V%d" stroke="#000" stroke-dasharray="3"/>`+
		`<text x="%[1]d" y="%[3]d" text-anchor="middle">as fast as the peer</text>`+"\n</svg>\n",
		left+perTime, height-28, height-12)
	testkit.Generated(t, "docs/performance.svg", svg.String())
}
