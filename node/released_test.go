package node_test

import (
	"archive/zip"
	"context"
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/node"
)

var release = flag.String("release", "", "store a data folder of this build as testdata/released/NAME.zip")

const releasedSociety = `
society: kept
nodes:
  - name: a
    agents: [{name: filed, kind: counter, params: {Total: 5}, durable: true}]
    queues: [{name: work, durable: true}]
`

const firstSecret, rotatedSecret = "the secret in the configuration", "the secret that took its place"

var releasedTotal = flow.Staged("total",
	flow.Stage(func(c *flow.Context, count *int, n int) error {
		*count = n
		return c.Request("price", "kettle")
	}),
	flow.Last(func(_ *flow.Context, count *int, price int) (int, error) { return *count * price, nil }),
)

func startReleased(t *testing.T, data string, endpoints ...flow.Endpoint) *node.Node {
	n := startAlone(data, node.WithFileText("kept.yaml", []byte(releasedSociety)), node.WithEnv(nil), node.WithSecret(firstSecret),
		node.WithKinds(counterKind), node.WithEndpoints(append(endpoints, releasedTotal)...))
	t.Cleanup(n.Close)
	return n
}

// storeOneOfEach leaves a data folder as a crash would, with something in every stored format.
func storeOneOfEach(ctx context.Context, t *testing.T) (data string) {
	data = t.TempDir()
	n := startReleased(t, data)
	check(n.Deliver(ctx, "filed", Add{2}))
	check(n.Spawn(ctx, "edited", "counter", agent.Declared(), agent.Params(Counter{Total: 11})))
	check(n.Spawn(ctx, "spawned", "counter", agent.Params(Counter{Total: 13})))
	check(n.Deliver(ctx, "work", Add{17}))
	_, err := n.Rotate(ctx, rotatedSecret, false)
	check(err)
	check(n.Initiator("shop").Request(ctx, "order", "total", 7, flow.To("done", "mine")))
	for {
		waiting, _, _ := n.BrowseQueue(ctx, "flow/price", node.QueueSelection{})
		if len(waiting) > 0 {
			break
		}
		check(ctx.Err())
		time.Sleep(5 * time.Millisecond)
	}
	n.Close()
	return data
}

func expectOneOfEach(ctx context.Context, t *testing.T, data string) {
	type result struct {
		state string
		total int
	}
	done := make(chan result, 1)
	n := startReleased(t, data,
		flow.Single("price", func(_ *flow.Context, item string) (int, error) { return len(item), nil }),
		flow.Terminator("done", func(c *flow.Context, state *string, total int) error {
			c.AfterCommit(func() { done <- result{*state, total} })
			return nil
		}))
	for name, want := range map[string]int{"filed": 7, "edited": 11, "spawned": 13} {
		if got, err := node.Ask[int](ctx, n, name, Get{}); got != want {
			t.Errorf("%s has %d, not %d: %v", name, got, want, err)
		}
	}
	if work, _, err := n.BrowseQueue(ctx, "work", node.QueueSelection{}); len(work) != 1 || work[0].Message != (Add{17}) {
		t.Errorf("the queue has %+v: %v", work, err)
	}
	if history, err := n.Configuration("a").History(ctx); len(history) != 2 {
		t.Errorf("the history is %+v: %v", history, err)
	}
	if secrets := n.Secrets().All(); len(secrets) != 1 || secrets[0] != rotatedSecret {
		t.Errorf("the secrets are %q", secrets)
	}
	select {
	case got := <-done:
		if got != (result{"mine", 42}) {
			t.Errorf("the flow ended with %+v", got)
		}
	case <-ctx.Done():
		t.Error("the flow did not end")
	}
}

func TestWhatReleasesStoredOpens(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	data := storeOneOfEach(ctx, t)
	if *release != "" {
		file, err := os.OpenFile(filepath.Join("testdata", "released", *release+".zip"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		check(err)
		archive := zip.NewWriter(file)
		check(archive.AddFS(os.DirFS(data)))
		check(archive.Close())
		check(file.Close())
	}
	t.Run("this build", func(t *testing.T) { expectOneOfEach(ctx, t, data) })

	paths, _ := filepath.Glob("testdata/released/*.zip")
	if len(paths) == 0 {
		t.Fatal("no release's data is in testdata/released")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			archive, err := zip.OpenReader(path)
			check(err)
			defer func() { check(archive.Close()) }()
			data := t.TempDir()
			check(os.CopyFS(data, archive))
			expectOneOfEach(ctx, t, data)
		})
	}
}
