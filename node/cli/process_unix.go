//go:build unix

package cli

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"
)

// apart keeps the terminal's Ctrl-C from a child, so that its parent decides
// when and how it stops.
func apart() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// awaitParent returns when the parent process or ctx has ended.
func awaitParent(ctx context.Context) {
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	for parent := os.Getppid(); os.Getppid() == parent; {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

// exists reports whether the user has a process with that id.
func exists(pid int) bool { return syscall.Kill(pid, 0) == nil }

// terminalGone reports whether standard error is a terminal that has been closed.
func terminalGone() bool {
	_, err := syscall.Write(syscall.Stderr, nil)
	return errors.Is(err, syscall.EIO) || errors.Is(err, syscall.ENXIO) || errors.Is(err, syscall.EBADF)
}
