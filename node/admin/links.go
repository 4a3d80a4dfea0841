package admin

import (
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/node"
)

// Asking makes idle links connect, so the answer waits a little for that.
const (
	settleTime  = 2 * time.Second
	settleEvery = 20 * time.Millisecond
)

// Link is how one of a node's links reaches one peer, which for loopback is itself.
type Link struct {
	Node string `json:"node"`
	Peer string `json:"peer"`
	Type string `json:"type"`
	// State is in-use for the one that the policy takes, standby for another that
	// works, and otherwise connecting, down, or absent if the peer has no such link.
	State   string `json:"state"`
	Address string `json:"address,omitempty"`
	// Cost is nil unless the link works.
	Cost      *int     `json:"cost,omitempty"`
	Encrypted bool     `json:"encrypted"`
	Streams   []string `json:"streams,omitempty"`
	// Messages and Bytes are what the node has given it, repetitions included.
	Messages uint64 `json:"messages"`
	Bytes    uint64 `json:"bytes"`
	// Written and Read are bytes on the network, if the link counts them.
	Written uint64 `json:"written"`
	Read    uint64 `json:"read"`
	// Problem is why it is down.
	Problem string `json:"problem,omitempty"`
}

func links(ctx context.Context, n *node.Node, _ url.Values) ([]Link, error) {
	ctx, cancel := context.WithTimeout(ctx, settleTime)
	defer cancel()
	for {
		list := linksOf(n)
		if !slices.ContainsFunc(list, func(l Link) bool { return l.State == "connecting" }) {
			return list, nil
		}
		select {
		case <-time.After(settleEvery):
		case <-ctx.Done():
			return list, nil
		}
	}
}

func linksOf(n *node.Node) []Link {
	members := map[string]cluster.Member{}
	for _, m := range n.Members() {
		members[m.Name] = m
	}
	list := []Link{}
	for _, w := range n.Ways() {
		peer, known := members[w.Node]
		if own := w.Node == n.Name(); known && (w.Cost != mts.Unusable || !own && w.Link != "loopback") {
			list = append(list, linkOf(n.Name(), w, peer))
		}
	}
	return list
}

func linkOf(from string, w mts.Way, peer cluster.Member) Link {
	l := Link{
		Node: from, Peer: w.Node, Type: w.Link, Address: w.Address, Encrypted: w.Encrypted, Streams: w.Streams,
		Messages: w.Messages, Bytes: w.Bytes, Written: w.Written, Read: w.Read,
	}
	switch {
	case w.Chosen:
		l.State, l.Cost = "in-use", &w.Cost
	case w.Cost != mts.Unusable:
		l.State, l.Cost = "standby", &w.Cost
	case !peer.Status.Live():
		l.State, l.Problem = "down", "the node has "+peer.Status.String()
	case w.Address == "" && peer.Links[w.Link] == "":
		l.State = "absent"
	case w.Problem != "":
		l.State, l.Problem = "down", w.Problem
	default:
		l.State = "connecting"
	}
	return l
}

// Links lists how this one node reaches each peer. Links that have no connection
// make one, and the node waits up to two seconds for that.
func (c *Client) Links(ctx context.Context) ([]Link, error) {
	return get[[]Link](ctx, c, "links", nil)
}
