package rpc

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/proto/rpcpb"
)

// maxSessions bounds those accepted. Package stream closes the ones that do not
// prove themselves, and has its own limit on how many may be trying.
const maxSessions = 1024

var errBusy = errors.New("the link takes no more sessions now")

// answer is the link's [Handler]. It names neither the node nor its society.
func (e *endpoint) answer(ctx context.Context, from Caller, request []byte) []byte {
	ctx, cancel := context.WithTimeout(ctx, hold)
	defer cancel()
	response := &rpcpb.Response{Version: version}
	if err := e.carryOut(ctx, from, request, response); errors.Is(err, io.EOF) {
		response.Ended = true
	} else if err != nil {
		response.Refusal = err.Error()
	}
	encoded, _ := proto.Marshal(response) // its strings are ASCII
	return encoded
}

func parseRequest(encoded []byte) (*rpcpb.Request, error) {
	r := new(rpcpb.Request)
	switch {
	case len(encoded) > MaxMessage:
		return nil, fmt.Errorf("the request is over %d bytes", MaxMessage)
	case proto.Unmarshal(encoded, r) != nil:
		return nil, errors.New("the request is not a rove.rpc.Request")
	case r.GetVersion() != version:
		return nil, fmt.Errorf("request version %d is not known to a node with version %d; upgrade the older one", r.GetVersion(), version)
	case r.GetOperation() == nil:
		return nil, errors.New("the request has no operation")
	case len(r.GetPush().GetData()) > maxData:
		return nil, fmt.Errorf("the push is over %d bytes", maxData)
	}
	return r, nil
}

// carryOut returns io.EOF for a session that is over.
func (e *endpoint) carryOut(ctx context.Context, from Caller, encoded []byte, response *rpcpb.Response) error {
	request, err := parseRequest(encoded)
	if err != nil {
		return err
	}
	if request.GetOpen() != nil {
		response.Session, err = e.open(ctx, from)
		return err
	}
	e.mu.Lock()
	c := e.sessions[request.GetSession()]
	e.mu.Unlock()
	if c == nil || c.ctx.Err() != nil {
		return io.EOF
	}
	switch op := request.GetOperation().(type) {
	case *rpcpb.Request_Push:
		response.Offset, err = c.in.put(ctx, op.Push.GetOffset(), op.Push.GetData())
		return err
	case *rpcpb.Request_Pull:
		response.Offset = op.Pull.GetOffset()
		if response.Data, err = c.out.peek(ctx, response.Offset); err == nil || errors.Is(err, errOffset) {
			return err
		}
	}
	// The dialler has closed, or has all that this side wrote before it did.
	c.end(io.EOF)
	return io.EOF
}

// dropLingering makes room by ending the sessions that this side has closed, such as
// those of strangers. It is called with the lock.
func (e *endpoint) dropLingering() bool {
	for id, c := range e.sessions {
		select {
		case <-c.closed:
			c.end(net.ErrClosed)
			delete(e.sessions, id)
		default:
		}
	}
	return len(e.sessions) < maxSessions
}

// open chooses the id itself, so that an old session cannot be played again.
func (e *endpoint) open(ctx context.Context, from Caller) (string, error) {
	id := rand.Text()
	e.mu.Lock()
	if e.closed || len(e.sessions) >= maxSessions && !e.dropLingering() {
		e.mu.Unlock()
		return "", errBusy
	}
	c := e.newConn(from)
	e.sessions[id] = c
	e.live.Go(func() {
		c.wait()
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.sessions, id)
	})
	e.mu.Unlock()
	select {
	case e.accepted <- c:
		return id, nil
	case <-ctx.Done():
	case <-e.closing:
	}
	c.end(net.ErrClosed)
	return "", errBusy
}
