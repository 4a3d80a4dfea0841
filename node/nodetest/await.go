package nodetest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/node"
)

// A condition is looked at after firstPoll, and then ever less often.
const firstPoll, lastPoll = 100 * time.Microsecond, 20 * time.Millisecond

// Await waits until check returns nil. If it never does, its last error fails
// the test. It lets a moment pass before each look, so in virtual time check sees
// nodes that have done all that they can at once.
func (s *Society) Await(check func() error) {
	s.t.Helper()
	if err := s.poll(check); err != nil {
		s.t.Fatalf("after %v: %v", s.Timeout, err)
	}
}

func (s *Society) poll(check func() error) error {
	deadline := time.Now().Add(s.Timeout)
	for wait := firstPoll; ; wait = min(2*wait, lastPoll) {
		time.Sleep(wait)
		if err := check(); err == nil || !time.Now().Before(deadline) {
			return err
		}
	}
}

// AwaitAgent waits until the observers, by default all running nodes, see an
// agent running on a node.
func (s *Society) AwaitAgent(name, on string, observers ...string) {
	s.t.Helper()
	s.check(on)
	s.awaitAll(name+" is not running on "+on, observers, func(n *node.Node) (string, bool) {
		a, known := n.Lookup(name)
		if !known {
			return "no such name", false
		}
		return fmt.Sprintf("it %s on %s", a.Status, a.Node), a.Status == node.Running && a.Node == on
	})
}

// AwaitMember waits until the observers, by default all other running nodes, see
// a node with a status.
func (s *Society) AwaitMember(name string, status cluster.Status, observers ...string) {
	s.t.Helper()
	s.check(name)
	s.awaitAll(fmt.Sprintf("node %s is not %s", name, status), observers, func(n *node.Node) (string, bool) {
		members := n.Members()
		i := slices.IndexFunc(members, func(m cluster.Member) bool { return m.Name == name })
		if i < 0 {
			return "no such node", n.Name() == name
		}
		return "it " + members[i].Status.String(), members[i].Status == status || n.Name() == name
	})
}

// awaitAll waits until every observer likes what it sees.
func (s *Society) awaitAll(failure string, observers []string, look func(*node.Node) (seen string, ok bool)) {
	s.t.Helper()
	s.check(observers...)
	s.Await(func() error {
		asked := observers
		if len(asked) == 0 {
			asked = s.Running()
		}
		var dissent []string
		for _, name := range asked {
			if seen, ok := look(s.Node(name)); !ok {
				dissent = append(dissent, name+" sees "+seen)
			}
		}
		if len(asked) == 0 {
			dissent = []string{"no node is running"}
		}
		if len(dissent) > 0 {
			return fmt.Errorf("%s: %s", failure, strings.Join(dissent, "; "))
		}
		return nil
	})
}
