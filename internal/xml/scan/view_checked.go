//go:build !(amd64 || arm64) || purego

package scan

import "encoding/binary"

// A view reads a padded buffer.
type view []byte

func viewOf(b []byte) view { return b }

func (v view) at(i int) byte { return v[i] }

// word loads the eight bytes at i, the first in the lowest place.
func (v view) word(i int) uint64 { return binary.LittleEndian.Uint64(v[i:]) }
