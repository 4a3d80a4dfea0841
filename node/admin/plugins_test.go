package admin_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/mts/link/loopback"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/admin"
	"github.com/rove-agents/rove/society"
)

func addOddities(env mts.Env) {
	env.Routes.HandleFunc("POST /echo/{word}", func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusRequestEntityTooLarge)
			return
		}
		fmt.Fprintf(w, "%s|%s|%s|%s", r.PathValue("word"), r.URL.RawQuery, body, r.Header.Get("Authorization"))
	})
	env.Routes.HandleFunc("GET /folder/", func(http.ResponseWriter, *http.Request) {})
	env.Routes.HandleFunc("GET /panic", func(http.ResponseWriter, *http.Request) { panic("oh no") })
}

func withOddities() []node.Option {
	aspect := mts.NewPlugin("odd", func(_ struct{}, env mts.Env) (mts.Aspect, error) {
		addOddities(env)
		broken := prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "broken"}, func() float64 { panic("no value") })
		return mts.Aspect{Report: func() any { panic("no report") }}, env.Metrics.Register(broken)
	})
	link := mts.NewPlugin("odd", func(_ struct{}, env mts.Env) (mts.Link, error) {
		addOddities(env)
		return loopback.Plugin().New(nil, env)
	})
	const file = "society: s\nnodes: [{name: a, links: [{type: odd}], aspects: [{type: odd}, {type: statistics}, {type: watcher}]}]"
	return []node.Option{node.WithAspectTypes(aspect), node.WithLinkTypes(link), node.WithFileText("s.yaml", []byte(file)), node.WithEnv(nil)}
}

func TestPluginsRoutes(t *testing.T) {
	a := start(t, listen(t, ""), "a", withOddities()...)
	for _, c := range []struct {
		call, body string
		status     int
		want       string
	}{
		{"POST /api/v1/aspects/odd/echo/x%2Fy?timeout=1m&k=v", "text", 200, "x/y|k=v|text|"},
		{"POST /api/v1/links/odd/echo/z", "", 200, "z|||"},
		{"GET /api/v1/aspects/odd/folder", "", 307, "/folder/"},
		{"GET /api/v1/aspects/odd/panic", "", 500, `{"error":"aspect odd panicked: oh no","class":"other"}`},
		{"GET /api/v1/aspects/odd", "", 500, "aspect odd panicked: no report"},
		{"GET /api/v1/status", "", 500, "panicked: no report"},
		{"GET /api/v1/aspects/odd/echo/x", "", 405, `"class":"invalid"`},
		{"GET /api/v1/aspects/odd/none", "", 404, "the API has no path"},
		{"GET /api/v1/aspects/odd/../../status", "", 400, "one of dots"},
		{"GET /api/v1/links/even/x", "", 404, `node a has no link \"even\"`},
		{"GET /metrics", "", 200, "\nrove_plugin_metrics_faulty 1\n"},
		{"GET /metrics", "", 200, "\nrove_mts_message_size_bytes_bucket{le=\"256\"} "},
		{"GET /metrics", "", 200, "\nrove_lane_limit{lane=\"blocking\"} 64\n"},
	} {
		status, text := request(t, a.server, c.call, c.body, "Authorization", "Bearer hidden")
		if status != c.status || !strings.Contains(text, c.want) || strings.Contains(text, "hidden") {
			t.Errorf("%s: %d %.300s, want %d and %s", c.call, status, text, c.status, c.want)
		}
	}
	moved := roundTrip(t, a.server, "GET /api/v1/aspects/odd/folder", "")
	if must(t, moved.Body.Close()); moved.Header.Get("Location") != "/api/v1/aspects/odd/folder/" {
		t.Errorf("redirected to %s", moved.Header.Get("Location"))
	}
	_, err := a.node.Configuration("a").Edit(t.Context(), society.Edit{Op: "remove", Type: society.TypeAspect, Name: "odd"})
	must(t, err)
	if err := a.CallAspect(t.Context(), "odd", "panic", nil, new(any)); !errors.Is(err, society.ErrNotFound) {
		t.Errorf("a route of an aspect that was removed: %v", err)
	}
}

func TestPluginsBodyIsBounded(t *testing.T) {
	a := start(t, listen(t, ""), "a", withOddities()...)
	unmeasured := io.MultiReader(strings.NewReader(strings.Repeat("x", 1<<20+1)))
	r, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+a.server.Address()+"/api/v1/aspects/odd/echo/x", unmeasured)
	must(t, err)
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(r)
	must(t, err)
	if must(t, response.Body.Close()); response.StatusCode != http.StatusRequestEntityTooLarge {
		t.Errorf("the status is %d", response.StatusCode)
	}
}

func TestPluginsAreBehindTheGuard(t *testing.T) {
	const secret = "a secret that is long enough"
	a := start(t, listen(t, secret), "a", append(withOddities(), node.WithSecret(secret))...)
	for _, call := range []string{"GET /metrics", "POST /api/v1/aspects/odd/echo/x", "POST /api/v1/links/odd/echo/x"} {
		without, _ := request(t, a.server, call, "")
		if with, _ := request(t, a.server, call, "", "Authorization", "Bearer "+secret); without != http.StatusUnauthorized || with != http.StatusOK {
			t.Errorf("%s: %d without the secret, and %d with it", call, without, with)
		}
	}
}

func TestWatcherStreamsUntilItsNodeEnds(t *testing.T) {
	a := start(t, listen(t, ""), "a", withOddities()...)
	must(t, a.Spawn(t.Context(), admin.Declaration{Name: "x", Kind: "clerk"}))
	must(t, a.Spawn(t.Context(), admin.Declaration{Name: "y", Kind: "clerk"}))
	response := roundTrip(t, a.server, "GET /api/v1/aspects/watcher/events?prefix=y", "")
	defer response.Body.Close()
	must(t, a.Send(t.Context(), admin.Message{To: "x", Type: "Ignore"}))
	must(t, a.Send(t.Context(), admin.Message{To: "y", Type: "Ignore"}))
	lines, got := bufio.NewScanner(response.Body), ""
	for i := 0; i < 2 && lines.Scan(); i++ {
		got += lines.Text()
	}
	if !strings.Contains(got, `"event":"sent"`) || !strings.Contains(got, `"event":"received"`) || strings.Count(got, `"from":"@a","to":"y"`) != 2 {
		t.Errorf("the stream has %s", got)
	}
	a.node.Close()
	if lines.Scan() || lines.Err() != nil {
		t.Errorf("it goes on with %q, %v", lines.Text(), lines.Err())
	}
}

func TestLinksSayWhyTheyAreDown(t *testing.T) {
	file := func(links string) node.Option {
		return node.WithFileText("s.yaml", []byte("society: s\nnodes: [{name: a, links: [{type: tcp}, {type: http}]}, {name: b, links: ["+links+"]}]"))
	}
	// What b advertises is a server of this test that is no link.
	options := []node.Option{file("{type: tcp, advertise: '" + listen(t, "").Address() + "'}"), node.WithEnv(nil)}
	a := start(t, listen(t, ""), "a", options...)
	start(t, listen(t, ""), "b", append(options, node.WithJoin(a.node.GossipAddress()))...)
	var got string
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		links, err := a.Links(t.Context())
		must(t, err)
		got = ""
		for _, l := range links {
			got += fmt.Sprintf("%s %s %s %t; ", l.Peer, l.Type, l.State, l.Problem != "")
		}
		if got == "a loopback in-use false; b tcp down true; b http absent false; " {
			return
		}
	}
	t.Error("the links are", got)
}
