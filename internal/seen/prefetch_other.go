//go:build !amd64 || purego

package seen

func prefetch(*uint64) {}
