package admin_test

import (
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/agent/queue"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/admin"
)

const keyHeader = "Idempotency-Key"

// begin makes a request in the background. One that breaks off has the status 0.
func (s site) begin(ctx context.Context, path, body, key string) <-chan answer {
	ended := make(chan answer, 1)
	go func() {
		defer close(ended)
		r, _ := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+s.server.Address()+"/api/v1/"+path, strings.NewReader(body))
		if key != "" {
			r.Header.Set(keyHeader, key)
		}
		if response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(r); err == nil {
			defer response.Body.Close()
			text, _ := io.ReadAll(response.Body)
			ended <- answer{response.StatusCode, response.Header, string(text)}
		}
	}()
	return ended
}

// Till adds up numbers, and fails after adding a negative one.
type Till struct{ Total int }

func (a *Till) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case agent.Started:
		return ctx.Subscribe("sales")
	case int:
		if a.Total += m; m < 0 {
			return errors.New("a refund")
		}
	case Name:
		return ctx.Reply(a.Total)
	}
	return nil
}

func TestAKeyHasOneEffectUnlessNothingWasDone(t *testing.T) {
	t.Parallel()
	a := start(t, listen(t, ""), "a", node.WithKinds(agent.NewKind[Till]("till", Name{})),
		node.WithFileText("society.yaml", []byte("society: shop\nlimits: {grace: 100ms}\nnodes: [{name: a}]")))
	const sale, total = `{"to": "till", "type": "int", "body": 100}`, `{"to": "till", "type": "Name"}`
	a.post(t, "send", sale, http.StatusNotFound, "unknown_name", keyHeader, "1")
	must(t, a.node.Spawn(t.Context(), "till", "till"))
	a.post(t, "send", `{"to": "till", "type": "int", "body": "x"}`, http.StatusBadRequest, "", keyHeader, "1")
	for range 2 {
		a.post(t, "send", sale, http.StatusOK, "", keyHeader, "1")
		a.post(t, "ask", total, http.StatusOK, "100", keyHeader, "2")
		a.post(t, "send", `{"to": "till", "type": "int", "body": -1}`, http.StatusUnprocessableEntity, "a refund", keyHeader, "3")
		a.post(t, "publish", `{"topic": "sales", "type": "int", "body": 20}`, http.StatusOK, `"handled":1`, keyHeader, "4")
	}
	a.post(t, "send", strings.ReplaceAll(sale, " ", ""), http.StatusOK, "", keyHeader, "1")
	a.post(t, "send", strings.Replace(sale, "100", "5", 1), http.StatusUnprocessableEntity, "key_reused", keyHeader, "1")
	a.post(t, "ask", sale, http.StatusUnprocessableEntity, "key_reused", keyHeader, "1")
	a.post(t, "send", sale, http.StatusBadRequest, "256", keyHeader, strings.Repeat("k", 257))
	a.post(t, "multicast", `{"kind": "till", "type": "int", "body": 1}`, http.StatusBadRequest, "takes no", keyHeader, "5")
	a.post(t, "ask", total, http.StatusOK, "119")
}

func TestARepeatJoinsARequestWhoseCallerHasGone(t *testing.T) {
	t.Parallel()
	a := start(t, listen(t, ""), "a")
	must(t, a.node.SetQueue(t.Context(), "jobs", queue.Settings{}))
	const question = `{"to": "jobs", "type": "int", "body": 7}`
	ctx, hangUp := context.WithCancel(t.Context())
	first := a.begin(ctx, "ask?timeout=5m", question, "k")
	j := a.take(t, 1)[0]
	hangUp()
	<-first
	a.post(t, "ask?timeout=20ms", question, http.StatusGatewayTimeout, "still running", keyHeader, "k")
	repeat := a.begin(t.Context(), "ask", question, "k")
	a.settle(t, "ack", j, `, "reply": {"type": "int", "body": 49}`, http.StatusOK)
	if got := <-repeat; got.body != "49\n" || got.header.Get("Idempotent-Replayed") != "true" {
		t.Errorf("the repeat got %+v", got)
	}
	a.untilJobs(t, "it has had one message", func(q node.Queue) bool { return q.Finished == 1 && q.Taken == 1 })
}

func TestTheKeyOfAFlowOutlastsTheServer(t *testing.T) {
	t.Parallel()
	var runs atomic.Int64
	count := flow.Single("count", func(*flow.Context, int) (int64, error) { return runs.Add(1), nil })
	a := start(t, listen(t, ""), "a", node.WithEndpoints(count), node.WithData(t.TempDir()))
	const call = `{"endpoint": "count", "trace": "t", "body": 0}`
	for range 2 {
		a.post(t, "flow-call?timeout=1m", call, http.StatusOK, "1", keyHeader, "k")
		a.post(t, "flow-call?timeout=1m", `{"endpoint": "count", "trace": "t", "nonPersistent": true}`, http.StatusOK, "2", keyHeader, "np")
	}
	a.server = listen(t, "")
	a.server.Attach(a.node)
	a.post(t, "flow-call?timeout=1m", call, http.StatusConflict, "begun already", keyHeader, "k")
}

func TestAReplyThatCannotBeShownKeepsItsKey(t *testing.T) {
	t.Parallel()
	var runs atomic.Int64
	age := flow.Single("age", func(*flow.Context, int) (*durationpb.Duration, error) {
		runs.Add(1)
		return &durationpb.Duration{Seconds: math.MaxInt64}, nil
	})
	a := start(t, listen(t, ""), "a", node.WithEndpoints(age), node.WithData(t.TempDir()))
	for range 2 {
		a.post(t, "flow-call?timeout=1m", `{"endpoint": "age", "trace": "t", "nonPersistent": true}`, http.StatusInternalServerError, "has replied", keyHeader, "k")
	}
	if got := runs.Load(); got != 1 {
		t.Errorf("it ran %d times", got)
	}
}

func TestAQuestionOverALimitKeepsItsKey(t *testing.T) {
	t.Parallel()
	a := start(t, listen(t, ""), "a", node.WithFileText("society.yaml", []byte("society: shop\nlimits: {grace: 100ms}\nnodes: [{name: a}]")))
	question := `{"to": "jobs", "type": "string", "body": "` + strings.Repeat("x", 8<<10) + `"}`
	a.post(t, "ask", question, http.StatusNotFound, "unknown_name", keyHeader, "ask")
	must(t, a.node.SetQueue(t.Context(), "jobs", queue.Settings{Bytes: 4 << 10}))
	for path, want := range map[string]string{"ask": "true", "send": ""} {
		a.post(t, path, question, http.StatusRequestEntityTooLarge, "too_big", keyHeader, path)
		if got := <-a.begin(t.Context(), path, question, path); got.status != http.StatusRequestEntityTooLarge || got.header.Get("Idempotent-Replayed") != want {
			t.Errorf("the second %s got %+v", path, got)
		}
	}
}

func TestLimitsLeaveTheOperatorsRoutesOpen(t *testing.T) {
	t.Parallel()
	a := start(t, listenWith(t, admin.Limits{Concurrency: 1, Body: 1000}), "a")
	must(t, a.node.SetQueue(t.Context(), "jobs", queue.Settings{}))
	const work = `{"to": "jobs", "type": "int"}`
	a.post(t, "send", work+strings.Repeat(" ", 2<<20), http.StatusRequestEntityTooLarge, "1000 bytes")
	polled := a.begin(t.Context(), "queue-take", `{"queue": "jobs", "wait": "5m"}`, "")
	a.untilJobs(t, "it listens", func(q node.Queue) bool { return len(q.Consumers) == 1 })
	if got := <-a.begin(t.Context(), "send", work, "k"); got.status != http.StatusTooManyRequests || got.header.Get("Retry-After") != "1" {
		t.Errorf("one more got %+v", got)
	}
	for _, path := range []string{"/readyz", "/metrics", "/api/v1/queues"} {
		if status, text := request(t, a.server, "GET "+path, ""); status != http.StatusOK {
			t.Errorf("%s: %d %s", path, status, text)
		}
	}
	a.post(t, "spawn", `{"name": "x", "kind": "clerk"}`, http.StatusOK, "")
	must(t, a.node.Deliver(t.Context(), "jobs", 1))
	<-polled
	a.post(t, "send", work, http.StatusOK, "", keyHeader, "k")
}
