package cli

import (
	"context"
	"os"
	"syscall"
)

// apart keeps the console's Ctrl-C from a child, so that its parent decides
// when and how it stops.
func apart() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// awaitParent returns when the parent process or ctx has ended.
func awaitParent(ctx context.Context) {
	parent, err := syscall.OpenProcess(syscall.SYNCHRONIZE, false, uint32(os.Getppid()))
	if err != nil {
		<-ctx.Done()
		return
	}
	defer syscall.CloseHandle(parent)
	for ctx.Err() == nil {
		if event, _ := syscall.WaitForSingleObject(parent, 100); event == syscall.WAIT_OBJECT_0 {
			return
		}
	}
}

// exists reports whether the user has a process with that id.
func exists(pid int) bool {
	process, err := os.FindProcess(pid)
	return err == nil && process.Release() == nil
}

// terminalGone is never asked here, where the end of a console is a SIGTERM.
func terminalGone() bool { return false }
