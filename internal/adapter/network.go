package adapter

import (
	"errors"
	"net"
	"net/url"
)

// NetCause strips an error of its URL, which may hold a secret, and of port numbers, which would make each retry's differ.
func NetCause(err error) error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err
	}
	if e, ok := errors.AsType[*net.OpError](err); ok && e.Addr != nil {
		return e.Err
	}
	return err
}
