//go:build !linux

package cli

import "os"

func widenPipe(*os.File) {}

func openFile(name string) (*os.File, error) { return os.Open(name) }
