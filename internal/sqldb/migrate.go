package sqldb

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"slices"
)

// version is that of the last migration. To change the tables, raise it and add
// a file for each dialect.
const version = 4

// tables are those of the present version.
var tables = []string{"society", "agents", "agent_parts", "owners", "config_nodes", "config_entries", "messages", "message_keys", "gatherings", "gathered"}

//go:embed migrations
var migrations embed.FS

// stamp is the one row of the table society. Its shape must never change, so that
// any version of Rove can tell that a database is too new for it.
type stamp struct {
	id      int64
	society string
	version int // 0 if there are no tables yet
}

// migrate brings the tables to the present version in one transaction. If they
// are there already it takes no lock and writes nothing.
func (db *DB) migrate(ctx context.Context) error {
	var s stamp
	read := func(tx *Tx) (err error) {
		if s, err = db.readStamp(tx); err != nil {
			return err
		}
		return s.checkSociety(db.source.Society)
	}
	err := db.transact(ctx, readTx, read)
	if err == nil && s.version < version {
		err = db.transact(ctx, writeTx, func(tx *Tx) error {
			if err := db.lockMigrations(tx); err != nil {
				return err
			}
			if err := read(tx); err != nil {
				return err
			}
			return db.upgrade(tx, &s)
		})
	}
	db.id = uint64(s.id)
	return err
}

func (db *DB) lockMigrations(tx *Tx) error {
	if db.Dialect() == SQLite {
		return nil // it has one writer
	}
	_, err := tx.Exec(`SELECT pg_advisory_xact_lock($1, $2)`, applicationID, int32(crc32.ChecksumIEEE([]byte(db.prefix))))
	return err
}

func (db *DB) upgrade(tx *Tx, s *stamp) error {
	if s.version == 0 {
		s.id = 1 + rand.Int64N(math.MaxInt64)
		if err := db.createStamp(tx, s.id); err != nil {
			return err
		}
	}
	for v := s.version + 1; v <= version; v++ {
		script, err := migrations.ReadFile(fmt.Sprintf("migrations/%03d.%s.sql", v, db.Dialect()))
		if err == nil {
			_, err = tx.Exec(db.Expand(string(script)))
		}
		if err == nil {
			_, err = tx.Exec(db.Expand(`UPDATE rove.society SET version = $1`), v)
		}
		if err != nil {
			return fmt.Errorf("migrate to version %d: %w", v, err)
		}
	}
	return nil
}

func (db *DB) createStamp(tx *Tx, id int64) error {
	if db.Dialect() == Postgres {
		// IF NOT EXISTS would need the right to create a schema even where one was made for us.
		var exists bool
		schema := schemaName(db.source.Society)
		err := tx.Query(Into(&exists), `SELECT true FROM pg_namespace WHERE nspname = $1`, schema)
		if err == nil && !exists {
			_, err = tx.Exec(`CREATE SCHEMA "` + schema + `"`)
		}
		if err != nil {
			return fmt.Errorf("create schema %q: %w", schema, err)
		}
	}
	_, err := tx.Exec(db.Expand(`CREATE TABLE rove.society (id bigint PRIMARY KEY, name text NOT NULL, version integer NOT NULL)`))
	if err == nil {
		_, err = tx.Exec(db.Expand(`INSERT INTO rove.society VALUES ($1, $2, 0)`), id, db.source.Society)
	}
	return err
}

// readStamp fails unless this build can use the tables, or create them.
func (db *DB) readStamp(tx *Tx) (s stamp, err error) {
	present, err := db.listTables(tx)
	switch {
	case err != nil || len(present) == 0:
		return s, err
	case slices.Contains(present, "society"):
	case slices.Contains(present, "agents"):
		return s, fmt.Errorf("%w: table %ssociety is missing", ErrDamaged, db.prefix)
	default:
		return s, fmt.Errorf("%w: table %s%s is not Rove's", ErrForeign, db.prefix, present[0])
	}
	err = tx.Query(Into(&s.id, &s.society, &s.version), db.Expand(`SELECT id, name, version FROM rove.society`))
	switch {
	case err != nil:
		return s, err
	case s.version > version:
		return s, fmt.Errorf("%w: its tables have version %d, and this build reads up to %d", ErrNewer, s.version, version)
	case s.version < 1 || s.id == 0:
		return s, fmt.Errorf("%w: table %ssociety has lost its version", ErrDamaged, db.prefix)
	}
	for _, table := range tables {
		if s.version == version && !slices.Contains(present, table) {
			return s, fmt.Errorf("%w: table %s%s is missing", ErrDamaged, db.prefix, table)
		}
	}
	return s, nil
}

func (db *DB) listTables(tx *Tx) (names []string, err error) {
	query, arg := `SELECT substr(name, length($1) + 1) FROM sqlite_schema WHERE type = 'table' AND name GLOB $1 || '*'`, db.prefix
	if db.Dialect() == Postgres {
		query, arg = `SELECT tablename FROM pg_tables WHERE schemaname = $1`, schemaName(db.source.Society)
	}
	err = tx.Query(func(rows *sql.Rows) error {
		names = append(names, "")
		return rows.Scan(&names[len(names)-1])
	}, query, arg)
	return names, err
}

func (s stamp) checkSociety(society string) error {
	if s.version > 0 && s.society != society {
		return fmt.Errorf("%w: it holds society %q, not %q", ErrForeign, s.society, society)
	}
	return nil
}
