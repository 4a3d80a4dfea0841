//go:build !unix

package stream

import "net"

// writerThatNeverWaits returns nil: here every write goes through the writer.
func writerThatNeverWaits(net.Conn) func([]byte) int { return nil }
