package society

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/rove-agents/rove/internal/names"
	"github.com/rove-agents/rove/internal/params"
)

const (
	maxRules    = 1000
	defaultIdle = time.Minute
	minIdle     = 10 * time.Millisecond

	tooManyRules = "there are more than %d on-demand rules; let one prefix cover more names"
)

// OnDemand is a rule by which the first message to a name starts an agent. Of
// several rules for one name, that with the longest prefix applies.
type OnDemand struct {
	Prefix  string
	Kind    string
	Params  json.RawMessage // an object of first values for the kind's fields, or nil
	Durable bool
	// Idle is how long a durable agent stays in memory with nothing to do; a
	// minute if 0. It is 0 for the others, which stay until they are stopped.
	Idle     time.Duration
	Requires map[string]string // labels that a node must have to host the agents
}

// OnDemand returns the society's rules, in the file's order.
func (s *Society) OnDemand() []OnDemand { return viewRules(s.resolved) }

func viewRules(root *object) (rules []OnDemand) {
	for o := range root.each(ruleType) {
		a := viewAgent(o)
		rule := OnDemand{Prefix: o.name, Kind: a.Kind, Params: a.Params, Durable: a.Durable, Requires: a.Requires}
		if rule.Durable {
			idle, _ := params.Duration(o.text("idle"))
			rule.Idle = cmp.Or(idle, defaultIdle)
		}
		rules = append(rules, rule)
	}
	return rules
}

func checkPrefix(text string) error {
	if err := names.CheckAgent(text); err != nil {
		return fmt.Errorf("it cannot begin an agent's name: %w; choose another", err)
	}
	if len(text) == names.MaxAgent {
		return fmt.Errorf("it takes all %d bytes of an agent's name; choose a shorter one", names.MaxAgent)
	}
	if text[len(text)-1] == '*' {
		return fmt.Errorf("%.60q is taken as it is, not as a pattern; remove the *", text)
	}
	return nil
}

func checkIdle(text string) error {
	d, err := params.Duration(text)
	if err == nil && d < minIdle {
		return fmt.Errorf("the duration must be at least %v; write one such as 30s", minIdle)
	}
	return err
}

// layerRules returns the declared rules and then the program's, each of which
// replaces the one with the same prefix.
func (in inputs) layerRules(root *object) []*object {
	declared := slices.DeleteFunc(slices.Collect(root.each(ruleType)), func(o *object) bool { return in.rules.find(o.identity()) != nil })
	return append(declared, in.rules...)
}

func buildRules(added []OnDemand, r *report) (rules part) {
	for _, rule := range added {
		at := Source{Layer: FromFlag, Name: fmt.Sprintf("on-demand rule %.60q", rule.Prefix)}
		doc, err := agentDocument(Agent{Kind: rule.Kind, Params: rule.Params, Durable: rule.Durable, Requires: rule.Requires})
		if err != nil {
			r.add(at, "%v", err)
			continue
		}
		doc.put("prefix", verbatim(rule.Prefix, at))
		if rule.Idle != 0 {
			doc.put("idle", verbatim(rule.Idle.String(), at))
		}
		doc.place(at)
		b := builder{report: r}
		rules = slices.DeleteFunc(rules, func(o *object) bool { return o.name == rule.Prefix })
		rules = append(rules, b.object(ruleType, doc))
	}
	return rules
}

// place gives v, and all in it, one source.
func (v *value) place(at Source) {
	v.at = at
	for i := range v.entries {
		v.entries[i].line = at.Line
		v.entries[i].value.place(at)
	}
}

func checkRules(root *object, catalog Catalog, r *report) {
	first := map[string]Source{}
	for i, rule := range slices.Collect(root.each(ruleType)) {
		if i == maxRules {
			r.add(rule.at, tooManyRules, maxRules)
			return
		}
		if at, taken := first[rule.name]; taken && rule.name != "" {
			r.add(rule.at, "the prefix %.60q already has a rule, on line %d; keep one", rule.name, at.Line)
		} else {
			first[rule.name] = rule.at
		}
		checkRule(rule, catalog, r)
	}
}

func checkRule(rule *object, catalog Catalog, r *report) {
	checkAgent(rule, catalog, r)
	if idle, durable := rule.attrs["idle"], rule.attrs["durable"]; idle != nil && !rule.isOn("durable") && (durable == nil || !durable.broken) {
		r.refuse(idle, "only a durable agent is put away when idle; add durable: true, or remove idle")
	}
}
