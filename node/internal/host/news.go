package host

// NewsKind is what has happened.
type NewsKind string

// The kinds of [News].
const (
	Spawned      NewsKind = "spawned"
	Stopped      NewsKind = "stopped"
	Moved        NewsKind = "moved"
	FailedOver   NewsKind = "failed-over"
	DatabaseAway NewsKind = "database-away"
	DatabaseBack NewsKind = "database-back"
)

// News is something that has happened on this node.
type News struct {
	Kind  NewsKind
	Agent string
	// From is the node that the agent was on.
	From string
	Err  error
}

func (h *Host) report(n News) {
	if h.cfg.News != nil {
		h.cfg.News(n)
	}
}

// reportResumed tells how a durable agent has come to run here.
func (h *Host) reportResumed(c *cell, p *pursuit) {
	switch d := c.durable; {
	case d.moved:
		h.report(News{Kind: Moved, Agent: c.name, From: d.lastNode})
	case p.claim.Seed == nil && d.lastNode != "" && d.lastNode != h.cfg.Node:
		h.report(News{Kind: FailedOver, Agent: c.name, From: d.lastNode})
	default:
		h.report(News{Kind: Spawned, Agent: c.name})
	}
}
