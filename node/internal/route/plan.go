package route

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rove-agents/rove/agent/route"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/params"
)

const (
	defaultCredit   = 32
	defaultKeep     = 1000
	defaultPatience = 30 * time.Second
)

// plan is a Spec, read.
type plan struct {
	route.Settings
	spec      string
	receivers []string
	hashes    []uint64 // of Targets
	// err fails every letter. Only a route that was not declared can have one.
	err error
}

func newPlan(spec string) *plan {
	pl := &plan{spec: spec}
	if err := params.Apply([]byte(spec), &pl.Settings); err != nil || pl.Check() != nil {
		pl.err = fault.Invalid.New("its settings are wrong: %v", cmp.Or(err, pl.Check()))
		pl.Settings = route.Settings{}
	}
	pl.Credit, pl.Keep = cmp.Or(pl.Credit, defaultCredit), cmp.Or(pl.Keep, defaultKeep)
	pl.Patience, pl.receivers = cmp.Or(pl.Patience, defaultPatience), pl.Receivers()
	for _, target := range pl.Targets {
		pl.hashes = append(pl.hashes, hash(target))
	}
	return pl
}

// follow notices an edit, or that the route has arrived on a node.
func (r *Route) follow() {
	if r.plan != nil && r.plan.spec == r.Spec {
		return
	}
	r.plan, r.depths = newPlan(r.Spec), depths{}
	if r.Keys == nil {
		r.Keys = map[uint64]lease{}
	}
	if r.Down == nil {
		r.Down = map[string]int{}
	}
	if r.Counts == nil {
		r.Counts = map[string]*count{}
	}
	maps.DeleteFunc(r.Counts, func(name string, _ *count) bool { return !r.concerns(name) })
	if r.trimAudit(); !r.plan.Audit {
		r.Audit = nil
	}
}

// concerns reports whether a name is a target, or was one and still has letters.
func (r *Route) concerns(name string) bool {
	return r.plan.reaches(name) || r.Book.Outstanding(name) > 0
}

func (pl *plan) reaches(name string) bool {
	_, ok := slices.BinarySearch(pl.receivers, name)
	return ok
}

func (pl *plan) allows(sender string) bool {
	return len(pl.Allow) == 0 || slices.ContainsFunc(pl.Allow, func(pattern string) bool {
		prefix, open := strings.CutSuffix(pattern, "*")
		return sender == pattern || open && strings.HasPrefix(sender, prefix)
	})
}
