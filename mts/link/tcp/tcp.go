// Package tcp has the default links between nodes, "tcp" and "tls": one connection
// for each pair, made when it is first needed.
package tcp

import (
	"cmp"
	"context"
	"errors"
	"net"

	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/mts/internal/stock"
	"github.com/rove-agents/rove/mts/link/stream"
)

const (
	tlsCost, tcpCost     = 5, 10
	minBuffer, maxBuffer = 4 << 10, 1 << 30
)

// settings are the keys of a "tcp" link in a society file.
type settings struct {
	// Listen is 127.0.0.1 and a free port by default.
	Listen string `json:"listen"`
	// Advertise is the address that other nodes dial; by default the one listened on.
	Advertise string `json:"advertise"`
	// Cost is what the policy chooses by: 10 for tcp and 5 for tls by default.
	Cost *int `json:"cost"`
	// SendBuffer and ReceiveBuffer are the socket's. Setting one turns off the
	// operating system's own tuning of it, which is right for most networks.
	SendBuffer    mts.Size `json:"send_buffer"`
	ReceiveBuffer mts.Size `json:"receive_buffer"`
	// Frame is the size at which a batch is ended; 64 KiB by default. The receiver
	// begins on a batch only when it has all of it.
	Frame mts.Size `json:"frame"`
}

// Plugin returns the link type "tcp".
func Plugin() mts.Plugin[mts.Link] {
	return mts.NewPlugin("tcp", func(s settings, env mts.Env) (mts.Link, error) {
		return s.open(env, stream.Config{Type: "tcp", Cost: tcpCost})
	})
}

// Check says which settings are out of range.
func (s settings) Check() error {
	return errors.Join(stock.CheckCost(s.Cost), stock.Within("send_buffer", s.SendBuffer, minBuffer, maxBuffer),
		stock.Within("receive_buffer", s.ReceiveBuffer, minBuffer, maxBuffer), stock.Within("frame", s.Frame, stream.MinFrame, stream.MaxFrame))
}

func (s settings) open(env mts.Env, cfg stream.Config) (mts.Link, error) {
	listener, address, err := stream.Listen(env, s.Listen, s.Advertise)
	if err != nil {
		return nil, err
	}
	// The system may grant less than is asked for, or refuse; the link works all the same.
	tune := func(c net.Conn, err error) (net.Conn, error) {
		if socket, ok := c.(buffered); ok && err == nil {
			if err := s.setBuffers(socket); err != nil {
				env.Logger.Debug("cannot set a socket's buffers", "error", err)
			}
		}
		return c, err
	}
	cfg.Cost, cfg.Frame, cfg.Listener, cfg.Address = *cmp.Or(s.Cost, &cfg.Cost), int(s.Frame), tuned{listener, tune}, address
	cfg.Dial = func(ctx context.Context, _, address string) (net.Conn, error) {
		return tune(env.Network.Dial(ctx, address))
	}
	return stream.New(env, cfg), nil
}

type buffered interface {
	SetWriteBuffer(bytes int) error
	SetReadBuffer(bytes int) error
}

func (s settings) setBuffers(socket buffered) (err error) {
	if s.SendBuffer != 0 {
		err = socket.SetWriteBuffer(int(s.SendBuffer))
	}
	if s.ReceiveBuffer != 0 {
		err = errors.Join(err, socket.SetReadBuffer(int(s.ReceiveBuffer)))
	}
	return err
}

type tuned struct {
	net.Listener
	tune func(net.Conn, error) (net.Conn, error)
}

func (l tuned) Accept() (net.Conn, error) { return l.tune(l.Listener.Accept()) }
