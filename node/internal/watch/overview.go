package watch

import (
	"cmp"
	"context"
	"time"
)

// Overview is the society at about one moment.
type Overview struct {
	Society string     `json:"society"`
	Node    string     `json:"node"`
	Time    time.Time  `json:"time"`
	Nodes   []NodeLoad `json:"nodes"`
	// Busiest and Backlogged have up to ten agents each, the highest first.
	Busiest    []AgentLoad `json:"busiest"`
	Backlogged []AgentLoad `json:"backlogged"`
}

// NodeLoad is what one node has done and holds.
type NodeLoad struct {
	Name   string `json:"name"`
	Status string `json:"status"`
	Agents int    `json:"agents"`
	// Silent is why the node gave none of the figures that follow.
	Silent string    `json:"silent,omitempty"`
	Time   time.Time `json:"time,omitzero"`
	// Run changes when the node restarts, and its counts begin again.
	Run string `json:"run,omitempty"`
	// Handled and Sent count messages. Sent includes repetitions.
	Handled     uint64        `json:"handled"`
	Sent        uint64        `json:"sent"`
	Outbound    int64         `json:"outboundBytes"`
	Inbound     int64         `json:"inboundBytes"`
	Queues      StationQueues `json:"queues"`
	DeadLetters uint64        `json:"deadLetters"`
	// Moves has up to twenty of the OpenMoves.
	OpenMoves int            `json:"openMoves"`
	Moves     []OpenMove     `json:"moves"`
	Drain     *DrainProgress `json:"drain,omitempty"`
	// Database is what is wrong with it.
	Database string    `json:"database,omitempty"`
	Traffic  []Traffic `json:"traffic"`
}

// StationQueues has the fields of mts.Queues.
type StationQueues struct {
	Send        int `json:"send"`
	Destination int `json:"destination"`
	Pending     int `json:"pending"`
	Mailboxes   int `json:"mailboxes"`
}

// OpenMove is a move that has begun and not yet ended.
type OpenMove struct {
	Agent string `json:"agent"`
	From  string `json:"from"`
	To    string `json:"to"`
	// WaitsFor completes "the move is waiting for".
	WaitsFor string    `json:"waitsFor"`
	Began    time.Time `json:"began"`
}

// DrainProgress counts the agents that a drain has moved, and those that are left.
type DrainProgress struct {
	Began time.Time `json:"began"`
	Moved int       `json:"moved"`
	Left  int       `json:"left"`
}

// Traffic is what a node has transmitted to one node, which may be itself.
type Traffic struct {
	To       string `json:"to"`
	Messages uint64 `json:"messages"`
	Bytes    uint64 `json:"bytes"`
}

// AgentLoad is what one agent has handled on its present node, and has yet to.
type AgentLoad struct {
	Name string `json:"name"`
	Node string `json:"node"`
	Kind string `json:"kind"`
	// Rate is messages a second, since the node was last asked.
	Rate    float64 `json:"rate"`
	Handled uint64  `json:"handled"`
	Backlog int     `json:"backlog"`
}

// Overview asks every node, and names those that do not answer in 0.7 s.
func (o *Observer) Overview(ctx context.Context) Overview {
	v := Overview{Society: o.cfg.Society, Node: o.cfg.Node, Time: time.Now(), Busiest: []AgentLoad{}, Backlogged: []AgentLoad{}}
	for _, a := range askLoad.putToAll(ctx, o, struct{}{}) {
		load := a.out.Load
		if a.err != nil {
			load = NodeLoad{Silent: a.err.Error(), Moves: []OpenMove{}, Traffic: []Traffic{}}
		}
		load.Name, load.Status, load.Agents = a.Name, a.Status.String(), o.cfg.Pages.Count(a.Name)
		v.Nodes = append(v.Nodes, load)
		for _, agent := range a.out.Busiest {
			v.Busiest = keepBest(v.Busiest, agent, maxRanked, byRate)
		}
		for _, agent := range a.out.Backlogged {
			v.Backlogged = keepBest(v.Backlogged, agent, maxRanked, byBacklog)
		}
	}
	return v
}

// Local returns the figures of this node, without its status.
func (o *Observer) Local(ctx context.Context) (NodeLoad, error) {
	s, err := o.sample(ctx, struct{}{})
	return s.Load, err
}

func byRate(a, b AgentLoad) int {
	return cmp.Or(cmp.Compare(b.Rate, a.Rate), cmp.Compare(a.Name, b.Name))
}

func byBacklog(a, b AgentLoad) int {
	return cmp.Or(cmp.Compare(b.Backlog, a.Backlog), cmp.Compare(a.Name, b.Name))
}
