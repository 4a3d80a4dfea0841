package nodetest

import (
	"context"
	"fmt"
	"slices"

	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/society"
)

// Set adds or replaces an object, such as a link or an aspect, on the named nodes
// or else on all that run. The attributes are a map in YAML or JSON, or "" for none.
// A queue, a route or a pipeline has one home: with no node named, that is the one
// that declares it, or else the first that runs. For an endpoint it is all that have it.
func (s *Society) Set(t society.Type, name, attributes string, nodes ...string) {
	s.t.Helper()
	if attributes == "" {
		attributes = "{}"
	}
	s.edit(society.Edit{Op: society.Replace, Type: t, Name: name, Body: []byte(attributes)}, nodes)
}

// Unset removes an object from the named nodes, or else from all that run or from its home.
func (s *Society) Unset(t society.Type, name string, nodes ...string) {
	s.t.Helper()
	s.edit(society.Edit{Op: society.Remove, Type: t, Name: name}, nodes)
}

func (s *Society) edit(e society.Edit, nodes []string) {
	s.t.Helper()
	if s.check(nodes...); len(nodes) == 0 {
		if nodes = s.Running(); e.Type.Kind() != "" && len(nodes) > 0 {
			nodes = s.holders(e, nodes)[:1]
		} else if e.Type == society.TypeEndpoint && len(nodes) > 0 {
			nodes = s.holders(e, nodes)
		}
	}
	for _, name := range nodes {
		s.must(func(ctx context.Context) error {
			if _, err := s.Node(name).Configuration(name).Edit(ctx, e); err != nil {
				return fmt.Errorf("node %s: %w", name, err)
			}
			return nil
		})
	}
}

// holders returns the nodes that have the object of an edit, or else the first.
func (s *Society) holders(e society.Edit, nodes []string) (found []string) {
	ctx, cancel := context.WithTimeout(context.Background(), s.Timeout)
	defer cancel()
	for _, name := range nodes {
		if _, err := s.Node(name).Configuration(name).Get(ctx, e.Type, e.Name); err == nil {
			found = append(found, name)
		}
	}
	if len(found) == 0 {
		return nodes[:1]
	}
	return found
}

// AwaitLink waits until one node would send to another over a link of that type.
func (s *Society) AwaitLink(from, to, link string) {
	s.t.Helper()
	s.check(to)
	s.awaitAll(fmt.Sprintf("node %s is not reached by %s", to, link), []string{from}, func(n *node.Node) (string, bool) {
		ways := n.Ways()
		if i := slices.IndexFunc(ways, func(w mts.Way) bool { return w.Node == to && w.Chosen }); i >= 0 {
			return "it over " + ways[i].Link, ways[i].Link == link
		}
		return "no way", false
	})
}

// Block resets the connections to one link of a node, and refuses new ones until
// [Society.Heal]. Gossip and the other links carry on, and so do the connections
// that the node dials: block both nodes to part them.
func (s *Society) Block(name, link string) {
	s.t.Helper()
	s.check(name)
	members := s.Node(name).Members()
	self := slices.IndexFunc(members, func(m cluster.Member) bool { return m.Name == name })
	if self < 0 || s.net.Block(members[self].Links[link]) != nil {
		s.t.Fatalf("node %s has no %s link that listens at host:port", name, link)
	}
}
