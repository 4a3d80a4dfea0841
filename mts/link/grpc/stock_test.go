package grpc_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"net"
	"testing"
	"testing/synctest"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/rove-agents/rove/mts"
	grpclink "github.com/rove-agents/rove/mts/link/grpc"
	"github.com/rove-agents/rove/mts/link/internal/wire"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
	"github.com/rove-agents/rove/proto/linkpb"
	"github.com/rove-agents/rove/proto/rpcpb"
)

// outsider speaks to a node with nothing but generated code.
type outsider struct {
	t              *testing.T
	stub           rpcpb.LinkClient
	session        string
	pushed, pulled uint64
	unread         []byte
}

func (o *outsider) call(request *rpcpb.Request) *rpcpb.Response {
	o.t.Helper()
	request.Version, request.Session = 1, o.session
	response, err := o.stub.Exchange(o.t.Context(), request)
	if err != nil || response.GetRefusal() != "" || response.GetEnded() != (request.GetClose() != nil) {
		o.t.Fatalf("%v gave %v, %v", request, response, err)
	}
	return response
}

func (o *outsider) write(m proto.Message) {
	body, _ := proto.Marshal(m)
	record := append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)
	o.pushed = o.call(&rpcpb.Request{Operation: &rpcpb.Request_Push{Push: &rpcpb.Push{Offset: o.pushed, Data: record}}}).GetOffset()
}

func (o *outsider) take(n int) (taken []byte) {
	for len(o.unread) < n {
		data := o.call(&rpcpb.Request{Operation: &rpcpb.Request_Pull{Pull: &rpcpb.Pull{Offset: o.pulled}}}).GetData()
		o.unread, o.pulled = append(o.unread, data...), o.pulled+uint64(len(data))
	}
	taken, o.unread = o.unread[:n], o.unread[n:]
	return taken
}

func (o *outsider) read(m proto.Message) {
	if err := proto.Unmarshal(o.take(int(binary.BigEndian.Uint32(o.take(4)))), m); err != nil {
		o.t.Fatal(err)
	}
}

func TestAStockClientReachesAnAgent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var env mts.Env
		var link mts.Link
		spy := mts.NewPlugin("grpc", func(_ struct{}, e mts.Env) (_ mts.Link, err error) {
			env = e
			link, err = grpclink.Plugin().New(nil, e)
			return link, err
		})
		s := nodetest.FromFile(t, "society: shop\nnodes: [{name: a, links: [{type: grpc}]}]",
			node.WithLinkTypes(spy), node.WithMessages(new(wrapperspb.StringValue)))
		probe := s.Probe("a", "clerk")
		clerk, _ := env.Names.Lookup("clerk")

		conn, err := grpc.NewClient("passthrough:///"+link.Address(), grpc.WithTransportCredentials(insecure.NewCredentials()),
			grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) { return env.Network.Dial(ctx, address) }))
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = conn.Close() }()
		o := &outsider{t: t, stub: rpcpb.NewLinkClient(conn)}
		o.session = o.call(&rpcpb.Request{Operation: &rpcpb.Request_Open{Open: new(rpcpb.Open)}}).GetSession()

		o.write(&linkpb.Opening{Version: wire.Version, Nonce: bytes.Repeat([]byte{7}, 32)})
		o.read(new(linkpb.Opening))
		o.write(&linkpb.Hello{Society: "shop", Node: "outside", Run: 1, Peer: "a"})
		var hello linkpb.Hello
		if o.read(&hello); hello.GetNode() != "a" {
			t.Fatalf("the node said %v", &hello)
		}

		payload, _ := proto.Marshal(wrapperspb.String("one apple"))
		o.write(&linkpb.Batch{
			Channels: []*linkpb.Channel{{From: "customer", Incarnation: 1, To: "clerk"}},
			Types:    []string{"google.protobuf.StringValue"},
			Frames: []*linkpb.Frame{{
				Receiver: clerk.Incarnation, Low: 1, First: 1, Messages: []*linkpb.Message{{Type: 1, Payload: payload}},
			}},
		})
		if got := nodetest.Expect[*wrapperspb.StringValue](probe); got.GetValue() != "one apple" || probe.Sender() != "customer" {
			t.Errorf("the agent got %v from %s", got, probe.Sender())
		}
		var batch linkpb.Batch
		for beats := 0; len(batch.GetAcks()) == 0 && beats < 5; beats++ {
			o.read(&batch)
		}
		if acks := batch.GetAcks(); len(acks) == 0 || acks[0].GetHandled() != 1 {
			t.Errorf("the acknowledgements are %v", acks)
		}
		o.call(&rpcpb.Request{Operation: &rpcpb.Request_Close{Close: new(rpcpb.Close)}})
	})
}
