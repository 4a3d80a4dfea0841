//go:build unix

package pgtest

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
)

// processes are watched by no goroutine, so that a shared server leaks none.
type processes struct {
	account    *syscall.Credential
	postmaster *os.Process // nil unless it runs
	frozen     []int       // the postmaster, then its children
	janitor    *exec.Cmd
	orders     io.WriteCloser
}

// janitor waits for this process to end or to close its input. It then ends the
// processes on the last line, the postmaster first among them, and removes the files.
const janitor = `
dir=$1
while read -r line; do last=$line; done
set -- $last
if [ $# -gt 0 ]; then
	kill -QUIT "$1"
	kill -CONT "$@"
	tries=0
	while [ -e "$dir/data/postmaster.pid" ] && kill -0 "$1" && [ $((tries += 1)) -lt 500 ]; do sleep 0.02; done
fi
rm -rf "$dir" || { sleep 2; rm -rf "$dir"; }`

func (s *Server) startJanitor() (err error) {
	cmd := exec.Command("/bin/sh", "-c", janitor, "pgtest", s.dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // out of reach of a terminal's interrupt
	if s.orders, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err == nil {
		s.janitor = cmd
	}
	return err
}

// entrust tells the janitor which processes there are now.
func (s *Server) entrust() error {
	pids := s.frozen
	if pids == nil && s.postmaster != nil {
		pids = []int{s.postmaster.Pid}
	}
	_, err := fmt.Fprintln(s.orders, strings.Trim(fmt.Sprint(pids), "[]"))
	return err
}

// reap reports whether the postmaster has exited.
func (s *Server) reap() bool {
	if pid, err := syscall.Wait4(s.postmaster.Pid, nil, syscall.WNOHANG, nil); pid == 0 || errors.Is(err, syscall.EINTR) {
		return false
	}
	_ = s.postmaster.Release()
	s.postmaster, s.frozen = nil, nil
	_ = s.entrust() // a janitor that is gone can do no harm
	return true
}

func (s *Server) stop() error { return s.shutDown(syscall.SIGINT) }

func (s *Server) shutDown(how syscall.Signal) error {
	if s.postmaster == nil {
		return nil
	}
	if err := errors.Join(s.thaw(), s.postmaster.Signal(how)); err != nil {
		return err
	}
	return await(s.reap)
}

func (s *Server) kill() error {
	if s.postmaster == nil {
		return nil
	}
	if err := s.freeze(); err != nil {
		return err
	}
	pids := s.frozen
	signal(pids, syscall.SIGKILL)
	if err := await(s.reap); err != nil {
		return err
	}
	// A new server refuses to start while one of the old holds its shared memory.
	return await(func() bool {
		table, err := processTable()
		for _, pid := range pids {
			if p, ok := table[pid]; ok && p.state != 'Z' {
				return false
			}
		}
		return err == nil
	})
}

func (s *Server) freeze() error {
	if s.postmaster == nil {
		return errors.New("PostgreSQL is not running")
	}
	// The postmaster has to stop forking first. Each child leads a group of its own.
	parent := s.postmaster.Pid
	s.frozen = []int{parent}
	var err error
	timeOut := await(func() (stopped bool) {
		signal(s.frozen, syscall.SIGSTOP)
		var table map[int]process
		table, err = processTable()
		s.frozen, stopped = s.frozen[:1], table[parent].isStill()
		for pid, p := range table {
			if p.parent == parent {
				s.frozen, stopped = append(s.frozen, pid), stopped && p.isStill()
			}
		}
		err = errors.Join(err, s.entrust())
		return stopped || err != nil
	})
	return errors.Join(err, timeOut)
}

func (s *Server) thaw() error {
	// The postmaster last: until it runs, no child's id can be given to another process.
	slices.Reverse(s.frozen)
	signal(s.frozen, syscall.SIGCONT)
	s.frozen = nil
	return s.entrust()
}

func (s *Server) close() error {
	if s.janitor == nil {
		return nil
	}
	err := errors.Join(s.shutDown(syscall.SIGQUIT), s.orders.Close(), s.janitor.Wait())
	s.janitor = nil
	return err
}

func signal(pids []int, sig syscall.Signal) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, sig) // it may have ended
	}
}
