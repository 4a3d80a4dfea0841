package sqldb

import (
	"context"
	"errors"
)

// Present reports whether [Open] would find a database, and not create one.
func Present(ctx context.Context, source Source) (bool, error) {
	if source.dialect() == SQLite {
		return exists(source.File), nil
	}
	db := &DB{source: source, prefix: source.prefix()}
	var err error
	if db.engine, err = openPostgres(source.URL, Options{limits: limits{}.orDefault()}); err != nil {
		return false, db.explain(err)
	}
	var found []string
	err = db.Read(ctx, func(tx *Tx) (err error) {
		found, err = db.listTables(tx)
		return err
	})
	return len(found) > 0, errors.Join(err, db.Close())
}
