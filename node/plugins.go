package node

import (
	"fmt"
	"net/http"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/node/internal/host"
)

// additions are what one link or aspect has added to its node, and the stores that it has taken.
type additions struct {
	metrics *prometheus.Registry
	routes  *http.ServeMux
	stores  *storeUse
}

// envFor returns the node's Env for the plug-in that will own a.
func (n *Node) envFor(a *additions, what, name string) mts.Env {
	a.metrics, a.routes = prometheus.NewRegistry(), http.NewServeMux()
	env := n.env
	env.Metrics, env.Routes, env.Logger = a.metrics, a.routes, env.Logger.With(what, name)
	env.Credentials = n.credentials(a.stores)
	return env
}

// LinkRoutes returns the admin routes that the node's link of that type has added,
// or nil if it has no such link.
func (n *Node) LinkRoutes(name string) http.Handler {
	if l := n.parts.Load().link(name); l != nil && l.made != nil {
		return l.routes
	}
	return nil
}

// AspectRoutes is [Node.LinkRoutes] for an aspect.
func (n *Node) AspectRoutes(name string) http.Handler {
	for _, a := range n.parts.Load().aspects {
		if a.Type == name {
			return a.routes
		}
	}
	return nil
}

// Metrics returns those that the node's links and aspects have added.
func (n *Node) Metrics() prometheus.Gatherer {
	return prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) {
		var all prometheus.Gatherers
		p := n.parts.Load()
		for _, l := range p.links {
			all = append(all, contained(l.metrics))
		}
		for _, a := range p.aspects {
			all = append(all, contained(a.metrics))
		}
		return all.Gather()
	})
}

// contained keeps a panic in one plug-in's metric from hiding the others.
func contained(metrics prometheus.Gatherer) prometheus.GathererFunc {
	return func() (_ []*dto.MetricFamily, err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("a metric panicked: %v", cause)
			}
		}()
		return metrics.Gather()
	}
}

// Ways returns each of the node's links to each node that it has met, itself
// included. Links that have no connection begin to make one.
func (n *Node) Ways() []mts.Way { return n.host.Transport().Ways() }

// lateHost is the registry and the names as plug-ins see them. They are made
// first, so that a node which cannot take its ports never joins. The field has a
// name, or its methods would hand the host to them.
type lateHost struct{ host atomic.Pointer[host.Host] }

func late[T any](l *lateHost, ask func(*mts.Transport) T) (none T) {
	if h := l.host.Load(); h != nil {
		return ask(h.Transport())
	}
	return none
}

func (l *lateHost) Agents() []mts.Agent    { return late(l, (*mts.Transport).Agents) }
func (l *lateHost) Pending() []mts.Pending { return late(l, (*mts.Transport).Pending) }
func (l *lateHost) Queues() mts.Queues     { return late(l, (*mts.Transport).Queues) }
func (l *lateHost) Ways() []mts.Way        { return late(l, (*mts.Transport).Ways) }

func (l *lateHost) Lookup(name string) (mts.Location, bool) {
	if h := l.host.Load(); h != nil {
		return h.Lookup(name)
	}
	return mts.Location{}, false
}
