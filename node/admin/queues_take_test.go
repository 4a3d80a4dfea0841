package admin_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent/queue"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/admin"
)

func listenWith(t *testing.T, limits admin.Limits) *admin.Server {
	t.Helper()
	server, err := admin.Listen("", "", admin.WithLimits(limits))
	must(t, err)
	t.Cleanup(func() { must(t, server.Close(context.Background())) })
	return server
}

// post returns an answer, which must have a status and hold a text.
func (s site) post(t *testing.T, path, body string, status int, text string, headers ...string) string {
	t.Helper()
	got, answer := request(t, s.server, "POST /api/v1/"+path, body, headers...)
	if got != status || !strings.Contains(answer, text) {
		t.Fatalf("%s %.100s: %d %.300s, want %d and %q", path, body, got, answer, status, text)
	}
	return answer
}

func until(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until", what)
		}
	}
}

func (s site) untilJobs(t *testing.T, what string, holds func(node.Queue) bool) {
	t.Helper()
	until(t, what, func() bool { q, err := s.node.Queue(t.Context(), "jobs"); return err == nil && holds(q) })
}

type job struct {
	Receipt string
	Attempt int
	Asked   bool
	Body    int
}

func jobsIn(t *testing.T, answer string) []job {
	t.Helper()
	var got struct{ Messages []job }
	must(t, json.Unmarshal([]byte(answer), &got))
	return got.Messages
}

func receiptIn(t *testing.T, answer string) string { return jobsIn(t, answer)[0].Receipt }

// take asks again for what a batch has left, since any may end early.
func (s site) take(t *testing.T, count int) (jobs []job) {
	t.Helper()
	for len(jobs) < count {
		order := fmt.Sprintf(`{"queue": "jobs", "max": %d, "wait": "1m", "lease": "1h"}`, count-len(jobs))
		jobs = append(jobs, jobsIn(t, s.post(t, "queue-take", order, http.StatusOK, "receipt"))...)
	}
	return jobs
}

func (s site) settle(t *testing.T, verb string, j job, more string, status int) {
	t.Helper()
	s.post(t, "queue-"+verb, fmt.Sprintf(`{"receipt": %q%s}`, j.Receipt, more), status, "")
}

func TestEachMessageIsSettledByItselfAtAnyNode(t *testing.T) {
	t.Parallel()
	a, b := startTwo(t, "b")
	must(t, a.node.SetQueue(t.Context(), "jobs", queue.Settings{Attempts: 2}))
	for i := range 4 {
		must(t, a.node.Deliver(t.Context(), "jobs", i))
	}
	jobs := b.take(t, 4)
	for i, j := range jobs {
		if j.Body != i || j.Attempt != 1 {
			t.Fatalf("took %+v", jobs)
		}
	}
	b.settle(t, "ack", jobs[3], "", http.StatusOK)
	a.settle(t, "ack", jobs[2], "", http.StatusOK)
	a.untilJobs(t, "the last two are done before the first", func(q node.Queue) bool { return q.Finished == 2 && q.InFlight == 2 })
	b.settle(t, "ack", jobs[3], "", http.StatusGone)

	b.settle(t, "extend", jobs[0], `, "lease": "1ms"`, http.StatusOK)
	again := a.take(t, 1)[0]
	if again.Body != 0 || again.Attempt != 2 {
		t.Fatalf("after its lease came %+v", again)
	}
	b.settle(t, "ack", jobs[0], "", http.StatusGone)
	a.settle(t, "fail", again, `, "error": "no ink"`, http.StatusOK)
	a.untilJobs(t, "it is dead", func(q node.Queue) bool { return q.Dead == 1 })
	if _, dead := request(t, a.server, "GET /api/v1/queue-browse?queue=jobs&dead=true", ""); !strings.Contains(dead, `"cause":"no ink"`) {
		t.Error(dead)
	}

	must(t, b.node.Shutdown(t.Context()))
	if again = a.take(t, 1)[0]; again.Body != 1 || again.Attempt != 2 {
		t.Fatalf("after its node's end came %+v", again)
	}
	a.settle(t, "ack", again, "", http.StatusOK)
	until(t, "no taker is left", func() bool { return len(a.node.Agents("taker-")) == 0 })
}

func TestTheCauseOfEncryptedWorkStaysAtItsNode(t *testing.T) {
	t.Parallel()
	a := start(t, listen(t, ""), "a")
	must(t, a.node.SetQueue(t.Context(), "jobs", queue.Settings{Attempts: 1}))
	a.post(t, "send", `{"to": "jobs", "type": "int", "encrypted": true}`, http.StatusOK, "")
	taken := a.post(t, "queue-take", `{"queue": "jobs", "wait": "1m", "lease": "1h"}`, http.StatusOK, `"encrypted":true`)
	a.settle(t, "fail", jobsIn(t, taken)[0], `, "error": "bad card"`, http.StatusOK)
	a.untilJobs(t, "it is dead", func(q node.Queue) bool { return q.Dead == 1 })
	_, dead := request(t, a.server, "GET /api/v1/queue-browse?queue=jobs&dead=true", "")
	if strings.Contains(dead, "bad card") || !strings.Contains(dead, "the log of node a") {
		t.Error(dead)
	}
}

func TestALongPollEndsWithWorkItsCallerOrTheServer(t *testing.T) {
	t.Parallel()
	a := start(t, listen(t, ""), "a")
	must(t, a.node.SetQueue(t.Context(), "jobs", queue.Settings{}))
	a.post(t, "queue-take", `{"queue": "jobs", "wait": "0s"}`, http.StatusOK, `{"messages":[]}`)
	a.post(t, "queue-take", `{"queue": "job"}`, http.StatusNotFound, "no agent is named")
	a.post(t, "queue-take", `{"queue": "jobs", "max": 1001}`, http.StatusBadRequest, "max: ")
	a.post(t, "queue-take", `{"queue": "jobs", "lease": "0s"}`, http.StatusBadRequest, "lease: ")
	a.post(t, "queue-ack", `{"receipt": "jobs"}`, http.StatusBadRequest, "not a receipt")
	poll := func(ctx context.Context) <-chan answer {
		a.untilJobs(t, "nobody listens", func(q node.Queue) bool { return len(q.Consumers) == 0 })
		ended := a.begin(ctx, "queue-take", `{"queue": "jobs", "wait": "5m", "lease": "1h"}`, "")
		a.untilJobs(t, "it listens", func(q node.Queue) bool { return len(q.Consumers) == 1 })
		return ended
	}
	ctx, hangUp := context.WithCancel(t.Context())
	ended := poll(ctx)
	hangUp()
	<-ended

	ended = poll(t.Context())
	asked := a.begin(t.Context(), "ask?timeout=1m", `{"to": "jobs", "type": "int", "body": 7}`, "")
	j := jobsIn(t, (<-ended).body)[0]
	if !j.Asked || j.Attempt != 1 {
		t.Errorf("took %+v", j)
	}
	a.settle(t, "ack", j, `, "reply": {"type": "int", "body": "x"}`, http.StatusBadRequest)
	a.settle(t, "ack", j, `, "reply": {"type": "int", "body": 49}`, http.StatusOK)
	if got := <-asked; got.body != "49\n" {
		t.Errorf("the sender got %+v", got)
	}

	ended = poll(t.Context())
	must(t, a.server.Close(t.Context()))
	if got := <-ended; got.status != http.StatusServiceUnavailable {
		t.Errorf("at the end it got %+v", got)
	}
}
