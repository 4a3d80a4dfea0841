package admin_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/admin"
)

func awaitTaps(t *testing.T, n *node.Node, count int, meanwhile func()) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); len(n.Agents("tap-")) != count; time.Sleep(time.Millisecond) {
		if meanwhile(); time.Now().After(deadline) {
			t.Fatalf("there are %d subscribers, not %d", len(n.Agents("tap-")), count)
		}
	}
}

func TestStreamThatIsNotReadIsCutOff(t *testing.T) {
	a := start(t, listen(t, ""), "a")
	response := roundTrip(t, a.server, "GET /api/v1/subscribe?pattern=t", "")
	defer response.Body.Close()
	awaitTaps(t, a.node, 1, func() {})
	a.server.SetStreamPatience(50 * time.Millisecond) // not sooner, or a slow first write would end it unseen
	big := strings.Repeat("x", 64<<10)
	awaitTaps(t, a.node, 0, func() { _, _ = a.node.PublishConfirmed(t.Context(), "t", big) }) // the last may find it gone
}

func TestStreamsAreLimitedAndEndWithTheServer(t *testing.T) {
	const limit = 8
	a := start(t, listenWith(t, admin.Limits{Subscriptions: limit}), "a")
	ended := make(chan error)
	subscribe := func() error {
		return a.Subscribe(context.Background(), admin.Subscription{Pattern: "t"}, func(admin.Received) error { return nil })
	}
	for range limit {
		go func() { ended <- subscribe() }()
	}
	awaitTaps(t, a.node, limit, func() {})
	if err := subscribe(); !errors.Is(err, agent.ErrFull) {
		t.Errorf("one more got %v", err)
	}
	if status, text := request(t, a.server, "GET /api/v1/subscribe?pattern=t&latest=0", ""); status != http.StatusBadRequest {
		t.Errorf("latest=0 got %d %s", status, text)
	}
	must(t, a.server.Close(t.Context()))
	for range limit {
		if err := <-ended; !errors.Is(err, agent.ErrClosed) && !errors.Is(err, agent.ErrUnreachable) {
			t.Errorf("it ended with %v", err)
		}
	}
	if left := a.node.Agents(""); len(left) > 0 {
		t.Errorf("%v are left", left)
	}
}
