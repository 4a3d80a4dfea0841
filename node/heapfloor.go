package node

import (
	"os"
	"sync"
	"weak"
)

// heapFloor is memory that is never touched, and only makes the heap look larger.
//
// Back-pressure keeps a busy node's heap at a few megabytes, and the collector
// would then run two hundred times a second, at the cost of a third of the
// node's throughput. With the floor it lets 16 MiB more garbage gather first.
type heapFloor [16 << 20]byte

// sharedFloor lasts while any node of the process holds it.
var sharedFloor struct {
	sync.Mutex
	floor weak.Pointer[heapFloor]
}

// holdHeapFloor returns nil if the program's environment tunes the collector.
func holdHeapFloor() *heapFloor {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return nil
	}
	sharedFloor.Lock()
	defer sharedFloor.Unlock()
	floor := sharedFloor.floor.Value()
	if floor == nil {
		floor = new(heapFloor)
		sharedFloor.floor = weak.Make(floor)
	}
	return floor
}
