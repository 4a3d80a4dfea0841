package cli

import (
	"net"

	"github.com/rove-agents/rove/society"
)

// consoleURL prefers plain HTTP where the node takes it, since no browser knows the society's authority.
func consoleURL(address string, self society.Node, hasSecret bool) string {
	if hasSecret && self.Admin != "" {
		if bound, err := net.ResolveTCPAddr("tcp", self.Admin); err != nil || !bound.IP.IsLoopback() {
			return "https://" + address + "/"
		}
	}
	return "http://" + address + "/"
}
