package admin_test

import (
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/society"
)

func TestAnotherNodeAnswers(t *testing.T) {
	a, b := startTwo(t, "b")
	d := &described{T: t, server: a.server}
	_, err := b.node.Configuration("b").Edit(t.Context(), society.Edit{Op: society.Add, Type: society.TypeAspect, Body: []byte(`{"type": "stepper"}`)})
	must(t, err)
	must(t, b.node.Spawn(t.Context(), "x", "clerk"))
	must(t, a.node.Sync(t.Context()))
	d.want("GET /api/v1/status?node=b", "", http.StatusOK, `{"node":"b"`)
	d.want("GET /api/v1/status?node=a", "", http.StatusOK, `{"node":"a"`)
	d.want("POST /api/v1/aspects/stepper/hold?node=b", `{"to": "y"}`, http.StatusOK, `"holding":["y"]`)
	d.want("POST /api/v1/aspects/stepper/hold?node=b", `{}`, http.StatusBadRequest, "an order needs")
	d.want("GET /api/v1/aspects/stepper?node=a", "", http.StatusNotFound, "node a has no aspect")
	d.want("GET /api/v1/status?node=bb", "", http.StatusNotFound, "unknown_node")
	d.want("GET /api/v1/status?node=b&node=a", "", http.StatusBadRequest, "twice")
	d.want("GET /api/v1/status?node=b&nod=a", "", http.StatusBadRequest, "takes no parameter")
	d.want("GET /api/v1/members?node=b", "", http.StatusBadRequest, "takes no parameter")
	d.want("GET /api/v1/search?limit=0", "", http.StatusBadRequest, "from 1 to 1000")

	bury := func(msg any, options ...agent.SendOption) {
		if t.Helper(); b.node.Deliver(t.Context(), "x", msg, options...) == nil {
			t.Fatal("it was handled")
		}
	}
	bury(Fail{})
	bury(Fail{}, agent.Encrypted())
	if got := d.want("GET /api/v1/dead-letters?node=b&limit=1", "", http.StatusOK, `[{"node":"b","id":2`); strings.Contains(got.body, `"body"`) {
		t.Errorf("a message that requires encryption was passed on: %s", got.body)
	}
	(&described{T: t, server: b.server}).want("GET /api/v1/dead-letters?limit=1", "", http.StatusOK, `"body":{}`)
	d.want("POST /api/v1/resend?node=b", `{"ids": [1]}`, http.StatusOK, `"sent":1`)
	bury(strings.Repeat("no topic ", 500_000))
	d.want("GET /api/v1/dead-letters?node=b", "", http.StatusRequestEntityTooLarge, "the limit through another node")
}

func TestANodeWithNoAPIAnswersForNoOther(t *testing.T) {
	a := start(t, listen(t, ""), "a")
	b, err := node.Start(t.Context(), node.WithName("b"), node.WithJoin(a.node.GossipAddress()), node.WithLogger(slog.New(slog.DiscardHandler)))
	must(t, err)
	defer b.Close()
	until(t, "a knows b", func() bool { return len(a.node.Members()) == 2 })
	(&described{T: t, server: a.server}).want("GET /api/v1/status?node=b", "", http.StatusConflict, "node b serves no admin API")
}
