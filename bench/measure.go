package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// bench runs shell commands in the work folder. After a failure it does nothing more, and err says why.
type bench struct {
	work, peers string
	seed, runs  int
	scale       float64

	env []string
	err error
	cpu time.Duration // that the last command took
}

func (b *bench) build() error {
	top, err := os.Getwd()
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	for _, dir := range []*string{&b.work, &b.peers} {
		if *dir, err = filepath.Abs(*dir); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(b.work, 0o755); err != nil {
		return err
	}
	path := strings.Join([]string{b.work, filepath.Join(b.peers, "bin"), os.Getenv("PATH")}, ":")
	b.env = append(os.Environ(), "PATH="+path, "TOP="+top, "PEERS="+b.peers, "SELF="+self)
	b.shell(`CGO_ENABLED=0 go build -C "$TOP" -o "$PWD/sheaf" ./cmd/sheaf && cp -r "$TOP/bench/schemas" .`)
	b.shell(`[ -x "$PEERS/bin/jetstream-relay" ] && [ -x "$PEERS/bin/mono-map" ] || "$TOP/bench/peers/build" "$PEERS"`)
	b.shell(`[ -x /usr/bin/time ] || { echo "GNU time is needed to measure memory" >&2; exit 1; }`)
	return b.err
}

func (b *bench) shell(command string, wrapper ...string) {
	if b.err != nil || command == "" {
		return
	}
	args := append(wrapper, "bash", "-o", "pipefail", "-c", command)
	cmd := exec.Command(args[0], args[1:]...)
	var stderr strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = b.work, b.env, &stderr
	if err := cmd.Run(); err != nil {
		b.err = fmt.Errorf("%s: %w\n%s", command, err, &stderr)
		return
	}
	b.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}

// derive makes a file from a command's output, unless an earlier run did.
func (b *bench) derive(name, command string) string {
	b.shell(fmt.Sprintf("[ -e %s ] || { %s > partial && mv partial %[1]s && sync; }", name, command))
	return name
}

func (b *bench) scaled(records int) int { return max(1, int(float64(records)*b.scale)) }

func (b *bench) input(shape string, records int) string {
	return b.derive(fmt.Sprintf("%s-%d-%d.xml", shape, records, b.seed), fmt.Sprintf(`python3 "$TOP/bench/gen.py" %s %d %d`, shape, records, b.seed))
}

func (b *bench) megabytes(name string) string {
	info, err := os.Stat(filepath.Join(b.work, name))
	if err != nil {
		return "?"
	}
	return fmt.Sprintf("%d MB", info.Size()/1e6)
}

type result struct {
	wall time.Duration
	cpu  time.Duration // the least of any round
	peak int           // kilobytes resident
}

func (r result) String() string {
	if r.wall < 50*time.Millisecond {
		return fmt.Sprintf("%.1f ms", r.wall.Seconds()*1000)
	}
	return fmt.Sprintf("%.2f s", r.wall.Seconds())
}

func (r result) against(peer result) string {
	return fmt.Sprintf("%s, **%.1fx**", r, peer.wall.Seconds()/r.wall.Seconds())
}

func (r result) memory() string { return fmt.Sprintf("%d MB", r.peak*1024/1e6) }

// A job is a command to time, with what comes before and after it untimed.
type job struct{ before, command, after string }

func (b *bench) measure(commands ...string) []result {
	jobs := make([]job, len(commands))
	for i, command := range commands {
		jobs[i].command = command
	}
	return b.measureJobs(jobs...)
}

// measureJobs runs the jobs in turn, round after round, so that they share the
// machine's moods. The first round only warms the cache.
func (b *bench) measureJobs(jobs ...job) []result {
	walls, results := make([][]time.Duration, len(jobs)), make([]result, len(jobs))
	for range b.runs + 1 {
		for i, j := range jobs {
			b.shell(j.before)
			start := time.Now()
			b.shell(j.command, "/usr/bin/time", "-f", "%M", "-o", "peak")
			walls[i] = append(walls[i], time.Since(start))
			results[i].cpu = min(cmp.Or(results[i].cpu, b.cpu), b.cpu)
			b.shell(j.after)
			results[i].peak = max(results[i].peak, b.peak())
		}
	}
	for i := range results {
		results[i].wall = slices.Sorted(slices.Values(walls[i][min(1, b.runs):]))[b.runs/2]
	}
	return results
}

// peak is the memory of the last command that was run under GNU time.
func (b *bench) peak() int {
	text, _ := os.ReadFile(filepath.Join(b.work, "peak")) // missing only after a failure
	peak, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return peak
}

// sameRecords checks that two commands write as many lines, so that neither wins by doing less.
func (b *bench) sameRecords(one, other string) {
	b.shell(fmt.Sprintf(`[ "$(%s | wc -l)" = "$(%s | wc -l)" ]`, one, other))
}

func (b *bench) header(cells ...string) {
	fmt.Println()
	b.row(cells...)
	fmt.Println(strings.Repeat("|---", len(cells)) + "|")
}

func (b *bench) row(cells ...string) {
	if b.err == nil {
		fmt.Println("| " + strings.Join(cells, " | ") + " |")
	}
}
