//go:build unix

package stream

import (
	"net"
	"syscall"
)

// writerThatNeverWaits returns a function that writes what the socket has room
// for. It leaves errors for the next ordinary write to find.
func writerThatNeverWaits(socket net.Conn) func([]byte) int {
	var raw syscall.RawConn
	var err error
	switch socket := socket.(type) { // not by an interface, which a wrapper may inherit
	case *net.TCPConn:
		raw, err = socket.SyscallConn()
	case *net.UnixConn:
		raw, err = socket.SyscallConn()
	default:
		return nil
	}
	if err != nil {
		return nil
	}
	var data []byte
	var n int
	write := func(fd uintptr) bool {
		n, _ = syscall.Write(int(fd), data)
		return true
	}
	return func(p []byte) int {
		data, n = p, 0
		_ = raw.Write(write)
		return max(n, 0)
	}
}
