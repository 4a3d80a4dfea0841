package host

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/internal/names"
	"github.com/rove-agents/rove/internal/topics"
	"github.com/rove-agents/rove/proto/agentpb"
	"github.com/rove-agents/rove/whitepages"
)

// An agent's interests are its groups, its subscriptions, the queues that it listens
// to and the topics that it offers. They are part of its snapshot, and of its binding
// in the white pages: so they change hands with the name, and a move leaves no moment
// in which a sender would miss it.

const (
	// maxInterests bounds their encoding, in which each takes its name and interestSize.
	maxInterests = 240 << 10
	interestSize = 20
	maxAmount    = 1 << 20
)

// interests is the cell's own copy.
type interests struct {
	all     map[subject]*agentpb.Interest
	bytes   int
	changed bool // since the control agent was told
	listening
}

type subject struct {
	sort agentpb.Interest_Sort
	name string
}

func checkInterest(i hosting.Interest) error {
	switch {
	case i.Amount < 0 || i.Amount > maxAmount || i.Priority < -maxAmount || i.Priority > maxAmount:
		return fmt.Errorf("%.80q: a credit or a number to keep must be from 1 to %d, and a rank within as much of 0", i.Name, maxAmount)
	case i.Sort == agentpb.Interest_PATTERN:
		return topics.CheckPattern(i.Name)
	case i.Sort == agentpb.Interest_OFFER:
		return topics.Check(i.Name)
	}
	return names.CheckAgent(i.Name)
}

func (c *cell) AddInterest(i hosting.Interest) error {
	if err := checkInterest(i); err != nil {
		return fault.Invalid.New("%v", err)
	}
	in := &c.waiting().interests
	added := &agentpb.Interest{Sort: i.Sort, Name: i.Name, Amount: uint32(i.Amount), Priority: int32(i.Priority)}
	old := in.all[subject{i.Sort, i.Name}]
	if old == nil && in.bytes+interestSize+len(i.Name) > maxInterests {
		return fault.Full.New("%s has %d groups, subscriptions and queues, which take the limit of %d bytes", c.name, len(in.all), maxInterests)
	}
	if old == nil || !proto.Equal(old, added) {
		in.add(added)
		c.interestsChanged()
	}
	return nil
}

func (in *interests) add(i *agentpb.Interest) {
	key := subject{i.GetSort(), i.GetName()}
	if in.all == nil {
		in.all = map[subject]*agentpb.Interest{}
	}
	if in.all[key] == nil {
		in.bytes += interestSize + len(key.name)
	}
	if in.all[key] = i; key.sort == agentpb.Interest_QUEUE {
		in.set(key.name, &listen{credit: int(i.GetAmount()), priority: int(i.GetPriority())})
	}
}

func (c *cell) DropInterest(sort agentpb.Interest_Sort, name string) {
	in, key := &c.waiting().interests, subject{sort, name}
	if in.all[key] == nil {
		return
	}
	delete(in.all, key)
	if in.bytes -= interestSize + len(name); sort == agentpb.Interest_QUEUE {
		in.set(name, nil)
	}
	c.interestsChanged()
}

func (c *cell) dropInterests() {
	if c.waits != nil && c.waits.interests.bytes > 0 {
		c.waits.interests = interests{changed: c.waits.interests.changed}
		c.interestsChanged()
	}
}

func (c *cell) interestsChanged() {
	c.watchesChanged()
	if in := &c.waits.interests; !in.changed {
		in.changed = true
		c.post(c.publishInterests)
	}
}

func (c *cell) publishInterests() {
	in, h := &c.waiting().interests, c.h
	if !in.changed || c.phase == ended || c.phase == lingering {
		return
	}
	in.changed = false
	encoded := string(in.encode())
	h.do(func() {
		if c.published = &encoded; h.cells.Get(c.name) == c {
			h.bind(c)
		}
	})
}

func (c *cell) Announce() (uint64, error) {
	c.publishInterests()
	return c.order(&agentpb.Order{Verb: agentpb.Order_ANNOUNCE})
}

func (in *interests) encode() []byte {
	sorted := slices.SortedFunc(maps.Values(in.all), func(a, b *agentpb.Interest) int {
		return cmp.Or(cmp.Compare(a.GetSort(), b.GetSort()), cmp.Compare(a.GetName(), b.GetName()))
	})
	encoded, _ := proto.Marshal(&agentpb.Interests{All: sorted}) // names are valid text
	return encoded
}

func decodeInterests(encoded []byte) []*agentpb.Interest {
	in := new(agentpb.Interests)
	if proto.Unmarshal(encoded, in) != nil {
		return nil
	}
	return in.GetAll()
}

// restoreInterests is for a cell that the control agent has yet to install.
func (c *cell) restoreInterests(encoded []byte) {
	for _, i := range decodeInterests(encoded) {
		c.waiting().interests.add(i)
	}
	if len(encoded) > 0 {
		c.published = new(string(encoded))
	}
}

func (c *cell) publishedInterests() string {
	if c.published == nil {
		return ""
	}
	return *c.published
}

// bind publishes a cell as the bearer of its name.
func (h *Host) bind(c *cell) {
	b := h.binding(&c.tenant, c.ep.Incarnation())
	b.Interests = c.publishedInterests()
	h.cfg.Pages.Bind(b)
}

// handedOff is the binding that an agent will have at the target of its move.
func (m *moveOut) handedOff(incarnation uint64, interests string) whitepages.Binding {
	b := m.next.binding(m.target, m.targetRun, incarnation)
	b.Interests = interests
	return b
}
