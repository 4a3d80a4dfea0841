package protect_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/mts/aspect/protect"
	"github.com/rove-agents/rove/node"
)

func (p *pair) sockets() protect.SocketReport {
	return report[protect.SocketReport](p, "a", "socket-control")
}

func (p *pair) post(target string, status int, want string) {
	p.t.Helper()
	w := httptest.NewRecorder()
	p.Node("a").AspectRoutes("socket-control").ServeHTTP(w, httptest.NewRequest(http.MethodPost, target, nil))
	if w.Code != status || !strings.Contains(w.Body.String(), want) {
		p.t.Fatalf("%s gives %d %s", target, w.Code, w.Body)
	}
}

// settle leaves one connection, where two may have crossed.
func (p *pair) settle() {
	p.exchange(1)
	time.Sleep(100 * time.Millisecond)
}

func TestAPeerIsCountedClosedAndKeptClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := start(t, "", over("tcp", "socket-control"), over("tcp"))
		p.settle()
		p.exchange(100)
		if r := p.sockets(); len(r.Connections) != 1 {
			t.Fatalf("%+v", r)
		} else if c := r.Connections[0]; c.Peer != "b" || c.Link != "tcp" || min(c.BytesRead, c.BytesWritten) < 240_000 || min(c.Reads, c.Writes) == 0 {
			t.Errorf("%+v", c)
		}
		p.post("/close", http.StatusBadRequest, "peer=NAME")
		p.post("/close?peer=b&for=soon", http.StatusBadRequest, "write a duration")
		p.post("/close?peer=c", http.StatusOK, `{"closed":0}`)
		p.post("/close?peer=b", http.StatusOK, `{"closed":1}`)
		p.settle()

		p.post("/close?peer=b&for=10s", http.StatusOK, `{"closed":1}`)
		p.send(5)
		p.right.ExpectNothing(9 * time.Second)
		p.left.ExpectNothing(0)
		if r := p.sockets(); r.Closed != 2 || len(r.Connections) != 0 || r.Barred["b"].IsZero() {
			t.Errorf("%+v", r)
		}
		p.expect()

		p.post("/close?peer=b&for=24h", http.StatusOK, "closed")
		p.post("/open?peer=b", http.StatusOK, `{"wasBarred":true}`)
		p.exchange(5)
	})
}

// stalling is a network in which a's reads or writes, once stall is set, last until it closes.
type stalling struct {
	net.Conn
	stall  *atomic.Value
	closed chan struct{}
	once   sync.Once
}

func (s *stalling) pass(which string, call func([]byte) (int, error), p []byte) (int, error) {
	if s.stall.CompareAndSwap(which, "") {
		<-s.closed
	}
	return call(p)
}

func (s *stalling) Read(p []byte) (int, error)  { return s.pass("read", s.Conn.Read, p) }
func (s *stalling) Write(p []byte) (int, error) { return s.pass("write", s.Conn.Write, p) }

func (s *stalling) Close() error {
	s.once.Do(func() { close(s.closed) })
	return s.Conn.Close()
}

func TestAStalledConnectionTimesOut(t *testing.T) {
	for _, which := range []string{"read", "write"} {
		synctest.Test(t, func(t *testing.T) {
			var stall atomic.Value
			stall.Store("")
			plugin := mts.NewPlugin("stall", func(struct{}, mts.Env) (mts.Aspect, error) {
				return mts.Aspect{Stream: &mts.Stream{Name: "stall", Alone: true, Wrap: func(next net.Conn, _ mts.Connection) (net.Conn, error) {
					return &stalling{Conn: next, stall: &stall, closed: make(chan struct{})}, nil
				}}}, nil
			})
			p := start(t, "", over("tcp", "stall", fmt.Sprintf("socket-control, %s: 2s", which)), over("tcp"), node.WithAspectTypes(plugin))
			p.settle()
			time.Sleep(5 * time.Second)
			stall.Store(which)
			p.send(5)
			time.Sleep(1900 * time.Millisecond)
			before := p.sockets().TimedOut
			time.Sleep(200 * time.Millisecond)
			if after := p.sockets().TimedOut; before != 0 || after != 1 {
				t.Errorf("%d and then %d connections had a %s time-out", before, after, which)
			}
			p.expect()
		})
	}
}

func TestAnIdleConnectionEndsAndComesBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := start(t, "", over("tcp", "socket-control, idle: 5s"), over("tcp"))
		for range 4 {
			p.right.Send("left", 1)
			p.left.Expect(1)
			time.Sleep(4 * time.Second)
		}
		if r := p.sockets(); r.TimedOut != 0 || len(r.Connections) != 1 {
			t.Errorf("in use: %+v", r)
		}
		time.Sleep(20 * time.Second)
		if r := p.sockets(); r.TimedOut == 0 || len(r.Connections) != 0 {
			t.Errorf("idle: %+v", r)
		}
		p.exchange(5)
	})
}
