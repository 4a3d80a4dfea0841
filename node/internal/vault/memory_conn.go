package vault

import (
	"slices"
	"sync/atomic"
)

// MemoryConn is the [Vault] of one run of one node in a [Memory].
type MemoryConn struct {
	db           *Memory
	fault        atomic.Pointer[func() (before, after error)]
	open, closed atomic.Bool
}

var _ Vault = (*MemoryConn)(nil)

// Connect returns a connection that has yet to be opened.
func (m *Memory) Connect() *MemoryConn { return &MemoryConn{db: m} }

// SetFault has every later call but Close ask fault first, with no lock held. The
// call fails with before and has no effect, or takes effect and fails with after.
// A nil fault ends this.
func (c *MemoryConn) SetFault(fault func() (before, after error)) { c.fault.Store(&fault) }

// transact runs f as one call of an open connection.
func transact[T any](c *MemoryConn, f func(*Memory) T) (T, error) {
	if !c.open.Load() && !c.closed.Load() {
		return *new(T), errNotOpen
	}
	return attempt(c, f)
}

func attempt[T any](c *MemoryConn, f func(*Memory) T) (none T, err error) {
	var before, after error
	if fault := c.fault.Load(); fault != nil && *fault != nil && !c.closed.Load() {
		before, after = (*fault)()
	}
	c.db.mu.Lock()
	defer c.db.mu.Unlock()
	switch {
	case c.closed.Load():
		return none, errClosed
	case c.db.away != nil:
		return none, c.db.away
	case before != nil:
		return none, before
	}
	result := f(c.db)
	if after != nil {
		return none, after
	}
	return result, nil
}

// Open implements [Vault].
func (c *MemoryConn) Open() (uint64, error) {
	id, err := attempt(c, func(m *Memory) uint64 { return m.id })
	if err == nil {
		c.open.Store(true)
	}
	return id, err
}

// Claim implements [Vault].
func (c *MemoryConn) Claim(by Owner, claims []Claim) ([]Claimed, error) {
	if err := checkClaims(by, claims); err != nil {
		return nil, err
	}
	if f := c.db.hook.Load(); f != nil {
		(*f)(by)
	}
	return transact(c, func(m *Memory) []Claimed {
		m.beats[by] = beat{m.clock.Now(), m.beats[by].side}
		results := make([]Claimed, len(claims))
		for i := range claims {
			results[i] = m.claim(by, &claims[i])
		}
		return results
	})
}

// Commit implements [Vault].
func (c *MemoryConn) Commit(writes []Write) ([]bool, error) {
	if err := checkWrites(writes); err != nil {
		return nil, err
	}
	return transact(c, func(m *Memory) []bool {
		stored := make([]bool, len(writes))
		for i := range writes {
			stored[i] = m.write(&writes[i])
		}
		return stored
	})
}

// Survey implements [Vault].
func (c *MemoryConn) Survey(q Query) (Survey, error) {
	return transact(c, func(m *Memory) Survey { return m.survey(q) })
}

// List implements [Vault].
func (c *MemoryConn) List(owner Owner) ([]Head, error) {
	return transact(c, func(m *Memory) (heads []Head) {
		for _, r := range m.owned[owner] {
			heads = append(heads, r.Head.clone())
		}
		slices.SortFunc(heads, compareHeads)
		return heads
	})
}

// Find implements [Vault].
func (c *MemoryConn) Find(name string) (*Row, error) {
	return transact(c, func(m *Memory) *Row {
		r := m.living[name]
		if r == nil {
			return nil
		}
		return &Row{Head: r.Head.clone(), State: clone(r.State)}
	})
}

// Close implements [Vault].
func (c *MemoryConn) Close() error {
	c.closed.Store(true)
	return nil
}
