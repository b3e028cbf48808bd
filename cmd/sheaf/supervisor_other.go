//go:build !windows

package main

import "context"

// supervised just runs the command, as a supervisor here speaks in signals.
func supervised(command func(context.Context) int) int { return command(context.Background()) }
