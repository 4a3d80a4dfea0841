package setup

import (
	"reflect"

	"github.com/rove-agents/rove/node/internal/ledger"
	"github.com/rove-agents/rove/society"
)

// Disk is a node's data folder in memory. It serves one run at a time.
type Disk struct {
	Ledger *ledger.Disk

	store *society.Store
	filed []society.Agent // what the file declared when store was made
}

// OpenStore returns a store for config that has the edits of earlier runs. If
// config would not admit them, as when its build lacks a kind, the store of the
// last run stands.
func (d *Disk) OpenStore(config *society.Society) (*society.Store, error) {
	next, err := society.NewMemoryStore(config)
	if err != nil {
		return nil, err
	}
	if filed := next.Node().Agents; d.store == nil || d.copyEdits(next) == nil {
		d.store, d.filed = next, filed
	}
	return d.store, nil
}

func (d *Disk) copyEdits(next *society.Store) error {
	removed := map[string]society.Agent{}
	for _, a := range d.filed {
		removed[a.Name] = a
	}
	for _, a := range d.store.Node().Agents {
		if !reflect.DeepEqual(a, removed[a.Name]) {
			if err := next.Declare(a); err != nil {
				return err
			}
		}
		delete(removed, a.Name)
	}
	for name := range removed {
		if _, err := next.Remove(name); err != nil {
			return err
		}
	}
	return nil
}
