package database

import (
	"errors"
	"io"
	"time"
)

// owesRoom reports whether so much has been read that saying so is worth a row.
func (c *conn) owesRoom() bool { return c.read-c.told >= window/4 }

// take returns the next segment to store, if there is one. After one that closes, the
// connection is to be forgotten.
func (c *conn) take() (s segment, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s = segment{flags: c.flags, from: c.self, conn: c.id, offset: c.sent, read: c.read, expires: time.Now().Add(maxAge)}
	if len(c.out) > 0 && time.Since(c.outSince) > maxAge {
		c.out = nil
		c.end(errStale)
	}
	if c.ended != nil {
		s.flags |= closes
	}
	if len(c.out) > 0 && (c.sent-c.acked < window || c.ended != nil) {
		s.data, s.expires, c.out = c.out, c.outSince.Add(maxAge), nil
		c.changed.Broadcast()
	}
	if len(s.data) == 0 && c.ended == nil && !c.owesRoom() {
		return s, false
	}
	c.sent, c.told, c.flags = c.sent+s.weight(), c.read, 0
	// A peer that has closed, or has never heard of the connection, needs no row.
	if errors.Is(c.ended, io.EOF) || s.flags == opens|closes {
		s.expires = time.Time{}
	}
	return s, true
}

// give passes on a segment that has arrived.
func (c *conn) give(s segment) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.acked = max(c.acked, min(s.read, c.sent))
	switch {
	case c.ended != nil || s.offset < c.arrived:
		return
	case s.offset > c.arrived:
		c.end(errGap)
	case c.arrived-c.read > window+maxData+rowWeight:
		c.end(errOverrun)
	case len(s.data) > 0:
		c.in, c.arrived = append(c.in, s), c.arrived+s.weight()
		c.changed.Broadcast()
	}
	if s.flags&closes != 0 {
		c.end(io.EOF)
	}
}
