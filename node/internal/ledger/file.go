package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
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
	// bbolt panics on a damaged page, and faults on one beyond the end of the file.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	err := fault.Guard(func() (err error) {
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

func begin(tx *bbolt.Tx, c *Contents, now time.Time) error {
	bucket, err := tx.CreateBucketIfNotExists(identityBucket)
	if err != nil {
		return err
	}
	identity := &agentpb.Identity{Version: version, Id: rand.Uint64()}
	if stored := bucket.Get(identityKey); stored != nil {
		if err := proto.Unmarshal(stored, identity); err != nil {
			return fmt.Errorf("its identity is damaged: %w", err)
		}
	}
	if identity.GetVersion() > version {
		return fmt.Errorf("it has format version %d and this build reads up to %d; run a newer build", identity.GetVersion(), version)
	}
	c.ID, c.LastRun, c.Run = identity.GetId(), identity.GetRun(), nextRun(identity.GetRun(), now)
	identity.Run = c.Run
	if err := put(bucket, identityKey, identity); err != nil {
		return err
	}
	for _, table := range tables {
		if bucket, err = tx.CreateBucketIfNotExists([]byte(table)); err != nil {
			return err
		}
		if err := bucket.ForEach(func(key, value []byte) error { return c.add(table, string(key), value) }); err != nil {
			return err
		}
	}
	return nil
}

func put(bucket *bbolt.Bucket, key []byte, record proto.Message) error {
	if record == nil {
		return bucket.Delete(key)
	}
	value, err := proto.Marshal(record)
	if err != nil {
		return err
	}
	return bucket.Put(key, value)
}

func (f file) Apply(changes []Change) error {
	// bbolt splits its pages only at the commit, so keys out of order cost quadratic time.
	slices.SortStableFunc(changes, func(a, b Change) int {
		return cmp.Or(cmp.Compare(a.Table, b.Table), cmp.Compare(a.Key, b.Key))
	})
	return f.db.Update(func(tx *bbolt.Tx) error {
		for _, change := range changes {
			if err := put(tx.Bucket([]byte(change.Table)), []byte(change.Key), change.Record); err != nil {
				return err
			}
		}
		return nil
	})
}

func (f file) Close() error { return f.db.Close() }
