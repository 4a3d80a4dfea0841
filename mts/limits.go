package mts

import (
	"cmp"
	"time"
)

// Limits bound the transport's memory and patience. Zero means the default.
type Limits struct {
	// Message is the largest payload, in bytes; 64 MiB by default, 512 at most.
	Message int
	// Channel is how many bytes one sender may have outstanding to one
	// receiver; 32 MiB by default. An empty channel takes any one message. A
	// sender is paused from a sixteenth of this, and that much may be in transit
	// or in the receiver's mailbox.
	Channel int
	// Node is how many bytes all of a node's senders may have outstanding, and
	// how many its mailboxes take from other nodes; 48 MiB each by default.
	// Receivers for which next to nothing waits may fill it twice.
	Node int
	// Grace is the least time that mail waits for an unknown name, and half the
	// most; 5 s by default.
	Grace time.Duration
	// Deadline, if set, is the time that a message has which was given none.
	Deadline time.Duration
	// Window is how many bytes of a channel may be in transit or in the receiver's
	// mailbox, if that is not a sixteenth of Channel.
	Window int
	// Early is how many messages beyond a gap a receiver keeps; 16,384 by default.
	Early int
	// Fanout is the most receivers of one multicast; 1,000,000 by default.
	Fanout int
	// Blocking and Compute are how many functions those [Lanes] run at once; by
	// default 64, and one for each core but one.
	Blocking, Compute int
}

func (l Limits) withDefaults() Limits {
	l.Message, l.Channel, l.Node = min(cmp.Or(l.Message, 64<<20), 512<<20), cmp.Or(l.Channel, 32<<20), cmp.Or(l.Node, 48<<20)
	l.Grace, l.Window = cmp.Or(l.Grace, 5*time.Second), cmp.Or(l.Window, l.Channel/16)
	l.Early, l.Fanout = cmp.Or(l.Early, 1<<14), cmp.Or(l.Fanout, 1_000_000)
	return l
}

// nearlyEmpty is the size below which the mail for one receiver is not held to
// the node's limit, so that a flood to one receiver does not starve the others.
const nearlyEmpty = 16 << 10
