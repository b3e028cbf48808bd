package main

import (
	"cmp"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
)

//go:embed growth.txtar
var oddShapes []byte

// growthTable shows, by CPU time, that no job costs more than its size asks.
func (b *bench) growthTable() {
	b.shell(`cp -r "$TOP/bench/flat" "$TOP/bench/maps" .`)
	b.header("Job", "CPU", "At ten times the size", "Growth", "Memory then")
	for _, job := range []struct {
		what, shape, command string
		records              int
	}{
		{"Split", "orders", split, 100_000},
		{"Split to jsonl, and join", "orders", `both() { ` + split + `--format jsonl "$1" | sheaf join -s schemas; }; both `, 100_000},
		{"Split and validate", "orders", split + "--validate ", 100_000},
		{"Split and map", "orders", split + "--map maps/OrderToShipment.xsl ", 100_000},
		{"Map as one document", "orders", "sheaf map maps/GroupByCustomer.xsl ", 10_000},
		{"Explain", "orders", "sheaf explain -s schemas ", 100_000},
		{"Infer a schema", "orders", "sheaf schema infer ", 100_000},
		{"Split a flat file", "ledger", "sheaf split -s flat/Ledger.xsd ", 300_000},
		{"Group it", "ledger", "sheaf split -s flat/Ledger.xsd --group-by Date ", 300_000},
	} {
		n := b.scaled(job.records)
		r := b.measure(job.command+b.input(job.shape, n), job.command+b.input(job.shape, 10*n))
		b.growthRow(fmt.Sprintf("%s, %d records", job.what, n), r[0], r[1])
	}

	b.header("Odd shape, and the job that it slows most", "CPU", "At ten times the size", "Growth", "Memory then")
	defer b.shell("rm -rf odd")
	for _, shape := range readShapes() {
		small, large := b.writeShape(shape, shape.size), b.writeShape(shape, 10*shape.size)
		var worst []result
		var worstJob string
		for _, job := range shape.jobs {
			if r := b.measure("cd "+small+"; "+job, "cd "+large+"; "+job); worst == nil || growth(r[0], r[1]) > growth(worst[0], worst[1]) {
				worst, worstJob = r, job
			}
		}
		b.growthRow(fmt.Sprintf("%d %s: `%s`", shape.size, shape.what, strings.NewReplacer("sheaf ", "", "|", `\|`).Replace(worstJob)), worst[0], worst[1])
	}
}

func growth(small, large result) float64 { return large.cpu.Seconds() / small.cpu.Seconds() }

func (b *bench) growthRow(what string, small, large result) {
	cpu := func(d time.Duration) string { return result{wall: d}.String() }
	b.row(what, cpu(small.cpu), cpu(large.cpu), fmt.Sprintf("%.1fx", growth(small, large)), large.memory())
}

type oddShape struct {
	size  int
	what  string
	jobs  []string
	files []txtar.File
}

func readShapes() (shapes []oddShape) {
	for _, f := range txtar.Parse(oddShapes).Files {
		count, what, _ := strings.Cut(f.Name, ": ")
		if size, err := strconv.Atoi(count); err == nil {
			shapes = append(shapes, oddShape{size: size, what: what, jobs: strings.Split(strings.TrimSpace(string(f.Data)), "\n")})
		} else {
			shapes[len(shapes)-1].files = append(shapes[len(shapes)-1].files, f)
		}
	}
	return shapes
}

// writeShape writes a shape's files at a size, and returns their folder.
func (b *bench) writeShape(shape oddShape, n int) string {
	dir := filepath.Join("odd", strconv.Itoa(n))
	b.shell("rm -rf " + dir + " && mkdir -p " + dir)
	numbered := func(text string, i int) string {
		return strings.ReplaceAll(strings.ReplaceAll(text, "¤", strconv.Itoa(i)), "¶", strconv.Itoa(i+1))
	}
	declare := strings.NewReplacer(" XSL", ` version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"`,
		" XSD", ` xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:b="http://schemas.microsoft.com/BizTalk/2003"`)
	for _, f := range shape.files {
		text := regexp.MustCompile(`«[^»]*»`).ReplaceAllStringFunc(declare.Replace(strings.TrimSpace(string(f.Data))), func(part string) string {
			var all strings.Builder
			for i := range n {
				all.WriteString(numbered(strings.Trim(part, "«»"), i))
			}
			return all.String()
		})
		for i := 0; i == 0 || i < n && strings.Contains(f.Name, "¤"); i++ {
			b.err = cmp.Or(b.err, os.WriteFile(filepath.Join(b.work, dir, numbered(f.Name, i)), []byte(numbered(text, i)+"\n"), 0o644))
		}
	}
	return dir
}
