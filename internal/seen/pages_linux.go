package seen

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// preferHugePages spares a large table a fault for each small page, and a walk of the page tables for each key.
func preferHugePages[T any](table []T) {
	if all := unsafe.Slice((*byte)(unsafe.Pointer(&table[0])), len(table)*int(unsafe.Sizeof(table[0]))); len(all) >= 4<<20 {
		_ = unix.Madvise(all[-uintptr(unsafe.Pointer(&all[0]))%uintptr(os.Getpagesize()):], unix.MADV_HUGEPAGE) // it is only advice
	}
}
