package main

import "fmt"

func (b *bench) validateTable() {
	b.header("Input", "`xmllint --stream --schema`", ".NET, split and validate", "`split --validate`, one core", "Two cores", "Memory", "`validate -s`")
	for _, job := range []struct {
		shape, schema, flags string
		records, depth       int
	}{
		{"orders", "schemas/Batch.xsd", "", 1_000_000, 3},
		{"products", "schemas/Products.xsd", "", 3_000_000, 2},
		{"large", "schemas/Batch.xsd", "", 4000, 3},
		{"huge", "schemas/Batch.xsd", "", 200, 3},
		{"rows", "plain/Rows.xsd", "--at /Rows", 200_000, 2},
		{"prose", "plain/Notes.xsd", "--at /Notes", 300_000, 2},
		{"attachments", "plain/Files.xsd", "--at /Files", 300, 2},
		{"names", "plain/Links.xsd", "--at /Links", 1_000_000, 2},
		{"ids", "plain/Links.xsd", "--at /Links", 1_000_000, 2},
	} {
		in, schema := b.input(job.shape, b.scaled(job.records)), `"$TOP"/bench/`+job.schema
		ours := fmt.Sprintf("sheaf split --validate -s %s %s %s", schema, job.flags, in)
		r := b.measure(twoCores+"xmllint --stream --noout --huge --schema "+schema+" "+in,
			fmt.Sprintf("%sdotnet-xml split-validate %d %s %s", twoCores, job.depth, in, schema),
			oneCore+ours, twoCores+ours, twoCores+"sheaf validate -s "+schema+" "+in)
		b.row(fmt.Sprintf("`%s`, %s", job.shape, b.megabytes(in)),
			r[0].String(), r[1].String(), r[2].against(r[0]), r[3].against(r[0]), r[3].memory(), r[4].against(r[0]))
	}
}
