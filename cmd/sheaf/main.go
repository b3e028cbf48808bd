// Command sheaf splits batches into messages and puts them back together.
package main

import (
	"os"

	"github.com/sheaf-engine/sheaf/internal/cli"
)

func main() { os.Exit(supervised(cli.Main)) }
