package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"
)

// maxLine is the most of a child's line that is held back until its end.
const maxLine = 1 << 20

// child is the process of one node of "up". The supervisor owns its fields.
type child struct {
	name     string
	process  *os.Process
	lifeline io.Closer
	files    newest

	gossip, admin string
	met, exited   bool
	failure       string
}

// event is a child's bulletin or, if exited is set, its end.
type event struct {
	child *child
	bulletin
	exited bool
	status error
}

// launch starts this program again as a node.
func (s *supervisor) launch(name string, args []string, b briefing) error {
	path, err := os.Executable()
	if err != nil {
		return fmt.Errorf("find this program: %w", err)
	}
	c := &child{name: name, files: make(newest, 1)}
	stdout := &lines{emit: func(line []byte) { s.pass(s.stdout, line) }}
	stderr := &lines{emit: func(line []byte) { s.sift(c, line) }}
	cmd := &exec.Cmd{
		Path: path, Args: append([]string{os.Args[0]}, args...), Stdout: stdout, Stderr: stderr,
		SysProcAttr: apart(),
		WaitDelay:   time.Second, // for the child's own children, which may hold its output open
	}
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return fmt.Errorf("start node %s: %w", name, err)
	}
	c.process, c.lifeline = cmd.Process, stdin
	s.children = append(s.children, c)
	ended := make(chan struct{})
	s.waiters.Go(func() { c.brief(stdin, b, ended) })
	s.waiters.Go(func() {
		status := cmd.Wait()
		close(ended)
		if errors.Is(status, exec.ErrWaitDelay) {
			status = nil
		}
		stdout.flush()
		stderr.flush()
		s.events <- event{child: c, exited: true, status: status}
	})
	return nil
}

// brief sends the first briefing, and then each new file. If the child has died, Wait says how.
func (c *child) brief(stdin io.Writer, b briefing, ended <-chan struct{}) {
	for enc := json.NewEncoder(stdin); enc.Encode(b) == nil; {
		select {
		case text := <-c.files:
			b = briefing{Text: text}
		case <-ended:
			return
		}
	}
}

// sift takes the bulletins out of a child's standard error.
func (s *supervisor) sift(c *child, line []byte) {
	before, text, marked := bytes.Cut(line, []byte(bulletinMark))
	e := event{child: c}
	if !marked || json.Unmarshal(text, &e.bulletin) != nil {
		s.pass(s.stderr, line)
		return
	}
	if len(before) > 0 {
		s.pass(s.stderr, append(before, '\n'))
	}
	s.events <- e
}

func (s *supervisor) pass(w io.Writer, line []byte) {
	s.output.Lock()
	defer s.output.Unlock()
	_, _ = w.Write(line) // a full disk is no reason to stop the node
}

// lines is a writer that passes on whole lines, so that those of two children never mix.
type lines struct {
	emit    func(line []byte)
	partial []byte
}

func (l *lines) Write(text []byte) (int, error) {
	for piece := range bytes.Lines(text) {
		if l.partial = append(l.partial, piece...); piece[len(piece)-1] == '\n' || len(l.partial) >= maxLine {
			l.emit(l.partial)
			l.partial = l.partial[:0]
		}
	}
	return len(text), nil
}

func (l *lines) flush() {
	if len(l.partial) > 0 {
		l.emit(append(l.partial, '\n'))
	}
}
