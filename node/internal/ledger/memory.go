package ledger

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Disk stands in for a node's data folder in tests: it outlives the node.
type Disk struct {
	id   uint64
	hook atomic.Pointer[func() error]

	mu      sync.Mutex
	run     uint64
	open    bool
	records map[Table]map[string][]byte
}

// NewDisk returns an empty disk with an identity.
func NewDisk(id uint64) *Disk {
	d := &Disk{id: id, records: map[Table]map[string][]byte{}}
	for _, table := range tables {
		d.records[table] = map[string][]byte{}
	}
	return d
}

// BeforeWrite has every later write call f first, which can delay it or fail it.
func (d *Disk) BeforeWrite(f func() error) { d.hook.Store(&f) }

// Open begins a new run. Nothing more is stored for an earlier one.
func (d *Disk) Open(now time.Time) (Ledger, *Contents, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	c := &Contents{ID: d.id, LastRun: d.run, Run: nextRun(d.run, now)}
	d.run, d.open = c.Run, true
	for _, table := range tables {
		for _, key := range slices.Sorted(maps.Keys(d.records[table])) {
			if err := c.addSealed(table, []byte(key), d.records[table][key]); err != nil {
				return nil, nil, err
			}
		}
	}
	return memory{d, c.Run}, c, nil
}

// Blank returns the contents for a node that keeps nothing.
func Blank(now time.Time) *Contents { return &Contents{ID: rand.Uint64(), Run: nextRun(0, now)} }

// nextRun follows the clock, so that it also rises for a node that lost its folder.
func nextRun(last uint64, now time.Time) uint64 { return max(last+1, uint64(max(0, now.UnixMicro()))) }

type memory struct {
	disk *Disk
	run  uint64
}

func (m memory) Apply(changes []Change) error {
	d := m.disk
	if hook := d.hook.Load(); hook != nil {
		if err := (*hook)(); err != nil {
			return err
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.open || d.run != m.run {
		return errors.New("the ledger is closed")
	}
	values := make([][]byte, len(changes))
	for i, change := range changes {
		if change.Record != nil {
			var err error
			if values[i], err = encode([]byte(change.Key), change.Record); err != nil {
				return err
			}
		}
	}
	for i, change := range changes {
		if change.Record == nil {
			delete(d.records[change.Table], change.Key)
		} else {
			d.records[change.Table][change.Key] = values[i]
		}
	}
	return nil
}

func (m memory) Close() error {
	m.disk.mu.Lock()
	defer m.disk.mu.Unlock()
	m.disk.open = m.disk.open && m.disk.run != m.run
	return nil
}
