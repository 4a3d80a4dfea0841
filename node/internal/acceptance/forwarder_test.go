package acceptance

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
)

// forwarder maps one loopback port to another, for TCP and UDP, as a container's
// published port does. Until it has a target, it drops everything.
type forwarder struct {
	address string
	streams atomic.Int64
	packets atomic.Int64

	ctx   context.Context
	group sync.WaitGroup

	mu     sync.Mutex
	target string
	open   context.Context // ends the connections to the present target
	cut    context.CancelFunc
}

// The ports of listenBoth are below those that the system hands out, and are used in
// turn, so that one stays free when it is let go.
const firstPort, ports = 10_000, 5000

var portTurn atomic.Int64

// listenBoth takes one free port for both protocols.
func listenBoth(w *world) (net.Listener, net.PacketConn) {
	w.t.Helper()
	for range ports {
		address := fmt.Sprint("127.0.0.1:", firstPort+(100*int64(os.Getpid())+portTurn.Add(1))%ports)
		tcp, err := new(net.ListenConfig).Listen(w.ctx, "tcp", address)
		if err != nil {
			continue
		}
		if udp, err := new(net.ListenConfig).ListenPacket(w.ctx, "udp", address); err == nil {
			return tcp, udp
		}
		w.must(tcp.Close())
	}
	w.t.Fatal("no port is free")
	return nil, nil
}

// freeAddress is for a node whose bound port the test must know.
func freeAddress(w *world) string {
	w.t.Helper()
	tcp, udp := listenBoth(w)
	w.must(tcp.Close())
	w.must(udp.Close())
	return tcp.Addr().String()
}

func newForwarder(w *world) *forwarder {
	w.t.Helper()
	tcp, udp := listenBoth(w)
	f := &forwarder{address: tcp.Addr().String(), ctx: w.ctx}
	f.to("")
	closeWith(w.ctx, tcp, udp)
	w.t.Cleanup(f.group.Wait)
	f.group.Go(func() {
		for in, err := tcp.Accept(); err == nil; in, err = tcp.Accept() {
			f.group.Go(func() { f.stream(in) })
		}
	})
	f.group.Go(func() { f.relayPackets(udp) })
	return f
}

func closeWith(ctx context.Context, sockets ...io.Closer) {
	for _, s := range sockets {
		context.AfterFunc(ctx, func() { _ = s.Close() })
	}
}

// to sets the target, and cuts the connections to the last one.
func (f *forwarder) to(target string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.cut != nil {
		f.cut()
	}
	f.target = target
	f.open, f.cut = context.WithCancel(f.ctx)
}

// dial returns nil if there is no target, or it does not answer.
func (f *forwarder) dial(network string) (net.Conn, context.Context) {
	f.mu.Lock()
	target, open := f.target, f.open
	f.mu.Unlock()
	if target == "" {
		return nil, open
	}
	out, _ := new(net.Dialer).DialContext(open, network, target)
	return out, open
}

func (f *forwarder) stream(in net.Conn) {
	out, open := f.dial("tcp")
	ctx, end := context.WithCancel(open)
	defer end()
	if closeWith(ctx, in); out == nil {
		return
	}
	closeWith(ctx, out)
	f.streams.Add(1)
	f.group.Go(func() {
		defer end()
		_, _ = io.Copy(in, out)
	})
	_, _ = io.Copy(out, in)
}

// relayPackets gives each client a socket of its own, through which answers return.
func (f *forwarder) relayPackets(port net.PacketConn) {
	clients, buf := map[string]net.Conn{}, make([]byte, 1<<16)
	for n, from, err := port.ReadFrom(buf); err == nil; n, from, err = port.ReadFrom(buf) {
		out := clients[from.String()]
		if out == nil {
			var open context.Context
			if out, open = f.dial("udp"); out == nil {
				continue
			}
			clients[from.String()] = out
			closeWith(open, out)
			f.group.Go(func() { returnPackets(out, port, from) })
		}
		if _, err := out.Write(buf[:n]); err != nil {
			delete(clients, from.String())
		} else {
			f.packets.Add(1)
		}
	}
}

func returnPackets(from net.Conn, port net.PacketConn, to net.Addr) {
	buf := make([]byte, 1<<16)
	for n, err := from.Read(buf); err == nil; n, err = from.Read(buf) {
		_, _ = port.WriteTo(buf[:n], to)
	}
}
