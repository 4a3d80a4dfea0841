// This program runs and manages a society that has travellers.
package main

import (
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/cli"
)

func main() { cli.Main(node.WithKinds(traveller)) }
