package rig

import (
	"context"
	"io"
	"net"
	"sync"
)

// forwarder stands in front of a node's link, so that its connections can be cut.
type forwarder struct {
	listener net.Listener
	pumps    sync.WaitGroup

	mu     sync.Mutex
	target string // "" refuses connections
	open   map[net.Conn]bool
}

func listenOnLoopback() (net.Listener, error) {
	return new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
}

func newForwarder() (*forwarder, error) {
	listener, err := listenOnLoopback()
	if err != nil {
		return nil, err
	}
	f := &forwarder{listener: listener, open: map[net.Conn]bool{}}
	f.pumps.Go(func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			f.connect(caller)
		}
	})
	return f, nil
}

func (f *forwarder) connect(caller net.Conn) {
	f.mu.Lock()
	defer f.mu.Unlock()
	callee, err := new(net.Dialer).DialContext(context.Background(), "tcp", f.target)
	if err != nil {
		_ = caller.Close()
		return
	}
	for from, to := range map[net.Conn]net.Conn{caller: callee, callee: caller} {
		f.open[from] = true
		f.pumps.Go(func() {
			_, _ = io.Copy(to, from) // however it ends, the other side must see it end
			_ = to.Close()
			f.mu.Lock()
			defer f.mu.Unlock()
			delete(f.open, to)
		})
	}
}

// cut resets every connection, dropping what is in transit, and sends new ones to target.
func (f *forwarder) cut(target string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.target = target
	for conn := range f.open {
		if tcp, ok := conn.(*net.TCPConn); ok {
			_ = tcp.SetLinger(0)
		}
		_ = conn.Close()
	}
}

func (f *forwarder) close() {
	_ = f.listener.Close()
	f.cut("")
	f.pumps.Wait()
}
