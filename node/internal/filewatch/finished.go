package filewatch

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// errUnfinished is the error of readFinished for a file that is empty or being written.
var errUnfinished = errors.New("it is empty, or still being written")

// readFinished reads a society file, unless it is blank or changes meanwhile. On
// Linux it also sees whether a program has the file open for writing, provided
// that the file is the user's own and local.
func readFinished(path string) ([]byte, error) {
	before, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !before.Mode().IsRegular() { // opening a pipe could wait for ever
		return nil, fmt.Errorf("%s is not a regular file, so it cannot be read again", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	unfinished := fmt.Errorf("%s: %w", path, errUnfinished)
	if !holdOffWriters(f) {
		return nil, unfinished
	}
	data, err := io.ReadAll(io.LimitReader(f, MaxRead))
	if err != nil {
		return nil, err
	}
	after, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if !unchanged(before, after) || len(bytes.Trim(data, " \t\r\n\x00\uFEFF")) == 0 {
		return nil, unfinished
	}
	return data, nil
}

func unchanged(a, b fs.FileInfo) bool {
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}
