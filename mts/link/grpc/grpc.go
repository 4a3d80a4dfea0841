// Package grpc is the link "grpc", which serves rove.rpc.Link of proto/rpcpb. It
// uses TLS if the society has a secret or the link names a store, and is plain otherwise.
package grpc

import (
	"cmp"
	"context"
	"errors"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"

	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/mts/internal/stock"
	"github.com/rove-agents/rove/mts/link/internal/sockets"
	"github.com/rove-agents/rove/mts/link/rpc"
)

const (
	// maxCalls is for one socket. A node needs two.
	maxCalls = 4
	// window lets a whole message go without waiting for the other side.
	window = 2 * rpc.MaxMessage
)

// settings are the keys of a "grpc" link in a society file.
type settings struct {
	// Listen is 127.0.0.1 and a free port by default.
	Listen string `json:"listen"`
	// Advertise is the address that other nodes dial; by default the one listened on.
	Advertise string `json:"advertise"`
	// Cost is 20 by default.
	Cost *int `json:"cost"`
	// Clients says whether callers show certificates: "need" (the default), "want" or "none".
	Clients *mts.ClientAuth `json:"clients"`
	// KeyStore and TrustStore name the node's stores. The secret stands in for either.
	KeyStore   string `json:"keystore"`
	TrustStore string `json:"truststore"`
}

func (s settings) Check() error { return stock.CheckCost(s.Cost) }

// Plugin returns the link type "grpc".
func Plugin() mts.Plugin[mts.Link] { return mts.NewPlugin("grpc", open) }

type link struct {
	sockets  *sockets.Set
	security credentials.TransportCredentials // the listener's
}

func open(s settings, env mts.Env) (_ mts.Link, err error) {
	auth := *cmp.Or(s.Clients, new(mts.NeedClient))
	l := &link{security: insecure.NewCredentials()}
	var own mts.Credentials
	if len(env.Secrets.All()) > 0 || cmp.Or(s.KeyStore, s.TrustStore) != "" {
		if own, err = env.Credentials(s.KeyStore, s.TrustStore); err != nil {
			return nil, err
		}
		l.security = credentials.NewTLS(mts.ServerTLS(own, auth))
	} else if s.Clients != nil && auth != mts.NoClient {
		return nil, errors.New("clients: certificates need a secret, or a key store and a trust store")
	}
	if l.sockets, err = sockets.Listen(env, s.Listen, s.Advertise, own); err != nil {
		return nil, err
	}
	return rpc.New(env, rpc.Config{
		Type: "grpc", Cost: *cmp.Or(s.Cost, new(20)), Address: l.sockets.Address, Encrypted: own != nil, Serve: l.serve, Connect: l.connect,
	}), nil
}

func (l *link) serve(ctx context.Context, answer rpc.Handler) {
	server := grpc.NewServer(
		grpc.Creds(l.security), grpc.ForceServerCodecV2(encoded{}), grpc.WaitForHandlers(true), grpc.NumStreamWorkers(maxCalls),
		grpc.MaxRecvMsgSize(rpc.MaxMessage), grpc.MaxHeaderListSize(sockets.MaxHeaders), grpc.MaxConcurrentStreams(maxCalls),
		grpc.StaticStreamWindowSize(window), grpc.StaticConnWindowSize(maxCalls*window), grpc.ConnectionTimeout(sockets.Greeting),
		grpc.KeepaliveParams(keepalive.ServerParameters{
			MaxConnectionIdle: sockets.Patience, MaxConnectionAge: sockets.MaxAge, MaxConnectionAgeGrace: sockets.Patience,
		}),
	)
	server.RegisterService(l.service(answer), nil)
	l.sockets.Run(ctx, func() error { return server.Serve(l.sockets) })
	server.Stop()
}

func (l *link) connect(node, address string) (rpc.Client, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	security := insecure.NewCredentials()
	if config := l.sockets.ClientTLS(node, host); config != nil {
		security = credentials.NewTLS(config)
	}
	// The address is kept out of the target, where gRPC would read a scheme in it.
	conn, err := grpc.NewClient("passthrough:///node", grpc.WithAuthority(address), grpc.WithNoProxy(),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return l.sockets.Dial(ctx, address) }),
		grpc.WithTransportCredentials(security), grpc.WithDisableRetry(), grpc.WithMaxHeaderListSize(sockets.MaxHeaders),
		grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(maxCalls*window),
		grpc.WithDefaultCallOptions(grpc.ForceCodecV2(encoded{}), grpc.MaxCallRecvMsgSize(rpc.MaxMessage)),
	)
	if err != nil {
		return nil, err
	}
	return client{conn}, nil
}
