package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rove-agents/rove/node/admin"
)

func (p *program) linksCommand() *cobra.Command {
	var asJSON bool
	var node string
	cmd := &cobra.Command{
		Use:   "links [PEER]",
		Short: "Show which link reaches each peer, and what it has carried",
		Long: `Show which link reaches each peer, and what it has carried.

A link is in-use, on standby, connecting, down, or absent if the peer has none of
its type. Asking makes idle links connect. MESSAGES and BYTES are what the node has
given the link, and WRITTEN and READ are bytes on the network.`,
		Args:              takes(0, 1),
		ValidArgsFunction: p.completing(liveNodeNames),
	}
	addJSONFlag(cmd, &asJSON)
	p.addNodeFlag(cmd, &node, "only the links of this `node`")
	return p.client(cmd, listTime, func(ctx context.Context, r *remote, peers []string) error {
		if len(peers) > 0 && !slices.ContainsFunc(r.view.Members, func(m admin.Member) bool { return m.Name == peers[0] }) {
			return fmt.Errorf("the society has no node %q", peers[0])
		}
		lists, failed := fromEach(ctx, p, r, onlyOr(node), func(_ string, c *admin.Client) ([]admin.Link, error) { return c.Links(ctx) })
		if len(lists) == 0 {
			return failed
		}
		links := slices.DeleteFunc(slices.Concat(lists...), func(l admin.Link) bool { return len(peers) > 0 && l.Peer != peers[0] })
		return cmp.Or(printList(p.stdout, asJSON, "NODE PEER LINK STATE COST ENCRYPTED STREAMS MESSAGES BYTES WRITTEN READ PROBLEM", links, linkRow), failed)
	})
}

func linkRow(l admin.Link) []any {
	var cost string
	if l.Cost != nil {
		cost = strconv.Itoa(*l.Cost)
	}
	return []any{l.Node, l.Peer, l.Type, l.State, cost, yesOrNo(l.Encrypted), strings.Join(l.Streams, ","), l.Messages, l.Bytes, l.Written, l.Read, l.Problem}
}
