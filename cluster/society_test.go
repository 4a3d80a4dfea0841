package cluster_test

import (
	"fmt"
	"hash/fnv"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/internal/memnet"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// society starts nodes on an in-memory network, in virtual time.
type society struct {
	*testing.T
	net *memnet.Net
}

func inSociety(t *testing.T, test func(s society)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(society{t, memnet.New(1)}) })
}

// addr is the gossip address of the host with a one-letter name.
func addr(host string) string { return fmt.Sprintf("127.0.0.1:%d", 7000+int(host[0])) }

// config describes the first run of a node on the host of the same name.
func (s society) config(host string, seeds ...string) cluster.Config {
	identity := fnv.New64()
	identity.Write([]byte(host))
	cfg := cluster.Config{
		Society: "shop", Name: host, Run: 1, Identity: identity.Sum64(),
		Listen: addr(host), Network: s.net.Host(host),
	}
	for _, seed := range seeds {
		cfg.Seeds = append(cfg.Seeds, addr(seed))
	}
	return cfg
}

func start(t *testing.T, cfg cluster.Config) *cluster.Cluster {
	t.Helper()
	c, err := cluster.Start(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func (s society) start(cfg cluster.Config) *cluster.Cluster {
	s.Helper()
	return start(s.T, cfg)
}

// startAll starts a node for each letter, with the first as the only seed.
func (s society) startAll(hosts string) (nodes []*cluster.Cluster) {
	s.Helper()
	for _, host := range letters(hosts) {
		nodes = append(nodes, s.start(s.config(host, hosts[:1])))
	}
	return nodes
}

func letters(hosts string) []string { return strings.Split(hosts, "") }

// refusal returns the error with which Start must fail.
func refusal(t *testing.T, cfg cluster.Config) error {
	t.Helper()
	c, err := cluster.Start(t.Context(), cfg)
	if err == nil {
		_ = c.Close()
		t.Fatal("Start succeeded")
	}
	return err
}

func mentions(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(err.Error(), word) || strings.Contains(err.Error(), "\n") {
			t.Errorf("error %q is not one line that mentions %q", err, word)
		}
	}
}

// describe writes a member as its name, with its run and status if notable.
func describe(m cluster.Member) string {
	text := m.Name
	if m.Run > 1 {
		text += fmt.Sprint(m.Run)
	}
	if m.Status != cluster.Alive {
		text += ":" + m.Status.String()
	}
	return text
}

func view(c *cluster.Cluster) string {
	var parts []string
	for _, m := range c.Members() {
		parts = append(parts, describe(m))
	}
	return strings.Join(parts, " ")
}

// expect waits until every node has the view; a limit of 0 means now.
func expect(t testing.TB, limit time.Duration, want string, nodes ...*cluster.Cluster) {
	t.Helper()
	changed := make(chan struct{}, 1)
	timeout := time.After(limit)
	for _, c := range nodes {
		defer c.Watch(func(cluster.Member) {
			select {
			case changed <- struct{}{}:
			default:
			}
		})()
		for view(c) != want {
			if limit > 0 {
				select {
				case <-changed:
					continue
				case <-timeout:
				}
			}
			t.Fatalf("after %v, %s sees %q, want %q", limit, c.Self().Name, view(c), want)
		}
	}
}

// journal collects lines from any goroutine.
type journal struct {
	mu    sync.Mutex
	lines []string
}

func (j *journal) Write(line []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = append(j.lines, string(line))
	return len(line), nil
}

func (j *journal) logger() *slog.Logger { return slog.New(slog.NewTextHandler(j, nil)) }

// matching returns the lines that contain text.
func (j *journal) matching(text string) []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(j.lines), func(l string) bool { return !strings.Contains(l, text) })
}

// history records what a watcher hears about one member, in virtual time.
func history(c *cluster.Cluster, name string) func() string {
	var j journal
	c.Watch(func(m cluster.Member) {
		if m.Name == name {
			fmt.Fprint(&j, describe(m))
		}
	})
	return func() string {
		synctest.Wait()
		return strings.Join(j.matching(""), " ")
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}
