package ledger

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/proto/agentpb"
)

// lockWait lets a process that has just been killed release the file.
const lockWait = time.Second

var identityBucket, identityKey = []byte("node"), []byte("identity")

type file struct{ db *bbolt.DB }

// Open begins a new run with the ledger in dir, creating both if need be. It
// locks the folder against other processes until it is closed. A file that is
// damaged or newer is refused, and left as it is.
func Open(dir string, now time.Time) (Ledger, *Contents, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, nil, err
	}
	path := filepath.Join(dir, "ledger.db")
	var db *bbolt.DB
	c := new(Contents)
	err := guard(func() (err error) {
		if err = checkWhole(path); err != nil {
			return err
		}
		if db, err = bbolt.Open(path, 0o600, &bbolt.Options{Timeout: lockWait, FreelistType: bbolt.FreelistMapType}); err != nil {
			return err
		}
		return db.Update(func(tx *bbolt.Tx) error { return begin(tx, c, now) })
	})
	switch {
	case err == nil:
		return file{db}, c, nil
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, nil, fmt.Errorf("folder %s is in use by another process: is this node running already?", dir)
	case db != nil:
		_ = db.Close()
	}
	return nil, nil, fmt.Errorf("cannot open %s: %w", path, err)
}

// guard runs f, which uses bbolt. That panics on a damaged page, and faults on
// one beyond the end of the file.
func guard(f func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	if panicked := fault.Guard(func() error { err = f(); return nil }); panicked != nil {
		return fmt.Errorf("%w: %w", errDamaged, panicked)
	}
	if errors.Is(err, bolterrors.ErrInvalid) || errors.Is(err, bolterrors.ErrChecksum) {
		return fmt.Errorf("%w: %w", errDamaged, err)
	}
	return err
}

// checkWhole opens the file only to read, because bbolt keeps its lock if it
// panics while opening, and a writer's would make the folder seem in use.
func checkWhole(path string) error {
	if info, err := os.Stat(path); errors.Is(err, os.ErrNotExist) || err == nil && info.Size() == 0 {
		return nil
	}
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: lockWait, ReadOnly: true, PreLoadFreelist: true})
	if err != nil {
		return err
	}
	return errors.Join(db.View(func(tx *bbolt.Tx) error {
		info, err := os.Stat(path)
		if err == nil && info.Size() < tx.Size() {
			err = fmt.Errorf("%w: it has %d of its %d bytes", errDamaged, info.Size(), tx.Size())
		}
		return err
	}), db.Close())
}

func begin(tx *bbolt.Tx, c *Contents, now time.Time) error {
	if first, _ := tx.Cursor().First(); first == nil {
		if err := create(tx); err != nil {
			return err
		}
	}
	bucket, identity := tx.Bucket(identityBucket), new(agentpb.Identity)
	if bucket == nil {
		return fmt.Errorf("%w: it has no identity", errDamaged)
	}
	if body, err := unseal(identityKey, bucket.Get(identityKey)); err != nil {
		return err
	} else if err := decode(identityKey, body, identity); err != nil {
		return err
	}
	if identity.GetVersion() > version {
		return fmt.Errorf("it has format version %d and this build reads up to %d; run a newer build", identity.GetVersion(), version)
	}
	for _, table := range tables {
		records := tx.Bucket([]byte(table))
		if records == nil {
			return fmt.Errorf("%w: it has no table of %s", errDamaged, table)
		}
		add := func(key, value []byte) error { return c.addSealed(table, key, value) }
		if table == Intents {
			add = c.addGroup
		}
		if err := records.ForEach(add); err != nil {
			return err
		}
	}
	c.ID, c.LastRun, c.Run = identity.GetId(), identity.GetRun(), nextRun(identity.GetRun(), now)
	identity.Run = c.Run
	return put(bucket, identityKey, identity)
}

func create(tx *bbolt.Tx) error {
	for _, table := range tables {
		if _, err := tx.CreateBucket([]byte(table)); err != nil {
			return err
		}
	}
	bucket, err := tx.CreateBucket(identityBucket)
	if err != nil {
		return err
	}
	return put(bucket, identityKey, &agentpb.Identity{Version: version, Id: rand.Uint64()})
}

func put(bucket *bbolt.Bucket, key []byte, record proto.Message) error {
	if record == nil {
		return bucket.Delete(key)
	}
	value, err := encode(key, record)
	if err != nil {
		return err
	}
	return bucket.Put(key, value)
}

func (f file) Apply(changes []Change) error {
	return guard(func() error {
		return f.db.Update(func(tx *bbolt.Tx) error {
			for _, table := range tables {
				if err := putAll(tx, table, lastOfEach(table, changes)); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

// lastOfEach returns the last change to each key of a table, in key order. bbolt
// splits its pages only at the commit, so keys out of order cost quadratic time.
func lastOfEach(table Table, changes []Change) (last []*Change) {
	for i := range changes {
		if changes[i].Table == table {
			last = append(last, &changes[i])
		}
	}
	slices.SortStableFunc(last, func(a, b *Change) int { return strings.Compare(a.Key, b.Key) })
	slices.Reverse(last)
	last = slices.CompactFunc(last, func(a, b *Change) bool { return a.Key == b.Key })
	slices.Reverse(last)
	return last
}

func putAll(tx *bbolt.Tx, table Table, changes []*Change) (err error) {
	bucket := tx.Bucket([]byte(table))
	for n := 1; err == nil && len(changes) > 0; changes, n = changes[n:], 1 {
		if table != Intents {
			err = put(bucket, []byte(changes[0].Key), changes[0].Record)
			continue
		}
		for n < len(changes) && sameGroup(changes[n].Key, changes[0].Key) {
			n++
		}
		err = putGroup(bucket, changes[:n])
	}
	return err
}

func (f file) Close() error { return f.db.Close() }
