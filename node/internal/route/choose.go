package route

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/rove-agents/rove/agent/route"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
)

// choose returns a letter's targets, or none if it must wait. It notes the letter's key.
func (r *Route) choose(p hosting.Post, l *hosting.Letter, n *note) ([]string, error) {
	pl := r.plan
	if pl.err != nil {
		return nil, pl.err
	}
	if len(pl.receivers) == 0 {
		return nil, fault.UnknownName.New("it has no targets")
	}
	switch pl.Policy {
	case route.ByRecipient:
		return pl.byRecipient(l.Attributes[route.ToAttribute])
	case route.RoundRobin:
		return r.inTurn(p), nil
	case route.LeastLoaded:
		return r.leastLoaded(p), nil
	case route.ByType:
		return pl.byType(l.Type)
	case route.ByKey:
		return pl.byKey(p, l, n)
	case route.ByFunc:
		return r.byFunc(p, l, *n)
	default:
		return pl.Targets, nil
	}
}

func (pl *plan) orDefault(format string, args ...any) ([]string, error) {
	if pl.Default != "" {
		return []string{pl.Default}, nil
	}
	return nil, fault.UnknownName.New(format+", and it has no default", args...)
}

func (pl *plan) byRecipient(to string) ([]string, error) {
	if to == "" {
		return pl.orDefault("the message names no recipient")
	}
	if !pl.reaches(to) {
		return nil, fault.UnknownName.New("%.100q is not one of its targets", to)
	}
	return []string{to}, nil
}

// byType prefers the longest name that fits.
func (pl *plan) byType(wireName string) ([]string, error) {
	for name, more := wireName, true; more; _, name, more = strings.Cut(name, ".") {
		if to, ok := pl.Types[name]; ok {
			return []string{to}, nil
		}
	}
	return pl.orDefault("no target takes a %s", wireName)
}

func reachable(p hosting.Post, name string) bool {
	incarnation, ok := p.Life(name)
	return ok && incarnation != 0
}

func (r *Route) pick(i int) []string {
	i %= len(r.plan.Targets)
	r.Turn = i + 1
	return r.plan.Targets[i : i+1]
}

// inTurn takes any target if none is reachable: it may be about to start.
func (r *Route) inTurn(p hosting.Post) []string {
	targets := r.plan.Targets
	for i := r.Turn; i < r.Turn+len(targets); i++ {
		if reachable(p, targets[i%len(targets)]) {
			return r.pick(i)
		}
	}
	return r.pick(r.Turn)
}

func (r *Route) leastLoaded(p hosting.Post) []string {
	targets := r.plan.Targets
	if !r.depths.ready(p, r.env, targets) {
		return nil
	}
	best, least, anyUp := -1, math.MaxInt, false
	for i := r.Turn; i < r.Turn+len(targets) && least > 0; i++ {
		to := targets[i%len(targets)]
		if !reachable(p, to) {
			continue
		}
		anyUp = true
		outstanding := r.Book.Outstanding(to)
		depth, isQueue := r.depths.of[to]
		if load := max(outstanding, depth); load < least && (isQueue || outstanding < r.plan.Credit) {
			best, least = i, load
		}
	}
	switch {
	case !anyUp:
		return r.pick(r.Turn)
	case best < 0:
		return nil
	}
	return r.pick(best)
}

func (r *Route) byFunc(p hosting.Post, l *hosting.Letter, n note) (targets []string, err error) {
	pl, f := r.plan, r.env.Funcs[r.plan.Func]
	if f == nil {
		return nil, r.problem(p)
	}
	value, err := p.Unpack(l)
	if err != nil {
		return nil, err
	}
	returned := false
	defer func() {
		if !returned { // or the letter would be tried for ever
			r.Unrouted++
			r.reject(p, n, fault.HandlerFailed.New("function %s ended its goroutine", pl.Func))
		}
	}()
	err = fault.Guard(func() (err error) {
		targets, err = f(route.Message{Sender: l.Caller, Value: value, Attributes: maps.Clone(l.Attributes)}, slices.Clone(pl.Targets))
		return err
	})
	if returned = true; err != nil {
		return nil, fault.HandlerFailed.New("function %s: %v", pl.Func, err)
	}
	for _, to := range targets {
		if !pl.reaches(to) {
			return nil, fault.UnknownName.New("function %s chose %.100q, which is not one of its targets", pl.Func, to)
		}
	}
	if len(targets) == 0 {
		return pl.orDefault("function %s chose no target", pl.Func)
	}
	return slices.Compact(slices.Sorted(slices.Values(targets))), nil
}

// problem says why the route can forward nothing on this node, or returns nil.
func (r *Route) problem(p hosting.Post) (err error) {
	if r.plan.Policy == route.ByFunc && r.env.Funcs[r.plan.Func] == nil {
		err = fault.Invalid.New("node %s has no function %q", p.Node(), r.plan.Func)
	}
	return cmp.Or(r.plan.err, err)
}
