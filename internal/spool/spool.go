// Package spool holds bytes that must wait: a little in memory, the rest in a temporary file. It can also sort them.
package spool

import (
	"bytes"
	"fmt"
	"io"
	"os"
)

const inMemory = 4 << 20

// A Spool is written at its end and read anywhere. The zero value is ready; Close it.
type Spool struct {
	memory []byte
	file   *os.File
	size   int64
}

// Size counts the bytes written.
func (s *Spool) Size() int64 { return s.size }

func (s *Spool) Write(p []byte) (int, error) {
	if s.file == nil && len(s.memory)+len(p) <= inMemory {
		s.memory, s.size = append(s.memory, p...), s.size+int64(len(p))
		return len(p), nil
	}
	if s.file == nil {
		file, err := os.CreateTemp("", "sheaf-")
		if err != nil {
			return 0, failed(err)
		}
		// Where an open file can be removed, not even a crash leaves records behind.
		_ = os.Remove(file.Name())
		s.file = file
		if _, err = file.Write(s.memory); err != nil {
			return 0, failed(err)
		}
	}
	n, err := s.file.Write(p)
	if s.size += int64(n); err != nil {
		return n, failed(err)
	}
	return n, nil
}

func failed(err error) error {
	return fmt.Errorf("cannot hold records in a temporary file: %w; free some space or set TMPDIR", err)
}

// Section returns a reader for length bytes at offset.
func (s *Spool) Section(offset, length int64) io.Reader {
	if s.file == nil {
		return bytes.NewReader(s.memory[offset : offset+length])
	}
	return io.NewSectionReader(s.file, offset, length)
}

// Close empties the spool, which may then be used again.
func (s *Spool) Close() {
	if s.file != nil {
		_ = s.file.Close() // nothing in it is wanted any more
		_ = os.Remove(s.file.Name())
	}
	*s = Spool{memory: s.memory[:0]}
}
