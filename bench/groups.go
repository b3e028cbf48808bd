package main

import "fmt"

// aggregating writes an application that aggregates what one location takes, perhaps after a process's steps.
func (b *bench) aggregating(name, steps, rules, file string) string {
	text, members := "schemas: [../schemas]\nreceive: {RP: {locations: {Drop: {file: {path: in}}}}}\n", everything
	if steps != "" {
		text, members = text+fmt.Sprintf("process: {P: {filter: %s, steps: [%s]}}\n", everything, steps), `Sheaf.Process == "P"`
	}
	return b.settings(name, text+fmt.Sprintf("aggregate: {A: {filter: %s, %s, envelope: Batch}}\nsend: {Out: {filter: Sheaf.Aggregator == \"A\", file: %s}}\n",
		members, rules, file))
}

// inTurns gives orders so many regions, one after another.
func (b *bench) inTurns(orders string, regions int) string {
	return b.derive(orders+".turns.xml", fmt.Sprintf(`awk '{sub(/<Region>[A-Z]*/, "<Region>R" NR %% %d)} 1' %s`, regions, orders))
}

// shuffled gives so many orders a region for each ten, at random.
func (b *bench) shuffled(orders string, records int) string {
	keys := b.derive(fmt.Sprintf("keys-%d-%d", records, b.seed),
		fmt.Sprintf(`awk 'BEGIN{srand(%d); for (i = 0; i < %d; i++) print rand(), i %% %d}' | sort | cut -d" " -f2`, b.seed, records, max(1, records/10)))
	return b.derive(orders+".shuffled.xml", fmt.Sprintf(`awk '/<Region>/{getline key < %q; sub(/<Region>[A-Z]*/, "<Region>R" key)} 1' %s`, keys, orders))
}

func (b *bench) tens() string {
	return b.aggregating("tens", "", "correlate: [Region], complete: {size: 10}", appended)
}

func (b *bench) groupsTable() {
	defer b.shell("rm -rf app")
	const (
		byCount = "correlate: [BatchID], complete: {count: Count, timeout: 10m}"
		oneFile = "{path: out, name: batch.xml}"
		mapEach = "{map: ../OrderToShipment.xsl}"
	)
	b.shell(`cp "$TOP/bench/maps/OrderToShipment.xsl" .`)
	records := b.scaled(1_000_000)
	thousand, orders := b.input("orders", 1000), b.input("orders", records)
	groups := max(1, records/10)
	inTurn := b.inTurns(orders, groups)
	shuffled, many := b.shuffled(orders, records), b.shuffled(b.derive(orders+".tenfold.xml", tenfold(orders)), 10*records)
	defer b.shell("rm -f " + orders + ".tenfold.xml " + many)
	b.shell("sleep 1") // so that all have settled

	b.header("Job", "sheaf", "Memory", "Beside")
	plain := dropped(b.app("append", "file: {path: in}", everything, appended), orders, records)
	row := func(what string, ours job, besidePlain bool) {
		if !besidePlain {
			r := b.measureJobs(ours)
			b.row(what, r[0].String(), r[0].memory(), "")
			return
		}
		r := b.measureJobs(ours, plain)
		b.row(what, r[0].String(), r[0].memory(), fmt.Sprintf("**%.2f times** the %s to an appended file", r[0].wall.Seconds()/r[1].wall.Seconds(), r[1]))
	}
	rejoined := func(input string) job {
		j := dropped(b.aggregating("rejoin", "", byCount, oneFile), input, 1)
		j.after += " && sed '1d;$d' app/out/batch.xml | cmp - " + b.derive(input+".lines", split+input)
		return j
	}
	mapped := b.aggregating("remap", mapEach, byCount, oneFile)
	row("1000 orders split and put back together", rejoined(thousand), false)
	row("The same, with each mapped by a process", dropped(mapped, thousand, 1), false)
	row(fmt.Sprintf("%d orders split and put back together", records), rejoined(orders), true)
	row("The same, with each validated by a process", dropped(b.aggregating("recheck", "{validate: true}", byCount, oneFile), orders, 1), false)
	row("The same, with each mapped by a process", dropped(mapped, orders, 1), false)
	tens := b.tens()
	row(fmt.Sprintf("The same orders in %d groups, all open at once, taking turns", groups), dropped(tens, inTurn, groups), false)
	row("The same, with members in random order", dropped(tens, shuffled, groups), false)
	defer func(runs int) { b.runs = runs }(b.runs)
	b.runs = 0 // it takes minutes, so the warm-up counts
	row("Ten times as many orders and groups, in random order", dropped(tens, many, 10*groups), false)
}
