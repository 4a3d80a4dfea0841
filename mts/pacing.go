package mts

// A sender that is excused for its stuck channels would fill the node with the mail
// of its other receivers, which would then be refused. So each channel that is known
// to move has a limit of its own, which pauses the sender as the soft limit does.

// motion is what a sender's stalls have shown of a channel.
type motion uint8

const (
	untried motion = iota // or unused for two stalls, in which its receiver may have gone
	rested                // it was empty at the last stall, and had moved before
	moving                // it has shrunk since the last stall
	stuck                 // it held mail at a stall, and has not caught up since
)

func (b *backlog) noteProgress() {
	if b.motion != stuck || b.bytes <= nearlyEmpty/2 {
		b.motion = moving
	}
}

func (o *outbox) noteStall() {
	o.pressure.pacer = nil
	for _, b := range o.backlogs.All() {
		switch {
		case b.bytes > 0:
			b.motion = stuck
		case b.motion == moving:
			b.motion = rested
		default:
			b.motion = untried
		}
	}
}

// paceLimit shrinks with the node's room, to below the size that a full node refuses.
func (o *outbox) paceLimit() int {
	limits := o.ep.t.limits.Load()
	room := limits.Node - int(o.ep.t.outbound.Load()) - o.pressure.unbilled
	return min(limits.Channel/16, max(room/2, nearlyEmpty/2))
}

// pace is called when b has grown.
func (o *outbox) pace(b *backlog) {
	if o.pressure.excused > 0 {
		o.paceExcused(b)
	}
}

func (o *outbox) paceExcused(b *backlog) {
	if (b.motion == moving || b.motion == rested) && b.To != o.ep.name && b.bytes > o.paceLimit() {
		o.pressure.pacer = b
		o.pressure.over.Store(true)
	}
}

// pacerHolds reports whether the pacer holds more than its limit, divided by parts.
func (o *outbox) pacerHolds(parts int) bool {
	b := o.pressure.pacer
	return b != nil && b.bytes > o.paceLimit()/parts
}
