package stream

import (
	"cmp"
	"context"
	"errors"
	"net"
	"time"

	"github.com/rove-agents/rove/internal/netx"
	"github.com/rove-agents/rove/mts"
)

// The least and the most that [Config.Frame] can be.
const (
	MinFrame = 1 << 10
	MaxFrame = 256 << 10
)

const defaultBeat, maxBeat = time.Second, 5 * time.Second

// Config is what tells one link from another.
type Config struct {
	// Type is the link's name in a society file, and Cost what the policy chooses by.
	Type string
	Cost int
	// Listener gives the connections that other nodes dial at Address. The link closes it.
	// One that has run TLS by itself may have a method Vouch(names ...string) error, which
	// refuses a dialler whose certificate is for none of the names.
	Listener net.Listener
	Address  string
	// Dial connects to a node at the address that it gave. The context bounds only
	// the dialling. A connection's Close must not wait, and must end a Read or a
	// Write that is under way. Deadlines are set only by stream aspects. A method
	// TryWrite([]byte) int, which writes what it can at once, shortens round trips.
	Dial func(ctx context.Context, node, address string) (net.Conn, error)

	// TLS, if set, is run over each connection, with certificates asked for as ClientAuth
	// says. A certificate must be for its node's name, or for the host in its address.
	TLS        mts.Credentials
	ClientAuth mts.ClientAuth
	// HideCertificate shows a meaningless one to a dialler that lacks the secret. It is for
	// a certificate that was made from the secret, against which guesses could be tested.
	HideCertificate bool
	// Encrypted says that the connections are encrypted as they come.
	Encrypted bool
	// Frame is the size at which a batch is ended; 64 KiB by default.
	Frame int
	// Beat is how often an idle connection shows a sign of life; a second by default,
	// and five at most. Six without one end it. A dial may take three and a handshake
	// five, counted as at least a second each.
	Beat time.Duration
}

func (c Config) withinLimits() Config {
	if c.Frame != 0 {
		c.Frame = min(max(c.Frame, MinFrame), MaxFrame)
	}
	if c.Beat = min(c.Beat, maxBeat); c.Beat <= 0 {
		c.Beat = defaultBeat
	}
	return c
}

// patience is a number of beats, for what must not be hurried by short ones.
func (c *Config) patience(beats int) time.Duration {
	return time.Duration(beats) * max(c.Beat, defaultBeat)
}

// Listen opens a socket for a link's settings "listen" and "advertise", and returns the
// address that other nodes are to dial. Without either it takes a free port of 127.0.0.1.
func Listen(env mts.Env, listen, advertise string) (net.Listener, string, error) {
	listener, err := env.Network.Listen(cmp.Or(listen, "127.0.0.1:0"))
	if err != nil {
		return nil, "", err
	}
	address, err := netx.Advertise(listener.Addr(), advertise, "the link's advertise (--link-advertise)")
	if err != nil {
		return nil, "", errors.Join(err, listener.Close())
	}
	return listener, address, nil
}
