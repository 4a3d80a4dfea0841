package rpc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/proto/rpcpb"
)

// A request that fails is made again, after a pause that doubles. All of that
// takes under a second, so that a link which is down soon yields to the next.
const (
	attempts   = 8
	firstPause = 5 * time.Millisecond
	// idlePause follows an answer that brought nothing, in case it came at once.
	idlePause = 20 * time.Millisecond
)

// dialler is the end of a session that makes the requests.
type dialler struct {
	*conn
	client  Client
	session string
}

func (e *endpoint) dial(ctx context.Context, node, address string) (net.Conn, error) {
	client, err := e.cfg.Connect(node, address)
	if err != nil {
		return nil, err
	}
	d := &dialler{client: client}
	// It is tried once, since package stream dials again.
	opened, err := d.call(ctx, &rpcpb.Request{Operation: &rpcpb.Request_Open{Open: new(rpcpb.Open)}}, 1)
	if err == nil {
		d.conn, d.session = e.newConn(Caller{Address: address}), opened.GetSession()
		if e.spawn(d.run) {
			return d.conn, nil
		}
		err = net.ErrClosed
	}
	return nil, errors.Join(err, client.Close())
}

func (d *dialler) run() {
	var group sync.WaitGroup
	group.Go(func() { d.end(d.push()) })
	group.Go(func() { d.end(d.pull()) })
	d.wait()
	group.Wait()
	_ = d.client.Close()
}

// push sends all that has gathered during its last request, so a request is as
// large as the load makes it.
func (d *dialler) push() error {
	for offset := uint64(0); d.ctx.Err() == nil; {
		data, err := d.out.peek(d.ctx, offset)
		if errors.Is(err, net.ErrClosed) {
			_, _ = d.call(d.ctx, &rpcpb.Request{Operation: &rpcpb.Request_Close{Close: new(rpcpb.Close)}}, 1)
		}
		if len(data) == 0 {
			return err
		}
		response, err := d.call(d.ctx, &rpcpb.Request{Operation: &rpcpb.Request_Push{Push: &rpcpb.Push{Offset: offset, Data: data}}}, attempts)
		if err != nil {
			return err
		}
		if response.GetOffset() <= offset {
			pause(d.ctx, idlePause)
		}
		offset = max(offset, response.GetOffset())
	}
	return nil
}

func (d *dialler) pull() error {
	for offset := uint64(0); d.ctx.Err() == nil; {
		response, err := d.call(d.ctx, &rpcpb.Request{Operation: &rpcpb.Request_Pull{Pull: &rpcpb.Pull{Offset: offset}}}, attempts)
		if err != nil {
			return err
		}
		if response.GetOffset() != offset || len(response.GetData()) == 0 {
			pause(d.ctx, idlePause)
			continue
		}
		if offset, err = d.in.put(d.ctx, offset, response.GetData()); err != nil {
			return err
		}
	}
	return nil
}

// call returns io.EOF if the session is over.
func (d *dialler) call(ctx context.Context, request *rpcpb.Request, tries int) (*rpcpb.Response, error) {
	request.Version, request.Session = version, d.session
	encoded, err := proto.Marshal(request)
	if err != nil {
		return nil, err
	}
	for wait := firstPause; ; wait *= 2 {
		response, err := d.client.Exchange(ctx, encoded)
		if err == nil {
			return parseResponse(response)
		}
		if tries--; tries == 0 || !pause(ctx, wait) {
			return nil, err
		}
	}
}

func parseResponse(encoded []byte) (*rpcpb.Response, error) {
	r := new(rpcpb.Response)
	switch {
	case len(encoded) > MaxMessage || proto.Unmarshal(encoded, r) != nil || r.GetVersion() == 0:
		return nil, errors.New("the other side is not a Rove link")
	case r.GetRefusal() != "":
		return nil, fmt.Errorf("refused: %.300q", r.GetRefusal())
	case r.GetVersion() != version:
		return nil, fmt.Errorf("response version %d is not known to a node with version %d; upgrade the older one", r.GetVersion(), version)
	case r.GetEnded():
		return nil, io.EOF
	}
	return r, nil
}

// pause reports whether d passed before ctx ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
