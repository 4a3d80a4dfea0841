// Package society reads society files and keeps each node's configuration, which
// is a tree of objects: the society with its limits and rules, its nodes, and their
// links, aspects, agents and so on.
//
// A program that runs nodes needs only the names that package node takes and returns:
//
//   - [Flags], [Limits] and [OnDemand], to start a node;
//   - [Society] with its [Node] values, or else [Faults], from node.Check;
//   - [Type], [Object], [Edit], [Request], [Result], [Revision], [Format] and the
//     errors, to read and change a running node's configuration;
//   - [Describe], for the attributes of each type;
//   - [DatabaseFile] and [NodeFolder], to find a node's data.
//
// The rest is what package node is built on. [Load] and [Parse] check a YAML, TOML
// or JSON file against a [Catalog], and layer variables and flags over it. A [Store]
// holds one node's part of the tree together with the edits made while the node
// runs, which a [Follower] carries out. [JoinExports] makes one file of many stores.
package society

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/rove-agents/rove/internal/keyring"
	"github.com/rove-agents/rove/internal/suggest"
)

// Society is a checked and resolved configuration. It never changes, and its
// methods return copies, so goroutines may share it.
type Society struct {
	declared *object // what the file says, and nothing else
	resolved *object // with defaults, variables and flags
	self     string
	hasFile  bool
	unnamed  bool     // the file gave its only node no name
	unlisted bool     // the file lacks the node being run
	defaults []string // the links that the node being run would have without a list
	in       inputs
}

// Node is one node's configuration. An empty address leaves the choice to the node.
type Node struct {
	Name        string
	Gossip      string   // where it listens for gossip
	Advertise   string   // the gossip address that peers dial
	Admin       string   // where it serves the admin API
	Join        []string // seeds beside [Society.Seeds]
	Labels      map[string]string
	Insecure    bool // it may listen beyond loopback with no secret
	Single      bool // mts is singlenode: it has no gossip, and no link but loopback
	Limits      Limits
	KeyStores   []KeyStore
	TrustStores []TrustStore
	Links       []Link // loopback is always among them
	Aspects     []Aspect
	Endpoints   []Endpoint // those that have an entry
	Agents      []Agent    // with count expanded, and with those that its queues, routes and pipelines are
	Settings    []Setting  // its addresses, labels and limits, with their sources
}

// Agent declares an agent. The node that lists it is its home.
type Agent struct {
	Name     string
	Kind     string
	Params   json.RawMessage   // an object of first values for the kind's fields, or nil
	Restart  bool              // whether another node starts it when its node fails
	Durable  bool              // whether it is kept in the database, and so outlives its node
	Requires map[string]string // labels that a node must have to host it
}

// Link is a way for messages to reach other agents.
type Link struct {
	Type     string
	Settings json.RawMessage // an object, listen and advertise included, or nil
}

// Aspect is a wrapper around the message transport.
type Aspect struct {
	Type     string
	Settings json.RawMessage // an object, or nil
}

// Limits bound a node's memory and its waiting. Sizes are in bytes.
type Limits struct {
	Message int64         // the largest message
	Channel int64         // the backlog from one sender to one receiver
	Node    int64         // the backlog of all of a node's senders
	Grace   time.Duration // how long a message waits for an unknown name
	Move    time.Duration // how long a move may take
	Drain   time.Duration // how long a drain may take
	// Blocking and Compute are how many stages run at once in each lane, or 0 for the default.
	Blocking, Compute int
}

// Setting is a resolved value, in the form for people, and where it came from.
type Setting struct {
	Key    string // such as "gossip", "limits.grace" or "links.tcp.listen"
	Value  string // masked if it is a secret
	Source Source
}

// Name returns the society's name. With no file it may be empty, and the node
// then learns it from a peer.
func (s *Society) Name() string { return s.resolved.text("society") }

// File returns the name of the society file, or "" if there is none.
func (s *Society) File() string { return s.declared.at.Name }

// Secret returns the first of [Society.Secrets], or "" if there is none.
func (s *Society) Secret() string { return cmp.Or(s.Secrets()...) }

// Secrets returns those that a node accepts, with the one that it uses first.
// There are several only for a rotation.
func (s *Society) Secrets() []string { return keyring.Split(s.resolved.text("secret")) }

// Data returns the data folder.
func (s *Society) Data() string { return s.resolved.text("data") }

// Settings returns the settings of the society as a whole, with their sources.
func (s *Society) Settings() []Setting { return s.resolved.settings("") }

// Nodes returns every node, in the file's order.
func (s *Society) Nodes() []Node {
	var nodes []Node
	for o := range s.resolved.each(nodeType) {
		nodes = append(nodes, viewNode(o))
	}
	return nodes
}

// Self returns the node to run: the one named by flag or variable, or else the
// file's only node. It fails when that leaves the choice open, or when the
// secret or the database's password is the mask that [Society.MarshalJSON] wrote.
func (s *Society) Self() (Node, error) {
	if err := s.runnable(); err != nil {
		return Node{}, err
	}
	return viewNode(s.resolved.child(nodeType, s.self)), nil
}

func (s *Society) runnable() error {
	switch {
	case s.self == "" && !s.hasFile:
		return errors.New("the node has no name; give --name, or a society file")
	case s.self == "":
		return fmt.Errorf("%s has several nodes; give --name and %s", s.declared.at.Name, suggest.List(s.declared.names(nodeType)))
	case s.Secret() == mask:
		return fmt.Errorf("%s: the secret is masked; write the real one, or set ROVE_SECRET", s.resolved.attrs["secret"].at)
	}
	if _, masked := maskDatabase(s.Database()); masked {
		return fmt.Errorf("%s: the database's password is masked; write the real one, or set ROVE_DATABASE", s.resolved.attrs["database"].at)
	}
	return nil
}

// Seeds returns the address at which each node of the file is dialled for
// gossip, the running node's included. Nodes with no fixed one are left out.
func (s *Society) Seeds() []string {
	var seeds []string
	for node := range s.declared.each(nodeType) {
		if addr, ok := dialled(node, "gossip"); ok {
			seeds = append(seeds, addr.String())
		}
	}
	return seeds
}
