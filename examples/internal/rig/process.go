package rig

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rove-agents/rove/node/admin"
)

const startTime = 30 * time.Second

// process is one run of a node.
type process struct {
	*os.Process
	client       *admin.Client
	gossip, link string
	ended        chan struct{}
}

// freeAddresses returns some that were free a moment ago.
func freeAddresses(n int) (addresses []string, err error) {
	for range n {
		l, err := listenOnLoopback()
		if err != nil {
			return nil, err
		}
		defer func() { _ = l.Close() }()
		addresses = append(addresses, l.Addr().String())
	}
	return addresses, nil
}

// launch runs a node at new addresses, and returns when it is ready.
func (s *Society) launch(m *member, seeds []string) (*process, error) {
	path, err := os.Executable()
	if err != nil {
		return nil, err
	}
	free, err := freeAddresses(2)
	if err != nil {
		return nil, err
	}
	log, err := os.OpenFile(filepath.Join(s.Dir, m.name+".log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }() // the node has its own copy
	cmd := exec.CommandContext(context.Background(), path, "run", societyFile, "--name", m.name, "--join", strings.Join(seeds, ","),
		"--admin", free[0], "--listen", free[1], "--link-advertise", m.front.listener.Addr().String())
	cmd.Dir, cmd.Stderr = s.Dir, log
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "ROVE_") })
	cmd.Env = append(cmd.Env, nodeVariable+"=1", "ROVE_REGISTRY=registry", "ROVE_DATABASE="+s.Database)
	isolate(cmd)
	_, inErr := cmd.StdinPipe() // open until the node or this process ends
	output, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	m.front.cut(free[1])
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{Process: cmd.Process, client: admin.NewClient(free[0], ""), link: free[1], ended: make(chan struct{})}
	go func() {
		defer close(p.ended)
		for lines := bufio.NewScanner(output); lines.Scan(); {
			if s.Output != nil {
				s.Output(lines.Bytes())
			}
		}
		_ = cmd.Wait() // it is killed, or it has logged why it ended
	}()
	if err := p.awaitReady(m.name); err != nil {
		p.kill()
		return nil, fmt.Errorf("node %s: %w", m.name, err)
	}
	return p, nil
}

func (p *process) awaitReady(name string) error {
	ctx, cancel := context.WithTimeout(context.Background(), startTime)
	defer cancel()
	for {
		view, err := p.client.View(ctx)
		if i := slices.IndexFunc(view.Members, func(m admin.Member) bool { return m.Name == name }); i >= 0 {
			p.gossip = view.Members[i].Gossip
			return nil
		}
		select {
		case <-p.ended:
			return errors.New("it ended as it started")
		case <-ctx.Done():
			return fmt.Errorf("it is not ready after %v: %w", startTime, err)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func (p *process) running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

func (p *process) kill() {
	_ = p.Kill() // it may have ended already
	<-p.ended
}
