package admin_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/admin"
	"github.com/rove-agents/rove/society"
)

func TestReadyFollowsTheNodeAndNeedsNoSecret(t *testing.T) {
	server := listen(t, "sesame")
	expect := func(when string, want int) {
		t.Helper()
		if got, _ := request(t, server, "GET /readyz", ""); got != want {
			t.Errorf("%s: status %d, want %d", when, got, want)
		}
	}
	expect("before the start", http.StatusServiceUnavailable)
	if _, err := admin.NewClient(server.Address(), "sesame").View(t.Context()); !errors.Is(err, agent.ErrClosed) {
		t.Errorf("before the start: %v", err)
	}
	a := start(t, server, "a")
	expect("after the start", http.StatusOK)
	must(t, a.Ready(t.Context()))
	a.node.Close()
	expect("after the end", http.StatusServiceUnavailable)
}

func TestSecretGuardsAllElse(t *testing.T) {
	for _, secret := range []string{"sesame", "pass word ü", "from a file\n"} {
		server := start(t, listen(t, secret), "a").server
		for _, wrong := range []string{"", secret[:3], secret + "x"} {
			if _, err := admin.NewClient(server.Address(), wrong).View(t.Context()); !errors.Is(err, agent.ErrRefused) {
				t.Errorf("%q for %q: %v", wrong, secret, err)
			}
		}
		for _, call := range []string{"POST /api/v1/drain", "GET /elsewhere", "GET /readyz/../api/v1/members"} {
			if got, _ := request(t, server, call, `{"node": "a"}`); got != http.StatusUnauthorized {
				t.Errorf("%s: status %d", call, got)
			}
		}
		_, err := admin.NewClient(server.Address(), secret).View(t.Context())
		must(t, err)
	}
}

func TestWebPagesAreRefused(t *testing.T) {
	server := start(t, listen(t, ""), "a").server
	for _, c := range []struct {
		header, value string
		want          int
	}{
		{"Origin", "http://" + server.Address(), http.StatusOK},
		{"Sec-Fetch-Site", "same-origin", http.StatusOK},
		{"Host", "localhost:9999", http.StatusOK},
		{"Host", "[::1]:9999", http.StatusOK},
		{"Origin", "https://shop.example", http.StatusForbidden},
		{"Origin", "http://127.0.0.1:1", http.StatusForbidden},
		{"Origin", "null", http.StatusForbidden},
		{"Sec-Fetch-Site", "cross-site", http.StatusForbidden},
		{"Sec-Fetch-Site", "same-site", http.StatusForbidden},
		{"Host", "shop.example", http.StatusForbidden},
		{"Host", "127.0.0.1.shop.example", http.StatusForbidden},
	} {
		for _, call := range []string{"GET /api/v1/members", "POST /api/v1/rebalance"} {
			if got, _ := request(t, server, call, "", c.header, c.value); got != c.want {
				t.Errorf("%s with %s: %s: status %d, want %d", call, c.header, c.value, got, c.want)
			}
		}
	}
}

func TestListenSaysWhyItCannot(t *testing.T) {
	busy := listen(t, "").Address()
	for address, want := range map[string]string{
		busy:        "cannot listen on " + busy,
		"0.0.0.0:0": "needs a secret",
		":0":        "needs a secret",
		"127.0.0.1": "missing port",
	} {
		if _, err := admin.Listen(address, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", address, err, want)
		}
	}
}

func TestFailuresHaveAStatusAndAClass(t *testing.T) {
	a := start(t, listen(t, ""), "a", node.WithLimits(society.Limits{Message: 1 << 20, Grace: 20 * time.Millisecond}))
	must(t, a.Spawn(t.Context(), admin.Declaration{Name: "x", Kind: "clerk"}))
	for _, c := range []struct {
		call, body string
		status     int
		text       string
	}{
		{"ask", `{"to": "x", "type": "Name"}`, 200, `"x"`},
		{"move", `{"agent": "x", "node": "z"}`, 404, "unknown_node"},
		{"send", `{"to": "nobody", "type": "Name"}`, 404, "unknown_name"},
		{"send", `{"to": "x", "type": "Title"}`, 400, "unknown_type"},
		{"send", `{"to": "x", "type": "Fail"}`, 422, "out of ink"},
		{"ask?timeout=20ms", `{"to": "x", "type": "Ignore"}`, 504, "timeout"},
		{"ask?timeout=30", `{"to": "x", "type": "Name"}`, 400, "write 30s"},
		{"ask?timeout=-1s", `{"to": "x", "type": "Name"}`, 400, "above zero"},
		{"spawn", `{"name": "x", "kind": "clerk"}`, 409, "name_taken"},
		{"spawn", `{"name": "y", "kind": "clark"}`, 400, "unknown_kind"},
		{"spawn", `{"name": "y", "kind": "clerk", "params": {"Every": 30}}`, 400, "write 30s"},
		{"spawn", `{"title": "y"}`, 400, "unknown field"},
		{"spawn", `{} {}`, 400, "more text"},
		{"spawn", `{"name": `, 400, "invalid"},
		{"stop", ``, 400, "invalid"},
		{"drain", `{}`, 404, "unknown_node"},
		{"stop", `{"agent": "` + strings.Repeat("x", 1<<20) + `"}`, 413, "too_big"},
		{"send", `{"to": "x", "type": "string", "body": "` + strings.Repeat("x", 2<<20) + `"}`, 413, "too_big"},
	} {
		if status, text := request(t, a.server, "POST /api/v1/"+c.call, c.body); status != c.status || !strings.Contains(text, c.text) {
			t.Errorf("%s %.60s: %d %.200s, want %d and %q", c.call, c.body, status, text, c.status, c.text)
		}
	}
	if status, _ := request(t, a.server, "GET /api/v1/rebalance", ""); status != http.StatusMethodNotAllowed {
		t.Errorf("an order by GET: status %d", status)
	}
}

func TestDrainOfTheNodeAskedIsAnswered(t *testing.T) {
	a, b := startTwo(t, "b")
	must(t, a.Spawn(t.Context(), admin.Declaration{Name: "x", Kind: "clerk"}))
	closed := make(chan error)
	go func() {
		<-a.node.Done()
		closed <- a.server.Close(t.Context())
	}()
	must(t, a.Drain(t.Context(), "a"))
	must(t, <-closed)
	if agents, err := b.Agents(t.Context(), ""); err != nil || len(agents) != 1 || agents[0].Node != "b" {
		t.Errorf("agents %v, %v", agents, err)
	}
}
