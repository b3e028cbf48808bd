//go:build !linux

package seen

func preferHugePages([]uint64) {}
