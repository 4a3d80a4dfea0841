//go:build unix

package rig

import (
	"os/exec"
	"syscall"
)

const canFreeze = true

// isolate gives a node a process group of its own. Ctrl-C then misses it, and
// if this program dies while the node is frozen, the system ends the node.
func isolate(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

func (p *process) freeze() error { return p.Signal(syscall.SIGSTOP) }
func (p *process) thaw() error   { return p.Signal(syscall.SIGCONT) }
