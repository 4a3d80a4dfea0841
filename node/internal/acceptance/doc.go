// Package acceptance has only tests. They use packages agent and node as a
// program would, with real nodes on loopback sockets.
package acceptance
