package admin

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/agent/queue"
	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/internal/inside"
	"github.com/rove-agents/rove/node/nodetest"
)

type idler struct{}

func (*idler) Receive(*agent.Context, any) error { return nil }

var idlers = node.WithKinds(agent.NewKind[idler]("idler"))

// routesOf returns those of a server that has no socket, and so fits in a bubble.
func routesOf(t *testing.T, n *node.Node) http.Handler {
	s := new(Server)
	s.streams.closing = t.Context()
	s.node.Store(n)
	return s.routes()
}

func answerOf(h http.Handler, path string) (int, string) {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
	return w.Code, w.Body.String()
}

func succeeds(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// awaitSeries waits for a scrape of node a that has these lines, and returns how many series of Rove's it has.
func awaitSeries(t *testing.T, s *nodetest.Society, lines ...string) (count int) {
	t.Helper()
	s.Await(func() error {
		time.Sleep(time.Second) // for figures that are fresh
		_, text := answerOf(routesOf(t, s.Node("a")), metricsPath)
		for _, line := range lines {
			if !strings.Contains(text, "\n"+line) {
				return fmt.Errorf("there is no %s in:\n%s", line, text)
			}
		}
		count = strings.Count(text, "\nrove_")
		return nil
	})
	return count
}

func TestSeriesDoNotGrowWithAgentsTopicsOrNodes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := nodetest.New(t, []string{"a"}, idlers)
		a := s.Node("a")
		before := awaitSeries(t, s, "rove_agents 0\n", "rove_build_info{", "go_goroutines ")
		s.Add("b")
		for i := range 20 {
			name := strconv.Itoa(i)
			s.Spawn("b", name, "idler")
			succeeds(t, a.Deliver(t.Context(), name, i))
			s.Move(name, "a")
			succeeds(t, a.Deliver(t.Context(), name, i))
			succeeds(t, a.Publish(t.Context(), "topic."+name, i))
			succeeds(t, a.Send(t.Context(), "nobody-"+name, i))
		}
		awaitSeries(t, s, "rove_dead_letters_total 20\n")
		s.Spawn("a", "kept", "idler", agent.Durable())
		s.Kill("b")
		after := awaitSeries(t, s, "rove_agents 21\n", "rove_moves_total 20\n", "rove_agents_started_total 1\n",
			`rove_members{status="failed"} 1`, `rove_messages_sent_total{to="remote"} 2`, "rove_messages_handled_total 2",
			"rove_database_in_use 1", `rove_durable_agents{state="running"} 1`)
		if before != 50 || after != before {
			t.Errorf("there were %d series and are %d; the documentation says 50", before, after)
		}
	})
}

func TestQueuesAndStagesHaveSeriesUpToALimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var endpoints []flow.Endpoint
		for i := range maxLabelled + 2 {
			endpoints = append(endpoints, flow.Single(fmt.Sprintf("e%03d", i), func(_ *flow.Context, n int) (int, error) { return n, nil }))
		}
		s := nodetest.New(t, []string{"a"}, node.WithEndpoints(endpoints...))
		a := s.Node("a")
		for i := range maxLabelled + 3 {
			s.Spawn("a", fmt.Sprintf("q%03d", i), queue.Kind)
		}
		succeeds(t, a.Send(t.Context(), "q000", 1))
		nodetest.Call[int](s, "a", "e000", 1)
		succeeds(t, a.Initiator("test").Send(t.Context(), "later", "e001", 1, flow.Delay(24*time.Hour)))
		count := awaitSeries(t, s, `rove_queue_messages{queue="q000",state="ready"} 1`, `rove_flow_handled_total{stage="e000"} 1`,
			`rove_flow_messages{stage="e001",state="delayed"} 1`, `rove_metrics_omitted{what="queues"} 3`, `rove_metrics_omitted{what="stages"} 2`)
		if count != 2250 {
			t.Errorf("there are %d series; the documentation says 2,250", count)
		}
	})
}

func TestHealthFailsOnlyForANodeThatIsStuckOrHasEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		is := func(h http.Handler, status int, text string) {
			t.Helper()
			if got, body := answerOf(h, healthPath); got != status || !strings.Contains(body, text) {
				t.Errorf("got %d %s, want %d %s", got, body, status, text)
			}
		}
		is(routesOf(t, nil), http.StatusOK, "starting")

		s := nodetest.New(t, []string{"a", "b"})
		h, stuck := routesOf(t, s.Node("a")), make(chan struct{})
		s.Kill("b")
		s.AwaitMember("b", cluster.Failed, "a")
		is(h, http.StatusOK, "alive")

		inside.Of(s.Node("a")).Observer.Ping(func() { <-stuck })
		is(h, http.StatusServiceUnavailable, "control agent")
		is(h, http.StatusServiceUnavailable, "control agent")
		awaitSeries(t, s, `rove_metrics_incomplete{part="load"} 1`, `rove_members{status="alive"} 1`)
		close(stuck)
		is(h, http.StatusOK, "alive")

		s.Kill("a")
		is(h, http.StatusServiceUnavailable, "shut down")
	})
}
