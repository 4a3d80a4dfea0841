package flows_test

import (
	"bufio"
	"database/sql"
	"encoding/json"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/rove-agents/rove/internal/sqldb"
	"github.com/rove-agents/rove/internal/sqldb/pgtest"
	"github.com/rove-agents/rove/internal/sqlqueue"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/society"
)

// crashSite is a database, and the processes that share it.
type crashSite struct {
	*testing.T
	data, url string
	db        *sqldb.DB
}

func crashOnBoth(t *testing.T, test func(*crashSite)) {
	t.Parallel()
	t.Run("SQLite", func(t *testing.T) {
		t.Parallel()
		test(newCrashSite(t, ""))
	})
	t.Run("PostgreSQL", func(t *testing.T) {
		t.Parallel()
		test(newCrashSite(t, pgtest.URL(t)))
	})
}

func newCrashSite(t *testing.T, url string) *crashSite {
	s := &crashSite{T: t, data: t.TempDir(), url: url}
	var err error
	s.db, err = sqldb.Open(t.Context(), sqldb.Source{URL: url, File: society.DatabaseFile(s.data, "crash"), Society: "crash"}, sqldb.Options{})
	s.must(err)
	t.Cleanup(func() { s.must(s.db.Close()) })
	_, err = s.db.Exec(t.Context(), `CREATE TABLE effects (note text NOT NULL)`)
	s.must(err)
	return s
}

func (s *crashSite) must(err error) {
	if s.Helper(); err != nil {
		s.Fatal(err)
	}
}

// send stores messages from a node that serves nothing. Each is its own trace id.
func (s *crashSite) send(to string, messages ...string) {
	role := crashRole{Name: "sender", Data: s.data, Database: s.url}
	n, err := node.Start(s.Context(), append(role.options(), node.WithSingleNode(), node.WithLogger(slog.New(slog.DiscardHandler)))...)
	s.must(err)
	defer n.Close()
	for _, msg := range messages {
		s.must(n.Initiator("test").Send(s.Context(), msg, to, msg))
	}
}

func (s *crashSite) column(query string, args ...any) (all []string) {
	s.must(s.db.Query(s.Context(), func(rows *sql.Rows) error {
		all = append(all, "")
		return rows.Scan(&all[len(all)-1])
	}, s.db.Expand(query), args...))
	slices.Sort(all)
	return all
}

func (s *crashSite) effects() []string { return s.column(`SELECT note FROM effects`) }

func (s *crashSite) dead() []string {
	return s.column(`SELECT tag || ': ' || cause FROM rove.messages WHERE state = $1`, int64(sqlqueue.Dead))
}

// live returns the queue of each message that is not dead.
func (s *crashSite) live() []string {
	return s.column(`SELECT queue FROM rove.messages WHERE state <> $1`, int64(sqlqueue.Dead))
}

// awaitEnd waits until no flow can go on, or until otherwise is closed.
func (s *crashSite) awaitEnd(otherwise <-chan struct{}) (ended bool) {
	s.Helper()
	for deadline := time.After(time.Minute); len(s.live()) > 0; {
		select {
		case <-otherwise:
			return false
		case <-deadline:
			s.Fatal("messages still wait in", s.live())
		case <-time.After(10 * time.Millisecond):
		}
	}
	return true
}

// crashProcess is one run of a node.
type crashProcess struct {
	site   *crashSite
	cmd    *exec.Cmd
	gossip string
	input  io.WriteCloser
	lines  chan string
	ended  chan struct{}
}

func (s *crashSite) start(role crashRole) *crashProcess {
	role.Data, role.Database = s.data, s.url
	text, err := json.Marshal(role)
	s.must(err)
	program, err := os.Executable()
	s.must(err)
	p := &crashProcess{site: s, cmd: exec.Command(program), lines: make(chan string, 1000), ended: make(chan struct{})}
	p.cmd.Env, p.cmd.Stderr = append(os.Environ(), crashVariable+"="+string(text)), s.Output()
	p.input, err = p.cmd.StdinPipe()
	s.must(err)
	output, err := p.cmd.StdoutPipe()
	s.must(err)
	s.must(p.cmd.Start())
	go func() {
		defer close(p.ended)
		defer close(p.lines)
		for lines := bufio.NewScanner(output); lines.Scan(); {
			p.lines <- lines.Text()
		}
		_ = p.cmd.Wait() // its state has the outcome
	}()
	s.Cleanup(p.kill)
	p.gossip = p.expect("")
	return p
}

// expect waits for a line, or for any if that is "".
func (p *crashProcess) expect(want string) string {
	p.site.Helper()
	for deadline := time.After(time.Minute); ; {
		select {
		case line, ok := <-p.lines:
			if !ok {
				p.site.Fatalf("the node ended before it said %q: %v", want, p.cmd.ProcessState)
			}
			if want == "" || line == want {
				return line
			}
		case <-deadline:
			p.site.Fatalf("the node has not said %q", want)
		}
	}
}

func (p *crashProcess) kill() {
	_ = p.cmd.Process.Kill() // it may have ended
	for range p.lines {
	}
	<-p.ended
}
