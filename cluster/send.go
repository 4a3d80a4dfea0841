package cluster

import (
	"iter"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/cluster/internal/wire"
	"github.com/rove-agents/rove/proto/gossippb"
)

// MaxMessage is the longest message that Send carries, in bytes.
const MaxMessage = 4 << 20

// Limits of the queues, in bytes.
const (
	packetQueue     = 4 << 20
	streamQueueEach = 16 << 20
	streamQueueAll  = 32 << 20
	inboundQueue    = 32 << 20
)

// post is the queues of Send and Receive.
type post struct {
	packets, streams, inbound *lanes
	dropped                   atomic.Uint64 // other than for want of room
}

func (c *Cluster) openPost() {
	newLanes := func(each, total int, carry func(iter.Seq[parcel])) *lanes {
		return &lanes{each: each, total: total, spawn: c.spawn, carry: carry, open: map[string]*lane{}}
	}
	c.post.packets = newLanes(packetQueue, packetQueue, c.sendPackets)
	c.post.streams = newLanes(streamQueueEach, streamQueueAll, c.sendStream)
	c.post.inbound = newLanes(inboundQueue, inboundQueue, c.deliver)
}

// Send queues a copy of msg for the Receive function of the named node's present
// run, which may be this one. It never blocks, and promises nothing: messages
// can be lost, repeated and reordered. Those of up to about 1,300 bytes go by UDP,
// longer ones by TCP. One that is over MaxMessage, finds its queue full, or is
// for a node that is not live, is dropped.
func (c *Cluster) Send(node string, msg []byte) {
	to, ok := c.table.lookup(node)
	if !ok || !to.live() || len(msg) > MaxMessage || c.ctx.Err() != nil {
		c.post.dropped.Add(1)
		return
	}
	data, err := proto.Marshal(&gossippb.Message{From: c.table.me.id, To: to.id, Body: msg})
	switch {
	case err != nil:
		c.post.dropped.Add(1)
	case to.id == c.table.me.id:
		c.receive(data)
	case len(data) <= wire.MaxPacket:
		c.post.packets.add("", parcel{to: to.addr, data: data})
	default:
		c.post.streams.add(to.id, parcel{to: to.addr, data: data})
	}
}

// Dropped returns how many messages this node has knowingly dropped, on their
// way out or in.
func (c *Cluster) Dropped() uint64 {
	p := &c.post
	return p.dropped.Load() + p.packets.refusals() + p.streams.refusals() + p.inbound.refusals()
}

func (c *Cluster) sendPackets(parcels iter.Seq[parcel]) {
	for p := range parcels {
		if c.port.SendPacket(p.to, wire.ForMessages, p.data) != nil {
			c.post.dropped.Add(1)
		}
	}
}

// sendStream carries one peer's parcels over one stream. After a failure it
// drops the backlog, which would otherwise wait out a time-out for each.
func (c *Cluster) sendStream(parcels iter.Seq[parcel]) {
	var s *wire.Stream
	var err error
	for p := range parcels {
		if s == nil && err == nil {
			s, err = c.port.Dial(c.ctx, p.to, wire.ForMessages)
		}
		if err == nil {
			_ = s.SetDeadline(time.Now().Add(wire.StreamTimeout))
			err = s.Send(p.data)
		}
		if err != nil {
			c.post.dropped.Add(1)
		}
	}
	if s != nil {
		// The peer closes once it has read everything. Waiting for that keeps a
		// busy sender to one stream.
		if err == nil && s.Send(nil) == nil {
			_, _ = s.Receive()
		}
		_ = s.Close()
	}
}

// receiveStream reads messages up to the empty frame that ends them.
func (c *Cluster) receiveStream(s *wire.Stream) {
	for {
		data, err := s.Receive()
		if err != nil || len(data) == 0 {
			return
		}
		c.receive(data)
		_ = s.SetDeadline(time.Now().Add(wire.StreamTimeout))
	}
}

// receive queues a message, unless it is for an earlier run at this address or
// from a run that does not hold its name.
func (c *Cluster) receive(data []byte) {
	var m gossippb.Message
	if proto.Unmarshal(data, &m) != nil || m.GetTo() != c.table.me.id || c.onReceive == nil {
		c.post.dropped.Add(1)
		return
	}
	from := nameOf(m.GetFrom())
	if holder, ok := c.table.lookup(from); from == "" || ok && holder.id != m.GetFrom() {
		c.post.dropped.Add(1)
		return
	}
	c.post.inbound.add("", parcel{from: from, data: m.GetBody()})
}

func (c *Cluster) deliver(parcels iter.Seq[parcel]) {
	select {
	case <-c.started:
	case <-c.ctx.Done():
	}
	for p := range parcels {
		if c.ctx.Err() == nil {
			c.onReceive(p.from, p.data)
		}
	}
}
