package admin_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/admin"
	"github.com/rove-agents/rove/node/internal/stock"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type (
	Name   struct{}
	Pace   struct{}
	Fail   struct{}
	Ignore struct{}
	// Clerk answers with its name or its parameter.
	Clerk struct{ Every time.Duration }
)

func (c *Clerk) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case string:
		return errors.Join(ctx.Subscribe(m), ctx.Reply(true))
	case Name:
		return ctx.Reply(ctx.Name())
	case Pace:
		return ctx.Reply(durationpb.New(c.Every))
	case Fail:
		return errors.New("out of ink")
	}
	return nil
}

var clerk = agent.NewKind[Clerk]("clerk", Name{}, Pace{}, Fail{}, Ignore{})

// site is a node with its server and a client.
type site struct {
	*admin.Client
	node   *node.Node
	server *admin.Server
}

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func listen(t *testing.T, secret string) *admin.Server {
	t.Helper()
	server, err := admin.Listen("", secret)
	must(t, err)
	t.Cleanup(func() { must(t, server.Close(context.Background())) })
	return server
}

func start(t *testing.T, server *admin.Server, name string, options ...node.Option) site {
	t.Helper()
	n, err := node.Start(t.Context(), append(options, node.WithName(name), node.WithKinds(clerk), node.WithStages(stock.Stages()...),
		node.WithAdminAddress(server.Address()), node.WithLogger(slog.New(slog.DiscardHandler)))...)
	must(t, err)
	t.Cleanup(n.Close)
	server.Attach(n)
	return site{admin.NewClient(server.Address(), ""), n, server}
}

func startTwo(t *testing.T, second string) (a, b site) {
	t.Helper()
	a = start(t, listen(t, ""), "a")
	b = start(t, listen(t, ""), second, node.WithJoin(a.node.GossipAddress()))
	until(t, "a knows the second node", func() bool { return len(a.node.Members()) == 2 })
	return a, b
}

// request makes a call such as "GET /readyz" by hand. The headers are in pairs.
func request(t *testing.T, server *admin.Server, call, body string, headers ...string) (int, string) {
	t.Helper()
	response := roundTrip(t, server, call, body, headers...)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, string(text)
}

func roundTrip(t *testing.T, server *admin.Server, call, body string, headers ...string) *http.Response {
	t.Helper()
	method, path, _ := strings.Cut(call, " ")
	r, err := http.NewRequestWithContext(t.Context(), method, "http://"+server.Address()+path, strings.NewReader(body))
	must(t, err)
	for i := 0; i < len(headers); i += 2 {
		if r.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			r.Host = headers[i+1]
		}
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(r)
	must(t, err)
	return response
}
