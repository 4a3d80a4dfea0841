package mts

import (
	"context"
	"log/slog"
	"net"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/rove-agents/rove/internal/linking"
)

// Env is what a node gives to a link or an aspect that it creates.
type Env struct {
	Society, Node string
	// Run is higher each time that the node starts.
	Run uint64
	// Folder is where the node keeps its files, or "" if it keeps none.
	Folder string
	// Database is the society's: a postgres:// URL, the path of an SQLite file, or "".
	Database string
	Logger   *slog.Logger

	// Registry and Names are empty until the node has started.
	Registry Registry
	Names    NameSupport
	Lanes    *Lanes
	// Network is the operating system's, or that of a test.
	Network Network

	Secrets Secrets
	// Credentials returns what the node proves itself with and what it trusts: a key
	// store and a trust store of its configuration. For "" the secret stands in.
	Credentials func(keyStore, trustStore string) (Credentials, error)

	// Metrics are served at /metrics, and Routes below /api/v1/links/TYPE or
	// /api/v1/aspects/TYPE, behind the admin API's guard. Both go with the plug-in.
	Metrics prometheus.Registerer
	Routes  *http.ServeMux

	// Joint is opaque. Packages stream, rpc and wire need it, so give them a copy of
	// the node's Env and not a new one.
	Joint linking.Joint
}

// Network opens sockets at host:port addresses: TCP, and UDP for ListenPacket. On
// a node that has no secret and is not marked insecure, it listens only on loopback.
type Network interface {
	Listen(addr string) (net.Listener, error)
	ListenPacket(addr string) (net.PacketConn, error)
	Dial(ctx context.Context, addr string) (net.Conn, error)
}
