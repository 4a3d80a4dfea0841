package grpc

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/peer"

	"github.com/rove-agents/rove/mts/link/rpc"
	"github.com/rove-agents/rove/proto/rpcpb"
)

// encoded is the codec for messages that package rpc encodes and decodes itself.
// Each is a *[]byte.
type encoded struct{}

func (encoded) Name() string { return "proto" }

func (encoded) Marshal(v any) (mem.BufferSlice, error) {
	return mem.BufferSlice{mem.SliceBuffer(*v.(*[]byte))}, nil
}

func (encoded) Unmarshal(data mem.BufferSlice, v any) error {
	*v.(*[]byte) = data.Materialize()
	return nil
}

// service is the generated one, with a handler that leaves the messages encoded.
func (l *link) service(answer rpc.Handler) *grpc.ServiceDesc {
	desc := rpcpb.Link_ServiceDesc
	desc.Methods = []grpc.MethodDesc{{
		MethodName: desc.Methods[0].MethodName,
		Handler: func(_ any, ctx context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
			var request []byte
			if err := decode(&request); err != nil {
				return nil, err
			}
			return new(answer(ctx, l.caller(ctx), request)), nil
		},
	}}
	return &desc
}

func (l *link) caller(ctx context.Context) rpc.Caller {
	p, _ := peer.FromContext(ctx)
	if info, ok := p.AuthInfo.(credentials.TLSInfo); ok {
		return l.sockets.Caller(p.Addr.String(), &info.State)
	}
	return l.sockets.Caller(p.Addr.String(), nil)
}

type client struct{ *grpc.ClientConn }

func (c client) Exchange(ctx context.Context, request []byte) (response []byte, err error) {
	err = c.Invoke(ctx, rpcpb.Link_Exchange_FullMethodName, &request, &response)
	return response, err
}
