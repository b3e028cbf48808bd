package folder

import (
	"cmp"

	"golang.org/x/sys/windows"
)

// Space returns the free and total bytes of the file system that holds path.
func Space(path string) (free, total int64, err error) {
	var available, size uint64
	name, err := windows.UTF16PtrFromString(path)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(name, &available, &size, nil)
	}
	return int64(available), int64(size), err
}

func renameExclusive(from, to string) error {
	source, err := windows.UTF16PtrFromString(from)
	target, targetErr := windows.UTF16PtrFromString(to)
	if err := cmp.Or(err, targetErr); err != nil {
		return err
	}
	return windows.MoveFileEx(source, target, windows.MOVEFILE_WRITE_THROUGH)
}

// Identity is the same for all folders here, where a share that is away is missing rather than empty.
func Identity(string) string { return "" }
