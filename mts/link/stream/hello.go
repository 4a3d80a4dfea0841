package stream

import (
	"fmt"

	"github.com/rove-agents/rove/internal/names"
	"github.com/rove-agents/rove/proto/linkpb"
)

func (h *handshake) hello(to string) *linkpb.Hello {
	return &linkpb.Hello{Society: h.env.Society, Node: h.env.Node, Run: h.env.Run, Peer: to, Streams: h.session.streams.offers()}
}

func (h *handshake) greetListener() (agreed []string, err error) {
	used := h.secrets[:min(1, len(h.secrets))]
	if len(used) > 0 {
		h.secret = used[0]
	}
	mine := h.hello(h.peer.node)
	if err := h.writeHello(mine); err != nil {
		return nil, err
	}
	theirs, err := h.readHello(used)
	if err != nil {
		return nil, err
	}
	if err := h.identify(theirs); err != nil {
		return nil, err
	}
	h.proven = true
	return agree(mine, theirs)
}

func (h *handshake) greetDialler() (agreed []string, err error) {
	theirs, err := h.readHello(h.secrets)
	if err != nil {
		return nil, err
	}
	if err = h.identify(theirs); err == nil {
		err = h.checkClient(theirs.GetNode())
	}
	if err != nil {
		_ = h.writeHello(&linkpb.Hello{Refusal: fmt.Sprintf("%.300s", err)})
		return nil, err
	}
	h.peer = h.link.peer(theirs.GetNode())
	h.socket.countIn(&h.peer.traffic)
	mine := h.hello(theirs.GetNode())
	if err := h.writeHello(mine); err != nil {
		return nil, err
	}
	return agree(theirs, mine)
}

// identify checks who speaks. A refusal repeats only what the other side has said.
func (h *handshake) identify(theirs *linkpb.Hello) error {
	switch node := theirs.GetNode(); {
	case theirs.GetRefusal() != "":
		return refuse("refused: %.300q", theirs.GetRefusal())
	case theirs.GetSociety() != h.env.Society:
		return refuse("the node is not of society %.64q", theirs.GetSociety())
	case names.CheckNode(node) != nil || node == h.env.Node || h.dialled && node != h.peer.node:
		return refuse("node %.64q was not expected here", node)
	case theirs.GetPeer() != h.env.Node:
		return refuse("the node is not %.64q", theirs.GetPeer())
	}
	h.peerRun = theirs.GetRun()
	return nil
}
