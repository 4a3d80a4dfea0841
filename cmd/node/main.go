// Command node runs and manages societies of the stock kinds. Build it under
// another name, so that it does not shadow Node.js:
//
//	go build -o rove ./cmd/node
package main

import "github.com/rove-agents/rove/node/cli"

func main() { cli.Main() }
