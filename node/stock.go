package node

import (
	"slices"

	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/mts/aspect/builtin"
	"github.com/rove-agents/rove/mts/aspect/debug"
	"github.com/rove-agents/rove/mts/aspect/observe"
	"github.com/rove-agents/rove/mts/aspect/protect"
	"github.com/rove-agents/rove/mts/link/database"
	"github.com/rove-agents/rove/mts/link/grpc"
	"github.com/rove-agents/rove/mts/link/loopback"
	"github.com/rove-agents/rove/mts/link/tcp"
	"github.com/rove-agents/rove/mts/link/web"
)

func stockLinks() []mts.Plugin[mts.Link] {
	return []mts.Plugin[mts.Link]{
		loopback.Plugin(),
		tcp.Plugin(),
		tcp.TLSPlugin(),
		web.HTTP(),
		web.HTTPS(),
		grpc.Plugin(),
		database.Plugin(),
	}
}

func stockAspects() []mts.Plugin[mts.Aspect] {
	return slices.Concat(
		builtin.Plugins(),
		protect.Plugins(),
		observe.Plugins(),
		debug.Plugins(),
	)
}
