//go:build !linux

package seen

func preferHugePages[T any]([]T) {}
