//go:build unix

package cli

import (
	"context"
	"time"

	"golang.org/x/sys/unix"
)

const errBrokenPipe = unix.EPIPE

// awaitHangUp returns when ctx ends, or nobody reads standard output any more.
func awaitHangUp(ctx context.Context) {
	ticker := time.NewTicker(200 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		stdout := []unix.PollFd{{Fd: int32(unix.Stdout)}}
		if _, err := unix.Poll(stdout, 0); err == nil && stdout[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0 {
			return
		}
	}
}
