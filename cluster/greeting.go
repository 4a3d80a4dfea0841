package cluster

import (
	"fmt"
	"slices"

	"github.com/rove-agents/rove/proto/gossippb"
)

// greeting is one side's view of the society at the start of a meeting.
type greeting struct {
	self     report
	starting bool
	members  []report
	gone     []string
}

func (g greeting) encode() *gossippb.Greeting {
	out := &gossippb.Greeting{Self: g.self.encode(), Starting: g.starting, Gone: g.gone}
	for _, r := range g.members {
		out.Members = append(out.Members, r.encode())
	}
	return out
}

func decodeGreeting(in *gossippb.Greeting) (greeting, error) {
	self, err := decodeReport(in.GetSelf())
	if err != nil {
		return greeting{}, fmt.Errorf("malformed greeting: %w", err)
	}
	g := greeting{self: self, starting: in.GetStarting(), gone: in.GetGone()}
	for _, e := range in.GetMembers() {
		r, err := decodeReport(e)
		if err != nil {
			return greeting{}, fmt.Errorf("malformed greeting: %w", err)
		}
		g.members = append(g.members, r)
	}
	return g, nil
}

// about returns what the speaker says of another run, if it lists it.
func (g greeting) about(id string) (report, bool) {
	if i := slices.IndexFunc(g.members, func(r report) bool { return r.id == id }); i >= 0 {
		return g.members[i], true
	}
	return report{}, false
}

// contestedError ends a meeting of a starting node with one that lists a live
// rival. Only the rival itself, or its failure, can settle that.
type contestedError struct{ rival claim }

func (e *contestedError) Error() string {
	return fmt.Sprintf("another node called %q is listed at %s", e.rival.name, e.rival.addr)
}

// vet decides whether the speaker of g may go on with a meeting. An error that
// wraps ErrNameInUse or ErrSuperseded means that it must stop altogether. Both
// sides judge the same two greetings, so exactly one of two rivals gives way.
func (g greeting) vet(theirs greeting) error {
	me, peer := g.self.claim, theirs.self
	for _, r := range append([]report{peer}, theirs.members...) {
		if r.supersedes(me) {
			return fmt.Errorf("node %q: %w: run %d at %s is later than this run, %d", me.name, ErrSuperseded, r.run, r.addr, me.run)
		}
	}
	if peer.rivals(me) {
		if g.givesWayTo(theirs) {
			return fmt.Errorf("node %q: %w by the node at %s; stop that one, or choose another name", me.name, ErrNameInUse, peer.addr)
		}
		return fmt.Errorf("it is called %q too, and must give the name up", me.name)
	}
	for _, r := range theirs.members {
		if g.starting && r.rivals(me) && r.status().Live() {
			return &contestedError{r.claim}
		}
	}
	return nil
}

func (g greeting) givesWayTo(rival greeting) bool {
	switch {
	case g.self.left != rival.self.left:
		return g.self.left
	case g.starting != rival.starting:
		return g.starting
	}
	return rival.self.seniority(g.self.claim) < 0
}
