package setup

import (
	"github.com/rove-agents/rove/node/internal/ledger"
	"github.com/rove-agents/rove/society"
)

// Disk is a node's data folder in memory. It serves one run at a time.
type Disk struct {
	Ledger *ledger.Disk
	Store  society.Memory
}
