// Link is a whole program with a link of its own, over Unix sockets. In this folder, run
//
//	go run . up society.yaml
//
// and from another terminal, to see which link carries the pings:
//
//	go run . links
package main

import (
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/cli"
)

func main() { cli.Main(node.WithLinkTypes(Unix())) }
