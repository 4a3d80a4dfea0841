package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"strings"

	"github.com/rove-agents/rove/cluster/internal/wire"
	"github.com/rove-agents/rove/internal/names"
	"github.com/rove-agents/rove/proto/gossippb"
)

// Why a node may not be in a society. Start returns them wrapped, and Evicted
// the last two.
var (
	// ErrRefused means another society, protocol version or secret.
	ErrRefused = wire.ErrRefused
	// ErrNameInUse means that another live node holds the name.
	ErrNameInUse = errors.New("the name is in use")
	// ErrSuperseded means that a later run from the same data folder has joined.
	ErrSuperseded = errors.New("a newer run has taken over")
)

// claim is one run's claim to a name. It never changes.
type claim struct {
	id       string
	name     string
	run      uint64
	identity uint64
	started  int64
	addr     netip.AddrPort
}

// An id is the node's name and a random suffix, so that memberlist, which keys
// on it, never sees two runs as one node.
const idSuffix = len("#0123456789abcdef")

func newID(name string) string { return fmt.Sprintf("%s#%016x", name, rand.Uint64()) }

// nameOf returns "" for a malformed id.
func nameOf(id string) string { return id[:max(0, len(id)-idSuffix)] }

func (c claim) supersedes(other claim) bool {
	return c.name == other.name && c.identity == other.identity && c.run > other.run
}

// rivals reports whether two runs want one name and neither succeeds the other.
// Two copies of one data folder are rivals too.
func (c claim) rivals(other claim) bool {
	return c.name == other.name && c.id != other.id && !c.supersedes(other) && !other.supersedes(c)
}

// seniority is negative if c started first. All nodes compute the same answer,
// however wrong the two clocks were.
func (c claim) seniority(other claim) int {
	return cmp.Or(cmp.Compare(c.started, other.started), strings.Compare(c.id, other.id))
}

// state is what a run may change about itself.
type state struct {
	version, profileVersion uint64
	draining, left          bool
}

func (s state) encode() *gossippb.State {
	return &gossippb.State{Version: s.version, Profile: s.profileVersion, Draining: s.draining, Left: s.left}
}

func decodeState(s *gossippb.State) state {
	return state{s.GetVersion(), s.GetProfile(), s.GetDraining(), s.GetLeft()}
}

// report is what one node says of a run.
type report struct {
	claim
	state
	failed bool
}

func (r report) status() Status {
	switch {
	case r.left:
		return Left
	case r.failed:
		return Failed
	case r.draining:
		return Draining
	}
	return Alive
}

func (r report) encode() *gossippb.Entry {
	return &gossippb.Entry{
		Id: r.id, Name: r.name, Run: r.run, Identity: r.identity, Started: r.started,
		Address: r.addr.String(), State: r.state.encode(), Failed: r.failed,
	}
}

func decodeReport(e *gossippb.Entry) (report, error) {
	if err := names.CheckNode(e.GetName()); err != nil {
		return report{}, err
	}
	if nameOf(e.GetId()) != e.GetName() {
		return report{}, fmt.Errorf("%.90q is not an id of %q", e.GetId(), e.GetName())
	}
	addr, err := netip.ParseAddrPort(e.GetAddress())
	if err != nil {
		return report{}, fmt.Errorf("%.90q is not an address", e.GetAddress())
	}
	c := claim{e.GetId(), e.GetName(), e.GetRun(), e.GetIdentity(), e.GetStarted(), addr}
	return report{c, decodeState(e.GetState()), e.GetFailed()}, nil
}
