package main

import "fmt"

const (
	oneCore  = "taskset -c 0 "
	twoCores = "taskset -c 0,1 "
	split    = "sheaf split -s schemas "
)

func (b *bench) peersTable() {
	b.header("Input", "quick-xml", "Expat", "Woodstox", ".NET", "sheaf, one core", "sheaf, two cores", "Memory")
	for _, job := range []struct {
		shape          string
		records, depth int
	}{{"orders", 1_000_000, 3}, {"products", 3_000_000, 2}} {
		in := b.input(job.shape, b.scaled(job.records))
		args := fmt.Sprintf(" %d %s", job.depth, in)
		b.sameRecords(split+in, "quickxml-split"+args)
		r := b.measure(oneCore+"quickxml-split"+args, oneCore+"expat-split"+args, twoCores+"woodstox-split"+args,
			twoCores+"dotnet-xml split"+args, oneCore+split+in, twoCores+split+in)
		b.row(fmt.Sprintf("`%s`, %s", job.shape, b.megabytes(in)),
			r[0].String(), r[1].String(), r[2].String(), r[3].String(), r[4].against(r[0]), r[5].against(r[0]), r[5].memory())
	}
}

func (b *bench) shapesTable() {
	b.header("Input", "quick-xml", "sheaf, one core", "sheaf, two cores", "Memory")
	for _, job := range []struct {
		shape, what, flags string
		records, depth     int
	}{
		{"large", "50 KB records", "-s schemas", 4000, 3},
		{"huge", "1 MB records", "-s schemas", 200, 3},
		{"rows", "indented rows, sparse columns", "--at /Rows", 200_000, 2},
		{"prose", "mixed content, no two alike", "--at /Notes", 300_000, 2},
		{"attachments", "1 MB of base64 each", "--at /Files", 300, 2},
	} {
		in := b.input(job.shape, b.scaled(job.records))
		peer, ours := fmt.Sprintf("quickxml-split %d %s", job.depth, in), "sheaf split "+job.flags+" "+in
		b.sameRecords(ours, peer)
		r := b.measure(oneCore+peer, oneCore+ours, twoCores+ours)
		b.row(fmt.Sprintf("`%s`: %s, %s", job.shape, job.what, b.megabytes(in)), r[0].String(), r[1].against(r[0]), r[2].against(r[0]), r[2].memory())
	}
}

func (b *bench) jobsTable() {
	records := b.scaled(1_000_000)
	orders, few := b.input("orders", records), b.input("orders", records/50)
	wide := b.derive(orders+".utf16", "iconv -f UTF-8 -t UTF-16 "+orders)
	packed := b.derive(orders+".gz", "gzip -c "+orders)
	lines, jsonLines := b.derive(orders+".lines", split+orders), b.derive(orders+".jsonl", split+"--format jsonl "+orders)
	fewLines, three := b.derive(few+".lines", split+few), b.input("orders", 3)
	b.shell("rm -rf out && mkdir out && " + split + "-o out/records " + few)
	defer b.shell("rm -rf out")
	const fresh = `out/$$` // named after the shell, so each run has a folder of its own
	quickXML := "quickxml-split 3 "

	b.header("Job, on two cores", "sheaf", "Memory", "Beside")
	for _, job := range []struct{ what, ours, besideWhat, beside string }{
		{"Split from a pipe to a pipe", "cat " + orders + " | " + split + "| cat", "quick-xml", "cat " + orders + " | " + quickXML + "/dev/stdin | cat"},
		{"Split UTF-16", split + wide, "iconv into quick-xml", "iconv -f UTF-16 -t UTF-8 " + wide + " | " + quickXML + "/dev/stdin"},
		{"Split gzip", split + packed, "gzip into quick-xml", "gzip -dc " + packed + " | " + quickXML + "/dev/stdin"},
		{"Split to jsonl", split + "--format jsonl " + orders, "quick-xml, to XML", quickXML + orders},
		{"Split to jsonl, count after the body", split + "--format jsonl " + b.input("trailer", records), "", ""},
		{"Split envelopes of 1 to 20 orders, nested", split + b.input("nested", records), "", ""},
		{
			fmt.Sprintf("Split %d orders with `-o`", records/50), split + "-o " + fresh + " " + few,
			"coreutils `split -l 1` and `sync -f`", fmt.Sprintf("mkdir %s && split -l 1 -d -a 10 %s %[1]s/ && sync -f %[1]s", fresh, fewLines),
		},
		{"Join those files", "sheaf join -s schemas out/records", "`cat`", "find out/records -type f -exec cat {} +"},
		{"Join split's XML", "sheaf join -s schemas " + lines, "", ""},
		{"Join split's jsonl", "sheaf join -s schemas " + jsonLines, "", ""},
		{"Validate", "sheaf validate " + orders, "`xmllint --stream`", "xmllint --stream --noout " + orders},
		{"Explain", "sheaf explain -s schemas " + orders, "", ""},
		{"Infer a schema", "sheaf schema infer " + orders, "", ""},
		{"Go API: `Split`, reading a property", `"$SELF" ` + apiCommand + " split " + orders, "`split`", split + orders},
		{
			"Go API: `Split` into `Join`", `"$SELF" ` + apiCommand + " join " + orders,
			"`split` into `join`, as jsonl", split + "--format jsonl " + orders + " | sheaf join -s schemas",
		},
		{"Go API: `Split` with a map", `"$SELF" ` + apiCommand + " map " + orders, "`split --map`", split + `--map "$TOP/bench/maps/OrderToShipment.xsl" ` + orders},
		{"Go API: `Schemas.Validate`", `"$SELF" ` + apiCommand + " validate " + orders, "`validate -s`", "sheaf validate -s schemas " + orders},
		{
			fmt.Sprintf("Go API: `Map.Apply` to %d orders", records/50), `"$SELF" ` + apiCommand + " apply " + few,
			"`map`", `sheaf map "$TOP/bench/maps/Identity.xsl" ` + few,
		},
		{"Split ten times the orders, as fast as `tail` pipes them in", tenfold(orders) + " | " + split, "", ""},
		{"Start up and split three orders", split + three, "the shell and timer alone", "true"},
	} {
		pinned := func(command string) string { return "taskset -p -c 0,1 $$ >/dev/null; " + command }
		if job.beside == "" {
			r := b.measure(pinned(job.ours))
			b.row(job.what, r[0].String(), r[0].memory(), "")
			continue
		}
		r := b.measure(pinned(job.ours), pinned(job.beside))
		b.row(job.what, r[0].String(), r[0].memory(), job.besideWhat+": "+r[1].String())
	}
}

// tenfold writes a batch of orders inside an outer envelope, ten times over.
func tenfold(orders string) string {
	return fmt.Sprintf(`{ head -n 4 %s; for i in {1..10}; do tail -n +2 %[1]s; done; tail -n 2 %[1]s; }`, orders)
}
