package pki

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"sync/atomic"
)

// maxFile has room for an operating system's whole bundle of authorities.
const maxFile = 1 << 20

// store is what some files come to. They are read by path at every look, so a
// rename, a swapped symbolic link and a write in place are all one to it.
type store[T any] struct {
	what    string
	paths   []string
	parse   func([]file) (*T, error)
	current atomic.Pointer[T]

	seen, judged sight
}

type file struct {
	path string
	text []byte
}

// sight is what one look at the files found.
type sight struct {
	files []file
	err   error
}

func openStore[T any](what string, paths []string, parse func([]file) (*T, error)) (*store[T], error) {
	s := &store[T]{what: what, paths: paths, parse: parse, seen: read(paths)}
	return s, s.judge()
}

// judge takes what was last seen, unless it is faulty.
func (s *store[T]) judge() error {
	if s.judged = s.seen; s.seen.err != nil {
		return s.seen.err
	}
	value, err := s.parse(s.seen.files)
	if err == nil {
		s.current.Store(value)
	}
	return err
}

// look reports whether the store has changed. Content must be seen twice running,
// since half of a list is a list too, and a key and its certificate change one by one.
func (s *store[T]) look(logger *slog.Logger) bool {
	if s == nil {
		return false
	}
	before := s.seen
	if s.seen = read(s.paths); !s.seen.equal(before) || s.seen.equal(s.judged) {
		return false
	}
	if err := s.judge(); err != nil {
		logger.Warn("the files of a "+s.what+" cannot be used, so it stays as it was", "error", err)
		return false
	}
	logger.Info("reloaded a "+s.what, "files", s.paths)
	return true
}

func (s sight) equal(o sight) bool {
	return fmt.Sprint(s.err) == fmt.Sprint(o.err) &&
		slices.EqualFunc(s.files, o.files, func(a, b file) bool { return bytes.Equal(a.text, b.text) })
}

func read(paths []string) (s sight) {
	for _, path := range paths {
		text, err := readFile(path)
		if err != nil {
			return sight{err: err}
		}
		s.files = append(s.files, file{path, text})
	}
	return s
}

func readFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() { // opening a pipe could wait for ever
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	text, err := io.ReadAll(io.LimitReader(f, maxFile+1))
	if len(text) > maxFile {
		return nil, fmt.Errorf("%s is over the limit of 1 MiB", path)
	}
	return text, err
}
