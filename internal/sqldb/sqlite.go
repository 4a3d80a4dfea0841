package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const (
	sqlitePrefix  = "rove_"
	applicationID = 0x526f7665 // "Rove", in the file's header
	sqliteReaders = 2
)

// sqliteFile is an engine whose callers queue, in order, for a few sessions.
type sqliteFile struct {
	pool            *sql.DB
	writer, readers chan *session
	sessions        int
	lockWait        time.Duration
	closing         chan struct{}
	presence        *os.File // may be nil
}

type openMode string

const (
	readOnly  openMode = "ro"
	readWrite openMode = "rw" // which never creates the file
)

// connect opens a file that exists, and writes nothing. Without readers, the writer reads too.
func connect(ctx context.Context, path string, mode openMode, readers int, lockWait time.Duration) (*sqliteFile, error) {
	uri := url.URL{
		Scheme:   "file",
		Path:     "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: "_txlock=immediate&mode=" + string(mode),
	}
	connector, err := sqlite.NewConnector(uri.String())
	if err != nil {
		return nil, err
	}
	f := &sqliteFile{pool: sql.OpenDB(connector), writer: make(chan *session, 1), lockWait: lockWait, closing: make(chan struct{})}
	f.readers = f.writer
	err = f.addSession(ctx, f.writer, `PRAGMA synchronous = FULL; PRAGMA cache_size = -8192; PRAGMA journal_size_limit = 16777216`)
	if readers > 0 {
		f.readers = make(chan *session, readers)
	}
	for i := 0; i < readers && err == nil; i++ {
		err = f.addSession(ctx, f.readers, `PRAGMA query_only = ON`)
	}
	if err != nil {
		return nil, errors.Join(err, f.close())
	}
	return f, nil
}

func (f *sqliteFile) addSession(ctx context.Context, queue chan<- *session, pragmas string) error {
	conn, err := f.pool.Conn(ctx)
	if err != nil {
		return classify(err)
	}
	f.sessions++
	queue <- &session{conn: conn, prepared: map[string]*sql.Stmt{}}
	return f.whileBusy(ctx, time.Now().Add(f.lockWait), func() error {
		_, err := conn.ExecContext(context.Background(), `PRAGMA cell_size_check = ON; `+pragmas)
		return err
	})
}

func (f *sqliteFile) run(ctx context.Context, a access, do func(runner) error) error {
	queue := f.readers
	if a == writeOne || a == writeTx {
		queue = f.writer
	}
	deadline := time.Now().Add(f.lockWait)
	s, err := f.take(ctx, queue)
	if err != nil {
		return err
	}
	defer func() { queue <- s }()
	return f.whileBusy(ctx, deadline, func() error { return s.run(a, do) })
}

func (f *sqliteFile) lend(ctx context.Context) (loan, error) {
	deadline := time.Now().Add(f.lockWait)
	s, err := f.take(ctx, f.writer)
	if err != nil {
		return loan{}, err
	}
	// Some errors end an SQLite transaction, and the next statement would commit by itself.
	s.onCommit(func() int32 { return 1 })
	l := loan{own: s, permit: func() { s.onCommit(nil) }}
	l.release = func() {
		l.permit()
		f.writer <- s
	}
	err = f.whileBusy(ctx, deadline, func() (err error) {
		l.tx, err = s.conn.BeginTx(context.Background(), nil) // the end of a context could cost the session its connection
		return err
	})
	if err != nil {
		l.release()
	}
	return l, err
}

func (f *sqliteFile) take(ctx context.Context, queue <-chan *session) (*session, error) {
	select {
	case s := <-queue:
		return s, nil
	default:
	}
	select {
	case s := <-queue:
		return s, nil
	case <-time.After(f.lockWait):
		return nil, fmt.Errorf("%w: this process's earlier calls have held it for %v", ErrLocked, f.lockWait)
	case <-f.closing:
		return nil, ErrClosed
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// whileBusy polls for another process's lock. SQLite's own handler backs off to a
// tenth of a second, and would starve beside a process that commits without pause.
func (f *sqliteFile) whileBusy(ctx context.Context, deadline time.Time, try func() error) error {
	for {
		err := try()
		if code(err) != sqlite3.SQLITE_BUSY {
			return classify(err)
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%w: another connection has held it for %v", ErrLocked, f.lockWait)
		}
		select {
		case <-time.After(rand.N(time.Millisecond)):
		case <-f.closing:
			return ErrClosed
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (f *sqliteFile) close() error {
	close(f.closing)
	var errs []error
	for range f.sessions {
		select {
		case s := <-f.writer:
			errs = append(errs, s.close())
		case s := <-f.readers:
			errs = append(errs, s.close())
		}
	}
	errs = append(errs, f.pool.Close())
	if f.presence != nil {
		errs = append(errs, f.presence.Close())
	}
	return errors.Join(errs...)
}

// code returns an error's primary result code, or 0 if it is not SQLite's.
func code(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code() & 0xff
	}
	return 0
}

func classify(err error) error {
	if c := code(err); c == sqlite3.SQLITE_CORRUPT || c == sqlite3.SQLITE_NOTADB {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return err
}
