package watch

import (
	"context"
	"time"

	"github.com/rove-agents/rove/internal/fault"
)

// forwardTime bounds a request for another node whose context has no deadline.
const forwardTime = 10 * time.Second

// Request is an admin request for another node.
type Request struct {
	Method string `json:"method"`
	URI    string `json:"uri"`
	Media  string `json:"media"`
	Body   []byte `json:"body"`
}

// Response is that node's answer.
type Response struct {
	Status int    `json:"status"`
	Media  string `json:"media"`
	Body   []byte `json:"body"`
}

// Serve makes f answer the requests that other nodes pass on to this one.
func (o *Observer) Serve(f func(context.Context, Request) Response) { o.admin.Store(&f) }

// Forward has a node answer a request. After a time-out it may have carried it out.
func (o *Observer) Forward(ctx context.Context, node string, r Request) (Response, error) {
	limit := forwardTime
	if deadline, ok := ctx.Deadline(); ok {
		limit = time.Until(deadline)
	}
	return askRequest.put(ctx, o, node, r, limit)
}

func (o *Observer) serve(ctx context.Context, r Request) (Response, error) {
	f := o.admin.Load()
	if f == nil {
		return Response{}, fault.Refused.New("node %s serves no admin API", o.cfg.Node)
	}
	return (*f)(ctx, r), nil
}
