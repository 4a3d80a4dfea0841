package mts

// earlyProbes is how many of one sender's channels are probed early in one tick,
// unless one has lost a frame. When many wait at once they mostly wait in the
// same queue, which a probe for each would only lengthen.
const earlyProbes = 16

// tick lets one tick pass, and reports whether any channel still has messages.
func (o *outbox) tick(now int64) bool {
	o.mu.Lock()
	defer o.unlock()
	if o.frozen {
		return true
	}
	busy, probes := o.busy[:0], 0
	for _, b := range o.busy {
		if before := b.bytes; before > 0 {
			regular, early := b.tick(now, int64(o.ep.t.limits.Load().Grace))
			if regular || early && (probes < earlyProbes || o.lost) || b.bytes < before {
				probes++
				o.postLater(b, transmitProbe)
			}
			o.resized(b, b.bytes-before)
		}
		if b.listed = b.bytes > 0; b.listed {
			busy = append(busy, b)
		} else if o.ended && !b.closed && b.settled() {
			o.close(b)
		}
	}
	clear(o.busy[len(busy):])
	o.busy, o.lost = busy, false
	o.checkStall()
	o.askForCommit()
	spilling := o.ep.spilling() != nil // perhaps for room that others hold
	o.news = o.news || spilling
	if o.listed = len(busy) > 0 || spilling; !o.listed {
		o.spares.share()
	}
	return o.listed
}

// sweep closes the channels that have been idle, and reports whether any is left.
func (o *outbox) sweep() bool {
	o.mu.Lock()
	defer o.unlock()
	for _, b := range o.backlogs.All() {
		b.queue.Shrink()
		if !b.settled() || o.frozen {
			continue
		}
		if b.idle++; b.idle > idleSweeps {
			o.close(b)
		}
	}
	if o.returned.Shrink(); len(o.busy)+o.burst.messages == 0 {
		o.busy, o.burst.channels = nil, nil
	}
	return o.backlogs.Len() > 0
}
