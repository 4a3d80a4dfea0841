package pgtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const patience = time.Minute

// Server is a PostgreSQL server with its files. Stop, Start, Kill, Freeze, Thaw
// and Close are for one goroutine at a time.
type Server struct {
	bin, dir  string
	password  string
	port      int
	databases atomic.Int64
	processes
}

// New creates a server and starts it. If this process is root's, it runs as nobody.
func New() (*Server, error) {
	s := &Server{bin: findPrograms(), password: rand.Text()}
	if s.bin == "" {
		return nil, ErrMissing
	}
	if err := s.create(); err != nil {
		return nil, errors.Join(fmt.Errorf("create a PostgreSQL server: %w", err), s.Close())
	}
	return s, nil
}

// findPrograms returns the folder with initdb and postgres: on the path, or Debian's newest.
func findPrograms() string {
	if initdb, err := exec.LookPath("initdb"); err == nil {
		if initdb, err = filepath.EvalSymlinks(initdb); err == nil {
			return filepath.Dir(initdb)
		}
	}
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(found) == 0 {
		return ""
	}
	version := func(initdb string) int {
		n, _ := strconv.Atoi(filepath.Base(filepath.Dir(filepath.Dir(initdb))))
		return n
	}
	return filepath.Dir(slices.MaxFunc(found, func(a, b string) int { return version(a) - version(b) }))
}

// Addr is where the server listens, also after it is started again.
func (s *Server) Addr() string { return fmt.Sprint("127.0.0.1:", s.port) }

func (s *Server) url(database string) string {
	return fmt.Sprintf("postgres://rove:%s@%s/%s?sslmode=disable", s.password, s.Addr(), database)
}

// NewDatabase creates an empty database and returns its URL, which has a password.
func (s *Server) NewDatabase() (url string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	conn, err := pgconn.Connect(ctx, s.url("postgres"))
	if err != nil {
		return "", err
	}
	name := fmt.Sprint("test", s.databases.Add(1))
	if err := errors.Join(conn.Exec(ctx, "CREATE DATABASE "+name).Close(), conn.Close(ctx)); err != nil {
		return "", err
	}
	return s.url(name), nil
}

// Start starts a server that was stopped or killed, and waits until it is ready.
func (s *Server) Start() error { return s.start() }

// Stop shuts the server down cleanly, ending its clients' sessions, and waits for that.
func (s *Server) Stop() error { return s.stop() }

// Kill ends all the server's processes as a crash would.
func (s *Server) Kill() error { return s.kill() }

// Freeze suspends all the server's processes. Connections stay open, and get no answer.
func (s *Server) Freeze() error { return s.freeze() }

// Thaw resumes a server that was frozen.
func (s *Server) Thaw() error { return s.thaw() }

// Close ends the server, in whatever state it is, and removes its files.
func (s *Server) Close() error { return errors.Join(s.close(), os.RemoveAll(s.dir)) }
