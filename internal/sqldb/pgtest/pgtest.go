// Package pgtest runs throw-away PostgreSQL servers for tests and benchmarks.
//
// A server listens on loopback, has PostgreSQL's default durability, and ends with
// the process that made it, however that ends. It needs a Unix system.
package pgtest

import (
	"errors"
	"os"
	"sync"
	"testing"
)

// ErrMissing is the error of [New] where there is no PostgreSQL to run.
var ErrMissing = errors.New("PostgreSQL is not installed (on Debian: apt-get install postgresql)")

var shared = sync.OnceValues(New)

// URL returns a fresh database on a server that all of this process's tests share.
// Without PostgreSQL it skips the test or, if ROVE_CI is 1, fails it.
func URL(t testing.TB) string {
	t.Helper()
	s, err := shared()
	check(t, err)
	return s.URL(t)
}

// Own returns a server that the test may stop, kill or freeze, and closes it after
// the test. Without PostgreSQL it does as [URL] does.
func Own(t testing.TB) *Server {
	t.Helper()
	s, err := New()
	check(t, err)
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

// URL is [Server.NewDatabase] for a test.
func (s *Server) URL(t testing.TB) string {
	t.Helper()
	url, err := s.NewDatabase()
	check(t, err)
	return url
}

func check(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, ErrMissing) && os.Getenv("ROVE_CI") != "1" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
}
