package stream

import (
	"time"

	"github.com/rove-agents/rove/mts"
)

// In a conversation, waking the writer would take longer than the write does.
// So after each small record that comes in, one sender may write for itself, if
// the writer is idle and the socket takes it without waiting. Under load records
// are large or the writer is busy, and batches form as before.
const (
	smallRecord = 1 << 10
	// rideTime is how long the acknowledgement of a message that was answered
	// like that waits for the conversation's next message, to ride on it.
	rideTime = 10 * time.Millisecond
)

// direct is under the lock of its outgoing.
type direct struct {
	tryWrite func([]byte) (taken int, sent bool) // nil if the connection cannot
	answered bool                                // a sender has written, and no acknowledgement has followed
	buffer   []byte
	rest     []byte // what the socket did not take
	ride     *time.Timer
	riding   bool
}

// writeDirectly reports whether nothing is left for the writer.
func (o *outgoing) writeDirectly() bool {
	if o.awake || o.tryWrite == nil || o.encoder.Len() > smallRecord || !o.invited.Load() {
		return false
	}
	o.invited.Store(false)
	o.buffer = o.encoder.Take(o.buffer)
	n, sent := o.tryWrite(o.buffer)
	if o.answered = sent; !sent {
		o.rest = append(o.rest, o.buffer[n:]...)
		o.encoder.Heartbeat() // TLS holds its own rest, until there is something to write
	}
	return sent
}

// mayRide reports whether an acknowledgement can wait for other traffic.
func (o *outgoing) mayRide(a mts.Ack) bool {
	answered := o.answered
	if o.answered = false; !answered || !a.Single || a.Trouble != nil {
		return false
	}
	if o.ride == nil {
		o.ride = time.AfterFunc(rideTime, o.endRide)
	} else if !o.riding {
		o.ride.Reset(rideTime)
	}
	o.riding = true
	return true
}

func (o *outgoing) endRide() {
	o.mu.Lock()
	if o.riding = false; o.encoder.Len() == 0 {
		o.mu.Unlock()
		return
	}
	o.unlockAndWake()
}
