//go:build !unix

package main

import "errors"

const sftpCommand = "sftp-loop"

func runSFTP(string, string) error { return errors.ErrUnsupported }

func (*bench) sftpRows() {}
