package stock

import (
	"strings"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/names"
)

// echoed marks a message that an echo sent back, so that another leaves it be.
const echoed = "rove.echoed"

// echo answers with what it got.
type echo struct{}

func (*echo) Receive(ctx *agent.Context, msg any) error {
	switch caller := ctx.Caller(); {
	case caller.Request != 0:
		return ctx.Reply(msg)
	case caller.Name == "", strings.HasPrefix(caller.Name, names.System), ctx.Attribute(echoed) != "":
		return nil
	case caller.Encrypted:
		return ctx.Send(caller.Name, msg, agent.Attribute(echoed, "true"), agent.Encrypted())
	default:
		return ctx.Send(caller.Name, msg, agent.Attribute(echoed, "true"))
	}
}
