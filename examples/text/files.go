package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"
)

const (
	maxLine      = 1 << 20
	linesPerRead = 100
)

// files is the source.
type files struct {
	paths []string
	lines int
	// Small files would be through before the pipeline could change, so the second
	// half of the lines waits for this.
	released atomic.Bool
}

// position is all that the source needs to go on, on any node that has the files.
type position struct {
	File   int
	Offset int64
	Lines  int
}

// openFiles reads the files once, to count their lines.
func openFiles(paths []string) (*files, error) {
	f := &files{paths: paths}
	var at position
	for at.File < len(paths) {
		if _, err := f.next(&at, 100*linesPerRead); err != nil {
			return nil, err
		}
	}
	if f.lines = at.Lines; f.lines == 0 {
		return nil, errors.New("there is no line to read; name some text files")
	}
	return f, nil
}

func (f *files) read(_ context.Context, at *position) ([]Line, error) {
	switch {
	case at.File == len(f.paths):
		return nil, io.EOF
	case f.released.Load():
		return f.next(at, linesPerRead)
	default:
		return f.next(at, min(linesPerRead, (f.lines+1)/2-at.Lines))
	}
}

// next returns up to limit lines of one file.
func (f *files) next(at *position, limit int) (lines []Line, err error) {
	file, err := os.Open(f.paths[at.File])
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if _, err := file.Seek(at.Offset, io.SeekStart); err != nil {
		return nil, err
	}
	scanner := bufio.NewScanner(file)
	scanner.Buffer(nil, maxLine)
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		n, line, err := bufio.ScanLines(data, atEOF)
		at.Offset += int64(n)
		return n, line, err
	})
	for len(lines) < limit {
		if !scanner.Scan() {
			if err := scanner.Err(); err != nil {
				return nil, fmt.Errorf("%s at byte %d: %w", file.Name(), at.Offset, err)
			}
			at.File, at.Offset = at.File+1, 0
			break
		}
		text := strings.ToValidUTF8(scanner.Text(), "\uFFFD")
		lines, at.Lines = append(lines, Line{Number: at.Lines, Original: text, Text: text}), at.Lines+1
	}
	return lines, nil
}
