package main

import (
	"fmt"
	"strings"
)

// adaptersTable times each side of each adapter beside a plain loop on the same library, with servers of its own.
func (b *bench) adaptersTable() {
	b.header("Job", "sheaf", "Memory", "Beside", "Ratio")
	b.httpRows()
	b.sftpRows()
	b.brokerRows()
}

func (b *bench) besideLoop(what string, ours job, peer string, theirs job) {
	r := b.measureJobs(ours, theirs)
	memory := r[0].memory()
	if !strings.HasPrefix(ours.command, "sheaf") { // which would be the client's
		memory = ""
	}
	b.row(what, r[0].String(), memory, peer+": "+r[1].String(), fmt.Sprintf("**%.2fx**", r[1].wall.Seconds()/r[0].wall.Seconds()))
}
