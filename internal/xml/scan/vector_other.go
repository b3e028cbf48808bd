//go:build !amd64 || purego

package scan

func classify(data, bitmaps []byte, stride int) (illegal bool) {
	return classifyPortable(data, bitmaps, stride)
}

func narrow(dst, src []byte, bigEndian bool) (n int) { return narrowPortable(dst, src, bigEndian) }
