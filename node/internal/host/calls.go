package host

import (
	"sync"
	"time"

	"github.com/rove-agents/rove/internal/clock"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/table"
)

// calls are the requests of one of the node's own agents that have yet to end.
type calls struct {
	mu   sync.Mutex
	last uint64
	open table.Table[uint64, func(reply any, err error)]

	many table.Table[uint64, func(from string, reply any, err error)]

	proxies proxies // of the gateway; under mu, and numbered from last
}

func (cs *calls) begin(done func(reply any, err error)) uint64 {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.last++
	cs.open.Put(cs.last, done)
	return cs.last
}

// beginWithin is begin for a call that ends by itself after a time.
func (cs *calls) beginWithin(c clock.Clock, d time.Duration, to string, done func(any, error)) uint64 {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.last++
	id := cs.last
	timer := c.AfterFunc(d, func() { cs.end(id, nil, fault.Timeout.New("%s did not answer in time", to)) })
	cs.open.Put(id, func(reply any, err error) {
		timer.Stop()
		done(reply, err)
	})
	return id
}

// end reports false if the call had ended already.
func (cs *calls) end(id uint64, reply any, err error) bool {
	cs.mu.Lock()
	done := cs.open.Get(id)
	cs.open.Delete(id)
	cs.mu.Unlock()
	if done != nil {
		done(reply, err)
	}
	return done != nil
}

// beginMany is begin for a call that takes answers until endMany.
func (cs *calls) beginMany(each func(from string, reply any, err error)) uint64 {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.last++
	cs.many.Put(cs.last|gatherBit, each)
	return cs.last | gatherBit
}

func (cs *calls) gather(id uint64, from string, reply any, err error) {
	cs.mu.Lock()
	each := cs.many.Get(id)
	cs.mu.Unlock()
	if each != nil {
		each(from, reply, err)
	}
}

func (cs *calls) endMany(id uint64) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.many.Delete(id)
}

func (cs *calls) count() int {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return cs.open.Len()
}

func (cs *calls) endAll(err error) {
	cs.mu.Lock()
	open := cs.open.Values()
	cs.open = table.Table[uint64, func(any, error)]{}
	cs.proxies.clear()
	cs.mu.Unlock()
	for _, done := range open {
		done(nil, err)
	}
}
