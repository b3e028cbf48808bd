//go:build (amd64 || arm64) && !purego

package scan

import "unsafe"

// A view reads a padded buffer without bounds checks. Every search stops at the
// window's sentinel and no load reaches further than padding past it. The purego
// build has the checked twin, and the tests run on both.
type view struct{ base unsafe.Pointer }

func viewOf(b []byte) view { return view{unsafe.Pointer(unsafe.SliceData(b))} }

func (v view) at(i int) byte { return *(*byte)(unsafe.Add(v.base, i)) }

// word loads the eight bytes at i, the first in the lowest place.
func (v view) word(i int) uint64 { return *(*uint64)(unsafe.Add(v.base, i)) }
