package node

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/node/internal/host"
	"github.com/rove-agents/rove/society"
)

// follower makes the running node what its configuration says. All that can fail,
// such as taking a port or a name, is done before the change is stored.
type follower struct{ n *Node }

// change is one that has been prepared. It holds the node's following lock.
type change struct {
	n *Node
	society.Change
	old, next *parts
	agents    *host.Redeclaration
	endpoints map[string]flow.Settings
}

func (f follower) Prepare(ctx context.Context, c society.Change) (_ society.Prepared, err error) {
	n := f.n
	n.following <- struct{}{}
	defer func() {
		if err != nil {
			<-n.following
		}
	}()
	ch := &change{n: n, Change: c, old: n.parts.Load(), agents: redeclaration(c)}
	if n.ending.Err() != nil {
		return nil, n.errShutDown()
	}
	profile := n.cluster.Self().Profile
	if profile.Labels = c.Next.Labels; profile.Check() != nil {
		return nil, profile.Check()
	}
	if err := n.storesOf(c.Next).checkSince(ch.old.stores); err != nil {
		return nil, err
	}
	if ch.endpoints, err = n.program.endpointSettings(c.Next); err != nil {
		return nil, err
	}
	if ch.next, err = n.makeParts(ch.old, c.Next); err != nil {
		return nil, err
	}
	if err := ch.prepareAgents(ctx); err != nil {
		return nil, errors.Join(err, ch.next.closeAllBut(ch.old))
	}
	return ch, nil
}

func (c *change) prepareAgents(ctx context.Context) error {
	if len(c.agents.Declared)+len(c.agents.Removed) == 0 {
		return nil
	}
	err := c.n.wait(ctx, func(done func(error)) { c.n.host.Prepare(c.agents, done) })
	if err != nil {
		c.n.host.Abort(c.agents)
	}
	return err
}

func redeclaration(c society.Change) *host.Redeclaration {
	r := &host.Redeclaration{Whole: c.Whole, Society: declarations(c.Nodes...)}
	was := make(map[string]*society.Agent, len(c.Old.Agents))
	for i := range c.Old.Agents {
		was[c.Old.Agents[i].Name] = &c.Old.Agents[i]
	}
	for i := range c.Next.Agents {
		a := &c.Next.Agents[i]
		if !reflect.DeepEqual(a, was[a.Name]) {
			r.Declared = append(r.Declared, declaration(a, c.Next.Name))
		}
		delete(was, a.Name)
	}
	for _, a := range c.Old.Agents {
		if was[a.Name] != nil {
			r.Removed = append(r.Removed, a.Name)
		}
	}
	return r
}

func (c *change) Abort() {
	defer func() { <-c.n.following }()
	c.n.host.Abort(c.agents)
	if err := c.next.closeAllBut(c.old); err != nil {
		c.n.logger.Warn("cannot close a part of the node", "error", err)
	}
}

func (c *change) Commit() error {
	n := c.n
	defer func() { <-n.following }()
	transport := n.host.Transport()
	transport.SetLimits(c.next.transportLimits())
	n.host.SetMoveTimeout(c.next.limits.Move)
	if !slices.Equal(c.old.aspects, c.next.aspects) {
		transport.SetAspects(c.next.woven(n.program.Aspects))
	}
	errs := []error{c.switchLinks()}
	n.parts.Store(c.next)
	if !reflect.DeepEqual(c.Old.Endpoints, c.Next.Endpoints) {
		n.flows.Configure(c.endpoints)
	}
	n.journal.Configured()

	errs = append(errs, n.editProfile(func(p *cluster.Profile) { p.Links, p.Labels = c.next.addresses(), c.Next.Labels }))
	n.host.MembersChanged()
	n.host.SetOnDemand(onDemand(c.OnDemand))
	errs = append(errs, n.wait(context.Background(), func(done func(error)) { n.host.Commit(c.agents, orderTimeout, done) }))
	return errors.Join(errs...)
}

// switchLinks also closes whatever has been replaced.
func (c *change) switchLinks() error {
	n := c.n
	if slices.Equal(c.old.links, c.next.links) {
		return c.old.closeAllBut(c.next)
	}
	use := func() error {
		return n.wait(context.Background(), func(done func(error)) { n.host.SetLinks(c.next.namedLinks(), func() { done(nil) }) })
	}
	for _, link := range c.next.links {
		if link.made != nil && !slices.Contains(c.old.links, link) {
			n.host.Transport().StartLink(link.made)
		}
	}
	errs := []error{use(), c.old.closeAllBut(c.next)}
	for _, link := range c.next.links {
		if link.made != nil {
			continue
		}
		if err := n.openLink(link); err != nil { // its port was free for a moment, and has been taken
			errs = append(errs, err)
			continue
		}
		n.host.Transport().StartLink(link.made)
		errs = append(errs, use())
	}
	return errors.Join(errs...)
}

// closeParts waits for a change that is under way.
func (n *Node) closeParts() error {
	n.following <- struct{}{}
	defer func() { <-n.following }()
	for _, a := range n.program.Aspects {
		if a.Close != nil {
			a.Close()
		}
	}
	return n.parts.Load().closeAllBut(new(parts))
}

func declaration(a *society.Agent, home string) host.Declaration {
	return host.Declaration{Name: a.Name, Kind: a.Kind, Home: home, Params: a.Params, Restart: a.Restart, Durable: a.Durable, Requires: a.Requires}
}

func declarations(nodes ...society.Node) (all []host.Declaration) {
	for _, home := range nodes {
		for i := range home.Agents {
			all = append(all, declaration(&home.Agents[i], home.Name))
		}
	}
	return all
}
