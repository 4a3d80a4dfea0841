package protect

import (
	"context"
	"log/slog"
	"net"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/mts"
)

// socket is a connection under socket-control. Its time-outs are timers, since
// the deadlines are the link's to set.
type socket struct {
	net.Conn
	control       *socketControl
	about         mts.Connection
	since         time.Time
	read, written direction
	idle          *time.Timer // under the control's lock
}

type direction struct {
	calls, bytes atomic.Uint64
	limit        time.Duration
	timer        *time.Timer
}

// newSocket is called under the control's lock.
func newSocket(sc *socketControl, next net.Conn, c mts.Connection) *socket {
	s := &socket{Conn: next, control: sc, about: c, since: time.Now()}
	s.read.watch(sc.Read, func() { s.timeOut(slog.LevelWarn, "read") })
	s.written.watch(sc.Write, func() { s.timeOut(slog.LevelWarn, "write") })
	if sc.Idle > 0 {
		active := sc.activity(c.Peer)
		s.idle = time.AfterFunc(sc.Idle, func() { s.checkIdle(time.Duration(active.Load())) })
	}
	return s
}

func (d *direction) watch(limit time.Duration, expired func()) {
	if d.limit = limit; limit > 0 {
		d.timer = time.AfterFunc(time.Hour, expired)
		d.timer.Stop()
	}
}

func (s *socket) Read(p []byte) (int, error)  { return s.pass(&s.read, s.Conn.Read, p) }
func (s *socket) Write(p []byte) (int, error) { return s.pass(&s.written, s.Conn.Write, p) }

func (s *socket) pass(d *direction, call func([]byte) (int, error), p []byte) (int, error) {
	if d.timer != nil {
		d.timer.Reset(d.limit)
		defer d.timer.Stop()
	}
	n, err := call(p)
	d.calls.Add(1)
	d.bytes.Add(uint64(n))
	if err != nil {
		s.control.forget(s, nil)
	}
	return n, err
}

func (s *socket) Close() error {
	s.control.forget(s, nil)
	return s.Conn.Close()
}

func (s *socket) checkIdle(lastActive time.Duration) {
	sc := s.control
	left := lastActive + sc.Idle - sc.now()
	if left <= 0 {
		s.timeOut(slog.LevelDebug, "idle")
		return
	}
	sc.mu.Lock()
	defer sc.mu.Unlock()
	if sc.open[s] {
		s.idle.Reset(left)
	}
}

func (s *socket) timeOut(level slog.Level, which string) {
	if sc := s.control; sc.forget(s, &sc.timedOut) {
		sc.logger.Log(context.Background(), level, "a connection timed out", "peer", s.about.Peer, "link", s.about.Link, "timeout", which)
		_ = s.Conn.Close()
	}
}

func (s *socket) report() Socket {
	r := Socket{
		Peer: s.about.Peer, Link: s.about.Link, Dialled: s.about.Dialled, Since: s.since,
		Reads: s.read.calls.Load(), BytesRead: s.read.bytes.Load(), Writes: s.written.calls.Load(), BytesWritten: s.written.bytes.Load(),
	}
	if remote := s.RemoteAddr(); remote != nil {
		r.Remote = remote.String()
	}
	return r
}
