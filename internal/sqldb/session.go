package sqldb

import (
	"context"
	"database/sql"
	"errors"

	"modernc.org/sqlite"
)

const maxPrepared = 256

// A session is one SQLite connection with its statements. It ignores contexts
// while a statement runs, since the driver would start a goroutine to watch each.
type session struct {
	conn     *sql.Conn
	prepared map[string]*sql.Stmt
}

func (s *session) run(a access, f func(runner) error) error {
	begin := `BEGIN`
	switch a {
	case readOne, writeOne:
		return f(s)
	case writeTx:
		begin = `BEGIN IMMEDIATE`
	}
	if err := s.exec(begin); err != nil {
		return err
	}
	committed := false
	defer func() {
		if !committed {
			_ = s.exec(`ROLLBACK`) // fails if an error has rolled it back already
		}
	}()
	err := f(s)
	if err == nil {
		err = s.exec(`COMMIT`)
	}
	committed = err == nil
	return err
}

func (s *session) exec(query string) error {
	_, err := s.ExecContext(context.Background(), query)
	return err
}

func (s *session) ExecContext(_ context.Context, query string, args ...any) (sql.Result, error) {
	stmt, err := s.prepare(query)
	if err != nil {
		return nil, err
	}
	return stmt.Exec(args...)
}

func (s *session) QueryContext(_ context.Context, query string, args ...any) (*sql.Rows, error) {
	stmt, err := s.prepare(query)
	if err != nil {
		return nil, err
	}
	return stmt.Query(args...)
}

func (s *session) prepare(query string) (*sql.Stmt, error) {
	if stmt := s.prepared[query]; stmt != nil {
		return stmt, nil
	}
	if len(s.prepared) == maxPrepared {
		s.forget()
	}
	stmt, err := s.conn.PrepareContext(context.Background(), query)
	if err == nil {
		s.prepared[query] = stmt
	}
	return stmt, err
}

// onCommit sets a function that turns a commit into a rollback unless it returns 0.
func (s *session) onCommit(f sqlite.CommitHookFn) {
	_ = s.conn.Raw(func(conn any) error { // it fails only on a connection that can commit nothing
		conn.(sqlite.HookRegisterer).RegisterCommitHook(f)
		return nil
	})
}

func (s *session) forget() {
	for _, stmt := range s.prepared {
		_ = stmt.Close() // could only repeat the error of its last run
	}
	clear(s.prepared)
}

func (s *session) close() error {
	s.forget()
	if err := s.conn.Close(); !errors.Is(err, sql.ErrConnDone) {
		return err
	}
	return nil
}
