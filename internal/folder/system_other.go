//go:build !linux && !darwin && !windows

package folder

import "errors"

func renameExclusive(_, _ string) error { return errors.ErrUnsupported }
