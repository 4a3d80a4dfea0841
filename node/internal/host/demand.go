package host

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/node/internal/vault"
	"github.com/rove-agents/rove/proto/agentpb"
	"github.com/rove-agents/rove/whitepages"
)

const (
	// summonTimeout is when mail that still waits may summon its agent again.
	summonTimeout = 5 * time.Second
	summonAgain   = 10 * time.Millisecond
)

// demand is the on-demand rules. A name that has one is always known, so its mail
// waits, and the transport says so until the agent is bound somewhere.
type demand struct {
	// rules have their prefixes for names, the longest first.
	rules atomic.Pointer[[]tenant]

	mu       sync.Mutex
	summoned map[string]bool // whether mail has asked again meanwhile
}

func (d *demand) rule(name string) (tenant, bool) {
	for _, t := range *d.rules.Load() {
		if len(name) > len(t.name) && strings.HasPrefix(name, t.name) {
			t.name = name
			return t, true
		}
	}
	return tenant{}, false
}

// mayBePutAway reports whether an entry is a failed node's, for an agent that may
// have been resumed and put away since.
func (h *Host) mayBePutAway(e whitepages.Entry) bool {
	if e.Reachable || !IsDurable(e.Binding) {
		return false
	}
	t, ok := h.demand.rule(e.Name)
	return ok && t.spec.GetDurable()
}

func (h *Host) ownRules() (rules []*agentpb.Tenant) {
	for _, r := range h.cfg.OnDemand {
		s := &agentpb.Spec{Params: r.Params, Requires: r.Requires, Durable: r.Durable}
		if r.Durable {
			s.Idle = int64(cmp.Or(r.Idle, time.Minute))
		}
		encoded, _ := encodeSpec(s)
		rules = append(rules, &agentpb.Tenant{Name: r.Prefix, Kind: r.Kind, Spec: encoded})
	}
	return rules
}

func (h *Host) setRules(offered []*agentpb.Tenant) {
	rules := make([]tenant, len(offered))
	for i, r := range offered {
		rules[i] = h.tenantOf(r)
	}
	slices.SortStableFunc(rules, func(a, b tenant) int { return cmp.Compare(len(b.name), len(a.name)) })
	h.demand.rules.Store(&rules)
}

// SetOnDemand replaces the node's own rules. Agents that run are not touched.
func (h *Host) SetOnDemand(rules []OnDemand) {
	h.do(func() {
		if len(rules)+len(h.cfg.OnDemand) == 0 || reflect.DeepEqual(rules, h.cfg.OnDemand) {
			return
		}
		h.cfg.OnDemand = rules
		h.setRules(h.ownRules())
		h.transport.AllNamesChanged()
		for _, m := range h.roster.view().live {
			h.teachRules(m.Name)
		}
	})
}

// teachRules is for a node that has joined without the society file.
func (h *Host) teachRules(node string) {
	if node != h.cfg.Node {
		order := &agentpb.Order{Verb: agentpb.Order_LEARN_RULES, Rules: h.ownRules()}
		h.ask(node, order, h.cfg.Clock.Now().Add(orderTimeout), func(error) {})
	}
}

func (h *Host) learnRules(j *job) {
	if len(h.cfg.OnDemand) == 0 {
		h.setRules(j.order.GetRules())
		h.transport.AllNamesChanged()
	}
	j.finish(nil)
}

// missing is told of mail for a name that is on no node.
func (h *Host) missing(name string) {
	t, ok := h.demand.rule(name)
	if !ok {
		return
	}
	d := &h.demand
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.summoned == nil {
		d.summoned = map[string]bool{}
	}
	if _, open := d.summoned[name]; open {
		d.summoned[name] = true
		return
	}
	d.summoned[name] = false
	h.do(func() { h.summon(t, func(err error) { h.summoned(name, err) }) })
}

// summoned looks again if mail has asked meanwhile, since the summons may have
// crossed the agent's putting away. The senders' probes repeat one that has failed.
func (h *Host) summoned(name string, err error) {
	if class := fault.ClassOf(err); class == fault.Invalid || class == fault.UnknownKind {
		h.complain("cannot start an on-demand agent; its mail waits", "agent", name, "error", err)
	}
	d := &h.demand
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.summoned[name] && (err == nil || fault.ClassOf(err) == fault.NameTaken) {
		h.later(summonAgain, func() {
			if at, known := h.Lookup(name); known && at.Node == "" {
				h.missing(name)
			}
		})
	}
	if delete(d.summoned, name); len(d.summoned) == 0 {
		d.summoned = nil
	}
}

// summon passes over the nodes that have been tried, since one may be alone in
// not reaching the database.
func (h *Host) summon(t tenant, done func(error), tried ...string) {
	heir := h.choose(t.name, func(m *cluster.Member) bool { return !slices.Contains(tried, m.Name) && h.canHost(m, &t) })
	switch {
	case !h.opened || heir == "" && len(tried) > 0:
		done(errGone)
	case heir == "":
		done(fault.UnknownKind.New("no node has kind %s, the labels that it requires and, if it is durable, the database", t.kind.Name))
	default:
		order := &agentpb.Order{Verb: agentpb.Order_SUMMON, Agent: t.record()}
		h.ask(heir, order, h.cfg.Clock.Now().Add(summonTimeout), func(err error) {
			if class := fault.ClassOf(err); t.spec.GetDurable() && (class == fault.Timeout || class == fault.Unreachable || class == fault.Refused) {
				h.summon(t, done, append(tried, heir)...)
			} else {
				done(err)
			}
		})
	}
}

// wake carries out a summons.
func (h *Host) wake(j *job) {
	t := h.tenantOf(j.order.GetAgent())
	if !t.spec.GetDurable() {
		h.spawn(j)
		return
	}
	if err := cmp.Or(h.welcomes(&t), h.db.refusal()); err != nil || h.claims.pursuits.Get(t.name) != nil || h.reserved.Get(t.name) != nil {
		j.finish(err)
		return
	}
	j.waitsFor = "the database"
	h.pursue(&pursuit{
		name: t.name, claim: vault.Claim{Name: t.name, Spec: []byte(t.spec.encoded), Seed: h.seed(&t)},
		done: func(row vault.Head, err error) {
			// A claim that the owner gave up on may have been granted after all.
			if m := h.roster.view().members[row.Owner.Node]; err != nil && m.Name != h.cfg.Node && m.Status.Live() && j.order.GetNode() == "" {
				j.order.Node = m.Name
				h.relay(j, m.Name, j.finish)
			} else {
				j.finish(err)
			}
		},
	})
}

// watchIdleness puts an on-demand agent away once it has had no work for long enough.
func (c *cell) watchIdleness() {
	d, idle, now := c.durable, c.durable.idle, c.h.after(0)
	if idle == 0 || c.phase != running && c.phase != held {
		return
	}
	if d.alarm == nil || now-d.active >= idle && !c.atRest(now) {
		d.active = now
	}
	if left := d.active + idle - now; left > 0 {
		d.alarm = c.h.cfg.Clock.AfterFunc(time.Duration(left), func() { c.post(c.watchIdleness) })
		return
	}
	c.ep.CloseIdle()
	c.phase, d.fate, d.dirty = leaving, vault.PutAway, true
}

// atRest reports whether only mail, or a timer that a survey will find in time,
// could give the agent work.
func (c *cell) atRest(now int64) bool {
	d := c.durable
	if c.phase != running || d.dirty || d.writing || d.spoiled || c.nextNode+d.wish != "" || len(c.notices) > 0 ||
		!c.ep.Spent() || c.ep.Changed() || c.ep.Next() != nil {
		return false
	}
	ws := c.waits
	return ws == nil || ws.watches.Len()+ws.interests.bytes+ws.working+len(ws.flushes) == 0 &&
		(len(ws.byDue) == 0 || ws.byDue[0].due > now+int64(2*surveyEvery))
}
