package whitepages

import (
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

// switchboard delivers each message on a goroutine of its own.
type switchboard struct {
	t     *testing.T
	from  string
	nodes map[string]*Directory
	wg    *sync.WaitGroup
}

func (s switchboard) Send(to string, msg []byte) {
	s.wg.Go(func() {
		if err := s.nodes[to].Receive(s.from, msg); err != nil {
			s.t.Error(err)
		}
	})
}

func TestConcurrentUseOnTheSystemClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var deliveries, callers sync.WaitGroup
		nodes, names := map[string]*Directory{}, numbered("x", 200)
		for _, node := range []string{"a", "b", "c"} {
			nodes[node] = New(Config{Node: node, Run: 1, Network: switchboard{t, node, nodes, &deliveries}})
		}
		for _, d := range nodes {
			d.Watch("", func(names []string) { d.Lookup(names[0]) })
			d.Open(nil)
			for node := range nodes {
				d.SetMember(node, 1, MemberAlive)
			}
		}
		var wins atomic.Int64
		for _, d := range nodes {
			for _, name := range names {
				callers.Go(func() {
					result := make(chan error, 1)
					if d.Claim(name, func(err error) { result <- err }); <-result != nil {
						return
					}
					wins.Add(1)
					d.Bind(Binding{Name: name})
					if d.Publish(func(err error) { result <- err }); <-result != nil {
						t.Errorf("%s was not published", name)
					}
				})
			}
		}
		callers.Wait()
		for _, d := range nodes {
			if listed := len(d.List("")); listed != len(names) || int(wins.Load()) != listed {
				t.Errorf("%d claims won, and %s lists %d names", wins.Load(), d.node, listed)
			}
			d.Close()
		}
		synctest.Wait()
		deliveries.Wait()
	})
}
