package host

import "slices"

// PlannedMove is one step of a rebalancing.
type PlannedMove struct{ Agent, From, To string }

// PlanRebalance returns the moves that bring declared agents home, and even out
// the rest over the nodes that are alive and suit them.
func (h *Host) PlanRebalance() (plan []PlannedMove) {
	v := h.roster.view()
	load, specs := map[string]int{}, map[string]*spec{}
	for _, m := range v.open {
		load[m.Name] = 0
	}
	var free []PlannedMove
	var tenants []tenant
	for _, e := range h.cfg.Pages.List("") {
		if _, open := load[e.Node]; !open || !e.Reachable || e.Incarnation == 0 {
			continue
		}
		if specs[e.Spec] == nil {
			specs[e.Spec] = decodeSpec(e.Spec)
		}
		s := specs[e.Spec]
		home := v.members[s.GetHome()]
		if _, open := load[home.Name]; !open || suits(&home, e.Kind, s) != nil {
			load[e.Node]++
			free, tenants = append(free, PlannedMove{e.Name, e.Node, e.Node}), append(tenants, tenant{kind: h.kind(e.Kind), spec: s})
		} else if load[home.Name]++; home.Name != e.Node {
			plan = append(plan, PlannedMove{e.Name, e.Node, home.Name})
		}
	}
	for changed := true; changed; {
		changed = false
		for i := range free {
			move, best := &free[i], free[i].To
			load[best]--
			for _, m := range v.open {
				if load[m.Name] < load[best] && tenants[i].kind.Immovable == nil && suits(&m, tenants[i].kind.Name, tenants[i].spec) == nil {
					best = m.Name
				}
			}
			load[best]++
			move.To, changed = best, changed || best != move.To
		}
	}
	return append(plan, slices.DeleteFunc(free, func(m PlannedMove) bool { return m.From == m.To })...)
}
