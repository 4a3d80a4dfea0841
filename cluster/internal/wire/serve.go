package wire

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"time"
)

// Most inbound streams at once, in their handshake and after it. Strangers are
// counted apart so that they cannot crowd members out.
const (
	maxStrangers = 512
	maxStreams   = 256
)

// Handlers receive what arrives at a port.
type Handlers struct {
	// Packet is called for one packet at a time, and may keep the payload.
	Packet func(purpose Purpose, payload []byte, from net.Addr)
	// Stream is called on a goroutine per stream, which is closed on return.
	Stream func(purpose Purpose, s *Stream)
	// Rejected is told of each stream whose handshake failed.
	Rejected func(from net.Addr, err error)
}

// Serve runs the port until ctx ends. When it returns, the port is free and no
// handler is running.
func (p *Port) Serve(ctx context.Context, h Handlers) {
	var wg sync.WaitGroup
	wg.Go(func() { p.readPackets(ctx, h) })
	wg.Go(func() {
		strangers, streams := &crowd{limit: maxStrangers}, &crowd{limit: maxStreams}
		for {
			raw, err := p.listener.Accept()
			if err != nil {
				if recoverable(ctx, err) {
					continue
				}
				return
			}
			conn := closeWith(ctx, raw)
			strangers.add(conn)
			wg.Go(func() { p.serveStream(conn, strangers, streams, h) })
		}
	})
	<-ctx.Done()
	p.close()
	wg.Wait()
}

func (p *Port) serveStream(conn net.Conn, strangers, streams *crowd, h Handlers) {
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(handshakeTimeout))
	s, purpose, err := p.answer(conn)
	strangers.remove(conn)
	if err != nil {
		h.Rejected(conn.RemoteAddr(), err)
		return
	}
	streams.add(conn)
	defer streams.remove(conn)
	_ = conn.SetDeadline(time.Now().Add(StreamTimeout))
	h.Stream(purpose, s)
}

func (p *Port) readPackets(ctx context.Context, h Handlers) {
	buf := make([]byte, 2*MaxPacket)
	for {
		n, from, err := p.packets.ReadFrom(buf)
		if err != nil {
			if recoverable(ctx, err) {
				continue
			}
			return
		}
		if plain, _ := unseal(p.keys().packets, buf[:n], nil); len(plain) > 0 {
			h.Packet(Purpose(plain[0]), plain[1:], from)
		}
	}
}

// recoverable pauses after an error that may pass, such as running out of file
// descriptors, and reports whether to carry on.
func recoverable(ctx context.Context, err error) bool {
	if errors.Is(err, net.ErrClosed) {
		return false
	}
	select {
	case <-ctx.Done():
		return false
	case <-time.After(20 * time.Millisecond):
		return true
	}
}

// crowd is a bounded set of connections. It makes room by closing the oldest:
// honest streams are short, so that is the likeliest to be stuck.
type crowd struct {
	limit int
	mu    sync.Mutex
	conns []net.Conn
}

func (c *crowd) add(conn net.Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.conns) == c.limit {
		_ = c.conns[0].Close()
		c.conns = slices.Delete(c.conns, 0, 1)
	}
	c.conns = append(c.conns, conn)
}

func (c *crowd) remove(conn net.Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.Index(c.conns, conn); i >= 0 {
		c.conns = slices.Delete(c.conns, i, i+1)
	}
}
