//go:build !purego

package seen

//go:noescape
func prefetch(slot *uint64)
