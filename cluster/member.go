package cluster

import (
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/proto/gossippb"
)

// Status is what this node believes about a member.
type Status uint8

// A run that has Left never returns. One that has Failed may only be cut off.
const (
	Alive    Status = iota // it answers
	Draining               // it answers, and has said that it means to leave
	Left                   // it said goodbye
	Failed                 // it stopped answering
)

// String returns "alive", "draining", "left" or "failed".
func (s Status) String() string {
	if s > Failed {
		return fmt.Sprintf("Status(%d)", uint8(s))
	}
	return [...]string{"alive", "draining", "left", "failed"}[s]
}

// Live reports whether s is Alive or Draining.
func (s Status) Live() bool { return s == Alive || s == Draining }

// Member is one run of a node. Its maps and slices are shared: do not change
// them.
type Member struct {
	Name string
	// Run is higher for a later run with the same Identity.
	Run uint64
	// Identity is that of the node's data folder.
	Identity uint64
	Status   Status
	// Gossip is the advertised address, with its host name resolved.
	Gossip string
	Profile
}

// MaxProfile is the most that a Profile may take when encoded, in bytes. That
// is the length of its strings and a few bytes for each.
const MaxProfile = 64 << 10

// Profile is what a node says about itself.
type Profile struct {
	// Admin is the advertised address of the admin API.
	Admin string
	// Links maps each link type to its advertised address.
	Links  map[string]string
	Labels map[string]string
	// Kinds names the kinds of agent that the node can run.
	Kinds []string
	// Flows says, in a format of the node's own, which flows it serves.
	Flows string
}

func (p Profile) encode() *gossippb.Profile {
	return &gossippb.Profile{
		Admin:  p.Admin,
		Links:  maps.Clone(p.Links),
		Labels: maps.Clone(p.Labels),
		Kinds:  slices.Clone(p.Kinds),
		Flows:  []byte(p.Flows),
	}
}

// Equal reports whether two profiles say the same.
func (p Profile) Equal(o Profile) bool {
	return p.Admin == o.Admin && p.Flows == o.Flows && maps.Equal(p.Links, o.Links) && maps.Equal(p.Labels, o.Labels) && slices.Equal(p.Kinds, o.Kinds)
}

// Check says why the profile cannot be published, or returns nil.
func (p Profile) Check() error {
	encoded, err := proto.Marshal(p.encode())
	if err == nil && len(encoded) > MaxProfile {
		err = fmt.Errorf("its labels, kinds, endpoints and addresses take %d bytes; the limit is %d", len(encoded), MaxProfile)
	}
	return err
}

func decodeProfile(p *gossippb.Profile) Profile {
	return Profile{Admin: p.GetAdmin(), Links: p.GetLinks(), Labels: p.GetLabels(), Kinds: p.GetKinds(), Flows: string(p.GetFlows())}
}
