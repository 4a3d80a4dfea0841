// Package tcp is the default link between nodes: one TCP connection for each
// pair, made when it is first needed.
package tcp

import (
	"cmp"
	"context"
	"errors"
	"net"

	"github.com/rove-agents/rove/internal/netx"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/mts/link/stream"
)

// Settings are the keys of a "tcp" link in a society file.
type Settings struct {
	// Listen is 127.0.0.1 and a free port by default.
	Listen string `json:"listen"`
	// Advertise is the address that other nodes dial; by default the one listened on.
	Advertise string `json:"advertise"`
}

// Plugin returns the link type "tcp".
func Plugin() mts.Plugin[mts.Link] { return mts.NewPlugin("tcp", listen) }

func listen(s Settings, env mts.Env) (mts.Link, error) {
	listener, err := env.Network.Listen(cmp.Or(s.Listen, "127.0.0.1:0"))
	if err != nil {
		return nil, err
	}
	address, err := netx.Advertise(listener.Addr(), s.Advertise, "the link's advertise (--link-advertise)")
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return stream.New(env, stream.Config{
		Type: "tcp", Cost: 10, Listener: listener, Address: address,
		Dial: func(ctx context.Context, _, address string) (net.Conn, error) { return env.Network.Dial(ctx, address) },
	}), nil
}
