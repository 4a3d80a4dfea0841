package admin

import (
	"context"
	"runtime"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/internal/built"
	"github.com/rove-agents/rove/node/internal/host"
	"github.com/rove-agents/rove/node/internal/inside"
)

// series is the metrics of one scrape.
type series []prometheus.Metric

// add takes labels as names and values in turn. A name that ends in _total is a counter's.
func (s *series) add(name, help string, value float64, labels ...string) {
	kind, pairs := prometheus.GaugeValue, prometheus.Labels{}
	if strings.HasSuffix(name, "_total") {
		kind = prometheus.CounterValue
	}
	for i := 0; i < len(labels); i += 2 {
		pairs[labels[i]] = strings.ToValidUTF8(labels[i+1], "?")
	}
	*s = append(*s, prometheus.MustNewConstMetric(prometheus.NewDesc("rove_"+name, help, nil, pairs), kind, value))
}

// Describe implements [prometheus.Collector], as one that is unchecked.
func (series) Describe(chan<- *prometheus.Desc) {}

// Collect implements [prometheus.Collector].
func (s series) Collect(to chan<- prometheus.Metric) {
	for _, m := range s {
		to <- m
	}
}

func flag(set bool) float64 {
	if set {
		return 1
	}
	return 0
}

// addStanding adds what is known without asking the control agent.
func (s *series) addStanding(n *node.Node) {
	s.add("build_info", "1, with the node's names and versions.", 1, "society", n.Society(), "node", n.Name(), "version", built.Version(), "goversion", runtime.Version())
	members := map[cluster.Status]int{}
	for _, m := range n.Members() {
		members[m.Status]++
	}
	for status := range cluster.Failed + 1 {
		s.add("members", "The nodes that this one knows, itself included.", float64(members[status]), "status", status.String())
	}
	s.add("gossip_dropped_total", "Gossip that found no room, or no live node.", float64(inside.Of(n).GossipDropped()))
	s.add("agents", "The agents on this node.", float64(n.Count(n.Name())))
	totals := inside.Of(n).Observer.Totals()
	s.add("agents_started_total", "Agents that have started here.", float64(totals[host.Spawned]))
	s.add("agents_stopped_total", "Agents that have stopped here.", float64(totals[host.Stopped]))
	s.add("moves_total", "Agents that have moved to this node.", float64(totals[host.Moved]))
	s.add("failovers_total", "Agents that this node has taken over from another.", float64(totals[host.FailedOver]))
	for _, l := range lanesOf(n) {
		s.add("lane_limit", "How many functions the lane runs at once.", float64(l.Limit), "lane", l.Name)
		s.add("lane_running", "Functions that run in the lane.", float64(l.Running), "lane", l.Name)
		s.add("lane_waiting", "Functions that wait for a place in the lane.", float64(l.Waiting), "lane", l.Name)
		s.add("lane_done_total", "Functions that have run in the lane.", float64(l.Done), "lane", l.Name)
		s.add("lane_busy_seconds_total", "The time that they have run.", l.BusySeconds, "lane", l.Name)
		s.add("lane_waited_seconds_total", "The time that functions have waited for a place.", l.WaitedSeconds, "lane", l.Name)
	}
}

func (s *series) addLoad(ctx context.Context, n *node.Node) error {
	l, err := inside.Of(n).Observer.Local(ctx)
	if err != nil {
		return err
	}
	s.add("messages_handled_total", "Messages that this node's agents have finished with.", float64(l.Handled))
	var messages, bytes [2]uint64
	for _, t := range l.Traffic {
		far := int(flag(t.To != l.Name))
		messages[far], bytes[far] = messages[far]+t.Messages, bytes[far]+t.Bytes
	}
	for far, to := range []string{"local", "remote"} {
		s.add("messages_sent_total", "Messages transmitted, repetitions included.", float64(messages[far]), "to", to)
		s.add("sent_bytes_total", "What the transmitted messages count for.", float64(bytes[far]), "to", to)
	}
	for direction, held := range map[string]int64{"out": l.Outbound, "in": l.Inbound} {
		s.add("pending_bytes", "Mail that this node's senders hold, and mail from other nodes that waits here.", float64(held), "direction", direction)
	}
	for station, count := range map[string]int{"send": l.Queues.Send, "destination": l.Queues.Destination, "pending": l.Queues.Pending, "mailbox": l.Queues.Mailboxes} {
		s.add("station_messages", "Messages that wait at the transport's stations.", float64(count), "station", station)
	}
	s.add("dead_letters_total", "Messages from this node that were not handled.", float64(l.DeadLetters))
	s.add("moves_open", "Moves from or to this node that have yet to end.", float64(l.OpenMoves))
	s.add("draining", "1 while this node is being drained.", flag(l.Drain != nil))
	return nil
}

func (s *series) addDatabase(ctx context.Context, n *node.Node) error {
	d, err := inside.Of(n).Observer.Durability(ctx)
	if err != nil {
		return err
	}
	s.add("database_in_use", "1 once durable agents have needed the database.", flag(d.InUse))
	s.add("database_failing", "1 while durable agents wait, since the database is away or refused.", flag(d.Err != nil))
	s.add("database_transactions_total", "Transactions that durable agents' commits have shared.", float64(d.Transactions))
	s.add("durable_commits_total", "Commits of this node's durable agents.", float64(d.Commits))
	s.add("durable_agents", "Durable agents on this node.", float64(d.Agents), "state", "running")
	s.add("durable_agents", "Durable agents on this node.", float64(len(d.Halted)), "state", "halted")
	return nil
}
