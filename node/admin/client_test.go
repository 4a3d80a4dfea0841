package admin_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node/admin"
)

func TestNamesArriveUnaltered(t *testing.T) {
	const odd = "../b %2F:节点"
	a, b := startTwo(t, odd)
	ctx := t.Context()
	for _, name := range []string{"..", "a/../b", "//x/", "100%", "%2F", "two words", "a+b&c=d#e?;", "Ünï/代理/وكيل", `<"\>`} {
		must(t, a.Spawn(ctx, admin.Declaration{Name: name, Kind: "clerk"}))
		must(t, b.Move(ctx, name, odd))
		must(t, a.Restart(ctx, name))
		if agents, err := a.Agents(ctx, name); err != nil || len(agents) != 1 || agents[0].Name != name || agents[0].Node != odd {
			t.Errorf("%q is listed as %v, %v", name, agents, err)
		}
		if state, err := a.Inspect(ctx, name); string(state) != `{"Every":0}` {
			t.Errorf("%q has the state %s, %v", name, state, err)
		}
		var said string
		reply, err := a.Ask(ctx, admin.Message{To: name, Type: "Name"})
		if must(t, errors.Join(err, json.Unmarshal(reply, &said))); said != name {
			t.Errorf("%q calls itself %q", name, said)
		}
		must(t, b.Stop(ctx, name))
		if agents, err := a.Agents(ctx, ""); err != nil || len(agents) != 0 {
			t.Errorf("after the stop of %q: %v, %v", name, agents, err)
		}
	}
	must(t, a.Drain(ctx, odd))
}

func TestProtobufRepliesAreProtojson(t *testing.T) {
	a := start(t, listen(t, ""), "a")
	must(t, a.Spawn(t.Context(), admin.Declaration{Name: "x", Kind: "clerk", Params: []byte(`{"Every": "2m"}`)}))
	if reply, err := a.Ask(t.Context(), admin.Message{To: "x", Type: "Pace"}); string(reply) != `"120s"` {
		t.Errorf("reply %s, %v", reply, err)
	}
}

func TestErrorsKeepTheirIdentity(t *testing.T) {
	a, _ := startTwo(t, "b")
	ctx := t.Context()
	x := admin.Declaration{Name: "x", Kind: "clerk", Node: "b"}
	must(t, a.Spawn(ctx, x))
	brief, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_, unanswered := a.Ask(brief, admin.Message{To: "x", Type: "Ignore"})
	for want, got := range map[error]error{
		agent.ErrTimeout:       unanswered,
		agent.ErrNameTaken:     a.Spawn(ctx, x),
		agent.ErrUnknownNode:   a.Move(ctx, "x", "z"),
		agent.ErrUnknownName:   a.Stop(ctx, "nobody"),
		agent.ErrHandlerFailed: a.Send(ctx, admin.Message{To: "x", Type: "Fail"}),
		agent.ErrInvalid:       a.Send(ctx, admin.Message{To: "x", Type: "Name", Body: []byte("{")}),
		agent.ErrRefused:       a.Forget(ctx, "b"),
	} {
		if !errors.Is(got, want) {
			t.Errorf("%v is not %v", got, want)
		}
	}
}

func TestANodeWithNoDatabaseRefusesDurableAgents(t *testing.T) {
	a := start(t, listen(t, ""), "a")
	if err := a.Spawn(t.Context(), admin.Declaration{Name: "x", Kind: "clerk", Durable: true}); !errors.Is(err, agent.ErrRefused) {
		t.Errorf("the spawn gave %v", err)
	}
	if s, err := a.Status(t.Context()); s.Database.State != "refused" || !strings.Contains(s.Database.Problem, "data folder") {
		t.Errorf("status %+v, %v", s.Database, err)
	}
}

func TestWhatIsNoNodeGivesOneLine(t *testing.T) {
	stranger, gone := httptest.NewServer(http.NotFoundHandler()), httptest.NewServer(nil)
	defer stranger.Close()
	gone.Close()
	for address, want := range map[string]string{
		stranger.URL: "is not a node's admin API",
		gone.URL:     "cannot reach a node at " + gone.Listener.Addr().String(),
		"127.0.0.1":  "write host:port",
	} {
		_, err := admin.NewClient(address, "").View(t.Context())
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: %v, want %q", address, err, want)
		}
	}
}
