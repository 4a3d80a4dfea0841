package society

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/rove-agents/rove/internal/atomicfile"
	"github.com/rove-agents/rove/internal/sqldb"
)

const (
	beatEvery = 3 * time.Second
	// leaseTime is how long a silent opening keeps out those from other folders.
	leaseTime = 15 * time.Second
)

// sqlBackend keeps a row for each entry, and writes only those that change.
//
// The folder's lock keeps out other processes of this machine. Across machines an
// opening holds a lease, and each write checks that it has not been replaced.
type sqlBackend struct {
	db      *sqldb.DB
	where   string
	node    string
	folder  string
	opening string
	lock    *os.File
	stop    context.CancelFunc
	beating sync.WaitGroup

	rows    map[rowKey]row // what the database has; nil if that is not known
	imports bool           // config.json is yet to be moved into it
}

func openSQL(ctx context.Context, s *Society, o StoreOptions) (backend, error) {
	lock, err := lockFolder(o.Folder)
	if err != nil {
		return nil, err
	}
	source := sqldb.Source{URL: s.Database(), File: DatabaseFile(s.Data(), o.Society), Society: o.Society}
	b := &sqlBackend{where: fmt.Sprintf("node %s's configuration in %s", s.self, source), node: s.self, folder: o.Folder, opening: rand.Text(), lock: lock}
	if b.db, err = sqldb.Open(ctx, source, sqldb.Options{Keyed: true}); err != nil {
		return nil, errors.Join(fmt.Errorf("open the configuration store: %w", err), lock.Close())
	}
	if err := b.claim(ctx); err != nil {
		return nil, errors.Join(err, b.db.Close(), lock.Close())
	}
	ctx, b.stop = context.WithCancel(context.WithoutCancel(ctx))
	if b.db.Dialect() == sqldb.Postgres {
		b.beating.Go(func() { b.beat(ctx) })
	}
	return b, nil
}

// now is SQL for the time in Unix milliseconds. SQLite has one machine, and no leases.
func (b *sqlBackend) now() string {
	if b.db.Dialect() == sqldb.SQLite {
		return "0"
	}
	return "(extract(epoch FROM clock_timestamp()) * 1000)::bigint"
}

func (b *sqlBackend) claim(ctx context.Context) error {
	marker := filepath.Join(b.folder, sqlMarker)
	folderID, err := os.ReadFile(marker)
	isNew := errors.Is(err, os.ErrNotExist)
	if isNew {
		folderID = []byte(rand.Text())
		err = atomicfile.Write(marker, folderID, 0o600)
	}
	if err != nil {
		return err
	}
	var format uint64
	var claimed int64
	err = b.db.Write(ctx, func(tx *sqldb.Tx) error {
		err := tx.Query(sqldb.Into(&format), b.db.Expand(`SELECT format FROM rove.config_nodes WHERE node = $1`), b.node)
		if err != nil || format > storeFormat {
			return err
		}
		claimed, err = tx.Exec(b.db.Expand(`INSERT INTO rove.config_nodes AS n VALUES ($1, $2, 0, $3, $4, `+b.now()+`)
			ON CONFLICT (node) DO UPDATE SET folder = excluded.folder, opening = excluded.opening, beat = excluded.beat
			WHERE n.folder = excluded.folder OR n.beat = 0 OR n.beat < excluded.beat - $5`),
			b.node, storeFormat, string(folderID), b.opening, leaseTime.Milliseconds())
		return err
	})
	switch {
	case err != nil:
		err = fmt.Errorf("open %s: %w", b.where, err)
	case format > storeFormat:
		err = newerFormat(b.where, format)
	case claimed == 0:
		err = fmt.Errorf("%s is in use by another process; stop that node, or wait %v if it has just died", b.where, leaseTime)
	}
	if err != nil && isNew {
		_ = os.Remove(marker) // nothing has been stored from here
	}
	return err
}

func (b *sqlBackend) beat(ctx context.Context) {
	tick := time.NewTicker(beatEvery)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
			b.setBeat(ctx, b.now())
		}
	}
}

// setBeat may fail: the lease then runs out, and writes are still fenced.
func (b *sqlBackend) setBeat(ctx context.Context, to string) {
	ctx, cancel := context.WithTimeout(ctx, beatEvery)
	defer cancel()
	_, _ = b.db.Exec(ctx, b.db.Expand(`UPDATE rove.config_nodes SET beat = `+to+` WHERE node = $1 AND opening = $2`), b.node, b.opening)
}

func (b *sqlBackend) close() error {
	b.stop()
	b.beating.Wait()
	if b.db.Dialect() == sqldb.Postgres {
		b.setBeat(context.Background(), "0")
	}
	return errors.Join(b.db.Close(), b.lock.Close())
}
