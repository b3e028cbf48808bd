//go:build !purego

package scan

import "golang.org/x/sys/cpu"

func init() {
	if cpu.X86.HasAVX2 { // which classify passes over where there is AVX-512
		classifiers = append(classifiers, func(data, bitmaps []byte, stride int) bool { return classifyAVX2(data, bitmaps, stride, &vectors) })
	}
}
