package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const (
	everything = `BTS.ReceivePortName == "RP"`
	appended   = "{path: out, name: all.xml, mode: append}"
	runOnce    = "sheaf run app --once --log-level warn"
)

// app writes an application with one location, and a send port for each pair of filter and file settings.
func (b *bench) app(name, location string, ports ...string) string {
	text := []byte("schemas: [../schemas]\nreceive:\n  RP:\n    locations:\n      Drop: {" + location + "}\nsend:\n")
	for i := 0; i < len(ports); i += 2 {
		text = fmt.Appendf(text, "  P%d:\n    filter: %s\n    file: %s\n", i/2, ports[i], ports[i+1])
	}
	return b.settings(name, string(text))
}

func (b *bench) settings(name, text string) string {
	if b.err == nil {
		b.err = os.WriteFile(filepath.Join(b.work, name+".yaml"), []byte(text), 0o644)
	}
	return name + ".yaml"
}

// dropped is a job that runs an application once on inputs that have settled, and then checks its ledger.
func dropped(settings, inputs string, messages int) job {
	return job{
		before:  fmt.Sprintf("rm -rf app && mkdir -p app/in && cp %s app/sheaf.yaml && ln -t app/in %s && cat app/in/* >/dev/null && sync", settings, inputs),
		command: runOnce,
		after:   fmt.Sprintf(`sheaf status app --json | grep -q '^  "delivered": %d,'`, messages),
	}
}

// headline is the job that takes orders to an appended file, and its peer.
func (b *bench) headline(records int) (ours, relay job) {
	orders := b.input("orders", records)
	lines := b.derive(orders+".lines", split+orders)
	ours = dropped(b.app("append", "file: {path: in}", everything, appended), orders, records)
	ours.after += " && cmp app/out/all.xml " + lines
	return ours, job{before: "rm -rf app out && cat " + lines + " >/dev/null && sync", command: "jetstream-relay " + lines + " > out"}
}

// singles is a folder of so many files, with one order each.
func (b *bench) singles(files int) string {
	singles := fmt.Sprintf("singles-%d-%d", files, b.seed)
	b.shell(fmt.Sprintf("[ -d %s ] || { %s -o %[1]s %[3]s && sleep 1; }", singles, split, b.input("orders", files)))
	return singles
}

func (b *bench) engineTable() {
	defer b.shell("rm -rf app out")
	const drop = "file: {path: in}"
	records := b.scaled(1_000_000)
	orders, toOneFile := b.input("orders", records), b.app("append", drop, everything, appended)
	b.header("Job", "sheaf", "Memory", "Beside", "Ratio")
	beside := func(what string, ours job, peer string, theirs job) {
		r := b.measureJobs(ours, theirs)
		b.row(what, r[0].String(), r[0].memory(), peer+": "+r[1].String(), fmt.Sprintf("**%.2fx**", r[1].wall.Seconds()/r[0].wall.Seconds()))
	}
	alone := func(what string, ours job) {
		r := b.measureJobs(ours)
		b.row(what, r[0].String(), r[0].memory(), "", "")
	}

	headline, relay := b.headline(records)
	beside(fmt.Sprintf("%d orders to an appended file", records), headline, "`jetstream-relay`", relay)
	alone("Ten times as many", dropped(toOneFile, b.derive(orders+".tenfold.xml", tenfold(orders)), 10*records))
	b.shell("rm -rf app " + orders + ".tenfold.xml")

	some := records / 10
	few := b.input("orders", some)
	beside(fmt.Sprintf("%d orders to a file each", some), dropped(b.app("create", drop, everything, "{path: out}"), few, some),
		"bare loop", job{before: "rm -rf app out && sync", command: fmt.Sprintf(`"$SELF" %s %s out`, bareCommand, b.derive(few+".lines", split+few))})

	files := records / 100
	singles := b.singles(files)
	alone(fmt.Sprintf("%d one-record files to an appended file", files), dropped(toOneFile, singles+"/*", files))
	alone("The same, to a file each", dropped("create.yaml", singles+"/*", files))

	var ports []string
	for i, from := 0, "C"; i < 100; i++ { // each takes a range of customers, and so a few records of every chunk
		to := strings.Replace(fmt.Sprint("C", 109+9*i), "C1000", "D", 1)
		ports = append(ports, fmt.Sprintf("Customer >= %q && Customer < %q", from, to), strings.Replace(appended, "all", fmt.Sprint(i), 1))
		from = to
	}
	b.shell(`rm -rf by-customer && cp -r schemas by-customer && sed -i '/<b:property /{p;s/Region/Customer/g}' by-customer/Order.xsd &&
		sed -i '/name="Region"/{p;s/Region/Customer/}' by-customer/Properties.xsd`)
	hundred := b.app("hundred", drop, ports...)
	b.shell("sed -i s,/schemas,/by-customer, " + hundred)
	alone(fmt.Sprintf("%d orders shared among 100 filtered ports", records), dropped(hundred, orders, records))
	alone("The same orders to one port, count after the body", dropped(toOneFile, b.input("trailer", records), records))
	alone("The same file passed through unsplit", dropped(b.app("pass", drop+", pipeline: {pass_through: true}", everything, "{path: out}"), orders, 1))
	three := b.input("orders", 3)
	b.shell("sleep 1")
	alone("Start with no store, deliver three orders, stop", dropped("create.yaml", three, 3))

	b.shell("rm -rf app && mkdir -p app/in app/out && cp " + b.app("prompt", "file: {path: in, settle: 0}", everything, "{path: out}") + " app/sheaf.yaml")
	median, worst := b.latency(b.input("orders", 1))
	b.row("From drop to delivery when idle, with `settle: 0`", median.String(), "", "slowest of 100: "+worst.String(), "")
}
