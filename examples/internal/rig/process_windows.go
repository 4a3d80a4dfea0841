package rig

import (
	"errors"
	"os/exec"
	"syscall"
)

const canFreeze = false

// isolate keeps Ctrl-C from a node.
func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

func (*process) freeze() error { return errors.ErrUnsupported }
func (*process) thaw() error   { return errors.ErrUnsupported }
