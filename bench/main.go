// Command bench times sheaf beside its peers, in one run, and prints the tables of
// docs/performance.md. Run it from the project's top folder, on Linux:
//
//	go run ./bench
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
)

const bareCommand = "bare-files"

// subcommands are jobs that are written in Go, which the benchmark runs itself to time.
var subcommands = map[string]func(a, b string) error{
	apiCommand: runAPI, bareCommand: runBare, commitsCommand: runCommits, invoicesCommand: runInvoices,
	postCommand: runPosts, sftpCommand: runSFTP,
	"nats-empty": withJetStream(natsEmpty), "nats-send": withJetStream(natsSend), "nats-take": withJetStream(natsTake),
	"kafka-empty": kafkaEmpty, "kafka-send": kafkaSend, "kafka-take": kafkaTake,
}

func main() {
	log.SetFlags(0)
	if len(os.Args) == 4 && subcommands[os.Args[1]] != nil {
		if err := subcommands[os.Args[1]](os.Args[2], os.Args[3]); err != nil {
			log.Fatal(err)
		}
		return
	}
	var b bench
	flag.StringVar(&b.work, "work", "bench/work", "folder for inputs and outputs, which take about 20 GB")
	flag.StringVar(&b.peers, "peers", "", "folder that bench/peers/build has filled, or will (default WORK/peers)")
	flag.IntVar(&b.seed, "seed", 1, "seed for the inputs")
	flag.IntVar(&b.runs, "runs", 5, "runs of each command after a warm-up, of which the median counts")
	flag.Float64Var(&b.scale, "scale", 1, "multiplies the size of the inputs")
	only := flag.String("only", "", "run only the tables whose names match: "+
		"peers, shapes, jobs, flat, validate, engine, groups, sql, postgres, hosts, adapters, console, maps, stylesheets, scripts, oracle, verdicts, growth")
	flag.Parse()
	b.runs = max(1, b.runs)
	if b.peers == "" {
		b.peers = filepath.Join(b.work, "peers")
	}
	if err := b.run(*only); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(only string) error {
	wanted, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	if err := b.build(); err != nil {
		return err
	}
	fmt.Printf("%d cores, %s, seed %d, median of %d runs\n", runtime.NumCPU(), runtime.Version(), b.seed, b.runs)
	for _, table := range []struct {
		name  string
		print func()
	}{
		{"peers", b.peersTable}, {"shapes", b.shapesTable}, {"jobs", b.jobsTable}, {"engine", b.engineTable}, {"groups", b.groupsTable}, {"sql", b.sqlTable},
		{"console", b.consoleTable},
		{"postgres", b.postgresTable}, {"hosts", b.hostsTable},
		{"flat", b.flatTable}, {"validate", b.validateTable}, {"maps", b.mapsTable}, {"stylesheets", b.stylesheetsTable},
		{"scripts", b.scriptsTable}, {"oracle", b.oracleTable}, {"verdicts", b.verdictsTable}, {"growth", b.growthTable}, {"adapters", b.adaptersTable},
	} {
		if wanted.MatchString(table.name) && b.err == nil {
			table.print()
		}
	}
	return b.err
}
