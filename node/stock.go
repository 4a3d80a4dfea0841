package node

import (
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/mts/aspect/statistics"
	"github.com/rove-agents/rove/mts/link/loopback"
	"github.com/rove-agents/rove/mts/link/tcp"
)

func stockLinks() []mts.Plugin[mts.Link] {
	return []mts.Plugin[mts.Link]{
		loopback.Plugin(),
		tcp.Plugin(),
	}
}

func stockAspects() []mts.Plugin[mts.Aspect] {
	return []mts.Plugin[mts.Aspect]{
		statistics.Plugin(),
	}
}
