package stream

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"net"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/mts/link/internal/wire"
	"github.com/rove-agents/rove/proto/linkpb"
)

const handshakeBeats, nonceSize = 5, 32

// handshake is one side's part in opening a connection, as package linkpb describes
// it. The dialler proves the secret first, so a stranger who connects gets nothing that
// depends on it, and every name is sealed, so one who listens reads none.
type handshake struct {
	*link
	session
	// peer is known to a dialler from the start, and to a listener once it is proven.
	peer    *peer
	address string // that was dialled
	proven  bool   // the listener is the node that was dialled

	secrets    []string
	transcript hash.Hash
	tls        *tlsConn
}

// run completes the session, or closes raw.
func (h *handshake) run(ctx context.Context, raw net.Conn) error {
	h.socket, h.session.streams = newSocket(raw), h.link.streams.Load()
	h.top, h.secrets, h.transcript = h.socket, h.env.Secrets.All(), sha256.New()
	if h.dialled {
		h.socket.countIn(&h.peer.traffic)
	}
	limit := h.cfg.patience(handshakeBeats)
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	stop := context.AfterFunc(ctx, func() { _ = h.socket.Close() })
	err := h.shake()
	switch {
	case !stop():
		err = fmt.Errorf("no handshake within %v", limit)
	case isAlert(err) && !isRefusal(err):
		err = refuse("the other side does not accept this node's certificate: %w", err)
	case errors.Is(err, io.EOF) && !isRefusal(err):
		err = errors.New("the other side hung up during the handshake")
	}
	if err != nil {
		h.release()
	}
	return err
}

func (h *handshake) shake() (err error) {
	if h.cfg.TLS != nil {
		if err := h.startTLS(); err != nil {
			return err
		}
	}
	if err := h.open(); err != nil {
		return err
	}
	greet := h.greetDialler
	if h.dialled {
		greet = h.greetListener
	}
	agreed, err := greet()
	if err != nil {
		return err
	}
	if err := h.layer(agreed); err != nil {
		return err
	}
	// Without this, a listener whose stream fails would be dialled again with no pause.
	if !h.dialled {
		_, err = h.top.Write(make([]byte, len(emptyRecord)))
		return err
	}
	var ready [len(emptyRecord)]byte
	if _, err = io.ReadFull(h.top, ready[:]); err == nil && ready != emptyRecord {
		return refuse("the stream aspects of the two nodes do not undo each other")
	}
	return err
}

// open exchanges the openings.
func (h *handshake) open() error {
	mine, theirs := &linkpb.Opening{Version: wire.Version, Nonce: make([]byte, nonceSize), Secret: len(h.secrets) > 0}, new(linkpb.Opening)
	_, _ = rand.Read(mine.Nonce)
	own, err := proto.Marshal(mine)
	if err != nil {
		return err
	}
	if h.dialled {
		_ = h.write(own) // if it fails so does the read, and that finds the alert of TLS
	}
	body, err := h.read()
	if err != nil {
		return err
	}
	if proto.Unmarshal(body, theirs) != nil || theirs.GetVersion() == 0 {
		return errNotALink
	}
	if !h.dialled {
		err = h.write(own)
	}
	switch {
	case theirs.GetVersion() != wire.Version:
		return refuse("link version %d is not known to a node with version %d; upgrade the older one", theirs.GetVersion(), wire.Version)
	case len(theirs.GetNonce()) != nonceSize:
		return errNotALink
	case theirs.GetSecret() != mine.GetSecret():
		return refuse("only one of the two nodes has a secret")
	}
	return err
}

// layer puts the stream aspects over the connection.
func (h *handshake) layer(agreed []string) error {
	used := h.session.streams.arrange(agreed)
	write := h.socket.tryWrite
	if h.tls != nil {
		h.tls.below.begin()
		write = h.tls.tryWrite
	}
	if h.socket.raw != nil && len(used) == 0 {
		h.immediate = write
	}
	c := mts.Connection{Link: h.cfg.Type, Peer: h.peer.node, Dialled: h.dialled, Session: h.transcript.Sum(nil)}
	if h.secret != "" {
		c.Key = derive(h.secret, c.Session, "streams")
	}
	for _, stream := range used {
		wrapped, err := wrap(stream, h.top, c)
		if err != nil {
			return err
		}
		h.top, h.streamNames = wrapped, append(h.streamNames, stream.Name)
	}
	return nil
}
