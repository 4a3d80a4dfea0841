package cluster

import (
	"context"
	"log"
	"log/slog"
	"net/netip"
	"strings"
	"time"

	"github.com/hashicorp/memberlist"
	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/cluster/internal/wire"
	"github.com/rove-agents/rove/proto/gossippb"
)

// memberlistConfig sets the pace of failure detection. A silent member is
// suspected after about a second, and given up two to four seconds later: the
// sooner, the more nodes agree.
func (c *Cluster) memberlistConfig() *memberlist.Config {
	cfg := memberlist.DefaultLANConfig()
	cfg.Name = c.table.me.id
	cfg.Transport = c.transport
	cfg.Delegate = delegate{c.table}
	cfg.Events = delegate{c.table}
	cfg.Logger = log.New(logWriter{c.ctx, c.log}, "", 0)

	cfg.ProbeInterval = 500 * time.Millisecond
	cfg.ProbeTimeout = 250 * time.Millisecond
	cfg.SuspicionMult = 4
	cfg.SuspicionMaxTimeoutMult = 2
	cfg.AwarenessMaxMultiplier = 3 // a node that is slow itself waits this much longer
	cfg.TCPTimeout = wire.StreamTimeout

	cfg.PushPullInterval = 0 // every meeting has one
	cfg.EnableCompression = false
	cfg.UDPBufferSize = wire.MaxPacket - 8 // memberlist does not count its checksum
	return cfg
}

// publish puts this node's state in memberlist's metadata, without waiting for
// it to spread.
func (c *Cluster) publish() {
	c.publishing <- struct{}{}
	defer func() { <-c.publishing }()
	_ = c.list.UpdateNode(time.Nanosecond) // fails only by timing out
}

// delegate connects memberlist to the table. memberlist's own leave is not
// used, as its events cannot tell it from a failure; nor are its user messages
// and user state.
type delegate struct{ table *table }

func (d delegate) NodeMeta(int) []byte {
	meta, _ := proto.Marshal(d.table.ownState().encode()) // numbers always encode
	return meta
}

func (d delegate) NotifyJoin(n *memberlist.Node) {
	var s gossippb.State
	ip, ok := netip.AddrFromSlice(n.Addr)
	if ok && proto.Unmarshal(n.Meta, &s) == nil {
		d.table.heard(n.Name, netip.AddrPortFrom(ip.Unmap(), n.Port), decodeState(&s))
	}
}

func (d delegate) NotifyUpdate(n *memberlist.Node) { d.NotifyJoin(n) }
func (d delegate) NotifyLeave(n *memberlist.Node)  { d.table.lost(n.Name) }

func (delegate) NotifyMsg([]byte)                {}
func (delegate) GetBroadcasts(int, int) [][]byte { return nil }
func (delegate) LocalState(bool) []byte          { return nil }
func (delegate) MergeRemoteState([]byte, bool)   {}

// logWriter passes memberlist's lines on at debug level: what it calls errors
// are the ordinary signs of a peer that has gone. Its timers can outlive the
// cluster, so it falls silent when ctx ends.
type logWriter struct {
	ctx context.Context
	log *slog.Logger
}

func (w logWriter) Write(line []byte) (int, error) {
	if w.ctx.Err() != nil {
		return len(line), nil //nolint:nilerr // what memberlist says while it closes is dropped
	}
	text := strings.TrimSpace(string(line))
	if _, rest, ok := strings.Cut(text, "memberlist: "); ok {
		text = rest
	}
	if strings.HasPrefix(text, "Binding to public address") {
		return len(line), nil // it cannot know that the transport encrypts
	}
	w.log.Debug("memberlist", "said", text)
	return len(line), nil
}
