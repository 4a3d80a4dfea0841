package host

import (
	"bytes"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/internal/suggest"
	"github.com/rove-agents/rove/node/internal/ledger"
	"github.com/rove-agents/rove/proto/agentpb"
	"github.com/rove-agents/rove/whitepages"
)

// Declaration is an agent as a node's configuration lists it.
type Declaration struct {
	Name, Kind, Home string
	Params           []byte
	Restart, Durable bool
	Requires         map[string]string
}

// tenant is what it takes to start an agent afresh, and the rank of its name.
type tenant struct {
	name             string
	kind             *hosting.Definition // without New if this node lacks the kind
	spec             *spec
	epoch, failovers uint64
	lineage          uint32 // zero if it is durable, or has never started
}

// spec is shared by all the agents that have the same one.
type spec struct {
	*agentpb.Spec
	encoded string
}

type declared struct {
	kind *hosting.Definition
	spec *spec
}

// maxSpecs bounds the cache by which specs are shared.
const maxSpecs = 1024

func encodeSpec(s *agentpb.Spec) ([]byte, error) {
	return proto.MarshalOptions{Deterministic: true}.Marshal(s)
}

func decodeSpec(encoded string) *spec {
	s := &spec{new(agentpb.Spec), encoded}
	if proto.Unmarshal([]byte(encoded), s.Spec) != nil {
		s.Reset() // the agent can still run, with its defaults
	}
	return s
}

func (h *Host) spec(encoded string) *spec {
	s := h.specs[encoded]
	if s == nil {
		if len(h.specs)%maxSpecs == 0 {
			h.specs = map[string]*spec{}
		}
		s = decodeSpec(encoded)
		h.specs[encoded] = s
	}
	return s
}

func (h *Host) kind(name string) *hosting.Definition {
	if k := h.cfg.Kinds[name]; k != nil {
		return k
	} else if k := pinnedKinds[name]; k != nil {
		return k
	}
	return &hosting.Definition{Name: name}
}

// eachDeclared yields the configured agents, with one spec for a run of like ones.
func (h *Host) eachDeclared(yield func(string, declared) bool) {
	var last Declaration
	var shared declared
	for _, d := range h.cfg.Declared {
		if d.Kind != last.Kind || d.Home != last.Home || d.Restart != last.Restart || d.Durable != last.Durable ||
			!bytes.Equal(d.Params, last.Params) || !maps.Equal(d.Requires, last.Requires) {
			last, shared = d, declared{h.kind(d.Kind), h.spec(d.encodeSpec())}
		}
		if !yield(d.Name, shared) {
			return
		}
	}
}

func (h *Host) indexDeclarations() {
	foreign := map[string]declared{}
	defer h.foreign.Store(&foreign)
	h.provided = map[string]bool{}
	for name, d := range h.eachDeclared {
		if d.spec.GetHome() != h.cfg.Node {
			foreign[name] = d
		} else if d.spec.GetDurable() {
			h.provided[name] = true
		}
	}
}

func (h *Host) foreigners() map[string]declared { return *h.foreign.Load() }

func (d *Declaration) encodeSpec() string {
	encoded, _ := encodeSpec(&agentpb.Spec{Params: d.Params, Home: d.Home, Restart: d.Restart, Durable: d.Durable, Requires: d.Requires})
	return string(encoded)
}

func (h *Host) tenantFor(d *Declaration) tenant {
	return tenant{name: d.Name, kind: h.kind(d.Kind), spec: h.spec(d.encodeSpec()), epoch: 1}
}

func (h *Host) tenantOf(r *agentpb.Tenant) tenant {
	return tenant{r.GetName(), h.kind(r.GetKind()), h.spec(string(r.GetSpec())), r.GetEpoch(), r.GetFailovers(), r.GetLineage()}
}

func (h *Host) tenantAt(b whitepages.Binding) tenant {
	return tenant{b.Name, h.kind(b.Kind), h.spec(b.Spec), b.Epoch, b.Failovers, b.Lineage}
}

func (t *tenant) record() *agentpb.Tenant {
	return &agentpb.Tenant{Name: t.name, Kind: t.kind.Name, Spec: []byte(t.spec.encoded), Epoch: t.epoch, Failovers: t.failovers, Lineage: t.lineage}
}

func (t *tenant) binding(node string, run, incarnation uint64) whitepages.Binding {
	return whitepages.Binding{
		Name: t.name, Node: node, Run: run, Kind: t.kind.Name, Spec: t.spec.encoded,
		Incarnation: incarnation, Epoch: t.epoch, Failovers: t.failovers, Lineage: t.lineage,
	}
}

func (h *Host) binding(t *tenant, incarnation uint64) whitepages.Binding {
	return t.binding(h.cfg.Node, h.cfg.Run, incarnation)
}

// hosted is the change that records an agent as this node's.
func hosted(t *tenant) ledger.Change {
	return recorded(t.record())
}

// unhosted is the change that leaves no record of a name.
func unhosted(name string) ledger.Change { return ledger.Change{Table: ledger.Tenants, Key: name} }

// gone is the change for an agent that runs on another node. Its home must
// remember that, or it would start a second one after a restart.
func (h *Host) gone(t *tenant) ledger.Change {
	if t.spec.GetHome() != h.cfg.Node {
		return unhosted(t.name)
	}
	return recorded(t.awayRecord())
}

func (t *tenant) awayRecord() *agentpb.Tenant {
	r := t.record()
	r.Away = true
	return r
}

func recorded(r *agentpb.Tenant) ledger.Change {
	return ledger.Change{Table: ledger.Tenants, Key: r.GetName(), Record: r}
}

// suits says why a member cannot host an agent, or returns nil.
func suits(m *cluster.Member, kind string, s *spec) error {
	if !slices.Contains(m.Kinds, kind) {
		return fault.UnknownKind.New("%s has no kind %q; %s", m.Name, kind, suggest.Hint(kind, m.Kinds))
	}
	requires := s.GetRequires()
	if len(requires) == 0 {
		return nil
	}
	for _, label := range slices.Sorted(maps.Keys(requires)) {
		if value, ok := m.Labels[label]; !ok || value != requires[label] {
			return fault.Refused.New("%s lacks the label %s=%s", m.Name, label, requires[label])
		}
	}
	return nil
}

// welcomes says why this node will not take an agent now, or returns nil.
func (h *Host) welcomes(t *tenant) error {
	switch {
	case h.closing.Load():
		return fault.Refused.New("%s is shutting down", h.cfg.Node)
	case h.draining:
		return fault.Refused.New("%s is draining", h.cfg.Node)
	case t.spec.GetDurable() && t.kind.Relay:
		return fault.Refused.New("an agent of kind %s cannot be durable", t.kind.Name)
	case t.spec.GetDurable() && t.kind.Immovable != nil:
		return fault.Refused.New("kind %s cannot be durable: %v", t.kind.Name, t.kind.Immovable)
	}
	return suits(&h.roster.self, t.kind.Name, t.spec)
}
